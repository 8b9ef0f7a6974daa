package policy

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// problem is a snapshot laid out for one search, which changes routes or else detours. It does not change during that.
type problem struct {
	// snapshot has each flow's headroom added to its rate.
	snapshot *twin.Snapshot
	options  *Options
	classes  int

	// head, tail, perBit and propagation are each link's ends, one over its capacity, and its delay.
	head, tail  []twin.NodeID
	perBit      []float64
	propagation []float32
	// live lists the links that are up; into and out list them by their head and their tail.
	live      []twin.LinkID
	into, out [][]twin.LinkID
	// stub marks the nodes that have one link out, and none in but from its far end.
	stub []bool
	// bundle lists the live links between the same nodes as each, itself among them. Only routes need it.
	bundle             [][]twin.LinkID
	drained, leftAlone []bool

	// destinations are those that routes may steer, and place is each node's position among them, or -1.
	destinations []destination
	place        []int
	// steered counts the destinations that routes or detours may steer.
	steered int
	// fixed holds the loads of the flows that cannot be steered, and fixedPaths their paths.
	fixed      twin.Loads
	fixedPaths twin.PathSet
	// classRate and classPackets are each class's bits and packets a second.
	classRate, classPackets []float64
	// baselineLoads are the loads with no routes or detours at all.
	baselineLoads twin.Loads
	// onLAN has the nodes that get no routes, since a route could not keep a next hop on their LAN.
	onLAN map[twin.NodeID]bool
}

// newProblem lays out all but the traffic that can be steered. The snapshot has its headroom, and the options' names are in it.
func newProblem(s *twin.Snapshot, options *Options, baseline *twin.Forwarding) *problem {
	p := &problem{snapshot: s, options: options, classes: len(s.Classes)}
	p.layOutLinks()
	p.drained, p.leftAlone, _ = options.named(s)
	baseline.Reset(p.snapshot.WithoutSteering())
	baseline.Load(&p.baselineLoads)
	p.classRate, p.classPackets = make([]float64, p.classes), make([]float64, p.classes)
	for i := range p.snapshot.Flows {
		flow := &p.snapshot.Flows[i]
		p.classRate[flow.Class] += float64(flow.Rate)
		p.classPackets[flow.Class] += flow.PacketRate()
	}
	return p
}

func (p *problem) layOutLinks() {
	s := p.snapshot
	p.into, p.out = make([][]twin.LinkID, len(s.Nodes)), make([][]twin.LinkID, len(s.Nodes))
	for l := range twin.LinkID(len(s.Links)) {
		link := &s.Links[l]
		p.head, p.tail, p.perBit = append(p.head, link.To), append(p.tail, link.From), append(p.perBit, 1/float64(link.Capacity))
		p.propagation = append(p.propagation, float32(link.Delay))
		if !link.Down && link.From != link.To {
			p.live, p.into[link.To], p.out[link.From] = append(p.live, l), append(p.into[link.To], l), append(p.out[link.From], l)
		}
	}
	for node, out := range p.out {
		p.stub = append(p.stub, len(out) == 1 && !slices.ContainsFunc(p.into[node], func(l twin.LinkID) bool { return p.tail[l] != p.head[out[0]] }))
	}
}

func (p *problem) findBundles() {
	bundles := map[[2]twin.NodeID][]twin.LinkID{}
	for _, l := range p.live {
		ends := [2]twin.NodeID{p.tail[l], p.head[l]}
		bundles[ends] = append(bundles[ends], l)
	}
	for l := range p.head {
		p.bundle = append(p.bundle, bundles[[2]twin.NodeID{p.tail[l], p.head[l]}])
	}
}

func (p *problem) layOutFixed(flows []int) {
	only := *p.snapshot
	only.Flows = nil
	for _, i := range flows {
		only.Flows = append(only.Flows, p.snapshot.Flows[i])
	}
	forwarding := only.Forwarding()
	forwarding.Load(&p.fixed)
	var paths twin.PathSet
	forwarding.Paths(&paths, &p.fixed, 2)
	for i := range paths.Len() {
		flow, path := paths.At(i)
		p.fixedPaths.Add(flows[flow], path)
	}
}

// large says whether the network is one on which a plan must save time.
func (p *problem) large() bool {
	const manyPairs = 40_000
	return p.steered*len(p.live) > manyPairs
}

// target is the utilisation at or under which a link needs no relief, or 0 if there is no such thing.
func (p *problem) target() float64 { return p.options.target() }

func (p *problem) isOver(utilization float64) bool { return utilization > p.target()+1e-9 }

func (p *problem) utilization(loads []float64, l twin.LinkID) float64 {
	return sum(ofLink(loads, l, p.classes)) * p.perBit[l]
}

func (p *problem) peakOf(loads []float64) (peak float64) {
	for _, l := range p.live {
		peak = max(peak, p.utilization(loads, l))
	}
	return peak
}

// fixedLoads returns the loads that the search does not move.
func (p *problem) fixedLoads() []float64 { return flatten(&p.fixed, len(p.head)) }

// flatten lists loads by link and then class.
func flatten(loads *twin.Loads, links int) (flat []float64) {
	for l := range twin.LinkID(links) {
		for _, rate := range loads.Classes(l) {
			flat = append(flat, float64(rate))
		}
	}
	return flat
}

// ofLink returns one link's part, or one node's, of a list by class.
func ofLink[T any, ID ~int32](byClass []T, id ID, classes int) []T {
	return byClass[int(id)*classes:][:classes]
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

var infinity = math.Inf(1)
