package policy

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// destination is the traffic to one node, and how it is forwarded now.
type destination struct {
	to twin.NodeID
	// flows are positions in the snapshot, and demand their rates by source and class.
	flows  []int32
	demand []float64
	// installed and baseline are each node's live next hops. A node that does not deliver has none.
	installed, baseline [][]twin.NextHop
	// waiting is where a router starts: followsPrices for a steerable node, else its number of next hops.
	waiting []int32
	// stored holds our routes as they stand, with any next hops that are down.
	stored map[twin.NodeID][]twin.NextHop
}

// newRouteProblem leaves alone the destinations that have detours.
func newRouteProblem(s *twin.Snapshot, options *Options) *problem {
	baseline := new(twin.Forwarding)
	p := newProblem(withHeadroom(s, options.Headroom), options, baseline)
	for _, detour := range s.Detours {
		p.leftAlone[detour.To] = true
	}
	p.findBundles()
	p.onLAN = make(map[twin.NodeID]bool)
	for l := range twin.LinkID(len(s.Links)) {
		if s.LeadsToLAN(l) {
			p.onLAN[s.Links[l].From] = true
		}
	}
	p.layOutDestinations(baseline)
	p.steered = len(p.destinations)
	return p
}

func (p *problem) layOutDestinations(baseline *twin.Forwarding) {
	s := p.snapshot
	installed := s.Forwarding()
	p.place = slices.Repeat([]int{-1}, len(s.Nodes))
	destinationOf := func(to twin.NodeID) *destination {
		if p.place[to] < 0 {
			p.place[to] = len(p.destinations)
			p.destinations = append(p.destinations, destination{
				to: to, demand: make([]float64, len(s.Nodes)*p.classes), stored: map[twin.NodeID][]twin.NextHop{},
				installed: deliveringHops(s, installed, to), baseline: deliveringHops(s, baseline, to),
			})
			p.countWaiting(&p.destinations[p.place[to]])
		}
		return &p.destinations[p.place[to]]
	}
	var fixed []int
	for i := range s.Flows {
		switch flow := &s.Flows[i]; {
		case flow.Rate == 0:
		case len(flow.Paths) > 0 || p.leftAlone[flow.To] || installed.Reach(flow.From, flow.To) < 1:
			fixed = append(fixed, i)
		default:
			d := destinationOf(flow.To)
			d.flows = append(d.flows, int32(i))
			d.demand[int(flow.From)*p.classes+int(flow.Class)] += float64(flow.Rate)
		}
	}
	for _, route := range s.Routes {
		if !p.leftAlone[route.To] {
			destinationOf(route.To).stored[route.Node] = route.NextHops
		}
	}
	// A drained link must be clear of every destination, whether or not it has traffic just now.
	for to := range twin.NodeID(len(s.Nodes)) {
		if len(p.options.Drain) > 0 && !p.leftAlone[to] && !p.options.anyDetours(s) {
			destinationOf(to)
		}
	}
	p.layOutFixed(fixed)
}

func (p *problem) countWaiting(d *destination) {
	d.waiting = make([]int32, len(d.installed))
	for node, hops := range d.installed {
		d.waiting[node] = int32(len(hops))
		if p.steerable(d, twin.NodeID(node)) {
			d.waiting[node] = followsPrices
		}
	}
}

func deliveringHops(s *twin.Snapshot, f *twin.Forwarding, to twin.NodeID) [][]twin.NextHop {
	hops := make([][]twin.NextHop, len(s.Nodes))
	for node := range twin.NodeID(len(s.Nodes)) {
		if f.Reach(node, to) == 1 {
			hops[node] = f.NextHops(node, to)
		}
	}
	return hops
}

// steerable says whether a plan may choose a node's next hops to a destination.
func (p *problem) steerable(d *destination, node twin.NodeID) bool {
	return len(d.installed[node]) > 0 && !p.onLAN[node] && p.options.mayRoute(&p.snapshot.Nodes[node])
}
