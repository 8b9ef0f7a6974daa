package twin_test

import (
	"testing"

	"github.com/twinroute/twinroute/twin"
)

func TestRepairTakesOutOnlyTheRoutesOnALoop(t *testing.T) {
	s, err := twin.Decode("n.yaml", []byte(`
version: 1
nodes: [{name: A}, {name: B}, {name: C}, {name: E}]
links:
  - {name: A-B, from: A, to: B, capacity_bps: 1}
  - {name: A-C, from: A, to: C, capacity_bps: 1}
  - {name: C-A, from: C, to: A, capacity_bps: 1}
  - {name: C-B, from: C, to: B, capacity_bps: 1}
  - {name: E-A, from: E, to: A, capacity_bps: 1}
  - {name: E-B, from: E, to: B, capacity_bps: 1}
routes: [{node: A, to: B, next_hops: [{link: A-C}]}, {node: E, to: B, next_hops: [{link: E-A}]}]
`))
	if err != nil {
		t.Fatal(err)
	}
	if plan := twin.Repair(s); plan != nil {
		t.Errorf("a sound network gets %+v", plan)
	}
	broken := s.WithLinkDown(3)
	plan := twin.Repair(broken)
	if plan == nil || len(plan.Routes) != 1 || plan.Routes[0].Node != 0 || twin.Check(plan.Apply(broken)) != nil {
		t.Errorf("got %+v", plan)
	}
}
