package twin

import (
	"fmt"
	"slices"
)

// writtenLoop finds a loop that is there whether or not the links that are down
// come back. Any other loop is a state that real networks get into and plans repair.
func (s *Snapshot) writtenLoop() error {
	if len(s.Routes)+len(s.Baseline) == 0 {
		return nil
	}
	whole := *s
	whole.Links = slices.Clone(s.Links)
	for i := range whole.Links {
		whole.Links[i].Down = false
	}
	now, mended := s.Forwarding(), whole.Forwarding()
	for to := range NodeID(len(s.Nodes)) {
		if now.followsMetrics(to) || now.graph(to).looped == nil {
			continue
		}
		shared := now.graph(to).sharedWith(mended.graph(to))
		if first := slices.Index(shared.looped, true); first >= 0 {
			loop := now.loopFrom(shared, NodeID(first))
			return invalid(s.placeOfLoop(loop, to), "traffic to %q loops: %s", s.Nodes[to].Name, s.describeLoop(loop))
		}
	}
	return nil
}

// sharedWith returns the next hops that two graphs have in common.
func (g *graph) sharedWith(other *graph) *graph {
	var shared graph
	shared.reset(g.topology, g.to)
	for node := range NodeID(len(g.choice)) {
		for _, hop := range g.nextHops(node) {
			if slices.ContainsFunc(other.nextHops(node), func(h NextHop) bool { return h.Link == hop.Link }) {
				shared.hops = append(shared.hops, hop)
			}
		}
		shared.choice = append(shared.choice, shared.endSplit())
	}
	return shared.finished()
}

func (s *Snapshot) placeOfLoop(loop []NodeID, to NodeID) string {
	onLoop := func(r Route) bool { return r.To == to && slices.Contains(loop, r.Node) }
	if i := slices.IndexFunc(s.Routes, onLoop); i >= 0 {
		return fmt.Sprintf("routes[%d]", i)
	}
	return fmt.Sprintf("baseline[%d]", slices.IndexFunc(s.Baseline, onLoop))
}
