package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twinroute/twinroute/internal/journal"
)

// Verb is what an order asks for.
type Verb string

// The verbs.
const (
	VerbApprove  Verb = "approve"
	VerbReject   Verb = "reject"
	VerbRollback Verb = "rollback"
	VerbWithdraw Verb = "withdraw"
	VerbPause    Verb = "pause"
	VerbResume   Verb = "resume"
)

// Order is a verb, and the decision that it is about, if any. A rollback with none undoes the last plan that is in force.
// A resume may name the pause or the withdrawal that it ends, and is then refused if there has been a later one.
type Order struct {
	Verb Verb
	ID   DecisionID
	// Key, if set, makes it safe to give the order again, to this controller or to the next with the same store.
	Key string
	// By names who gives it, for the journal.
	By string
	// Reason, if set, is recorded for a pause, a resume or a withdrawal, in place of "NAME asked for it".
	Reason string
}

// ErrNotNow marks an order that does not fit the controller's state or the network's. Nothing was sent for it.
var ErrNotNow = errors.New("it cannot be done now")

func notNow(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNotNow, fmt.Sprintf(format, args...))
}

// Approve applies the plan that waits, after checking it against a fresh snapshot and the guards.
func (c *Controller) Approve(ctx context.Context, id DecisionID) (*Decision, error) {
	return decisionOf(c.Obey(ctx, Order{Verb: VerbApprove, ID: id}))
}

// Reject drops the plan that waits. The next cycle may well propose the like.
func (c *Controller) Reject(ctx context.Context, id DecisionID) (*Decision, error) {
	return decisionOf(c.Obey(ctx, Order{Verb: VerbReject, ID: id}))
}

// Rollback undoes what is still in force of a plan, or with 0 of the last one, if that is safe now. The plan's Undo says what that is.
// In Auto it also pauses, or the next cycle would make the plan again.
func (c *Controller) Rollback(ctx context.Context, id DecisionID) (*Decision, error) {
	return decisionOf(c.Obey(ctx, Order{Verb: VerbRollback, ID: id}))
}

// Withdraw takes back every detour, route and weight, in any mode, and leaves the controller in a dry run until Resume.
func (c *Controller) Withdraw(ctx context.Context) (*Decision, error) {
	return decisionOf(c.Obey(ctx, Order{Verb: VerbWithdraw}))
}

// Pause holds back plans from now on, and stops one that is being sent at its next wave.
// Repairs, drains and rollbacks go on, and what is installed stays.
func (c *Controller) Pause(ctx context.Context) (*Decision, error) {
	return decisionOf(c.Obey(ctx, Order{Verb: VerbPause}))
}

// Resume ends a pause, and the dry run that follows a withdrawal.
func (c *Controller) Resume(ctx context.Context) (*Decision, error) {
	return decisionOf(c.Obey(ctx, Order{Verb: VerbResume}))
}

func decisionOf(cycle *Cycle, err error) (*Decision, error) { return cycle.Decision, err }

// Obey carries out any order between two cycles. It returns the record even with an error, with a decision if something was tried.
func (c *Controller) Obey(ctx context.Context, order Order) (*Cycle, error) {
	release := c.Anticipate(order.Verb)
	defer release()
	if order.Verb.IsBrake() {
		// A brake goes through even if whoever pulled it has not waited.
		ctx = context.WithoutCancel(ctx)
	}
	r := c.inTurn(ctx, func() result {
		c.begin(ctx, usualWait)
		release()
		if receipt, begun := c.state.Receipts.Find(order.Key); begun {
			return c.answerAgain(ctx, order, receipt)
		}
		if c.Replicated && !c.state.loaded && errors.Is(c.state.failure, journal.ErrNoAnswer) {
			// The last leader may have carried it out.
			return result{err: c.state.failure}
		}
		return c.obey(ctx, order)
	})
	if r.repeat != nil {
		return &Cycle{Decision: r.repeat.decision, Repeated: true}, r.repeat.err
	}
	if err := cmp.Or(r.refusal, r.err); r.cycle == nil || errors.Is(err, ErrNotNow) {
		return new(Cycle), err
	}
	return r.cycle, r.err
}

func (c *Controller) obey(ctx context.Context, order Order) result {
	t := &turn{order: order, given: &GivenOrder{Verb: string(order.Verb), By: order.By, Time: c.now()}, hurried: true}
	asked := cmp.Or(order.Reason, t.given.Who()+" asked for it")
	switch t.order.Verb {
	case VerbPause:
		t.Decision = c.newDecision(KindPause, asked)
		c.state.apply(paused{}, orderTaken{t.Decision, t.given}, brakePulled{t.Decision})
	case VerbResume:
		if err := c.checkBrake(order.ID); err != nil {
			return result{err: err}
		}
		t.Decision = c.newDecision(KindResume, asked)
		c.state.apply(resumed{}, orderTaken{t.Decision, t.given})
	case VerbWithdraw:
		c.state.apply(withdrawn{asked})
		withdrawal := &action{Decision: c.newDecision(KindWithdrawal, asked), order: t.given, brakes: true}
		err := c.act(ctx, t, proposal{action: withdrawal})
		// It holds even if nothing could be sent.
		if t.Decision != nil {
			c.state.apply(orderBegun{t.order, t.Decision})
		}
		return c.record(ctx, t, err)
	case VerbReject:
		if err := c.checkWaiting(ctx, t.order.ID); err != nil {
			return result{err: err}
		}
		t.Decision = c.state.decisions[t.order.ID]
		c.state.apply(rejected{t.Decision, t.given})
	case VerbApprove, VerbRollback:
		return c.obeyInCycle(ctx, t)
	default:
		return result{err: fmt.Errorf("no such order: %q", t.order.Verb)}
	}
	c.state.apply(orderBegun{t.order, t.Decision})
	return c.record(ctx, t, nil)
}

// obeyInCycle is for the orders that need a fresh snapshot.
func (c *Controller) obeyInCycle(ctx context.Context, t *turn) result {
	var err error
	if t.order.Verb == VerbApprove {
		err = c.checkWaiting(ctx, t.order.ID)
	} else {
		t.target, err = c.planInForce(ctx, t.order.ID)
	}
	if err == nil && !c.maySend() {
		err = notNow("the controller is in a dry run")
	}
	if err != nil {
		return result{err: err}
	}
	// Fresh counters may take a while, in which other operators should see that the order has been given.
	c.progress.Store(&Progress{Decision: cmp.Or(t.target, c.state.decisions[t.order.ID]).ID, Order: t.given})
	r := c.cycle(ctx, t)
	if r.err == nil && !t.obeyed {
		r.refusal = notNow("the network has just changed, and came first; try again")
	}
	return r
}

func (c *Controller) checkWaiting(ctx context.Context, id DecisionID) error {
	if !c.state.loaded {
		return c.state.failure
	}
	if id != 0 && id == c.state.Waiting {
		return nil
	}
	d, err := c.recall(ctx, id)
	if err != nil {
		return err
	}
	if undone := d.UndoneBy(); undone != "" {
		return notNow("decision %d is not waiting, but was %s", id, undone)
	}
	if d.Note == "" && d.Order != nil && Verb(d.Order.Verb) == VerbApprove {
		return notWaiting(id, d.Outcome, d.Order.Who()+" approved it")
	}
	return notWaiting(id, d.Outcome, d.Note)
}

func notWaiting(id DecisionID, outcome Outcome, note string) error {
	if note != "" {
		return notNow("decision %d is not waiting, but %s: %s", id, outcome, note)
	}
	return notNow("decision %d is not waiting, but %s", id, outcome)
}

// planInForce finds what a rollback is about. Whether that is still in force is asked again once the devices have been read.
func (c *Controller) planInForce(ctx context.Context, id DecisionID) (*Decision, error) {
	if !c.state.loaded {
		return nil, c.state.failure
	}
	id = cmp.Or(id, c.state.Latest(), c.state.Unfinished)
	if id == 0 {
		return nil, notNow("no plan is in force")
	}
	d, err := c.recall(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case d.Kind != KindPlan && d.Kind != KindRecovery:
		return nil, notNow("decision %d is a %s, and only a plan can be rolled back", id, d.Kind)
	case c.state.InForce()[id] == nil && c.state.Known && id != c.state.Unfinished:
		return nil, notNow("decision %d, which is %s, has no changes in force", id, d.Outcome)
	}
	return d, nil
}
