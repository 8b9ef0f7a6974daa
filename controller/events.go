package controller

import (
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/southbound"
	"github.com/twinroute/twinroute/twin"
)

// journalLoaded brings what an earlier controller left, with the decisions that it names.
type journalLoaded struct {
	stored      *journal.State
	decisions   map[DecisionID]*Decision
	calibration []byte
	// sameDevices is false if the journal may have been written for others of the same names.
	sameDevices bool
}

func (e journalLoaded) applyTo(s *state) {
	s.State = *e.stored
	s.decisions = e.decisions
	s.calibration = e.calibration
	s.loaded = true
	s.failure = nil
	for _, d := range s.writer.Unwritten() {
		s.number(d)
		s.Known = s.Known && len(d.Waves) == 0
	}
	for _, id := range []*DecisionID{&s.Waiting, &s.Verifying, &s.Unfinished} {
		if s.decisions[*id] == nil {
			*id = 0
		}
	}
	for _, id := range append(slices.Clone(s.Sending), s.Unfinished) {
		if d := s.decisions[id]; d != nil && d.Outcome == Applying {
			s.setOutcome(d, Interrupted, "the controller stopped")
			s.Known = false
		}
	}
	s.Sending = nil
	if d := s.decisions[s.Unfinished]; d != nil && !isFinishedLater(d.Kind) {
		s.Unfinished = 0
	}
	if !e.sameDevices {
		s.Known = false
		s.Unproven = true
		s.otherDevices = true
		s.writer.DropTrafficHistory()
	}
	for _, order := range s.early {
		order.applyTo(s)
	}
	s.early = nil
}

// isFinishedLater is false for the kinds that the next cycle works out afresh.
func isFinishedLater(kind Kind) bool {
	return kind == KindPlan || kind == KindRollback || kind == KindWithdrawal
}

// journalTried is the result of reading or writing it.
type journalTried struct{ failure error }

func (e journalTried) applyTo(s *state) { s.failure = e.failure }

// networkFound has the store remember whose it is.
type networkFound struct{ network Network }

func (e networkFound) applyTo(s *state) { s.writer.SetNetwork(e.network) }

// keepUntilLoaded keeps an order from being overwritten by what the journal says.
func (s *state) keepUntilLoaded(order event) {
	if !s.loaded {
		s.early = append(s.early, order)
	}
}

type paused struct{}

func (e paused) applyTo(s *state) {
	s.keepUntilLoaded(e)
	s.Paused = true
}

type resumed struct{}

func (e resumed) applyTo(s *state) {
	s.keepUntilLoaded(e)
	if s.Withdrawn != "" {
		s.setUnfinished(0)
	}
	s.Paused = false
	s.Withdrawn = ""
	s.Brake = nil
	s.Rollbacks = nil
}

// withdrawn comes before the withdrawal's rollout, and holds however that ends. No plan is in force from here on.
type withdrawn struct{ why string }

func (e withdrawn) applyTo(s *state) {
	const note = "everything was withdrawn"
	s.keepUntilLoaded(e)
	if d := s.decisions[s.Waiting]; d != nil {
		s.setOutcome(d, Expired, note)
	}
	if d := s.decisions[s.Verifying]; d != nil {
		unverified{d, note}.applyTo(s)
	}
	s.setUnfinished(0)
	s.Withdrawn = e.why
	s.Brake = nil
	s.Layers = journal.Layers{}
	s.Weights = nil
	s.EvenSplits = nil
	s.Known = false
}

// orderTaken is the entry of a pause or a resume.
type orderTaken struct {
	decision *Decision
	order    *GivenOrder
}

func (e orderTaken) applyTo(s *state) {
	e.decision.Order = e.order
	s.setOutcome(e.decision, Applied, "")
}

type rejected struct {
	decision *Decision
	order    *GivenOrder
}

func (e rejected) applyTo(s *state) {
	e.decision.Order = e.order
	s.setOutcome(e.decision, Rejected, "by "+e.order.Who())
}

type expired struct {
	decision *Decision
	why      string
}

func (e expired) applyTo(s *state) { s.setOutcome(e.decision, Expired, e.why) }

// devicesRead makes what the devices hold what the journal expects. It is not certain while a Set may still land.
type devicesRead struct {
	snapshot *twin.Snapshot
	certain  bool
}

func (e devicesRead) applyTo(s *state) {
	s.setInstalled(e.snapshot, e.certain)
	if d := s.decisions[s.Unfinished]; s.Unproven && d != nil && d.Kind == KindPlan {
		// Only a part of the plan that they hold can show that it was meant for these devices.
		if !slices.ContainsFunc(s.InForce()[d.ID], func(edit journal.Edit) bool { return !edit.To.Empty() }) {
			abandoned{d, "these may not be the devices that it was made for"}.applyTo(s)
		}
	}
	s.Unproven = false
}

// driftAccepted leaves the devices as they were found.
type driftAccepted struct {
	decision *Decision
	snapshot *twin.Snapshot
}

func (e driftAccepted) applyTo(s *state) {
	s.setOutcome(e.decision, Expired, "that no longer suits the network, so it is not put back")
	s.setInstalled(e.snapshot, true)
}

// abandoned leaves an interrupted rollout as it is.
type abandoned struct {
	decision *Decision
	why      string
}

func (e abandoned) applyTo(s *state) {
	s.setOutcome(e.decision, Interrupted, fmt.Sprintf("%s; what was installed stays, since %s", e.decision.Note, e.why))
	s.setUnfinished(0)
}

// attempted is a cycle that brought a verification no further.
type attempted struct{}

func (attempted) applyTo(s *state) { s.attempts++ }

// refreshTried is a cycle that proposed to write outdated detours again.
type refreshTried struct{ cycle int }

func (e refreshTried) applyTo(s *state) { s.nextRefresh = e.cycle + refreshEvery }

// prepared tells a decision's changes how they are written on the devices.
type prepared struct {
	*action
	rollout *southbound.Rollout
}

func (e prepared) applyTo(*state) {
	if e.plan != nil {
		e.Changes = withAddresses(e.Changes, e.snapshot, e.rollout)
	}
}

// measured is what the counters say of a plan.
type measured struct {
	decision *Decision
	after    *Measured
}

func (e measured) applyTo(s *state) {
	if e.decision.MeasuredAfter == nil {
		// The cycles spent waiting for counters do not count against a rollback.
		s.attempts = 0
	}
	e.decision.MeasuredAfter = e.after
	s.writer.Add(e.decision, nil)
}

type verified struct{ decision *Decision }

func (e verified) applyTo(s *state) {
	s.setOutcome(e.decision, Verified, "")
	s.setVerifying(0)
}

type unverified struct {
	decision *Decision
	why      string
}

func (e unverified) applyTo(s *state) {
	s.setOutcome(e.decision, Applied, e.why)
	s.setVerifying(0)
}

// forecastRenewed gives a decision the figures of the moment when it is sent.
type forecastRenewed struct {
	decision *Decision
	plan     *twin.Plan
	measured *Measured
	room     *Room
}

func (e forecastRenewed) applyTo(*state) {
	e.decision.Before, e.decision.After = new(Figures(e.plan.Before)), new(Figures(e.plan.After))
	e.decision.MeasuredBefore = e.measured
	e.decision.Room = e.room
}

// heldBack is a new decision that is not sent. One that says the same as the last only counts as its repeat.
type heldBack struct {
	*action
	verdict verdict
	// expiry is how long it waits, if it does.
	expiry time.Duration
}

func (e heldBack) applyTo(s *state) {
	if e.repeats(s.last) {
		s.last.Repeats++
		s.last.Last = e.Time
		s.last.Note = e.verdict.reason
		s.writer.AddRepeat(s.last)
		return
	}
	e.Guard = e.verdict.guard
	e.Order = e.order
	s.setOutcome(e.Decision, e.verdict.outcome, e.verdict.reason)
	s.keepSnapshot(e.action)
	if e.Outcome == Waiting {
		e.Expires = e.Time.Add(e.expiry)
		s.Waiting = e.ID
	}
}

func (e heldBack) repeats(last *Decision) bool {
	if last == nil || last.Kind != e.Kind || last.Of != e.Of || last.Outcome != e.verdict.outcome || last.Guard != e.verdict.guard {
		return false
	}
	if (last.Order != nil) != e.ordered() || last.Order.Who() != e.order.Who() {
		// Each operator's attempt is on record.
		return false
	}
	return last.Outcome == Refused || last.Outcome == Proposed && (e.echoes == last || journal.SameChanges(last.Changes, e.Changes))
}

// ruledOut is a decision that the last look at the devices has refused.
type ruledOut struct {
	*action
	failure error
}

func (e ruledOut) applyTo(s *state) {
	if e.Outcome == Waiting {
		e.Guard = GuardCheck
		e.Order = e.order
		s.setOutcome(e.Decision, Refused, e.failure.Error())
		return
	}
	heldBack{action: e.action, verdict: verdict{Refused, objection{GuardCheck, e.failure.Error()}}}.applyTo(s)
	if e.of != nil && !e.ordered() {
		s.attempts++
	}
	if e.Kind == KindDrift {
		s.Known = false
	}
}
