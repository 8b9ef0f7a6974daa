package whatif

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

func TestTheRankingPutsLostTrafficFirst(t *testing.T) {
	r := must(newAsker().Rank(t.Context(), square("routes:"+longWay), nil))
	var got []string
	for _, f := range r.Failures {
		got = append(got, fmt.Sprint(f.Name, " ", f.Harm, f.Loops))
	}
	want := []string{"A-B 700 Mbit/s [D]", "B-D 700 Mbit/s [D]", "B 700 Mbit/s [D]", "C-D 0 bit/s []"}
	if last := r.Failures[len(r.Failures)-1]; !slices.Equal(got[:4], want) || last.Name != "D" || last.Own != 7e8 {
		t.Errorf("got %q", got)
	}
}

// scrambled has what makes screening hard: our routes, stated baselines, pins, parallel and one-way links, and links that are down.
func scrambled(index int) *twin.Snapshot {
	d := rand.New(rand.NewPCG(9, uint64(index)))
	s := synth.Backbone(9, index, 5, 12)
	s.Flows = slices.DeleteFunc(s.Flows, func(twin.Flow) bool { return d.IntN(4) > 0 })
	for n := range d.IntN(4) {
		extra := s.Links[d.IntN(len(s.Links))]
		extra.Name = fmt.Sprint("extra", n)
		s.Links = append(s.Links, extra)
	}
	for range 30 {
		l, to := twin.LinkID(d.IntN(len(s.Links))), twin.NodeID(d.IntN(len(s.Nodes)))
		route := twin.Route{Node: s.Links[l].From, To: to, NextHops: []twin.NextHop{{Link: l, Weight: 1}}}
		if other := twin.LinkID(d.IntN(len(s.Links))); s.Links[other].From == route.Node {
			route.NextHops = append(route.NextHops, twin.NextHop{Link: other, Weight: 1})
		}
		next := *s
		if d.IntN(4) == 0 {
			next.Baseline = append(slices.Clone(s.Baseline), route)
		} else {
			next.Routes = append(slices.Clone(s.Routes), route)
		}
		// Now and then a loop of ours is there from the start.
		if next.Validate() == nil && twin.Check(next.WithRoutes(nil)) == nil && (twin.Check(&next) == nil || index%5 == 0) {
			s = &next
		}
	}
	return s.WithPinned([]twin.NodeID{0, 1})
}

func (f *Failure) scenario() Scenario {
	if f.Kind == failure.Node {
		return Scenario{FailNodes: []string{f.Name}}
	}
	return Scenario{FailLinks: []string{f.Name}}
}

func TestTheRankingHasTheLoadsOfTheWholeNetwork(t *testing.T) {
	loops := 0
	for index := range 300 {
		s := scrambled(index)
		failures := failure.Singles(s)
		err := must(failure.NewLoads(t.Context(), s, failures)).Each(t.Context(), func(i int, o failure.Outcome) {
			c := score(s, &failures[i], o)
			after := must(c.scenario().resolve(s)).apply(s)
			loads := after.Loads()
			peak, _ := loads.Peak(s)
			harm := loads.Unrouted
			for l := range twin.LinkID(len(s.Links)) {
				harm += max(0, loads.Link(l)-s.Links[l].Capacity)
			}
			want := nodeNames(s, failure.Looping(after.Snapshot, after.Forwarding()))
			sameLoads := near(c.PeakUtilization, peak) && math.Abs(float64(c.Harm-harm)) <= 1 && near(float64(c.Own), float64(after.Own))
			if !sameLoads || !slices.Equal(c.Loops, want) {
				t.Errorf("network %d: ranked %+v, want peak %g, harm %v, own %v, loops %v", index, c.Failure, peak, harm, after.Own, want)
			}
			loops += len(want)
		})
		if err != nil || t.Failed() {
			t.Fatal(err)
		}
	}
	if loops == 0 {
		t.Error("the networks are too easy: no failure makes a loop")
	}
}

func TestAnswersAreSafeAndAgreeWithTheRanking(t *testing.T) {
	asker := newAsker(1)
	for index := range 20 {
		s, d := scrambled(index), rand.New(rand.NewPCG(3, uint64(index)))
		r := must(asker.Rank(t.Context(), s, nil))
		if !slices.IsSortedFunc(r.Failures, func(a, b Failure) int { return int(b.Harm - a.Harm) }) {
			t.Errorf("network %d: not worst first", index)
		}
		for _, f := range []Failure{r.Failures[0], r.Failures[d.IntN(len(r.Failures))]} {
			scenario := f.scenario()
			scenario.DrainNodes, scenario.DrainLinks = []string{s.Nodes[d.IntN(len(s.Nodes))].Name}, []string{s.Links[d.IntN(len(s.Links))].Name}
			a := must(asker.Ask(t.Context(), s, scenario))
			// A ranking does not look at a second failure.
			a.Now.WorstFailure, a.WithoutPlan.WorstFailure = twin.WorstFailure{}, twin.WorstFailure{}
			if o := a.WithoutPlan; a.Now.Figures != r.Now || o.Figures != f.Figures || o.FlowsOffTarget != f.FlowsOffTarget || !slices.Equal(o.Loops, f.Loops) {
				t.Errorf("network %d: ranked %+v, but asked %+v", index, f, o.Figures)
			}
			planned := a.WithPlan.state.network
			if err := errors.Join(planned.Validate(), twin.Check(planned)); err != nil || len(a.WithPlan.Loops) > 0 {
				t.Errorf("network %d, %+v: %v", index, scenario, err)
			}
			if a.WithPlan.Unrouted > a.WithoutPlan.Unrouted+1 {
				t.Errorf("network %d, %+v: the plan loses traffic", index, scenario)
			}
		}
		must(asker.Ask(t.Context(), s, Scenario{Scale: 2, Capacities: []Capacity{{s.Links[0].Name, 1e7}}}))
		if !reflect.DeepEqual(s, scrambled(index)) {
			t.Errorf("network %d was changed", index)
		}
	}
}

func TestTheRankingsLoopsAreAPlansExposures(t *testing.T) {
	compared := 0
	for index := range 30 {
		s := scrambled(index)
		if s.Baseline = nil; twin.Check(s) != nil {
			continue
		}
		asker := newAsker()
		options := policy.DefaultOptions()
		options.Steer, options.SurviveFailures, options.TargetUtilization = policy.SteerRoutes, false, 0
		plan := must(policy.NewPlanner(must(policy.Shipped()), predictor.NewFormula(), options).Plan(t.Context(), s))
		asker.Predictor = predictor.NewFormula()
		got, want, connections := map[twin.LinkID][]string{}, map[twin.LinkID][]string{}, s.Connections()
		for _, e := range plan.Exposures {
			if e.Link != twin.NoLink {
				want[e.Link], compared = nodeNames(s, e.Destinations), compared+1
			}
		}
		for _, f := range must(asker.Rank(t.Context(), plan.Apply(s), nil)).Failures {
			if l, _ := s.LinkNamed(f.Name); f.Kind == failure.Connection && len(f.Loops) > 0 {
				got[connections[l].Link] = f.Loops
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("network %d: ranked %v, exposed %v", index, got, want)
		}
	}
	if compared == 0 {
		t.Error("no plan had an exposure")
	}
}

// torus is a grid of side by side nodes, with traffic between all of every so manyth.
func torus(side, every int) *twin.Snapshot {
	s, d := &twin.Snapshot{Classes: []twin.Class{{Name: "all"}}}, rand.New(rand.NewPCG(1, 1))
	for n := range side * side {
		s.Nodes = append(s.Nodes, twin.Node{Name: fmt.Sprint("n", n)})
		for _, m := range []int{n/side*side + (n+1)%side, (n + side) % (side * side)} {
			metric := 10 + d.Uint32N(5)
			for _, ends := range [][2]int{{n, m}, {m, n}} {
				s.Links = append(s.Links, twin.Link{
					Name: fmt.Sprint(ends[0], "-", ends[1]), From: twin.NodeID(ends[0]), To: twin.NodeID(ends[1]),
					Capacity: 1e9, Delay: 0.002, Metric: metric, Queues: []twin.Queue{{SizePackets: 64}},
				})
			}
		}
	}
	for from := 0; from < len(s.Nodes); from += every {
		for to := 0; to < len(s.Nodes); to += every {
			if from != to {
				s.Flows = append(s.Flows, twin.Flow{From: twin.NodeID(from), To: twin.NodeID(to), Rate: 1e7, PacketBytes: 1000})
			}
		}
	}
	return s
}

func TestOfManyFailuresOnlyTheWorstAreForecast(t *testing.T) {
	calls, last := 0, 0
	r := must(newAsker().Rank(t.Context(), torus(12, 17), func(done, total int) { calls, last = calls+1, total-done }))
	for i, f := range r.Failures {
		if f.Forecast != (i < forecastWorst) || f.Forecast != (f.MeanDelay > 0) || f.PeakUtilization == 0 {
			t.Fatalf("failure %d is %+v", i, f)
		}
	}
	if len(r.Failures) != 3*144 || calls != 3*144+forecastWorst || last != 0 || !says(r.Warnings, "only for the worst 25") {
		t.Errorf("%d failures, %d calls of progress, %q", len(r.Failures), calls, r.Warnings)
	}
}

func TestRankingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	left := 0
	_, err := newAsker().Rank(ctx, torus(12, 17), func(done, total int) { cancel(); left = total - done })
	if !errors.Is(err, context.Canceled) || left <= forecastWorst {
		t.Errorf("%v, with %d steps left", err, left)
	}
}

func TestTooMuchWorkIsRefused(t *testing.T) {
	s := torus(100, 101)
	for to := twin.NodeID(101); int(to) < len(s.Nodes); to += 101 {
		s.Routes = append(s.Routes, twin.Route{To: to, NextHops: []twin.NextHop{{Weight: 1}}})
	}
	if _, err := newAsker().Rank(t.Context(), s, nil); !errors.Is(err, ErrScenario) || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkLarge has 1,296 nodes and 5,184 links, with traffic between 42 of the nodes.
func BenchmarkLarge(b *testing.B) {
	s, asker := torus(36, 31), newAsker()
	b.Run("rank", func(b *testing.B) {
		for b.Loop() {
			must(asker.Rank(b.Context(), s, nil))
		}
	})
	b.Run("ask", func(b *testing.B) {
		for b.Loop() {
			must(asker.Ask(b.Context(), s, Scenario{FailNodes: []string{"n1"}, DrainNodes: []string{"n32"}}))
		}
	})
}
