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
	d := c.decide(KindPlan, nil, nil, cycle)
	switch {
	case ctx.Err() != nil:
		return failure
	case err != nil:
		failure = fmt.Errorf("%w; looking for loops failed too: %w", failure, err)
		fallthrough
	case len(rollout.Waves) == 0:
		d.Outcome, d.Guard, d.Note = Refused, GuardTelemetry, failure.Error()
		cycle.Decision, _ = c.note(ctx, d, nil)
		return failure
	}
	d.Kind, d.Reason, cycle.Decision = KindRepair, "telemetry failed, and the devices that answer hold routes that loop", d
	if cycle.Rollout = rollout; c.Mode == DryRun {
		d.Outcome = Proposed
		cycle.Decision, _ = c.note(ctx, d, nil)
		return failure
	}
	err = c.send(ctx, rollout, d, nil)
	_ = c.settle(ctx, nil, d, &job{kind: KindRepair}, err)
	if cycle.Applied = err == nil; err != nil {
		return fmt.Errorf("%w; repairing a loop failed too: %w", failure, err)
	}
	return failure
}

// forecast fills in what is predicted before and after a plan.
func (c *Controller) forecast(s *twin.Snapshot, plan *twin.Plan, what string) {
	plan.Before, plan.After = predict(c.Predictor, s, plan, " before the "+what), predict(c.Predictor, plan.Apply(s), plan, " after the "+what)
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
