package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// propose makes a plan, and sends it if the mode and the guards allow.
func (c *Controller) propose(ctx context.Context, s *twin.Snapshot, cycle *Cycle) error {
	if doubt := c.doubt(cycle); doubt.guard != "" {
		d := c.decide(KindPlan, nil, nil, cycle)
		d.Outcome, d.Guard, d.Note = Refused, doubt.guard, doubt.reason
		cycle.Plan = c.hold(s, cycle, doubt.reason)
		return c.forgo(ctx, s, cycle, d)
	}
	if waiting, plan, err := c.awaited(ctx, s); err != nil {
		return err
	} else if waiting != nil {
		cycle.Plan, cycle.Decision = plan, waiting
		return c.drain(ctx, s, cycle)
	}

	confined, unsteered := c.Guards.confine(s, cycle.Observation.Unsteered)
	planning, stop := c.Telemetry.UntilChanged(ctx)
	plan, err := c.plan(planning, c.Lookahead, confined, unsteered)
	stop()
	if errors.Is(context.Cause(planning), telemetry.ErrChanged) {
		cycle.Plan = c.hold(s, cycle, "the network changed while the plan was being made")
		return nil
	} else if err != nil {
		return fmt.Errorf("planning: %w", err)
	} else if cycle.Plan = plan; plan.Changes() == 0 {
		return c.drainOthers(ctx, s, cycle)
	}

	d, objection := c.decide(KindPlan, s, plan, cycle), c.screen(s, plan)
	d.Guard, d.Note = objection.guard, objection.reason
	switch {
	case c.Mode == DryRun || c.ledger.Withdrawn != "":
		d.Outcome = Proposed
	case objection.guard != "":
		d.Outcome = Refused
	case c.Mode == Approve:
		d.Outcome, d.Expires = Waiting, d.Time.Add(c.approvalExpiry())
	default:
		return c.apply(ctx, s, cycle, &job{kind: KindPlan, plan: plan, decision: d})
	}
	if d.Outcome != Refused {
		if cycle.Rollout, err = c.prepare(ctx, s, plan); err != nil {
			return c.refuseUnchecked(ctx, s, cycle, d, new(job), fmt.Errorf("checking the plan: %w", err))
		}
	}
	if d.Outcome == Waiting {
		c.number(d)
		c.ledger.Waiting = d.ID
	}
	return c.forgo(ctx, confined, cycle, d)
}

// plan looks ahead where there is a timetable. Traffic to an unsteered destination is pinned, so a planner sees no harm in taking its routes out.
func (c *Controller) plan(ctx context.Context, ahead *Lookahead, s *twin.Snapshot, unsteered []twin.NodeID) (plan *twin.Plan, err error) {
	if ahead != nil && s.HasTimetable() {
		plan, err = ahead.Plan(ctx, c.Planner, c.Predictor, s, unsteered)
	} else {
		plan, err = c.Planner.Plan(ctx, s)
	}
	if err == nil {
		plan.Routes = slices.DeleteFunc(plan.Routes, func(change twin.RouteChange) bool { return slices.Contains(unsteered, change.To) })
	}
	return plan, err
}

// awaited returns the plan that waits for approval, as long as it has not expired and still suits the network.
func (c *Controller) awaited(ctx context.Context, s *twin.Snapshot) (*Decision, *twin.Plan, error) {
	d, err := c.recall(ctx, &c.ledger.Waiting)
	if d == nil {
		return nil, nil, err
	}
	plan, stale := c.stillGood(s, d)
	switch undo, err := d.toward(s, backwards); {
	case c.Mode != Approve:
		stale = errors.New("the mode has changed")
	case !c.now().Before(d.Expires):
		stale = errors.New("no one approved it in time")
	case stale == nil && (err != nil || undo.Changes() > 0):
		stale = errors.New("the routes that it would change are no longer the same")
	case stale == nil:
		return d, plan, nil
	}
	return nil, nil, c.conclude(ctx, d, Expired, stale.Error())
}

// forgo records a plan that is not sent.
func (c *Controller) forgo(ctx context.Context, s *twin.Snapshot, cycle *Cycle, d *Decision) (err error) {
	cycle.Decision, err = c.note(ctx, d, s)
	return cmp.Or(c.drain(ctx, cycle.Observation.Snapshot, cycle), err)
}

// drainOthers is for the destinations that a canary keeps the planner from.
func (c *Controller) drainOthers(ctx context.Context, s *twin.Snapshot, cycle *Cycle) error {
	if len(c.Guards.Canary) == 0 {
		return nil
	}
	return c.drain(ctx, s, cycle)
}

// drain does what the timetable asks in a cycle that sends no plan, since a link ends on time whatever else is the matter.
func (c *Controller) drain(ctx context.Context, s *twin.Snapshot, cycle *Cycle) error {
	if c.Lookahead == nil || !s.HasTimetable() || c.ledger.Withdrawn != "" || c.Mode == DryRun && !cycle.Held {
		return nil
	}
	plan, err := c.Lookahead.Plan(ctx, nil, c.Predictor, s, cycle.Observation.Unsteered)
	if err != nil || plan.Changes() == 0 {
		return err
	}
	if cycle.Held {
		plan.Reason = strings.TrimPrefix(plan.Reason+"; "+cycle.Plan.Reason, "; ")
	}
	return c.apply(ctx, s, cycle, &job{kind: KindDrain, plan: plan})
}

func (c *Controller) hold(s *twin.Snapshot, cycle *Cycle, reason string) *twin.Plan {
	cycle.Held = true
	plan := &twin.Plan{Reason: reason}
	plan.Before = predict(c.Predictor, s, plan, "")
	plan.After = plan.Before
	return plan
}
