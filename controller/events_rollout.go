package controller

import (
	"cmp"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/journal"
)

// waveBegan is written down before the wave is sent, so that a successor knows all that may have landed.
type waveBegan struct {
	*action
	nodes []string
	now   time.Time
	// lateSets has the devices where an earlier Set may still land.
	lateSets []string
}

func (e waveBegan) applyTo(s *state) {
	if e.Outcome != Applying {
		s.beginRollout(e.action, e.now)
		if !e.urgent() {
			// Packing a snapshot takes time that an urgent action does not have.
			s.keepSnapshot(e.action)
		}
	}
	e.Waves = append(e.Waves, e.nodes)
	s.writer.Add(e.Decision, nil)
	s.Known = false
	s.setLateSets(slices.Concat(e.lateSets, e.nodes))
}

func (s *state) beginRollout(a *action, now time.Time) {
	a.Sent = now
	a.Order = a.order
	s.setOutcome(a.Decision, Applying, "")
	s.Sending = append(s.Sending, a.ID)
	if interrupted := s.decisions[s.Unfinished]; interrupted != nil && a.finishes(interrupted) {
		s.Receipts = s.Receipts.Moved(interrupted.ID, a.ID)
	}
	if isFinishedLater(a.Kind) {
		s.Unfinished = a.ID
	}
	if a.of != nil {
		s.decisions[a.of.ID] = a.of
	}
	if a.isPlan() {
		s.Layers = s.Layers.With(cmp.Or(a.Of, a.ID), a.Edits())
	}
	if a.Kind == KindPlan {
		s.Changes = slices.DeleteFunc(s.Changes, func(t journal.Tally) bool { return now.Sub(t.Time) >= time.Hour })
		s.Changes = append(s.Changes, journal.Tally{Time: now, Changes: len(a.Changes)})
	}
}

// setLateSets goes by the writer's clock, which is the real one.
func (s *state) setLateSets(nodes []string) {
	s.LateSets = nodes
	s.LateSetsAt = time.Now().UTC()
}

// waveNotSent takes back a wave that could not be written down.
type waveNotSent struct{ *action }

func (e waveNotSent) applyTo(*state) { e.Waves = e.Waves[:len(e.Waves)-1] }

// rolloutEnded is the outcome of a decision that was sent, or needed no Set.
type rolloutEnded struct {
	*action
	failure error
	// braked says that the failure is an operator's pause or withdrawal.
	braked   bool
	now      time.Time
	lateSets []string
	verify   *Verify
}

func (e rolloutEnded) applyTo(s *state) {
	if e.Outcome != Applying {
		s.beginRollout(e.action, e.now)
		s.keepSnapshot(e.action)
	} else if e.urgent() {
		s.keepSnapshot(e.action)
	}
	s.setLateSets(e.lateSets)
	if e.braked {
		s.setOutcome(e.Decision, Interrupted, "an operator stopped it")
		return
	}
	if s.Unfinished == e.ID || e.Kind == KindRecovery {
		s.Unfinished = 0
	}
	if e.failure != nil {
		s.setOutcome(e.Decision, Failed, e.failure.Error())
		s.Known = false
		if e.harm != "" {
			s.attempts++
		}
		return
	}
	s.setOutcome(e.Decision, Applied, "")
	e.succeed(s)
}

func (e rolloutEnded) succeed(s *state) {
	switch {
	case e.Kind == KindWithdrawal:
		s.Installed = journal.Installed{}
		s.Known = true
		return
	case e.plan == nil || e.plan.Repair:
		// A repair goes by what the devices hold, which may not be what its plan says. The next observation will tell.
		return
	case e.undoes:
		s.Layers = s.Layers.Without(e.Of)
	case e.Kind == KindRecovery:
		s.Layers = s.Layers.Renamed(e.Of, e.ID)
	}
	s.setInstalled(e.plan.Apply(e.snapshot), true)
	if e.isPlan() && e.verify != nil {
		s.setVerifying(e.ID)
	}
	if e.Kind == KindRollback {
		e.rollBack(s)
	}
}

func (e rolloutEnded) rollBack(s *state) {
	s.setOutcome(e.of, RolledBack, cmp.Or(e.harm, "by "+e.order.Who()))
	if s.Verifying == e.Of {
		s.setVerifying(0)
	}
	if e.harm != "" && e.verify != nil {
		s.Rollbacks = slices.DeleteFunc(s.Rollbacks, func(t time.Time) bool { return e.now.Sub(t) >= e.verify.Window })
		s.Rollbacks = append(s.Rollbacks, e.now)
	}
}
