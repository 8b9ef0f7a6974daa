package scale

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

// eachSize runs a benchmark on each network, without detours and with about as many as a plan makes.
// The constellation is a network file from `twinroute import`, named by TWINROUTE_CONSTELLATION.
func eachSize(b *testing.B, run func(b *testing.B, before, after *twin.Snapshot)) {
	b.Run("197", func(b *testing.B) {
		s := zooNetwork(b, "Cogentco")
		run(b, s, detoured(s, 3_000, 1))
	})
	b.Run("754", func(b *testing.B) {
		s := zooNetwork(b, "Kdl")
		run(b, s, detoured(s, 30_000, 1))
	})
	b.Run("constellation", func(b *testing.B) {
		s, err := twin.ReadFile(os.Getenv("TWINROUTE_CONSTELLATION"))
		if err != nil {
			b.Skip("TWINROUTE_CONSTELLATION names no network file:", err)
		}
		run(b, s, detoured(s, 10_000, 2))
	})
}

// zooNetwork gives a Topology Zoo graph equal links, and gravity traffic between all nodes that ECMP overloads.
func zooNetwork(b *testing.B, name string) *twin.Snapshot {
	text, err := os.ReadFile("../../../../shared/data/zoo/" + name + ".gml")
	if err != nil {
		b.Skip("the public data sets are not part of the repository:", err)
	}
	s, random := &twin.Snapshot{Classes: []twin.Class{{Name: "default"}}}, rand.New(rand.NewPCG(1, 1))
	var mass []float64
	for i := range bytes.Count(text, []byte("node [")) {
		s.Nodes, mass = append(s.Nodes, twin.Node{Name: strconv.Itoa(i)}), append(mass, 0.1+random.ExpFloat64())
	}
	for _, edge := range regexp.MustCompile(`source (\d+)\s+target (\d+)`).FindAllSubmatch(text, -1) {
		for way := range 2 {
			from, _ := strconv.Atoi(string(edge[1+way]))
			to, _ := strconv.Atoi(string(edge[2-way]))
			s.Links = append(s.Links, twin.Link{
				Name: fmt.Sprint("l", len(s.Links)), From: twin.NodeID(from), To: twin.NodeID(to),
				Capacity: 10e9, Delay: 0.001, Metric: 1, Queues: []twin.Queue{{SizePackets: 64, Weight: 1}},
			})
		}
	}
	s.Flows = make([]twin.Flow, 0, len(mass)*len(mass))
	for from := range twin.NodeID(len(mass)) {
		for to := range twin.NodeID(len(mass)) {
			if from != to {
				s.Flows = append(s.Flows, twin.Flow{From: from, To: to, Rate: twin.BitsPerSecond(mass[from] * mass[to]), PacketBytes: 1000})
			}
		}
	}
	peak, _ := s.Loads().Peak(s)
	for i := range s.Flows {
		s.Flows[i].Rate *= twin.BitsPerSecond(1.4 / peak)
	}
	return s
}

// detoured sends half of each of some flows by waypoints, which lie a few hops off its path.
func detoured(s *twin.Snapshot, count, waypoints int) *twin.Snapshot {
	random, f := rand.New(rand.NewPCG(2, 2)), s.Forwarding()
	neighbours := make([][]twin.NodeID, len(s.Nodes))
	for _, link := range s.Links {
		if !link.Down {
			neighbours[link.From] = append(neighbours[link.From], link.To)
		}
	}
	for i := range s.Nodes {
		s.Nodes[i].MaxWaypoints = waypoints
	}
	var detours []twin.Detour
	for _, i := range random.Perm(len(s.Flows)) {
		flow := &s.Flows[i]
		if len(detours) == count || f.Reach(flow.From, flow.To) < 1 {
			continue
		}
		var path, via []twin.NodeID
		for at := flow.From; at != flow.To; at = s.Links[f.NextHops(at, flow.To)[0].Link].To {
			path = append(path, at)
		}
		for n := range 1 + random.IntN(waypoints) {
			at := path[(n*len(path)+random.IntN(len(path)))/waypoints]
			for range 8 {
				at = neighbours[at][random.IntN(len(neighbours[at]))]
			}
			via = append(via, at)
		}
		paths := []twin.DetourPath{{Link: twin.NoLink, Weight: 1}, {Link: twin.NoLink, Via: via, Weight: 1}}
		detours = append(detours, twin.Detour{Node: flow.From, To: flow.To, Class: twin.AllClasses, Paths: paths})
	}
	slices.SortFunc(detours, func(a, b twin.Detour) int { return a.Key().Compare(b.Key()) })
	return s.WithDetours(detours)
}
