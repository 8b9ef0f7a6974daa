// Package daemon wires a config to a running controller, with its store, its replicas and its API.
package daemon

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/history"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/internal/discovery"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/southbound"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// App is a network and the connections to its devices.
type App struct {
	config     *config.Config
	discoverer *discovery.Discoverer
	network    *twin.Snapshot
	writer     *southbound.Writer
	collector  *telemetry.Collector
	// checked is a discovery that no controller has used yet.
	checked *discovery.Result
	// members are the devices of the latest discovery. They may be read at any time.
	members atomic.Pointer[[]*fleet.Member]
	// now is the timetable's clock, which a demo replaces.
	now func() time.Time
}

// Models are what decides.
type Models struct {
	Planner   controller.Planner
	Predictor controller.Predictor
}

// Open reads the files that a config names, and checks them against each other. Connections are made when first used.
func Open(c *config.Config) (*App, error) {
	if c.Network == "" {
		return OpenNetwork(c, nil, time.Now)
	}
	network, err := importer.ReadNetwork(c.Network)
	if err != nil {
		return nil, err
	}
	return OpenNetwork(c, network, time.Now)
}

// OpenNetwork is Open for a network that is already read, with the clock of its timetable.
func OpenNetwork(c *config.Config, network *twin.Snapshot, now func() time.Time) (*App, error) {
	if network != nil {
		// A lab's network has no file, and describes its links all the same.
		c.Network = cmp.Or(c.Network, c.File, "the network")
	}
	discoverer, err := discovery.New(c, network)
	if err != nil {
		return nil, err
	}
	a := &App{config: c, now: now, discoverer: discoverer, writer: &southbound.Writer{
		Timeout: c.GNMI.Timeout, InstallTimeout: c.Routes.InstallTimeout, CommitConfirmed: c.Routes.CommitConfirmed,
	}}
	if described := discoverer.Last(); described != nil {
		a.network, a.writer.Devices = described.Network, described.Devices
	}
	return a, nil
}

// Writer returns the way to the devices.
func (a *App) Writer() *southbound.Writer { return a.writer }

// Discover finds the topology as it is now.
func (a *App) Discover(ctx context.Context) (*discovery.Result, error) {
	found, err := a.discoverer.Discover(ctx)
	if err == nil {
		a.network, a.writer.Devices = found.Network, found.Devices
		a.remember(found)
	}
	return found, err
}

// check refuses at the start what would fail every cycle.
func (a *App) check(ctx context.Context) (err error) {
	if a.checked, err = a.Discover(ctx); err != nil {
		return err
	}
	return checkNames(a.config, a.network)
}

// subscribe starts telemetry.
func (a *App) subscribe(ctx context.Context, log *slog.Logger) (err error) {
	a.collector, err = telemetry.Start(ctx, telemetry.Config{
		Network: a.network, Devices: a.writer.Devices, Log: log, Now: a.now, FlowListen: a.config.Telemetry.FlowListen,
		SampleInterval: a.config.Telemetry.SampleInterval, StaleAfter: a.config.Telemetry.StaleAfter, Tolerance: a.config.Telemetry.Tolerance,
	})
	return err
}

// Controller starts telemetry, and returns a controller that uses it until Close. Call it at most once.
// The controller has no store and no guards that can be turned off: those come with a Service.
// It verifies only plans that are approved, since whoever approves one wants to hear what came of it.
func (a *App) Controller(ctx context.Context, models Models, log *slog.Logger) (*controller.Controller, error) {
	if err := a.check(ctx); err != nil {
		return nil, err
	}
	loop, err := a.connect(ctx, log)
	if err != nil {
		return nil, err
	}
	bare := controller.Settings{Mode: modes[a.config.Mode], Planner: models.Planner, Predictor: models.Predictor}
	bare.CheckFailures, bare.OnlyReact = a.config.Policy.CheckFailures, !a.config.Policy.Foresee
	if a.config.Mode == config.Approve {
		bare.Verify = verification(a.config.Verify)
	}
	if a.config.Schedule.Lookahead {
		bare.Lookahead = NewLookahead(a.config, a.now)
	}
	return loop, loop.Configure(ctx, bare)
}

// enter returns a controller for a term. Its telemetry lasts until leave, since the end of a rollout needs it.
func (a *App) enter(t *term, s *settings, log *slog.Logger) (_ *controller.Controller, err error) {
	if a.checked == nil {
		if a.checked, err = a.Discover(t.ctx); err != nil {
			return nil, err
		}
	}
	if err := a.recallDevices(t.ctx, t.store); err != nil {
		return nil, err
	}
	loop, err := a.connect(context.WithoutCancel(t.ctx), log)
	if err != nil {
		return nil, err
	}
	a.writer.ElectionID, a.writer.Leading = t.electionID, t.held
	loop.Store, loop.Replicated = t.store, t.elected != nil
	return loop, loop.Configure(t.ctx, s.forController(a.now))
}

func (a *App) leave() {
	if a.collector != nil {
		a.collector.Close()
		a.collector = nil
	}
}

func (a *App) connect(ctx context.Context, log *slog.Logger) (*controller.Controller, error) {
	first := a.checked
	a.checked = nil
	record, err := recorder(a.config.History, cmp.Or(log, slog.Default()))
	if err == nil {
		err = a.subscribe(ctx, log)
	}
	if err != nil {
		return nil, err
	}
	c := &controller.Controller{Telemetry: a.collector, Southbound: a.writer, Network: identityOf(a.config, first), Observed: record, Log: log}
	c.Discover = func(ctx context.Context) (*controller.Topology, error) {
		if first != nil {
			defer func() { first = nil }()
			return &controller.Topology{Assumed: first.Assumed}, nil
		}
		found, err := a.discoverer.Discover(ctx)
		if err != nil {
			return nil, err
		}
		a.remember(found)
		return &controller.Topology{
			Changed: found.Changed, Network: found.Network, Devices: found.Devices, Identity: identityOf(a.config, found), Assumed: found.Assumed,
		}, nil
	}
	return c, nil
}

// NewLookahead plans for a config's interval, by some clock.
func NewLookahead(c *config.Config, now func() time.Time) *controller.Lookahead {
	// Loading the models has refused a bad policy.
	options, _ := policyOptions(c.Policy)
	return &controller.Lookahead{
		Interval: c.Interval, Guard: c.Schedule.Guard + c.Schedule.ClockSkew, Convergence: c.Schedule.Convergence, Now: now,
		Steer: options.Steer, AllowUnsafe: !options.SurviveFailures,
	}
}

// recorder returns nil if no history is kept. A history that cannot be written stops no cycle.
func recorder(c config.History, log *slog.Logger) (func(*telemetry.Observation), error) {
	if c.Dir == "" {
		return nil, nil
	}
	store, err := history.Open(c.Dir, history.Limits{Retention: c.Retention, MaxBytes: int64(c.MaxMegabytes) * 1e6})
	if err != nil {
		return nil, fmt.Errorf("keeping the history: %w", err)
	}
	r := &history.Recorder{Store: store}
	return func(o *telemetry.Observation) {
		if err := r.Record(o); err != nil {
			log.Error("an observation is missing from the history", "error", err)
		}
	}, nil
}

// Withdrawal prepares to take back every detour, route and scheduler policy of ours.
func (a *App) Withdrawal(ctx context.Context) (*southbound.Rollout, error) {
	found, err := a.Discover(ctx)
	if err != nil {
		return nil, err
	}
	return a.writer.PrepareWithdrawal(ctx, found.Network.At(a.now()))
}

// Close ends telemetry and the connections. Detours and routes stay installed.
func (a *App) Close() {
	a.leave()
	a.discoverer.Close()
}
