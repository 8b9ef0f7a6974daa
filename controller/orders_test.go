package controller_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/southbound"
	"github.com/twinroute/twinroute/twin"
)

// killAfterFirstWave leaves one of a plan's two routes installed, and a new controller.
func (p *plant) killAfterFirstWave() {
	p.Planner = plannerFunc(chain)
	p.disk.fail(func(entries []controller.Entry) error {
		if len(entries) > 0 && len(p.rig.Network().Routes) > 0 {
			return errors.New("killed")
		}
		return nil
	})
	p.rig.Step()
	_, _ = p.Step(p.Context())
	p.disk.mend()
	p.expect(1, "plan applying")
	p.restart()
	// Arbitration spares the successor the wait for Sets that may still land.
	p.Southbound.ElectionID = &southbound.ElectionID{Low: 1}
}

func TestAPauseHoldsBackARecovery(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	p.killAfterFirstWave()
	sure(p.Pause(t.Context()))
	p.restart()
	p.Planner = plannerFunc(func(s *twin.Snapshot) (*twin.Plan, error) {
		if !p.Status().Paused {
			t.Error("the status says that it is not paused")
		}
		return chain(s)
	})
	p.cycle()
	p.cycle()
	p.expect(1, "plan interrupted, pause applied, recovery refused paused x2")
	sure(p.Resume(t.Context()))
	p.cycle()
	p.expect(2, "plan interrupted, pause applied, recovery refused paused x2, resume applied, recovery applied")
}

func TestARefusedApprovalIsNoFailedCycle(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Approve)
	p.Planner = plannerFunc(chain)
	waiting := p.cycle().Decision.ID
	sure(p.Pause(t.Context()))
	p.rig.Step()
	if _, err := p.Approve(t.Context(), waiting); !errors.Is(err, controller.ErrNotNow) {
		t.Fatalf("an approval during a pause gave %v", err)
	}
	if status := p.Status(); status.Error != "" || status.Cycles != 2 {
		t.Errorf("after %d cycles, the error is %q", status.Cycles, status.Error)
	}
}

func TestARecoveryIsVerifiedAndCanBeRolledBackWhole(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	p.verify()
	p.killAfterFirstWave()
	p.cycle()
	p.cycle()
	p.expect(2, "plan interrupted, recovery verified")
	sure(p.rollback(0))
	p.expect(0, "plan interrupted, recovery rolled-back, rollback applied")
}

func TestAPauseStopsARolloutAtItsNextWave(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	p.Planner = plannerFunc(chain)
	var pausing sync.WaitGroup
	var once sync.Once
	_ = p.rig.SetFaults("C", simulated.Faults{EachSet: func(*gnmi.SetRequest) simulated.Fate {
		once.Do(func() { pausing.Go(func() { sure(p.Pause(t.Context())) }) })
		return simulated.Fate{Delay: 300 * time.Millisecond}
	}})
	p.rig.Step()
	_, _ = p.Step(t.Context())
	pausing.Wait()
	p.expect(1, "plan interrupted, pause applied")
	sure(p.rollback(0))
	sure(p.Resume(t.Context()))
	p.want()
	p.cycle()
	p.expect(0, "plan rolled-back, pause applied, rollback applied, resume applied")
}

func TestARollbackUndoesOnlyWhatIsInForceOfItsPlan(t *testing.T) {
	s := labtest.Square()
	relief, around, other := labtest.Relief(s), labtest.Route(s, "A-C", labtest.D), labtest.Route(s, "C-A", labtest.B)
	p := newPlant(t, s, controller.Approve)
	x := p.apply(relief, other)
	y := p.apply(around)
	sure(p.rollback(x))
	p.holds(around)
	sure(p.rollback(y))
	p.holds()

	x = p.apply(relief)
	y = p.apply(around)
	if _, err := p.rollback(x); !errors.Is(err, controller.ErrNotNow) {
		t.Errorf("a plan that another has replaced: %v", err)
	}
	sure(p.rollback(y))
	p.holds(relief)
	sure(p.rollback(0))
	p.holds()
}

func TestWhatIsNotAPlanInForceCannotBeRolledBack(t *testing.T) {
	s := labtest.Square()
	p := newPlant(t, s, controller.Approve)
	rollback := sure(p.rollback(p.apply(labtest.Relief(s)))).ID
	withdrawn := p.apply(labtest.Relief(s))
	_ = p.rig.SetFaults("C", simulated.Faults{FailSets: true})
	p.want(labtest.Route(s, "C-A", labtest.B))
	failed := p.cycle().Decision.ID
	p.rig.Step()
	if _, err := p.Approve(t.Context(), failed); err == nil {
		t.Fatal("the Set was taken")
	}
	_ = p.rig.SetFaults("C", simulated.Faults{})
	if _, err := p.rollback(failed); !errors.Is(err, controller.ErrNotNow) {
		t.Errorf("a plan that failed: %v", err)
	}
	sure(p.Withdraw(t.Context()))
	for _, id := range []controller.DecisionID{0, rollback, withdrawn, failed} {
		if _, err := p.rollback(id); !errors.Is(err, controller.ErrNotNow) {
			t.Errorf("decision %d: %v", id, err)
		}
		p.holds()
	}
}

func TestAnOrderOutlastsAJournalThatCouldNotBeRead(t *testing.T) {
	for name, order := range map[string]func(*controller.Controller, context.Context) (*controller.Decision, error){
		"pause": (*controller.Controller).Pause, "withdraw": (*controller.Controller).Withdraw,
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlant(t, labtest.Square(), controller.Auto)
			p.disk.fail(func([]controller.Entry) error { return errors.New("input/output error") })
			if _, err := order(p.Controller, t.Context()); err == nil {
				t.Error("nothing says that the order is not on record")
			}
			p.disk.mend()
			p.cycle()
			p.restart()
			p.cycle()
			p.holds()
		})
	}
}

func TestAPauseInTheFirstCycleHolds(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	var pausing sync.WaitGroup
	var once sync.Once
	p.disk.fail(func([]controller.Entry) error {
		once.Do(func() {
			pausing.Go(func() { sure(p.Pause(t.Context())) })
			time.Sleep(200 * time.Millisecond)
		})
		return nil
	})
	p.cycle()
	pausing.Wait()
	p.holds()
}

func TestAPlanThatIsApprovedLateIsVerified(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Approve)
	p.verify()
	p.set(func(s *controller.Settings) { s.ApprovalExpiry = 8 * time.Hour })
	id := p.cycle().Decision.ID
	p.clock = p.clock.Add(2 * time.Hour)
	p.rig.Step()
	sure(p.Approve(t.Context(), id))
	p.cycle()
	p.expect(1, "plan verified")
}

// blind sees no load anywhere.
type blind struct{}

func (blind) Predict(*twin.Snapshot) (*twin.Forecast, error) { return new(twin.Forecast), nil }

func TestOnlyRollbacksThatWorkCountTowardsAWithdrawal(t *testing.T) {
	s := labtest.Square()
	s.Flows[0].Rate, s.Flows[1].Rate = 8e8, 6e8
	p := newPlant(t, s, controller.Auto)
	p.Predictor = blind{}
	p.verify()
	p.apply(labtest.Route(s, "A-C", labtest.D))
	_ = p.rig.SetFaults("A", simulated.Faults{FailSets: true})
	for range 2 {
		p.rig.Step()
		if _, err := p.Step(t.Context()); err == nil {
			t.Fatal("the rollback was taken")
		}
	}
	_ = p.rig.SetFaults("A", simulated.Faults{})
	p.cycle()
	p.expect(0, "plan rolled-back, rollback failed, rollback failed, rollback applied")
}

func TestAWithdrawalThatFailedIsMadeAgain(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	p.cycle()
	_ = p.rig.SetFaults("A", simulated.Faults{FailSets: true})
	if _, err := p.Withdraw(t.Context()); err == nil {
		t.Fatal("the Set was taken")
	}
	_ = p.rig.SetFaults("A", simulated.Faults{})
	p.cycle()
	p.expect(0, "plan applied, withdrawal failed, withdrawal applied")
}

func TestAnyPlannerIsBelievedOnlyInWhatItWantsDone(t *testing.T) {
	s := labtest.Square()
	p := newPlant(t, s, controller.Approve)
	p.Planner = plannerFunc(func(*twin.Snapshot) (*twin.Plan, error) {
		lie := labtest.Route(s, "A-C", labtest.D).NextHops
		return &twin.Plan{Repair: true, Routes: []twin.RouteChange{{Node: labtest.A, To: labtest.D, Before: lie, After: labtest.Relief(s).NextHops}}}, nil
	})
	cycle := p.cycle()
	if d := cycle.Decision; cycle.Plan.Repair || d.Changes[0].Action != "add" || d.Before.PeakUtilization < 1.1 {
		t.Errorf("%+v", d)
	}
	p = newPlant(t, s, controller.Auto)
	p.want(twin.Route{Node: labtest.A, To: labtest.D, NextHops: []twin.NextHop{{Link: 99, Weight: 1}}})
	p.rig.Step()
	if _, err := p.Step(t.Context()); err == nil || !strings.Contains(err.Error(), "does not fit the network") {
		t.Error(err)
	}
}

func TestAReportMayGiveAnOrder(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Approve)
	p.rig.Step()
	done := errors.New("done")
	err := p.Controller.Run(t.Context(), time.Hour, func(cycle *controller.Cycle, err error) error {
		if err != nil || cycle.Applied {
			return errors.Join(err, done)
		}
		p.rig.Step()
		_, err = p.Approve(t.Context(), cycle.Decision.ID)
		return err
	})
	if !errors.Is(err, done) {
		t.Error(err)
	}
	p.expect(1, "plan applied")
}
