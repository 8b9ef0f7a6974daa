package twin_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

// farFlung is a network large enough for corridors, with some nodes cut off, and a few flows by waypoints anywhere.
func farFlung(random *rand.Rand, widestMetric uint32) *twin.Snapshot {
	s := grid(32)
	for i := range s.Links {
		s.Links[i].Metric, s.Links[i].Down = 1+random.Uint32N(widestMetric), random.IntN(4) == 0
	}
	node := func() twin.NodeID { return twin.NodeID(random.IntN(len(s.Nodes))) }
	for from := range 60 {
		flow := addFlow(s, 17*from+1, 340*random.IntN(4), 1+random.Float64())
		paths := []twin.DetourPath{
			{Link: twin.NoLink, Via: []twin.NodeID{node() % 50, node()}, Weight: 2}, {Link: twin.NoLink, Via: []twin.NodeID{node() % 50}, Weight: 1},
		}
		s.Detours = append(s.Detours, twin.Detour{Node: flow.From, To: flow.To, Class: twin.AllClasses, Paths: paths})
	}
	return s
}

// allThatFollows lists what each use of a forwarding gives.
func allThatFollows(s *twin.Snapshot) (results []any) {
	var loads, lossy twin.Loads
	var paths twin.PathSet
	f := s.Forwarding()
	f.Load(&loads)
	f.LoadWithLoss(&lossy, slices.Repeat([]float64{0.99}, len(s.Links)))
	f.Paths(&paths, &loads, 3)
	for i := range paths.Len() {
		_, path := paths.At(i)
		results = append(results, path)
	}
	for i := range s.Flows {
		ways := f.Ways(&s.Flows[i])
		f.Spread(ways, func(link twin.LinkID, share float64) { results = append(results, link, share) })
		results = append(results, f.NextHops(ways[0].Legs[0].From, ways[0].Legs[0].To))
	}
	hops := make([][]twin.NextHop, f.Legs())
	f.EachBatch(func() func(*twin.Batch) {
		return func(b *twin.Batch) {
			for _, source := range b.Sources {
				for i := 0; source.Leg >= 0 && i < len(b.Order); i++ {
					hops[source.Leg] = append(hops[source.Leg], b.NextHops(b.Order[i])...)
				}
			}
		}
	})
	return append(results, loads, lossy, hops)
}

func TestCorridorsGiveExactlyWhatWholeGraphsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, widestMetric := range []uint32{1, 20, 1 << 20} {
		s := farFlung(random, widestMetric)
		// The corridors of half of the detours must then grow.
		s.WithDetours(s.Detours[:30]).Loads()
		got := allThatFollows(s)
		s.Forwarding().Prepare(s.Forwarding().Order(0))
		if want := allThatFollows(s); !reflect.DeepEqual(got, want) {
			t.Errorf("with metrics up to %d, the results depend on which graphs were made", widestMetric)
		}
	}
}
