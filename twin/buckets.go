package twin

import "github.com/twinroute/twinroute/internal/base/reuse"

// buckets groups the numbers below some n by a small key, in order.
type buckets struct{ start, items, keys []int32 }

// fill puts each i below n in bucket key(i), or in none if that is negative.
func (b *buckets) fill(count, n int, key func(i int) int32) {
	b.keys = reuse.Resized(b.keys, n)
	for i := range n {
		b.keys[i] = key(i)
	}
	b.group(count, b.keys)
}

// group is fill for keys that are listed.
func (b *buckets) group(count int, keys []int32) {
	b.start = reuse.Zeroed(b.start, count+2)
	start := b.start
	for _, k := range keys {
		if k >= 0 {
			start[k+2]++
		}
	}
	for k := 2; k < len(start); k++ {
		start[k] += start[k-1]
	}
	b.items = reuse.Resized(b.items, int(start[count+1]))
	for i, k := range keys {
		if k >= 0 {
			b.items[start[k+1]] = int32(i)
			start[k+1]++
		}
	}
}

func (b *buckets) isEmpty(node NodeID) bool { return b.start[node] == b.start[node+1] }

func (b *buckets) of(node NodeID) []int32 { return b.items[b.start[node]:b.start[node+1]] }
