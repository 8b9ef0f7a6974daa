package controller

import (
	"context"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/twin"
)

// Vetted returns a planner that is believed only in what it wants done, unless it is the built-in one. A rollback restores what a plan
// says was there, verification goes by its forecast, and a repair skips checks, so none of those is left to a program's own planner.
func Vetted(planner Planner, predictor Predictor) Planner {
	if _, builtIn := planner.(*policy.Planner); builtIn {
		return planner
	}
	return vetted{planner, predictor}
}

type vetted struct {
	planner   Planner
	predictor Predictor
}

func (v vetted) Plan(ctx context.Context, s *twin.Snapshot) (*twin.Plan, error) {
	wanted, err := v.planner.Plan(ctx, s)
	if err != nil {
		return nil, err
	}
	if wanted == nil {
		wanted = new(twin.Plan)
	}
	after, err := resultOf(wanted, s)
	if err != nil {
		return nil, fmt.Errorf("the plan does not fit the network: %w", err)
	}
	plan := twin.Diff(s, after)
	plan.Reason, plan.Warnings = wanted.Reason, slices.Clone(wanted.Warnings)
	for i := range plan.Routes {
		plan.Routes[i].After = slices.Clone(plan.Routes[i].After)
	}
	for i := range plan.Detours {
		plan.Detours[i].After = clonePaths(plan.Detours[i].After)
	}
	if twin.Check(after) == nil {
		plan.Exposures, err = failure.Exposures(ctx, after)
		if err != nil {
			return nil, err
		}
	}
	plan.Before, err = v.forecast(s)
	plan.After = plan.Before
	if err == nil && plan.Changes() > 0 {
		plan.After, err = v.forecast(after)
	}
	return plan, err
}

func clonePaths(paths []twin.DetourPath) []twin.DetourPath {
	paths = slices.Clone(paths)
	for i := range paths {
		paths[i].Via = slices.Clone(paths[i].Via)
	}
	return paths
}

func (v vetted) forecast(s *twin.Snapshot) (twin.Summary, error) {
	forecast, err := v.predictor.Predict(s)
	if err != nil {
		return twin.Summary{}, fmt.Errorf("forecasting: %w", err)
	}
	return withComingPeak(forecast.Summary, s), nil
}

// resultOf leaves loops to the check against the devices, whose refusal is recorded.
func resultOf(plan *twin.Plan, s *twin.Snapshot) (*twin.Snapshot, error) {
	for _, change := range plan.Queues {
		if change.Link < 0 || int(change.Link) >= len(s.Links) {
			return nil, fmt.Errorf("there is no link %d", change.Link)
		}
		switch link := &s.Links[change.Link]; {
		case len(change.After) != len(link.Queues):
			return nil, fmt.Errorf("link %q has %d queues, not %d", link.Name, len(link.Queues), len(change.After))
		case link.FixedWeights && !slices.Equal(change.After, link.Weights()):
			return nil, fmt.Errorf("the queue weights of link %q are fixed", link.Name)
		}
	}
	after := plan.Apply(s)
	// A destination never has both, and a detour would hide the new routes from the traffic that it catches.
	after.Detours = slices.DeleteFunc(after.Detours, func(d twin.Detour) bool {
		return slices.ContainsFunc(plan.Routes, func(c twin.RouteChange) bool { return c.To == d.To && len(c.After) > 0 })
	})
	return after, after.Validate()
}
