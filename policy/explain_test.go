package policy

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

// madeUpPlan gives some flows a detour by a random waypoint, and returns forecasts in which every flow and link changes at random.
func madeUpPlan(s *twin.Snapshot, detours int) (plan *twin.Plan, before, after *twin.Forecast) {
	random, byKey := rand.New(rand.NewPCG(1, 1)), make(map[twin.DetourKey]bool)
	var added []twin.Detour
	for range detours {
		flow, via := &s.Flows[random.IntN(len(s.Flows))], twin.NodeID(random.IntN(len(s.Nodes)))
		paths := []twin.DetourPath{{Link: twin.NoLink, Weight: 1}, {Link: twin.NoLink, Via: []twin.NodeID{via}, Weight: 1}}
		if d := (twin.Detour{Node: flow.From, To: flow.To, Class: flow.Class, Paths: paths}); !byKey[d.Key()] {
			added, byKey[d.Key()] = append(added, d), true
		}
	}
	plan = twin.Diff(s, s.WithDetours(added))
	forecast := func(s *twin.Snapshot) *twin.Forecast {
		f := new(twin.Forecast)
		f.Reset(s, s.Loads())
		for i := range f.Flows {
			f.Flows[i] = twin.FlowForecast{Delivered: true, Delay: twin.Seconds(1 + random.IntN(20))}
		}
		return f
	}
	return plan, forecast(s), forecast(plan.Apply(s))
}

func TestRankingsByLinkMatchFollowingEachFlow(t *testing.T) {
	for index := range 20 {
		bare := synth.Sample(synth.Spec{MinNodes: 5, MaxNodes: 25, PacketsPerFlow: 500}, 1, index)
		for i := range bare.Flows {
			bare.Flows[i].Paths = nil
		}
		plan, before, after := madeUpPlan(bare, 20)
		s := plan.Apply(bare)
		e, f := &explainer{snapshot: s, before: before, after: after}, s.Forwarding()
		e.measureBenefits()
		want := make([][]ranked, len(s.Links))
		for i, benefit := range e.benefits {
			f.Spread(f.Ways(&s.Flows[i]), func(l twin.LinkID, _ float64) {
				if benefit > 0 {
					want[l] = append(want[l], ranked{benefit, int32(i)})
				}
			})
		}
		for l, got := range e.rankByLink(f, +1) {
			slices.SortStableFunc(want[l], func(a, b ranked) int { return cmp.Compare(b.score, a.score) })
			var best ranking
			copy(best[:], slices.Compact(want[l]))
			if got != best {
				t.Fatalf("network %d, link %d: the flows that gain most are %v, want %v", index, l, got, best)
			}
		}
	}
}

func TestAChangeThatMakesRoomNamesTheFlowThatItIsFor(t *testing.T) {
	// A's traffic to C goes round by B, so that more of A's traffic to B can have A-C.
	const a, b, c, ab, ac = 0, 1, 2, 0, 2
	s := triangle(1.2)
	s.Flows = append(s.Flows, twin.Flow{From: a, To: c, Rate: 1e8, PacketBytes: 1000})
	plan := twin.Diff(s, s.WithDetours([]twin.Detour{
		{Node: a, To: b, Class: twin.AllClasses, Paths: []twin.DetourPath{{Link: twin.NoLink, Weight: 1}, {Link: ac, Weight: 1}}},
		{Node: a, To: c, Class: twin.AllClasses, Paths: []twin.DetourPath{{Link: ab, Weight: 1}}},
	}))
	changed, before, after := plan.Apply(s), new(twin.Forecast), new(twin.Forecast)
	before.Reset(s, s.Loads())
	after.Reset(changed, changed.Loads())
	before.Flows = []twin.FlowForecast{{Delivered: true, Delay: 0.01, Loss: 0.17}, {Delivered: true, Delay: 0.01}}
	after.Flows = []twin.FlowForecast{{Delivered: true, Delay: 0.015}, {Delivered: true, Delay: 0.02}}
	explain(plan, s, changed, before, after)
	why := plan.Detours[1].Why
	if r := why.Relieves; r.Link != ac || r.After <= r.Before || len(why.Gain) != 1 || why.Gain[0].Flow != 0 || why.Lose[0].Flow != 1 {
		t.Errorf("%+v, %+v", why.Relieves, why)
	}
}

func BenchmarkExplain(b *testing.B) {
	for name, detours := range map[string]int{"Cogentco": 3_000, "Kdl": 30_000} {
		b.Run(name, func(b *testing.B) {
			s := zooNetwork(b, name)
			plan, before, after := madeUpPlan(s, detours)
			changed := plan.Apply(s)
			b.ReportAllocs()
			for b.Loop() {
				explain(plan, s, changed, before, after)
			}
		})
	}
}
