package twin_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"weak"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

func TestForwardingMatchesReference(t *testing.T) {
	// One value serves all the networks, so that memory left from the last would show.
	var f twin.Forwarding
	rapid.Check(t, func(t *rapid.T) {
		s := drawNetwork(t)
		f.Reset(s)
		for to := range twin.NodeID(len(s.Nodes)) {
			want, order := newReference(s, to), f.Order(to)
			for node := range twin.NodeID(len(s.Nodes)) {
				if got := f.NextHops(node, to); !slices.Equal(got, want.hops[node]) {
					t.Fatalf("next hops of %d to %d are %v, want %v", node, to, got, want.hops[node])
				}
				if _, reach := want.paths(node); !near(f.Reach(node, to), reach) || (f.Reach(node, to) == 1) != want.delivers(node) {
					t.Fatalf("reach of %d to %d is %v, want %v", node, to, f.Reach(node, to), reach)
				}
				position := slices.Index(order, node)
				if position < 0 || len(order) != len(s.Nodes) {
					t.Fatalf("order %v does not hold each node once", order)
				}
				for _, hop := range want.hops[node] {
					if !want.onLoop(node) && slices.Index(order, s.Links[hop.Link].To) > position {
						t.Fatalf("order %v has %d before its next hop", order, node)
					}
				}
			}
		}
	})
}

func TestLoadsMatchReference(t *testing.T) {
	var loads twin.Loads
	rapid.Check(t, func(t *rapid.T) {
		s := drawNetwork(t)
		want, unrouted := make([][2]twin.BitsPerSecond, len(s.Links)), twin.BitsPerSecond(0)
		for _, flow := range s.Flows {
			newReference(s, flow.To).walk(flow.From, twin.Path{Share: 1}, func(path twin.Path, arrives bool) {
				rate := flow.Rate * twin.BitsPerSecond(path.Share)
				for _, link := range path.Links {
					want[link][flow.Class] += rate
				}
				if !arrives {
					unrouted += rate
				}
			})
		}
		s.Forwarding().Load(&loads)
		peak := 0.0
		for link := range twin.LinkID(len(s.Links)) {
			if got := loads.Classes(link); !slices.EqualFunc(got, want[link][:], near) {
				t.Fatalf("link %d carries %v, want %v", link, got, want[link])
			}
			peak = max(peak, float64((want[link][0]+want[link][1])/s.Links[link].Capacity))
		}
		if got, _ := loads.Peak(s); !near(got, peak) || !near(loads.Unrouted, unrouted) {
			t.Fatalf("peak %v with %v unrouted, want %v with %v", got, loads.Unrouted, peak, unrouted)
		}
	})
}

func linkLoads(s *twin.Snapshot) (rates []twin.BitsPerSecond) {
	loads := s.Loads()
	for link := range twin.LinkID(len(s.Links)) {
		rates = append(rates, loads.Link(link))
	}
	return rates
}

func TestECMPCountsEachParallelLink(t *testing.T) {
	s := newNetwork(3)
	addLink(s, 0, 2, 2)
	addLink(s, 0, 2, 2)
	addLink(s, 0, 1, 1)
	addLink(s, 1, 2, 1)
	addLink(s, 0, 0, 1)
	addFlow(s, 0, 2, 600)
	addFlow(s, 0, 2, 300)
	if got, want := linkLoads(s), []twin.BitsPerSecond{300, 300, 300, 300, 0}; !slices.EqualFunc(got, want, near) {
		t.Errorf("loads are %v, want %v", got, want)
	}
	if got, want := linkLoads(s.WithLinkDown(1)), []twin.BitsPerSecond{450, 0, 450, 450, 0}; !slices.Equal(got, want) {
		t.Errorf("with one link down, loads are %v, want %v", got, want)
	}
}

func TestPinnedFlowIgnoresRoutesAndDiesWithItsLink(t *testing.T) {
	s := newNetwork(3)
	addLink(s, 0, 2, 1)
	addLink(s, 0, 1, 1)
	addLink(s, 1, 2, 1)
	addFlow(s, 0, 2, 100).Paths = []twin.Path{{Share: 0.25, Links: []twin.LinkID{0}}, {Share: 0.75, Links: []twin.LinkID{1, 2}}}
	s.Routes = []twin.Route{{Node: 0, To: 2, NextHops: []twin.NextHop{{Link: 0, Weight: 1}}}}
	if got, want := linkLoads(s), []twin.BitsPerSecond{25, 75, 75}; !slices.Equal(got, want) {
		t.Errorf("loads are %v, want %v", got, want)
	}
	s = s.WithLinkDown(2)
	if got, want := linkLoads(s), []twin.BitsPerSecond{25, 75, 0}; !slices.Equal(got, want) || s.Loads().Unrouted != 75 {
		t.Errorf("with a link down, loads are %v and %v is unrouted, want %v and 75", got, s.Loads().Unrouted, want)
	}
	if paths := pathsOf(s, 4)[0]; len(paths) != 1 || paths[0].Share != 0.25 {
		t.Errorf("with a link down, the paths are %v, want only the direct one", paths)
	}
}

// drawWide draws a network that is large enough for Prepare to use several cores, with metrics over a wide range.
func drawWide(random *rand.Rand) *twin.Snapshot {
	s, widest := newNetwork(70), uint32(1)<<random.IntN(32)
	least := 1 + random.Uint32N(widest)
	for range 220 {
		addLink(s, random.IntN(len(s.Nodes)), random.IntN(len(s.Nodes)), least+random.Uint32N(widest)).Down = random.IntN(20) == 0
	}
	return s
}

func TestPreparedGraphsMatchReferenceFromSeveralGoroutines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 12 {
		s := drawWide(random)
		f := s.Forwarding()
		f.Prepare(slices.Clone(f.Order(0)))
		parallel.Each(len(s.Nodes), func(i int) {
			to := twin.NodeID(i)
			want, passed := newReference(s, to), make([]bool, len(s.Nodes))
			for _, node := range f.Order(to) {
				passed[node] = true
				hops := f.NextHops(node, to)
				early := slices.ContainsFunc(hops, func(hop twin.NextHop) bool { return !passed[s.Links[hop.Link].To] })
				if early || !slices.Equal(hops, want.hops[node]) || (f.Reach(node, to) == 1) != (len(hops) > 0 || node == to) {
					t.Errorf("%d to %d: next hops %v with reach %v, want %v, in order", node, to, hops, f.Reach(node, to), want.hops[node])
				}
			}
		})
	}
}

func TestGraphsAreSharedByContentAndGoWithTheirSnapshots(t *testing.T) {
	s := grid(5)
	first := func(s *twin.Snapshot) *twin.NodeID { return &s.Forwarding().Order(24)[0] }
	shared := weak.Make(first(s))
	runtime.GC()
	if first(s.WithLinkDown()) != shared.Value() {
		t.Error("a copy of the links has graphs of its own")
	}
	s.Links[0].Metric = 9
	if hops := s.Forwarding().NextHops(0, 24); len(hops) != 1 {
		t.Errorf("after a change of metric in place, the next hops are %v, want one", hops)
	}
	warm := first(s)
	twin.ForgetGraphs()
	if first(s) == warm {
		t.Error("a graph outlived ForgetGraphs")
	}
	shared = weak.Make(first(grid(6)))
	for tries := 0; shared.Value() != nil; tries++ {
		if tries == 1000 {
			t.Fatal("a graph outlived its snapshot")
		}
		runtime.GC()
	}
}
