package twin_test

import (
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/twin"
)

// TestMain fixes the seed of the property tests; -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func newNetwork(nodes int) *twin.Snapshot {
	s := &twin.Snapshot{Classes: []twin.Class{{Name: "default"}}}
	for i := range nodes {
		s.Nodes = append(s.Nodes, twin.Node{Name: fmt.Sprint("n", i)})
	}
	return s
}

func addLink(s *twin.Snapshot, from, to int, metric uint32) *twin.Link {
	s.Links = append(s.Links, twin.Link{
		Name: fmt.Sprint("l", len(s.Links)), From: twin.NodeID(from), To: twin.NodeID(to), Capacity: 1000, Metric: metric,
		Queues: []twin.Queue{{SizePackets: twin.DefaultQueuePackets, Weight: 1}},
	})
	return &s.Links[len(s.Links)-1]
}

func addFlow(s *twin.Snapshot, from, to int, rate float64) *twin.Flow {
	s.Flows = append(s.Flows, twin.Flow{From: twin.NodeID(from), To: twin.NodeID(to), Rate: twin.BitsPerSecond(rate), PacketBytes: 1000})
	return &s.Flows[len(s.Flows)-1]
}

// grid returns side by side nodes, each joined both ways to its neighbours.
func grid(side int) *twin.Snapshot {
	s := newNetwork(side * side)
	for node := range side * side {
		for _, next := range []int{node + 1, node + side} {
			if next < side*side && (next%side > 0 || next == node+side) {
				addLink(s, node, next, 1)
				addLink(s, next, node, 1)
			}
		}
	}
	return s
}

func oneIn(t *rapid.T, n int, label string) bool { return rapid.IntRange(1, n).Draw(t, label) == n }

// drawNetwork draws a small valid network with every awkwardness: parallel links,
// self-loops, links that are down, several pieces, and routes that may loop.
func drawNetwork(t *rapid.T) *twin.Snapshot {
	s := newNetwork(rapid.IntRange(2, 6).Draw(t, "nodes"))
	s.Classes = append(s.Classes, twin.Class{Name: "second"})
	node := rapid.IntRange(0, len(s.Nodes)-1)
	for range rapid.IntRange(len(s.Nodes), 3*len(s.Nodes)).Draw(t, "connections") {
		a, b, metric := node.Draw(t, "a"), node.Draw(t, "b"), rapid.Uint32Range(1, 3).Draw(t, "metric")
		addLink(s, a, b, metric).Down = oneIn(t, 8, "down")
		if !oneIn(t, 5, "one way") {
			addLink(s, b, a, metric)
		}
	}
	for range rapid.IntRange(1, 12).Draw(t, "flows") {
		if from, to := node.Draw(t, "from"), node.Draw(t, "to"); from != to {
			addFlow(s, from, to, float64(rapid.IntRange(0, 999).Draw(t, "rate"))).Class = twin.ClassID(rapid.IntRange(0, 1).Draw(t, "class"))
		}
	}
	s.Routes = drawRoutes(t, s, false)
	if oneIn(t, 3, "stated baseline") {
		s.Baseline = drawRoutes(t, s, true)
	}
	if err := s.Validate(); err != nil {
		t.Fatal(err)
	}
	return s
}

func drawRoutes(t *rapid.T, s *twin.Snapshot, mayBeEmpty bool) (routes []twin.Route) {
	node := rapid.Int32Range(0, int32(len(s.Nodes)-1))
	for range rapid.IntRange(0, 6).Draw(t, "routes") {
		route := twin.Route{Node: twin.NodeID(node.Draw(t, "node")), To: twin.NodeID(node.Draw(t, "to"))}
		for id, link := range s.Links {
			if link.From == route.Node && link.To != link.From && len(route.NextHops) < 8 && rapid.Bool().Draw(t, "used") {
				route.NextHops = append(route.NextHops, twin.NextHop{Link: twin.LinkID(id), Weight: rapid.Int32Range(1, 8).Draw(t, "weight")})
			}
		}
		if _, taken := routeAt(routes, route.Node, route.To); !taken && route.Node != route.To && (mayBeEmpty || route.NextHops != nil) {
			routes = append(routes, route)
		}
	}
	return routes
}

func routeAt(routes []twin.Route, node, to twin.NodeID) ([]twin.NextHop, bool) {
	if i := slices.IndexFunc(routes, func(r twin.Route) bool { return r.Node == node && r.To == to }); i >= 0 {
		return routes[i].NextHops, true
	}
	return nil, false
}

func near[T ~float64](a, b T) bool { return math.Abs(float64(a-b)) <= 1e-9*(1+math.Abs(float64(b))) }

func decode(t testing.TB, text string) *twin.Snapshot {
	t.Helper()
	s, err := twin.Decode("net.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}
