package twin_test

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"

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

func TestRepairTakesOutAWaypointThatOnlyItsIngressHasARouteTo(t *testing.T) {
	s, err := twin.Decode("line.yaml", []byte(`version: 1
nodes: [{name: A, max_waypoints: 1}, {name: B}, {name: W}, {name: D}]
links:
  - {name: A-B, from: A, to: B, capacity_bps: 1e9}
  - {name: B-W, from: B, to: W, capacity_bps: 1e9}
  - {name: W-D, from: W, to: D, capacity_bps: 1e9}
  - {name: A-D, from: A, to: D, capacity_bps: 1e9}
`))
	if err != nil {
		t.Fatal(err)
	}
	const a, b, w, d = 0, 1, 2, 3
	s.Detours = []twin.Detour{{Node: a, To: d, Class: twin.AllClasses, Paths: []twin.DetourPath{{Link: twin.NoLink, Via: []twin.NodeID{w}, Weight: 1}}}}
	if plan := twin.Repair(s.WithLinkDown(1)); plan != nil {
		t.Errorf("A leaves out a waypoint that is gone by itself, yet: %+v", plan)
	}
	s.Baseline = []twin.Route{{Node: b, To: w}}
	if plan := twin.Repair(s); plan == nil || plan.Detours[0].After != nil {
		t.Errorf("B has no route to W, yet: %+v", plan)
	}
}

// Stating the baseline that the metrics give changes nothing, except that the checks can then take no short cut.
func TestChecksOfDetoursAgreeWithThoseOfAStatedBaseline(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawDetoured(t)
		s.Baseline = nil
		for i := range s.Links {
			s.Links[i].Silent = s.Links[i].Down && i%2 == 0
		}
		stated := *s
		for to := range twin.NodeID(len(s.Nodes)) {
			for node, hops := range newReference(s.WithoutSteering(), to).hops {
				if twin.NodeID(node) != to {
					stated.Baseline = append(stated.Baseline, twin.Route{Node: twin.NodeID(node), To: to, NextHops: hops})
				}
			}
		}
		if got, want := twin.Check(s), twin.Check(&stated); !reflect.DeepEqual(got, want) {
			t.Fatalf("the check gives %v, want %v", got, want)
		}
		if got, want := twin.Repair(s), twin.Repair(&stated); !reflect.DeepEqual(got, want) {
			t.Fatalf("the repair is %+v, want %+v", got, want)
		}
		for _, flow := range s.Flows {
			if got, want := s.Forwarding().FlowReach(&flow), stated.Forwarding().FlowReach(&flow); got != want {
				t.Fatalf("%v of flow %+v arrives, want %v", got, flow, want)
			}
		}
	})
}
