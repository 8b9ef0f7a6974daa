package simulated

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

func TestTheFlowsThatAreNotAtRiskAreNeverCaught(t *testing.T) {
	const nodes = 14
	var spared, caught, looped int
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 0))
		node := func() twin.NodeID { return twin.NodeID(dice.IntN(nodes)) }
		s := &twin.Snapshot{Nodes: make([]twin.Node, nodes), Classes: make([]twin.Class, 1)}
		for range 24 {
			link := twin.Link{From: node(), To: node(), Metric: 1 + dice.Uint32N(4), Down: dice.IntN(6) == 0}
			s.Links = append(s.Links, link, twin.Link{From: link.To, To: link.From, Metric: link.Metric, Down: link.Down})
		}
		for id, link := range s.Links {
			to := twin.NodeID(id % nodes)
			if to == link.From {
				continue
			}
			s.Flows = append(s.Flows, twin.Flow{From: link.From, To: to, Rate: twin.BitsPerSecond(1 + dice.IntN(100))})
			path := []twin.DetourPath{{Link: twin.LinkID(id)}, {Link: noLink, Via: []twin.NodeID{node()}}}[dice.IntN(2)]
			if path.Weight = 1; dice.IntN(2) == 0 {
				s.Detours = append(s.Detours, twin.Detour{Node: link.From, To: to, Class: twin.AllClasses, Paths: []twin.DetourPath{path}})
			}
		}
		var handovers []handover
		for _, id := range dice.Perm(len(s.Links))[:4] {
			h := handover{ended: []twin.LinkID{twin.LinkID(id)}}
			if s.Links[id].Down {
				h = handover{started: h.ended}
			}
			handovers = append(handovers, h)
		}
		few := atRisk(s, handovers)
		got, want := undergo(few, handovers), undergo(s, handovers)
		if got.Ended != want.Ended || math.Abs(float64(got.Caught-want.Caught))+math.Abs(float64(got.Looping-want.Looping)) > 1e-9 {
			t.Fatalf("seed %d: %+v, want %+v", seed, got, want)
		}
		spared, caught, looped = spared+len(s.Flows)-len(few.Flows), caught+min(1, int(want.Caught)), looped+min(1, int(want.Looping))
	}
	if spared < 1000 || caught < 100 || looped == 0 {
		t.Errorf("%d flows were spared; some were caught %d times, and looped %d times", spared, caught, looped)
	}
}
