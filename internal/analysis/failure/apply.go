package failure

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// Aftermath is a network once something has failed and the IGP has settled.
type Aftermath struct {
	// Snapshot has links and flows of its own, which the caller may change.
	*twin.Snapshot
	// FlowWas is each flow's position before the failure.
	FlowWas []int
	// Own is the traffic from failed nodes, and that to them which has no other exit. It is no longer among the flows.
	Own twin.BitsPerSecond
	// Reconverged lists the destinations whose stated baseline gave way to the metrics.
	Reconverged []twin.NodeID
}

// Apply returns the network after the failure. Traffic that is cut off from its destination has moved to its exits.
func (f *Failure) Apply(s *twin.Snapshot) Aftermath {
	own := *s
	own.Flows = slices.Clone(s.Flows)
	return f.applyTo(&own, make([]int, 0, len(s.Flows)))
}

// applyTo is Apply for a network whose flows it may overwrite. flowWas is empty memory for the result.
func (f *Failure) applyTo(s *twin.Snapshot, flowWas []int) Aftermath {
	a := Aftermath{Snapshot: s.WithLinkDown(f.Links...), FlowWas: flowWas}
	for _, bundle := range f.Bundles {
		link := &a.Links[bundle.Link]
		link.Capacity, link.Members = bundle.rest(link.Capacity), bundle.Members-1
	}
	moved := a.WithExitsTaken().Flows
	for i := range moved {
		switch flow := &moved[i]; {
		case slices.Contains(f.Nodes, flow.From):
			a.Own += s.Flows[i].Rate
		case slices.Contains(f.Nodes, flow.To):
			a.Own += flow.Rate
		default:
			if kept := len(a.FlowWas); kept < i {
				moved[kept] = *flow
			}
			a.FlowWas = append(a.FlowWas, i)
		}
	}
	a.Flows = moved[:len(a.FlowWas)]
	if len(s.Baseline) > 0 && len(f.Links) > 0 {
		a.reconverge(s)
	}
	return a
}

// reconverge drops the stated baseline of each destination for which it no longer works. Forwarding does so by itself
// where an entry has lost all its next hops, but not where a node further on has turned back towards a stated one.
func (a *Aftermath) reconverge(before *twin.Snapshot) {
	metricsOnly := a.WithRoutes(nil)
	metricsOnly.Baseline = nil
	old, stated, shortest := before.WithRoutes(nil).Forwarding(), a.WithRoutes(nil).Forwarding(), metricsOnly.Forwarding()
	stale := make([]bool, len(a.Nodes))
	for _, route := range a.Baseline {
		if anyUp(before, route.NextHops) && !anyUp(a.Snapshot, route.NextHops) {
			stale[route.To] = true
		}
	}
	for _, to := range destinations(a.Baseline) {
		for node := twin.NodeID(0); int(node) < len(a.Nodes) && !stale[to]; node++ {
			reach := stated.Reach(node, to)
			stale[to] = reach < 1 && reach < old.Reach(node, to) && reach < shortest.Reach(node, to)
		}
		if stale[to] {
			a.Reconverged = append(a.Reconverged, to)
		}
	}
	a.Baseline = slices.DeleteFunc(slices.Clone(a.Baseline), func(r twin.Route) bool { return stale[r.To] })
}

func anyUp(s *twin.Snapshot, hops []twin.NextHop) bool {
	return slices.ContainsFunc(hops, func(h twin.NextHop) bool { return !s.Links[h.Link].Down })
}

func destinations(routes []twin.Route) []twin.NodeID {
	ids := make([]twin.NodeID, len(routes))
	for i, route := range routes {
		ids[i] = route.To
	}
	return sortedSet(ids)
}

// Looping lists the destinations that have routes of ours and a loop. f is the snapshot's forwarding.
func Looping(s *twin.Snapshot, f *twin.Forwarding) []twin.NodeID {
	// A forwarding delivers all that it does itself, so only a loop can fail this check.
	return slices.DeleteFunc(destinations(s.Routes), func(to twin.NodeID) bool { return f.Check(to, f) == nil })
}
