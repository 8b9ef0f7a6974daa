package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// plan asks the planner, unless the twin is known to be wrong. It gives up if the network changes meanwhile, since a repair may be due.
func (c *Controller) plan(ctx context.Context, s *twin.Snapshot, cycle *Cycle) (*twin.Plan, error) {
	observation := cycle.Observation
	ahead := c.Lookahead != nil && s.HasTimetable()
	if doubt := c.doubt(observation); doubt != "" && !ahead {
		return c.hold(s, cycle, doubt), nil
	} else if doubt != "" {
		// A link ends on time whether or not the twin is trusted.
		plan, err := c.Lookahead.Plan(ctx, nil, c.Predictor, s, observation.Unsteered)
		if cycle.Held = true; err == nil {
			plan.Reason = strings.TrimPrefix(plan.Reason+"; "+doubt, "; ")
		}
		return plan, err
	}
	planning, stop := c.Telemetry.UntilChanged(ctx)
	defer stop()
	var plan *twin.Plan
	var err error
	if ahead {
		plan, err = c.Lookahead.Plan(planning, c.Planner, c.Predictor, s, observation.Unsteered)
	} else {
		plan, err = c.Planner.Plan(planning, s)
	}
	if errors.Is(context.Cause(planning), telemetry.ErrChanged) {
		return c.hold(s, cycle, "the network changed while the plan was being made"), nil
	} else if err != nil {
		return nil, err
	}
	// Their traffic is pinned, so a planner sees no harm in taking their routes out.
	plan.Routes = slices.DeleteFunc(plan.Routes, func(change twin.RouteChange) bool { return slices.Contains(observation.Unsteered, change.To) })
	return plan, nil
}

// doubt says why the twin cannot be trusted, or returns "".
func (c *Controller) doubt(o *telemetry.Observation) string {
	if c.undiscovered != nil {
		return c.undiscovered.Error()
	} else if len(o.Disagreements) > 0 {
		return describeDisagreements(o)
	}
	return ""
}

func (c *Controller) hold(s *twin.Snapshot, cycle *Cycle, reason string) *twin.Plan {
	cycle.Held = true
	plan := &twin.Plan{Reason: reason}
	plan.Before = predict(c.Predictor, s, plan, "")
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
