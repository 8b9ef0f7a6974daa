package whatif

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// Unpinned undoes the pins with which a live twin keeps a planner off unsteered destinations. That traffic
// follows the tables, and so gets round a failure. A path that the tables and the detours would not give is a real pin, and stays.
func Unpinned(s *twin.Snapshot, unsteered []twin.NodeID) *twin.Snapshot {
	if len(unsteered) == 0 {
		return s
	}
	marked := make([]bool, len(s.Nodes))
	for _, node := range unsteered {
		marked[node] = true
	}
	forwarding := s.Forwarding()
	free := *s
	free.Flows = slices.Clone(s.Flows)
	for i := range free.Flows {
		flow := &free.Flows[i]
		if !marked[flow.To] || len(flow.Paths) == 0 {
			continue
		}
		given := make(map[twin.LinkID]bool)
		unpinned := &twin.Flow{From: flow.From, To: flow.To, Class: flow.Class}
		forwarding.Spread(forwarding.Ways(unpinned), func(l twin.LinkID, _ float64) { given[l] = true })
		astray := func(l twin.LinkID) bool { return !given[l] }
		if !slices.ContainsFunc(flow.Paths, func(p twin.Path) bool { return slices.ContainsFunc(p.Links, astray) }) {
			flow.Paths = nil
		}
	}
	return &free
}

// Unsteered finds the unsteered destinations of a live twin that came as a network file, which
// has no list of them: those whose traffic, wherever it all arrives, is pinned to paths that the tables give.
func Unsteered(s *twin.Snapshot) []twin.NodeID {
	var pinned []twin.NodeID
	for i := range s.Flows {
		if len(s.Flows[i].Paths) > 0 {
			pinned = append(pinned, s.Flows[i].To)
		}
	}
	pinned = sortedSet(pinned)
	free, forwarding := Unpinned(s, pinned), s.Forwarding()
	followsTables, steered := make([]bool, len(s.Nodes)), make([]bool, len(s.Nodes))
	for i := range s.Flows {
		if flow := &s.Flows[i]; len(flow.Paths) == 0 {
			steered[flow.To] = steered[flow.To] || forwarding.FlowReach(flow) == 1
		} else if len(free.Flows[i].Paths) == 0 {
			followsTables[flow.To] = true
		}
	}
	return slices.DeleteFunc(pinned, func(to twin.NodeID) bool { return steered[to] || !followsTables[to] })
}
