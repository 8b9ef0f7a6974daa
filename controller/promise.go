package controller

import (
	"fmt"
	"strings"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// judgePromise has the findings for a plan that did no harm. old has today's traffic on the steering from before the plan.
func (v *Verify) judgePromise(d *Decision, promised Figures, t *turn, old *twin.Snapshot) []event {
	// Loss under overload is forecast no closer than this, where there is no interval to say.
	const lossError = 1.25
	after, growth := t.Measured, 1.0
	findings := []event{measured{d, after}}
	if d.Room != nil {
		growth = growthSince(d.Room, old)
		findings = append(findings, growthMeasured{factor: growth, atLeast: len(fullLinks(t.Observation)) > 0 || after.PeakUtilization > 1})
	}
	var miss string
	switch {
	case after.PeakUtilization > promised.PeakUtilization+v.PeakMargin:
		miss = fmt.Sprintf("it promised a peak of %.0f%% and got %.0f%%", 100*promised.PeakUtilization, 100*after.PeakUtilization)
	case after.LossLikeForecast() > max(lossError*promised.Loss, promised.LossHigh)+v.LossMargin:
		miss = fmt.Sprintf("it promised a loss of %.2f%% and got %.2f%%", 100*promised.Loss, 100*after.LossLikeForecast())
	default:
		return append(findings, verified{d})
	}
	cause, why := likelyCause(d, promised, t.Observation, after, growth)
	return append(findings, missed{d, cause, miss + "; " + why})
}

func likelyCause(d *Decision, promised Figures, o *telemetry.Observation, after *Measured, growth float64) (Cause, string) {
	const largelyEstimated = 0.2
	s, before := o.Snapshot, d.MeasuredBefore
	byTwin, _ := s.Loads().Peak(s)
	excess := after.PeakUtilization - promised.PeakUtilization
	rise := 0.0
	if before.Traffic > 0 {
		rise = float64(after.Traffic/before.Traffic) - 1
	}
	switch {
	case len(o.Skews) > 0:
		return journal.CauseSplit, describeSkew(s, o.Skews[0])
	case excess < peakSlack:
		return journal.CauseQueues, "the load is as forecast, so buffers are smaller or traffic is burstier than the twin has them"
	case byTwin < after.PeakUtilization-excess/2:
		return journal.CauseUnknown, fmt.Sprintf("the twin explains only %.0f%%, so some traffic takes an unknown way", 100*byTwin)
	case d.Room != nil && growth > d.Room.Factor+peakSlack:
		return journal.CauseHiddenDemand, fmt.Sprintf("full %s hid demand: its traffic grew by %.0f%%, where the plan left room for %.0f%%",
			suggest.Some("link", d.Room.Links), 100*(growth-1), 100*(d.Room.Factor-1))
	case before.Estimated > largelyEstimated && rise*promised.PeakUtilization < excess/2:
		return journal.CauseEstimate, fmt.Sprintf("%.0f%% of the traffic was only estimated", 100*before.Estimated)
	case rise > peakSlack:
		return journal.CauseTraffic, fmt.Sprintf("the traffic grew by %.0f%%", 100*rise)
	}
	return journal.CauseTraffic, "the traffic moved"
}

func describeSkew(s *twin.Snapshot, skew telemetry.Skew) string {
	shares := func(all []float64) string {
		var parts []string
		for _, share := range all {
			parts = append(parts, fmt.Sprintf("%.0f", 100*share))
		}
		return strings.Join(parts, "/")
	}
	return fmt.Sprintf("the split did not hold: device %q divides the traffic to %q %s, and not %s",
		s.Nodes[skew.Node].Name, s.Nodes[skew.To].Name, shares(skew.Counted), shares(skew.Set))
}

type missed struct {
	decision *Decision
	cause    Cause
	why      string
}

func (e missed) applyTo(s *state) {
	e.decision.Cause = e.cause
	s.setOutcome(e.decision, Missed, e.why)
	s.setVerifying(0)
}
