package policy

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

// These tests follow the method in doc.go, step by step.

func searchOn(t *testing.T, s *twin.Snapshot) *routeSearch {
	t.Helper()
	options := DefaultOptions()
	freeRoutes(&options)
	return newRouteSearch(newRouteProblem(s, &options), testPredictor(t))
}

func near(a, b, tolerance float64) bool {
	return math.Abs(a-b) <= tolerance*math.Max(math.Abs(a), math.Abs(b))
}

func acting(actions ...float32) func(priceState) []float32 {
	return func(priceState) []float32 { return actions }
}

func TestAStepMovesAShareToTheCheapestPaths(t *testing.T) {
	s := searchOn(t, triangle(1.4))
	e := newEpisode(s.outlook, s.mix())
	e.take(acting(1, 0, 0, 0, 0, 0), e, nil)
	if direct, round := e.mix.loads[0], e.mix.loads[2]; !near(direct, 0.7*1.4e9, 1e-9) || !near(round, 0.3*1.4e9, 1e-9) {
		t.Errorf("the first step leaves %g direct and %g round", direct, round)
	}
}

func TestAnUnmanagedNodeIgnoresPrices(t *testing.T) {
	network := triangle(1.4)
	network.Nodes[0].Split = twin.SplitNone
	s := searchOn(t, network)
	e := newEpisode(s.outlook, s.mix())
	e.take(acting(1, 0, -1, 0, -1, 0), e, nil)
	if e.mix.loads[2] != 0 {
		t.Errorf("%g went round", e.mix.loads[2])
	}
}

func TestTheOutlookPassesThroughTheForecast(t *testing.T) {
	o := searchOn(t, triangle(0.9)).outlook
	forecast, here, fuller := o.forecast.Links[0].Queues[0], o.queue(0, 0, 0.9), o.queue(0, 0, 1.3)
	if !near(float64(here.Delay), float64(forecast.Delay), 0.01) || !near(here.Loss, forecast.Loss, 0.05) {
		t.Errorf("the outlook has %+v where the forecast has %+v", here, forecast)
	}
	if !near(fuller.Loss, 0.3/1.3, 0.1) || fuller.Delay < 3*here.Delay {
		t.Errorf("at a load of 1.3 it has %+v", fuller)
	}
}

func TestCancellingCyclesKeepsTheTrafficAndRaisesNoLoad(t *testing.T) {
	for i := range 10 {
		s := searchOn(t, withSplit(synth.Backbone(4000, i, 8, 14), twin.SplitWeighted))
		e, prices := newEpisode(s.outlook, s.mix()), randomPrices()
		for ; e.step < 12; e.step++ {
			e.take(prices, e, nil)
		}
		c := canceller{problem: s.problem, state: make([]visit, len(s.into))}
		for d, flows := range e.mix.flows {
			before, destination := slices.Clone(flows), &s.destinations[d]
			order, leaving := c.cancelCycles(destination, flows), make([]float64, len(s.into))
			for l, flow := range flows {
				if flow > before[l] || flow > 0 && slices.Index(order, s.head[l]) > slices.Index(order, s.tail[l]) {
					t.Fatalf("network %d: link %d goes from %g to %g, in the order %v", i, l, before[l], flow, order)
				}
				leaving[s.tail[l]] += float64(flow)
				leaving[s.head[l]] -= float64(flow)
			}
			for node := range twin.NodeID(len(leaving)) {
				if sent := sum(ofLink(destination.demand, node, s.classes)); node != destination.to && math.Abs(leaving[node]-sent) > 1e-4*sum(destination.demand) {
					t.Fatalf("network %d: node %d sends %g, and %g leaves it", i, node, sent, leaving[node])
				}
			}
		}
	}
}

func TestRoundingFitsTheDevice(t *testing.T) {
	flows := []float32{0: 70, 2: 30, 5: 0}
	for split, want := range map[twin.Split][]twin.NextHop{
		twin.SplitWeighted: {{Link: 0, Weight: 45}, {Link: 2, Weight: 19}},
		twin.SplitEven:     {{Link: 0, Weight: 1}, {Link: 2, Weight: 1}},
	} {
		if got := searchOn(t, withSplit(triangle(1), split)).round(0, flows); !slices.Equal(got, want) {
			t.Errorf("%v: got %v", split, got)
		}
	}
	if got := apportion([]float64{1000, 1, 1}, 100); !slices.Equal(got, []float64{90, 5, 5}) {
		t.Errorf("queue weights become %v", got)
	}
}

// The routing's running loads and cost must stay what the twin works out from scratch.
func TestTrialsAgreeWithTheTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 10 {
		network := withSplit(synth.Backbone(4001, i, 6, 12), twin.SplitWeighted)
		s, refused := searchOn(t, network), 0
		for range 200 {
			at := site{random.IntN(len(s.destinations)), twin.NodeID(random.IntN(len(s.into)))}
			var hops []twin.NextHop
			for _, l := range s.out[at.node] {
				if random.IntN(2) == 0 && len(hops) < 8 {
					hops = append(hops, twin.NextHop{Link: l, Weight: 1 + random.Int32N(8)})
				}
			}
			if at.node != s.destinations[at.destination].to && !s.set(at, hops) {
				refused++
			}
		}
		after, running := s.plan().Apply(network), s.meter.cost
		if err := twin.Check(after); err != nil || refused == 0 {
			t.Fatalf("network %d: %d refused, and %v", i, refused, err)
		}
		for j, load := range flatten(after.Loads(), len(s.head)) {
			if math.Abs(load-s.loads[j]) > 1e-6*sum(s.classRate) {
				t.Fatalf("network %d: a load is %g, and the routing has %g", i, load, s.loads[j])
			}
		}
		if s.measure(s.outlook); !near(running, s.meter.cost, 1e-6) {
			t.Errorf("network %d: the running cost is %g, and measured anew %g", i, running, s.meter.cost)
		}
	}
}

func shortTraining(t *testing.T) Training {
	training := Training{
		Network:      func(i int) *twin.Snapshot { return synth.Bursty(5000, i, 5, 7) },
		NewPredictor: func() Predictor { return testPredictor(t) },
		Rounds:       2, StepsInRound: 800, Seed: 1, Checkpoint: filepath.Join(t.TempDir(), "checkpoint"),
	}
	for i := range 4 {
		training.Validation = append(training.Validation, synth.Bursty(5001, i, 6, 9))
	}
	return training
}

func TestTrainingLearnsAndResumes(t *testing.T) {
	training := shortTraining(t)
	ctx, cancel := context.WithCancel(context.Background())
	var first []Report
	training.OnReport = func(r Report) {
		if first = append(first, r); r.Round == 1 {
			cancel()
		}
	}
	if _, _, err := Train(ctx, training); !errors.Is(err, context.Canceled) {
		t.Fatalf("a stopped run returns %v", err)
	}
	training.OnReport, training.Resume, training.StepsInRound = nil, true, 801
	if _, _, err := Train(context.Background(), training); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Errorf("resuming with other settings returns %v", err)
	}
	training.StepsInRound, training.Rounds = 800, 3
	model, reports, err := Train(context.Background(), training)
	if err != nil || len(reports) != 4 || !reflect.DeepEqual(reports[:2], first) {
		t.Fatalf("the resumed run gives %v and %v, after %v", err, reports, first)
	}
	for r := range roles {
		if slices.Equal(model.actors[r], model.untrained().actors[r]) {
			t.Errorf("the %v actor never did better than untrained: %v", r, reports)
		}
	}
}

func TestModelFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.model")
	if err := testModel(t).Save(path); err != nil {
		t.Fatal(err)
	}
	if read, err := Load(path); err != nil || !reflect.DeepEqual(read, testModel(t)) {
		t.Errorf("a saved model reads back differently: %v", err)
	}
	data, _ := os.ReadFile(path)
	for want, bad := range map[string][]byte{"cut off": data[:len(data)/2], `holds a "predictor"`: []byte("twinroute predictor 1\n{}\n"), "not a twinroute policy": nil} {
		if _, err := decodeModel("f", bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
