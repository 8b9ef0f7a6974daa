package queueing

import "github.com/twinroute/twinroute/twin"

// SolveMM1K is the textbook baseline, to set beside Solve: each link is one
// M/M/1/K queue with the room of its first, offered its whole load. Schedulers,
// bursts, packet sizes and upstream loss are ignored.
func (n *Network) SolveMM1K(s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet) {
	n.Solve(s, loads, paths)
	for _, l := range n.Links {
		first, end := n.queuesOf(s, l)
		var load, packets float64
		for q := first; q < end; q++ {
			load += n.offered[q].Load
			packets += n.offered[q].Load / n.offered[q].Service
		}
		if load == 0 {
			continue
		}
		whole := Traffic{Service: load / packets, SizeSCV: 1, Room: n.offered[first].Room}
		for q := first; q < end; q++ {
			n.Outcomes[q] = whole.alone(load, 1, 1, 0, 0)
		}
	}
}
