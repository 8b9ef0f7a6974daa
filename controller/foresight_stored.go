package controller

import (
	"context"
	"errors"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/trend"
	"github.com/twinroute/twinroute/internal/journal"
)

// restoreTraffic takes up the stored history, in the first cycle that has the time.
func (c *Controller) restoreTraffic(ctx context.Context, t *turn) {
	f := &c.foresight
	if f.restored || c.Store == nil || t.hurried || !c.state.loaded || c.state.failure != nil {
		return
	}
	if c.state.otherDevices {
		f.restored = true
		return
	}
	ctx, stop := c.storeContext(ctx, failingWait)
	defer stop()
	encoded, err := c.storage.journal.TrafficHistory(ctx)
	if err != nil && !errors.Is(err, journal.ErrDamaged) {
		c.log().Warn("reading the traffic's history will be tried again", "error", err)
		return
	}
	f.restored = true
	if err == nil && encoded == nil {
		return
	}
	var stored *trend.Memory
	if err == nil {
		stored, err = trend.Decode(encoded)
	}
	if err != nil {
		c.log().Warn("the stored history of the traffic cannot be used, so it is learned afresh", "error", err)
		return
	}
	_, f.savedAt = stored.Span()
	f.savedBytes = len(encoded)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.memory = stored
}

// saveTrafficIfDue stores the history every few minutes of the network's time, at the end of a cycle that nothing is waiting for.
func (c *Controller) saveTrafficIfDue(ctx context.Context, t *turn) {
	// etcd keeps every revision until it is compacted, so a large history goes there less often.
	const often, etcdBytesPerHour = 5 * time.Minute, 1 << 20
	f := &c.foresight
	if t.Measured == nil || t.hurried {
		return
	}
	now, every := t.Observation.Snapshot.Time, often
	if f.savedAt.IsZero() {
		f.savedAt = now
	}
	if c.Replicated {
		every = max(often, time.Duration(f.savedBytes)*(time.Hour/etcdBytesPerHour))
	}
	if now.Sub(f.savedAt).Abs() < every || c.Telemetry.SawFailure() {
		return
	}
	f.savedAt = now
	if err := c.saveTraffic(ctx, failingWait); err != nil {
		c.log().Warn("storing the traffic's history will be tried again", "error", err)
	}
}

// saveTrafficAtStop does not wait long, since another leader may be waiting.
func (c *Controller) saveTrafficAtStop(ctx context.Context) {
	const wait = 2 * time.Second
	if err := c.saveTraffic(ctx, wait); err != nil {
		c.log().Warn("the last minutes of the traffic's history were not stored", "error", err)
	}
}

// saveTraffic writes apart from the journal, so that a store which refuses the history holds back no plan.
func (c *Controller) saveTraffic(ctx context.Context, wait time.Duration) error {
	f := &c.foresight
	if !f.unsaved || !f.restored || c.state.failure != nil {
		return nil
	}
	ctx, stop := c.storeContext(ctx, wait)
	defer stop()
	encoded, err := f.lock().Encode()
	f.mu.Unlock()
	if err != nil {
		return err
	}
	f.savedBytes = len(encoded)
	err = c.storage.journal.SetTrafficHistory(ctx, encoded)
	f.unsaved = err != nil
	return err
}
