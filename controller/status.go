package controller

import (
	"time"
)

// Status is a controller's state after its last cycle or order.
type Status struct {
	Mode string `json:"mode"`
	// Paused sends only what keeps the network safe. Withdrawn says why it is in a dry run until it is resumed.
	Paused    bool   `json:"paused"`
	Withdrawn string `json:"withdrawn,omitzero"`
	Cycles    int    `json:"cycles"`
	// LastCycle is when the last one ended, and Error why it failed.
	LastCycle    time.Time  `json:"last_cycle,omitzero"`
	Error        string     `json:"error,omitzero"`
	JournalError string     `json:"journal_error,omitzero"`
	Routes       int        `json:"routes"`
	Waiting      DecisionID `json:"waiting,omitzero"`
	Verifying    DecisionID `json:"verifying,omitzero"`
	LastDecision DecisionID `json:"last_decision,omitzero"`
	// Rollbacks counts those that lately followed a verification.
	Rollbacks int       `json:"rollbacks"`
	Measured  *Measured `json:"measured,omitzero"`
}

// Status may be called at any time.
func (c *Controller) Status() Status {
	if status := c.status.Load(); status != nil {
		return *status
	}
	return Status{Mode: c.Mode.String()}
}

// publish updates the status. The cycle may be nil.
func (c *Controller) publish(cycle *Cycle, failure error) {
	l, status := &c.ledger, c.Status()
	status.Mode, status.Paused, status.Withdrawn, status.Cycles, status.JournalError = c.Mode.String(), l.Paused, l.Withdrawn, c.cycles, ""
	status.Waiting, status.Verifying, status.LastDecision, status.Rollbacks = l.Waiting, l.Verifying, l.LastID, len(l.Rollbacks)
	if l.failure != nil {
		status.JournalError = l.failure.Error()
	}
	if cycle != nil {
		if status.LastCycle, status.Error, status.Measured = c.now(), "", cycle.Measured; failure != nil {
			status.Error = failure.Error()
		}
		if cycle.Observation != nil {
			status.Routes = len(cycle.Observation.Snapshot.Routes)
		}
	}
	if l.Known && c.Mode != DryRun {
		status.Routes = len(l.Routes)
	}
	c.status.Store(&status)
}
