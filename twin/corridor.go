package twin

import (
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
)

// corridor is the part of a graph by metrics that a few nodes' traffic passes. Any node can be a waypoint, and whole graphs
// for them all would take the square of the nodes, in time and in memory. Once made, a corridor never changes.
type corridor struct {
	// order has each node after its next hops, and choice goes with it. bounds and hops are as in a graph.
	order  []NodeID
	choice []int32
	bounds []int32
	hops   []NextHop
}

// corridorNodes is the size of network from which corridors save more than they cost.
const corridorNodes = 1000

// covers reports whether a corridor, which may be nil, has the paths of some demands.
func (c *corridor) covers(demands []demand) bool {
	return c != nil && !slices.ContainsFunc(demands, func(d demand) bool { return !slices.Contains(c.order, d.from) })
}

// open lays a corridor out in a graph's memory. The result holds only for the corridor's nodes.
func (c *corridor) open(g *graph, t *topology, to NodeID) *graph {
	*g = graph{topology: t, to: to, choice: reuse.Resized(g.choice, t.nodes()), bounds: c.bounds, hops: c.hops, order: c.order}
	for i, node := range c.order {
		g.choice[node] = c.choice[i]
	}
	return g
}

// nextHops reports whether the corridor, which may be nil, has a node.
func (c *corridor) nextHops(t *topology, node NodeID) (hops []NextHop, found bool) {
	if c == nil {
		return nil, false
	}
	i := slices.Index(c.order, node)
	if i < 0 {
		return nil, false
	}
	g := graph{topology: t, bounds: c.bounds, hops: c.hops}
	return g.hopsOf(c.choice[i]), true
}

// corridorTo returns a corridor with the paths of some demands. It keeps those that earlier calls asked for.
func (t *topology) corridorTo(to NodeID, demands []demand) *corridor {
	old := t.corridors[to].Load()
	if old.covers(demands) {
		return old
	}
	b := builders.Get().(*builder)
	defer b.release()
	b.sources = b.sources[:0]
	for _, d := range demands {
		b.sources = append(b.sources, d.from)
	}
	if old != nil {
		b.sources = append(b.sources, old.order...)
	}
	b.settled = b.settle(t, to, b.settled[:0], b.sources)
	b.draft.reset(t, to)
	b.settled = b.settled[:0]
	clear(b.marked)
	for _, node := range b.sources {
		b.follow(node)
	}
	c := &corridor{slices.Clone(b.settled), slices.Clone(b.draft.choice), slices.Clone(b.draft.bounds), slices.Clone(b.draft.hops)}
	t.corridors[to].Store(c)
	return c
}

// follow adds to the draft a node and all that lies downstream, and marks them.
func (b *builder) follow(node NodeID) {
	if b.marked[node] {
		return
	}
	b.marked[node] = true
	t, choice := b.draft.topology, int32(noHop)
	if b.distance[node] != unreachable {
		choice = b.split(t.out.of(node), b.distance[node])
	}
	for _, hop := range b.draft.hopsOf(choice) {
		b.follow(t.head[hop.Link])
	}
	b.settled, b.draft.choice = append(b.settled, node), append(b.draft.choice, choice)
}
