// Package app wires a config to a running controller, and runs the demo.
package app

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/internal/history"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/southbound"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// App is a network and the connections to its devices.
type App struct {
	config    *config.Config
	network   *twin.Snapshot
	writer    *southbound.Writer
	collector *telemetry.Collector
	hangUp    func()
}

// Models are what decides.
type Models struct {
	Planner   controller.Planner
	Predictor controller.Predictor
}

// Open reads a config's network and checks the devices against it. Connections are made when first used.
func Open(c *config.Config) (*App, error) {
	network, err := importer.ReadNetwork(c.Network)
	if err != nil {
		return nil, err
	}
	return open(c, network)
}

func open(c *config.Config, network *twin.Snapshot) (*App, error) {
	network = withPrefixes(network, c.Devices)
	devices, hangUp, err := dial(c)
	if err != nil {
		return nil, err
	}
	if _, err := fleet.Bind(network, devices); err != nil {
		hangUp()
		return nil, fmt.Errorf("%s: %w", c.File, err)
	}
	writer := &southbound.Writer{Devices: devices, Timeout: c.GNMI.Timeout, InstallTimeout: c.Routes.InstallTimeout}
	return &App{config: c, network: network, writer: writer, hangUp: hangUp}, nil
}

func withPrefixes(network *twin.Snapshot, devices []config.Device) *twin.Snapshot {
	changed := *network
	changed.Nodes = slices.Clone(network.Nodes)
	for _, device := range devices {
		if id, ok := network.NodeNamed(device.Node); ok && len(device.Prefixes) > 0 {
			changed.Nodes[id].Prefixes = device.Prefixes
		}
	}
	return &changed
}

// Controller starts telemetry, and returns a controller that uses it until Close. Call it at most once.
func (a *App) Controller(ctx context.Context, models Models, log *slog.Logger) (*controller.Controller, error) {
	err := checkPolicyNames(a.config, a.network)
	if err != nil {
		return nil, err
	}
	record, err := recorder(a.config.History, cmp.Or(log, slog.Default()))
	if err != nil {
		return nil, err
	}
	a.collector, err = telemetry.Start(ctx, telemetry.Config{
		Network: a.network, Devices: a.writer.Devices, Log: log,
		SampleInterval: a.config.Telemetry.SampleInterval, StaleAfter: a.config.Telemetry.StaleAfter, Tolerance: a.config.Telemetry.Tolerance,
	})
	if err != nil {
		return nil, err
	}
	c := &controller.Controller{Telemetry: a.collector, Planner: models.Planner, Predictor: models.Predictor, Southbound: a.writer, Observed: record}
	if a.config.Mode == config.Auto {
		c.Mode = controller.Auto
	}
	return c, nil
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

// Withdrawal prepares to take back every route and scheduler policy of ours.
func (a *App) Withdrawal(ctx context.Context) (*southbound.Rollout, error) {
	return a.writer.PrepareWithdrawal(ctx, a.network)
}

// Close ends telemetry and the connections. Routes stay installed.
func (a *App) Close() {
	if a.collector != nil {
		a.collector.Close()
	}
	a.hangUp()
}
