package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// Verify says when a plan that was applied has missed its promise, or made things worse.
type Verify struct {
	// PeakMargin and LossMargin are how much worse than the forecast the counters may be. Worse than the old routes too is harm.
	PeakMargin, LossMargin float64
	// After MaxRollbacks within Window, everything is withdrawn. 0 is no limit.
	MaxRollbacks int
	Window       time.Duration
}

func measure(o *telemetry.Observation) *Measured {
	var m Measured
	var offered, estimated, dropped twin.BitsPerSecond
	for i, link := range o.Links {
		if link.Sent == nil {
			continue
		}
		load := *link.Sent
		if link.Dropped != nil {
			load += *link.Dropped
			dropped += *link.Dropped
		}
		m.PeakUtilization = max(m.PeakUtilization, float64(load/o.Snapshot.Links[i].Capacity))
	}
	for _, flow := range o.Snapshot.Flows {
		offered += flow.Rate
		if flow.Estimated {
			estimated += flow.Rate
		}
	}
	if offered > 0 {
		m.Traffic, m.Estimated = offered, float64(estimated/offered)
		m.Loss, m.PacketLoss = min(1, float64(dropped/offered)), packetLoss(o)
	}
	timed := slices.DeleteFunc(slices.Clone(o.Probes), func(p telemetry.Probe) bool { return !p.Timed })
	for _, probe := range timed {
		m.ProbeDelay += probe.Delay / twin.Seconds(len(timed))
	}
	return &m
}

// packetLoss is for an observation that has traffic.
func packetLoss(o *telemetry.Observation) *float64 {
	var sent, dropped float64
	for _, link := range o.Links {
		switch {
		case link.DroppedPackets != nil:
			dropped += *link.DroppedPackets
		case link.Dropped != nil && *link.Dropped > 0:
			return nil
		}
	}
	for i := range o.Snapshot.Flows {
		sent += o.Snapshot.Flows[i].PacketRate()
	}
	return new(min(1, dropped/sent))
}

// verifyLastPlan judges the last plan by the first counters that belong to it alone, and proposes its rollback if it did harm.
func (c *Controller) verifyLastPlan(_ context.Context, t *turn) proposal {
	const tooLate = time.Hour
	d := c.state.decisions[c.state.Verifying]
	if d == nil || !c.keepsUp() {
		return proposal{}
	}
	giveUp := func(why string) proposal { return proposal{findings: []event{unverified{d, why}}} }
	observed := t.Observation.Snapshot
	edits := c.state.InForce()[d.ID]
	undo, err := journal.PlanFor(observed, journal.Reversed(edits))
	movedOn := err != nil || edits == nil || !slices.Equal(d.Down, journal.DownLinks(observed)) || c.now().Sub(d.Began()) > tooLate
	switch {
	case c.settings.Verify == nil:
		return giveUp("not verified, since verification was turned off")
	case err != nil && len(t.Observation.Unreachable) > 0:
		return giveUp("not verified, since " + err.Error())
	case movedOn || t.Measured == nil || d.MeasuredBefore == nil:
		return giveUp("not verified, since the network has moved on")
	case c.state.attempts >= maxAttempts && d.MeasuredAfter != nil:
		return giveUp("it did harm, but could not be rolled back")
	}
	if rest, err := journal.PlanFor(observed, edits); t.Observation.Mixed || err != nil || rest.Changes() > 0 {
		if c.state.attempts >= maxAttempts {
			return giveUp("not verified, since forwarding did not stand still")
		}
		p := c.hold(t, fmt.Sprintf("decision %d has yet to show in the counters", d.ID))
		p.findings = []event{attempted{}}
		return p
	}

	old := undo.Apply(observed)
	otherwise, _ := old.Loads().Peak(old)
	promised, tolerated := c.expectedOf(d, t, undo)
	harm := c.settings.Verify.harm(d, tolerated, t.Measured, otherwise)
	for _, node := range nodeNames(observed, t.Observation.Unreachable) {
		if harm == "" && !slices.Contains(d.Unreachable, node) {
			// The harm may be on its links, which are no longer counted.
			return giveUp(fmt.Sprintf("not verified, since device %q has stopped answering", node))
		}
	}
	if harm == "" {
		return proposal{findings: c.settings.Verify.judgePromise(d, promised, t, old), judged: d}
	}
	if d.ReplacesUnsafe {
		kept := unverified{d, harm + "; it stays, since what it replaced was not safe"}
		return proposal{findings: []event{measured{d, t.Measured}, kept}, judged: d}
	}
	p, err := c.proposeUndo(t, KindRollback, d, fmt.Sprintf("to roll back decision %d: %s", d.ID, harm))
	if err != nil {
		return giveUp("it did harm, but could not be rolled back: " + err.Error())
	}
	p.findings = []event{measured{d, t.Measured}}
	p.judged = d
	p.action.harm = harm
	return p
}

// expectedOf returns the figures that a plan's counters are held to: those that keep its promise, and those that do no harm.
//
// A plan for many matrices promised no one peak. If its scenarios allowed for the matrix that came, it is held to the forecast for that.
// If they did not, it has missed its promise. But going back helps only if the old steering is better for the traffic to come.
func (c *Controller) expectedOf(d *Decision, t *turn, undo *twin.Plan) (promised, tolerated Figures) {
	promised = *d.After
	if !promised.ComingPeak.Known() {
		return promised, promised
	}
	came := predict(c.Predictor, t.Observation.Snapshot, new(twin.Plan), "")
	tolerated = promised
	tolerated.PeakUtilization = max(promised.PeakUtilization, came.PeakUtilization)
	tolerated.Loss, tolerated.LossHigh = max(promised.Loss, came.Loss), max(promised.LossHigh, came.LossHigh)
	if came.MeanDelay > promised.MeanDelay*(1+delaySlack) {
		tolerated.MeanDelay = came.MeanDelay
	}
	if came.PeakUtilization <= promised.ComingPeak.High+c.settings.Verify.PeakMargin {
		return tolerated, tolerated
	}
	promised.PeakUtilization = max(promised.PeakUtilization, promised.ComingPeak.High)
	if meanPeak(undo.Apply(t.snapshot)) < meanPeak(t.snapshot)-c.settings.Verify.PeakMargin {
		return promised, promised
	}
	return promised, tolerated
}

// meanPeak is over a snapshot's scenarios, if it has any.
func meanPeak(s *twin.Snapshot) float64 {
	if len(s.Scenarios) > 0 {
		return s.ComingPeak().Mean
	}
	peak, _ := s.Loads().Peak(s)
	return peak
}

// harm blames a plan only if the old routes would have carried today's traffic at a lower peak, since traffic moves too.
func (v *Verify) harm(d *Decision, forecast Figures, after *Measured, otherwise float64) string {
	const noise, slower = 0.02, 2
	before := d.MeasuredBefore
	switch {
	case after.PeakUtilization <= otherwise+noise:
		return ""
	case after.Loss > before.Loss+v.LossMargin && after.LossLikeForecast() > forecast.Loss+v.LossMargin:
		return fmt.Sprintf("loss rose from %.2f%% to %.2f%%, where %.2f%% was forecast",
			100*before.LossLikeForecast(), 100*after.LossLikeForecast(), 100*forecast.Loss)
	case after.PeakUtilization > max(otherwise, forecast.PeakUtilization)+v.PeakMargin:
		return fmt.Sprintf("the busiest link is at %.0f%%, where %.0f%% was forecast and the old routes would give %.0f%%",
			100*after.PeakUtilization, 100*forecast.PeakUtilization, 100*otherwise)
	case before.ProbeDelay > 0 && after.ProbeDelay > slower*before.ProbeDelay && forecast.MeanDelay <= d.Before.MeanDelay:
		return fmt.Sprintf("the probes' delay rose from %v to %v, where no rise was forecast", before.ProbeDelay, after.ProbeDelay)
	}
	return ""
}

// proposeRetreat withdraws everything once plans have done harm too often.
func (c *Controller) proposeRetreat(context.Context, *turn) proposal {
	v, rollbacks := c.settings.Verify, len(c.state.Rollbacks)
	if v == nil || v.MaxRollbacks == 0 || rollbacks < v.MaxRollbacks || c.state.Withdrawn != "" {
		return proposal{}
	}
	why := fmt.Sprintf("%d plans were rolled back within %v", rollbacks, v.Window)
	c.log().Error("withdrawing everything, and falling back to a dry run until resumed", "reason", why)
	return proposal{findings: []event{withdrawn{why}}, action: &action{Decision: c.newDecision(KindWithdrawal, why), owed: true}}
}
