package controller

import (
	"errors"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/twin"
)

// Status is a controller's state as it was last written down, and how its last cycle went.
type Status struct {
	Mode string `json:"mode"`
	// Paused sends only what keeps the network safe. Withdrawn says why it is in a dry run until it is resumed.
	Paused    bool   `json:"paused"`
	Withdrawn string `json:"withdrawn,omitzero"`
	// Brake is nil unless an operator's order is behind one of those.
	Brake *Brake `json:"brake,omitzero"`
	// Progress is nil unless an order or a rollout is under way.
	Progress *Progress `json:"progress,omitzero"`
	Cycles   int       `json:"cycles"`
	// SentSince is the last decision that was sent after Measured was taken, which therefore does not show it.
	SentSince DecisionID `json:"sent_since,omitzero"`
	// LastMeasured is when the last cycle with fresh counters ended.
	LastMeasured time.Time `json:"last_measured,omitzero"`
	// LastCycle is when the last one ended, and Error why it failed.
	LastCycle    time.Time `json:"last_cycle,omitzero"`
	Error        string    `json:"error,omitzero"`
	JournalError string    `json:"journal_error,omitzero"`
	// Unreachable lists the nodes whose devices gave the last observation nothing.
	Unreachable []string `json:"unreachable,omitzero"`
	// Routes and Detours count those that the devices hold, or last held if they are unreachable.
	Routes  int `json:"routes"`
	Detours int `json:"detours"`
	// InForce is the last plan of which the devices still hold something.
	InForce DecisionID `json:"in_force,omitzero"`
	// Unfinished is being sent, or was interrupted and has yet to be finished or undone.
	Unfinished   DecisionID `json:"unfinished,omitzero"`
	Waiting      DecisionID `json:"waiting,omitzero"`
	Verifying    DecisionID `json:"verifying,omitzero"`
	LastDecision DecisionID `json:"last_decision,omitzero"`
	// Rollbacks counts those that lately followed a verification.
	Rollbacks int       `json:"rollbacks"`
	Measured  *Measured `json:"measured,omitzero"`
	// Accuracy is how recent forecasts compare with probes and counters. Calibration is the decision that took up the one in use.
	Accuracy    *Accuracy  `json:"accuracy,omitzero"`
	Calibration DecisionID `json:"calibration,omitzero"`
}

// Progress says how far the controller has got with a decision.
type Progress struct {
	Decision DecisionID `json:"decision"`
	// Order is nil if the controller acts by itself.
	Order *GivenOrder `json:"order,omitzero"`
	// Wave, from 1, is the one of Waves that is being sent. Both are 0 while an order is checked against fresh counters.
	Wave  int `json:"wave,omitzero"`
	Waves int `json:"waves,omitzero"`
}

// Status may be called at any time.
func (c *Controller) Status() Status {
	// Progress ends after the status has the outcome, so in this order no reader finds a gap between the two.
	progress := c.progress.Load()
	published := c.status.Load()
	if published == nil {
		return Status{Mode: c.Mode.String()}
	}
	status := *published
	status.Progress = progress
	return status
}

// publish updates the status. The cycle is nil in mid-turn.
func (c *Controller) publish(cycle *Cycle, failure error) {
	s := &c.state
	status := c.Status()
	status.Mode = c.Mode.String()
	status.Paused = s.Paused
	status.Withdrawn = s.Withdrawn
	status.Brake = s.Brake
	status.InForce = s.Latest()
	status.Unfinished = s.Unfinished
	status.Waiting = s.Waiting
	status.Verifying = s.Verifying
	status.LastDecision = s.LastID
	status.Rollbacks = len(s.Rollbacks)
	status.Accuracy = c.calibrator.accuracy()
	status.Calibration = c.calibrator.of
	status.JournalError = textOf(s.failure)
	if cycle != nil && cycle.Number > 0 {
		status.Cycles = cycle.Number
		status.LastCycle = c.now()
		status.Error = textOf(failure)
		if errors.Is(failure, ErrStopped) || errors.Is(failure, ErrNotNow) {
			// A pause or a refused order is no fault of the cycle's, and whoever gave it has been told.
			status.Error = ""
		}
		status.Measured = cycle.Measured
		status.SentSince = 0
		if cycle.Measured != nil {
			status.LastMeasured = status.LastCycle
		}
	}
	if cycle != nil && cycle.Rollout != nil && cycle.Decision != nil && len(cycle.Decision.Waves) > 0 {
		status.SentSince = cycle.Decision.ID
	}
	if cycle != nil && cycle.Observation != nil {
		status.Unreachable = nodeNames(cycle.Observation.Snapshot, cycle.Observation.Unreachable)
	}
	switch {
	case status.Cycles == 0 && cycle == nil, cycle != nil && cycle.Applied && s.Known:
		status.Routes, status.Detours = len(s.Routes), len(s.Detours)
	case cycle != nil && cycle.Applied && cycle.Plan != nil:
		status.count(cycle.Plan.Apply(cycle.Observation.Snapshot), s.Installed)
	case cycle != nil && cycle.Observation != nil:
		status.count(cycle.Observation.Snapshot, s.Installed)
	}
	c.status.Store(&status)
}

// count takes what a snapshot shows, and what the unreachable devices last held.
func (status *Status) count(seen *twin.Snapshot, last journal.Installed) {
	status.Routes, status.Detours = len(seen.Routes), len(seen.Detours)
	for _, route := range last.Routes {
		if slices.Contains(status.Unreachable, route.Node) {
			status.Routes++
		}
	}
	for _, detour := range last.Detours {
		if slices.Contains(status.Unreachable, detour.Node) {
			status.Detours++
		}
	}
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
