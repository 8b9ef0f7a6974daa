package controller_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/twin"
)

// varying is the square with traffic that changes from cycle to cycle. Its planner at first only notes what it is shown.
type varying struct {
	*plant
	random *rand.Rand
	shown  *twin.Snapshot
}

func newVarying(t *testing.T) *varying {
	s := labtest.Square()
	v := &varying{plant: shippedPlant(t, s, s, simulated.Options{Packets: 2000, Step: time.Minute}), random: rand.New(rand.NewPCG(1, 1))}
	v.watch()
	return v
}

func (v *varying) watch() {
	v.Planner = plannerFunc(func(s *twin.Snapshot) (*twin.Plan, error) {
		v.shown = s
		return new(twin.Plan), nil
	})
}

// offer sets the traffic to D, in Gbit/s.
func (v *varying) offer(fromA, fromC float64) {
	flows := []twin.Flow{{From: labtest.A, To: labtest.D, Rate: twin.BitsPerSecond(fromA * 1e9), PacketBytes: 1000}}
	if fromC > 0 {
		flows = append(flows, twin.Flow{From: labtest.C, To: labtest.D, Rate: twin.BitsPerSecond(fromC * 1e9), PacketBytes: 1000})
	}
	v.rig.SetTraffic(flows)
}

func (v *varying) around(rate float64) float64 { return rate * (1 + 0.05*v.random.NormFloat64()) }

// burst runs cycles in each fifth of which the traffic from A is 0.9, and otherwise 0.3.
func (v *varying) burst(cycles int) (last *controller.Cycle) {
	for i := range cycles {
		v.offer(v.around([]float64{0.3, 0.3, 0.9, 0.3, 0.3}[i%5]), v.around(0.1))
		last = v.cycle()
	}
	return last
}

func (v *varying) next() *twin.Snapshot {
	v.Helper()
	later, _, err := v.TrafficAt(v.rig.Topology(), time.Time{})
	if err != nil {
		v.Fatal(err)
	}
	return later
}

func TestAPlannerIsShownScenariosAndThePresentStaysAsMeasured(t *testing.T) {
	v := newVarying(t)
	cycle := v.burst(23)
	measured, coming := cycle.Measured.PeakUtilization, cycle.Plan.Before.ComingPeak
	if v.shown.Validate() != nil || cycle.Plan.Before.PeakUtilization > 0.6 || coming.High < 0.8 || coming.Mean > 0.7 {
		t.Errorf("in a burst that will pass, the plan starts from %+v", cycle.Plan.Before)
	}
	if math.Abs(cycle.Present().PeakUtilization-measured) > 0.05 || len(cycle.Observation.Snapshot.Scenarios) > 0 {
		t.Errorf("the present is shown at %.2f, and was measured at %.2f", cycle.Present().PeakUtilization, measured)
	}
	v.set(func(s *controller.Settings) { s.OnlyReact = true })
	if v.burst(1); len(v.shown.Scenarios) > 0 {
		t.Error("a planner that only reacts is shown scenarios")
	}
}

func TestAFailureAndAnOrderTeachNoBurst(t *testing.T) {
	v := newVarying(t)
	v.burst(15)
	id := v.applyDetours(labtest.Detour(labtest.Square()))
	v.watch()
	v.burst(2)
	before := v.next()
	v.offer(0.01, 0.9)
	sure(v.rollback(id))
	v.rig.SetLinksDown(true, labtest.Link(before, "B-A"))
	for !v.Telemetry.SawFailure() {
		time.Sleep(time.Millisecond)
	}
	v.cycle()
	if after := v.next(); !reflect.DeepEqual(after.Flows, before.Flows) || len(after.Flows) != 2 {
		t.Errorf("what is expected went from %+v to %+v", before.Flows, after.Flows)
	}
}

func TestTheHistorySurvivesAStopButNotDamageOrOtherDevices(t *testing.T) {
	v := newVarying(t)
	v.Network = controller.Network{Sources: []string{"lab.yaml"}, Devices: []journal.Device{{Node: "A", Address: "192.0.2.1:57400"}}}
	remembers := func() bool {
		v.restart()
		v.burst(1)
		return len(v.shown.Scenarios) > 0
	}
	v.restart()
	v.burst(13)
	if !remembers() {
		t.Error("nothing was stored along the way")
	}

	errDone := errors.New("done")
	v.rig.Step()
	if err := v.Controller.Run(t.Context(), time.Hour, func(*controller.Cycle, error) error { return errDone }); !errors.Is(err, errDone) {
		t.Fatal(err)
	}
	stopped := v.next()
	v.restart()
	// The lab has no new counters, so this cycle only reads the store.
	v.Telemetry.Close()
	_, _ = v.Step(t.Context())
	if !reflect.DeepEqual(v.next(), stopped) {
		t.Error("a clean stop did not store the latest")
	}

	stored := sure(v.Journal().TrafficHistory(t.Context()))
	for name, test := range map[string]struct {
		stored  []byte
		address string
		kept    bool
	}{
		"whole":         {stored, "192.0.2.1:57400", true},
		"damaged":       {stored[:99], "192.0.2.1:57400", false},
		"other devices": {stored, "192.0.2.9:57400", false},
	} {
		network := v.Network
		v := newVarying(t)
		v.Network = network
		v.restart()
		v.burst(1)
		sure(0, v.Journal().SetTrafficHistory(t.Context(), test.stored))
		v.Network.Devices = []journal.Device{{Node: "A", Address: test.address}}
		for range 2 {
			v.restart()
			if v.burst(1); len(v.shown.Scenarios) > 0 != test.kept {
				t.Errorf("%s: %d scenarios", name, len(v.shown.Scenarios))
			}
		}
	}
}

func TestAStoreThatRefusesTheHistoryHoldsBackNoPlan(t *testing.T) {
	v, refused := newVarying(t), 0
	v.disk.fail(func(entries []controller.Entry) error {
		if slices.ContainsFunc(entries, func(e controller.Entry) bool { return e.Key == "traffic" }) {
			refused++
			return errors.New("the value is too large")
		}
		return nil
	})
	if cycle := v.burst(12); refused != 2 || cycle.Held || v.Status().JournalError != "" {
		t.Errorf("after %d refusals in 12 minutes: %+v", refused, v.Status())
	}
}

func TestScenariosThatShiftNeitherFillTheJournalNorEndAWait(t *testing.T) {
	for _, mode := range []controller.Mode{controller.DryRun, controller.Approve} {
		v := newVarying(t)
		waver := func(cycles int) (last *controller.Cycle) {
			for range cycles {
				v.offer(v.around(v.around(1)), v.around(0.3))
				last = v.cycle()
			}
			return last
		}
		v.Mode = mode
		waver(12)
		v.useShippedPlanner(policy.DefaultOptions())
		first := waver(1).Decision
		if last := waver(15).Decision; last.ID != first.ID || !first.After.ComingPeak.Known() {
			t.Errorf("%v: decision %d has become %d", mode, first.ID, last.ID)
		}
		settings := controller.Settings{Planner: v.Planner, Predictor: v.Predictor}
		replayed := sure(controller.Replay(t.Context(), v.Journal(), first.ID, settings))
		if !replayed.Same || replayed.Plan.After.ComingPeak != first.After.ComingPeak {
			t.Errorf("%v: the replay gives %+v, not %+v", mode, replayed.Plan.After, first.After)
		}
	}
}

// hedge splits the traffic from A, which leaves room for its bursts but is worse when C sends much.
func (v *varying) hedge() {
	v.burst(20)
	v.applyDetours(labtest.Detour(labtest.Square()))
	v.watch()
}

func TestAPlanForManyMatricesIsJudgedByWhatTheyAllowed(t *testing.T) {
	t.Run("a burst that they had", func(t *testing.T) {
		v := newVarying(t)
		v.hedge()
		v.offer(0.9, 0.1)
		v.judge(controller.Verified, "", "")
	})
	t.Run("a burst that they lacked, which the old steering would have carried better", func(t *testing.T) {
		v := newVarying(t)
		v.hedge()
		v.offer(0.6, 0.65)
		v.judge(controller.Missed, journal.CauseTraffic, "it promised a peak of")
	})
	t.Run("a device that sends nearly all one way", func(t *testing.T) {
		v := newVarying(t)
		v.splitAs(1, 63)
		v.hedge()
		v.offer(0.6, 0.3)
		v.judge(controller.RolledBack, "", "")
	})
}
