package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/journal"
)

// ErrKeyReused marks an order that has the key of a different one.
var ErrKeyReused = errors.New("a different order had the same key")

// orderBegun comes with an order's first effect, so that the journal has both or neither.
type orderBegun struct {
	order    Order
	decision *Decision
}

func (e orderBegun) applyTo(s *state) {
	if e.order.Key == "" {
		return
	}
	s.keepUntilLoaded(e)
	s.Receipts = s.Receipts.With(journal.Receipt{Key: e.order.Key, Verb: string(e.order.Verb), ID: e.order.ID, Decision: e.decision.ID})
}

// noteOrder gives the turn's order its receipt, if the action is what it asked for.
func (c *Controller) noteOrder(t *turn, a *action) {
	if a.ordered() {
		c.state.apply(orderBegun{t.order, a.Decision})
		c.noteBrake(a, a.Decision)
	}
}

// finishes reports whether an action takes an interrupted decision to the end that was meant for it.
func (a *action) finishes(interrupted *Decision) bool {
	if a.Kind == KindRecovery {
		return !a.undoes && a.Of == interrupted.ID
	}
	return a.Kind != KindPlan && a.Kind == interrupted.Kind && a.Of == interrupted.Of
}

// answerAgain says what came of an order that this controller, or one before it, has begun.
func (c *Controller) answerAgain(ctx context.Context, order Order, receipt journal.Receipt) result {
	if receipt.Verb != string(order.Verb) || receipt.ID != order.ID {
		return result{err: ErrKeyReused}
	}
	if d, err := c.recall(ctx, receipt.Decision); err == nil && c.mayTryAgain(order, d) {
		// A rollback that named no plan must not move on to another.
		order.ID = d.Of
		return c.obey(ctx, order)
	}
	var r result
	if receipt.Decision != 0 && receipt.Decision == c.state.Unfinished && c.Telemetry != nil {
		r = c.cycle(ctx, &turn{hurried: true})
		receipt, _ = c.state.Receipts.Find(order.Key)
	}
	// The receipt may be one that the store has yet to take.
	unwritten := c.flush(ctx, usualWait)
	d, err := c.recall(ctx, receipt.Decision)
	r.repeat = &repeat{decision: cloned(d), err: cmp.Or(unwritten, err)}
	c.state.MarkInForce(r.repeat.decision)
	if r.repeat.err == nil && slices.Contains([]Outcome{Refused, Failed, Interrupted}, d.Outcome) {
		r.repeat.err = fmt.Errorf("the order was begun as decision %d, and not finished (%s: %s); history says what came after", d.ID, d.Outcome, d.Note)
	}
	return r
}

// mayTryAgain reports whether a rollback or a withdrawal has failed, and is still the operators' last word.
func (c *Controller) mayTryAgain(order Order, d *Decision) bool {
	wanted := order.Verb == VerbRollback || order.Verb == VerbWithdraw && c.state.Withdrawn != ""
	return wanted && (d.Outcome == Failed || d.Outcome == Refused) && c.state.Receipts.IsLatest(order.Key)
}

// repeat is the answer to an order that was given before.
type repeat struct {
	decision *Decision
	err      error
}
