package southbound_test

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/southbound"
	"github.com/twinroute/twinroute/twin"
)

const voice, bulk twin.ClassID = 0, 1

// segmentedSquare has two classes, and lets every node use a waypoint.
func segmentedSquare() *twin.Snapshot {
	network := labtest.Square()
	network.Classes = []twin.Class{{Name: "voice", DSCP: []uint8{46, 40}}, {Name: "bulk"}}
	for id := range network.Nodes {
		network.Nodes[id].MaxWaypoints = 1
	}
	return network
}

func (b *bench) path(weight int32, link string, via ...twin.NodeID) twin.DetourPath {
	path := twin.DetourPath{Link: twin.NoLink, Via: via, Weight: weight}
	if link != "" {
		path.Link = labtest.Link(b.s, link)
	}
	return path
}

func detourOf(node, to twin.NodeID, class twin.ClassID, paths ...twin.DetourPath) twin.Detour {
	return twin.Detour{Node: node, To: to, Class: class, Paths: paths}
}

// prepareDetours plans from what the lab forwards by to just some detours, and no routes.
func (b *bench) prepareDetours(detours ...twin.Detour) (*southbound.Rollout, error) {
	now := b.Network()
	plan := &twin.Plan{Routes: twin.DiffRoutes(now.Routes, nil), Detours: twin.DiffDetours(now.Detours, detours)}
	return b.writer.Prepare(b.Context(), b.s.WithRoutes(now.Routes).WithDetours(now.Detours), plan)
}

func (b *bench) steer(detours ...twin.Detour) error {
	rollout, err := b.prepareDetours(detours...)
	if err != nil {
		return err
	}
	return rollout.Send(b.Context())
}

func (b *bench) expectDetours(want ...twin.Detour) {
	b.Helper()
	if differences := twin.DiffDetours(b.Network().Detours, want); len(differences) > 0 {
		b.Errorf("the lab's detours are not the wanted ones: %+v", differences)
	}
}

func TestDetoursAreInstalledChangedAndWithdrawn(t *testing.T) {
	for _, unnumbered := range []bool{false, true} {
		b := benchOn(t, func(network *twin.Snapshot, options simulated.Options) *labtest.Rig {
			options.Unnumbered = unnumbered
			return labtest.Start(network, options)
		}, segmentedSquare())
		untouched := b.Configuration()
		firstHop := labtest.Detour(b.s)
		segmented := detourOf(labtest.A, labtest.D, bulk, b.path(1, ""), b.path(2, "", labtest.C), b.path(3, "A-C", labtest.B), b.path(4, "A-C"))
		other := detourOf(labtest.B, labtest.C, voice, b.path(1, "B-D"))
		for _, step := range []struct {
			sets    int
			detours []twin.Detour
		}{
			{1, []twin.Detour{firstHop}},
			{2, []twin.Detour{firstHop, segmented, other}},
			{1, []twin.Detour{detourOf(labtest.A, labtest.D, bulk, b.path(1, "A-C")), other}},
			{1, []twin.Detour{segmented, other}},
			{1, []twin.Detour{segmented}},
			{2, []twin.Detour{firstHop, other}},
		} {
			before := b.Sets()
			b.must(b.steer(step.detours...))
			b.expectDetours(step.detours...)
			if sets := b.Sets() - before; sets != step.sets {
				t.Errorf("%+v took %d Sets, not %d", step.detours, sets, step.sets)
			}
		}
		again, err := b.writer.Prepare(t.Context(), b.s, &twin.Plan{Detours: twin.DiffDetours(nil, []twin.Detour{firstHop})})
		if err != nil || len(again.Waves) > 0 {
			t.Errorf("a plan that is in force gives %v, %v", again, err)
		}
		// A withdrawal does not depend on what was discovered.
		for i := range b.writer.Devices {
			b.writer.Devices[i].Offer.Detours = false
		}
		if removed := b.withdrawal().Detours(); removed != 2 || !slices.Equal(b.Configuration(), untouched) {
			t.Errorf("withdrawing %d detours left %q", removed, b.Configuration())
		}
	}
}

func TestADryRunShowsPrefixesAndNextHops(t *testing.T) {
	b := benchOf(t, segmentedSquare())
	firstHop, segmented := labtest.Detour(b.s), detourOf(labtest.A, labtest.D, voice, b.path(1, "A-C", labtest.B))
	rollout, err := b.prepareDetours(firstHop, segmented)
	b.must(err)
	for key, want := range map[twin.DetourKey]string{
		firstHop.Key():  "[10.4.0.0/24 2001:db8:4::/48] [] [{7 [10.4.0.0 2001:db8:4::] true []} {5 [100.64.0.5 2001:db8:ffff::5] false []}]",
		segmented.Key(): "[10.4.0.0/24 2001:db8:4::/48] [40 46] [{1 [] false [900002 16002 16004]}]",
	} {
		d, _ := rollout.Detour(key)
		if fmt.Sprintf("%v %d %v", d.Prefixes, d.DSCP, d.Paths) != want {
			t.Errorf("%v is shown as %v", key, d)
		}
	}
	if b.Sets() > 0 {
		t.Error("preparing sent a Set")
	}
}

func TestADetourLeavesLongerPrefixesOfOthersAlone(t *testing.T) {
	network := segmentedSquare()
	network.Nodes[labtest.D].Prefixes = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")}
	b := benchOf(t, network)
	wanted := []twin.Detour{labtest.Detour(b.s), detourOf(labtest.A, labtest.B, voice, b.path(1, "A-C"))}
	b.must(b.steer(wanted...))
	b.expectDetours(wanted...)
}

func TestDetoursReplaceRoutesWithoutALoop(t *testing.T) {
	b := newBench(t)
	b.mustApply(b.detour...)
	// It leads to B, whose route sends the traffic back through A until that goes.
	wanted := detourOf(labtest.A, labtest.D, twin.AllClasses, b.path(1, "A-B"), b.path(1, "A-C"))
	rollout, err := b.prepareDetours(wanted)
	b.must(err)
	if len(rollout.Waves) != 3 || len(rollout.Waves[0][0].Detours) != 1 {
		t.Errorf("the waves are %+v", rollout.Waves)
	}
	b.must(rollout.Send(t.Context()))
	b.expectDetours(wanted)
	b.expectRoutes()
}

func TestAFailedPlanGivesTheOldDetoursBack(t *testing.T) {
	refuse := simulated.Faults{EachSet: func(set *gnmi.SetRequest) simulated.Fate { return simulated.Fate{Fail: !server.IsEmpty(set)} }}
	for name, c := range map[string]struct {
		node      string
		faults    simulated.Faults
		confirmed time.Duration
		complaint string
	}{
		"a detour is refused":          {"C", refuse, 0, "refused a Set"},
		"a commit is refused":          {"C", refuse, 10 * time.Minute, "refused a Set"},
		"a later route is refused":     {"B", refuse, 0, "refused a Set"},
		"a detour is never programmed": {"C", simulated.Faults{ProgramDelay: time.Hour}, 0, "did not install it"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := benchOn(t, labtest.StartInMemory, segmentedSquare())
				b.writer.CommitConfirmed = c.confirmed
				b.must(b.steer(labtest.Detour(b.s)))
				b.mustApply(labtest.Route(b.s, "B-D", labtest.C))
				before := b.Configuration()
				b.fault(c.node, c.faults)
				err := b.steer(detourOf(labtest.A, labtest.D, voice, b.path(1, "", labtest.C)), detourOf(labtest.C, labtest.B, bulk, b.path(1, "C-A")))
				b.expectError(err, c.complaint, "detours are as they were")
				b.expectDetours(labtest.Detour(b.s))
				if !slices.Equal(b.Configuration(), before) {
					t.Errorf("the devices hold %q", b.Configuration())
				}
			})
		})
	}
}

func TestReadingBackTellsOneSplitFromAnother(t *testing.T) {
	for name, via := range map[string][]twin.NodeID{"first hop": nil, "waypoint": {labtest.C}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := benchOn(t, labtest.StartInMemory, segmentedSquare())
				b.fault("A", simulated.Faults{ProgramDelay: 5 * time.Second})
				for _, weight := range []int32{5, 6} {
					wanted := detourOf(labtest.A, labtest.D, bulk, b.path(7, ""), b.path(weight, "A-C", via...))
					b.must(b.steer(wanted))
					b.expectDetours(wanted)
				}
				b.must(b.steer())
				b.expectDetours()
			})
		})
	}
}

func TestALateDetourDoesNotOvertakeTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := benchOn(t, labtest.StartInMemory, segmentedSquare())
		b.fault("A", simulated.Faults{EachSet: func(*gnmi.SetRequest) simulated.Fate { return simulated.Fate{Delay: 20 * time.Second} }})
		b.expectError(b.steer(labtest.Detour(b.s)), "no clear answer")
		b.fault("A", simulated.Faults{})
		next := detourOf(labtest.A, labtest.B, voice, b.path(1, "A-C"))
		b.must(b.steer(next))
		time.Sleep(time.Minute)
		b.expectDetours(next, labtest.Detour(b.s))
	})
}

func TestALinkThatFailsInMidRolloutStopsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := benchOn(t, labtest.StartInMemory, segmentedSquare())
		rollout, err := b.prepareDetours(labtest.Detour(b.s))
		b.must(err)
		rollout.Links = func() []twin.Link { return b.Network().Links }
		rollout.BeforeWave = func(context.Context, int, []southbound.Request) error {
			b.SetLinksDown(true, labtest.Link(b.s, "A-C"), labtest.Link(b.s, "C-A"))
			return nil
		}
		b.expectError(rollout.Send(t.Context()), southbound.ErrLinkFailed.Error())
		if lost := b.Network().Loads().Unrouted; lost > 0 {
			t.Errorf("%v is lost", lost)
		}
	})
}

func TestADetourWithADeadPathReadsBack(t *testing.T) {
	b := benchOf(t, segmentedSquare())
	b.SetLinksDown(true, labtest.Link(b.s, "A-C"), labtest.Link(b.s, "C-A"))
	wanted := []twin.Detour{
		labtest.Detour(b.s),
		detourOf(labtest.A, labtest.B, voice, b.path(1, "A-C")),
		detourOf(labtest.A, labtest.B, bulk, b.path(1, "A-C", labtest.D), b.path(1, "", labtest.D)),
	}
	b.must(b.steer(wanted...))
	b.expectDetours(wanted...)
}

func TestAnOperatorsPolicyIsLeftAlone(t *testing.T) {
	b := newBench(t)
	b.must(b.steer(labtest.Detour(b.s)))
	b.ApplyOperatorsPolicy(labtest.A)
	b.expectError(b.steer(labtest.Detour(b.s)), `edge port "edge0" has a forwarding policy that is not twinroute's`)
	b.withdraw()
	left := strings.Join(b.Configuration(), "\n")
	if strings.Contains(left, "twinroute-77") || !strings.Contains(left, `apply-forwarding-policy "operator"`) {
		t.Errorf("a withdrawal left %s", left)
	}
}

func TestDetoursThatDoNotFitAreRefusedUnsent(t *testing.T) {
	network := labtest.Square()
	network.Classes = segmentedSquare().Classes
	network.Nodes[labtest.A].NoClassDetours, network.Nodes[labtest.B].NoDetours = true, true
	b := benchOf(t, network)
	// Only the devices know of the limits.
	b.s.Nodes = segmentedSquare().Nodes
	b.expectError(b.steer(detourOf(labtest.B, labtest.D, twin.AllClasses, b.path(1, "B-A"))), "holds only routes")
	b.expectError(b.steer(detourOf(labtest.A, labtest.D, voice, b.path(1, "A-C"))), "cannot tell classes apart")
	b.expectError(b.steer(detourOf(labtest.C, labtest.D, voice, b.path(1, "", labtest.B))), "at most 0 waypoints")
	b.expectError(b.steer(detourOf(labtest.C, labtest.D, voice, b.path(1, "A-B"))), "A-B")
	b.SetLinksDown(true, labtest.Link(b.s, "C-A"), labtest.Link(b.s, "C-D"))
	b.expectError(b.steer(labtest.Detour(b.s)), "black-holed")
	if b.Sets() > 0 {
		t.Errorf("%d Sets were sent", b.Sets())
	}
}

func TestARepairTakesOutAPathThatLosesTraffic(t *testing.T) {
	for _, planned := range []bool{true, false} {
		b := newBench(t)
		b.must(b.steer(labtest.Detour(b.s)))
		b.SetLinksSilent(true, labtest.Link(b.s, "A-C"))
		rollout, err := b.writer.PrepareRepair(t.Context(), b.Topology())
		if planned {
			rollout, err = b.writer.Prepare(t.Context(), b.Network(), twin.Repair(b.Network()))
		}
		b.must(err)
		b.must(rollout.Send(t.Context()))
		b.expectDetours(detourOf(labtest.A, labtest.D, twin.AllClasses, b.path(7, "")))
	}
}

func TestARefreshFollowsPrefixesAndLimits(t *testing.T) {
	b := benchOf(t, segmentedSquare())
	all := b.s.Nodes
	b.s.Nodes = slices.Clone(all)
	b.s.Nodes[labtest.D].Prefixes = all[labtest.D].Prefixes[:1]
	b.must(b.steer(labtest.Detour(b.s), detourOf(labtest.A, labtest.B, voice, b.path(1, "", labtest.C))))
	b.s.Nodes = slices.Clone(all)
	b.s.Nodes[labtest.A].MaxWaypoints = 0
	rollout, err := b.writer.PrepareRefresh(t.Context(), b.s, []twin.NodeID{labtest.A})
	b.must(err)
	b.must(rollout.Send(t.Context()))
	b.expectDetours(labtest.Detour(b.s))
	if !strings.Contains(strings.Join(b.Configuration(), "\n"), `destination-address "2001:db8:4::/48"`) {
		t.Error("the new prefix has no rule")
	}
}

func TestAmongManyDevicesADetourAsksOnlyItsOwn(t *testing.T) {
	network := labtest.Square()
	for i := range 130 {
		network.Nodes = append(network.Nodes, twin.Node{Name: fmt.Sprint("far", i), Kind: twin.Satellite})
	}
	b := benchOn(t, labtest.StartInMemory, network)
	for node := range twin.NodeID(len(network.Nodes)) {
		if node != labtest.A {
			b.Silence(node)
		}
	}
	detour := detourOf(labtest.A, labtest.D, twin.AllClasses, b.path(1, "A-C"))
	if err := b.steer(detour); err != nil || len(b.Network().Detours) != 1 {
		t.Fatalf("%v, with detours %v", err, b.Network().Detours)
	}
	if err := b.apply(b.detour...); err == nil {
		t.Error("routes were sent though most devices do not answer")
	}
	if b.Silence(labtest.A); b.steer() == nil {
		t.Error("a device that does not answer was taken to have lost its detour")
	}
}
