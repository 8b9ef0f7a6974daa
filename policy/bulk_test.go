package policy

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

func TestTheFinderTakesTheCheapestOfAllPaths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 6 {
		network, waypoints := withSplit(synth.Backbone(4005, i, 6, 10), twin.SplitWeighted), i%3
		for n := range network.Nodes {
			network.Nodes[n].Kind, network.Nodes[n].MaxWaypoints = twin.Switch, waypoints
		}
		options := DefaultOptions()
		options.SurviveFailures = false
		p := newDetourProblem(network, &options, nil)
		f := newFinder(p, new(priceTable))
		f.reprice(func(twin.LinkID) float64 { return random.ExpFloat64() * random.ExpFloat64() })
		var cheapest func(pair *pair, path twin.DetourPath) float32
		cheapest = func(pair *pair, path twin.DetourPath) float32 {
			least := p.priceOf(f.table, pair.from, pair.to, path)
			for node := twin.NodeID(0); len(path.Via) < waypoints && int(node) < len(network.Nodes); node++ {
				least = min(least, cheapest(pair, twin.DetourPath{Link: path.Link, Via: append(slices.Clip(path.Via), node)}))
			}
			return least
		}
		for j := range p.pairs {
			pair := &p.pairs[j]
			least := cheapest(pair, baselinePath)
			for _, l := range p.out[pair.from] {
				least = min(least, cheapest(pair, twin.DetourPath{Link: l}))
			}
			// A path that names less may cost a little more.
			found := f.scouts[0].cheapest(pair, unaffordable)
			if price := p.priceOf(f.table, pair.from, pair.to, found); len(found.Via) > waypoints || price > 1.013*least {
				t.Fatalf("network %d: %+v costs %g, and the cheapest %g", i, found, price, least)
			}
		}
	}
}

// largeNetwork has so many pairs that some are parked, and is planned in bulk.
func largeNetwork(t *testing.T) *twin.Snapshot {
	const nodes = 110
	random := rand.New(rand.NewPCG(1, 1))
	s := &twin.Snapshot{Classes: []twin.Class{{Name: "default"}}}
	join := func(a, b int) {
		for _, ends := range [][2]int{{a, b}, {b, a}} {
			s.Links = append(s.Links, twin.Link{
				Name: strconv.Itoa(len(s.Links)), From: twin.NodeID(ends[0]), To: twin.NodeID(ends[1]),
				Capacity: 1e10, Delay: 0.001, Metric: 1, Queues: []twin.Queue{{SizePackets: 64, Weight: 1}},
			})
		}
	}
	for node := range nodes {
		s.Nodes = append(s.Nodes, twin.Node{Name: strconv.Itoa(node), MaxWaypoints: 1})
		join(node, (node+1)%nodes)
		join(node, (node+2+random.IntN(nodes-3))%nodes)
		for to := range twin.NodeID(nodes) {
			if int(to) != node {
				s.Flows = append(s.Flows, twin.Flow{From: twin.NodeID(node), To: to, Rate: twin.BitsPerSecond(random.ExpFloat64()), PacketBytes: 1000})
			}
		}
	}
	options := DefaultOptions()
	if p := newDetourProblem(s, &options, nil); !p.large() || len(p.parked) == 0 {
		t.Fatal("the network is too small for this test")
	}
	return scaled(s, 0.95/peakOf(s))
}

func TestALargePlanMeetsTheTargetAndRepeatsOnAnyCores(t *testing.T) {
	s := largeNetwork(t)
	plan := planWith(t, plannerWith(t, nil), s)
	if peak := peakOf(plan.Apply(s)); peak > 0.7 || plan.Changes() > len(s.Flows)/20 {
		t.Errorf("%d changes leave a peak of %g", plan.Changes(), peak)
	}
	if next := planWith(t, plannerWith(t, nil), plan.Apply(s)); next.Changes() > 0 {
		t.Errorf("the next plan makes %d changes, %s", next.Changes(), next.Reason)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if alone := planWith(t, plannerWith(t, nil), s); !reflect.DeepEqual(alone.Apply(s).Detours, plan.Apply(s).Detours) {
		t.Error("one core makes another plan")
	}
}

func TestInBulkALinkWithNoReliefHidesNoOther(t *testing.T) {
	s := largeNetwork(t)
	links, stub := len(s.Links), twin.NodeID(len(s.Nodes))
	s.Nodes = append(s.Nodes, twin.Node{Name: "stub"})
	s.Links = append(s.Links, s.Links[0], s.Links[0])
	s.Links[links].Name, s.Links[links].To, s.Links[links].Capacity = "out", stub, 1e8
	s.Links[links+1].Name, s.Links[links+1].From, s.Links[links+1].To = "back", stub, 0
	s.Flows = append(s.Flows, twin.Flow{To: stub, Rate: 5e8, PacketBytes: 1000})
	loads := planWith(t, plannerWith(t, nil), s).Apply(s).Loads()
	for l := range twin.LinkID(links) {
		if utilization := loads.Link(l) / s.Links[l].Capacity; utilization > 0.71 {
			t.Errorf("link %d is left at %.3f", l, float64(utilization))
		}
	}
}

func TestALargePlanMindsItsScenarios(t *testing.T) {
	s := scaled(largeNetwork(t), 0.6)
	s.Scenarios = []twin.Scenario{{Weight: 1}, {Weight: 1, Lead: 900}}
	for i := range s.Flows {
		s.Flows[i].Factors = []float32{1, 1.5}
	}
	if plan := planWith(t, plannerWith(t, nil), s); plan.Before.ComingPeak.High < 0.85 || plan.After.ComingPeak.High > 0.7 {
		t.Errorf("the peak to come goes from %v to %v", plan.Before.ComingPeak, plan.After.ComingPeak)
	}
}
