package failure

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// ceilings bound the peak after each failure, so that the search for the worst can pass over most.
//
// Under ECMP, a path that a failure spares stays shortest and keeps its traffic. So only the traffic on the failed links
// moves, and no link gains more than that. The exception is a detour's path that dies, whose traffic takes other paths
// of several legs, and so may cross one link several times.
type ceilings struct {
	*Loads
	// atNode and onLink have the rates of the flows whose detours name each node, and each first link.
	atNode, onLink []twin.BitsPerSecond
	// crossings is the most times that a detour's path can cross one link.
	crossings int
}

// ceilings is by failure. They are infinite where anything but the metrics and the detours decides the paths.
func (l *Loads) ceilings() []float64 {
	s, peaks := l.network, slices.Repeat([]float64{math.Inf(1)}, len(l.failures))
	hasExits := slices.ContainsFunc(l.parts, func(p part) bool { return len(p.exits) > 0 })
	if hasExits || len(s.Routes)+len(s.Baseline) > 0 {
		return peaks
	}
	c := ceilings{Loads: l, atNode: make([]twin.BitsPerSecond, len(s.Nodes)), onLink: make([]twin.BitsPerSecond, len(s.Links)), crossings: 1}
	s.Forwarding().EachDetoured(func(flow int, ways []twin.Way) {
		for _, way := range ways {
			c.addWay(way, s.Flows[flow].Rate)
		}
	})
	for i := range l.failures {
		if f := &l.failures[i]; len(f.Bundles) == 0 {
			peaks[i] = c.of(f)
		}
	}
	return peaks
}

func (c *ceilings) addWay(way twin.Way, rate twin.BitsPerSecond) {
	rate *= twin.BitsPerSecond(way.Share)
	crossings := len(way.Legs)
	if way.Link != twin.NoLink {
		c.onLink[way.Link] += rate
		crossings++
	}
	c.crossings = max(c.crossings, crossings)
	c.atNode[way.Legs[0].From] += rate
	for _, leg := range way.Legs {
		c.atNode[leg.To] += rate
	}
}

func (c *ceilings) of(f *Failure) (peak float64) {
	s := c.network
	var moved twin.BitsPerSecond
	for _, link := range f.Links {
		// What leaves a failed node has entered it, or is its own.
		if !slices.Contains(f.Nodes, s.Links[link].From) {
			moved += c.intact[link]
		}
	}
	if c.crossings > 1 && moved > 0 {
		moved += twin.BitsPerSecond(c.crossings-1) * min(moved, c.mayDie(f))
	}
	for link, load := range c.intact {
		if !s.Links[link].Down {
			peak = max(peak, float64((load+moved)/s.Links[link].Capacity))
		}
	}
	return peak
}

// mayDie is at least the traffic on the paths that a failure ends. A path lives on if all of its stops can reach some one node, and back.
func (c *ceilings) mayDie(f *Failure) (rate twin.BitsPerSecond) {
	for _, link := range f.Links {
		rate += c.onLink[link]
	}
	after := c.network.WithoutSteering().WithLinkDown(f.Links...).Forwarding()
	hub := twin.NodeID(slices.Index(c.atNode, slices.Max(c.atNode)))
	for node := range twin.NodeID(len(c.atNode)) {
		if c.atNode[node] > 0 && (after.Reach(node, hub) < 1 || after.Reach(hub, node) < 1) {
			rate += c.atNode[node]
		}
	}
	return rate
}
