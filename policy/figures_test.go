package policy

import (
	"context"
	"encoding/csv"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

var (
	figures    = flag.Bool("figures", false, "measure the figures of docs/reference/benchmarks.md in full, which takes minutes")
	judgedLoad = flag.Float64("load", 0.9, "scale those networks' traffic until the least possible peak is this, as REPETITA does")
	judgedSeed = flag.Uint64("networks", 7000, "draw the networks that the simulator judges from this seed")
	eachCase   = flag.Bool("each", false, "log the figures of each case")
	modelPath  = flag.String("policy", "", "test this model in place of the built-in one")
	besidePath = flag.String("beside", "", "also measure this model on the unseen constellations")
)

func quickOrFull(quick, full int) int {
	if *figures {
		return full
	}
	return quick
}

func testModel(t testing.TB) *Model {
	t.Helper()
	model, err := Shipped()
	if *modelPath != "" {
		model, err = Load(*modelPath)
	}
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func testPredictor(t testing.TB) *predictor.Predictor {
	t.Helper()
	model, err := predictor.Shipped()
	if err != nil {
		t.Fatal(err)
	}
	return predictor.New(model)
}

func planWith(t testing.TB, planner *Planner, s *twin.Snapshot) *twin.Plan {
	t.Helper()
	plan, err := planner.Plan(context.Background(), s)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// publicData returns the path of a file of real data, which is kept beside the repository.
func publicData(t testing.TB, name ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{"..", "..", "shared", "data"}, name...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the public data is not beside the repository: %v", err)
	}
	return path
}

type repetitaCase struct {
	name    string
	network *twin.Snapshot
	optimum float64
	// ruleSteps is the length of a hand-set rule's episode.
	ruleSteps int
}

func readTable(t testing.TB, name ...string) [][]string {
	t.Helper()
	file, err := os.Open(publicData(t, name...))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func repetitaCases(t testing.TB, minNodes, maxNodes int) (cases []repetitaCase) {
	t.Helper()
	var err error
	for _, row := range readTable(t, "repetita", "optimum.tsv")[1:] {
		if nodes, _ := strconv.Atoi(row[2]); nodes < minNodes || nodes > maxNodes {
			continue
		}
		c := repetitaCase{name: row[1]}
		c.optimum, _ = strconv.ParseFloat(row[6], 64)
		if c.network, err = importer.ReadNetwork(publicData(t, "repetita", row[0]+".graph")); err == nil {
			c.network, err = importer.ReadDemands(publicData(t, "repetita", row[1]), c.network)
		}
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func withSplit(s *twin.Snapshot, split twin.Split) *twin.Snapshot {
	changed := *s
	changed.Nodes = slices.Clone(s.Nodes)
	for i := range changed.Nodes {
		changed.Nodes[i].Split = split
	}
	return &changed
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// priceRule is a pricing with no learning in it.
func priceRule(rule func(link []float32) float64) func(priceState) []float32 {
	return func(state priceState) []float32 {
		actions := make([]float32, state.Rows)
		for i := range actions {
			actions[i] = float32(min(max(rule(state.Row(i)), -1), 1))
		}
		return actions
	}
}

// exponentialRule prices a link at exp(sharpness·utilisation/peak)/capacity, the gradient of a soft maximum.
func exponentialRule(sharpness float64) func(priceState) []float32 {
	return priceRule(func(link []float32) float64 { return 1 + sharpness*(float64(link[priceOfPeak])-1)/2/priceRange })
}

func randomPrices() func(priceState) []float32 {
	random := rand.New(rand.NewPCG(1, 1))
	return priceRule(func([]float32) float64 { return 2*random.Float64() - 1 })
}

// leastPeakOnly seeks the least peak with whatever the nodes can do.
func leastPeakOnly(o *Options) { o.TargetUtilization = 0 }

// freeRoutes seeks it with routes, whether or not they survive a failure.
func freeRoutes(o *Options) { o.Steer, o.TargetUtilization, o.SurviveFailures = SteerRoutes, 0, false }

// overOptimum holds a figure for each case.
type overOptimum struct{ peak, steered []float64 }

func planCases(t *testing.T, planner *Planner, cases []repetitaCase, split twin.Split) (r overOptimum) {
	for _, c := range cases {
		s := planner.options.Steer.Assumed(withSplit(c.network, split))
		start := processorTime(t)
		plan := planWith(t, planner, s)
		if len(plan.Exposures) > 0 && planner.options.SurviveFailures {
			t.Errorf("%s is exposed to %v", c.name, plan.Exposures)
		}
		r.peak = append(r.peak, peakOf(plan.Apply(s))/c.optimum)
		r.steered = append(r.steered, float64(plan.Changes())/float64(len(s.Nodes)*(len(s.Nodes)-1)))
		if *eachCase {
			t.Logf("%-26s %.4f with %d changes in %.2f s", c.name, r.peak[len(r.peak)-1], plan.Changes(), (processorTime(t) - start).Seconds())
		}
	}
	return r
}

func (r overOptimum) String() string {
	return fmt.Sprintf("%s, changes for %.1f%% of pairs", describeRatios(r.peak), 100*median(r.steered))
}

func steering(steer Steering) func(*Options) {
	return func(o *Options) { o.Steer, o.TargetUtilization = steer, 0 }
}

func TestWaypointsComeNearTheOptimumOnRepetita(t *testing.T) {
	// No detours with one waypoint can come within 1.11 of this one's optimum.
	outOfReach := func(c repetitaCase) bool { return c.name == "Iij.0001.demands" }
	cases := slices.DeleteFunc(repetitaCases(t, 0, quickOrFull(27, 1000)), outOfReach)
	for _, want := range []struct {
		split         twin.Split
		median, worst float64
	}{{twin.SplitWeighted, 1.01, 1.06}, {twin.SplitEven, 1.03, 1.15}} {
		r := planCases(t, plannerWith(t, steering(SteerWaypoints)), cases, want.split)
		t.Logf("%d cases, %v: %v", len(cases), want.split, r)
		if median(r.peak) > want.median || slices.Max(r.peak) > want.worst {
			t.Errorf("%v: want a median of at most %g and a worst of at most %g", want.split, want.median, want.worst)
		}
	}
}

func TestFreeRoutesComeNearTheOptimumOnRepetita(t *testing.T) {
	r := planCases(t, plannerWith(t, freeRoutes), repetitaCases(t, 0, quickOrFull(20, 1000)), twin.SplitWeighted)
	t.Log(r)
	if median(r.peak) > 1.02 || slices.Max(r.peak) > 1.10 {
		t.Error("want a median of at most 1.02 and a worst of at most 1.10")
	}
}

// steeringCases returns the cases that have a figure in one column of steering.tsv, with those figures.
func steeringCases(t *testing.T, column string) (cases []repetitaCase, figures []float64) {
	rows, all := readTable(t, "repetita", "steering.tsv"), repetitaCases(t, 0, quickOrFull(27, 75))
	for _, row := range rows[1:] {
		figure, err := strconv.ParseFloat(row[slices.Index(rows[0], column)], 64)
		i := slices.IndexFunc(all, func(c repetitaCase) bool { return c.name == row[0]+".0000.demands" })
		if err == nil && i >= 0 {
			cases, figures = append(cases, all[i]), append(figures, figure)
		}
	}
	return cases, figures
}

func TestFirstHopsComeNearTheirOwnOptimum(t *testing.T) {
	cases, best := steeringCases(t, "first_hop")
	for i := range cases {
		cases[i].optimum *= best[i]
	}
	r := planCases(t, plannerWith(t, steering(SteerFirstHop)), cases, twin.SplitWeighted)
	t.Logf("%d cases: %v", len(cases), r)
	if median(r.peak) > 1.03 {
		t.Error("want a median of at most 1.03")
	}
}

func TestSafeRoutesDoAsWellAsALocalSearch(t *testing.T) {
	cases, reached := steeringCases(t, "safe_routes")
	r := planCases(t, plannerWith(t, steering(SteerRoutes)), cases, twin.SplitWeighted)
	t.Logf("%d cases: %v; the local search has %s", len(cases), r, describeRatios(reached))
	if median(r.peak) > median(reached)+0.03 {
		t.Error("want a median within 0.03 of the local search's")
	}
}

func TestATightTargetIsMetWithFewDetours(t *testing.T) {
	cases, best := steeringCases(t, "waypoints")
	_, needed := steeringCases(t, "detours")
	var ratios []float64
	met := 0
	for i, c := range cases {
		target := 1.02 * best[i] * c.optimum
		s := SteerWaypoints.Assumed(c.network)
		plan := planWith(t, plannerWith(t, func(o *Options) { o.TargetUtilization = target }), s)
		if plan.After.PeakUtilization <= target+1e-9 {
			met++
		}
		ratios = append(ratios, max(float64(plan.Changes()), 1)/max(needed[i], 1))
		if *eachCase {
			t.Logf("%-26s %.4f of the target with %d detours, beside %g", c.name, plan.After.PeakUtilization/target, plan.Changes(), needed[i])
		}
	}
	t.Logf("%d of %d meet the target; detours over the linear program's: %s", met, len(cases), describeRatios(ratios))
	if met < len(cases)*9/10 || median(ratios) > 1.5 {
		t.Error("want the target met, with a median of at most 1.5 times the detours")
	}
}
