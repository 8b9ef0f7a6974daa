package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// proposeApproved keeps the plan that waits for as long as it suits the network, and offers it once an operator has approved it.
func (c *Controller) proposeApproved(_ context.Context, t *turn) proposal {
	d := c.state.decisions[c.state.Waiting]
	approving := t.order.Verb == VerbApprove
	if d == nil || !approving && c.distrust(t).guard != "" {
		return proposal{}
	}
	plan, stale := c.stillApprovable(t, d)
	if stale == nil && !approving {
		stale = outdated(d, plan)
	}
	switch {
	case stale != nil && approving:
		return proposal{findings: []event{expired{d, stale.Error()}}, obeys: true, err: notWaiting(d.ID, Expired, stale.Error())}
	case stale != nil:
		return proposal{findings: []event{expired{d, stale.Error()}}}
	case approving:
		doubt := c.settings.secondOpinion(t.snapshot, plan)
		return proposal{
			findings: []event{forecastRenewed{d, plan, t.Measured, t.room}},
			action:   &action{Decision: d, snapshot: t.snapshot, plan: plan, order: t.given, doubt: doubt}, plan: plan, obeys: true,
		}
	}
	return proposal{plan: plan, waiting: d}
}

func (c *Controller) stillApprovable(t *turn, d *Decision) (*twin.Plan, error) {
	if c.Mode != Approve {
		return nil, errors.New("the mode has changed")
	}
	if !c.now().Before(d.Expires) {
		return nil, errors.New("no one approved it in time")
	}
	plan, err := c.stillGood(t, d)
	if err != nil {
		return nil, err
	}
	if back, err := journal.PlanFor(t.snapshot, journal.Reversed(d.Edits())); err != nil || back.Changes() > 0 {
		return nil, errors.New("the detours or routes that it would change are no longer the same")
	}
	return plan, nil
}

// outdated says that a plan, though it would do no harm, was made for quite other traffic. The margin is wide,
// so that noise does not replace a plan while someone reads it.
func outdated(d *Decision, now *twin.Plan) error {
	const margin = 0.2
	if d.Before == nil {
		return nil
	}
	was, is := d.Before.PeakUtilization, now.Before.PeakUtilization
	if d.Before.ComingPeak.Known() && now.Before.ComingPeak.Known() {
		was, is = d.Before.ComingPeak.Mean, now.Before.ComingPeak.Mean
	}
	if math.Abs(is-was) <= margin {
		return nil
	}
	return fmt.Errorf("the traffic has changed: it was made for a peak of %.0f%%, which is now %.0f%%", 100*was, 100*is)
}

// echoed returns the last decision, if that was only proposed and would still do as well as a new plan.
// Scenarios differ a little in every cycle, and so does the best plan for them.
func (c *Controller) echoed(t *turn, plan *twin.Plan) *Decision {
	// asWell is a share of the peak.
	const asWell = 0.05
	last := c.state.last
	if last == nil || last.Kind != KindPlan || last.Outcome != Proposed || last.ID <= c.configuredAfter || !plan.After.ComingPeak.Known() {
		return nil
	}
	again, err := c.stillGood(t, last)
	if err != nil || outdated(last, again) != nil {
		return nil
	}
	then, now := again.After, plan.After
	samePeak := then.ComingPeak.Mean <= now.ComingPeak.Mean+max(peakSlack, asWell*now.ComingPeak.Mean)
	faresWorse := then.Loss > now.Loss+lossSlack || then.MeanDelay > now.MeanDelay*(1+delaySlack) || then.FlowsOffTarget > now.FlowsOffTarget
	if !samePeak || faresWorse {
		return nil
	}
	return last
}

// proposePlan asks the planner, and stops it if the network changes or an operator reaches for a brake.
func (c *Controller) proposePlan(ctx context.Context, t *turn) proposal {
	if objection := c.distrust(t); objection.guard != "" {
		p := c.hold(t, objection.reason)
		p.action = &action{Decision: c.newDecision(KindPlan, "")}
		return p
	}
	planning, stopOnChange := c.Telemetry.UntilChanged(ctx)
	defer stopOnChange()
	planning, stopOnBrake := watch(planning, c.braked)
	defer stopOnBrake()

	began := time.Now()
	even := slices.Sorted(maps.Keys(c.state.EvenSplits))
	plan, err := c.settings.plan(planning, t.snapshot, allowances{t.unsteered, t.Observation.Unreachable, even, t.room})
	took := time.Since(began)
	var p proposal
	switch cause := context.Cause(planning); {
	case errors.Is(cause, telemetry.ErrChanged):
		p = c.hold(t, "the network changed while the plan was being made")
		p.drained = true
	case errors.Is(cause, errBraked):
		p = c.hold(t, errBraked.Error())
	case err != nil:
		p.err = fmt.Errorf("planning: %w", err)
	case plan.Changes() == 0:
		// A canary keeps the planner from the other destinations, which may still need draining.
		p = proposal{plan: plan, drained: len(c.settings.Guards.Canary) == 0}
	default:
		leaveOutSilent(plan, t.Observation.Snapshot)
		doubt := c.settings.secondOpinion(t.snapshot, plan)
		p = c.propose(t, KindPlan, plan)
		p.action.echoes = c.echoed(t, plan)
		p.action.doubt = doubt
		p.action.Room = t.room
		p.action.EvenSplits = even
	}
	p.planning = took
	return p
}

// allowances are what a plan takes into account beyond its snapshot. Its decision keeps them, for a replay.
type allowances struct {
	unsteered, unreachable []twin.NodeID
	evenSplits             []string
	room                   *Room
}

// plan looks ahead where there is a timetable.
func (settings *Settings) plan(ctx context.Context, held *twin.Snapshot, allow allowances) (plan *twin.Plan, err error) {
	present := evened(held, allow.evenSplits)
	s, unsteered := confine(grown(present, allow.room), allow.unsteered, settings.Guards.Canary)
	planner := Vetted(settings.Planner, settings.Predictor)
	unreachable := stillLinked(s, allow.unreachable)
	if len(unreachable) > 0 {
		planner = avoider{planner, settings.Predictor, unreachable}
	}
	if settings.Lookahead != nil && s.HasTimetable() {
		plan, err = settings.lookAhead(ctx, planner, s, unsteered, unreachable)
	} else {
		plan, err = planner.Plan(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	// Traffic to an unsteered destination is pinned, so a planner sees no harm in taking its steering out.
	dropped := plan.LeaveAlone(unsteered)
	if dropped && plan.Changes() == 0 {
		plan.Reason = "nothing is to be changed for the destinations that may be steered"
	}
	if plan.Changes() == 0 && len(settings.Guards.Canary) > 0 {
		plan.Reason += "; guards.canary allows only traffic to " + strings.Join(settings.Guards.Canary, ", ")
	}
	if dropped && plan.ReplacesUnsafe {
		plan.ReplacesUnsafe = slices.ContainsFunc(plan.Routes, func(c twin.RouteChange) bool { return len(c.Before) > 0 })
	}
	if allow.room != nil {
		if err := showRoom(settings.Predictor, present, plan, allow.room); err != nil {
			return nil, err
		}
	}
	startFrom(held, plan)
	return plan, settings.addWorstFailure(ctx, present, plan)
}

// addWorstFailure passes over an empty plan, and a network that is too large.
func (settings *Settings) addWorstFailure(ctx context.Context, s *twin.Snapshot, plan *twin.Plan) error {
	effort := failure.Quick
	if settings.CheckFailures {
		effort = failure.Thorough
	}
	if plan.Changes() == 0 {
		return nil
	}
	err := failure.AddWorst(ctx, s, plan, effort)
	if errors.Is(err, failure.ErrTooLarge) {
		return nil
	}
	return err
}

// lookAhead only drains if the planner is nil.
func (settings *Settings) lookAhead(
	ctx context.Context, planner Planner, s *twin.Snapshot, unsteered, unreachable []twin.NodeID,
) (*twin.Plan, error) {
	plan, err := settings.Lookahead.Plan(ctx, planner, settings.Predictor, s, unsteered)
	if err != nil {
		return nil, err
	}
	dropped := dropDiversions(s, plan, unreachable)
	if dropped {
		forecast(settings.Predictor, s, plan, "plan")
	}
	return plan, nil
}

// confine keeps a planner to the canaries, by showing it the other traffic as pinned and all weights as fixed.
// It returns the destinations to leave alone.
func confine(s *twin.Snapshot, unsteered []twin.NodeID, canaries []string) (*twin.Snapshot, []twin.NodeID) {
	if len(canaries) == 0 {
		return s, unsteered
	}
	unsteered = slices.Clone(unsteered)
	for id, node := range s.Nodes {
		if !slices.Contains(canaries, node.Name) {
			unsteered = append(unsteered, twin.NodeID(id))
		}
	}
	confined := s.WithPinned(unsteered)
	confined.Links = slices.Clone(s.Links)
	for i := range confined.Links {
		confined.Links[i].FixedWeights = true
	}
	return confined, unsteered
}

// proposeDrain does what the timetable asks in a cycle that sends no plan.
func (c *Controller) proposeDrain(ctx context.Context, t *turn) proposal {
	if c.settings.Lookahead == nil || !t.snapshot.HasTimetable() || t.order.Verb != "" {
		return proposal{}
	}
	if !t.Held && (c.Mode == DryRun || c.state.Withdrawn != "") {
		// The plan that was proposed shows the drains already.
		return proposal{}
	}
	plan, err := c.settings.lookAhead(ctx, nil, t.snapshot, t.Observation.Unsteered, t.Observation.Unreachable)
	if err != nil || plan.Changes() == 0 {
		return proposal{err: err}
	}
	if t.Held {
		plan.Reason = strings.TrimPrefix(plan.Reason+"; "+t.Plan.Reason, "; ")
	}
	return c.propose(t, KindDrain, plan)
}
