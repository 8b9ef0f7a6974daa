// Package whatif asks a twin what would happen after any mix of failures, maintenance, growth and changes to links.
// It ranks all single failures by harm, and finds the hours in which some work is safe. It never touches a device.
package whatif

import (
	"context"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// Predictor forecasts a snapshot. Each forecast is the caller's to keep.
type Predictor interface {
	Predict(*twin.Snapshot) (*twin.Forecast, error)
}

// Planner decides what to change.
type Planner interface {
	Plan(context.Context, *twin.Snapshot) (*twin.Plan, error)
}

// Asker answers questions. It calls its predictor and its planner one at a time.
type Asker struct {
	Predictor Predictor
	// NewPlanner returns a planner that drains these links, each in its one direction, besides any of the user's own.
	// A ranking needs it only for a drain.
	NewPlanner func(drain []string) Planner
	// Unsteered lists the destinations whose routes and detours only a repair may change.
	Unsteered []twin.NodeID
}

// Answer is how the network fares now, and in a scenario without and with a new plan.
type Answer struct {
	Now         Outcome `json:"now"`
	WithoutPlan Outcome `json:"without_plan"`
	WithPlan    Outcome `json:"with_plan"`
	// Changes lead from WithoutPlan to WithPlan: the repair, if one is needed, and the plan after it.
	Changes  []journal.Change `json:"changes"`
	Reason   string           `json:"reason"`
	Warnings []string         `json:"warnings"`

	plan *twin.Plan
}

// Ask answers one scenario.
func (a Asker) Ask(ctx context.Context, s *twin.Snapshot, scenario Scenario) (*Answer, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	e, err := scenario.resolve(s)
	if err != nil {
		return nil, err
	}
	s = unpinned(s, a.Unsteered)
	now, err := a.present(ctx, e.before(s))
	if err != nil {
		return nil, err
	}
	after := e.apply(s)
	if err := withinLimits(after.Snapshot); err != nil {
		return nil, err
	}
	without, err := a.forecast(ctx, after.Snapshot, after.FlowWas)
	if err != nil {
		return nil, err
	}
	plan, err := a.plan(ctx, after.Snapshot, e)
	if err != nil {
		return nil, err
	}
	with := without
	if plan.Changes() > 0 {
		if with, err = a.forecast(ctx, plan.Apply(after.Snapshot), after.FlowWas); err != nil {
			return nil, err
		}
	}
	for _, st := range []state{now, without, with} {
		st.ComingPeak = st.network.ComingPeak()
	}
	warnings := merged(e.assumptions(s, after), e.undrained(with.network), report.Stranded(with.network),
		now.Warnings, without.Warnings, with.Warnings, plan.Warnings)
	plan.Before, plan.After, plan.Warnings = without.Summary, with.Summary, nil
	return &Answer{
		Now: now.outcome(now), WithoutPlan: without.outcome(now), WithPlan: with.outcome(now),
		Changes: journal.Changes(after.Snapshot, plan), Reason: plan.Reason, Warnings: warnings, plan: plan,
	}, nil
}

// present forecasts the network as it stands.
func (a Asker) present(ctx context.Context, s *twin.Snapshot) (state, error) {
	same := make([]int, len(s.Flows))
	for i := range same {
		same[i] = i
	}
	return a.forecast(ctx, s.WithExitsTaken(), same)
}

func (a Asker) forecast(ctx context.Context, s *twin.Snapshot, was []int) (state, error) {
	if err := ctx.Err(); err != nil {
		return state{}, err
	}
	result, err := a.Predictor.Predict(s)
	if err != nil {
		return state{}, fmt.Errorf("forecasting: %w", err)
	}
	return state{result, s, was}, nil
}

// nodeNames is never nil.
func nodeNames(s *twin.Snapshot, ids []twin.NodeID) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = s.Nodes[id].Name
	}
	return names
}

// merged joins lists and drops repeats. It is never nil.
func merged(lists ...[]string) []string {
	all := []string{}
	for _, text := range slices.Concat(lists...) {
		if !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return all
}
