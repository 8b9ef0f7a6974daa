package policy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

// explainer says what a plan does to flows and links.
type explainer struct {
	snapshot, changed *twin.Snapshot
	before, after     *twin.Forecast
	// benefits is by flow, and positive for one that gains.
	benefits []float64
}

// explain gives each change its reason: the link that it relieves, the flows of
// that link which gain most from the plan, and the flows through the change which lose most.
// Where none of the link's present flows gains, as when a change makes room, it names those that the plan brings there.
func explain(plan *twin.Plan, s, changed *twin.Snapshot, before, after *twin.Forecast) {
	e := &explainer{snapshot: s, changed: changed, before: before, after: after}
	e.measureBenefits()
	was, will := s.Forwarding(), changed.Forwarding()
	gainers := e.gainersByLink(was, will)
	var whys []*twin.Why
	for i := range plan.Routes {
		whys = append(whys, &plan.Routes[i].Why)
	}
	for i := range plan.Detours {
		whys = append(whys, &plan.Detours[i].Why)
	}
	gains := make([][]twin.FlowEffect, len(s.Links))
	for i, relief := range e.reliefs(plan) {
		whys[i].Relieves = relief
		if relief == nil {
			continue
		}
		if gains[relief.Link] == nil {
			gains[relief.Link] = gainers(relief.Link)
		}
		whys[i].Gain = gains[relief.Link]
	}
	e.explainDetourLosses(plan, was, will)
	if len(plan.Routes)+len(plan.Queues) == 0 {
		return
	}
	losers := e.rankByLink(will, -1)
	for i := range plan.Queues {
		l := plan.Queues[i].Link
		plan.Queues[i].Why = twin.Why{Gain: gainers(l), Lose: e.effects(&losers[l])}
	}
	e.explainRouteLosses(plan, was, will)
}

// gainersByLink returns a way to find the flows on a link that gain most: before the plan, or else after it.
func (e *explainer) gainersByLink(was, will *twin.Forwarding) func(twin.LinkID) []twin.FlowEffect {
	present := e.rankByLink(was, +1)
	coming := sync.OnceValue(func() []ranking { return e.rankByLink(will, +1) })
	return func(l twin.LinkID) []twin.FlowEffect {
		if effects := e.effects(&present[l]); effects != nil {
			return effects
		}
		return e.effects(&coming()[l])
	}
}

// measureBenefits counts a point of loss as a fifth of a flow's delay.
func (e *explainer) measureBenefits() {
	e.benefits = make([]float64, len(e.snapshot.Flows))
	for i := range e.benefits {
		before, after := &e.before.Flows[i], &e.after.Flows[i]
		benefit := 20 * (before.Loss - after.Loss)
		if before.Delivered && after.Delivered {
			benefit += float64((before.Delay - after.Delay) / max(before.Delay, after.Delay))
		}
		const clearly = 0.01
		if max(benefit, -benefit) > clearly && e.snapshot.Flows[i].Rate > 0 {
			e.benefits[i] = benefit
		}
	}
}

func (e *explainer) effects(r *ranking) (effects []twin.FlowEffect) {
	for _, entry := range r {
		if flow := int(entry.flow); entry.score > 0 {
			effects = append(effects, twin.FlowEffect{Flow: flow, Before: e.before.Flows[flow], After: e.after.Flows[flow]})
		}
	}
	return effects
}

// explainDetourLosses names the flows that lose most among those that each changed detour catches, or caught.
func (e *explainer) explainDetourLosses(plan *twin.Plan, was, will *twin.Forwarding) {
	if len(plan.Detours) == 0 {
		return
	}
	position, losers := make(map[twin.DetourKey]int, len(plan.Detours)), make([]ranking, len(plan.Detours))
	for i := range plan.Detours {
		position[plan.Detours[i].Key()] = i
	}
	for i, benefit := range e.benefits {
		if benefit >= 0 {
			continue
		}
		flow := &e.snapshot.Flows[i]
		detour := cmp.Or(will.DetourOf(flow), was.DetourOf(flow))
		if detour == nil {
			continue
		}
		if at, changes := position[detour.Key()]; changes {
			losers[at].offer(ranked{-benefit, int32(i)})
		}
	}
	for i := range plan.Detours {
		plan.Detours[i].Why.Lose = e.effects(&losers[i])
	}
}

// explainRouteLosses names the flows with no detour that lose most among those through each changed route.
func (e *explainer) explainRouteLosses(plan *twin.Plan, was, will *twin.Forwarding) {
	changesTo := make([][]*twin.RouteChange, len(e.snapshot.Nodes))
	for i := range plan.Routes {
		changesTo[plan.Routes[i].To] = append(changesTo[plan.Routes[i].To], &plan.Routes[i])
	}
	will.EachBatch(func() func(*twin.Batch) {
		r := &ranker{atNode: make([]ranking, len(changesTo))}
		return func(b *twin.Batch) {
			// The legs of detours may have a batch of their own, with the same end.
			if len(changesTo[b.To]) == 0 || !slices.ContainsFunc(b.Sources, func(s twin.Source) bool { return s.Leg < 0 }) {
				return
			}
			r.rank(b, func(source twin.Source) float64 {
				if source.Leg >= 0 || e.benefits[source.Flow] >= 0 || was.DetourOf(&e.snapshot.Flows[source.Flow]) != nil {
					return 0
				}
				return -e.benefits[source.Flow]
			})
			for _, change := range changesTo[b.To] {
				change.Why.Lose = e.effects(&r.atNode[change.Node])
			}
		}
	})
}

// changedFlows returns a flow that stands for the traffic of each route and then each detour that a plan changes.
func changedFlows(plan *twin.Plan) []twin.Flow {
	flows := make([]twin.Flow, len(plan.Routes)+len(plan.Detours))
	for i := range flows {
		flows[i] = changedFlow(plan, i)
	}
	return flows
}

func changedFlow(plan *twin.Plan, i int) twin.Flow {
	if i < len(plan.Routes) {
		return twin.Flow{From: plan.Routes[i].Node, To: plan.Routes[i].To, Class: twin.AllClasses}
	}
	change := &plan.Detours[i-len(plan.Routes)]
	return twin.Flow{From: change.Node, To: change.To, Class: change.Class}
}

// eachMoved visits the links of a flow, in order, with how much less of it each takes after a change.
func eachMoved(was, will *twin.Forwarding, flow *twin.Flow, visit func(l twin.LinkID, lessened float64)) {
	lessened := make(map[twin.LinkID]float64)
	was.Spread(was.Ways(flow), func(l twin.LinkID, share float64) { lessened[l] += share })
	will.Spread(will.Ways(flow), func(l twin.LinkID, share float64) { lessened[l] -= share })
	for _, l := range slices.Sorted(maps.Keys(lessened)) {
		visit(l, lessened[l])
	}
}

// reliefs returns the link that each route and then each detour of a plan relieves, or nil.
func (e *explainer) reliefs(plan *twin.Plan) []*twin.Relief {
	const batch = 256
	reliefs := make([]*twin.Relief, len(plan.Routes)+len(plan.Detours))
	_ = parallel.Do(context.Background(), (len(reliefs)+batch-1)/batch, func() func(int) { // That context never ends.
		r := reliever{explainer: e, was: e.snapshot.Forwarding(), will: e.changed.Forwarding(), lessened: make([]float64, len(e.snapshot.Links))}
		return func(job int) {
			for i := job * batch; i < min((job+1)*batch, len(reliefs)); i++ {
				flow := changedFlow(plan, i)
				reliefs[i] = r.relieved(&flow)
			}
		}
	})
	return reliefs
}

// reliever is one goroutine's memory for finding the links that changes relieve.
type reliever struct {
	*explainer
	was, will *twin.Forwarding
	// lessened is by link, and all zero between uses.
	lessened []float64
	used     []twin.LinkID
}

// relieved returns the busiest of the links that take less of a node's traffic
// after its change than before, and that the plan as a whole leaves less full.
// If it fills them all with other traffic, the change makes room on the fullest.
func (r *reliever) relieved(flow *twin.Flow) *twin.Relief {
	r.used = r.used[:0]
	r.was.Spread(r.was.Ways(flow), func(l twin.LinkID, share float64) {
		r.lessened[l] += share
		r.used = append(r.used, l)
	})
	r.will.Spread(r.will.Ways(flow), func(l twin.LinkID, share float64) { r.lessened[l] = max(0, r.lessened[l]-share) })
	best := twin.NoLink
	for _, l := range r.used {
		if r.lessened[l] > 1e-6 && (best == twin.NoLink || cmp.Or(cmp.Compare(r.need(l), r.need(best)), cmp.Compare(best, l)) > 0) {
			best = l
		}
		r.lessened[l] = 0
	}
	if best == twin.NoLink {
		return nil
	}
	return &twin.Relief{Link: best, Before: r.before.Links[best].Utilization, After: r.after.Links[best].Utilization}
}

// need ranks links by how well they serve as a change's reason.
func (r *reliever) need(l twin.LinkID) float64 {
	before, after := r.before.Links[l].Utilization, r.after.Links[l].Utilization
	if after < before {
		return before
	}
	return -1 / (1 + after)
}
