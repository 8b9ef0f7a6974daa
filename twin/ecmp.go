package twin

import (
	"math"
	"slices"
	"sync"

	"github.com/twinroute/twinroute/internal/base/minheap"
	"github.com/twinroute/twinroute/internal/base/reuse"
)

// unreachable is the distance of a node that has no path.
const unreachable = math.MaxUint64

// builder is the working memory for making one graph.
type builder struct {
	draft    graph
	distance []uint64
	frontier minheap.Radix
	override [][]NextHop
}

var builders = sync.Pool{New: func() any { return new(builder) }}

// release returns the builder to the pool, where it must keep no topology alive.
func (b *builder) release() {
	b.draft.topology = nil
	builders.Put(b)
}

// tied stands in a graph's choices, while it is made, for a node with several shortest paths.
const tied = noHop - 1

// ecmpTo returns the forwarding by metrics alone.
func (t *topology) ecmpTo(to NodeID) *graph {
	if g := t.ecmp[to].Load(); g != nil {
		return g
	}
	b := builders.Get().(*builder)
	defer b.release()
	g := &graph{topology: t, to: to, choice: make([]int32, t.nodes()), order: make([]NodeID, 0, t.nodes())}
	b.settle(g)
	b.draft.reset(t, to)
	for node, choice := range g.choice {
		switch choice {
		case tied:
			b.appendTies(t, NodeID(node))
			g.choice[node] = b.draft.endSplit()
		case noHop:
			if NodeID(node) != to {
				g.order = append(g.order, NodeID(node))
			}
		}
	}
	g.bounds, g.hops = slices.Clone(b.draft.bounds), slices.Clone(b.draft.hops)
	t.ecmp[to].CompareAndSwap(nil, g)
	return t.ecmp[to].Load()
}

// settle is Dijkstra's algorithm, run backwards from the destination. Nodes whose distances differ by less than the
// shortest link cannot lead to each other, so they are settled together.
func (b *builder) settle(g *graph) {
	t := g.topology
	b.distance = reuse.Resized(b.distance, t.nodes())
	distance, choice, order, step := b.distance, g.choice, g.order, t.step%64
	for node := range distance {
		distance[node], choice[node] = unreachable, noHop
	}
	distance[g.to] = 0
	b.frontier.Restart()
	b.frontier.Push(1, int32(g.to))
	for !b.frontier.Empty() {
		key, nodes := b.frontier.PopLeast()
		for _, node := range nodes {
			here := distance[node]
			if here>>step+1 != key {
				continue
			}
			order = append(order, NodeID(node))
			for _, arc := range t.in.of(NodeID(node)) {
				via, known := here+uint64(arc.metric), distance[arc.far]
				if via > known {
					continue
				}
				if via == known {
					choice[arc.far] = tied
					continue
				}
				distance[arc.far], choice[arc.far] = via, int32(arc.link)
				if via>>step != known>>step {
					b.frontier.Push(via>>step+1, int32(arc.far))
				}
			}
		}
	}
	g.order = order
}

// appendTies adds to the draft those of a node's links that lie on a shortest path.
func (b *builder) appendTies(t *topology, node NodeID) {
	for _, arc := range t.out.of(node) {
		if onward := b.distance[arc.far]; onward != unreachable && onward+uint64(arc.metric) == b.distance[node] {
			b.draft.hops = append(b.draft.hops, NextHop{Link: arc.link, Weight: 1})
		}
	}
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
