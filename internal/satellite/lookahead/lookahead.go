// Package lookahead plans for a network whose links come and go by a timetable. It has a planner work on
// the links that last the interval, and then keeps that forwarding off the others through every handover in it.
package lookahead

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// Planner decides what to change.
type Planner interface {
	Plan(context.Context, *twin.Snapshot) (*twin.Plan, error)
}

// Options say which time is planned for.
type Options struct {
	Now time.Time
	// Interval is the time until the next plan, and Guard how long before its end a link must be empty.
	Interval, Guard time.Duration
	// Convergence is how long an IGP keeps sending into a link that has ended.
	Convergence time.Duration
	// Unsteered lists destinations whose routes and detours must stay as they are.
	Unsteered []twin.NodeID
	// RoutesOnly steers with routes, on satellites too. FirstHopOnly keeps detours free of waypoints.
	RoutesOnly, FirstHopOnly bool
	// AllowUnsafe lets a drain add routes that a failure could make loop.
	AllowUnsafe bool
	// Forecast, if it is set, fills in the figures of a plan for the links that are up, where the planner's would not do.
	Forecast func(*twin.Snapshot, *twin.Plan)
}

func (o *Options) horizon() time.Time { return o.Now.Add(o.Interval + o.Guard) }

// Plan returns the changes for a snapshot whose routes need no repair. With no planner, it only drains
// links and keeps loops away.
func Plan(ctx context.Context, planner Planner, s *twin.Snapshot, o Options) (*twin.Plan, error) {
	narrow := s.Narrow(func(link *twin.Link) bool { return link.Down && len(link.Windows) > 0 && !o.coming(link) })
	plan, err := planFor(ctx, planner, newFuture(narrow.Snapshot, s, &o))
	if err != nil {
		return nil, err
	}
	plan.Warnings = append(plan.Warnings, Blind(s, o.Now)...)
	// The planner's own figures are of the links that last, which say nothing new if those are all there are.
	if o.Forecast != nil && (planner == nil || len(plan.Drains) > 0) {
		o.Forecast(narrow.Snapshot, plan)
	}
	return narrow.Widen(plan), nil
}

func planFor(ctx context.Context, planner Planner, future *future) (*twin.Plan, error) {
	s, start := future.present, future.start()
	plan := new(twin.Plan)
	if planner != nil {
		var err error
		if plan, err = planner.Plan(ctx, start); err != nil {
			return nil, err
		}
	}
	wanted, planned := *plan, plan.Apply(start)
	routed := future.routedDestinations(planned)
	routes, err := future.holdRoutes(ctx, planned.Routes, routed)
	if err != nil {
		return nil, err
	}
	plan.Routes = twin.DiffRoutes(s.Routes, routes)
	plan.Detours = twin.DiffDetours(s.Detours, future.holdDetours(planned.Detours, routed))
	keepReasons(plan, &wanted)
	future.explain(plan, wanted.Changes() > 0)
	return plan, nil
}

// keepReasons gives a plan's changes the reasons that the planner gave for its own, which are in order.
func keepReasons(plan, wanted *twin.Plan) {
	for i := range plan.Routes {
		change := &plan.Routes[i]
		at, found := slices.BinarySearchFunc(wanted.Routes, change, func(a twin.RouteChange, b *twin.RouteChange) int {
			return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.To, b.To))
		})
		if found {
			change.Why = wanted.Routes[at].Why
		}
	}
	for i := range plan.Detours {
		change := &plan.Detours[i]
		at, found := slices.BinarySearchFunc(wanted.Detours, change.Key(), func(a twin.DetourChange, b twin.DetourKey) int { return a.Key().Compare(b) })
		if found {
			change.Why = wanted.Detours[at].Why
		}
	}
}

// explain adds the drains, and what the timetable and the network do not agree on.
func (f *future) explain(plan *twin.Plan, optimised bool) {
	s := f.present
	before, after := s.Loads(), plan.Apply(s).Loads()
	drained := 0
	for id := range twin.LinkID(len(s.Links)) {
		if end, ends := f.ends[id]; ends && max(before.Link(id), after.Link(id)) > 0 {
			drain := twin.Drain{Link: id, End: end, Before: before.Link(id), After: after.Link(id)}
			plan.Drains = append(plan.Drains, drain)
			if drain.After > 0 {
				plan.Warnings = append(plan.Warnings, f.describeLoss(drain))
			} else {
				drained++
			}
		}
	}
	switch text := fmt.Sprintf("to drain %d of the links that end by %s", drained, clock(f.horizon())); {
	case drained > 0 && optimised:
		plan.Reason = text + ", and " + plan.Reason
	case drained > 0:
		plan.Reason = text
	case optimised && plan.Changes() == 0:
		plan.Reason = "what is installed keeps traffic off the links that will end"
	case !optimised && plan.Changes() > 0:
		plan.Reason = "to keep traffic on its paths as links come and go"
	}
	plan.Warnings = slices.Concat(plan.Warnings, f.surprises())
}
