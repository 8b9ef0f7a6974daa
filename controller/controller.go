// Package controller runs the cycle: observe, plan, check, apply and verify.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/internal/variation"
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

// Mode says what happens to a plan.
type Mode uint8

// The modes.
const (
	// DryRun sends no Set.
	DryRun Mode = iota
	// Auto applies every plan.
	Auto
)

// Controller steers one network. It runs one cycle at a time.
type Controller struct {
	Telemetry *telemetry.Collector
	Planner   Planner
	// Predictor gives a repair its figures.
	Predictor  Predictor
	Southbound *southbound.Writer
	Mode       Mode
	// Lookahead, if set, is used where links have a timetable. Without it the controller only reacts.
	Lookahead *Lookahead
	// Observed, if set, is shown each observation that was measured, at the end of its cycle.
	Observed func(*telemetry.Observation)
	// Discover, if set, is asked for the topology at the start of each cycle that no failure has hurried.
	Discover func(context.Context) (*Topology, error)

	cycles int
	// assumed and undiscovered are what Discover said last.
	assumed      []string
	undiscovered error
	// leases is set while Run renews them.
	leases    *renewal
	variation variation.Tracker
}

// Cycle is the record of one cycle. What it did not get to is nil.
type Cycle struct {
	// Number starts at 1.
	Number int
	// Assumed says what discovery had to guess or leave out.
	Assumed     []string
	Observation *telemetry.Observation
	Plan        *twin.Plan
	// Held says that the plan is empty, but for scheduled drains, because its snapshot could not be trusted. The plan's reason says why.
	Held bool
	// Rollout is nil for an empty plan. Without a plan, it is a repair made while telemetry failed.
	Rollout *southbound.Rollout
	// Applied says that there were changes, and that all read back as installed.
	Applied bool
}

// Step runs one cycle. It returns the record even with an error.
func (c *Controller) Step(ctx context.Context) (*Cycle, error) {
	return c.step(ctx, false)
}

func (c *Controller) step(ctx context.Context, hurried bool) (*Cycle, error) {
	if !hurried && !c.Telemetry.Failed() {
		c.discover(ctx)
	}
	c.cycles++
	cycle := &Cycle{Number: c.cycles, Assumed: c.assumed}
	var err error
	if cycle.Observation, err = c.Telemetry.Observe(ctx); err != nil {
		return cycle, c.repairUnobserved(ctx, cycle, cmp.Or(c.undiscovered, err))
	}
	snapshot := cycle.Observation.Snapshot
	if !cycle.Observation.Stale {
		snapshot = c.variation.Observe(snapshot)
		if c.Observed != nil {
			defer c.Observed(cycle.Observation)
		}
	}

	if cycle.Plan = twin.Repair(snapshot); cycle.Plan != nil {
		// A repair does not wait for its figures.
		defer c.forecast(snapshot, cycle.Plan)
	} else if cycle.Plan, err = c.plan(ctx, snapshot, cycle); err != nil {
		return cycle, fmt.Errorf("planning: %w", err)
	}
	if cycle.Plan.Changes() == 0 {
		return cycle, nil
	}

	if cycle.Rollout, err = c.prepare(ctx, snapshot, cycle.Plan); errors.Is(err, errNodeCutOff) {
		*cycle.Plan = *c.hold(snapshot, cycle, err.Error())
		return cycle, nil
	} else if err != nil {
		return cycle, fmt.Errorf("checking the plan: %w", err)
	}
	if c.Mode == DryRun {
		return cycle, nil
	}
	if err := c.send(ctx, cycle.Rollout); err != nil {
		return cycle, fmt.Errorf("applying the plan: %w", err)
	}
	cycle.Applied = len(cycle.Rollout.Waves) > 0
	return cycle, nil
}

// Run starts a cycle at every interval, and at once when a link goes up or down
// or a repair has been applied, since that leaves routes safe but not good.
// It goes on after a cycle that fails, until the context ends or report returns an error.
// Unless it is a dry run, it renews the devices' leases meanwhile.
func (c *Controller) Run(ctx context.Context, interval time.Duration, report func(*Cycle, error) error) error {
	if c.Mode != DryRun {
		c.leases = c.renewLeases(ctx)
		defer func() { c.leases.stop(); c.leases = nil }()
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for hurried := false; ; {
		cycle, err := c.step(ctx, hurried)
		if ctx.Err() != nil && cycle.Rollout == nil {
			return nil
		}
		if err := report(cycle, err); err != nil {
			return err
		}
		if hurried = cycle.Applied && cycle.Plan != nil && cycle.Plan.Repair; hurried {
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		case <-c.Telemetry.Changed():
		}
	}
}
