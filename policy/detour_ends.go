package policy

import (
	"math"

	"github.com/twinroute/twinroute/twin"
)

// findEnds lists the nodes that a leg may lead to: the destinations, and the waypoints if any path may have one.
func (d *detourProblem) findEnds(members []member) (ends []twin.NodeID) {
	isDestination, anyWaypoints := make([]bool, len(d.into)), false
	for _, m := range members {
		isDestination[m.to()] = true
		anyWaypoints = anyWaypoints || d.snapshot.Nodes[m.from()].MaxWaypoints > 0
	}
	isWaypoint := make([]bool, len(d.into))
	if anyWaypoints {
		d.markWaypoints(isWaypoint, isDestination)
	}
	for node := range twin.NodeID(len(d.into)) {
		if isDestination[node] {
			d.steered++
		}
		if isWaypoint[node] {
			d.waypoints = append(d.waypoints, node)
		}
		if isDestination[node] || isWaypoint[node] {
			ends = append(ends, node)
		}
	}
	return ends
}

// markWaypoints takes every node, unless there are so many that a table from all to all would be slow.
// It then takes an even sample of the destinations and of the rest, and the nodes beside a drain.
func (d *detourProblem) markWaypoints(isWaypoint, isDestination []bool) {
	const fewNodes, wanted = 400, 256
	for _, destinations := range [...]bool{true, false} {
		count, phase := 0, 0.0
		for _, is := range isDestination {
			if is == destinations {
				count++
			}
		}
		for node, is := range isDestination {
			if is == destinations {
				_, phase = math.Modf(phase + math.Phi)
				isWaypoint[node] = len(d.into) <= fewNodes || phase*float64(count) < wanted
			}
		}
	}
	for l, drained := range d.drained {
		if !drained {
			continue
		}
		for _, end := range [...]twin.NodeID{d.tail[l], d.head[l]} {
			for _, out := range d.out[end] {
				isWaypoint[d.head[out]] = true
			}
		}
	}
}
