package policy

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// usualHeadroom is the default. Scenarios do its work, so only what an operator asks for beyond it is added to them.
const usualHeadroom = 0.5

// withHeadroom returns one matrix to plan for: each flow at its highest in the hours to come, plus so many standard deviations.
func withHeadroom(s *twin.Snapshot, deviations float64) *twin.Snapshot {
	leads := scenariosByLead(s)
	if len(leads) == 0 && (deviations == 0 || !isNoisy(s)) {
		return s.WithoutScenarios()
	}
	padded := *s
	padded.Scenarios, padded.Flows = nil, slices.Clone(s.Flows)
	for i := range padded.Flows {
		flow := &padded.Flows[i]
		highest := 1.0
		for _, scenarios := range leads {
			highest = max(highest, meanFactor(s, flow, scenarios))
		}
		flow.Rate = twin.BitsPerSecond(highest)*flow.Rate + twin.BitsPerSecond(deviations)*flow.RateDeviation
		flow.Factors = nil
	}
	return &padded
}

// scenariosByLead groups those that lie beyond the coming cycle.
func scenariosByLead(s *twin.Snapshot) map[twin.Seconds][]int {
	leads := make(map[twin.Seconds][]int)
	for k, scenario := range s.Scenarios {
		if scenario.Lead > 0 {
			leads[scenario.Lead] = append(leads[scenario.Lead], k)
		}
	}
	return leads
}

func meanFactor(s *twin.Snapshot, flow *twin.Flow, scenarios []int) float64 {
	var total, weight float64
	for _, k := range scenarios {
		total += s.Scenarios[k].Weight * flow.FactorIn(k)
		weight += s.Scenarios[k].Weight
	}
	return total / weight
}

// withHeadroomInScenarios adds the headroom beyond the usual to each flow, in every scenario.
func withHeadroomInScenarios(s *twin.Snapshot, deviations float64) *twin.Snapshot {
	if deviations <= usualHeadroom {
		return s
	}
	padded := *s
	padded.Flows = slices.Clone(s.Flows)
	for i := range padded.Flows {
		flow := &padded.Flows[i]
		room := twin.BitsPerSecond(deviations-usualHeadroom) * flow.RateDeviation
		if room == 0 {
			continue
		}
		flow.Rate += room
		flow.Factors = slices.Clone(flow.Factors)
		for k, factor := range flow.Factors {
			flow.Factors[k] = factor + (1-factor)*float32(room/flow.Rate)
		}
	}
	return &padded
}

func isNoisy(s *twin.Snapshot) bool {
	return slices.ContainsFunc(s.Flows, func(f twin.Flow) bool { return f.RateDeviation > 0 })
}

// linkNoise returns the standard deviation of each link's utilisation.
func linkNoise(s *twin.Snapshot) []float64 {
	noise := make([]float64, len(s.Links))
	if !isNoisy(s) {
		return noise
	}
	// Variances add along paths just as rates do.
	variances := *s
	variances.Flows = slices.Clone(s.Flows)
	for i := range variances.Flows {
		flow := &variances.Flows[i]
		flow.Rate = flow.RateDeviation * flow.RateDeviation
	}
	onLinks := variances.Loads()
	for l := range twin.LinkID(len(noise)) {
		noise[l] = math.Sqrt(float64(onLinks.Link(l))) / float64(s.Links[l].Capacity)
	}
	return noise
}
