package controller

import (
	"fmt"
	"slices"
	"time"
)

// rule says what holds back one kind of decision.
type rule struct {
	// approval is needed in the mode Approve.
	approval bool
	// brakes are asked again before each wave, and guards only before the first. The first that objects is named.
	brakes, guards []guard
}

type guard func(*Controller, *turn, *action) objection

// objection is a guard's name and its reason. The zero value is none.
type objection struct {
	guard  Guard
	reason string
}

var (
	notWithdrawn = (*Controller).checkWithdrawn
	notPaused    = (*Controller).checkPaused
	journalRead  = (*Controller).checkJournalRead
	journalWorks = (*Controller).checkJournalWorks
	notFrozen    = (*Controller).checkFreeze
	withinRate   = (*Controller).checkRate
	onlyCanaries = (*Controller).checkCanary
	inModelRange = (*Controller).checkModelRange
)

// gate has a row for each kind of decision that can be sent. A dry run sends none of them, but an operator's withdrawal.
var gate = map[Kind]rule{
	KindWithdrawal: {},
	KindRepair:     {},
	KindRollback:   {brakes: []guard{notWithdrawn}, guards: []guard{journalRead}},
	KindDrain:      {brakes: []guard{notWithdrawn}, guards: []guard{journalRead}},
	KindDrift:      {brakes: []guard{notWithdrawn, notPaused}, guards: []guard{journalWorks}},
	KindRecovery:   {brakes: []guard{notWithdrawn, notPaused}, guards: []guard{journalWorks, notFrozen, onlyCanaries}},
	KindPlan: {
		approval: true,
		brakes:   []guard{notWithdrawn, notPaused},
		guards:   []guard{journalWorks, notFrozen, withinRate, onlyCanaries, inModelRange},
	},
}

// verdict is the gate's answer: Applying, or the outcome of a decision that is not sent.
type verdict struct {
	outcome Outcome
	objection
}

// admit is the only place that says whether something may be sent.
func (c *Controller) admit(t *turn, a *action) verdict {
	row := gate[a.Kind]
	if a.Kind == KindPlan {
		if distrust := c.distrust(t); distrust.guard != "" {
			return verdict{Refused, distrust}
		}
	}
	objection := c.firstObjection(t, a, slices.Concat(row.brakes, row.guards))
	switch {
	case objection.guard == GuardWithdrawn && !a.ordered():
		// Until it is resumed, a controller that has withdrawn is in a dry run.
		return verdict{Proposed, objection}
	case !c.maySend() && (a.Kind != KindWithdrawal || !a.ordered()):
		return verdict{Proposed, objection}
	case objection.guard != "":
		return verdict{Refused, objection}
	case row.approval && c.Mode == Approve && !a.ordered():
		return verdict{outcome: Waiting}
	}
	return verdict{outcome: Applying}
}

// admitWave lets a brake stop a rollout between two waves, where forwarding is safe.
func (c *Controller) admitWave(t *turn, a *action) objection {
	return c.firstObjection(t, a, gate[a.Kind].brakes)
}

// maySend is all that is asked of the empty Sets that renew a lease or claim mastership.
func (c *Controller) maySend() bool { return c.Mode != DryRun }

func (c *Controller) firstObjection(t *turn, a *action, guards []guard) objection {
	for _, check := range guards {
		if objection := check(c, t, a); objection.guard != "" {
			return objection
		}
	}
	return objection{}
}

// distrust says why no plan should be made from the twin, in any mode.
func (c *Controller) distrust(t *turn) objection {
	if c.topology.failure != nil {
		return objection{GuardTopology, c.topology.failure.Error()}
	}
	disagreements := t.Observation.Disagreements
	if len(disagreements) == 0 || len(t.Observation.Skews) > 0 {
		return objection{}
	}
	worst := disagreements[0]
	text := fmt.Sprintf("the twin disagrees with the counters: it puts %v on link %q, which is offered %v",
		worst.Expected, t.snapshot.Links[worst.Link].Name, worst.Counted)
	if others := len(disagreements) - 1; others > 0 {
		text += fmt.Sprintf(" (links besides: %d)", others)
	}
	return objection{GuardDisagreement, text}
}

func (c *Controller) checkWithdrawn(*turn, *action) objection {
	if c.state.Withdrawn != "" {
		return objection{GuardWithdrawn, "everything was withdrawn"}
	}
	return objection{}
}

func (c *Controller) checkPaused(*turn, *action) objection {
	if c.state.Paused {
		return objection{GuardPaused, "the controller is paused"}
	}
	if err := c.braked(); err != nil {
		return objection{GuardPaused, err.Error()}
	}
	return objection{}
}

// checkJournalRead objects while a withdrawal may be on record, unseen.
func (c *Controller) checkJournalRead(t *turn, a *action) objection {
	if c.state.loaded {
		return objection{}
	}
	return c.checkJournalWorks(t, a)
}

func (c *Controller) checkJournalWorks(*turn, *action) objection {
	if c.state.failure != nil {
		return objection{GuardJournal, c.state.failure.Error()}
	}
	return objection{}
}

func (c *Controller) checkFreeze(*turn, *action) objection {
	for _, freeze := range c.settings.Guards.Freezes {
		if freeze.Contains(c.now()) {
			return objection{GuardFreeze, fmt.Sprintf("changes are frozen for %v", freeze)}
		}
	}
	return objection{}
}

func (c *Controller) checkRate(_ *turn, a *action) objection {
	made := 0
	for _, tally := range c.state.Changes {
		if c.now().Sub(tally.Time) < time.Hour {
			made += tally.Changes
		}
	}
	limit, changes := c.settings.Guards.MaxChangesPerHour, a.plan.Changes()
	if limit == 0 || made+changes <= limit {
		return objection{}
	}
	text := fmt.Sprintf("its %d changes and the %d of the last hour would pass the limit of %d", changes, made, limit)
	if changes > limit {
		text += "; bound the size of a plan, or it never fits"
	}
	return objection{GuardRate, text}
}

func (c *Controller) checkCanary(_ *turn, a *action) objection {
	canaries := c.settings.Guards.Canary
	if len(canaries) == 0 || a.undoes {
		return objection{}
	}
	for _, change := range a.Changes {
		if change.To != "" && !slices.Contains(canaries, change.To) {
			return objection{GuardCanary, fmt.Sprintf("it steers traffic to %q, which is not a canary", change.To)}
		}
	}
	return objection{}
}

func (c *Controller) checkModelRange(_ *turn, a *action) objection {
	if a.doubt != "" {
		return objection{GuardModelRange, a.doubt}
	}
	return objection{}
}
