package demo

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/testing/etcdtest"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/twin"
)

// endless holds the controller's turn until a brake stops it, as a long rollout would.
type endless struct {
	began chan struct{}
	once  sync.Once
}

func (e *endless) Plan(ctx context.Context, _ *twin.Snapshot) (*twin.Plan, error) {
	e.once.Do(func() { close(e.began) })
	<-ctx.Done()
	return nil, ctx.Err()
}

func (e *endless) load(*config.Config) (daemon.Models, error) {
	return daemon.Models{Planner: e, Predictor: labtest.Planner{}}, nil
}

func expectPause(t *testing.T, operator api.Operator) {
	t.Helper()
	answered := make(chan error, 1)
	go func() {
		_, err := operator.Order(t.Context(), api.Order{Verb: api.Pause})
		answered <- err
	}()
	select {
	case err := <-answered:
		if err != nil {
			t.Error(err)
		}
	case <-time.After(time.Minute):
		t.Error("the pause waits behind the cycle")
	}
}

func TestAPauseDoesNotWaitForTheDemosCycle(t *testing.T) {
	t.Parallel()
	planner, c := &endless{began: make(chan struct{})}, config.Default()
	c.API.Listen = "127.0.0.1:0"
	running := must(Start(t.Context(), Options{Network: labtest.Square(), Scale: 1, Models: must(planner.load(c)), Fluid: true}))
	page := must(Serve(running, c, planner.load, slog.New(slog.DiscardHandler)))
	t.Cleanup(page.Close)
	stepped := make(chan error, 1)
	go func() {
		_, err := page.Step(t.Context())
		stepped <- err
	}()
	<-planner.began
	expectPause(t, page)
	if t.Failed() {
		return
	}
	if err := <-stepped; err != nil {
		t.Error("the demo would end:", err)
	}
}

// endlessService returns a service on a lab of its own, and a way to run both until the test ends.
func endlessService(t *testing.T, planner *endless, keys func(*config.Config)) (_ *daemon.Service, run func()) {
	const step = 100 * time.Millisecond
	rig, c := labtest.Start(labtest.Square(), simulated.Options{Fluid: true, Step: step}), config.Default()
	t.Cleanup(rig.Close)
	c.Mode, c.API.Listen, c.Telemetry.SampleInterval, c.Store.Path = config.Auto, "", step, filepath.Join(t.TempDir(), "journal.db")
	keys(c)
	service := must(connect(t, rig, labtest.Square(), c).NewService(t.Context(), daemon.ServiceOptions{
		LoadModels: planner.load, Log: slog.New(slog.DiscardHandler), Report: func(*controller.Cycle, error) error { return nil },
	}))
	t.Cleanup(service.Close)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	return service, func() {
		running.Go(func() { _ = rig.Run(t.Context()) })
		running.Go(func() { _ = service.Run(t.Context()) })
	}
}

func TestAPauseWaitsForAControllerThatIsStarting(t *testing.T) {
	t.Parallel()
	service, run := endlessService(t, &endless{began: make(chan struct{})}, func(*config.Config) {})
	started := make(chan struct{})
	time.AfterFunc(100*time.Millisecond, func() {
		run()
		close(started)
	})
	expectPause(t, service)
	<-started
}

func TestARelayedPauseDoesNotWaitBehindAResume(t *testing.T) {
	t.Parallel()
	planner, etcd := &endless{began: make(chan struct{})}, "http://"+etcdtest.Start(t, "http").Address
	replica := func(name string) func(*config.Config) {
		return func(c *config.Config) { c.Store.Etcd.Endpoints, c.Store.Replica = []string{etcd}, name }
	}
	leader, run := endlessService(t, planner, replica("one"))
	run()
	<-planner.began
	follower, _ := endlessService(t, planner, replica("two"))
	resumed := make(chan error, 1)
	go func() {
		_, err := follower.Order(t.Context(), api.Order{Verb: api.Resume})
		resumed <- err
	}()
	// The resume must be first in the queue.
	time.Sleep(time.Second)
	expectPause(t, follower)
	if t.Failed() {
		return
	}
	if err := <-resumed; err != nil {
		t.Fatal(err)
	}
	if !must(leader.Status(t.Context())).Paused {
		t.Error("the resume has overtaken the pause")
	}
}
