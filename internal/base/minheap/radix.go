package minheap

import (
	"math"
	"math/bits"
)

// Radix is a radix heap: a quicker heap for whole keys that never fall, as in Dijkstra's algorithm. Its zero value is empty.
type Radix struct {
	// last is the key that was last taken. An entry's bucket is the highest bit in which its key differs from that.
	last    uint64
	filled  uint64
	buckets [64][]radixEntry
	least   []int32
}

type radixEntry struct {
	key  uint64
	item int32
}

// Empty reports whether there are no items.
func (h *Radix) Empty() bool { return h.filled == 0 }

// Restart lets an empty heap take keys from 1 again.
func (h *Radix) Restart() { h.last = 0 }

// Push adds an item. Its key must be greater than the last that PopLeast took, and than zero.
func (h *Radix) Push(key uint64, item int32) {
	b := uint(bits.Len64(key^h.last)-1) % 64
	h.buckets[b] = append(h.buckets[b], radixEntry{key, item})
	h.filled |= 1 << b
}

// PopLeast removes all the items that have the least key. They are valid until the next call.
func (h *Radix) PopLeast() (key uint64, items []int32) {
	b := bits.TrailingZeros64(h.filled)
	entries := h.buckets[b]
	h.buckets[b] = entries[:0]
	h.filled &^= 1 << b
	key = math.MaxUint64
	for _, e := range entries {
		key = min(key, e.key)
	}
	h.last = key
	items = h.least[:0]
	for _, e := range entries {
		if e.key == key {
			items = append(items, e.item)
		} else {
			h.Push(e.key, e.item)
		}
	}
	h.least = items
	return key, items
}
