package controller

import (
	"cmp"
	"context"
	"time"
)

// Mode says what happens to a plan.
type Mode uint8

// The modes.
const (
	// DryRun sends no Set.
	DryRun Mode = iota
	// Auto applies every plan.
	Auto
	// Approve applies a plan once an operator has approved it.
	Approve
)

// String returns the mode's name in a config.
func (m Mode) String() string { return [...]string{"dry-run", "auto", "approve"}[m] }

// Settings are all that can change while a controller runs.
type Settings struct {
	Mode      Mode
	Planner   Planner
	Predictor Predictor
	// Interval, unless it is 0, takes the place of Run's.
	Interval time.Duration
	Guards   Guards
	// Verify, if set, has each plan judged by the counters, and rolled back if it did harm.
	Verify *Verify
	// Lookahead, if set, is used where links have a timetable. Without it the controller only reacts.
	Lookahead *Lookahead
	// OnlyReact shows the planner only the traffic that is expected in the next cycle, and no scenarios.
	OnlyReact bool
	// Calibrate has the twin learn from probes while Run runs. It swaps the model of Predictor, if that is package predictor's.
	Calibrate bool
	// CheckFailures has each plan's worst failure worked out even on a large network, where that is slow.
	CheckFailures bool
	// ApprovalExpiry is how long a plan waits, and how old an interrupted one may be and still be finished. The default is 15 minutes.
	ApprovalExpiry time.Duration
	// Retention is how long the store keeps a decision, or 0 for ever.
	Retention time.Duration
	// MaxStoredBytes bounds the stored decisions with their snapshots, unless it is 0. The oldest go first, but none in force or open.
	MaxStoredBytes int64
}

func (settings *Settings) approvalExpiry() time.Duration {
	return cmp.Or(settings.ApprovalExpiry, 15*time.Minute)
}

// Guards hold back plans. The zero value has none that can be turned off.
type Guards struct {
	// MaxChangesPerHour is 0 for no limit.
	MaxChangesPerHour int
	Freezes           []Freeze
	// Canary, if it is not empty, names the only destinations that plans may steer. Queue weights are then left alone.
	Canary []string
	// ModelRange has a plan judged by the loads and the queueing formula where the predictor is unsure, and refused if they show harm.
	ModelRange bool
}

// Configure swaps the settings between two cycles, so it waits for any rollout to end. Run then starts a cycle at once.
func (c *Controller) Configure(ctx context.Context, s Settings) error {
	return c.inTurn(ctx, func() result {
		c.Mode, c.Planner, c.Predictor = s.Mode, s.Planner, s.Predictor
		c.settings = s
		c.begin(ctx, usualWait)
		c.configuredAfter = c.state.LastID
		c.publish(nil, nil)
		return result{again: true}
	}).err
}
