package twin

import (
	"slices"
	"sync/atomic"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/internal/base/reuse"
)

// Forwarding is where every node of a snapshot sends its packets: by our route
// where one has a live next hop, and by the baseline otherwise. Detours choose
// only where a flow joins that forwarding; see Ways. It works out a destination
// when first asked for it, and shares the work with every snapshot that has the
// same links and metrics. The slices that it returns must not be changed.
//
// Reset, Load, Paths and Spread use its working memory, so only one of them may
// run at a time, and Reset alone. The other methods are safe for concurrent use.
type Forwarding struct {
	snapshot *Snapshot
	topology *topology
	graphs   []atomic.Pointer[graph]
	// routes and baseline are by destination.
	routes, baseline buckets
	detours          detourIndex
	// unrouted is the baseline's forwarding, once a waypoint has needed it.
	unrouted atomic.Pointer[Forwarding]

	traffic traffic
	walker  walker
	opened  graph
	// carried is all zero between uses.
	carried []float64
}

// Forwarding returns the snapshot's forwarding.
func (s *Snapshot) Forwarding() *Forwarding {
	f := new(Forwarding)
	f.Reset(s)
	return f
}

// Reset turns f into the forwarding of another snapshot, reusing its memory.
func (f *Forwarding) Reset(s *Snapshot) {
	nodes := len(s.Nodes)
	f.snapshot = s
	if f.topology == nil || !f.topology.describes(s) || f.topology.forgotten.Load() {
		f.topology = topologies.of(s)
	}
	f.graphs = reuse.Zeroed(f.graphs, nodes)
	f.routes.fill(nodes, len(s.Routes), func(i int) int32 { return int32(s.Routes[i].To) })
	f.baseline.fill(nodes, len(s.Baseline), func(i int) int32 { return int32(s.Baseline[i].To) })
	f.detours.fill(s.Detours)
	f.unrouted.Store(nil)
	f.traffic.hasFlows = false
}

// Prepare works out some destinations on all cores, so that they are ready when asked for.
func (f *Forwarding) Prepare(destinations []NodeID) {
	missing := 0
	for _, to := range destinations {
		if !f.isReady(to) {
			missing++
		}
	}
	// Waking another core costs about as much as routing so many nodes.
	const worthSharing = 4000
	if missing*len(f.graphs) >= worthSharing {
		parallel.Each(len(destinations), func(i int) { f.graph(destinations[i]) })
	}
}

func (f *Forwarding) isReady(to NodeID) bool {
	return f.graphs[to].Load() != nil || f.followsMetrics(to) && f.topology.ecmp[to].Load() != nil
}

// NextHops returns the live next hops of a node towards a destination.
func (f *Forwarding) NextHops(node, to NodeID) []NextHop {
	if g := f.graphs[to].Load(); g != nil {
		return g.nextHops(node)
	}
	if f.mayUseCorridor(to) {
		if hops, found := f.topology.corridors[to].Load().nextHops(f.topology, node); found {
			return hops
		}
	}
	return f.graph(to).nextHops(node)
}

// mayUseCorridor reports whether a corridor can spare the making of a destination's graph.
func (f *Forwarding) mayUseCorridor(to NodeID) bool {
	return len(f.graphs) >= corridorNodes && f.followsMetrics(to) && f.topology.ecmp[to].Load() == nil
}

// Order returns all nodes, each after all of its next hops towards a
// destination. Within a loop the order is arbitrary.
func (f *Forwarding) Order(to NodeID) []NodeID { return f.graph(to).order }

// Reach returns the share of a node's traffic that arrives at a destination.
// It is exactly 1 if none is lost to a loop or a dead end.
func (f *Forwarding) Reach(node, to NodeID) float64 {
	if f.followsMetrics(to) && f.topology.surelyJoins(node, to) {
		return 1
	}
	return f.graph(to).reach(node)
}

// followsMetrics reports whether a destination has no route and no stated baseline.
func (f *Forwarding) followsMetrics(to NodeID) bool {
	return f.routes.isEmpty(to) && f.baseline.isEmpty(to)
}

func (f *Forwarding) graph(to NodeID) *graph {
	if g := f.graphs[to].Load(); g != nil {
		return g
	}
	g := f.topology.ecmpTo(to)
	if !f.followsMetrics(to) {
		g = f.overridden(g)
	}
	f.graphs[to].Store(g)
	return g
}

// overridden returns a graph with the stated baseline and our routes in place of ECMP.
func (f *Forwarding) overridden(ecmp *graph) *graph {
	b := builders.Get().(*builder)
	defer b.release()
	t, to, draft := f.topology, ecmp.to, &b.draft
	b.override = reuse.Zeroed(b.override, t.nodes())
	f.findOverrides(b.override, to)
	draft.reset(t, to)
	for node, hops := range b.override {
		if hops == nil || NodeID(node) == to {
			hops = ecmp.nextHops(NodeID(node))
		}
		for _, hop := range hops {
			if !t.isDown(hop.Link) {
				draft.hops = append(draft.hops, hop)
			}
		}
		draft.choice = append(draft.choice, draft.endSplit())
	}
	if draft.sameHops(ecmp) {
		return ecmp
	}
	latest := &t.routed[to]
	if f.routes.isEmpty(to) {
		latest = &t.stated[to]
	}
	g := latest.Load()
	if !draft.sameHops(g) {
		g = draft.finished()
		latest.Store(g)
	}
	return g
}

// findOverrides sets the next hops of each node that does not follow the metrics.
func (f *Forwarding) findOverrides(override [][]NextHop, to NodeID) {
	s := f.snapshot
	if f.statedBaselineHolds(to) {
		for _, i := range f.baseline.of(to) {
			route := &s.Baseline[i]
			override[route.Node] = route.NextHops
			if route.NextHops == nil {
				override[route.Node] = []NextHop{}
			}
		}
	}
	for _, i := range f.routes.of(to) {
		if route := &s.Routes[i]; f.anyLive(route.NextHops) {
			override[route.Node] = route.NextHops
		}
	}
}

// statedBaselineHolds is false once a failure has taken all of a stated entry's
// next hops. The IGP then reconverges, and ECMP is the best guess at the result.
func (f *Forwarding) statedBaselineHolds(to NodeID) bool {
	for _, i := range f.baseline.of(to) {
		if hops := f.snapshot.Baseline[i].NextHops; len(hops) > 0 && !f.anyLive(hops) {
			return false
		}
	}
	return true
}

func (f *Forwarding) anyLive(hops []NextHop) bool {
	return slices.ContainsFunc(hops, func(hop NextHop) bool { return !f.topology.isDown(hop.Link) })
}
