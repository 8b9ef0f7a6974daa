package twin_test

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/twin"
)

func TestCheckMatchesReference(t *testing.T) {
	outcomes := make(map[string]int)
	rapid.Check(t, func(t *rapid.T) {
		s := drawNetwork(t)
		safe := true
		for to := range twin.NodeID(len(s.Nodes)) {
			routed, baseline := newReference(s, to), newReference(s.WithRoutes(nil), to)
			for node := range twin.NodeID(len(s.Nodes)) {
				safe = safe && !routed.onLoop(node) && (routed.delivers(node) || !baseline.delivers(node))
			}
		}
		err := twin.Check(s)
		unsafe, isUnsafe := errors.AsType[*twin.UnsafeError](err)
		switch {
		case safe != (err == nil) || safe == isUnsafe:
			t.Fatalf("Check says %v of a network whose safety is %v", err, safe)
		case safe:
			outcomes["safe"]++
		case len(unsafe.Loop) == 0:
			outcomes["black hole"]++
			if newReference(s, unsafe.To).delivers(unsafe.Node) {
				t.Fatalf("%v, but it is delivered", err)
			}
		default:
			outcomes["loop"]++
			for i, node := range unsafe.Loop {
				next := unsafe.Loop[(i+1)%len(unsafe.Loop)]
				if !slices.ContainsFunc(newReference(s, unsafe.To).hops[node], func(h twin.NextHop) bool { return s.Links[h.Link].To == next }) {
					t.Fatalf("%v, but %d does not forward to %d", err, node, next)
				}
			}
		}
	})
	if len(outcomes) != 3 {
		t.Errorf("the networks drawn gave only %v", outcomes)
	}
}

func TestStrandedListsExactlyTheFlowsThatLoseTraffic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawNetwork(t)
		var got, want []int
		for _, stranded := range s.Stranded() {
			got = append(got, stranded.Flow)
		}
		for i, flow := range s.Flows {
			if !newReference(s, flow.To).delivers(flow.From) {
				want = append(want, i)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("flows %v are stranded, want %v", got, want)
		}
	})
}

func TestStrandedGivesTheReason(t *testing.T) {
	// n0 <-> n1 -> n2, and n1 -> n3, which leads nowhere.
	base := func(change func(*twin.Snapshot)) *twin.Snapshot {
		s := newNetwork(4)
		addLink(s, 0, 1, 1)
		addLink(s, 1, 0, 1)
		addLink(s, 1, 2, 1)
		addLink(s, 1, 3, 1)
		addFlow(s, 0, 2, 1)
		change(s)
		return s
	}
	route := func(hops ...twin.NextHop) []twin.Route { return []twin.Route{{Node: 1, To: 2, NextHops: hops}} }
	for want, change := range map[string]func(*twin.Snapshot){
		`: no link that is up leaves "n0"`:   func(s *twin.Snapshot) { s.Links[0].Down = true },
		`: no link that is up enters "n2"`:   func(s *twin.Snapshot) { s.Links[2].Down = true },
		`: the baseline gives "n1" no route`: func(s *twin.Snapshot) { s.Baseline = route() },
		`: it loops: "n0" -> "n1" -> "n0"`:   func(s *twin.Snapshot) { s.Routes = route(twin.NextHop{Link: 1, Weight: 1}) },
		`: no chain of links that are up leads from "n0" to "n2"`: func(s *twin.Snapshot) {
			s.Links[2].From, s.Links[3].Down = 3, true
		},
		` for 25% of its traffic: no link that is up leaves "n3"`: func(s *twin.Snapshot) {
			s.Routes = route(twin.NextHop{Link: 2, Weight: 3}, twin.NextHop{Link: 3, Weight: 1})
		},
		`: it is pinned to link "l2", which is down`: func(s *twin.Snapshot) {
			s.Links[2].Down, s.Flows[0].Paths = true, []twin.Path{{Share: 1, Links: []twin.LinkID{0, 2}}}
		},
	} {
		want = `flow "n0" -> "n2" has no path` + want
		if got := base(change).Stranded(); len(got) != 1 || got[0].Message != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	spare := base(func(s *twin.Snapshot) {
		addLink(s, 0, 2, 1).Down = true
		s.Flows[0].Paths = []twin.Path{{Share: 1, Links: []twin.LinkID{0, 2}}, {Share: 0, Links: []twin.LinkID{4}}}
	})
	if got := spare.Stranded(); got != nil {
		t.Errorf("a broken path that carries nothing strands %v", got)
	}
}
