// Package whatif asks a twin what would happen after any mix of failures, maintenance, growth and changes to links.
// It ranks all single failures by harm, and finds the hours in which some work is safe. It never touches a device.
package whatif

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/failure"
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
	// PlannerFor returns a planner that aims at a target, as things stand or through any single failure. Only a study of capacity needs it.
	PlannerFor func(target float64, resilient bool) (Planner, error)
	// Target is the utilisation that the operator wants no link to pass, or 0. It serves where a question names none.
	Target float64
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
	// AddedLinks has both directions of each new connection.
	AddedLinks []AddedLink `json:"added_links"`

	plan *twin.Plan
}

// AddedLink is a link that only the scenario has.
type AddedLink struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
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
	s = Unpinned(s, a.Unsteered)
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
	without.own, with.own = after.Own, after.Own
	during := e.awaitingFailure(s, after)
	err = cmp.Or(
		now.addWorstFailure(ctx, s, failure.Singles),
		without.addWorstFailure(ctx, during, e.nextFailures),
		with.addWorstFailure(ctx, plan.Apply(during), e.nextFailures),
	)
	if err != nil {
		return nil, err
	}
	warnings := merged(e.assumptions(s, after), e.undrained(with.network), report.Stranded(with.network),
		now.Warnings, without.Warnings, with.Warnings, plan.Warnings)
	plan.Before, plan.After, plan.Warnings = without.Summary, with.Summary, nil
	return &Answer{
		Now: now.outcome(now), WithoutPlan: without.outcome(now), WithPlan: with.outcome(now),
		Changes: journal.Changes(after.Snapshot, plan), Reason: plan.Reason, Warnings: warnings,
		AddedLinks: AddedLinks(s, after.Snapshot), plan: plan,
	}, nil
}

// addWorstFailure gives a state the worst failure that could come on top of it, unless the network is too large.
// stated is the state's network before its traffic has moved to other exits.
func (st state) addWorstFailure(ctx context.Context, stated *twin.Snapshot, list func(*twin.Snapshot) []failure.Failure) (err error) {
	st.WorstFailure, err = failure.WorstOf(ctx, stated, list, failure.Quick)
	if errors.Is(err, failure.ErrTooLarge) {
		return nil
	}
	return err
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
	return state{Forecast: result, network: s, was: was}, nil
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
