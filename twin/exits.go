package twin

import (
	"math"
	"slices"
)

// WithExitsTaken returns the network once each flow that has no path to its destination has moved to one of its exits.
// It takes the nearest to its source by the metrics, and of equals the first. Flows keep their positions, and
// one whose exit is its source is left with no rate, since it crosses no link. If none moves, the result is s itself.
func (s *Snapshot) WithExitsTaken() *Snapshot {
	moved := s
	var t *topology
	for i := range s.Flows {
		flow := &s.Flows[i]
		if len(flow.Exits) == 0 {
			continue
		}
		if t == nil {
			t = topologies.of(s)
		}
		if t.surelyJoins(flow.From, flow.To) || t.ecmpTo(flow.To).reach(flow.From) == 1 {
			continue
		}
		exit, found := t.nearest(flow.From, flow.Exits)
		if !found {
			continue
		}
		if moved == s {
			moved = new(*s)
			moved.Flows = slices.Clone(s.Flows)
		}
		moved.Flows[i].leaveBy(exit)
	}
	return moved
}

func (f *Flow) leaveBy(exit NodeID) {
	if exit == f.From {
		*f = Flow{From: f.From, To: f.To, Class: f.Class, PacketBytes: f.PacketBytes}
		return
	}
	f.To, f.Paths = exit, nil
	f.Exits = slices.DeleteFunc(slices.Clone(f.Exits), func(other NodeID) bool { return other == exit })
}

func (t *topology) nearest(from NodeID, nodes []NodeID) (nearest NodeID, found bool) {
	least := math.Inf(1)
	for _, node := range nodes {
		if distance := t.distance(from, node); distance < least {
			least, nearest, found = distance, node, true
		}
	}
	return nearest, found
}
