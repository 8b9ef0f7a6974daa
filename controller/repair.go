package controller

import (
	"context"
	"fmt"

	"github.com/twinroute/twinroute/twin"
)

// repairUnobserved ends the loops among the devices that answer: a router that
// dies takes its telemetry with it just as its failure makes them. The cycle still fails.
func (c *Controller) repairUnobserved(ctx context.Context, cycle *Cycle, failure error) error {
	rollout, err := c.Southbound.PrepareRepair(ctx, c.Telemetry.Network())
	if ctx.Err() != nil || err == nil && len(rollout.Waves) == 0 {
		return failure
	} else if err != nil {
		return fmt.Errorf("%w; looking for loops failed too: %w", failure, err)
	}
	if cycle.Rollout = rollout; c.Mode == DryRun {
		return failure
	}
	if err := c.send(ctx, rollout); err != nil {
		return fmt.Errorf("%w; repairing a loop failed too: %w", failure, err)
	}
	cycle.Applied = true
	return failure
}

// forecast fills in what is predicted before and after a plan.
func (c *Controller) forecast(s *twin.Snapshot, plan *twin.Plan) {
	plan.Before, plan.After = predict(c.Predictor, s, plan, " before the repair"), predict(c.Predictor, plan.Apply(s), plan, " after the repair")
}

// predict falls back on loads alone, and warns in the plan if it does.
func predict(predictor Predictor, s *twin.Snapshot, plan *twin.Plan, when string) twin.Summary {
	forecast, err := predictor.Predict(s)
	if err != nil {
		plan.Warnings = append(plan.Warnings, "delay and loss"+when+" are not known: "+err.Error())
		forecast = new(twin.Forecast)
		forecast.Reset(s, s.Loads())
	}
	return forecast.Summary
}
