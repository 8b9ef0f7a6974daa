package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/twin"
)

// nextOutcomes has the legal changes of a decision's outcome. A new decision has none.
var nextOutcomes = map[Outcome][]Outcome{
	"":          {Proposed, Refused, Waiting, Expired, Applying, Applied, Failed},
	Waiting:     {Expired, Rejected, Refused, Applying, Applied, Failed},
	Applying:    {Applied, Failed, Interrupted},
	Applied:     {Verified, Missed, RolledBack},
	Missed:      {RolledBack},
	Verified:    {RolledBack},
	Failed:      {RolledBack},
	Interrupted: {RolledBack},
}

// state is all that the controller remembers from one turn to the next. Anything may read it, and only an event changes it.
type state struct {
	journal.State
	// loaded says that the journal has been read. Until then nothing is written, so that the history cannot be overwritten.
	loaded bool
	// early has the operators' orders from before that, which are applied again to what is read.
	early []event
	// failure is why the journal could not be read or written the last time that it was tried.
	failure error
	writer  journal.Writer
	// calibration is the stored form of the twin's, or nil.
	calibration []byte
	// otherDevices says that the stored history of the traffic may be of another network.
	otherDevices bool

	// decisions has those that are still open, so that deciding never waits for the store. last is the newest of all.
	decisions map[DecisionID]*Decision
	last      *Decision
	// attempts counts the cycles that have not brought Unfinished or Verifying to an end.
	attempts int
	// nextRefresh is the first cycle that may write outdated detours again.
	nextRefresh int
	// fault is an illegal change of outcome that was asked for, and not made.
	fault error
}

// An event is something that has happened.
type event interface{ applyTo(*state) }

func newState() state {
	return state{State: *journal.NewState(), decisions: make(map[DecisionID]*Decision)}
}

// apply is the only way to change the state.
func (s *state) apply(events ...event) {
	for _, e := range events {
		e.applyTo(s)
	}
	var undone DecisionID
	if unfinished := s.decisions[s.Unfinished]; unfinished != nil {
		undone = unfinished.Of
	}
	maps.DeleteFunc(s.decisions, func(id DecisionID, _ *Decision) bool {
		return !slices.Contains([]DecisionID{s.Unfinished, s.Waiting, s.Verifying, undone}, id) && !slices.Contains(s.Sending, id)
	})
}

// setOutcome is the only place where a decision gets one. A new decision also gets its number, if the journal is there to say which.
func (s *state) setOutcome(d *Decision, outcome Outcome, note string) {
	if d.Outcome != outcome && !slices.Contains(nextOutcomes[d.Outcome], outcome) {
		s.fault = errors.Join(s.fault, fmt.Errorf("internal error: decision %d cannot go from %q to %q", d.ID, d.Outcome, outcome))
		return
	}
	if d.Outcome == "" {
		s.last = d
		s.number(d)
	}
	d.Outcome = outcome
	d.Note = note
	if d.ID != 0 {
		s.decisions[d.ID] = d
	}
	if outcome != Waiting && s.Waiting == d.ID {
		s.Waiting = 0
	}
	if outcome != Applying {
		s.Sending = slices.DeleteFunc(s.Sending, func(id DecisionID) bool { return id == d.ID })
	}
	s.writer.Add(d, nil)
}

func (s *state) number(d *Decision) {
	if s.loaded && d.ID == 0 {
		s.LastID++
		d.ID = s.LastID
	}
}

// keepSnapshot passes over a store that fails, since snapshots are large.
func (s *state) keepSnapshot(a *action) {
	if s.failure == nil && a.snapshot != nil {
		s.writer.Add(a.Decision, a.snapshot)
	}
}

// setUnfinished gives up on the decision that was, if there is another.
func (s *state) setUnfinished(id DecisionID) {
	s.Unfinished = id
	s.attempts = 0
}

func (s *state) setVerifying(id DecisionID) {
	s.Verifying = id
	s.attempts = 0
}

// setInstalled takes what a snapshot shows. Only once that is certain do the plans lose what the devices do not hold.
func (s *state) setInstalled(snapshot *twin.Snapshot, certain bool) {
	s.Installed = s.Updated(snapshot, s.Layers.Edits())
	s.Known = certain
	if certain {
		s.Layers = s.Layers.Settled(s.Installed)
	}
}

func (s *state) takeFault() error {
	fault := s.fault
	s.fault = nil
	return fault
}
