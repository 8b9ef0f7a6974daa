package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twinroute/twinroute/southbound"
	"github.com/twinroute/twinroute/twin"
)

// job is a plan that is to be sent.
type job struct {
	kind Kind
	plan *twin.Plan
	// decision is set if the plan has its entry already. of is the one that it undoes or finishes, and harm what verification held against that.
	decision, of *Decision
	harm         string
}

// apply checks a job against the devices, and unless this is a dry run sends it.
func (c *Controller) apply(ctx context.Context, s *twin.Snapshot, cycle *Cycle, j *job) (err error) {
	plan := j.plan
	if cycle.Plan = plan; plan.Before == (twin.Summary{}) && !plan.Repair {
		c.forecast(s, plan, string(j.kind))
	}
	d := cmp.Or(j.decision, c.decide(j.kind, s, plan, cycle))
	if j.of != nil {
		d.Of = j.of.ID
	}
	cycle.Rollout, err = c.prepare(ctx, s, plan)
	switch {
	case errors.Is(err, errNodeCutOff):
		cycle.Plan = c.hold(s, cycle, err.Error())
		return nil
	case err != nil:
		if j.kind == KindDrift {
			c.ledger.Known = false
		}
		return c.refuseUnchecked(ctx, s, cycle, d, j, fmt.Errorf("checking the plan: %w", err))
	case c.Mode == DryRun:
		if d.Outcome = Proposed; plan.Repair {
			c.forecastRepair(s, plan, d)
		}
		cycle.Decision, err = c.note(ctx, d, s)
		return err
	case len(cycle.Rollout.Waves) == 0 && j.of == nil && d.ID == 0:
		// Telemetry was behind the devices.
		return nil
	}
	if j.kind == KindRecovery {
		j.of.Outcome, j.of.Note = Interrupted, "the controller stopped"
		c.queue(j.of)
	}
	cycle.Decision = d
	err = c.send(ctx, cycle.Rollout, d, s)
	if cycle.Applied = err == nil && len(cycle.Rollout.Waves) > 0; plan.Repair {
		c.forecastRepair(s, plan, d)
	}
	if err != nil {
		err = fmt.Errorf("applying the plan: %w", err)
	}
	return cmp.Or(err, c.settle(ctx, s, d, j, err))
}

// forecastRepair comes last, since a repair does not wait for its figures.
func (c *Controller) forecastRepair(s *twin.Snapshot, plan *twin.Plan, d *Decision) {
	c.forecast(s, plan, "repair")
	d.Before, d.After = new(Figures(plan.Before)), new(Figures(plan.After))
}

// refuseUnchecked records a job that the devices' state ruled out. A rollback or a recovery is tried again while it still applies.
func (c *Controller) refuseUnchecked(ctx context.Context, s *twin.Snapshot, cycle *Cycle, d *Decision, j *job, failure error) error {
	if ctx.Err() != nil {
		return failure
	}
	if d.Guard, cycle.Decision = GuardCheck, d; d.ID != 0 {
		_ = c.conclude(ctx, d, Refused, failure.Error())
		return failure
	}
	d.Outcome, d.Note = Refused, failure.Error()
	if cycle.Decision, _ = c.note(ctx, d, s); j.of != nil && cycle.Decision.Repeats >= patientCycles && j.of.ID == cmp.Or(c.ledger.Applying, c.ledger.Verifying) {
		_ = c.conclude(ctx, j.of, map[Kind]Outcome{KindRecovery: Interrupted, KindRollback: Applied}[j.kind], "it could not be taken further: "+failure.Error())
	}
	return failure
}

// send writes each wave down before it goes. Only what cannot wait goes ahead without that.
func (c *Controller) send(ctx context.Context, rollout *southbound.Rollout, d *Decision, s *twin.Snapshot) error {
	l := &c.ledger
	urgent := slices.Contains([]Kind{KindRepair, KindDrain, KindRollback, KindWithdrawal}, d.Kind)
	rollout.Links = nil
	if c.Telemetry != nil {
		// Telemetry may cut the rollout short, since a repair may be due.
		rollout.Links = func() []twin.Link { return c.Telemetry.Network().Links }
	}
	rollout.BeforeWave = func(ctx context.Context, _ int, requests []southbound.Request) error {
		var nodes []string
		for _, request := range requests {
			nodes = append(nodes, request.Node)
		}
		c.number(d)
		d.Outcome, d.Waves, l.Known = Applying, append(d.Waves, nodes), false
		if c.noteDoubts(nodes); !slices.Contains(l.Unsettled, d.ID) {
			l.Unsettled = append(l.Unsettled, d.ID)
		}
		// A repair does not take the place of what is still to be recovered.
		if d.Kind != KindRepair || l.Applying == 0 {
			l.Applying = d.ID
		}
		if urgent {
			if len(d.Waves) == 1 || l.failure == nil {
				_ = c.record(ctx, urgentWrite, d, nil)
			}
			return nil
		}
		snapshot := s
		if len(d.Waves) > 1 {
			snapshot = nil
		}
		err := c.record(ctx, usualWrite, d, snapshot)
		if err != nil {
			d.Waves = d.Waves[:len(d.Waves)-1]
		}
		return err
	}
	defer c.noteDoubts(nil)
	return rollout.Send(ctx)
}

// noteDoubts keeps for a successor the devices that may change by themselves. It goes by the writer's clock, which is the real one.
func (c *Controller) noteDoubts(sending []string) {
	c.ledger.InDoubt, c.ledger.DoubtedAt = append(c.Southbound.InDoubt(), sending...), time.Now().UTC()
}

// settle records how a rollout ended. The snapshot may be nil.
func (c *Controller) settle(ctx context.Context, s *twin.Snapshot, d *Decision, j *job, failure error) error {
	l := &c.ledger
	c.number(d)
	l.Unsettled = slices.DeleteFunc(l.Unsettled, func(id DecisionID) bool { return id == d.ID })
	for _, id := range []*DecisionID{&l.Applying, &l.Waiting} {
		if *id == d.ID || j.of != nil && *id == j.of.ID {
			*id = 0
		}
	}
	if d.Outcome, d.Note = Applied, ""; failure != nil {
		d.Outcome, d.Note = Failed, failure.Error()
	} else if s != nil && !j.plan.Repair {
		c.expect(s, j.plan)
	}
	if j.kind == KindPlan && len(d.Waves) > 0 {
		l.Changes = append(l.Changes, tally{c.now(), len(d.Changes)})
	}
	switch {
	case failure != nil:
	case j.kind == KindPlan:
		if l.Latest = d.ID; c.Verify != nil {
			l.Verifying, c.unverified = d.ID, 0
		}
	case j.kind == KindRollback:
		j.of.Outcome, j.of.Note = RolledBack, cmp.Or(j.harm, "by an operator")
		if c.queue(j.of); l.Verifying == j.of.ID {
			l.Verifying = 0
		}
		if l.Latest == j.of.ID {
			l.Latest = 0
		}
	}
	patience := usualWrite
	if j.kind == KindRepair {
		patience = urgentWrite
	}
	err := c.record(ctx, patience, d, s)
	if j.harm != "" {
		err = cmp.Or(c.countRollback(ctx), err)
	}
	return err
}

// withdraw takes everything back, and leaves the controller in a dry run until it is resumed.
func (c *Controller) withdraw(ctx context.Context, why string) (*Decision, error) {
	l, d := &c.ledger, c.decide(KindWithdrawal, nil, nil, nil)
	d.Reason, l.Withdrawn = why, why
	for _, id := range []*DecisionID{&l.Waiting, &l.Verifying} {
		if open, _ := c.recall(ctx, id); open != nil {
			if open.Note, *id = "everything was withdrawn", 0; open.Outcome == Waiting {
				open.Outcome = Expired
			}
			c.queue(open)
		}
	}
	rollout, err := c.Southbound.PrepareWithdrawal(ctx, c.Telemetry.Network())
	if err == nil {
		err = c.send(ctx, rollout, d, nil)
	}
	if err == nil && len(rollout.Left) > 0 {
		err = fmt.Errorf("the withdrawal is not complete: %s", strings.Join(rollout.Left, "; "))
	}
	l.Routes, l.Weights, l.Latest, l.Known = nil, nil, 0, err == nil
	return d, cmp.Or(err, c.settle(ctx, nil, d, &job{kind: KindWithdrawal}, err))
}
