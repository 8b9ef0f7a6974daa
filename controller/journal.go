package controller

import "github.com/twinroute/twinroute/internal/journal"

// The journal's types.
type (
	// Journal reads a store's history.
	Journal = journal.Journal
	// Store keeps the journal.
	Store = journal.Store
	// Entry is a store's key and its new value.
	Entry = journal.Entry
	// Network says which network a journal belongs to.
	Network = journal.Network
	// Decision is one entry of the journal.
	Decision = journal.Decision
	// DecisionID counts decisions from 1.
	DecisionID = journal.DecisionID
	// GivenOrder says who gave an order, and when.
	GivenOrder = journal.Order
	// Brake is the latest order that holds plans back.
	Brake = journal.Brake
	// Kind says what a decision is for.
	Kind = journal.Kind
	// Outcome says what became of a decision.
	Outcome = journal.Outcome
	// Cause is the likely reason why a plan missed its promise.
	Cause = journal.Cause
	// Room is what a plan allows for the traffic of full links to grow.
	Room = journal.Room
	// Guard names a reason to refuse a decision.
	Guard = journal.Guard
	// Change is a route, a detour or a link's queue weights, before and after.
	Change = journal.Change
	// Hop is a next hop of our route, or of the baseline where that forwards.
	Hop = journal.Hop
	// QueueWeight is one queue's weight before and after.
	QueueWeight = journal.QueueWeight
	// Why is the reason for a change.
	Why = journal.Why
	// Exposure is a connection or a node whose failure would make traffic loop.
	Exposure = journal.Exposure
	// Edit is one step of a rollback.
	Edit = journal.Edit
	// Figures are a forecast's summary.
	Figures = journal.Figures
	// Measured is what the devices counted.
	Measured = journal.Measured
)

// The kinds of decision.
const (
	KindPlan       = journal.KindPlan
	KindRepair     = journal.KindRepair
	KindDrain      = journal.KindDrain
	KindDrift      = journal.KindDrift
	KindRollback   = journal.KindRollback
	KindRecovery   = journal.KindRecovery
	KindWithdrawal = journal.KindWithdrawal
	KindPause      = journal.KindPause
	KindResume     = journal.KindResume

	KindCalibration = journal.KindCalibration
)

// The outcomes.
const (
	Proposed    = journal.Proposed
	Refused     = journal.Refused
	Waiting     = journal.Waiting
	Expired     = journal.Expired
	Rejected    = journal.Rejected
	Applying    = journal.Applying
	Interrupted = journal.Interrupted
	Failed      = journal.Failed
	Applied     = journal.Applied
	Verified    = journal.Verified
	Missed      = journal.Missed
	RolledBack  = journal.RolledBack
)

// The guards.
const (
	GuardTelemetry    = journal.GuardTelemetry
	GuardTopology     = journal.GuardTopology
	GuardDisagreement = journal.GuardDisagreement
	GuardModelRange   = journal.GuardModelRange
	GuardRate         = journal.GuardRate
	GuardFreeze       = journal.GuardFreeze
	GuardCanary       = journal.GuardCanary
	GuardPaused       = journal.GuardPaused
	GuardWithdrawn    = journal.GuardWithdrawn
	GuardJournal      = journal.GuardJournal
	GuardCheck        = journal.GuardCheck
)

// ErrNoDecision says that the journal has no such entry.
var ErrNoDecision = journal.ErrNoDecision

// Journal returns the controller's history. It is safe to read at any time.
func (c *Controller) Journal() Journal {
	if c.Store == nil {
		return Journal{Store: &c.memory}
	}
	return Journal{Store: c.Store}
}
