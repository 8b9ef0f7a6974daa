package controller_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/southbound"
	"github.com/twinroute/twinroute/twin"
)

func TestAPlanWaitsForApprovalAndIsCheckedAgain(t *testing.T) {
	network := labtest.Square()
	p := newPlant(t, network, controller.Approve)
	first := p.cycle().Decision.ID
	if again := p.cycle(); again.Decision.ID != first || again.Plan.Changes() != 1 || p.rig.Sets() != 0 {
		t.Errorf("%+v, after %d Sets", again, p.rig.Sets())
	}
	p.clock = p.clock.Add(16 * time.Minute)
	second := p.cycle().Decision.ID
	if _, err := p.Approve(t.Context(), first); !errors.Is(err, controller.ErrNotNow) || !strings.Contains(err.Error(), "no one approved it in time") {
		t.Error(err)
	}

	// The way round is now the full one.
	p.rig.SetTraffic([]twin.Flow{{From: labtest.A, To: labtest.D, Rate: 9e8, PacketBytes: 800}, {From: labtest.C, To: labtest.D, Rate: 9e8, PacketBytes: 800}})
	p.rig.Step()
	if _, err := p.Approve(t.Context(), second); err == nil || !strings.Contains(err.Error(), "the traffic has changed") {
		t.Error(err)
	}
	p.rig.SetTraffic(network.Flows)
	sure(p.Reject(t.Context(), p.cycle().Decision.ID))
	last := p.cycle().Decision.ID
	p.restart()
	p.rig.Step()
	if d := sure(p.Approve(t.Context(), last)); len(d.Waves) != 1 {
		t.Errorf("%+v", d)
	}
	p.expect(1, "plan expired, plan expired, plan rejected, plan applied")
	p.rig.Step()
	sure(p.Rollback(t.Context(), 0))
	p.expect(0, "plan expired, plan expired, plan rejected, plan rolled-back, rollback applied")
}

func TestAWaitingPlanGivesWayWhenTheTrafficIsQuiteDifferent(t *testing.T) {
	for rate, want := range map[twin.BitsPerSecond]string{1.3e9: "plan waiting", 1.6e9: "plan expired, plan waiting"} {
		p := newPlant(t, labtest.Square(), controller.Approve)
		p.cycle()
		p.rig.SetTraffic([]twin.Flow{{From: labtest.A, To: labtest.D, Rate: rate, PacketBytes: 800}})
		p.cycle()
		p.expect(0, want)
	}
}

// unsure is a predictor that warns, and sees no loss anywhere.
type unsure struct{ labtest.Planner }

func (u unsure) Predict(s *twin.Snapshot) (*twin.Forecast, error) {
	forecast, err := u.Planner.Predict(s)
	forecast.Loss = 0
	forecast.Warnings = []string{"a buffer is larger than any in training"}
	return forecast, err
}

func TestEachGuardRefusesAPlanAndNoneARepair(t *testing.T) {
	for guard, arm := range map[controller.Guard]func(*plant){
		controller.GuardFreeze: func(p *plant) {
			p.set(func(s *controller.Settings) {
				s.Guards.Freezes = []controller.Freeze{sure(controller.ParseFreeze("Fri 09:00-Mon 06:00", nil))}
			})
		},
		controller.GuardModelRange: func(p *plant) {
			p.set(func(s *controller.Settings) { s.Guards.ModelRange, s.Predictor = true, unsure{} })
			p.want(labtest.Route(labtest.Square(), "A-C", labtest.D))
		},
		controller.GuardPaused: func(p *plant) { sure(p.Pause(t.Context())); p.restart() },
		controller.GuardRate: func(p *plant) {
			p.set(func(s *controller.Settings) { s.Guards.MaxChangesPerHour = 1 })
			p.Planner = plannerFunc(func(s *twin.Snapshot) (*twin.Plan, error) {
				return &twin.Plan{Routes: twin.DiffRoutes(s.Routes, []twin.Route{labtest.Relief(s), labtest.Route(s, "C-A", labtest.B)})}, nil
			})
		},
	} {
		t.Run(string(guard), func(t *testing.T) {
			network := labtest.Square()
			p := newPlant(t, network, controller.Auto)
			arm(p)
			p.cycle()
			before := map[bool]string{true: "pause applied, "}[guard == controller.GuardPaused] + fmt.Sprintf("plan refused %s x2", guard)
			if d := p.cycle().Decision; d.Note == "" {
				t.Errorf("%+v", d)
			}
			p.expect(0, before)
			p.rig.Install(labtest.Tag, network.Nodes[labtest.D].Prefixes[0], "B-A")
			p.cycle()
			p.expect(0, before+", repair applied")
		})
	}
}

func TestOnlyCanariesAreSteered(t *testing.T) {
	network := labtest.Square()
	network.Flows = append(network.Flows, twin.Flow{From: labtest.D, To: labtest.A, Rate: 1.3e9, PacketBytes: 800})
	p := newPlant(t, network, controller.Auto)
	forecaster := predictor.New(sure(predictor.Shipped()))
	p.Planner = policy.NewPlanner(sure(policy.Shipped()), forecaster, policy.DefaultOptions())
	p.set(func(s *controller.Settings) { s.Guards.Canary = []string{"A"} })
	id := p.cycle().Decision.ID
	if held := p.rig.Network(); len(held.Detours) != 1 || held.Detours[0].To != labtest.A || len(held.Routes) > 0 {
		t.Errorf("the devices hold %q", heldBy(held))
	}
	if reason := p.cycle().Plan.Reason; !strings.HasSuffix(reason, "guards.canary allows only traffic to A") {
		t.Errorf("the way to D is still full, and the reason is %q", reason)
	}
	if !sure(controller.Replay(t.Context(), p.Journal(), id, p.settings)).Same {
		t.Error("the replay differs")
	}
	p.settings.Planner = labtest.Planner{}
	if sure(controller.Replay(t.Context(), p.Journal(), id, p.settings)).Same {
		t.Error("another planner replays the same")
	}
}

// deluded forecasts a second's delay on the link from A to B however idle it is, and no loss anywhere however full.
type deluded struct{ *predictor.Predictor }

func (deluded) bend(f *twin.Forecast, s *twin.Snapshot) {
	blamed := labtest.Link(s, "A-B")
	for l := range f.Links {
		f.Links[l].Queues[0] = twin.QueueForecast{Delay: map[bool]twin.Seconds{true: 1, false: 1e-5}[twin.LinkID(l) == blamed]}
	}
	for i := range f.Flows {
		f.Flows[i] = twin.FlowForecast{Delivered: true, Delay: 1e-5 + twin.Seconds(f.Links[blamed].Utilization)}
	}
	f.Summarize(s)
}

func (d deluded) PredictInto(f *twin.Forecast, s *twin.Snapshot) {
	d.Predictor.PredictInto(f, s)
	d.bend(f, s)
}

func (d deluded) PredictPaths(f *twin.Forecast, s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet) {
	d.Predictor.PredictPaths(f, s, loads, paths)
	d.bend(f, s)
}

func TestAWrongPredictorCausesARollbackAndThenADryRun(t *testing.T) {
	network := labtest.Square()
	network.Flows[0].Rate, network.Flows[1].Rate = 8e8, 6e8
	p := newPlant(t, network, controller.Auto)
	p.Planner = policy.NewPlanner(sure(policy.Shipped()), deluded{predictor.New(sure(predictor.Shipped()))}, policy.Options{Objective: policy.Latency})
	p.set(func(s *controller.Settings) {
		s.Verify = &controller.Verify{PeakMargin: 0.1, LossMargin: 0.005, MaxRollbacks: 2, Window: time.Hour}
	})
	p.cycle()
	if judged := p.cycle().Judged; judged == nil || !strings.Contains(judged.Note, "loss rose from 0.00%") {
		t.Fatalf("%+v under %v", judged, p.rig.Network().Routes)
	}
	p.expect(0, "plan rolled-back, rollback applied")
	p.cycle()
	p.cycle()
	p.restart()
	sets := p.rig.Sets()
	p.cycle()
	p.expect(0, "plan rolled-back, rollback applied, plan rolled-back, rollback applied, withdrawal applied, plan proposed withdrawn")
	if status := p.Status(); !strings.Contains(status.Withdrawn, "2 plans were rolled back") || p.rig.Sets() != sets {
		t.Errorf("%+v, after %d more Sets", status, p.rig.Sets()-sets)
	}
	if sure(p.Resume(t.Context())); !p.cycle().Applied {
		t.Error("nothing is applied after resume")
	}
}

func TestAGoodPlanIsNotBlamedForASurge(t *testing.T) {
	network := labtest.Square()
	p := newPlant(t, network, controller.Auto)
	p.set(func(s *controller.Settings) { s.Verify = &controller.Verify{PeakMargin: 0.1, LossMargin: 0.005} })
	p.cycle()
	p.rig.SetTraffic([]twin.Flow{{From: labtest.A, To: labtest.D, Rate: 4e9, PacketBytes: 800}})
	if judged := p.cycle().Judged; judged.MeasuredAfter.Loss < judged.MeasuredBefore.Loss+0.1 {
		t.Errorf("the surge did not show: %+v", judged.MeasuredAfter)
	}
	p.expect(1, "plan missed")
}

// chain needs two waves, since C must lead to D before A may count on it.
func chain(s *twin.Snapshot) (*twin.Plan, error) {
	return &twin.Plan{Routes: twin.DiffRoutes(s.Routes, []twin.Route{labtest.Relief(s), labtest.Route(s, "C-D", labtest.D)})}, nil
}

func TestARolloutThatWasCutShortIsFinishedOrUndone(t *testing.T) {
	for pause, routes := range map[time.Duration]int{time.Minute: 2, time.Hour: 0} {
		p := newPlant(t, labtest.Square(), controller.Auto)
		p.Planner = plannerFunc(chain)
		// The first wave.
		p.disk.room.Store(1)
		p.rig.Step()
		if _, err := p.Step(t.Context()); err == nil || !strings.Contains(err.Error(), "the journal cannot be written") {
			t.Fatal(err)
		}
		p.expect(1, "plan applying")
		p.disk.room.Store(-1)
		p.clock = p.clock.Add(pause)
		p.restart()
		// Arbitration spares the successor the wait for Sets that may still land.
		p.Southbound.ElectionID = &southbound.ElectionID{Low: 1}
		p.cycle()
		p.expect(routes, "plan interrupted, recovery applied")
	}
}

func TestAFullDiskStopsPlansButNotRepairs(t *testing.T) {
	network := labtest.Square()
	p := newPlant(t, network, controller.Auto)
	p.disk.room.Store(0)
	for _, loop := range []bool{false, true, false} {
		if loop {
			p.rig.Install(labtest.Tag, network.Nodes[labtest.D].Prefixes[0], "B-A")
		}
		p.rig.Step()
		if cycle, err := p.Step(t.Context()); err == nil || cycle.Applied != loop || !strings.Contains(p.Status().JournalError, "no space left") {
			t.Errorf("%+v: %v", cycle, err)
		}
		p.expect(0, "")
	}
	p.disk.room.Store(-1)
	p.cycle()
	p.expect(1, "plan failed, repair applied, plan applied")
}

func TestWhatADeviceLosesIsPutBackWithoutApproval(t *testing.T) {
	network := labtest.Square()
	p := newPlant(t, network, controller.Approve)
	id := p.cycle().Decision.ID
	p.rig.Step()
	sure(p.Approve(t.Context(), id))
	if err := sure(p.Southbound.PrepareWithdrawal(t.Context(), network)).Send(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.restart()
	if d := p.cycle().Decision; !strings.Contains(d.Reason, `device "A" no longer holds`) {
		t.Errorf("%+v", d)
	}
	p.expect(1, "plan applied, drift applied")
	sure(p.Withdraw(t.Context()))
	p.cycle()
	p.expect(0, "plan applied, drift applied, withdrawal applied, plan proposed withdrawn")
}

func TestOldDecisionsAreDropped(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	p.set(func(s *controller.Settings) { s.Retention = 24 * time.Hour })
	sure(p.Pause(t.Context()))
	p.cycle()
	p.clock = p.clock.Add(25 * time.Hour)
	sure(p.Resume(t.Context()))
	p.cycle()
	p.expect(1, "resume applied, plan applied")
	if _, err := p.Journal().Snapshot(t.Context(), 2); !errors.Is(err, controller.ErrNoDecision) {
		t.Error(err)
	}
}

func TestAJournalFromANewerVersionIsLeftAlone(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	_ = p.disk.Write(t.Context(), controller.Entry{Key: "state", Value: []byte(`{"version": 99}`)})
	p.rig.Step()
	if _, err := p.Step(t.Context()); err == nil || !strings.Contains(err.Error(), "use a newer twinroute") || len(sure(p.disk.Keys(t.Context(), ""))) != 1 || p.rig.Sets() != 0 {
		t.Errorf("%v, with %d keys", err, len(sure(p.disk.Keys(t.Context(), ""))))
	}
}

func TestFreezes(t *testing.T) {
	zone := time.FixedZone("east", 2*60*60)
	for text, want := range map[string]string{
		"22:00-06:00": "1010", "09:00 - 24:00": "0101", "fri 18:00-Monday 06:00": "0110", "2026-12-25T00:00:00Z/2026-12-27T00:00:00Z": "1100",
		"22:00": "", "Fri 18:00-06:00": "", "25:00-26:00": "", "10:00-10:00": "", "2026-12-27T00:00:00Z/2026-12-25T00:00:00Z": "",
	} {
		freeze, err := controller.ParseFreeze(text, zone)
		got := ""
		// Friday at 5, Friday at 21, Monday at 5 and Monday at 13, in the zone.
		for _, hours := range []time.Duration{3, 19, 75, 83} {
			if err == nil {
				got += map[bool]string{true: "1", false: "0"}[freeze.Contains(time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC).Add(hours*time.Hour))]
			}
		}
		if got != want {
			t.Errorf("%s: %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestNoGuardHoldsBackAScheduledDrain(t *testing.T) {
	network := labtest.Square()
	network.Links[labtest.Link(network, "B-D")].Windows = []twin.Window{{End: time.Now().Add(time.Hour)}}
	p := newPlant(t, network, controller.Approve)
	p.set(func(s *controller.Settings) { s.Lookahead = &controller.Lookahead{Interval: 2 * time.Hour} })
	p.Planner = plannerFunc(func(*twin.Snapshot) (*twin.Plan, error) { return new(twin.Plan), nil })
	sure(p.Pause(t.Context()))
	p.cycle()
	p.expect(1, "pause applied, plan refused paused, drain applied")
}
