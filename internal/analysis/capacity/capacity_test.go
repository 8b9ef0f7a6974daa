package capacity

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// realOptions plan as the command does.
func realOptions(steering Steering) Options {
	forecaster, actors := predictor.New(must(predictor.Shipped())), must(policy.Shipped())
	return Options{Target: 0.7, Steering: steering, Plan: func(ctx context.Context, s *twin.Snapshot, goal Goal) (*twin.Plan, error) {
		o := policy.DefaultOptions()
		o.TargetUtilization = goal.Target
		if goal.Resilient {
			o.Objective = policy.Resilient
		}
		return policy.NewPlanner(actors, forecaster, o).Plan(ctx, s)
	}}
}

// loadsOnly forecasts nothing but utilisation, which is all that these tests ask of a ranking.
type loadsOnly struct{}

func (loadsOnly) Predict(s *twin.Snapshot) (*twin.Forecast, error) {
	var f twin.Forecast
	f.Reset(s, s.Loads())
	return &f, nil
}

// rankedPeak is the highest peak in the ranking of failures, of a network that has been through its file.
func rankedPeak(t *testing.T, s *twin.Snapshot) float64 {
	read := must(twin.Decode("n.json", must(twin.Encode("n.json", s))))
	ranking := must(whatif.Asker{Predictor: loadsOnly{}}.Rank(t.Context(), read, nil))
	peak := ranking.Now.PeakUtilization
	for _, f := range ranking.Failures {
		peak = max(peak, f.PeakUtilization)
	}
	return peak
}

// replannedPeak is the highest peak when each failure that needs one gets a plan.
func replannedPeak(t *testing.T, s *twin.Snapshot, o Options) (peak float64) {
	for _, f := range append(failure.Singles(s), failure.Failure{}) {
		after := f.Apply(s).Snapshot
		if must(loadsOnly{}.Predict(after)).PeakUtilization > o.Target+1e-8 {
			after = must(o.Plan(t.Context(), after, Goal{Target: o.Target})).Apply(after)
		}
		peak = max(peak, must(loadsOnly{}.Predict(after)).PeakUtilization)
	}
	return peak
}

// undone returns a network with an upgrade left out, or with one step of it.
func undone(s *twin.Snapshot, u Upgrade, whole bool) *twin.Snapshot {
	less := s.WithLinkDown()
	for _, d := range []*Direction{&u.Direction, u.Reverse} {
		if d == nil {
			continue
		}
		id, _ := s.LinkNamed(d.Link)
		link := &less.Links[id]
		switch {
		case whole:
			link.Capacity, link.Members = d.Capacity, d.Members
		case d.Members > 0:
			link.Capacity -= d.Capacity / twin.BitsPerSecond(d.Members)
			link.Members--
		default:
			link.Capacity -= usualStep(d.Capacity)
		}
	}
	return less
}

func expectEnoughAndNoMore(t *testing.T, what string, a Advice, target float64, peakOf func(*twin.Snapshot) float64) {
	t.Helper()
	peak := peakOf(a.Network)
	if peak > target+1e-8 || math.Abs(peak-a.Upgraded.Utilization) > 1e-8 {
		t.Errorf("%s: the upgrades leave a peak of %g, and promise %g", what, peak, a.Upgraded.Utilization)
	}
	for _, u := range a.Upgrades {
		for _, whole := range []bool{true, false} {
			if peakOf(undone(a.Network, u, whole)) <= target {
				t.Errorf("%s: %s (%s) can do with less; all of it: %v", what, u.Link, u.Change(), whole)
			}
		}
	}
}

// built draws a backbone with bundles, risks, exits, and now and then a one-way link.
func built(index int) *twin.Snapshot {
	d := rand.New(rand.NewPCG(4, uint64(index)))
	s := synth.Backbone(4, index, 5, 8)
	for id, connection := range s.Connections() {
		if connection.Link != twin.LinkID(id) {
			continue
		}
		members := d.IntN(5)
		for _, link := range connection.Links() {
			// One direction may leave its members unsaid.
			if d.IntN(8) > 0 {
				s.Links[link].Members = members
			}
		}
		if d.IntN(4) == 0 {
			s.Links[id].Risks = []string{fmt.Sprint("duct", d.IntN(2))}
		}
	}
	if index%3 == 0 {
		oneWay := s.Links[d.IntN(len(s.Links))]
		oneWay.Name = "one-way"
		s.Links = append(s.Links, oneWay)
	}
	scale := (0.4 + 0.5*d.Float64()) / peakNow(s, nothing).Utilization
	for i := range s.Flows {
		flow, exit := &s.Flows[i], twin.NodeID(d.IntN(3*len(s.Nodes)))
		flow.Rate *= twin.BitsPerSecond(scale)
		if int(exit) < len(s.Nodes) && exit != flow.To && exit != flow.From {
			flow.Exits = []twin.NodeID{exit}
		}
	}
	return s
}

func TestTheUpgradesPassTheRankingAndNoneCanBeLeftOut(t *testing.T) {
	t.Parallel()
	o, upgrades, savings := realOptions(Hold), 0, 0
	for index := range 8 {
		study := must(Advise(t.Context(), built(index), o))
		ranked := func(s *twin.Snapshot) float64 { return rankedPeak(t, s) }
		expectEnoughAndNoMore(t, fmt.Sprint(index, " without"), study.Without, o.Target, ranked)
		expectEnoughAndNoMore(t, fmt.Sprint(index, " with"), study.With, o.Target, ranked)
		if study.Saved < 0 || len(study.Without.Network.Detours) > 0 {
			t.Errorf("%d: saved %v, against a network with %d detours", index, study.Saved, len(study.Without.Network.Detours))
		}
		upgrades += len(study.With.Upgrades)
		if study.Saved > 0 {
			savings++
		}
	}
	if upgrades < 8 || savings < 2 {
		t.Errorf("only %d upgrades were tried, and steering saved on %d networks", upgrades, savings)
	}
}

func TestTheUpgradesForNewPlansAreEnoughAndNoneCanBeLeftOut(t *testing.T) {
	t.Parallel()
	o := realOptions(Replan)
	study := must(Advise(t.Context(), must(twin.ReadFile("../../../examples/backbone.yaml")), o))
	expectEnoughAndNoMore(t, "with", study.With, o.Target, func(s *twin.Snapshot) float64 { return replannedPeak(t, s, o) })
	until := rankedPeak(t, study.With.Network)
	if study.Saved <= 0 || len(study.With.Upgrades) == 0 || math.Abs(until-study.With.UntilReplanned.Utilization) > 1e-8 {
		t.Errorf("saved %v; the ranking has %g before a new plan, and the study %+v", study.Saved, until, study.With.UntilReplanned)
	}
}

func TestTheUpgradesOfTwentyNodesPassTheRankingAndNoneCanBeLeftOut(t *testing.T) {
	t.Parallel()
	s, err := twin.ReadFile("../../../../shared/cases/plans/backbone-20.yaml")
	if errors.Is(err, os.ErrNotExist) {
		t.Skip("../shared is absent")
	}
	o := realOptions(Hold)
	o.MaxPlans = 3
	study := must(Advise(t.Context(), must(s, err), o))
	ranked := func(s *twin.Snapshot) float64 { return rankedPeak(t, s) }
	expectEnoughAndNoMore(t, "without", study.Without, o.Target, ranked)
	expectEnoughAndNoMore(t, "with", study.With, o.Target, ranked)
	if study.Saved <= 0 {
		t.Error("steering saves nothing")
	}
}

func TestTrafficGrownByWhatIsLeftMeetsTheTarget(t *testing.T) {
	for index := range 10 {
		s := built(index)
		a := must(Advise(t.Context(), s, planless())).Without
		grown := func(by *float64) *twin.Snapshot {
			changed, _, err := whatif.Scenario{Scale: 1 + *by}.Changed(s)
			return must(changed, err)
		}
		got := []float64{
			must(loadsOnly{}.Predict(grown(a.Intact.ToTarget))).PeakUtilization,
			rankedPeak(t, grown(a.AnyFailure.ToTarget)), rankedPeak(t, grown(a.AnyFailure.ToFull)),
		}
		if !slices.EqualFunc(got, []float64{0.7, 0.7, 1}, func(a, b float64) bool { return math.Abs(a-b) < 1e-8 }) {
			t.Errorf("%d: peaks of %v", index, got)
		}
	}
}

func planless() Options {
	return Options{Target: 0.7, Steering: Hold, Plan: func(context.Context, *twin.Snapshot, Goal) (*twin.Plan, error) { return new(twin.Plan), nil }}
}

// triangle sends 150G over a bundle of 2 x 100G. The other way has single links, and the stub hangs on C.
const triangle = `
version: 1
nodes: [{name: A}, {name: B}, {name: C}, {name: stub}]
links:
  - {name: =A-B, from: A, to: B, capacity_bps: 200e9, members: 2}
  - {name: B-A, from: B, to: A, capacity_bps: 200e9, members: 2}
  - {name: A-C, from: A, to: C, capacity_bps: 40e9}
  - {name: C-A, from: C, to: A, capacity_bps: 2.5e9}
  - {name: C-B, from: C, to: B, capacity_bps: 400e9}
  - {name: C-stub, from: C, to: stub, capacity_bps: 10e9}
flows:
  - {from: A, to: B, rate_bps: 150e9}
  - {from: C, to: stub, rate_bps: 7e9}
`

func TestACaseWorkedByHand(t *testing.T) {
	study := must(Advise(t.Context(), must(twin.Decode("n.yaml", []byte(triangle))), planless()))
	var got []string
	for _, u := range study.Without.Upgrades {
		got = append(got, fmt.Sprintf("%s: %s; %v", u.Link, u.Change(), u.WorstFailure))
	}
	// 150G needs 215G, and the bundle must have that with a member gone. The stub is exactly at the target.
	want := []string{"A-C: to 220 Gbit/s, back to 47.5 Gbit/s; link =A-B", "=A-B: add 2 members; member =A-B"}
	if !slices.Equal(got, want) || study.Without.Added != 380e9 || study.Saved != 0 {
		t.Errorf("got %q, which adds %v and saves %v", got, study.Without.Added, study.Saved)
	}
	if len(study.Cuts) != 1 || study.Cuts[0].Name != "C-stub" || study.Cuts[0].Unrouted != 7e9 {
		t.Errorf("cuts: %+v", study.Cuts)
	}
	var out bytes.Buffer
	if err := study.Write(&out, report.FormatCSV); err != nil {
		t.Fatal(err)
	}
	cells := slices.Concat(must(csv.NewReader(&out).ReadAll())...)
	if slices.Contains(cells, "=A-B") || !slices.Contains(cells, report.Cell("=A-B")) {
		t.Errorf("a spreadsheet would run a name in %q", cells)
	}
}

func TestAPlanThatDropsTrafficSavesNothing(t *testing.T) {
	s := must(twin.Decode("n.yaml", []byte(strings.Replace(triangle, "40e9", "200e9", 1))))
	o := planless()
	o.Plan = func(_ context.Context, s *twin.Snapshot, _ Goal) (*twin.Plan, error) {
		// A's traffic goes through C, which sends it back once its link to B has failed.
		return twin.Diff(s, s.WithRoutes([]twin.Route{{Node: 0, To: 1, NextHops: []twin.NextHop{{Link: 2, Weight: 1}}}})), nil
	}
	study := must(Advise(t.Context(), s, o))
	if study.Saved != 0 || len(study.With.Network.Routes) > 0 {
		t.Errorf("saved %v with %v", study.Saved, study.With.Network.Routes)
	}
}

func TestASearchThatRunsOutOfPlansSaysSo(t *testing.T) {
	for _, steering := range []Steering{Hold, Replan} {
		o := planless()
		o.Steering, o.MaxPlans = steering, 1
		study := must(Advise(t.Context(), must(twin.Decode("n.yaml", []byte(triangle))), o))
		if study.Plans != 1 || study.Complete || !strings.Contains(fmt.Sprint(study.Warnings), "stopped after 1 plan") {
			t.Errorf("%s: %d plans, and %q", steering, study.Plans, study.Warnings)
		}
	}
}

func TestTheUsualStepIsAPort(t *testing.T) {
	steps := map[twin.BitsPerSecond]twin.BitsPerSecond{
		100e9: 100e9, 800e9: 100e9, 3200e9: 400e9, 40e9: 10e9, 25e9: 25e9, 2.5e9: 2.5e9, 155.52e6: 155.52e6, 300e6: 100e6,
	}
	for capacity, want := range steps {
		if got := usualStep(capacity); got != want {
			t.Errorf("%v grows by %v, want %v", capacity, got, want)
		}
	}
}

func TestUpgradesPastALimitAreTheQuestionsFault(t *testing.T) {
	s := must(twin.Decode("triangle.yaml", []byte(strings.Replace(triangle, "150e9", "150e12", 1))))
	if _, err := Advise(t.Context(), s, planless()); !errors.Is(err, whatif.ErrScenario) {
		t.Error(err)
	}
}
