// Package telemetry turns gNMI subscriptions into snapshots: link state, queue
// state, the routes that twinroute installed, and the traffic matrix. Data that
// is stale gives an error, never a snapshot with less traffic.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/twin"
)

// Device is a node's gNMI target. It is the same type as southbound's.
type Device = fleet.Device

// Port says where a link leaves a device.
type Port = fleet.Port

// Config says what to collect.
type Config struct {
	// Network gives the topology. Its flows stand in for traffic that no device
	// counts, and lend their burstiness and pinned paths to traffic that one does.
	Network *twin.Snapshot
	Devices []Device
	// SampleInterval is how often devices are asked to send counters. With 0 they send as often as they can.
	SampleInterval time.Duration
	// StaleAfter is how long to wait for a device's next sample. The default is 30 s.
	StaleAfter time.Duration
	// Log, if set, hears of streams that break.
	Log *slog.Logger
}

// Collector keeps subscriptions open, and reconnects with backoff.
type Collector struct {
	fleet      *fleet.Fleet
	staleAfter time.Duration
	// main and queues have a stream for each of the fleet's members. One path
	// that a device lacks ends a whole stream, so the optional ones have their own.
	main, queues []*stream
	linkChanged  chan struct{}
	stop         context.CancelFunc
	running      sync.WaitGroup
}

// Start subscribes to the devices, without waiting for them. Close ends the subscriptions.
func Start(ctx context.Context, config Config) (*Collector, error) {
	bound, err := fleet.Bind(config.Network, config.Devices)
	if err != nil {
		return nil, err
	}
	c := &Collector{fleet: bound, staleAfter: cmp.Or(config.StaleAfter, 30*time.Second), linkChanged: make(chan struct{}, 1)}
	ctx, c.stop = context.WithCancel(ctx)
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	for _, m := range bound.Members {
		main, queues := newMainStream(m, config.SampleInterval, c.linkChanged), newQueueStream(m, config.SampleInterval)
		c.main, c.queues = append(c.main, main), append(c.queues, queues)
		c.running.Go(func() { main.run(ctx, log) })
		c.running.Go(func() { queues.run(ctx, log) })
	}
	return c, nil
}

// Close ends the subscriptions. It leaves the connections open.
func (c *Collector) Close() {
	c.stop()
	c.running.Wait()
}

// Network returns the network as it was configured, with no routes. Nothing in it is measured.
func (c *Collector) Network() *twin.Snapshot { return c.fleet.Network }

// LinkChanged delivers a value when a port has gone up or down since the last observation.
func (c *Collector) LinkChanged() <-chan struct{} { return c.linkChanged }

// Ready waits until every device has sent its first sample, from which rates are measured.
func (c *Collector) Ready(ctx context.Context) error {
	return c.await(ctx, func(*stream) bool { return true })
}

// Observe waits until every counter has a new sample, and returns the mean
// rates since the last observation. Only one call may run at a time.
func (c *Collector) Observe(ctx context.Context) (*Observation, error) {
	fresh := func(s *stream) bool { return s.fresh(c.staleAfter) }
	if err := c.await(ctx, fresh); err != nil {
		return nil, err
	}
	select {
	case <-c.linkChanged:
	default:
	}
	reports := make([]report, len(c.main))
	for i := range reports {
		if !c.main[i].take(reports[i].readMain) {
			return nil, fmt.Errorf("device %q lost or reset its counters just now", c.main[i].member.Node)
		}
		c.queues[i].take(reports[i].readQueues)
	}
	return assemble(c.fleet, reports)
}

// await gives all streams one deadline. Only the main ones have to meet it.
func (c *Collector) await(ctx context.Context, ready func(*stream) bool) error {
	deadline, cancel := context.WithTimeout(ctx, c.staleAfter)
	defer cancel()
	const named = 3
	var causes []string
	missing := 0
	for _, s := range c.main {
		if err := s.await(deadline, ready); err != nil {
			if missing++; missing <= named {
				causes = append(causes, fmt.Sprintf("device %q: %v", s.member.Node, err))
			}
		}
	}
	for i := 0; i < len(c.queues) && missing == 0; i++ {
		// An observation warns of queue state that is missing.
		_ = c.queues[i].await(deadline, ready)
	}
	if missing > named {
		causes = append(causes, fmt.Sprintf("and %d more", missing-named))
	}
	if missing == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("no fresh telemetry from %s", strings.Join(causes, "; "))
}
