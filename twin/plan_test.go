package twin_test

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/twin"
)

func TestApplyingADiffGivesItsTarget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawNetwork(t)
		start, target := slices.Clone(s.Routes), drawRoutes(t, s, false)
		plan := twin.Plan{Routes: twin.DiffRoutes(s.Routes, target)}
		after, differing := plan.Apply(s), 0
		for node := range twin.NodeID(len(s.Nodes)) {
			for to := range twin.NodeID(len(s.Nodes)) {
				before, _ := routeAt(start, node, to)
				want, _ := routeAt(target, node, to)
				if got, _ := routeAt(after.Routes, node, to); !slices.Equal(got, want) {
					t.Fatalf("the route of %d to %d is %v, want %v", node, to, got, want)
				}
				if slices.Equal(before, want) {
					continue
				}
				if change := (twin.RouteChange{Node: node, To: to, Before: before, After: want}); differing >= plan.Changes() || !reflect.DeepEqual(plan.Routes[differing], change) {
					t.Fatalf("changes %v lack %v in its place", plan.Routes, change)
				}
				differing++
			}
		}
		if differing != plan.Changes() || len(after.Routes) != len(target) || !reflect.DeepEqual(s.Routes, start) {
			t.Fatalf("%d changes for %d differences turn %v into %v", plan.Changes(), differing, s.Routes, after.Routes)
		}
	})
}

func TestDiffRoutesIgnoresTheOrderOfNextHops(t *testing.T) {
	a, b := twin.NextHop{Link: 0, Weight: 1}, twin.NextHop{Link: 1, Weight: 2}
	before, after := []twin.Route{{To: 1, NextHops: []twin.NextHop{a, b}}}, []twin.Route{{To: 1, NextHops: []twin.NextHop{b, a}}}
	if changes := twin.DiffRoutes(before, after); changes != nil {
		t.Errorf("got changes %v", changes)
	}
}

func TestApplySetsQueueWeightsOnACopy(t *testing.T) {
	s := newNetwork(2)
	link := addLink(s, 0, 1, 1)
	link.Scheduler, link.Queues = twin.WFQ, []twin.Queue{{SizePackets: 1, Weight: 1}, {SizePackets: 1, Weight: 2}}
	plan := twin.Plan{Queues: []twin.QueueChange{{Before: []float64{1, 2}, After: []float64{5, 6}}}}
	if got := plan.Apply(s).Links[0].Queues; got[0].Weight != 5 || got[1].Weight != 6 || link.Queues[0].Weight != 1 {
		t.Errorf("the queues are %v, and the original's %v", got, link.Queues)
	}
}

func TestSummaryIsAMeanOverPackets(t *testing.T) {
	s := newNetwork(3)
	addLink(s, 0, 1, 1)
	addFlow(s, 0, 1, 800).PacketBytes = 1   // 100 packets a second
	addFlow(s, 0, 1, 800).PacketBytes = 0.5 // 200
	addFlow(s, 0, 2, 800).PacketBytes = 1   // 100, with no path
	var f twin.Forecast
	f.Reset(s, s.Loads())
	copy(f.Flows, []twin.FlowForecast{{Delivered: true, Delay: 1}, {Delivered: true, Delay: 3, Loss: 0.5}, {Loss: 1}})
	f.Summarize(s)
	if want := (twin.Summary{PeakUtilization: 1.6, MeanDelay: 2, Loss: 0.5, Unrouted: 800}); f.Summary != want {
		t.Errorf("got %+v, want %+v", f.Summary, want)
	}
}
