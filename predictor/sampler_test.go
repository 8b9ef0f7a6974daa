package predictor

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

// steered takes a link down, pins the flows to one node, and gives a third of the flows a detour by a random waypoint.
func steered(s *twin.Snapshot, seed uint64) *twin.Snapshot {
	random, taken := rand.New(rand.NewPCG(seed, 1)), make(map[twin.DetourKey]bool)
	s = cloned(s.WithLinkDown(twin.LinkID(random.IntN(len(s.Links)))).WithPinned([]twin.NodeID{0}))
	for i := range s.Nodes {
		s.Nodes[i].MaxWaypoints = 1
	}
	for _, flow := range s.Flows {
		via := []twin.NodeID{twin.NodeID(random.IntN(len(s.Nodes)))}
		paths := []twin.DetourPath{{Link: twin.NoLink, Weight: 3}, {Link: twin.NoLink, Via: via, Weight: 1}}
		detour := twin.Detour{Node: flow.From, To: flow.To, Class: flow.Class, Paths: paths}
		if random.IntN(3) == 0 && !taken[detour.Key()] {
			s.Detours, taken[detour.Key()] = append(s.Detours, detour), true
		}
	}
	return s
}

func bySample(p *Predictor, s *twin.Snapshot, size int) *twin.Forecast {
	forecast := new(twin.Forecast)
	p.forecastWhole(forecast, s, effort{least: size, most: size}, false)
	return forecast
}

// offBy returns each delivered flow's error, in order of size.
func offBy(got, want *twin.Forecast, off func(got, want twin.FlowForecast) float64) (errors []float64) {
	for i, flow := range want.Flows {
		if flow.Delivered {
			errors = append(errors, math.Abs(off(got.Flows[i], flow)))
		}
	}
	slices.Sort(errors)
	return errors
}

func delayOff(got, want twin.FlowForecast) float64 { return float64(got.Delay/want.Delay - 1) }
func lossOff(got, want twin.FlowForecast) float64  { return got.Loss - want.Loss }

// The formula treats all hops through a queue alike, so summing over the graph must give what following each path does.
func TestSumsOverTheGraphMatchThoseOverPaths(t *testing.T) {
	for index := range 30 {
		s := steered(drawn(index), uint64(index))
		want, got := must(NewFormula().Predict(s)), bySample(NewFormula(), s, 1e6)
		for i, flow := range want.Flows {
			if got.Flows[i].Delivered != flow.Delivered {
				t.Fatalf("network %d, flow %d: got %+v, want %+v", index, i, got.Flows[i], flow)
			}
		}
		if want.Unrouted > 0 {
			// Traffic that is lost on its way has no path, so only the sums allow for the loss that it has met.
			continue
		}
		for name, errors := range map[string][]float64{
			"delay": offBy(got, want, delayOff), "loss": offBy(got, want, lossOff),
			"jitter": offBy(got, want, func(got, want twin.FlowForecast) float64 { return float64((got.Jitter - want.Jitter) / want.Delay) }),
			"throughput": offBy(got, want, func(got, want twin.FlowForecast) float64 {
				return float64((got.Throughput - want.Throughput) / (want.Throughput + 1))
			}),
		} {
			if len(errors) > 0 && !(errors[len(errors)/2] < 0.02 && errors[len(errors)-1] < 0.2) {
				t.Errorf("network %d: %s is off by %.3g in the median and %.3g at most", index, name, errors[len(errors)/2], errors[len(errors)-1])
			}
		}
	}
}

func TestASampleOfFlowsForecastsThemAll(t *testing.T) {
	s, p := steered(allPairs(60), 1), New(must(Shipped()))
	want, got := must(p.Predict(s)), bySample(p, s, 1000)
	if listed := len(p.sampler.flows); listed < 850 || listed > 1150 {
		t.Errorf("%d flows were drawn, want about 1000", listed)
	}
	if got.PeakUtilization != want.PeakUtilization || !near(got.MeanDelay, want.MeanDelay, 0.02) || !near(got.Loss, want.Loss, 0.05) ||
		!near(got.DelayHigh, want.DelayHigh, 0.03) || !near(got.LossHigh, want.LossHigh, 0.1) {
		t.Errorf("the summary is %+v, want %+v", got.Summary, want.Summary)
	}
	delays, losses := offBy(got, want, delayOff), offBy(got, want, lossOff)
	if delay, loss := delays[len(delays)*9/10], losses[len(losses)*9/10]; !(delay < 0.1 && loss < 0.01) {
		t.Errorf("a tenth of the flows are off by %.3g of their delay, and by %.3g in loss", delay, loss)
	}
}

func TestSteeringDoesNotChangeWhichFlowsAreDrawn(t *testing.T) {
	after, p := steered(allPairs(30), 2), NewFormula()
	bySample(p, after.WithoutSteering(), 200)
	before := slices.Clone(p.sampler.flows)
	bySample(p, after, 200)
	if !slices.Equal(before, p.sampler.flows) {
		t.Errorf("flows %v were drawn without detours, and %v with them", before, p.sampler.flows)
	}
}

func TestTCPSettlesAsItDoesWithoutASample(t *testing.T) {
	s, p := withTCP(), New(must(Shipped()))
	s.Flows = slices.Insert(s.Flows, 0, slices.Repeat([]twin.Flow{{From: 1, To: 3, Rate: 1e4, PacketBytes: 1000}}, 200)...)
	for i := range 200 {
		s.Flows[i].PacketBytes += twin.Bytes(i)
	}
	want, got := must(p.Predict(s)), bySample(p, s, 100)
	for i, flow := range want.Flows {
		is := got.Flows[i]
		if !near(is.Throughput, flow.Throughput, 0.05) || !near(is.Delay, flow.Delay, 0.1) || !near(is.DelayHigh, flow.DelayHigh, 0.1) {
			t.Fatalf("flow %d: got %+v, want %+v", i, is, flow)
		}
	}
}

func TestIdleLinksFareAsIfEachWereWorkedOut(t *testing.T) {
	networks := []*twin.Snapshot{withTCP(), allPairs(20), drawn(1), drawn(2)}
	for n, s := range networks {
		s.Flows = s.Flows[:2]
		s.Links = append(s.Links, s.Links...)
		for l := len(s.Links) / 2; l < len(s.Links); l++ {
			s.Links[l].Name, s.Links[l].Down = s.Links[l].Name+" again", true
		}
		sharing, plain := New(must(Shipped())), New(must(Shipped()))
		plain.encoder.formula.EveryLink = true
		got, want := must(sharing.Predict(s)), must(plain.Predict(s))
		if len(sharing.encoder.formula.Links) == len(s.Links) {
			t.Errorf("network %d: no link was shared", n)
		}
		for l, link := range want.Links {
			for q, queue := range link.Queues {
				if is := got.Links[l].Queues[q]; !near(is.Delay, queue.Delay, 1e-5) || !near(is.Loss, queue.Loss, 1e-4) {
					t.Errorf("network %d, link %d: got %+v, want %+v", n, l, is, queue)
				}
			}
		}
	}
}
