package predictor

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/twinroute/twinroute/internal/analysis/packetsim"
	"github.com/twinroute/twinroute/internal/testing/linuxtcp"
	"github.com/twinroute/twinroute/twin"
)

var figures = flag.Bool("figures", false, "measure the figures of docs/reference/benchmarks.md in full, which takes a minute")

func contenders() map[string]*Predictor {
	model := must(Shipped())
	return map[string]*Predictor{"model": New(model), "untrained": New(model.Untrained()), "formula": NewFormula()}
}

func TestAccuracyOnLinuxsCUBIC(t *testing.T) {
	for name, p := range contenders() {
		delay, throughput := linuxtcp.Errors(t, "..", func(s *twin.Snapshot) *twin.Forecast { return must(p.Predict(s)) })
		t.Logf("%s: delay is %.1f%% off, and throughput %.1f%%", name, 100*delay, 100*throughput)
		if name == "model" && (delay > 0.1 || throughput > 0.2) {
			t.Error("want 10% and 20% at most")
		}
	}
}

func TestHardCasesAgreeWithTheSimulator(t *testing.T) {
	files := must(filepath.Glob("../../shared/cases/forecasts/*.json"))
	if len(files) == 0 {
		t.Skip("the cases are not part of the repository")
	}
	for _, file := range files {
		s := must(twin.ReadFile(file))
		want := must(packetsim.Run(t.Context(), s, packetsim.Options{Packets: 2_000_000, Seed: 1})).Flows[0]
		for name, p := range contenders() {
			got := must(p.Predict(s)).Flows[0]
			delay, loss := float64(got.Delay/want.Delay-1), (got.Loss+1e-4)/(want.Loss+1e-4)-1
			t.Logf("%s, %s: delay %+.1f%%, loss %+.1f%%", filepath.Base(file), name, 100*delay, 100*loss)
			if name == "model" && max(math.Abs(delay), math.Abs(loss)) > 0.2 {
				t.Errorf("%s: got %+v, want %+v", file, got, want)
			}
		}
	}
}

// drawnChain is one of many chains of fast links, with buffers of milliseconds and packets of mixed sizes.
func drawnChain(index int) *twin.Snapshot {
	random := rand.New(rand.NewPCG(neverTrainedOn, uint64(index)))
	milliseconds := twin.Bytes(1 + random.IntN(5))
	s, capacity := chain(1+random.IntN(7), 0), []twin.BitsPerSecond{1e9, 1e10, 1e11}[random.IntN(3)]
	for l := range s.Links {
		s.Links[l].Capacity = capacity
		s.Links[l].Queues = []twin.Queue{{SizeBytes: twin.Bytes(capacity) / 8000 * milliseconds, Weight: 1}}
	}
	kinds := []twin.Flow{
		{Sizes: twin.IMIX, PacketBytes: twin.IMIXPacketBytes}, {PacketBytes: 1000},
		{Sizes: twin.Fixed, PacketBytes: 1500}, {Sizes: twin.Fixed, PacketBytes: 9000}, {Sizes: twin.Fixed, PacketBytes: 200},
	}
	load, part := 0.5+random.Float64(), 0.1+0.8*random.Float64()
	s.Flows = nil
	for _, share := range []float64{part, 1 - part} {
		flow := kinds[random.IntN(len(kinds))]
		flow.To, flow.Rate = twin.NodeID(len(s.Links)), capacity*twin.BitsPerSecond(load*share)
		s.Flows = append(s.Flows, flow)
	}
	return s
}

func TestFreshChainsAgreeWithTheSimulator(t *testing.T) {
	chains, packets, most := 8, 200_000, 20.0
	if *figures {
		chains, packets, most = 60, 1_000_000, 8
	}
	predictors, scorers := contenders(), map[string]*Scorer{"model": {}, "untrained": {}, "formula": {}}
	for i := range chains {
		s := drawnChain(i)
		var labels []Label
		for _, flow := range must(packetsim.Run(t.Context(), s, packetsim.Options{Packets: packets, Seed: 1})).Flows {
			labels = append(labels, Label{Delay: flow.Delay, Jitter: flow.Jitter, Loss: flow.Loss})
		}
		for name, p := range predictors {
			scorers[name].Add(labels, must(p.Predict(s)).Flows)
		}
	}
	for name, scorer := range scorers {
		m := scorer.Metrics()
		text := fmt.Sprintf("%s: delay %.1f%%, loss %.1f%%; the intervals hold %.2f and %.2f", name, m.Delay.MAPE, m.Loss.MAPE, m.DelayCovered, m.LossCovered)
		t.Log(text)
		if name == "model" && max(m.Delay.MAPE, m.Loss.MAPE) > most {
			t.Errorf("want %g%% at most for %s", most, text)
		}
	}
}

func TestTCPSharesABottleneckByItsRoundTrips(t *testing.T) {
	s := chain(2, 0)
	s.Links[0].Capacity, s.Links[0].Delay, s.Links[1].Delay = 1e9, 0.04, 0.005
	for from := range twin.NodeID(2) {
		s.Flows = append(s.Flows[:from], twin.Flow{From: from, To: 2, Rate: 1e9, PacketBytes: 1000, Sizes: twin.Fixed, Connections: 4, CongestionControl: twin.Reno})
	}
	for name, p := range contenders() {
		flows := must(p.Predict(s)).Flows
		far, nearBy := flows[0].Throughput, flows[1].Throughput
		if sum := far + nearBy; sum > 8.001e6 || sum < 7e6 || nearBy < 1.5*far || flows[0].Loss > 0.1 {
			t.Errorf("%s: got %+v", name, flows)
		}
	}
}
