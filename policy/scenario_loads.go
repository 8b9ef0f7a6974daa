package policy

import (
	"cmp"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// odds has the scenarios' weights, which sum to 1. A cell is one link in one scenario; lists by cell go by link first.
type odds struct{ weights []float64 }

func oddsOf(s *twin.Snapshot) odds {
	var o odds
	for _, scenario := range s.Scenarios {
		o.weights = append(o.weights, scenario.Weight)
	}
	total := sum(o.weights)
	for k := range o.weights {
		o.weights[k] /= total
	}
	return o
}

func (o odds) ofCells(byCell []float64, l twin.LinkID) []float64 {
	return ofLink(byCell, l, len(o.weights))
}

func (o odds) meanOf(values []float64) (mean float64) {
	for k, value := range values {
		mean += o.weights[k] * value
	}
	return mean
}

// quantile returns the least of some values, by scenario, that a share of the weights lies at or under.
func (o odds) quantile(values []float64, share float64) float64 {
	order := make([]int, len(values))
	for k := range order {
		order[k] = k
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	for _, k := range order {
		share -= o.weights[k]
		if share < slight {
			return values[k]
		}
	}
	return highest(values)
}

// peaksOf returns the highest utilisation in each scenario.
func (o odds) peaksOf(cells []float64) []float64 {
	peaks := make([]float64, len(o.weights))
	for row := range slices.Chunk(cells, len(peaks)) {
		for k, utilization := range row {
			if utilization > peaks[k] {
				peaks[k] = utilization
			}
		}
	}
	return peaks
}

// scenarioLoader works out utilisations by cell, flow by flow.
type scenarioLoader struct {
	snapshot     *twin.Snapshot
	forwarding   *twin.Forwarding
	cells, rates []float64
}

func newScenarioLoader(s *twin.Snapshot) *scenarioLoader {
	return &scenarioLoader{s, s.Forwarding(), make([]float64, len(s.Links)*len(s.Scenarios)), make([]float64, len(s.Scenarios))}
}

func (loader *scenarioLoader) add(i int) {
	s := loader.snapshot
	flow := &s.Flows[i]
	for k := range loader.rates {
		loader.rates[k] = float64(flow.Rate) * flow.FactorIn(k)
	}
	visit := func(l twin.LinkID, share float64) {
		addScaled(ofLink(loader.cells, l, len(loader.rates)), share/float64(s.Links[l].Capacity), loader.rates)
	}
	for _, path := range flow.Paths {
		for _, l := range path.Links {
			if s.Links[l].Down {
				break
			}
			visit(l, path.Share)
		}
	}
	if len(flow.Paths) == 0 && flow.Rate > 0 {
		loader.forwarding.Spread(loader.forwarding.Ways(flow), visit)
	}
}
