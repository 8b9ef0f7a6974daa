package twin

import (
	"math"
	"slices"
	"sync"

	"github.com/twinroute/twinroute/internal/base/minheap"
	"github.com/twinroute/twinroute/internal/base/reuse"
)

// unreachable is the distance of a node that has no path. A metric can be added to it.
const unreachable = 1 << 62

// builder is the working memory for making one graph.
type builder struct {
	draft    graph
	distance []uint64
	frontier minheap.Heap
	// ring has the first entry of each bucket, where 0 is none.
	ring     []int32
	entries  []ringEntry
	override [][]NextHop
	// marked is by node. While a search runs, it has the sources.
	marked           []bool
	sources, settled []NodeID
}

type ringEntry struct {
	node NodeID
	next int32
}

var builders = sync.Pool{New: func() any { return new(builder) }}

// release returns the builder to the pool, where it must keep no topology alive.
func (b *builder) release() {
	b.draft.topology = nil
	builders.Put(b)
}

// ecmpTo returns the forwarding by metrics alone.
func (t *topology) ecmpTo(to NodeID) *graph {
	if g := t.ecmp[to].Load(); g != nil {
		return g
	}
	b := builders.Get().(*builder)
	defer b.release()
	g := &graph{topology: t, to: to, choice: make([]int32, t.nodes())}
	g.order = b.settle(t, to, make([]NodeID, 0, t.nodes()), nil)
	b.draft.reset(t, to)
	b.choose(g)
	g.bounds, g.hops = slices.Clone(b.draft.bounds), slices.Clone(b.draft.hops)
	t.ecmp[to].CompareAndSwap(nil, g)
	return t.ecmp[to].Load()
}

// settle finds the distances to a node, and appends the nodes to a list, nearest first. With sources, it stops at the last of them.
func (b *builder) settle(t *topology, to NodeID, order, sources []NodeID) []NodeID {
	b.distance, b.marked = reuse.Resized(b.distance, t.nodes()), reuse.Zeroed(b.marked, t.nodes())
	for node := range b.distance {
		b.distance[node] = unreachable
	}
	b.distance[to] = 0
	waiting := 0
	for _, node := range sources {
		if !b.marked[node] {
			b.marked[node] = true
			waiting++
		}
	}
	if t.ringSize > 0 {
		return b.settleByRing(t, to, order, waiting)
	}
	return b.settleByHeap(t, to, order, waiting)
}

// settleByHeap is Dijkstra's algorithm, run backwards from the destination. Sums of 32-bit metrics are exact in a float64.
func (b *builder) settleByHeap(t *topology, to NodeID, order []NodeID, waiting int) []NodeID {
	b.frontier.Clear()
	b.frontier.Push(0, int32(to))
	for b.frontier.Len() > 0 {
		key, node := b.frontier.Pop()
		here := b.distance[node]
		if key > float64(here) {
			continue
		}
		order = append(order, NodeID(node))
		if b.marked[node] {
			waiting--
			if waiting == 0 {
				return order
			}
		}
		for _, arc := range t.in.of(NodeID(node)) {
			if via := here + uint64(arc.metric); via < b.distance[arc.far] {
				b.distance[arc.far] = via
				b.frontier.Push(float64(via), int32(arc.far))
			}
		}
	}
	return order
}

// settleByRing is the same with a ring of buckets for a heap (Dial's algorithm). No link is shorter than a bucket is wide,
// so a bucket's nodes can be settled in any order. The inner loop has no branch, since no processor could predict one.
func (b *builder) settleByRing(t *topology, to NodeID, order []NodeID, waiting int) []NodeID {
	b.ring, b.entries = reuse.Zeroed(b.ring, t.ringSize), reuse.Resized(b.entries, len(t.in.arcs)+3)
	ring, entries, distance := b.ring, b.entries, b.distance
	step, mask := t.step%64, uint64(len(ring)-1)
	ring[0], entries[1] = 1, ringEntry{node: to}
	free, taken := int32(2), int32(1)
	for bucket := uint64(0); taken < free; bucket++ {
		for at := ring[bucket&mask]; at != 0; at = entries[at].next {
			taken++
			node := entries[at].node
			here := distance[node]
			if here>>step != bucket {
				continue
			}
			order = append(order, node)
			if b.marked[node] {
				waiting--
				if waiting == 0 {
					return order
				}
			}
			for _, arc := range t.in.of(node) {
				via, known := here+uint64(arc.metric), distance[arc.far]
				distance[arc.far] = min(via, known)
				first := &ring[via>>step&mask]
				entries[free] = ringEntry{arc.far, *first}
				// moved has all bits set if the node belongs in an earlier bucket than it did.
				moved := int32(int64(via>>step-known>>step) >> 63)
				*first ^= (*first ^ free) & moved
				free -= moved
			}
		}
		ring[bucket&mask] = 0
	}
	return order
}

// choose gives each node those of its links that lie on a shortest path, and puts the nodes that have none last.
func (b *builder) choose(g *graph) {
	distance := b.distance
	for node, here := range distance {
		if here == unreachable {
			g.choice[node], g.order = noHop, append(g.order, NodeID(node))
			continue
		}
		arcs, choice, count := g.topology.out.of(NodeID(node)), int32(noHop), 0
		for _, arc := range arcs {
			link, shortest := int32(arc.link), distance[arc.far]+uint64(arc.metric) == here
			if shortest {
				choice = link
			}
			if shortest {
				count++
			}
		}
		if count > 1 {
			choice = b.split(arcs, here)
		}
		g.choice[node] = choice
	}
}

func (b *builder) split(arcs []arc, here uint64) int32 {
	for _, arc := range arcs {
		if b.distance[arc.far]+uint64(arc.metric) == here {
			b.draft.hops = append(b.draft.hops, NextHop{Link: arc.link, Weight: 1})
		}
	}
	return b.draft.endSplit()
}

// distance returns the sum of the metrics on a shortest path, which is infinite if there is none.
func (t *topology) distance(from, to NodeID) float64 {
	g, sum := t.ecmpTo(to), 0.0
	for from != to {
		hops := g.nextHops(from)
		if len(hops) == 0 {
			return math.Inf(1)
		}
		sum += float64(t.metric[hops[0].Link])
		from = t.head[hops[0].Link]
	}
	return sum
}
