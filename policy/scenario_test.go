package policy

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

// varying gives a network some scenarios, in which each flow has a factor from a half to one and a half.
func varying(s *twin.Snapshot, scenarios int, random *rand.Rand) *twin.Snapshot {
	s = scaled(s, 1)
	for range scenarios {
		s.Scenarios = append(s.Scenarios, twin.Scenario{Weight: 0.5 + random.Float64()})
		for i := range s.Flows {
			s.Flows[i].Factors = append(s.Flows[i].Factors, 0.5+random.Float32())
		}
	}
	return s
}

func TestScenarioLoadsAndCostAgreeWithTheTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 6 {
		network := varying(withWaypoints(synth.Backbone(4004, i, 5, 8)), 5, random)
		planner := plannerWith(t, func(o *Options) { o.TargetUtilization = 0.7 * float64(i%2) })
		s := newDetourSearch(newDetourProblem(network, &planner.options, nil), planner.predictor)
		for range 3 * len(s.pairs) {
			at := spot{random.IntN(len(s.pairs)), random.IntN(s.classes + 1)}
			next := randomSplit(s.detourProblem, &s.pairs[at.pair], random)
			tried := s.cost(at, next)
			s.set(at, next)
			// A trial cannot see a peak fall by more than a third.
			if s.meter.cost > tried+1e-6*max(1, tried) {
				t.Fatalf("network %d: a change was to cost %g, and costs %g", i, tried, s.meter.cost)
			}
		}
		if want, got := s.plan().Apply(network).ComingPeak().Mean, s.typicalPeak(); !near(got, want, 1e-5) {
			t.Errorf("network %d: the search has a mean peak of %g, and the twin %g", i, got, want)
		}
		running := s.meter.cost
		s.measure(s.outlook)
		if !near(running, s.meter.cost, 1e-4) {
			t.Errorf("network %d: the running cost is %g, and measured anew %g", i, running, s.meter.cost)
		}
	}
}

// Two flows from A burst in turn. For the expected traffic each may as well keep its own link.
func TestAPlanHedgesAgainstBursts(t *testing.T) {
	s := triangle(0.5)
	s.Flows = append(s.Flows, s.Flows[0])
	s.Flows[1].To = 2
	for i := range s.Links {
		if i >= 4 {
			s.Links[i].Capacity *= 10
		}
	}
	if plan := planWith(t, plannerWith(t, leastPeakOnly), s); plan.Changes() > 0 {
		t.Fatalf("with no scenarios, the plan is %+v", plan)
	}
	s.Scenarios = slices.Repeat([]twin.Scenario{{Weight: 1}}, 2)
	s.Flows[0].Factors, s.Flows[1].Factors = []float32{1.8, 0.2}, []float32{0.2, 1.8}
	plan := planWith(t, plannerWith(t, leastPeakOnly), s)
	if !near(plan.Before.ComingPeak.Mean, 0.9, 1e-6) || plan.After.ComingPeak.High > 0.52 || !strings.Contains(plan.Reason, "may reach 90%") {
		t.Errorf("want both flows spread over both links, got %+v", plan)
	}
}

func TestAPeakToComeIsPlannedForAndARareOneIsNot(t *testing.T) {
	withPeak := func(weight float64) *twin.Snapshot {
		s := triangle(0.4)
		s.Scenarios = []twin.Scenario{{Weight: 1 - weight}, {Weight: weight, Lead: 1800}}
		s.Flows[0].Factors = []float32{1, 3}
		return s
	}
	if plan := planWith(t, plannerWith(t, nil), withPeak(0.05)); plan.Changes() > 0 {
		t.Errorf("for a rare peak, the plan is %+v", plan)
	}
	for _, set := range []func(*Options){nil, func(o *Options) { o.Steer, o.SurviveFailures = SteerRoutes, false }} {
		s, planner := withPeak(0.3), plannerWith(t, set)
		plan := planWith(t, planner, s)
		if plan.After.ComingPeak.High > 0.7 || set == nil && !strings.Contains(plan.Reason, "120% in about 30 minutes") {
			t.Errorf("steering by %v, the plan is %+v", planner.options.Steer, plan)
		}
		if next := planWith(t, planner, plan.Apply(s)); next.Changes() > 0 {
			t.Errorf("before the peak has come, the next plan is %+v", next)
		}
		if past := planWith(t, planner, plan.Apply(s).WithoutScenarios()); past.Changes() != plan.Changes() {
			t.Errorf("once it is over, the plan is %+v", past)
		}
	}
}

func TestScenariosOfNoTrafficLeaveNothingInstalled(t *testing.T) {
	s := varying(triangle(1.4), 3, rand.New(rand.NewPCG(1, 1)))
	for _, set := range []func(*Options){nil, leastPeakOnly} {
		idle := scaled(planWith(t, plannerWith(t, set), s).Apply(s), 0)
		if left := planWith(t, plannerWith(t, set), idle).Apply(idle).Detours; len(idle.Detours) == 0 || len(left) > 0 {
			t.Errorf("of %v, %v are left", idle.Detours, left)
		}
	}
}
