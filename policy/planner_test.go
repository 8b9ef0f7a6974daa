package policy

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

// TestMain fixes the seed of the property tests; -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// triangle sends from A to B over a direct link, and has a way round by C that takes 10 ms longer.
func triangle(load float64) *twin.Snapshot {
	s := &twin.Snapshot{
		Nodes:   []twin.Node{{Name: "A"}, {Name: "B"}, {Name: "C"}},
		Classes: []twin.Class{{Name: "default"}},
		Flows:   []twin.Flow{{To: 1, Rate: twin.BitsPerSecond(load * 1e9), PacketBytes: 1000}},
	}
	for _, ends := range [][2]twin.NodeID{{0, 1}, {1, 0}, {0, 2}, {2, 0}, {2, 1}, {1, 2}} {
		s.Links = append(s.Links, twin.Link{
			Name: s.Nodes[ends[0]].Name + "-" + s.Nodes[ends[1]].Name, From: ends[0], To: ends[1],
			Capacity: 1e9, Delay: 0.01, Metric: 1, Queues: []twin.Queue{{SizePackets: 64, Weight: 1}},
		})
	}
	return s
}

func plannerWith(t testing.TB, change func(*Options)) *Planner {
	options := DefaultOptions()
	if change != nil {
		change(&options)
	}
	return NewPlanner(testModel(t), testPredictor(t), options)
}

// firstLinksOf lists the links by which the first flow leaves its source.
func firstLinksOf(s *twin.Snapshot) (links []twin.LinkID) {
	f := s.Forwarding()
	f.Spread(f.Ways(&s.Flows[0]), func(l twin.LinkID, _ float64) {
		if s.Links[l].From == s.Flows[0].From {
			links = append(links, l)
		}
	})
	return links
}

func TestSplitsAnOverloadAndSaysWhy(t *testing.T) {
	s := triangle(1.4)
	plan := planWith(t, plannerWith(t, nil), s)
	if len(plan.Detours) != 1 || plan.Changes() != 1 || math.Abs(plan.After.PeakUtilization-0.7) > 0.03 || plan.Before.Loss < 0.25 || plan.After.Loss > 1e-3 {
		t.Fatalf("got %+v", plan)
	}
	why := plan.Detours[0].Why
	if why.Relieves == nil || why.Relieves.Link != 0 || why.Relieves.Before != 1.4 || len(why.Gain) != 1 || len(why.Lose) != 0 {
		t.Errorf("the reason is %+v", why)
	}
}

func TestLatencyKeepsTheShortWayThatBalanceLeaves(t *testing.T) {
	s := triangle(0.7)
	if plan := planWith(t, plannerWith(t, leastPeakOnly), s); plan.After.PeakUtilization > 0.4 || len(plan.Detours[0].Why.Lose) != 1 {
		t.Errorf("balance gives %+v", plan)
	}
	if plan := planWith(t, plannerWith(t, func(o *Options) { o.Objective = Latency }), s); plan.Changes() > 0 {
		t.Errorf("latency gives %+v", plan)
	}
}

func TestAnEmptyPlanSaysWhy(t *testing.T) {
	pinned := triangle(1.4)
	pinned.Flows[0].Paths = []twin.Path{{Share: 1, Links: []twin.LinkID{0}}}
	for want, c := range map[string]struct {
		network *twin.Snapshot
		change  func(*Options)
	}{
		"no traffic":      {triangle(0), nil},
		"over the target": {triangle(0.7), nil},
		"unmanaged":       {withSplit(triangle(1.4), twin.SplitNone), nil},
		"pinned":          {pinned, nil},
		"left alone":      {triangle(1.4), func(o *Options) { o.LeaveAlone = []string{"B"} }},
		"worth a change":  {triangle(0.8), func(o *Options) { o.MinGain = 0.45 }},
		"bounds":          {triangle(0.8), func(o *Options) { o.MaxDelaySpread, o.MaxDelayGrowth = 0.001, 0.01 }},
	} {
		if plan := planWith(t, plannerWith(t, c.change), c.network); plan.Changes() > 0 || !strings.Contains(plan.Reason, want) || plan.After != plan.Before {
			t.Errorf("want an empty plan for the reason %q, got %+v", want, plan)
		}
	}
}

func TestAQuietNetworkDriftsBack(t *testing.T) {
	for i := range 9 {
		planner := plannerWith(t, func(o *Options) {
			o.Steer, o.SurviveFailures = [...]Steering{SteerAuto, SteerRoutes, SteerRoutes}[i%3], i%3 < 2
		})
		s := synth.Backbone(2000, i, 8, 16)
		// A target could keep a route needed at any load.
		s.Classes = slices.Clone(s.Classes)
		for c := range s.Classes {
			s.Classes[c].MaxDelay = 0
		}
		s = planWith(t, planner, s).Apply(s)
		s = scaled(s, 0.05)
		if after := planWith(t, planner, s).Apply(s); len(after.Routes)+len(after.Detours) > 0 {
			t.Errorf("network %d keeps %v and %v", i, after.Routes, after.Detours)
		}
	}
}

func TestDrain(t *testing.T) {
	planner := plannerWith(t, func(o *Options) { o.Drain = []string{"A-B"} })
	for _, load := range []float64{0, 0.1, 1.4} {
		s := triangle(load)
		after := planWith(t, planner, s).Apply(s)
		if links := firstLinksOf(after); !slices.Equal(links, []twin.LinkID{2}) {
			t.Errorf("at a load of %g, A sends by %v", load, links)
		}
		if again := planWith(t, planner, after); again.Changes() > 0 {
			t.Errorf("at a load of %g, a second plan is %+v", load, again)
		}
	}
	if plan := planWith(t, planner, triangle(0.5).WithLinkDown(2)); !strings.Contains(fmt.Sprint(plan.Warnings), `"A-B" is not drained`) {
		t.Errorf("draining the only way warns %q", plan.Warnings)
	}
	_, err := plannerWith(t, func(o *Options) { o.Drain = []string{"A-b"} }).Plan(context.Background(), triangle(1))
	if err == nil || !strings.Contains(err.Error(), `did you mean "A-B"`) {
		t.Errorf("a misspelt link gives %v", err)
	}
}

func TestAFailureIsReportedRepairedAndCanBeForbidden(t *testing.T) {
	s := triangle(1.4)
	// When C-B fails, C's baseline turns back to A, which still sends half to C.
	plan := planWith(t, plannerWith(t, freeRoutes), s)
	if want := []twin.Exposure{{Link: 4, Destinations: []twin.NodeID{1}}}; !reflect.DeepEqual(plan.Exposures, want) {
		t.Fatalf("the exposures are %v", plan.Exposures)
	}
	broken := plan.Apply(s).WithLinkDown(4, 5)
	if repair := planWith(t, plannerWith(t, nil), broken); !repair.Repair || twin.Check(broken) == nil || twin.Check(repair.Apply(broken)) != nil || repair.After.Unrouted != 0 {
		t.Errorf("the repair is %+v", repair)
	}
	if plan := planWith(t, plannerWith(t, func(o *Options) { o.Steer = SteerRoutes }), s); plan.Changes() > 0 ||
		!strings.Contains(fmt.Sprint(plan.Warnings), "stays at 140%") || !regexp.MustCompile("safely reach about 7[01]%").MatchString(fmt.Sprint(plan.Warnings)) {
		t.Errorf("a plan that must survive failures is %+v", plan)
	}
}

func TestQueuesAreTunedButNotStarvedAndControlIsLeft(t *testing.T) {
	s := triangle(0).WithLinkDown(2, 3)
	s.Classes = []twin.Class{{Name: "control", DSCP: []uint8{48}}, {Name: "voice", MaxLoss: 0.001}, {Name: "bulk"}}
	s.Links[0].Scheduler = twin.WFQ
	s.Links[0].Queues, s.Flows = nil, nil
	for class, load := range []float64{0.01, 0.6, 0.6} {
		s.Links[0].Queues = append(s.Links[0].Queues, twin.Queue{Classes: []twin.ClassID{twin.ClassID(class)}, SizePackets: 32, Weight: []float64{10, 45, 45}[class]})
		s.Flows = append(s.Flows, twin.Flow{To: 1, Class: twin.ClassID(class), Rate: twin.BitsPerSecond(load * 1e9), PacketBytes: 1000})
	}
	plan := planWith(t, plannerWith(t, nil), s)
	if len(plan.Queues) != 1 {
		t.Fatalf("got %+v", plan)
	}
	if w := plan.Queues[0].After; w[0] != 10 || w[1]+w[2] != 90 || w[1] < 60 || w[2] < 5 || w[2] != math.Floor(w[2]) {
		t.Errorf("the weights become %v", w)
	}
	if plan := planWith(t, plannerWith(t, func(o *Options) { o.KeepQueues = true }), s); plan.Changes() > 0 {
		t.Errorf("with the queues kept, got %+v", plan)
	}
	s.Links[0].FixedWeights = true
	if plan := planWith(t, plannerWith(t, nil), s); plan.Changes() > 0 {
		t.Errorf("with fixed weights, got %+v", plan)
	}
}

func TestBadOptionsAndCancellation(t *testing.T) {
	if _, err := plannerWith(t, func(o *Options) { o.MinGain = math.NaN() }).Plan(context.Background(), triangle(1)); err == nil {
		t.Error("a NaN gain was taken")
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := plannerWith(t, nil).Plan(ctx, triangle(1.4)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled plan returns %v", err)
	}
}

// Whatever the network, the devices and the bounds, a plan is safe, can be held, and keeps the bounds.
func TestPlansAreSafeAndWithinBounds(t *testing.T) {
	model, forecaster := testModel(t), testPredictor(t)
	rapid.Check(t, func(t *rapid.T) {
		s := synth.Backbone(3000, rapid.IntRange(0, 1e6).Draw(t, "network"), 4, 10)
		for i := range s.Nodes {
			s.Nodes[i].Split = rapid.SampledFrom([]twin.Split{twin.SplitWeighted, twin.SplitWeighted, twin.SplitEven, twin.SplitNone}).Draw(t, "split")
			s.Nodes[i].NoDetours = rapid.IntRange(0, 3).Draw(t, "routes only") == 3
			s.Nodes[i].NoClassDetours = rapid.IntRange(0, 3).Draw(t, "no classes") == 3
			s.Nodes[i].MaxWaypoints = rapid.IntRange(0, 2).Draw(t, "waypoints")
		}
		plan := func(options Options) *twin.Plan {
			plan, err := NewPlanner(model, forecaster, options).Plan(context.Background(), s)
			if err != nil {
				t.Fatal(err)
			}
			return plan
		}
		draw := func() Options {
			o := DefaultOptions()
			o.Steer = Steering(rapid.IntRange(0, 3).Draw(t, "steer"))
			o.TargetUtilization = rapid.SampledFrom([]float64{0.7, 0.4, 0}).Draw(t, "target")
			o.SurviveFailures = rapid.Bool().Draw(t, "survive")
			return o
		}
		if rapid.Bool().Draw(t, "is steered") {
			steered := plan(draw()).Apply(s)
			s = synth.Vary(s, 1, 0).WithRoutes(steered.Routes).WithDetours(steered.Detours)
		}
		o := draw()
		o.Objective = Objective(rapid.IntRange(0, 2).Draw(t, "objective"))
		if o.Objective == Resilient && o.Steer == SteerRoutes {
			o.Steer = SteerAuto
		}
		o.MaxChanges = rapid.SampledFrom([]int{0, 0, 1, 4}).Draw(t, "changes")
		o.MaxDelayGrowth = rapid.SampledFrom([]float64{0, 0, 0.1, 1}).Draw(t, "growth")
		o.MaxDelaySpread = rapid.SampledFrom([]twin.Seconds{0, 0, 1}).Draw(t, "spread") * s.Links[0].Delay
		leftAlone := twin.NodeID(rapid.IntRange(0, len(s.Nodes)-1).Draw(t, "left alone"))
		o.LeaveAlone = []string{s.Nodes[leftAlone].Name}

		p := plan(o)
		after := p.Apply(s)
		if err := errors.Join(after.Validate(), twin.Check(after)); err != nil {
			t.Fatal(err)
		}
		if p.Repair {
			return
		}
		if p.Reason == "" || p.After.Unrouted > p.Before.Unrouted || o.MaxChanges > 0 && p.Changes() > o.MaxChanges ||
			slices.ContainsFunc(changedFlows(p), func(f twin.Flow) bool { return f.To == leftAlone }) {
			t.Fatalf("got %+v", p)
		}
		before, _ := forecaster.Predict(s)
		then, _ := forecaster.Predict(after)
		for i, flow := range then.Flows {
			if pushesOver(s, i, before.Flows[i], flow) && !strings.Contains(fmt.Sprint(p.Warnings), "over a target that was met") {
				t.Fatalf("flow %d goes from %+v to %+v, and the plan does not say so", i, before.Flows[i], flow)
			}
			if o.MaxDelayGrowth > 0 && !p.ReplacesUnsafe && float64(flow.Delay) > float64(before.Flows[i].Delay)*(1+o.MaxDelayGrowth) {
				t.Fatalf("flow %d goes from %v to %v", i, before.Flows[i].Delay, flow.Delay)
			}
		}
		for _, detour := range after.Detours {
			if slices.ContainsFunc(after.Routes, func(r twin.Route) bool { return r.To == detour.To }) {
				t.Fatalf("node %d has both routes and detours", detour.To)
			}
		}
		mayStay := o.MaxChanges > 0 && len(s.Routes) > 0 || slices.ContainsFunc(s.Routes, func(r twin.Route) bool { return r.To == leftAlone })
		checkExposures(t, after, p, o.SurviveFailures && !mayStay)
	})
}

// checkExposures fails every connection and node in turn.
func checkExposures(t *rapid.T, after *twin.Snapshot, plan *twin.Plan, forbidden bool) {
	var unsafe, listed []string
	for _, f := range failure.Singles(after) {
		if twin.Check(after.WithLinkDown(f.Links...)) != nil {
			unsafe = append(unsafe, f.Name)
		}
	}
	for _, exposure := range plan.Exposures {
		if exposure.Link == twin.NoLink {
			listed = append(listed, after.Nodes[exposure.Node].Name)
		} else {
			listed = append(listed, after.Links[exposure.Link].Name)
		}
	}
	if !slices.Equal(unsafe, listed) || forbidden && len(unsafe) > 0 {
		t.Fatalf("failures of %v do harm, and the plan lists %v", unsafe, listed)
	}
}

func TestDrainsAreCompleteAndSafe(t *testing.T) {
	for i := range 25 {
		s := withSplit(synth.Backbone(3001, i, 5, 12), twin.Split(i%2))
		for node := range s.Nodes {
			s.Nodes[node].Kind = twin.Switch
		}
		l := twin.LinkID(i % len(s.Links))
		plan := planWith(t, plannerWith(t, func(o *Options) {
			o.Drain, o.MaxChanges, o.SurviveFailures = []string{s.Links[l].Name}, i%3, false
		}), s)
		after := plan.Apply(s)
		if bridge := s.WithLinkDown(l).Loads().Unrouted > 0; !bridge && after.Loads().Link(l) > 0 {
			t.Errorf("network %d: %v stays on the drained link, with %q", i, after.Loads().Link(l), plan.Warnings)
		}
	}
}

func TestAPlanRepeatsAndIsLeftAlone(t *testing.T) {
	for i := range 20 {
		planner, s := plannerWith(t, func(o *Options) { o.Objective = Objective(i % 2) }), synth.Backbone(3002, i, 6, 16)
		plan := planWith(t, planner, s)
		if !reflect.DeepEqual(plan, planWith(t, planner, s)) {
			t.Errorf("network %d: the same snapshot gave two plans", i)
		}
		if again := planWith(t, planner, plan.Apply(s)); again.Changes() > 0 {
			t.Errorf("network %d: after %d changes come %d more, %s: %+v, then %+v", i, plan.Changes(), again.Changes(), again.Reason, again.Before, again.After)
		}
	}
}

func TestNoiseDoesNotExcuseAnOverload(t *testing.T) {
	s := triangle(1.08)
	s.Flows[0].RateDeviation = s.Flows[0].Rate / 3
	plan, err := plannerWith(t, func(*Options) {}).Plan(t.Context(), s)
	if err != nil || plan.After.PeakUtilization >= 1 {
		t.Errorf("%+v: %v", plan, err)
	}
}
