package failure

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

// Effort bounds nodes plus links, times the destinations that each failure affects, summed over all failures.
type Effort float64

// The efforts, with the size of network whose single failures they cover if there is traffic between all.
const (
	// Quick suits a live cycle: about 100 nodes.
	Quick Effort = 2e7
	// Patient suits a command: about 250 nodes.
	Patient Effort = 2e8
	// Thorough covers any network of 1,300 nodes and 5,200 links.
	Thorough Effort = 4e10
)

// ErrTooLarge refuses loads that would take too long to work out.
var ErrTooLarge = fmt.Errorf("past the limit of %.0e steps", Thorough)

// Outcome is what the traffic does after a failure.
type Outcome struct {
	// Loads and Capacities are by link. A bundle that has lost a member has less capacity than the network states.
	Loads, Capacities []twin.BitsPerSecond
	// Unrouted is the traffic that does not arrive, apart from Own, which is from and to failed nodes.
	Unrouted, Own twin.BitsPerSecond
	// Loops lists, in order, the destinations whose routes loop.
	Loops []twin.NodeID
	// Reconverged says that a stated baseline gave way to the metrics.
	Reconverged bool
}

// Utilization returns a link's load over the capacity that it has left.
func (o Outcome) Utilization(link twin.LinkID) float64 {
	return float64(o.Loads[link] / o.Capacities[link])
}

// Peak returns the highest utilisation.
func (o Outcome) Peak() (peak float64) {
	for link := range twin.LinkID(len(o.Loads)) {
		peak = max(peak, o.Utilization(link))
	}
	return peak
}

// Loads works out the exact loads under each of some failures, by routing again only the destinations that it affects.
type Loads struct {
	network  *twin.Snapshot
	failures []Failure
	index    index
	// affected lists, by failure and in order, the destinations whose loads or loops it can change.
	affected [][]twin.NodeID
	// parts is by destination.
	parts []part
	// intact is by link.
	intact []twin.BitsPerSecond
}

// part is all that concerns one destination, and what its traffic does before any failure.
type part struct {
	flows            []twin.Flow
	baseline, routes []twin.Route
	detours          []twin.Detour
	// waypoints lists those of the detours. Their baselines matter too.
	waypoints []twin.NodeID
	// exits lists those of the flows. All that steers traffic to them matters too.
	exits []twin.NodeID

	loads    []linkLoad
	unrouted twin.BitsPerSecond
	loops    bool
	// moved says that some of the flows are at their exits already.
	moved bool
}

type linkLoad struct {
	link twin.LinkID
	rate twin.BitsPerSecond
}

// workspace is one goroutine's memory.
type workspace struct {
	network          twin.Snapshot
	flowWas          []int
	forwarding       twin.Forwarding
	loads            twin.Loads
	sums, capacities []twin.BitsPerSecond
}

// NewLoads finds what each failure affects. Its error is ErrTooLarge or the context's.
func NewLoads(ctx context.Context, s *twin.Snapshot, failures []Failure) (*Loads, error) {
	return newLoads(ctx, s, failures, Thorough)
}

func newLoads(ctx context.Context, s *twin.Snapshot, failures []Failure, most Effort) (*Loads, error) {
	l := &Loads{
		network: s, failures: failures, index: newIndex(s, failures), affected: make([][]twin.NodeID, len(failures)),
		parts: split(s), intact: make([]twin.BitsPerSecond, len(s.Links)),
	}
	metricsOnly := twin.Snapshot{Nodes: s.Nodes, Classes: s.Classes, Links: s.Links}
	shortest := metricsOnly.Forwarding()
	var w workspace
	var work float64
	for to := range twin.NodeID(len(s.Nodes)) {
		p := &l.parts[to]
		if len(p.flows)+len(p.routes) == 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		l.measure(&w, to)
		added := l.markAffected(to, shortest)
		work += float64(added) * float64(len(s.Nodes)+len(s.Links))
		if Effort(work) > most {
			return nil, ErrTooLarge
		}
	}
	return l, nil
}

func split(s *twin.Snapshot) []part {
	parts := make([]part, len(s.Nodes))
	baselines, routes := byDestination(s, s.Baseline), byDestination(s, s.Routes)
	for to := range parts {
		parts[to] = part{baseline: baselines[to], routes: routes[to]}
	}
	counts := make([]int, len(s.Nodes))
	for i := range s.Flows {
		counts[s.Flows[i].To]++
	}
	for i := range s.Flows {
		flow := &s.Flows[i]
		p := &parts[flow.To]
		if p.flows == nil {
			p.flows = make([]twin.Flow, 0, counts[flow.To])
		}
		p.flows = append(p.flows, *flow)
		if len(flow.Exits) > 0 {
			p.exits = sortedSet(append(p.exits, flow.Exits...))
		}
	}
	for _, detour := range s.Detours {
		p := &parts[detour.To]
		p.detours = append(p.detours, detour)
		for _, path := range detour.Paths {
			p.waypoints = append(p.waypoints, path.Via...)
		}
	}
	for to := range parts {
		parts[to].waypoints = sortedSet(parts[to].waypoints)
	}
	return parts
}

// only returns the network with nothing but some destinations' flows, and the routes and detours that they can meet.
// It is valid until w's next use.
func (l *Loads) only(w *workspace, destinations ...twin.NodeID) *twin.Snapshot {
	s := &w.network
	*s = twin.Snapshot{
		Nodes: l.network.Nodes, Classes: l.network.Classes, Links: l.network.Links,
		Flows: s.Flows[:0], Baseline: s.Baseline[:0], Routes: s.Routes[:0], Detours: s.Detours[:0],
	}
	s.Flows = slices.Grow(s.Flows, len(l.network.Flows))
	steered := slices.Clone(destinations)
	for _, to := range destinations {
		s.Flows = append(s.Flows, l.parts[to].flows...)
		steered = append(steered, l.parts[to].exits...)
	}
	steered = sortedSet(steered)
	ends := slices.Clone(steered)
	for _, to := range steered {
		p := &l.parts[to]
		s.Routes = append(s.Routes, p.routes...)
		s.Detours = append(s.Detours, p.detours...)
		if len(l.network.Baseline) > 0 {
			ends = append(ends, p.waypoints...)
		}
	}
	for _, end := range sortedSet(ends) {
		s.Baseline = append(s.Baseline, l.parts[end].baseline...)
	}
	return s
}

// measure fills in what one destination's traffic does before any failure.
func (l *Loads) measure(w *workspace, to twin.NodeID) {
	p, stated := &l.parts[to], l.only(w, to)
	s := stated.WithExitsTaken()
	p.moved = s != stated
	w.forwarding.Reset(s)
	w.forwarding.Load(&w.loads)
	p.unrouted = w.loads.Unrouted
	p.loops = slices.Contains(Looping(s, &w.forwarding), to)
	for link := range twin.LinkID(len(s.Links)) {
		if rate := w.loads.Link(link); rate > 0 {
			p.loads = append(p.loads, linkLoad{link, rate})
			l.intact[link] += rate
		}
	}
}

// markAffected adds a destination to the failures that can change its loads or loops, and counts them.
// Destinations come in order.
func (l *Loads) markAffected(to twin.NodeID, shortest *twin.Forwarding) (added int) {
	mark := func(failures ...int) {
		for _, i := range failures {
			if list := l.affected[i]; len(list) == 0 || list[len(list)-1] != to {
				l.affected[i] = append(list, to)
				added++
			}
		}
	}
	p := &l.parts[to]
	mark(l.index.ofNode[to]...)
	for i := range p.flows {
		mark(l.index.ofNode[p.flows[i].From]...)
	}
	for _, load := range p.loads {
		mark(l.index.ofLink[load.link]...)
	}
	// A stated baseline gives way as a whole, wherever it breaks.
	stated := slices.ContainsFunc(p.waypoints, func(waypoint twin.NodeID) bool { return len(l.parts[waypoint].baseline) > 0 })
	// Which exit a flow takes can turn on links that it does not load.
	astray := p.moved || len(p.exits) > 0 && p.unrouted > 0
	if stated || astray {
		for i := range l.failures {
			mark(i)
		}
	}
	if len(p.routes)+len(p.baseline) == 0 {
		return added
	}
	// A route hides part of the IGP's tree, which still decides what other nodes do.
	markSplit := func(node twin.NodeID, hops []twin.NextHop) {
		for _, hop := range hops {
			for _, i := range l.index.ofLink[hop.Link] {
				// A split that only narrows changes no distance, and makes no loop.
				if p.loops || len(p.baseline) > 0 || l.strands(&l.failures[i], node, hops) {
					mark(i)
				}
			}
		}
	}
	for node := range twin.NodeID(len(l.network.Nodes)) {
		markSplit(node, shortest.NextHops(node, to))
	}
	for _, route := range slices.Concat(p.routes, p.baseline) {
		markSplit(route.Node, route.NextHops)
	}
	return added
}

// strands reports whether a node outlasts a failure, and none of its next hops does.
func (l *Loads) strands(f *Failure, node twin.NodeID, hops []twin.NextHop) bool {
	lasts := func(hop twin.NextHop) bool {
		return !l.network.Links[hop.Link].Down && !slices.Contains(f.Links, hop.Link)
	}
	return !slices.Contains(f.Nodes, node) && !slices.ContainsFunc(hops, lasts)
}

// Intact returns the outcome with nothing failed.
func (l *Loads) Intact() Outcome { return l.outcome(new(workspace), new(Failure), nil) }

// Each works on all cores, and hands over each failure's position and outcome, in any order.
// The calls do not overlap, and an outcome's Loads and Capacities are valid only during its call.
func (l *Loads) Each(ctx context.Context, use func(failure int, outcome Outcome)) error {
	var turn sync.Mutex
	return parallel.Do(ctx, len(l.failures), func() func(int) {
		w := new(workspace)
		return func(i int) {
			outcome := l.outcome(w, &l.failures[i], l.affected[i])
			turn.Lock()
			defer turn.Unlock()
			use(i, outcome)
		}
	})
}

func (l *Loads) outcome(w *workspace, f *Failure, affected []twin.NodeID) Outcome {
	after := f.applyTo(l.only(w, affected...), w.flowWas[:0])
	w.flowWas = after.FlowWas
	w.forwarding.Reset(after.Snapshot)
	w.forwarding.Load(&w.loads)
	w.sums = append(w.sums[:0], l.intact...)
	w.capacities = w.capacities[:0]
	for i := range after.Links {
		w.capacities = append(w.capacities, after.Links[i].Capacity)
	}
	o := Outcome{
		Loads: w.sums, Capacities: w.capacities, Unrouted: w.loads.Unrouted, Own: after.Own,
		Loops: Looping(after.Snapshot, &w.forwarding), Reconverged: len(after.Reconverged) > 0,
	}
	for to := range twin.NodeID(len(l.parts)) {
		p := &l.parts[to]
		if _, redone := slices.BinarySearch(affected, to); redone {
			for _, load := range p.loads {
				o.Loads[load.link] -= load.rate
			}
			continue
		}
		o.Unrouted += p.unrouted
		if p.loops {
			o.Loops = append(o.Loops, to)
		}
	}
	for link, rest := range o.Loads {
		o.Loads[link] = max(0, rest) + w.loads.Link(twin.LinkID(link))
	}
	o.Loops = sortedSet(o.Loops)
	return o
}
