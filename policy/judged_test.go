package policy

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twinroute/twinroute/internal/analysis/packetsim"
	"github.com/twinroute/twinroute/internal/analysis/trend"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

// leastPeak routes for peak utilisation alone, by many steps of Frank and Wolfe's method on an ever
// sharper soft maximum. Unlike a linear program it also keeps the other links cool, so it is harder to beat.
func leastPeak(t *testing.T, network *twin.Snapshot) *twin.Snapshot {
	s := searchOn(t, network)
	mixed, mover, prices := s.mix(), newMover(s.problem), make([]float64, len(s.head))
	for step := range 4000 {
		utilization := make([]float64, len(prices))
		for _, l := range s.live {
			utilization[l] = sum(ofLink(mixed.loads, l, s.classes)) * s.perBit[l]
		}
		peak, sharpness := slices.Max(utilization), 6*math.Sqrt(float64(step+1))
		for _, l := range s.live {
			// The floor makes short paths win among those that leave the peak alone.
			prices[l] = (math.Exp(sharpness*(utilization[l]/peak-1)) + 1e-5) * s.perBit[l]
		}
		mover.move(mixed, prices, 2/float64(step+4))
	}
	s.adopt(mixed)
	return s.plan().Apply(network)
}

func TestLeastPeakIsNearTheLinearProgram(t *testing.T) {
	for _, c := range repetitaCases(t, 0, 13) {
		s := leastPeak(t, c.network)
		if peak, _ := s.Loads().Peak(s); peak > 1.02*c.optimum {
			t.Errorf("%s: %g, against %g", c.name, peak, c.optimum)
		}
	}
}

func scaled(s *twin.Snapshot, by float64) *twin.Snapshot {
	changed := *s
	changed.Flows = slices.Clone(s.Flows)
	for i := range changed.Flows {
		changed.Flows[i].Rate *= twin.BitsPerSecond(by)
	}
	return &changed
}

// verdict is the packet simulator's, summed over networks.
type verdict struct {
	logDelay, loss, missed, targeted, networks float64
	// scores has each network's ln(delay) + 20·loss + 2·(share of flows that miss), which is what Latency lowers.
	scores []float64
}

func (v *verdict) judge(t *testing.T, s *twin.Snapshot, packets int) {
	result, err := packetsim.Run(context.Background(), s, packetsim.Options{Packets: packets, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	var missed, targeted float64
	for i, flow := range result.Flows {
		if class := s.Classes[s.Flows[i].Class]; class.MaxDelay > 0 {
			if targeted++; flow.Delay > class.MaxDelay || flow.Loss > class.MaxLoss {
				missed++
			}
		}
	}
	logDelay, w := math.Log(float64(result.MeanDelay)), objectives[Latency]
	v.logDelay, v.loss, v.missed, v.targeted, v.networks = v.logDelay+logDelay, v.loss+result.Loss, v.missed+missed, v.targeted+targeted, v.networks+1
	v.scores = append(v.scores, w.delay*logDelay+w.loss*result.Loss+w.miss*missed/targeted)
}

// delayOver is the geometric mean, over the networks, of the ratio of mean delays.
func (v *verdict) delayOver(other *verdict) float64 {
	return math.Exp((v.logDelay - other.logDelay) / v.networks)
}

func (v *verdict) describe(reference *verdict) string {
	return fmt.Sprintf("delay %.3f, loss %.3f%%, %.0f of %.0f flows miss a target", v.delayOver(reference), 100*v.loss/v.networks, v.missed, v.targeted)
}

func TestJudgedByTheSimulator(t *testing.T) {
	networks, packets := quickOrFull(4, 20), quickOrFull(200_000, 1_000_000)
	model, options := testModel(t), DefaultOptions()
	options.Objective = Latency
	var program, least, planned, equalWeights, byFormula, untrained, byRoutes verdict
	free := options
	free.Steer, free.SurviveFailures = SteerRoutes, false
	for i := range networks {
		s := synth.Bursty(*judgedSeed, i, 8, 16)
		best := leastPeak(t, s)
		peak, _ := best.Loads().Peak(best)
		s = SteerWaypoints.Assumed(scaled(s, *judgedLoad/peak))
		after := planWith(t, NewPlanner(model, testPredictor(t), options), s).Apply(s)
		least.judge(t, s.WithRoutes(best.Routes), packets)
		planned.judge(t, after, packets)
		equalWeights.judge(t, s.WithDetours(after.Detours), packets)
		if *figures {
			program.judge(t, leastPeakByLP(t, s), packets)
			byRoutes.judge(t, planWith(t, NewPlanner(model, testPredictor(t), free), s).Apply(s), packets)
			byFormula.judge(t, planWith(t, NewPlanner(model, predictor.NewFormula(), options), s).Apply(s), packets)
			untrained.judge(t, planWith(t, NewPlanner(model.untrained(), testPredictor(t), options), s).Apply(s), packets)
		}
	}
	reference := &least
	if *figures {
		reference = &program
		t.Log("least peak, by LP:         ", program.describe(reference))
	}
	t.Log("least peak, spread evenly: ", least.describe(reference))
	t.Log("latency:                   ", planned.describe(reference))
	t.Log("its paths, equal  weights: ", equalWeights.describe(reference))
	if planned.delayOver(&least) >= 1 || planned.missed >= equalWeights.missed {
		t.Error("want less delay than the least peak, and fewer misses from tuning queues")
	}
	if !*figures {
		return
	}
	t.Log("latency, by any routes:    ", byRoutes.describe(reference))
	t.Log("latency, by the formula:   ", byFormula.describe(reference))
	t.Log("latency, untrained actors: ", untrained.describe(reference))
	if planned.delayOver(&program) > 0.85 || planned.loss > program.loss {
		t.Error("want 15% less delay than the linear program, and no more loss")
	}
	wins := 0
	for i, score := range planned.scores {
		if score < byFormula.scores[i] {
			wins++
		}
	}
	lead := (sum(byFormula.scores) - sum(planned.scores)) / planned.networks
	t.Logf("the graph network beats the formula on %d of %d networks, by a mean of %.3f", wins, networks, lead)
	if planned.missed > equalWeights.missed/2 || lead <= 0 {
		t.Error("want tuning to halve the misses, and the graph network to beat the formula")
	}
}

func TestNoiseCausesNoFlapping(t *testing.T) {
	const settling, cycles = 20, 60
	random := rand.New(rand.NewPCG(1, 1))
	for i := range quickOrFull(2, 16) {
		var memory trend.Memory
		steady, planner := synth.Backbone(6000, i, 8, 14), plannerWith(t, func(o *Options) { o.TargetUtilization = 0.7 * float64(i%2) })
		s, changes, late := steady, 0, 0
		for cycle := range settling + cycles {
			s = s.WithRoutes(s.Routes)
			s.Flows = slices.Clone(steady.Flows)
			for f := range s.Flows {
				s.Flows[f].Rate *= twin.BitsPerSecond(1 + 0.05*random.NormFloat64())
			}
			memory.Observe(s)
			plan := planWith(t, planner, memory.Expected(s))
			s = plan.Apply(s)
			if cycle >= settling && plan.Changes() > 0 {
				late++
			}
			// A link that hovers at the target may cross it late, but that must be the end of it.
			if cycle >= settling && plan.Changes() > 0 && late > 2*(i%2) {
				t.Errorf("network %d, cycle %d: %d changes, %s", i, cycle, plan.Changes(), plan.Reason)
			}
			changes += plan.Changes()
		}
		t.Logf("network %d settled with %d changes", i, changes)
	}
}
