package controller

import (
	"errors"
	"sync"

	"github.com/twinroute/twinroute/internal/journal"
)

// ErrStopped marks a rollout that a pause or a withdrawal has cut short, between two waves.
var ErrStopped = errors.New("the rollout was stopped")

var errBraked = errors.New("an operator has asked to pause or withdraw")

// stoppedError is a brake's objection to the next wave.
type stoppedError struct{ objection }

func (e stoppedError) Error() string { return e.reason }
func (stoppedError) Unwrap() error   { return ErrStopped }

// IsBrake reports whether the verb holds plans back. Such an order never waits for a plan to be made or sent.
func (v Verb) IsBrake() bool { return v == VerbPause || v == VerbWithdraw }

// Anticipate lets a pause or a withdrawal take hold at once, until release is called. It does nothing for other orders.
// Obey does this by itself, so it is for a program that has the order wait in a queue of its own first.
func (c *Controller) Anticipate(verb Verb) (release func()) {
	if !verb.IsBrake() {
		return func() {}
	}
	c.brakes.Add(1)
	return sync.OnceFunc(func() { c.brakes.Add(-1) })
}

// braked may be called at any time.
func (c *Controller) braked() error {
	if c.brakes.Load() > 0 {
		return errBraked
	}
	return nil
}

// brakePulled names the entry of the order that a resume would undo.
type brakePulled struct{ decision *Decision }

func (e brakePulled) applyTo(s *state) {
	s.keepUntilLoaded(e)
	s.Brake = &journal.Brake{Decision: e.decision.ID, Order: *e.decision.Order}
}

// noteBrake takes the entry of an action that may hold plans back. It has none if the context ended first.
func (c *Controller) noteBrake(a *action, entry *Decision) {
	if a.brakes && entry != nil && entry.Order != nil {
		c.state.apply(brakePulled{entry})
	}
}

// checkBrake keeps a resume that names a brake from releasing a later one, which its operator has not seen.
func (c *Controller) checkBrake(id DecisionID) error {
	brake := c.state.Brake
	switch {
	case id == 0:
		return nil
	case !c.state.loaded:
		return c.state.failure
	case !c.state.Paused && c.state.Withdrawn == "":
		return notNow("the controller has been resumed already")
	case brake == nil:
		return notNow("decision %d is not what holds plans back; look at the status, and resume again", id)
	case brake.Decision != id:
		return notNow("there has been a later %s, by %s; look at decision %d, and resume again", nounOf(brake.Verb), brake.Who(), brake.Decision)
	}
	return nil
}

func nounOf(verb string) string {
	if Verb(verb) == VerbWithdraw {
		return string(KindWithdrawal)
	}
	return verb
}
