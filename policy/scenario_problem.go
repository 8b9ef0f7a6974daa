package policy

import (
	"math"
	"slices"
)

// scenarioProblem is a detour problem in each of its snapshot's scenarios.
type scenarioProblem struct {
	*detourProblem
	odds
	// scenarioRates is by pair, class and scenario. unmovedCells has the utilisations of the flows in no pair.
	scenarioRates, unmovedCells []float64
	// usualFactors is by scenario: all the pairs' traffic over what is expected.
	usualFactors []float64
	// bursty lists the pairs that vary most, as many as there is time to price one by one. isBursty is by pair.
	bursty   []int
	isBursty []bool
}

// newScenarioProblem also returns the cells as they are installed.
func newScenarioProblem(d *detourProblem) (p *scenarioProblem, cells []float64) {
	s, loader := d.snapshot, newScenarioLoader(d.snapshot)
	p = &scenarioProblem{
		detourProblem: d, odds: oddsOf(s),
		scenarioRates: make([]float64, len(d.rates)*len(s.Scenarios)), usualFactors: make([]float64, len(s.Scenarios)),
	}
	for _, flow := range d.unsteerable {
		loader.add(flow)
	}
	for _, flow := range d.parked {
		loader.add(int(flow))
	}
	p.unmovedCells = slices.Clone(loader.cells)
	total := max(sum(d.rates), 1)
	for i := range d.pairs {
		for _, flow := range d.pairs[i].flows {
			loader.add(int(flow))
			addScaled(p.ratesOf(i*d.classes+int(s.Flows[flow].Class)), 1, loader.rates)
			addScaled(p.usualFactors, 1/total, loader.rates)
		}
	}
	p.findBursty()
	return p, loader.cells
}

// ratesOf returns the rates of one pair and class, by scenario.
func (p *scenarioProblem) ratesOf(traffic int) []float64 {
	return ofLink(p.scenarioRates, int32(traffic), len(p.weights))
}

// ratesOfPair returns the same for all its classes together, in a list that it may reuse.
func (p *scenarioProblem) ratesOfPair(into []float64, pair int) []float64 {
	into = append(into[:0], p.ratesOf(pair*p.classes)...)
	for class := 1; class < p.classes; class++ {
		addScaled(into, 1, p.ratesOf(pair*p.classes+class))
	}
	return into
}

// findBursty takes the pairs that stray furthest from the network's own rise and fall.
func (p *scenarioProblem) findBursty() {
	const work, most, ofFurthest = 100_000, 64, 0.1
	strays := make([]float64, len(p.pairs))
	var rates []float64
	for i := range p.pairs {
		rates = p.ratesOfPair(rates, i)
		expected := sum(p.pairs[i].rates)
		for k, rate := range rates {
			stray := rate - expected*p.usualFactors[k]
			strays[i] += p.weights[k] * stray * stray
		}
		strays[i] = math.Sqrt(strays[i])
	}
	p.isBursty = make([]bool, len(p.pairs))
	count := min(work/(1+len(p.ends)*(len(p.into)+len(p.live))), most, len(p.pairs))
	if count == 0 {
		return
	}
	order := highestFirst(strays)
	for _, pair := range order[:count] {
		if strays[pair] > ofFurthest*strays[order[0]] {
			p.bursty, p.isBursty[pair] = append(p.bursty, pair), true
		}
	}
}
