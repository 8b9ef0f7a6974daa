package twin

import (
	"fmt"
	"slices"
)

// writtenLoop finds a loop that is there whether or not the links that are down
// come back. Any other loop is a state that real networks get into and plans repair.
func (s *Snapshot) writtenLoop() error {
	whole := *s
	whole.Links = slices.Clone(s.Links)
	for i := range whole.Links {
		whole.Links[i].Down = false
	}
	now, mended := s.Forwarding(), whole.Forwarding()
	var g, other graph
	for to := range NodeID(len(s.Nodes)) {
		if len(now.routes.of(to)) == 0 && len(now.baseline.of(to)) == 0 {
			continue
		}
		now.chooseNextHops(&g, to)
		if now.sortGraph(&g); !slices.Contains(g.looped, true) {
			continue
		}
		mended.chooseNextHops(&other, to)
		shared := g.sharedWith(&other)
		now.sortGraph(shared)
		if first := slices.Index(shared.looped, true); first >= 0 {
			loop := now.loopFrom(shared, NodeID(first))
			return invalid(s.placeOfLoop(loop, to), "traffic to %q loops: %s", s.Nodes[to].Name, s.describeLoop(loop))
		}
	}
	return nil
}

// sharedWith returns the next hops that two graphs have in common.
func (g *graph) sharedWith(other *graph) *graph {
	shared := &graph{start: []int32{0}}
	for node := range NodeID(len(g.start) - 1) {
		for _, hop := range g.nextHops(node) {
			if slices.ContainsFunc(other.nextHops(node), func(h NextHop) bool { return h.Link == hop.Link }) {
				shared.hops = append(shared.hops, hop)
			}
		}
		shared.start = append(shared.start, int32(len(shared.hops)))
	}
	return shared
}

func (s *Snapshot) placeOfLoop(loop []NodeID, to NodeID) string {
	onLoop := func(r Route) bool { return r.To == to && slices.Contains(loop, r.Node) }
	if i := slices.IndexFunc(s.Routes, onLoop); i >= 0 {
		return fmt.Sprintf("routes[%d]", i)
	}
	return fmt.Sprintf("baseline[%d]", slices.IndexFunc(s.Baseline, onLoop))
}
