package simulated

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// stretch is one step of a flow's way. Traffic passes from one place to another over a link, or with none is only handed on.
type stretch struct {
	from, to int32
	link     twin.LinkID
	class    twin.ClassID
	// part is the share of what reaches the first place that takes this step.
	part float64
}

// streams are the ways of all flows, each upstream first, and what starts at each place.
type streams struct {
	network   *twin.Snapshot
	stretches []stretch
	starting  []float64
	// placeAt is by node, and holds for the leg whose first place it is not less than.
	placeAt []int32
	// reaching is the share of its leg's traffic that reaches each place if nothing is lost.
	reaching []float64
}

// thinned returns what reaches each link when every link before it drops what it cannot carry.
func thinned(network *twin.Snapshot) *twin.Loads {
	const rounds, settled = 40, 2e-3
	s, loads := newStreams(network), new(twin.Loads)
	passed, at := slices.Repeat([]float64{1}, len(network.Links)), make([]float64, len(s.starting))
	for change, round := 1.0, 0; change > settled && round < rounds; round++ {
		loads.Reset(network)
		copy(at, s.starting)
		for _, step := range s.stretches {
			rate := at[step.from] * step.part
			if step.link != noLink {
				loads.Classes(step.link)[step.class] += twin.BitsPerSecond(rate)
				rate *= passed[step.link]
			}
			at[step.to] += rate
		}
		change = 0
		for id := range twin.LinkID(len(passed)) {
			capacity := network.Links[id].Capacity
			gap := float64(capacity/max(capacity, loads.Link(id))) - passed[id]
			// Links that feed each other would swing about the answer.
			passed[id], change = passed[id]+0.7*gap, max(change, math.Abs(gap))
		}
	}
	return loads
}

func newStreams(network *twin.Snapshot) *streams {
	s := &streams{network: network, placeAt: make([]int32, len(network.Nodes))}
	// Growing the lists would take longer than filling them.
	const usualHops = 20
	room := usualHops * len(network.Flows)
	s.stretches, s.starting, s.reaching = make([]stretch, 0, room), make([]float64, 0, room), make([]float64, 0, room)
	s.newPlace(0)
	forwarding := network.Forwarding()
	for i := range network.Flows {
		flow := &network.Flows[i]
		for _, path := range flow.Paths {
			at := s.newPlace(float64(flow.Rate) * path.Share)
			for j := 0; j < len(path.Links) && !network.Links[path.Links[j]].Down; j++ {
				at = s.over(at, path.Links[j], flow.Class)
			}
		}
		if len(flow.Paths) > 0 {
			continue
		}
		for _, way := range forwarding.Ways(flow) {
			at := s.over(s.newPlace(float64(flow.Rate)*way.Share), way.Link, flow.Class)
			for _, leg := range way.Legs {
				at = s.along(forwarding, at, leg, flow.Class)
			}
		}
	}
	return s
}

func (s *streams) newPlace(starting float64) int32 {
	s.starting, s.reaching = append(s.starting, starting), append(s.reaching, 0)
	return int32(len(s.starting) - 1)
}

func (s *streams) over(from int32, link twin.LinkID, class twin.ClassID) (to int32) {
	to = s.newPlace(0)
	s.stretches = append(s.stretches, stretch{from, to, link, class, 1})
	return to
}

// along returns the place where a leg ends.
func (s *streams) along(forwarding *twin.Forwarding, from int32, leg twin.Leg, class twin.ClassID) int32 {
	first := s.over(from, noLink, class)
	s.placeAt[leg.From], s.reaching[first] = first, 1
	placeOf := func(node twin.NodeID) int32 {
		if s.placeAt[node] < first {
			s.placeAt[node] = s.newPlace(0)
		}
		return s.placeAt[node]
	}
	forwarding.Spread([]twin.Way{{Share: 1, Link: noLink, Legs: []twin.Leg{leg}}}, func(id twin.LinkID, share float64) {
		tail, head := placeOf(s.network.Links[id].From), placeOf(s.network.Links[id].To)
		if share > 0 {
			s.reaching[head] += share
			s.stretches = append(s.stretches, stretch{tail, head, id, class, share / s.reaching[tail]})
		}
	})
	return placeOf(leg.To)
}
