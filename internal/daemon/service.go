package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/metrics"
	"github.com/twinroute/twinroute/internal/daemon/store"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// ServiceOptions say how a controller is run.
type ServiceOptions struct {
	LoadModels ModelLoader
	Log        *slog.Logger
	// Level, if set, follows log.level through reloads.
	Level *slog.LevelVar
	// Report is shown each cycle. An error stops the service.
	Report func(*controller.Cycle, error) error
	// Aside keeps a dry run out of the replicas' election, where it could take the lead from one that steers.
	Aside bool
}

// Service is a controller with its store, its place among replicas, its API and its metrics.
type Service struct {
	app     *App
	options ServiceOptions
	journal journalStore
	// guest says that the store and the API's address belong to another controller.
	guest   bool
	metrics *metrics.Metrics
	board   *view.Board
	// endpoint is nil unless Run serves the API.
	endpoint *Endpoint
	// replaying lets one replay run at a time.
	replaying chan struct{}
	// reloading is held while tokens are read, so that a reload during the start is not lost.
	reloading sync.Mutex
	// reconfiguring keeps older settings from overtaking newer ones.
	reconfiguring sync.Mutex

	mu       sync.Mutex
	settings *settings
	// network is what names in a reloaded config are checked against.
	network *twin.Snapshot
	// leading is nil outside a term.
	leading *leadership
	// leader is another replica.
	leader        string
	reloadError   string
	restartNeeded []string
}

// leadership is a controller in its term.
type leadership struct {
	*term
	loop    *controller.Controller
	devices []api.Device
	// awaited is the last waiting plan that was logged.
	awaited controller.DecisionID
	// orders is read-held through each order, so that the controller is not closed under one. It guards closed.
	orders sync.RWMutex
	closed bool
}

// NewService loads the models, checks the config against the network, and opens the store.
func (a *App) NewService(ctx context.Context, options ServiceOptions) (_ *Service, err error) {
	c := a.config
	s := &Service{app: a, options: options, replaying: make(chan struct{}, 1)}
	s.metrics = metrics.New(s.status)
	s.board = view.NewBoard(func() (whatif.Asker, error) { return NewAsker(s.config(), s.loadCalibrated) })
	s.board.Foresee = s.trafficAt
	if s.settings, err = newSettings(c, options.LoadModels); err != nil {
		return nil, err
	}
	if err := a.check(ctx); err != nil {
		return nil, err
	}
	s.network = a.network
	if c.Mode == config.DryRun && replicated(c) && options.Aside {
		s.guest = true
		return s, nil
	}
	s.journal, err = openStore(ctx, c, identityOf(c, a.checked), store.OpenFile)
	if err != nil {
		if c.Mode != config.DryRun || replicated(c) {
			return nil, err
		}
		s.guest = errors.Is(err, store.ErrInUse)
		options.Log.Warn("this dry run keeps its journal in memory", "reason", err)
	}
	return s, nil
}

// loadCalibrated gives models that forecast as the controller's do.
func (s *Service) loadCalibrated(c *config.Config) (Models, error) {
	models, err := s.options.LoadModels(c)
	var tuned *predictor.Model
	s.change(func() {
		if s.leading != nil {
			tuned = s.leading.loop.CalibratedModel()
		}
	})
	if p, builtIn := models.Predictor.(*predictor.Predictor); builtIn && tuned != nil {
		p.Use(tuned)
	}
	return models, err
}

func (s *Service) trafficAt(network *twin.Snapshot, when time.Time) (*twin.Snapshot, string, error) {
	var l *leadership
	s.change(func() { l = s.leading })
	if l == nil {
		return nil, "", view.ErrNoTwin
	}
	return l.loop.TrafficAt(network, when)
}

// Close frees the store.
func (s *Service) Close() { s.journal.close() }

// Once runs one cycle, and serves nothing.
func (s *Service) Once(ctx context.Context) error {
	t, err := s.journal.campaignBriefly(ctx, s.settings.Config)
	if err != nil {
		return err
	}
	defer t.resign()
	loop, err := s.app.enter(t, s.settings, s.options.Log)
	if err != nil {
		return err
	}
	cycle, failure := loop.Step(t.ctx)
	if err := s.options.Report(cycle, failure); err != nil {
		return err
	}
	return failure
}

// Run leads whenever it may, until the context ends. A rollout that has begun is finished first.
func (s *Service) Run(ctx context.Context) error {
	if err := s.openEndpoint(); err != nil {
		return err
	}
	c, endpoint := s.config(), s.endpoint
	group, ctx := errgroup.WithContext(ctx)
	// The API outlasts the controller, so that a stop that takes long can be watched.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	if endpoint != nil {
		defer endpoint.Close()
		group.Go(func() error {
			return endpoint.Serve(serving, api.Parts{Operator: s, Board: s.board, Metrics: s.metrics.Handler()}, s.options.Log)
		})
	}
	retract := s.announce(c, endpoint)
	defer retract()
	group.Go(func() error {
		defer stopServing()
		s.options.Log.Info("running until interrupted", "mode", c.Mode, "devices", len(s.app.writer.Devices), "interval", c.Interval, "store", s.journal.describe(c))
		if s.journal.etcd != nil {
			return s.replicate(ctx)
		}
		t, err := s.journal.campaign(ctx, c)
		if err != nil {
			return err
		}
		return s.lead(t)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	s.options.Log.Info("stopped; detours, routes and queue weights stay as they are")
	return nil
}

var errTakingCharge = errors.New("taking charge")

// lead runs the controller for a term.
func (s *Service) lead(t *term) error {
	var first *settings
	s.change(func() { first = s.settings })
	loop, err := s.app.enter(t, first, s.options.Log)
	if t.ctx.Err() != nil {
		s.app.leave()
		return nil
	} else if err != nil {
		s.app.leave()
		return fmt.Errorf("%w: %w", errTakingCharge, err)
	}
	l := &leadership{term: t, loop: loop}
	defer func() {
		l.close()
		s.change(func() { s.leading = nil })
		s.app.leave()
		s.metrics.Forget()
		s.board.Forget()
		s.endpoint.Changed()
	}()
	var reloaded bool
	s.change(func() {
		s.leading = l
		reloaded = s.settings != first
	})
	if reloaded {
		s.reconfigure()
	}
	if t.elected != nil {
		defer alongside(t.ctx, func(ctx context.Context) { s.takeOrders(ctx, l) })()
	}
	if s.endpoint != nil && t.store != nil {
		// It outlasts the term's context, since a rollout that has begun is finished and reported after that.
		keep := func(ctx context.Context) { s.board.KeepTrend(ctx, t.store, t.held, s.options.Log) }
		defer alongside(context.WithoutCancel(t.ctx), keep)()
	}
	return loop.Run(t.ctx, first.Interval, func(cycle *controller.Cycle, failure error) error {
		s.observe(l, cycle, failure)
		return s.options.Report(cycle, failure)
	})
}

// observe logs a cycle, counts it, and notes how the devices are.
func (s *Service) observe(l *leadership, cycle *controller.Cycle, failure error) {
	s.metrics.Cycle(cycle, failure)
	if failure != nil {
		s.options.Log.Error("cycle failed", "cycle", cycle.Number, "error", failure)
	}
	for _, d := range []*controller.Decision{cycle.Calibrated, cycle.Judged, cycle.Decision} {
		// A plan that waits is in every cycle until it is answered.
		if d != nil && d.Repeats == 0 && (d.Outcome != controller.Waiting || d.ID != l.awaited) {
			if d.Outcome == controller.Waiting {
				l.awaited = d.ID
			}
			s.options.Log.Info("decision", "cycle", cycle.Number, "id", d.ID, "kind", d.Kind, "outcome", d.Outcome, "changes", len(d.Changes), "guard", d.Guard, "note", d.Note)
		}
	}
	devices := DeviceHealth(l.ctx, l.loop.Telemetry)
	s.change(func() {
		l.devices = devices
		if cycle.Observation != nil {
			s.network = cycle.Observation.Snapshot
		}
	})
	if s.endpoint != nil && cycle.Observation != nil {
		s.board.Show(cycle, nil)
		s.endpoint.Changed()
	}
}

// DeviceHealth says which devices are streaming.
func DeviceHealth(ctx context.Context, collector *telemetry.Collector) (devices []api.Device) {
	// With a context that has ended it waits for no device.
	ended, end := context.WithCancel(ctx)
	end()
	records := cmp.Or(collector.FlowRecords(), new(telemetry.FlowRecords))
	for _, status := range collector.Status(ended) {
		device := api.Device{Node: status.Node, Up: status.Err == nil, MissingPrefixes: status.MissingPrefixes}
		if sent, ok := records.Devices[status.Node]; ok {
			device.FlowRecords = &api.FlowRecords{Arriving: sent.Arriving, Counted: sent.Counted, Damaged: sent.Damaged}
		}
		if !device.Up {
			device.Error = status.Err.Error()
		}
		devices = append(devices, device)
	}
	return devices
}

func (s *Service) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Service) config() (c *config.Config) {
	s.change(func() { c = s.settings.Config })
	return c
}
