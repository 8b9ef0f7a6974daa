package demo

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/locate"
	"github.com/twinroute/twinroute/internal/daemon/metrics"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/twin"
)

// Running is a lab of either kind with its controller.
type Running interface {
	Step(context.Context) (*Cycle, error)
	Close()

	loop() *controller.Controller
	// sample has the lab's devices send counters, which an order waits for.
	sample(context.Context) error
}

// demoSnapshots is how many of a demo's decisions keep their picture. It has no store to keep them in.
const demoSnapshots = 50

// Page is a demo with the page, the API and the forecasts over gNMI, as a Service has them.
type Page struct {
	Running
	controller.Journal
	// Contact has a token of the demo's own, so that its link can be printed.
	Contact api.Contact

	endpoint *daemon.Endpoint
	board    *view.Board
	metrics  *metrics.Metrics
	stop     func()
	// turn is held through a step or an order, since both move the lab's clock.
	turn sync.Mutex

	mu        sync.Mutex
	devices   []api.Device
	snapshots map[controller.DecisionID]*twin.Snapshot
}

// Serve serves a demo until it is closed. The config gives the addresses, the token and the models.
func Serve(demo Running, c *config.Config, load daemon.ModelLoader, log *slog.Logger) (_ *Page, err error) {
	p := &Page{Running: demo, Journal: demo.loop().Journal(), snapshots: make(map[controller.DecisionID]*twin.Snapshot)}
	p.board = view.NewBoard(func() (whatif.Asker, error) { return daemon.NewAsker(c, load) })
	p.board.Foresee = demo.loop().TrafficAt
	p.metrics = metrics.New(p.status)
	if p.endpoint, err = daemon.Bind(c.API, p.board, log); err != nil {
		return nil, err
	}
	p.Contact = p.endpoint.Contact()
	retract := locate.Machine().Announce(c, p.Contact, log)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := p.endpoint.Serve(ctx, api.Parts{Operator: p, Board: p.board, Metrics: p.metrics.Handler(), About: api.About{Demo: true}}, log); err != nil {
			log.Error("the page is no longer served", "error", err)
		}
	})
	p.stop = func() {
		retract()
		cancel()
		serving.Wait()
	}
	return p, nil
}

// Close stops the page and the demo.
func (p *Page) Close() {
	p.stop()
	p.endpoint.Close()
	p.turn.Lock()
	defer p.turn.Unlock()
	p.Running.Close()
}

// Step runs a cycle, and shows it.
func (p *Page) Step(ctx context.Context) (*Cycle, error) {
	p.turn.Lock()
	defer p.turn.Unlock()
	cycle, err := p.Running.Step(ctx)
	if err != nil {
		return nil, err
	}
	p.keep(cycle.Decision, cycle.Observation.Snapshot)
	devices := daemon.DeviceHealth(ctx, p.loop().Telemetry)
	p.mu.Lock()
	p.devices = devices
	p.mu.Unlock()
	p.metrics.Cycle(cycle.Cycle, nil)
	p.board.Show(cycle.Cycle, &view.LabDelay{Mean: cycle.Measured.MeanDelay, Margin: cycle.delayMargin})
	p.endpoint.Changed()
	return cycle, nil
}

func (p *Page) keep(d *controller.Decision, s *twin.Snapshot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if d != nil && len(d.Changes) > 0 && p.snapshots[d.ID] == nil {
		p.snapshots[d.ID] = s
		maps.DeleteFunc(p.snapshots, func(id controller.DecisionID, _ *twin.Snapshot) bool { return id+demoSnapshots <= d.ID })
	}
}

// Status implements api.Operator.
func (p *Page) Status(context.Context) (*api.Status, error) { return p.status(), nil }

func (p *Page) status() *api.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := p.loop().Status()
	return &api.Status{Role: api.Leader, Ready: status.Cycles > 0, Store: "memory", Status: status, Devices: p.devices}
}

// History implements api.Operator.
func (p *Page) History(ctx context.Context, limit int) ([]*controller.Decision, error) {
	return p.Decisions(ctx, limit)
}

// Snapshot implements api.Operator.
func (p *Page) Snapshot(ctx context.Context, id controller.DecisionID) (*twin.Snapshot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.snapshots[id]; s != nil {
		return s, nil
	}
	return p.Journal.Snapshot(ctx, id)
}

// Replay implements api.Operator.
func (p *Page) Replay(context.Context, controller.DecisionID) (*api.Replay, error) {
	return nil, fmt.Errorf("%w: a demo has no store to replay from", controller.ErrNotNow)
}

// Order implements api.Operator.
func (p *Page) Order(ctx context.Context, order api.Order) (*controller.Decision, error) {
	// A pause must stop the rollout that holds the turn.
	release := p.loop().Anticipate(controller.Verb(order.Verb))
	p.turn.Lock()
	defer p.turn.Unlock()
	release()
	if order.Verb == api.Approve || order.Verb == api.Rollback {
		if err := p.sample(ctx); err != nil {
			return nil, err
		}
	}
	d, err := daemon.CarryOut(ctx, p.loop(), order)
	p.metrics.Decision(d)
	if frame, none := p.board.Latest(); none == nil && err == nil && d != nil && d.Outcome == controller.Applied && d.After != nil {
		p.keep(d, frame.Snapshot())
		p.board.Promise(d.After)
	}
	return d, err
}
