// Package telemetry turns gNMI subscriptions into snapshots: link and queue state,
// the baseline, the routes and detours that twinroute installed, and the traffic matrix. Data
// that is stale is marked, estimated or gives an error, never a snapshot with less traffic.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// Device is a node's gNMI target. It is the same type as southbound's.
type Device = fleet.Device

// Port says where a link leaves a device.
type Port = fleet.Port

// Config says what to collect.
type Config struct {
	// Network gives the topology. Its flows guide the estimate of traffic that no rule
	// counts, and lend their burstiness and pinned paths to traffic that one does.
	Network *twin.Snapshot
	Devices []Device
	// SampleInterval is how often devices are asked to send counters. With 0 they send as often as they can.
	SampleInterval time.Duration
	// StaleAfter is how long to wait for a device's next sample. The default is 30 s.
	StaleAfter time.Duration
	// Tolerance is how far a link's load in the twin may be from its counters, as a share of its capacity or its load. The default is 0.15.
	Tolerance float64
	// FlowListen, if set, is the UDP address that takes the devices' sFlow, NetFlow v9 and IPFIX.
	FlowListen string
	// Now is the clock of the links' timetable, and of flow records. The default is time.Now.
	Now func() time.Time
	// Log, if set, hears of streams that break.
	Log *slog.Logger
}

// Collector keeps subscriptions open, and reconnects with backoff.
type Collector struct {
	config Config
	// life ends with the context that Start was given.
	life func() (context.Context, context.CancelFunc)
	// news and changed are the watcher's.
	news, changed chan struct{}

	fleet *fleet.Fleet
	// devices is in the order of the fleet's members.
	devices  []*device
	watcher  *watcher
	traffic  trafficModel
	streams  map[*stream]*task
	turns    turns
	watching *task
	// records is nil unless they are listened for.
	records *recordIntake
}

// Start subscribes to the devices, without waiting for them. Close ends the subscriptions.
func Start(ctx context.Context, config Config) (*Collector, error) {
	config.StaleAfter, config.Log = cmp.Or(config.StaleAfter, 30*time.Second), cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if config.Now == nil {
		config.Now = time.Now
	}
	c := &Collector{config: config, news: make(chan struct{}, 1), changed: make(chan struct{}, 1), streams: make(map[*stream]*task)}
	c.turns = make(turns, tablesAtOnce)
	c.life = func() (context.Context, context.CancelFunc) { return context.WithCancel(ctx) }
	if err := c.Restart(config.Network, config.Devices); err != nil {
		return nil, err
	}
	if config.FlowListen != "" {
		c.startRecords()
		c.followRecords(c.fleet)
	}
	return c, nil
}

// Network returns the network with the link state and the baseline that are known now. It has no routes, detours or traffic.
func (c *Collector) Network() *twin.Snapshot {
	network := c.fleet.Network.WithoutSteering()
	if now := c.watcher.look(); now.err == nil {
		network.Links, network.Baseline = now.snapshot.Links, now.snapshot.Baseline
	}
	network.Flows = nil
	return network
}

// Links returns the links as they were last seen, which may be a moment ago. Unlike Network it does no work, so it can be polled.
// The slice is shared, and is replaced when a link changes.
func (c *Collector) Links() []twin.Link {
	if links := c.watcher.links.Load(); links != nil {
		return *links
	}
	return c.Network().Links
}

// Changed delivers a value when a link has gone up or down since the last observation, or our routes have become unsafe.
func (c *Collector) Changed() <-chan struct{} { return c.changed }

// SawFailure reports whether a link has gone down since the last observation, or our routes have become unsafe.
func (c *Collector) SawFailure() (failed bool) {
	c.watcher.using(func() {
		c.watcher.update()
		failed = c.watcher.failed
	})
	return failed
}

// UntilChanged returns a context that ends when that next happens, unless it is a handover that does no harm, with ErrChanged as its cause. It has
// ended already if our routes have become unsafe since the last observation. Only one may be in use at a time.
func (c *Collector) UntilChanged(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := c.watcher.untilChanged(ctx)
	c.watcher.using(func() {
		c.watcher.update()
		if c.watcher.failed && c.watcher.latest.unsafe {
			c.watcher.interrupt(ErrChanged)
		}
	})
	return ctx, stop
}

// ErrChanged says that the network has changed under what was being done.
var ErrChanged = errors.New("the network has changed")

// Ready waits until every device has sent its first sample, from which rates are measured.
func (c *Collector) Ready(ctx context.Context) error {
	deadline, cancel := context.WithTimeout(ctx, c.config.StaleAfter)
	defer cancel()
	_, err := c.await(deadline, always, c.needAll)
	return cmp.Or(ctx.Err(), err)
}

// Observe waits until every counter has a new sample, and returns the mean rates since the last observation,
// or since forwarding last changed. It does not wait if our routes need repair. Only one call may run at a time.
//
// It does without the devices that are unreachable, and waits for each only once. It fails if most are.
func (c *Collector) Observe(ctx context.Context) (*Observation, error) {
	deadline, cancel := context.WithTimeout(ctx, c.config.StaleAfter)
	defer cancel()
	// Even an observation that fails has had its turn, or a failure would stay news for as long as a device is unreachable.
	c.watcher.using(func() { c.watcher.failed = false })
	for {
		waiting, stop := c.watcher.untilChanged(deadline)
		if alarm := c.watcher.takeAlarm(); alarm != nil && !c.allFresh() {
			stop()
			return c.unmeasured(alarm), nil
		}
		failed, err := c.await(waiting, (*stream).fresh, c.needHalf)
		changed := errors.Is(context.Cause(waiting), ErrChanged)
		stop()
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case changed && deadline.Err() == nil:
		case err != nil:
			return nil, err
		default:
			c.noteLate(failed)
			return c.measure(failed)
		}
	}
}
