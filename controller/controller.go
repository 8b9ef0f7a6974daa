// Package controller steers one network. Each cycle observes, decides, admits, executes and records:
//
//	loop.go     starts cycles and takes orders, one at a time
//	cycle.go    the five steps
//	decide.go   what could be done next; it writes nothing
//	admit.go    the only gate: may this be sent?
//	execute.go  the only path to a device, but for the empty Sets of mastery.go
//	state.go    the only writer of state, by the events in events.go
package controller

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/southbound"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// Planner decides what to change.
type Planner interface {
	Plan(context.Context, *twin.Snapshot) (*twin.Plan, error)
}

// Predictor forecasts how a snapshot's traffic fares.
type Predictor interface {
	Predict(*twin.Snapshot) (*twin.Forecast, error)
}

// Controller steers one network. Its methods may be called from any goroutine, and take turns. Its fields must not change meanwhile.
type Controller struct {
	Telemetry  *telemetry.Collector
	Southbound *southbound.Writer
	// Mode, Planner and Predictor are the settings that every controller needs. Configure sets them, and all the others.
	Mode      Mode
	Planner   Planner
	Predictor Predictor

	// Store keeps the journal. Without one, only the latest decisions are kept, in memory.
	Store Store
	// Replicated says that another controller takes over from the store if this one cannot reach it.
	Replicated bool
	// Network, unless it is empty, is what the store must belong to.
	Network Network
	// Discover, if set, is asked for the topology at the start of each cycle that no failure has hurried.
	Discover func(context.Context) (*Topology, error)
	// Observed, if set, is shown each observation that was measured, at the end of its cycle.
	Observed func(*telemetry.Observation)
	Log      *slog.Logger
	// Now is the journal's and the guards' clock. The default is time.Now.
	Now func() time.Time

	setUp sync.Once
	// turn is held by Run, or else through one cycle or order. It guards all below but the atomics.
	turn     chan struct{}
	requests chan request
	// brakes counts the pauses and withdrawals that wait for their turn.
	brakes   atomic.Int32
	status   atomic.Pointer[Status]
	progress atomic.Pointer[Progress]
	memory   journal.Memory

	settings Settings
	state    state
	storage  storage
	topology topology
	mastery  mastery
	cycles   int
	// configuredAfter is the last decision before the settings were swapped.
	configuredAfter DecisionID

	foresight  foresight
	calibrator calibrator
}

// Cycle is the record of one cycle. What it did not get to is nil.
type Cycle struct {
	// Number starts at 1. It is 0 for an order that needs no observation.
	Number int
	// Assumed says what discovery had to guess or leave out.
	Assumed     []string
	Observation *telemetry.Observation
	Plan        *twin.Plan
	// Measured is nil if the observation is stale.
	Measured *Measured
	// Decision is the journal's entry for the plan, if it has one. Judged is an earlier plan that this cycle's counters were held against.
	Decision, Judged *Decision
	// Calibrated is the entry of a calibration that this cycle took up.
	Calibrated *Decision
	// Held says that the plan is empty, but for scheduled drains, because none could be made now. The plan's reason says why.
	Held bool
	// Rollout is nil for an empty plan. Without a plan, it is a withdrawal, or a repair made while telemetry failed.
	Rollout *southbound.Rollout
	// Applied says that there were changes, and that all read back as installed.
	Applied bool
	// Repeated says that the order's key was known, so Decision is what came of it the first time.
	Repeated bool
	// Took includes the wait for counters. It is 0 for a cycle that an order or a failure hurried. Planning is the planner's part.
	Took, Planning time.Duration

	// present is nil where the plan's Before will do.
	present *twin.Summary
}

func (c *Controller) log() *slog.Logger { return cmp.Or(c.Log, slog.New(slog.DiscardHandler)) }

func (c *Controller) now() time.Time {
	if c.Now != nil {
		return c.Now().UTC()
	}
	return time.Now().UTC()
}
