package policy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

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
	logDelay, logThroughput, loss, missed, targeted, networks float64
	// costs has each network's flowCost, which is what Latency lowers.
	costs []float64
}

func (v *verdict) judge(t *testing.T, s *twin.Snapshot, packets int) {
	result := &must(packetsim.Run(t.Context(), s, packetsim.Options{Packets: packets, Seed: 1})).Forecast
	result.CountOffTarget(s)
	for i, flow := range s.Flows {
		if class := s.Classes[flow.Class]; class.MaxDelay > 0 || class.MaxLoss > 0 {
			v.targeted++
		}
		if flow.IsTCP() {
			v.logThroughput += math.Log1p(float64(result.Flows[i].Throughput)) / float64(len(s.Flows))
		}
	}
	v.logDelay += math.Log(float64(result.MeanDelay))
	v.loss += result.Loss
	v.missed += float64(result.FlowsOffTarget)
	v.networks++
	v.costs = append(v.costs, flowCost(s, result))
}

// delayOver is the geometric mean, over the networks, of the ratio of mean delays.
func (v *verdict) delayOver(other *verdict) float64 {
	return math.Exp((v.logDelay - other.logDelay) / v.networks)
}

func (v *verdict) describe(reference *verdict) string {
	both := fmt.Sprintf("delay %.3f, loss %.3f%%", v.delayOver(reference), 100*v.loss/v.networks)
	if v.logThroughput != 0 {
		return fmt.Sprintf("%s, throughput %.3f", both, math.Exp((v.logThroughput-reference.logThroughput)/v.networks))
	}
	return fmt.Sprintf("%s, %.0f of %.0f flows miss a target", both, v.missed, v.targeted)
}

// lead is how much lower one verdict's costs are than another's, network by network.
type lead struct {
	mean, standardError, median float64
	wins, losses                int
}

func (v *verdict) leadOver(other *verdict) lead {
	var l lead
	var leads []float64
	for i, cost := range v.costs {
		leads = append(leads, other.costs[i]-cost)
		if cost < other.costs[i] {
			l.wins++
		} else if cost > other.costs[i] {
			l.losses++
		}
	}
	mean, deviation := stat.MeanStdDev(leads, nil)
	l.mean, l.standardError, l.median = mean, stat.StdErr(deviation, v.networks), median(leads)
	return l
}

func (l lead) String() string {
	return fmt.Sprintf("mean %+.3f ± %.3f, median %+.3f, wins %d, loses %d", l.mean, l.standardError, l.median, l.wins, l.losses)
}

// comparison has a verdict for each way to route the same networks.
type comparison struct {
	names    []string
	verdicts map[string]*verdict
	packets  int
}

const (
	byNetwork = "judged by the graph network"
	byFormula = "judged by the formula"
	byECMP    = "ECMP"
)

func (r *comparison) judge(t *testing.T, name string, s *twin.Snapshot) {
	if r.verdicts == nil {
		r.verdicts = make(map[string]*verdict)
	}
	if r.verdicts[name] == nil {
		r.names, r.verdicts[name] = append(r.names, name), new(verdict)
	}
	r.verdicts[name].judge(t, s, r.packets)
}

func (r *comparison) report(t *testing.T, reference string) {
	t.Helper()
	t.Logf("on %.0f networks:", r.verdicts[reference].networks)
	for _, name := range r.names {
		line := fmt.Sprintf("%-32s %s", name, r.verdicts[name].describe(r.verdicts[reference]))
		if name != byNetwork {
			line += fmt.Sprint("; the graph network's lead: ", r.verdicts[byNetwork].leadOver(r.verdicts[name]))
		}
		t.Log(line)
	}
}

// burstyToJudge returns a network with no steering, and the same with routes for the least peak.
func burstyToJudge(t *testing.T, index int) (s, least *twin.Snapshot) {
	s = synth.Bursty(*judgedSeed, index, 8, 16)
	least = leastPeak(t, s)
	s = SteerWaypoints.Assumed(scaled(s, *judgedLoad/peakOf(least)))
	return s, s.WithRoutes(least.Routes)
}

func tcpToJudge(t *testing.T, index int) (s, least *twin.Snapshot) {
	s = SteerWaypoints.Assumed(synth.TCPBackbone(*judgedSeed, index, 6, 10))
	return s, leastPeak(t, s)
}

func plannedForLatency(t *testing.T, model *Model, judge Predictor, s *twin.Snapshot) *twin.Snapshot {
	options := DefaultOptions()
	options.Objective = Latency
	return planWith(t, NewPlanner(model, judge, options), s).Apply(s)
}

func TestJudgedByTheSimulator(t *testing.T) {
	t.Run("bursty", func(t *testing.T) { compareJudges(t, burstyToJudge, 48, 1_500_000) })
	t.Run("TCP", func(t *testing.T) { compareJudges(t, tcpToJudge, 80, 400_000) })
	t.Run("baselines", compareWithLeastPeak)
}

// compareJudges gives the same search each predictor in turn. A lead is small beside the spread between networks, so it takes many.
func compareJudges(t *testing.T, draw func(*testing.T, int) (s, least *twin.Snapshot), networks, packets int) {
	if !*figures {
		t.Skip("needs -figures")
	}
	const withEveryRow = 16
	model, untrained := testModel(t), predictor.New(must(predictor.Shipped()).Untrained())
	r := comparison{packets: packets}
	for i := range networks {
		s, least := draw(t, i)
		r.judge(t, byECMP, s)
		r.judge(t, byNetwork, plannedForLatency(t, model, testPredictor(t), s))
		r.judge(t, byFormula, plannedForLatency(t, model, predictor.NewFormula(), s))
		if i < withEveryRow {
			r.judge(t, "judged by the untrained network", plannedForLatency(t, model, untrained, s))
			r.judge(t, "with untrained actors", plannedForLatency(t, model.untrained(), testPredictor(t), s))
			r.judge(t, "least peak", least)
		}
		if i+1 == withEveryRow {
			r.report(t, byECMP)
			r.names = []string{byECMP, byNetwork, byFormula}
		}
	}
	r.report(t, byECMP)
	if r.verdicts[byNetwork].leadOver(r.verdicts[byFormula]).mean <= 0 {
		t.Error("want the graph network to be a better judge than the formula")
	}
}

func compareWithLeastPeak(t *testing.T) {
	const cool, equalWeights, program, byRoutes = "least peak", "its paths, with equal weights", "least peak, by LP", "by routes that may loop"
	model, free := testModel(t), DefaultOptions()
	free.Objective, free.Steer, free.SurviveFailures = Latency, SteerRoutes, false
	r := comparison{packets: quickOrFull(200_000, 1_000_000)}
	for i := range quickOrFull(4, 20) {
		s, least := burstyToJudge(t, i)
		planned := plannedForLatency(t, model, testPredictor(t), s)
		r.judge(t, cool, least)
		r.judge(t, byNetwork, planned)
		r.judge(t, equalWeights, s.WithDetours(planned.Detours))
		if *figures {
			r.judge(t, program, leastPeakByLP(t, s))
			r.judge(t, byRoutes, planWith(t, NewPlanner(model, testPredictor(t), free), s).Apply(s))
		}
	}
	v := r.verdicts
	if v[byNetwork].delayOver(v[cool]) >= 1 || v[byNetwork].missed >= v[equalWeights].missed {
		t.Error("want less delay than the least peak, and fewer misses from tuning queues")
	}
	if !*figures {
		r.report(t, cool)
		return
	}
	r.report(t, program)
	// The program's routes may loop after a failure, so only a plan that is as free is held to this.
	if v[byRoutes].delayOver(v[program]) > 0.85 || v[byRoutes].loss > v[program].loss {
		t.Error("want 15% less delay than the linear program, and no more loss")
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
