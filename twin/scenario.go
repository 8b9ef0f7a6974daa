package twin

import "slices"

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
