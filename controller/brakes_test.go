package controller_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/twin"
)

func (p *plant) order(by string, verb controller.Verb, id controller.DecisionID) (*controller.Decision, error) {
	p.rig.Step()
	cycle, err := p.Obey(p.Context(), controller.Order{Verb: verb, ID: id, By: by})
	return cycle.Decision, err
}

func (p *plant) expectOrders(want string) {
	p.Helper()
	var got []string
	for _, d := range sure(p.Journal().Decisions(p.Context(), 0)) {
		if d.Order == nil {
			got = append(got, "-")
		} else {
			got = append(got, d.Order.Verb+" "+d.Order.By)
		}
	}
	if strings.Join(got, ", ") != want {
		p.Errorf("want %s, got %q", want, got)
	}
}

func TestTheJournalNamesWhoGaveEachOrder(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Approve)
	sure(p.order("noc", controller.VerbReject, p.cycle().Decision.ID))
	id := p.cycle().Decision.ID
	sure(p.order("noc", controller.VerbPause, 0))
	for _, by := range []string{"on-call", "on-call", "noc"} {
		if _, err := p.order(by, controller.VerbApprove, id); !errors.Is(err, controller.ErrNotNow) {
			t.Fatal(err)
		}
	}
	p.expectOrders("reject noc, -, pause noc, approve on-call, approve noc")
	sure(p.order("on-call", controller.VerbResume, 0))
	if d := sure(p.order("on-call", controller.VerbApprove, id)); !d.Order.Time.Equal(p.clock) {
		t.Errorf("%+v", d.Order)
	}
	if _, err := p.order("noc", controller.VerbApprove, id); err == nil || !strings.Contains(err.Error(), "on-call approved it") {
		t.Error(err)
	}
	sure(p.order("noc", controller.VerbRollback, id))
	sure(p.order("on-call", controller.VerbWithdraw, 0))
	p.expectOrders("reject noc, approve on-call, pause noc, approve on-call, approve noc, resume on-call, rollback noc, withdraw on-call")
}

func TestAResumeEndsOnlyTheBrakeThatItsOperatorHasSeen(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	p.cycle()
	sure(p.order("on-call", controller.VerbRollback, 0))
	for _, verb := range []controller.Verb{controller.VerbPause, controller.VerbWithdraw} {
		seen := p.Status().Brake.Decision
		sure(p.order("noc", verb, 0))
		p.restart()
		_, err := p.order("on-call", controller.VerbResume, seen)
		if !errors.Is(err, controller.ErrNotNow) || !strings.Contains(err.Error(), ", by noc;") || !p.Status().Paused {
			t.Fatal(err)
		}
	}
	seen := p.Status().Brake.Decision
	sure(p.order("on-call", controller.VerbResume, seen))
	if status := p.Status(); status.Paused || status.Withdrawn != "" || status.Brake != nil {
		t.Errorf("%+v", status)
	}
	if _, err := p.order("noc", controller.VerbResume, seen); !errors.Is(err, controller.ErrNotNow) {
		t.Error(err)
	}
}

func TestAPauseThatIsStillQueuedStopsAnApprovedRollout(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Approve)
	p.Planner = plannerFunc(chain)
	id := p.cycle().Decision.ID
	type pulled struct {
		progress *controller.Progress
		release  func()
	}
	first := make(chan pulled, 1)
	_ = p.rig.SetFaults("C", simulated.Faults{EachSet: func(*gnmi.SetRequest) simulated.Fate {
		first <- pulled{p.Status().Progress, p.Anticipate(controller.VerbPause)}
		return simulated.Fate{}
	}})
	if _, err := p.order("on-call", controller.VerbApprove, id); !errors.Is(err, controller.ErrStopped) {
		t.Fatal(err)
	}
	brake := <-first
	brake.release()
	if got := brake.progress; got.Decision != id || got.Order.By != "on-call" || got.Wave != 1 || got.Waves != 2 {
		t.Errorf("%+v", got)
	}
	if status := p.Status(); status.Progress != nil || status.Error != "" {
		t.Errorf("%+v", status)
	}
	p.expect(1, "plan interrupted")
}

func TestEachRollbackThatPausesIsTheBrake(t *testing.T) {
	s := labtest.Square()
	p := newPlant(t, s, controller.Auto)
	x := p.apply(labtest.Route(s, "A-C", labtest.D))
	seen := sure(p.order("noc", controller.VerbPause, 0)).ID
	rollback := sure(p.order("on-call", controller.VerbRollback, x)).ID
	// This resume would have the next cycle make the plan again.
	if _, err := p.order("noc", controller.VerbResume, seen); err == nil || !strings.Contains(err.Error(), "later rollback, by on-call") {
		t.Errorf("a rollback during a pause: %v", err)
	}
	sure(p.order("noc", controller.VerbResume, rollback))

	p = newPlant(t, s, controller.Auto)
	x = p.apply(labtest.Route(s, "A-C", labtest.D))
	// The rollback is forecast after the device's last counters, and before it is read again.
	model := p.Predictor
	p.Predictor = predictorFunc(func(s *twin.Snapshot) (*twin.Forecast, error) {
		_ = p.rig.SetManagement("A", simulated.Refusing)
		return model.Predict(s)
	})
	refused, err := p.order("noc", controller.VerbRollback, x)
	if refused == nil || refused.Outcome != controller.Refused || !p.Status().Paused {
		t.Fatal(refused, err)
	}
	if brake := p.Status().Brake; brake == nil || brake.Decision != refused.ID || brake.By != "noc" {
		t.Errorf("a rollback that is refused, and pauses all the same: %+v", brake)
	}
}

type predictorFunc func(*twin.Snapshot) (*twin.Forecast, error)

func (f predictorFunc) Predict(s *twin.Snapshot) (*twin.Forecast, error) { return f(s) }

func TestTheStatusSaysWhenItsMeasurementIsFromBeforeAChange(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Approve)
	expect := func(want controller.DecisionID) {
		t.Helper()
		if got := p.Status().SentSince; got != want {
			t.Errorf("want %d, got %d", want, got)
		}
	}
	id := p.cycle().Decision.ID
	expect(0)
	sure(p.order("noc", controller.VerbApprove, id))
	sure(p.order("noc", controller.VerbPause, 0))
	expect(id)
	p.cycle()
	expect(0)
	expect(sure(p.order("noc", controller.VerbWithdraw, 0)).ID)
}
