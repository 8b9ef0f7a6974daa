package twin

import "slices"

// graph is the forwarding towards one destination. Once made it never changes, so snapshots and goroutines share it.
type graph struct {
	topology *topology
	to       NodeID
	// choice is by node: its one link, of weight 1, or noHop, or a split numbered downwards from firstSplit.
	choice []int32
	// bounds says where each split lies in hops.
	bounds []int32
	hops   []NextHop
	// order puts each node after all its next hops, except within a loop.
	order []NodeID
	// looped marks nodes on a cycle, and is nil if there are none. Traffic that reaches one counts as lost.
	looped []bool
	// arriving is the share of each node's traffic that arrives. It is nil if every node with a next hop delivers all.
	arriving []float64
}

const (
	noHop      = -1
	firstSplit = -2
)

func (g *graph) nextHops(node NodeID) []NextHop { return g.hopsOf(g.choice[node]) }

func (g *graph) hopsOf(choice int32) []NextHop {
	if choice >= 0 {
		return g.topology.alone[choice : choice+1 : choice+1]
	}
	if choice == noHop {
		return nil
	}
	start, end := g.bounds[firstSplit-choice], g.bounds[firstSplit-choice+1]
	return g.hops[start:end:end]
}

func (g *graph) loops(node NodeID) bool { return g.looped != nil && g.looped[node] }

func (g *graph) reach(node NodeID) float64 {
	switch {
	case g.arriving != nil:
		return g.arriving[node]
	case g.choice[node] == noHop && node != g.to:
		return 0
	}
	return 1
}

// reset starts a graph afresh, to be filled node by node.
func (g *graph) reset(t *topology, to NodeID) {
	*g = graph{topology: t, to: to, choice: g.choice[:0], bounds: append(g.bounds[:0], 0), hops: g.hops[:0]}
}

// endSplit returns the choice that stands for the next hops appended since the last call.
func (g *graph) endSplit() int32 {
	start := g.bounds[len(g.bounds)-1]
	switch added := g.hops[start:]; {
	case len(added) == 0:
		return noHop
	case len(added) == 1 && added[0].Weight == 1:
		g.hops = g.hops[:start]
		return int32(added[0].Link)
	}
	g.bounds = append(g.bounds, int32(len(g.hops)))
	return firstSplit - int32(len(g.bounds)-2)
}

func (g *graph) sameHops(other *graph) bool {
	return other != nil && slices.Equal(g.choice, other.choice) && slices.Equal(g.bounds, other.bounds) && slices.Equal(g.hops, other.hops)
}

// finished returns a copy of a filled graph, with its order, its loops and its reach.
func (g *graph) finished() *graph {
	done := &graph{topology: g.topology, to: g.to, choice: slices.Clone(g.choice), bounds: slices.Clone(g.bounds), hops: slices.Clone(g.hops)}
	done.order = make([]NodeID, 0, len(g.choice))
	sorter := sorter{graph: done, visits: make([]visit, len(g.choice))}
	for node := range NodeID(len(g.choice)) {
		if sorter.visits[node].index == 0 {
			sorter.search(node)
		}
	}
	if done.looped != nil || done.hasDeadEnd() {
		done.measureReach()
	}
	return done
}

// sorter is Tarjan's search for strongly connected components.
type sorter struct {
	*graph
	visits []visit
	stack  []NodeID
}

type visit struct {
	index, low int32
	open       bool
}

func (s *sorter) search(node NodeID) {
	depth := len(s.stack)
	s.stack = append(s.stack, node)
	index := int32(len(s.order) + len(s.stack))
	v := &s.visits[node]
	*v = visit{index: index, low: index, open: true}
	for _, hop := range s.nextHops(node) {
		next := s.topology.head[hop.Link]
		if s.visits[next].index == 0 {
			s.search(next)
		}
		if s.visits[next].open {
			v.low = min(v.low, s.visits[next].low)
			s.markLooped(node)
		}
	}
	if v.low < index {
		return
	}
	for _, member := range s.stack[depth:] {
		s.visits[member].open = false
		s.order = append(s.order, member)
	}
	s.stack = s.stack[:depth]
}

func (g *graph) markLooped(node NodeID) {
	if g.looped == nil {
		g.looped = make([]bool, len(g.choice))
	}
	g.looped[node] = true
}

func (g *graph) hasDeadEnd() bool {
	for node := range NodeID(len(g.choice)) {
		for _, hop := range g.nextHops(node) {
			if g.reach(g.topology.head[hop.Link]) == 0 {
				return true
			}
		}
	}
	return false
}

func (g *graph) measureReach() {
	g.arriving = make([]float64, len(g.choice))
	g.arriving[g.to] = 1
	for _, node := range g.order {
		hops := g.nextHops(node)
		if len(hops) == 0 || g.loops(node) {
			continue
		}
		sum := 0.0
		for _, hop := range hops {
			sum += float64(hop.Weight) * g.arriving[g.topology.head[hop.Link]]
		}
		g.arriving[node] = sum / float64(TotalWeight(hops))
	}
}

// walker lists the part of a graph that some nodes' traffic passes. Between uses, no node is seen.
type walker struct {
	seen  []bool
	order []NodeID
}

// isSparse reports whether it is quicker to follow so many demands than to take a whole graph.
func isSparse(demands, nodes int) bool { return demands <= max(1, nodes/16) }

// downstream returns at least the nodes that some demands' traffic passes, each after its next hops. They are valid until the next call.
func (w *walker) downstream(g *graph, demands []demand) []NodeID {
	if !isSparse(len(demands), len(g.choice)) {
		return g.order
	}
	if len(w.seen) != len(g.choice) {
		w.seen = make([]bool, len(g.choice))
	}
	w.order = w.order[:0]
	for _, d := range demands {
		if !w.seen[d.from] {
			w.descend(g, d.from)
		}
	}
	for _, node := range w.order {
		w.seen[node] = false
	}
	return w.order
}

func (w *walker) descend(g *graph, node NodeID) {
	w.seen[node] = true
	if !g.loops(node) {
		for _, hop := range g.nextHops(node) {
			if next := g.topology.head[hop.Link]; !w.seen[next] {
				w.descend(g, next)
			}
		}
	}
	w.order = append(w.order, node)
}
