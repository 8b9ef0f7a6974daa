package telemetry_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// observer returns a function that steps a lab until an observation passes a test, and returns that.
func observer(t *testing.T, rig *labtest.Rig, network *twin.Snapshot) func(func(*twin.Snapshot) bool) *telemetry.Observation {
	t.Helper()
	collector, err := telemetry.Start(t.Context(), telemetry.Config{Network: network, Devices: rig.Devices})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(collector.Close)
	if err := collector.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}
	collector.Status(t.Context())
	return func(passes func(*twin.Snapshot) bool) *telemetry.Observation {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); ; {
			rig.Step()
			o, err := collector.Observe(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if !o.Mixed && passes(o.Snapshot) {
				return o
			}
			if time.Now().After(deadline) {
				t.Fatalf("the last observation has links %+v and flows %+v", o.Snapshot.Links, o.Snapshot.Flows)
			}
		}
	}
}

func TestABundlesCapacityFollowsItsMembers(t *testing.T) {
	network := labtest.Square()
	forth, back := labtest.Link(network, "A-B"), labtest.Link(network, "B-A")
	for _, link := range []twin.LinkID{forth, back} {
		network.Links[link].Capacity, network.Links[link].Members = 4e9, 4
	}
	// B's dialect says nothing of bundles, so its direction has to follow A's.
	rig := labtest.Start(network, simulated.Options{Fluid: true, Dialects: map[string]string{"B": simulated.SRLinux}})
	t.Cleanup(rig.Close)
	observeUntil := observer(t, rig, rig.Topology())
	for _, up := range []int{3, 1, 4} {
		if err := rig.SetMembers(forth, up); err != nil {
			t.Fatal(err)
		}
		o := observeUntil(func(s *twin.Snapshot) bool { return s.Links[forth].Members == up })
		links, want := o.Snapshot.Links, twin.BitsPerSecond(up)*1e9
		if links[forth].Capacity != want || links[back].Capacity != want || links[back].Members != up {
			t.Errorf("with %d members up, the links are %+v and %+v", up, links[forth], links[back])
		}
	}
}

func TestAFlowWhoseEgressIsDownMovesToItsExit(t *testing.T) {
	for _, counters := range []simulated.Counters{simulated.FlowCounters, simulated.EdgeCounters} {
		t.Run(counters.String(), func(t *testing.T) {
			network := labtest.Square()
			network.Flows = []twin.Flow{{From: labtest.A, To: labtest.D, Rate: 5e8, PacketBytes: 1000, Exits: []twin.NodeID{labtest.C}}}
			rig := labtest.Start(network, simulated.Options{Fluid: true, Counters: counters})
			t.Cleanup(rig.Close)
			stated := rig.Topology()
			stated.Flows = network.Flows
			observeUntil := observer(t, rig, stated)
			cut := network.Connections()
			links := slices.Concat(cut[labtest.Link(network, "B-D")].Links(), cut[labtest.Link(network, "C-D")].Links())
			for _, to := range []twin.NodeID{labtest.D, labtest.C, labtest.D} {
				down := to != labtest.D
				rig.SetLinksDown(down, links...)
				o := observeUntil(func(s *twin.Snapshot) bool {
					// An adjacency has a stream of its own, so the news of it may come after the counters.
					if slices.ContainsFunc(links, func(link twin.LinkID) bool { return s.Links[link].Down != down }) {
						return false
					}
					return slices.ContainsFunc(s.Flows, func(f twin.Flow) bool { return f.To == to && math.Abs(float64(f.Rate)-5e8) < 1e7 })
				})
				if unrouted := o.Snapshot.Loads().Unrouted; unrouted > 0 || len(o.Disagreements) > 0 {
					t.Errorf("to node %d: %v is unrouted, with disagreements %v", to, unrouted, o.Disagreements)
				}
			}
		})
	}
}
