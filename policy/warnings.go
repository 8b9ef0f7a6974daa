package policy

import (
	"context"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// warn says where a plan falls short of what was asked, and why.
func (p *Planner) warn(ctx context.Context, plan *twin.Plan, start, end draft) {
	if p.options.SurviveFailures && len(plan.Exposures) > 0 {
		plan.Warnings = append(plan.Warnings,
			"some routes that were installed before would not survive a failure; they are left alone, or later plans will take them out")
	}
	p.warnOfHarm(plan, start, end)
	p.warnOfDrains(plan, end)
	warnOfCoarseWeights(plan, start.network, &p.options)
	p.warnOfForgoneGain(ctx, plan, end)
}

func (p *Planner) warnOfHarm(plan *twin.Plan, start, end draft) {
	s := start.network
	var pushed []int
	slowed := false
	for i := range s.Flows {
		before, after := start.forecast.Flows[i], end.forecast.Flows[i]
		slowed = slowed || slows(&p.options, s, i, before, after)
		if pushesOver(s, i, before, after) {
			pushed = append(pushed, i)
		}
	}
	why := "nothing else ends the loss"
	switch {
	case plan.ReplacesUnsafe:
		why = "safety comes first"
	case len(p.options.Drain) > 0:
		why = "the drain comes first"
	}
	if slowed {
		plan.Warnings = append(plan.Warnings, "some flows pass the bound on growth in delay, since "+why)
	}
	if len(pushed) == 0 {
		return
	}
	first := &s.Flows[pushed[0]]
	which := fmt.Sprintf("flow %q -> %q (class %q)", s.Nodes[first.From].Name, s.Nodes[first.To].Name, s.Classes[first.Class].Name)
	if len(pushed) > 1 {
		which += fmt.Sprintf(" and %d more", len(pushed)-1)
	}
	plan.Warnings = append(plan.Warnings, fmt.Sprintf("the plan pushes %s over a target that was met, since %s", which, why))
}

func (p *Planner) warnOfDrains(plan *twin.Plan, end draft) {
	why := "has no other way, or is pinned, left alone or forwarded by a node that is not steered"
	if p.options.SurviveFailures {
		why = "has no other way that would survive a failure, or is pinned, left alone or forwarded by a node that is not steered"
	}
	for l, link := range end.network.Links {
		load := link.Capacity * twin.BitsPerSecond(end.forecast.Links[l].Utilization)
		if load > 0 && slices.Contains(p.options.Drain, link.Name) {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("link %q is not drained: %v %s", link.Name, load, why))
		}
	}
}

// undrainedDestinations marks those that still have traffic on a drained link.
func undrainedDestinations(s *twin.Snapshot, o *Options) map[twin.NodeID]bool {
	undrained := make(map[twin.NodeID]bool)
	if len(o.Drain) == 0 {
		return undrained
	}
	drained, leftAlone, _ := o.named(s)
	f := s.Forwarding()
	for i := range s.Flows {
		if flow := &s.Flows[i]; len(flow.Paths) == 0 && !leftAlone[flow.To] && !undrained[flow.To] {
			f.Spread(f.Ways(flow), func(l twin.LinkID, _ float64) {
				if drained[l] {
					undrained[flow.To] = true
				}
			})
		}
	}
	return undrained
}

// warnOfForgoneGain says what routes that could loop would have reached, and what would reach it safely.
// Each figure is the best step of one episode, before any rounding.
func (p *Planner) warnOfForgoneGain(ctx context.Context, plan *twin.Plan, end draft) {
	// An episode ends a little over the least peak, so a smaller gap says nothing.
	const clearGain = 0.03
	s, peak := end.network, end.forecast.PeakUtilization
	lacksWaypoints := func(n twin.Node) bool {
		return n.Split != twin.SplitNone && n.Kind != twin.Satellite && (!p.options.mayDetour(&n) || p.options.maxWaypoints(&n) == 0)
	}
	// On a larger network, these episodes would take longer than the plan.
	const quickWork = 200_000
	o := p.options
	if len(s.Nodes)*len(s.Links) > quickWork {
		return
	}
	if !o.SurviveFailures || o.Objective != Balance || peak <= o.target()+clearGain || !slices.ContainsFunc(s.Nodes, lacksWaypoints) {
		return
	}
	o.SurviveFailures, o.Steer = false, SteerRoutes
	prices := actors{prices: p.actors.prices}
	routes := newRouteSearch(newRouteProblem(s.WithDetours(nil), &o), p.predictor)
	byRoutes := routes.peakOf(routes.runEpisode(ctx, prices, 0, false).loads)
	if max(byRoutes, o.target()) > peak-clearGain || o.MaxChanges > 0 && plan.Changes() >= o.MaxChanges {
		return
	}
	o.Steer = SteerWaypoints
	able := SteerWaypoints.Assumed(s.WithRoutes(nil))
	byWaypoints := newDetourSearch(newDetourProblem(able, &o, end.forecast), p.predictor).explore(ctx, prices, 0, false)
	text := fmt.Sprintf("the peak stays at %.0f%%, where steering that a failure could turn into a loop or a black hole would reach about %.0f%%", 100*peak, 100*byRoutes)
	if byWaypoints < peak-clearGain {
		text += fmt.Sprintf("; devices that take detours with one waypoint (SR-MPLS or SRv6 policies) would safely reach about %.0f%%", 100*byWaypoints)
	}
	if oneWay := slices.IndexFunc(s.Connections(), func(c twin.Connection) bool { return c.Reverse == twin.NoLink }); oneWay >= 0 {
		text += fmt.Sprintf("; note that link %q has no reverse, so traffic sent over it could not turn back", s.Links[oneWay].Name)
	}
	plan.Warnings = append(plan.Warnings, text)
}
