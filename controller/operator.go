package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// ErrNotNow marks an order that does not fit the controller's state or the network's. Nothing was sent for it.
var ErrNotNow = errors.New("it cannot be done now")

func notNow(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNotNow, fmt.Sprintf(format, args...))
}

// exclusively runs an order between cycles.
func (c *Controller) exclusively(ctx context.Context, order func() (*Decision, error)) (*Decision, error) {
	if err := c.acquire(ctx); err != nil {
		return nil, err
	}
	defer c.release()
	defer c.publish(nil, nil)
	_ = c.load(ctx, usualWrite)
	d, err := order()
	return d.clone(), err
}

// clone is for a caller that outlasts the turn in which the decision may still change.
func (d *Decision) clone() *Decision {
	if d == nil {
		return nil
	}
	return new(*d)
}

// order runs a cycle for an operator. choose gets a fresh snapshot.
func (c *Controller) order(ctx context.Context, choose func(*twin.Snapshot, *Cycle) (*job, error)) (*Decision, error) {
	if c.Mode == DryRun {
		return nil, notNow("the controller is in a dry run")
	} else if !c.ledger.loaded {
		return nil, c.ledger.failure
	}
	chosen := false
	cycle, err := c.cycle(ctx, true, func(s *twin.Snapshot, cycle *Cycle) error {
		j, err := choose(s, cycle)
		if chosen = true; err != nil {
			return err
		}
		return c.apply(ctx, s, cycle, j)
	})
	if cycle.Plan != nil {
		select {
		case c.ordered <- outcome{cycle, err}:
		default:
		}
	}
	if err == nil && (!chosen || cycle.Held) {
		return nil, notNow("the network has just changed, and came first; try again")
	}
	return cycle.Decision, err
}

// Approve applies the plan that waits, after checking it against a fresh snapshot and the guards.
func (c *Controller) Approve(ctx context.Context, id DecisionID) (*Decision, error) {
	return c.exclusively(ctx, func() (*Decision, error) {
		if err := c.checkWaiting(ctx, id); err != nil {
			return nil, err
		}
		return c.order(ctx, func(s *twin.Snapshot, cycle *Cycle) (*job, error) {
			d, plan, err := c.awaited(ctx, s)
			if d == nil {
				return nil, cmp.Or(err, c.checkWaiting(ctx, id))
			}
			if objection := cmp.Or(c.doubt(cycle), c.screen(s, plan)); objection.guard != "" {
				refused := c.decide(KindPlan, nil, nil, cycle)
				refused.Outcome, refused.Of, refused.Guard, refused.Note = Refused, id, objection.guard, objection.reason
				_, err := c.note(ctx, refused, nil)
				return nil, cmp.Or(err, notNow("%s; decision %d goes on waiting", objection.reason, id))
			}
			d.Before, d.After, d.MeasuredBefore = new(Figures(plan.Before)), new(Figures(plan.After)), cycle.Measured
			return &job{kind: KindPlan, plan: plan, decision: d}, nil
		})
	})
}

func (c *Controller) checkWaiting(ctx context.Context, id DecisionID) error {
	if id != 0 && id == c.ledger.Waiting {
		return nil
	}
	d, err := c.Journal().Decision(ctx, id)
	if err != nil {
		return err
	} else if d.Note != "" {
		return notNow("decision %d is not waiting, but %s: %s", id, d.Outcome, d.Note)
	}
	return notNow("decision %d is not waiting, but %s", id, d.Outcome)
}

// Reject drops the plan that waits. The next cycle may well propose the like.
func (c *Controller) Reject(ctx context.Context, id DecisionID) (*Decision, error) {
	return c.exclusively(ctx, func() (*Decision, error) {
		if err := c.checkWaiting(ctx, id); err != nil {
			return nil, err
		}
		d, err := c.Journal().Decision(ctx, id)
		if err != nil {
			return nil, err
		}
		return d, c.conclude(ctx, d, Rejected, "by an operator")
	})
}

// Rollback undoes a decision, or with 0 the last plan, if that is safe now. In Auto it also pauses, or the next cycle would make the plan again.
func (c *Controller) Rollback(ctx context.Context, id DecisionID) (*Decision, error) {
	return c.exclusively(ctx, func() (*Decision, error) {
		if id = cmp.Or(id, c.ledger.Latest); id == 0 {
			return nil, notNow("no plan is in force")
		}
		d, err := c.Journal().Decision(ctx, id)
		if err != nil {
			return nil, err
		} else if !slices.Contains([]Outcome{Applied, Verified, Failed, Interrupted}, d.Outcome) || len(d.Changes) == 0 {
			return nil, notNow("decision %d, which is %s, has no changes in force", id, d.Outcome)
		}
		return c.order(ctx, func(s *twin.Snapshot, _ *Cycle) (*job, error) {
			undo, err := d.toward(s, backwards)
			if err != nil {
				return nil, notNow("with decision %d undone, %v; withdraw is always safe", id, err)
			}
			if undo.Reason = fmt.Sprintf("to roll back decision %d", id); c.Mode == Auto {
				undo.Reason += ", and pause"
				c.ledger.Paused = true
				c.pausing.Store(true)
			}
			return &job{kind: KindRollback, plan: undo, of: d}, nil
		})
	})
}

// Withdraw takes back every route and weight, in any mode, and leaves the controller in a dry run until Resume.
func (c *Controller) Withdraw(ctx context.Context) (*Decision, error) {
	return c.exclusively(ctx, func() (*Decision, error) { return c.withdraw(ctx, "an operator asked for it") })
}

// Pause holds back plans from now on, even one that is being made. Repairs, drains and rollbacks go on, and routes stay.
func (c *Controller) Pause(ctx context.Context) (*Decision, error) {
	c.pausing.Store(true)
	return c.exclusively(context.WithoutCancel(ctx), func() (*Decision, error) { return c.setPaused(ctx, KindPause) })
}

// Resume ends a pause, and the dry run that follows a withdrawal.
func (c *Controller) Resume(ctx context.Context) (*Decision, error) {
	return c.exclusively(ctx, func() (*Decision, error) {
		c.ledger.Withdrawn, c.ledger.Rollbacks = "", nil
		return c.setPaused(ctx, KindResume)
	})
}

func (c *Controller) setPaused(ctx context.Context, kind Kind) (*Decision, error) {
	c.ledger.Paused = kind == KindPause
	c.pausing.Store(c.ledger.Paused)
	d := c.decide(kind, nil, nil, nil)
	d.Outcome, d.Reason = Applied, "an operator asked for it"
	return c.note(ctx, d, nil)
}
