package twin

import (
	"cmp"
	"slices"
)

// MaxScenarios bounds the scenarios of one snapshot.
const MaxScenarios = 256

// Scenario is one way in which the traffic may turn out while a plan is in force. Each flow's Factors give its rate there.
type Scenario struct {
	// Weight is how much it counts beside the others. It is above zero.
	Weight float64
	// Lead is how much later than the coming cycle it lies, as a peak that comes every day does.
	Lead Seconds
}

// FactorIn returns how many times its Rate a flow sends in a scenario.
func (f *Flow) FactorIn(scenario int) float64 {
	if len(f.Factors) == 0 {
		return 1
	}
	return float64(f.Factors[scenario])
}

// WithoutScenarios returns the same network with only the traffic that is expected.
func (s *Snapshot) WithoutScenarios() *Snapshot {
	if len(s.Scenarios) == 0 {
		return s
	}
	plain := *s
	plain.Scenarios = nil
	plain.Flows = slices.Clone(s.Flows)
	for i := range plain.Flows {
		plain.Flows[i].Factors = nil
	}
	return &plain
}

// PeakRange is what peak utilisation may be over a snapshot's scenarios. It is zero where there are none.
type PeakRange struct {
	Mean float64 `json:"mean"`
	// High is passed in a twentieth of the scenarios, by their weights.
	High float64 `json:"high"`
}

// Known reports whether there were scenarios, with some traffic in them.
func (r PeakRange) Known() bool { return r != PeakRange{} }

// ComingPeak returns what the network's peak may be over its scenarios.
func (s *Snapshot) ComingPeak() PeakRange {
	const high, rounding = 0.95, 1e-9
	type outcome struct{ peak, weight float64 }
	var outcomes []outcome
	var r PeakRange
	total := 0.0
	for k, peak := range s.scenarioPeaks() {
		outcomes = append(outcomes, outcome{peak, s.Scenarios[k].Weight})
		total += s.Scenarios[k].Weight
	}
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.peak, b.peak) })
	below := 0.0
	for _, o := range outcomes {
		r.Mean += o.peak * o.weight / total
		if below < high-rounding {
			r.High = o.peak
		}
		below += o.weight / total
	}
	return r
}

// scenarioPeaks loads one forwarding with each scenario's traffic in turn.
func (s *Snapshot) scenarioPeaks() []float64 {
	if len(s.Scenarios) == 0 {
		return nil
	}
	each := *s
	each.Flows = slices.Clone(s.Flows)
	forwarding, peaks := each.Forwarding(), make([]float64, len(s.Scenarios))
	var loads Loads
	for k := range peaks {
		for i := range s.Flows {
			each.Flows[i].Rate = s.Flows[i].Rate * BitsPerSecond(s.Flows[i].FactorIn(k))
		}
		forwarding.Load(&loads)
		peaks[k], _ = loads.Peak(s)
	}
	return peaks
}
