package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// upkeep returns what must be done before anything new is planned, if anything. waiting says that the last plan has yet to be judged.
func (c *Controller) upkeep(ctx context.Context, s *twin.Snapshot, cycle *Cycle) (due *job, waiting bool, err error) {
	if c.Mode == DryRun || !c.ledger.loaded {
		return nil, false, nil
	}
	if err = c.concludeUnsettled(ctx); err != nil {
		return nil, false, err
	}
	if due, err = c.recovery(ctx, s, cycle); due != nil || err != nil {
		return due, false, err
	}
	if due, err = c.drift(ctx, s, cycle); due != nil || err != nil {
		return due, false, err
	}
	return c.verify(ctx, s, cycle)
}

func (c *Controller) approvalExpiry() time.Duration { return cmp.Or(c.ApprovalExpiry, 15*time.Minute) }

// concludeUnsettled closes what a crash cut short and no recovery will take up, such as a repair in the midst of another rollout.
func (c *Controller) concludeUnsettled(ctx context.Context) error {
	l := &c.ledger
	for _, id := range slices.Clone(l.Unsettled) {
		if id == l.Applying {
			continue
		}
		d, err := c.recall(ctx, new(id))
		if err != nil {
			return err
		}
		l.Unsettled = slices.DeleteFunc(l.Unsettled, func(other DecisionID) bool { return other == id })
		if d != nil && d.Outcome == Applying {
			l.Known = false
			if err := c.conclude(ctx, d, Interrupted, "the controller stopped"); err != nil {
				return err
			}
		}
	}
	return nil
}

// recovery deals with a rollout that a crash cut short. Every wave left forwarding safe, so there is time to look first.
func (c *Controller) recovery(ctx context.Context, s *twin.Snapshot, cycle *Cycle) (*job, error) {
	d, err := c.recall(ctx, &c.ledger.Applying)
	if d == nil {
		return nil, err
	}
	c.ledger.Known = false
	if d.Kind == KindWithdrawal {
		if err := c.conclude(ctx, d, Interrupted, "the controller stopped; the withdrawal is made again"); err != nil {
			return nil, err
		}
		cycle.Decision, err = c.withdraw(ctx, c.ledger.Withdrawn)
		return nil, err
	}
	finish, stale := c.stillGood(s, d)
	if d.Kind == KindPlan && stale == nil && c.now().Sub(d.Time) > c.approvalExpiry() {
		stale = errors.New("it is too old")
	}
	if stale == nil {
		finish.Reason = fmt.Sprintf("to finish decision %d, during which the controller stopped", d.ID)
		return &job{kind: KindRecovery, plan: finish, of: d}, nil
	}
	if undo, err := d.toward(s, backwards); err == nil && (d.Kind == KindPlan || d.Kind == KindRecovery) {
		undo.Reason = fmt.Sprintf("to undo decision %d, during which the controller stopped: %v", d.ID, stale)
		return &job{kind: KindRecovery, plan: undo, of: d}, nil
	}
	return nil, c.conclude(ctx, d, Interrupted, fmt.Sprintf("the controller stopped; what was installed stays, since %v", stale))
}

// stillGood returns a decision's changes as a plan for a fresh snapshot, or says why they no longer suit it.
func (c *Controller) stillGood(s *twin.Snapshot, d *Decision) (*twin.Plan, error) {
	if !slices.Equal(d.Down, downLinks(s)) {
		return nil, errors.New("links have gone down or come up")
	}
	plan, err := d.toward(s, forwards)
	if err != nil {
		return nil, err
	}
	plan.Reason = d.Reason
	c.forecast(s, plan, "plan")
	if d.After != nil && d.Kind == KindPlan && worsens(plan, twin.Summary(*d.After)) {
		return nil, fmt.Errorf("the traffic has changed, and it would now raise the peak to %.0f%% and loss to %.2f%%", 100*plan.After.PeakUtilization, 100*plan.After.Loss)
	}
	return plan, nil
}

// worsens reports whether a plan's result is clearly worse than both the present and what was promised.
func worsens(plan *twin.Plan, promised twin.Summary) bool {
	const peakSlack, lossSlack = 0.02, 0.002
	return plan.After.PeakUtilization > max(plan.Before.PeakUtilization, promised.PeakUtilization)+peakSlack ||
		plan.After.Loss > max(plan.Before.Loss, promised.Loss)+lossSlack
}

// drift puts back what the devices have lost or gained behind our back, as after a reboot, if that is safe and does no harm.
func (c *Controller) drift(ctx context.Context, s *twin.Snapshot, cycle *Cycle) (*job, error) {
	l := &c.ledger
	if !l.Known {
		c.expect(s, nil)
		return nil, c.record(ctx, usualWrite, nil, nil)
	}
	names, unsteered := namesOf(s), cycle.Observation.Unsteered
	wanted := slices.DeleteFunc(slices.Clone(s.Routes), func(r twin.Route) bool { return !slices.Contains(unsteered, r.To) })
	for _, named := range l.Routes {
		if route, err := names.route(named); err == nil && s.Nodes[route.Node].Split != twin.SplitNone && !slices.Contains(unsteered, route.To) {
			wanted = append(wanted, route)
		}
	}
	plan := &twin.Plan{Routes: twin.DiffRoutes(s.Routes, wanted)}
	for id := range twin.LinkID(len(s.Links)) {
		link := &s.Links[id]
		if want, have := l.Weights[link.Name], weightsOf(link); !link.FixedWeights && len(want) == len(have) && !slices.Equal(want, have) {
			plan.Queues = append(plan.Queues, twin.QueueChange{Link: id, Before: have, After: want})
		}
	}
	// Someone who has paused the controller may be at work on the devices.
	if plan.Changes() == 0 || c.pausing.Load() {
		return nil, nil
	}
	var node twin.NodeID
	if len(plan.Routes) > 0 {
		node = plan.Routes[0].Node
	} else {
		node = s.Links[plan.Queues[0].Link].From
	}
	plan.Reason = fmt.Sprintf("device %q no longer holds what was installed", s.Nodes[node].Name)
	after := plan.Apply(s)
	err := after.Validate()
	if err == nil && twin.Repair(after) == nil && !s.HasTimetable() && l.Withdrawn == "" {
		if c.forecast(s, plan, "repair"); !worsens(plan, plan.Before) {
			return &job{kind: KindDrift, plan: plan}, nil
		}
	}
	d := c.decide(KindDrift, nil, nil, cycle)
	d.Outcome, d.Reason, d.Note = Expired, plan.Reason, "that no longer suits the network, so it is not put back"
	l.Weights = nil
	c.expect(s, nil)
	_, err = c.note(ctx, d, nil)
	return nil, err
}

// expect notes what the devices hold once a plan, which may be nil, is in force.
func (c *Controller) expect(s *twin.Snapshot, plan *twin.Plan) {
	l := &c.ledger
	if plan != nil {
		s = plan.Apply(s)
		for _, change := range plan.Queues {
			if l.Weights == nil {
				l.Weights = make(map[string][]float64)
			}
			l.Weights[s.Links[change.Link].Name] = change.After
		}
	}
	for i := range s.Links {
		if link := &s.Links[i]; l.Weights[link.Name] != nil && !link.FixedWeights {
			l.Weights[link.Name] = weightsOf(link)
		}
	}
	l.Routes, l.Known = namedRoutes(s), true
}

func weightsOf(link *twin.Link) (weights []float64) {
	for _, queue := range link.Queues {
		weights = append(weights, queue.Weight)
	}
	return weights
}
