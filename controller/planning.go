package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// plan asks the planner, unless the twin is known to be wrong. It gives up if the network changes meanwhile, since a repair may be due.
func (c *Controller) plan(ctx context.Context, s *twin.Snapshot, cycle *Cycle) (*twin.Plan, error) {
	observation := cycle.Observation
	if c.undiscovered != nil {
		return c.hold(s, cycle, c.undiscovered.Error()), nil
	}
	if len(observation.Disagreements) > 0 {
		return c.hold(s, cycle, describeDisagreements(observation)), nil
	}
	planning, stop := c.Telemetry.UntilChanged(ctx)
	defer stop()
	plan, err := c.Planner.Plan(planning, s)
	if errors.Is(context.Cause(planning), telemetry.ErrChanged) {
		return c.hold(s, cycle, "the network changed while the plan was being made"), nil
	} else if err != nil {
		return nil, err
	}
	// Their traffic is pinned, so a planner sees no harm in taking their routes out.
	plan.Routes = slices.DeleteFunc(plan.Routes, func(change twin.RouteChange) bool { return slices.Contains(observation.Unsteered, change.To) })
	return plan, nil
}

func (c *Controller) hold(s *twin.Snapshot, cycle *Cycle, reason string) *twin.Plan {
	cycle.Held = true
	plan := &twin.Plan{Reason: reason}
	plan.Before = c.predict(s, plan, "")
	plan.After = plan.Before
	return plan
}

func describeDisagreements(o *telemetry.Observation) string {
	worst := o.Disagreements[0]
	text := fmt.Sprintf("the twin disagrees with the counters: it puts %v on link %q, which is offered %v",
		worst.Expected, o.Snapshot.Links[worst.Link].Name, worst.Counted)
	if others := len(o.Disagreements) - 1; others > 0 {
		text += fmt.Sprintf(" (links besides: %d)", others)
	}
	return text
}
