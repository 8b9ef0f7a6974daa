package telemetry

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"

	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// Restart takes another topology. A device that is reached and wired as before keeps its streams and rates; the others' are
// measured from the next sample. If the devices do not fit the network, nothing changes. No other call may run meanwhile.
func (c *Collector) Restart(network *twin.Snapshot, devices []Device) error {
	bound, err := fleet.Bind(network, devices)
	if err != nil {
		return err
	}
	c.watching.stop()
	before := make(map[string]*device)
	for _, d := range c.devices {
		before[d.Node] = d
	}
	c.devices = nil
	for _, m := range bound.Members {
		c.devices = append(c.devices, c.deviceFor(bound, m, before[m.Node]))
	}
	c.runStreams()

	watcher := newWatcher(bound, c.devices, c.config.Now, c.news, c.changed)
	if c.fleet != nil && sameNumbering(c.fleet.Network, bound.Network) {
		watcher.hidden = c.watcher.hidden
	} else {
		c.traffic = trafficModel{tolerance: cmp.Or(c.config.Tolerance, 0.15)}
	}
	c.fleet, c.watcher = bound, watcher
	c.watching = c.start(watcher.run)
	if c.records != nil {
		c.followRecords(bound)
	}
	signal(c.news)
	return nil
}

// deviceFor keeps what it can of the device before, which may be nil. One that is down subscribes afresh, so that it waits for no backoff.
func (c *Collector) deviceFor(f *fleet.Fleet, m *fleet.Member, before *device) *device {
	if before == nil {
		m.Health = cmp.Or(m.Health, new(fleet.Health))
		return newDevice(f, m, c.config, c.news)
	}
	m.Health = cmp.Or(m.Health, before.Health)
	_, failure := before.main.check(always)
	sameBundles := reflect.DeepEqual(before.bundles.watched, m.Dialect.BundlePaths(aggregates(f, m)))
	if failure != nil || !before.Same(m.Device) || !sameBundles {
		d := newDevice(f, m, c.config, c.news)
		d.held = before.held
		d.heldDetours.Store(before.heldDetours.Load())
		return d
	}
	before.Member = m
	// A table keeps only the entries for the prefixes that were known when it came.
	lacksEntries := slices.ContainsFunc(f.Network.Nodes, func(node twin.Node) bool {
		return slices.ContainsFunc(node.Prefixes, func(prefix netip.Prefix) bool { return !before.covering.Has(prefix) })
	})
	if lacksEntries || before.main.needsTable != needsTable(f, m) {
		before.openMain(f, before.main.agreed, c.config)
	}
	return before
}

// runStreams starts the devices' new streams, and stops those that no device has any more.
func (c *Collector) runStreams() {
	wanted := make(map[*stream]bool)
	for _, d := range c.devices {
		for _, s := range d.streams() {
			wanted[s] = true
		}
	}
	for s, t := range c.streams {
		if !wanted[s] {
			t.stop()
			delete(c.streams, s)
		}
	}
	paths := make(pathPool)
	for s := range wanted {
		if c.streams[s] == nil {
			paths.share(&s.topic)
			if s.main && len(c.devices) > 4*tablesAtOnce {
				s.turns = c.turns
			}
			c.streams[s] = c.repeat(s.run)
		}
	}
}

// Close ends the subscriptions. It leaves the connections open.
func (c *Collector) Close() {
	for _, t := range c.streams {
		t.cancel()
	}
	for _, t := range c.streams {
		t.stop()
	}
	c.watching.stop()
	if c.records != nil {
		c.records.listening.stop()
		c.records.learning.stop()
	}
}

// sameNumbering reports whether every id means the same in two networks.
func sameNumbering(a, b *twin.Snapshot) bool {
	return slices.EqualFunc(a.Nodes, b.Nodes, func(x, y twin.Node) bool { return x.Name == y.Name }) &&
		slices.EqualFunc(a.Classes, b.Classes, func(x, y twin.Class) bool { return x.Name == y.Name }) &&
		slices.EqualFunc(a.Links, b.Links, func(x, y twin.Link) bool {
			return x.Name == y.Name && x.From == y.From && x.To == y.To && x.Metric == y.Metric
		})
}
