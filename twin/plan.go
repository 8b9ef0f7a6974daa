package twin

import (
	"cmp"
	"slices"
	"time"
)

// Plan is a set of changes to one snapshot, with what is predicted before and after.
type Plan struct {
	Routes  []RouteChange
	Detours []DetourChange
	Queues  []QueueChange
	// Before and After are the forecasts without and with the changes.
	Before, After Summary
	// Reason says why the plan is empty, or what it is for.
	Reason string
	// Repair marks a plan that ends a loop or a black hole, which nothing should hold back.
	Repair bool
	// ReplacesUnsafe marks a plan that takes out what a single failure would make loop. It is due even if the peak rises.
	ReplacesUnsafe bool
	// Exposures list the single failures under which the routes, with the changes made, would loop or lose traffic until repaired.
	Exposures []Exposure
	// Drains list the links that are about to end by their timetable, and carry traffic.
	Drains []Drain
	// Warnings say why the figures may not be trusted.
	Warnings []string
}

// RouteChange installs, alters or removes one node's route to one destination.
type RouteChange struct {
	Node, To NodeID
	// Before and After are our route's next hops. Nil means that the baseline forwards.
	Before, After []NextHop
	Why           Why
}

// QueueChange sets one link's queue weights, one for each queue.
type QueueChange struct {
	Link          LinkID
	Before, After []float64
	Why           Why
}

// Why is the reason for one change. Its figures are those of the whole plan.
type Why struct {
	// Relieves is the busiest link that a route or a detour takes traffic off, or nil. Its
	// utilisation rises only where the change makes room for other traffic.
	Relieves *Relief
	// Gain lists the flows of that link, or of the link whose queues change, that
	// gain most: of those on it before the plan, or if none of them gains, of those
	// on it afterwards. Lose lists the flows through the change that lose most.
	Gain, Lose []FlowEffect
}

// Relief is a link with its utilisation before and after a plan.
type Relief struct {
	Link          LinkID
	Before, After float64
	// Failure, if it is not blank, is the kind and the name of the single failure under which those hold, as in "node A".
	Failure string
}

// FlowEffect is how a flow, by its position in the snapshot, fares before and after a plan.
type FlowEffect struct {
	Flow          int
	Before, After FlowForecast
}

// Drain is a link's traffic before and after a plan. What is left on it is lost when it ends.
type Drain struct {
	Link LinkID
	// End is zero for a link that is up outside its windows.
	End           time.Time
	Before, After BitsPerSecond
}

// Exposure is a connection, a node or a shared risk whose failure would make traffic to some destinations loop, or fall into a black hole.
type Exposure struct {
	// Link is one direction of the connection, or NoLink. What fails is then Risk, if that has a name, and otherwise Node.
	Link         LinkID
	Node         NodeID
	Risk         string
	Destinations []NodeID
}

// Changes counts the plan's routes, detours and links.
func (p *Plan) Changes() int { return len(p.Routes) + len(p.Detours) + len(p.Queues) }

// Apply returns the snapshot with the plan's changes made.
func (p *Plan) Apply(s *Snapshot) *Snapshot {
	routes := routesByPair(s.Routes)
	for _, change := range p.Routes {
		routes[pair{change.Node, change.To}] = change.After
	}
	after := s.WithRoutes(nil)
	for at, hops := range routes {
		if len(hops) > 0 {
			after.Routes = append(after.Routes, Route{at.node, at.to, hops})
		}
	}
	slices.SortFunc(after.Routes, func(a, b Route) int { return pair{a.Node, a.To}.compare(pair{b.Node, b.To}) })
	after.Detours = changedDetours(s.Detours, p.Detours)
	if len(p.Queues) > 0 {
		after.Links = slices.Clone(s.Links)
	}
	for _, change := range p.Queues {
		link := &after.Links[change.Link]
		link.Queues = slices.Clone(link.Queues)
		for i, weight := range change.After {
			link.Queues[i].Weight = weight
		}
	}
	return after
}

// Diff returns the changes that turn one snapshot's routes, detours and queue weights into those of another with the same links.
func Diff(before, after *Snapshot) *Plan {
	plan := &Plan{Routes: DiffRoutes(before.Routes, after.Routes), Detours: DiffDetours(before.Detours, after.Detours)}
	for id := range LinkID(len(before.Links)) {
		was, is := &before.Links[id], &after.Links[id]
		if !slices.EqualFunc(was.Queues, is.Queues, func(a, b Queue) bool { return a.Weight == b.Weight }) {
			plan.Queues = append(plan.Queues, QueueChange{Link: id, Before: was.Weights(), After: is.Weights()})
		}
	}
	return plan
}

// DiffRoutes returns the changes that turn one set of routes into another,
// ordered by node and destination. The order of next hops does not matter.
func DiffRoutes(before, after []Route) []RouteChange {
	var changes []RouteChange
	old := routesByPair(before)
	for _, route := range after {
		at := pair{route.Node, route.To}
		if !sameNextHops(old[at], route.NextHops) {
			changes = append(changes, RouteChange{Node: at.node, To: at.to, Before: old[at], After: route.NextHops})
		}
		delete(old, at)
	}
	for at, hops := range old {
		changes = append(changes, RouteChange{Node: at.node, To: at.to, Before: hops})
	}
	slices.SortFunc(changes, func(a, b RouteChange) int { return pair{a.Node, a.To}.compare(pair{b.Node, b.To}) })
	return changes
}

func sameNextHops(a, b []NextHop) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(h NextHop) bool { return !slices.Contains(b, h) })
}

type pair struct{ node, to NodeID }

func (p pair) compare(q pair) int {
	return cmp.Or(cmp.Compare(p.node, q.node), cmp.Compare(p.to, q.to))
}

func routesByPair(routes []Route) map[pair][]NextHop {
	byPair := make(map[pair][]NextHop, len(routes))
	for _, route := range routes {
		byPair[pair{route.Node, route.To}] = route.NextHops
	}
	return byPair
}

// LeaveAlone takes out the changes to the routes and detours for some destinations, and reports whether there were any.
func (p *Plan) LeaveAlone(destinations []NodeID) (dropped bool) {
	changes := p.Changes()
	p.Routes = slices.DeleteFunc(p.Routes, func(c RouteChange) bool { return slices.Contains(destinations, c.To) })
	p.Detours = slices.DeleteFunc(p.Detours, func(c DetourChange) bool { return slices.Contains(destinations, c.To) })
	return p.Changes() < changes
}
