package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// Verify says when a plan that was applied has made things worse.
type Verify struct {
	// PeakMargin and LossMargin are how much worse than both the forecast and the old routes the counters may be.
	PeakMargin, LossMargin float64
	// After MaxRollbacks within Window, everything is withdrawn. 0 is no limit.
	MaxRollbacks int
	Window       time.Duration
}

// Measured is what the devices counted.
type Measured struct {
	// PeakUtilization counts what a port dropped as offered to it. Loss is over all the traffic.
	PeakUtilization float64 `json:"peak_utilization"`
	Loss            float64 `json:"loss"`
	// ProbeDelay is a mean over the probes, or 0.
	ProbeDelay twin.Seconds `json:"probe_delay_s,omitzero"`
}

func measure(o *telemetry.Observation) *Measured {
	if o.Stale {
		return nil
	}
	var m Measured
	var offered, dropped twin.BitsPerSecond
	for i, link := range o.Links {
		if link.Sent == nil {
			continue
		}
		load := *link.Sent
		if link.Dropped != nil {
			load, dropped = load+*link.Dropped, dropped+*link.Dropped
		}
		m.PeakUtilization = max(m.PeakUtilization, float64(load/o.Snapshot.Links[i].Capacity))
	}
	for _, flow := range o.Snapshot.Flows {
		offered += flow.Rate
	}
	if offered > 0 {
		m.Loss = min(1, float64(dropped/offered))
	}
	timed := slices.DeleteFunc(slices.Clone(o.Probes), func(p telemetry.Probe) bool { return !p.Timed })
	for _, probe := range timed {
		m.ProbeDelay += probe.Delay / twin.Seconds(len(timed))
	}
	return &m
}

// patientCycles is how many cycles may pass without counters that belong to the new routes alone.
const patientCycles = 3

// verify judges the last plan. It returns its rollback if it did harm, and says so if it must wait.
func (c *Controller) verify(ctx context.Context, s *twin.Snapshot, cycle *Cycle) (back *job, waiting bool, err error) {
	d, err := c.recall(ctx, &c.ledger.Verifying)
	if d == nil || c.Verify == nil {
		return nil, false, err
	}
	observed := cycle.Observation.Snapshot
	undo, undoErr := d.toward(observed, backwards)
	again, _ := d.toward(observed, forwards)
	switch c.unverified++; {
	case undoErr != nil || !slices.Equal(d.Down, downLinks(s)) || c.now().Sub(d.Time) > time.Hour || d.MeasuredBefore == nil:
		return nil, false, c.conclude(ctx, d, Applied, "not verified, since the network has moved on")
	case cycle.Observation.Mixed || again == nil || again.Changes() > 0:
		if c.unverified <= patientCycles {
			return nil, true, nil
		}
		return nil, false, c.conclude(ctx, d, Applied, "not verified, since forwarding did not stand still")
	}
	d.MeasuredAfter, cycle.Judged = cycle.Measured, d
	old := undo.Apply(observed)
	otherwise, _ := old.Loads().Peak(old)
	harm := c.Verify.harm(d, otherwise)
	if harm == "" {
		return nil, false, c.conclude(ctx, d, Verified, "")
	}
	undo.Reason = fmt.Sprintf("to roll back decision %d: %s", d.ID, harm)
	return &job{kind: KindRollback, plan: undo, of: d, harm: harm}, false, nil
}

// harm blames a plan only if the old routes would have carried today's traffic at a lower peak, since traffic moves too.
func (v *Verify) harm(d *Decision, otherwise float64) string {
	const noise, slower = 0.02, 2
	before, after := d.MeasuredBefore, d.MeasuredAfter
	switch {
	case after.PeakUtilization <= otherwise+noise:
		return ""
	case after.Loss > max(before.Loss, d.After.Loss)+v.LossMargin:
		return fmt.Sprintf("loss rose from %.2f%% to %.2f%%, where %.2f%% was forecast", 100*before.Loss, 100*after.Loss, 100*d.After.Loss)
	case after.PeakUtilization > max(otherwise, d.After.PeakUtilization)+v.PeakMargin:
		return fmt.Sprintf("the busiest link is at %.0f%%, where %.0f%% was forecast and the old routes would give %.0f%%",
			100*after.PeakUtilization, 100*d.After.PeakUtilization, 100*otherwise)
	case before.ProbeDelay > 0 && after.ProbeDelay > slower*before.ProbeDelay && d.After.MeanDelay <= d.Before.MeanDelay:
		return fmt.Sprintf("the probes' delay rose from %v to %v, where no rise was forecast", before.ProbeDelay, after.ProbeDelay)
	}
	return ""
}

// countRollback withdraws everything once plans have done harm too often.
func (c *Controller) countRollback(ctx context.Context) error {
	l, now := &c.ledger, c.now()
	l.Rollbacks = append(slices.DeleteFunc(l.Rollbacks, func(t time.Time) bool { return now.Sub(t) >= c.Verify.Window }), now)
	if c.Verify.MaxRollbacks == 0 || len(l.Rollbacks) < c.Verify.MaxRollbacks {
		return c.record(ctx, usualWrite, nil, nil)
	}
	why := fmt.Sprintf("%d plans were rolled back within %v", len(l.Rollbacks), c.Verify.Window)
	c.log().Error("withdrawing everything, and falling back to a dry run until resumed", "reason", why)
	_, err := c.withdraw(ctx, why)
	return err
}
