package twin_test

import (
	"math"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

func TestComingPeakWeighsTheScenarios(t *testing.T) {
	s, err := twin.Decode("pair.yaml", []byte(`version: 2
nodes: [{name: A}, {name: B}]
links: [{name: AB, from: A, to: B, capacity_bps: 100}, {name: BA, from: B, to: A, capacity_bps: 100}]
scenarios: [{weight: 1}, {weight: 15}, {weight: 4}]
flows: [{from: A, to: B, rate_bps: 10, factors: [9, 1, 5]}, {from: B, to: A, rate_bps: 20}]
`))
	if err != nil {
		t.Fatal(err)
	}
	// The peaks are 0.9, 0.2 and 0.5, and the first has just a twentieth of the weight.
	if got := s.ComingPeak(); math.Abs(got.Mean-0.295) > 1e-12 || got.High != 0.5 || s.Flows[0].Rate != 10 {
		t.Errorf("%+v", got)
	}
	if got := s.WithoutScenarios().ComingPeak(); got.Known() {
		t.Errorf("without scenarios: %+v", got)
	}
}
