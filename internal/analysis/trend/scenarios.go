package trend

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// leadWeights has the weight of each of the coming slots. What is left, a half, is for the next cycle.
// The first two each weigh enough to be planned for by themselves.
var leadWeights = [...]float64{0.14, 0.12, 0.04, 0.04, 0.04, 0.04, 0.04, 0.04}

// enoughCycles is how many surprises it takes to say how traffic varies.
const enoughCycles = 8

// draft is traffic to come, by remembered flow.
type draft struct {
	expected []float64
	total    float64
	// leads has the traffic of some coming slots, the one that rises most first.
	leads []lead
}

type lead struct {
	after  time.Duration
	weight float64
	rates  []float64
	rise   float64
}

// recipe makes one scenario: some rates, and the surprises of one past cycle, counted back from 1. 0 is for none.
type recipe struct {
	rates []float64
	back  int
}

// Expected returns the network with the rates that are expected in the next cycle, and their deviations.
// The snapshot should be the one that was last observed.
func (m *Memory) Expected(s *twin.Snapshot) *twin.Snapshot {
	return m.withTraffic(s, m.nextCycle(), nil, nil)
}

// Coming is Expected with scenarios, where the traffic varies or has a daily cycle. Each has the surprises of one past cycle,
// for all flows together, so flows that burst together do so there too. Half of them lie up to two hours ahead.
func (m *Memory) Coming(s *twin.Snapshot) *twin.Snapshot {
	d := m.nextCycle()
	d.leads = m.leadsOf(d)
	scenarios, recipes := m.scenariosOf(d)
	return m.withTraffic(s, d, scenarios, recipes)
}

func (m *Memory) nextCycle() draft {
	d := draft{expected: make([]float64, len(m.Flows)), total: m.expectedTotal()}
	for i, f := range m.Flows {
		d.expected[i] = f.Expected
	}
	return d
}

// leadsOf returns none if the day has nothing in store.
func (m *Memory) leadsOf(d draft) (leads []lead) {
	const noticed = 0.005
	now, known := m.Day.known(m.Last)
	if !known || m.Last.Sub(m.First) < 24*time.Hour-slotTime*time.Duration(len(leadWeights)) {
		return nil
	}
	moves := false
	for i, weight := range leadWeights {
		at := m.Last.Truncate(slotTime).Add(time.Duration(i+1) * slotTime)
		slot, known := m.Day.known(at)
		if !known || at.Sub(m.First) < 24*time.Hour {
			continue
		}
		l := lead{after: at.Sub(m.Last), weight: weight, rates: make([]float64, len(m.Flows))}
		for j, f := range m.Flows {
			l.rates[j] = m.Day.carried(f, f.Expected, d.total, now, slot)
			l.rise += max(0, l.rates[j]-f.Expected)
		}
		leads, moves = append(leads, l), moves || l.rise > noticed*d.total
	}
	if !moves {
		return nil
	}
	slices.SortStableFunc(leads, func(a, b lead) int { return cmp.Compare(b.rise, a.rise) })
	return leads
}

// varies says whether the surprises are many enough, and large enough, to plan for.
func (m *Memory) varies(d draft) bool {
	const noticed = 0.01
	total := 0.0
	for _, f := range m.Flows {
		total += f.deviation()
	}
	return m.Cycles > enoughCycles && m.Depth > 0 && total > noticed*d.total
}

func (m *Memory) scenariosOf(d draft) (scenarios []twin.Scenario, recipes []recipe) {
	count, varies := m.Depth, m.varies(d)
	if !varies && len(d.leads) == 0 {
		return nil, nil
	}
	if !varies {
		count = min(count, 2*len(d.leads))
	}
	// The leads take turns in every second scenario.
	uses, rest := make([]int, len(d.leads)), 1.0
	for k := 1; k < count && len(d.leads) > 0; k += 2 {
		uses[k/2%len(d.leads)]++
	}
	present := count
	for i, used := range uses {
		if used > 0 {
			rest, present = rest-d.leads[i].weight, present-used
		}
	}
	for k := range count {
		scenario, r := twin.Scenario{Weight: rest / float64(present)}, recipe{rates: d.expected}
		if k%2 == 1 && len(d.leads) > 0 {
			i := k / 2 % len(d.leads)
			scenario = twin.Scenario{Weight: d.leads[i].weight / float64(uses[i]), Lead: twin.Seconds(d.leads[i].after.Seconds())}
			r.rates = d.leads[i].rates
		}
		if varies {
			r.back = k + 1
		}
		scenarios, recipes = append(scenarios, scenario), append(recipes, r)
	}
	return scenarios, recipes
}

// rateIn returns the rate of the ith remembered flow in a scenario. A surprise takes it no higher than it has lately been,
// or than its noise would: a flow that has doubled once is not taken to double again.
func (m *Memory) rateIn(r recipe, i int, total float64) float64 {
	const noiseReach = 3
	f, rate := m.Flows[i], r.rates[i]
	if r.back == 0 || r.back > len(f.Surprises) {
		return rate
	}
	surprised := rate + total*float64(f.Surprises[len(f.Surprises)-r.back])
	return max(0, min(surprised, max(f.Highest, rate+noiseReach*f.deviation())))
}

// outcome is what is to come for one remembered flow.
type outcome struct {
	rate    float64
	factors []float32
	// highest is its highest rate in any scenario.
	highest float64
}

func (m *Memory) outcomeOf(i int, d draft, recipes []recipe, rates []float64) outcome {
	// A flow that is silent now needs some rate for its factors to multiply. They are rounded, so that they are short in a file.
	const leastShare, steps = 1e-3, 1000
	o := outcome{rate: d.expected[i], highest: d.expected[i]}
	for k, r := range recipes {
		rates[k] = m.rateIn(r, i, d.total)
		o.highest = max(o.highest, rates[k])
	}
	if len(recipes) == 0 || o.highest < 1 {
		return o
	}
	o.rate, o.factors = max(o.rate, leastShare*o.highest), make([]float32, len(recipes))
	for k, rate := range rates {
		o.factors[k] = float32(math.Round(steps*rate/o.rate) / steps)
	}
	return o
}

// withTraffic gives a network the traffic of a draft. Its flows keep their places, and any that are silent now come after them.
func (m *Memory) withTraffic(s *twin.Snapshot, d draft, scenarios []twin.Scenario, recipes []recipe) *twin.Snapshot {
	type sharing struct {
		outcome
		rate  float64
		count int
	}
	shared, rates := make(map[*flow]*sharing, len(m.Flows)), make([]float64, len(recipes))
	all := make([]sharing, len(m.Flows))
	for i, f := range m.Flows {
		all[i].outcome, shared[f] = m.outcomeOf(i, d, recipes, rates), &all[i]
	}
	remembered := m.flowsOf(s, false)
	for i, f := range remembered {
		if f != nil {
			shared[f].rate += float64(s.Flows[i].Rate)
			shared[f].count++
		}
	}
	coming := *s
	coming.Scenarios, coming.Flows = scenarios, slices.Clone(s.Flows)
	for i, f := range remembered {
		flow := &coming.Flows[i]
		flow.Factors = nil
		if f == nil {
			continue
		}
		// Flows that repeat share one history.
		part := 1 / float64(shared[f].count)
		if shared[f].rate > 0 {
			part = float64(flow.Rate) / shared[f].rate
		}
		flow.Rate, flow.RateDeviation = twin.BitsPerSecond(part*shared[f].outcome.rate), twin.BitsPerSecond(part*f.deviation())
		flow.Factors = shared[f].factors
	}
	absent := newAbsentFlows(m, s)
	for i, f := range m.Flows {
		if all[i].count == 0 {
			coming.Flows = absent.appendTo(coming.Flows, f, all[i].outcome, d.total)
		}
	}
	return &coming
}

// absentFlows brings back the flows that a snapshot does not list.
type absentFlows struct {
	nodes    map[int32]twin.NodeID
	classes  map[int32]twin.ClassID
	baseline func() *twin.Forwarding
}

func newAbsentFlows(m *Memory, s *twin.Snapshot) absentFlows {
	a := absentFlows{make(map[int32]twin.NodeID), make(map[int32]twin.ClassID), sync.OnceValue(s.WithoutSteering().Forwarding)}
	for i := range s.Nodes {
		a.nodes[m.numberOf(s.Nodes[i].Name)] = twin.NodeID(i)
	}
	for i := range s.Classes {
		a.classes[m.numberOf(s.Classes[i].Name)] = twin.ClassID(i)
	}
	return a
}

// appendTo adds a flow that may be large enough to matter, and has a way.
func (a absentFlows) appendTo(flows []twin.Flow, f *flow, o outcome, total float64) []twin.Flow {
	const matters = 1e-3
	from, hasFrom := a.nodes[f.From]
	to, hasTo := a.nodes[f.To]
	class, hasClass := a.classes[f.Class]
	if !hasFrom || !hasTo || !hasClass || o.highest <= matters*total || a.baseline().Reach(from, to) < 1 {
		return flows
	}
	return append(flows, twin.Flow{
		From: from, To: to, Class: class, Rate: twin.BitsPerSecond(o.rate), RateDeviation: twin.BitsPerSecond(f.deviation()),
		Factors: o.factors, PacketBytes: twin.DefaultPacketBytes,
	})
}
