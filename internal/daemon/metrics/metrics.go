// Package metrics sets out a running controller's state and its cycles for Prometheus.
package metrics

import (
	"net/http"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/api"
)

// Metrics may be used from any goroutine.
type Metrics struct {
	registry                               *prometheus.Registry
	cycleTime, planTime                    prometheus.Histogram
	changes                                prometheus.Counter
	cycles, decisions, refusals, rollbacks *prometheus.CounterVec
	// These have no labels. They are vectors so that a figure that is not known is absent, and not 0.
	measuredPeak, measuredLoss, predictedPeak, predictedLoss *prometheus.GaugeVec
	forecastError                                            *prometheus.GaugeVec

	mu sync.Mutex
	// counted has the outcomes of recent decisions, since a cycle and an order may both tell of one.
	counted []tally
}

type tally struct {
	id      controller.DecisionID
	outcome controller.Outcome
}

// New calls status at each scrape.
func New(status func() *api.Status) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), state(status))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	timer := func(name, help string) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.01, 2, 15)})
	}
	m := &Metrics{
		registry:      registry,
		cycleTime:     timer("twinroute_cycle_duration_seconds", "Time of a cycle that no failure or order hurried, with its wait for counters."),
		planTime:      timer("twinroute_plan_duration_seconds", "Time of one call of the planner."),
		changes:       counter("twinroute_changes_total", "Detours, routes and queue weights that cycles have changed.").WithLabelValues(),
		cycles:        counter("twinroute_cycles_total", "Cycles, by whether they failed.", "result"),
		decisions:     counter("twinroute_decisions_total", "Outcomes that decisions have reached.", "kind", "outcome"),
		refusals:      counter("twinroute_refusals_total", "Cycles in which a guard refused a plan.", "guard"),
		rollbacks:     counter("twinroute_rollbacks_total", "Plans rolled back.", "cause"),
		measuredPeak:  gauge("twinroute_measured_peak_utilization", "Utilisation of the busiest link, by the counters."),
		measuredLoss:  gauge("twinroute_measured_loss_ratio", "Share of the traffic dropped, by the counters."),
		predictedPeak: gauge("twinroute_predicted_peak_utilization", "The twin's peak utilisation for the same routes and traffic."),
		predictedLoss: gauge("twinroute_predicted_loss_ratio", "The twin's loss for the same routes and traffic."),
		forecastError: gauge("twinroute_forecast_error", "Measured less forecast, for the last plan that was judged.", "figure"),
	}
	// A counter that starts at its first event hides that event from increase().
	for _, guard := range []controller.Guard{
		controller.GuardTelemetry, controller.GuardTopology, controller.GuardDisagreement, controller.GuardModelRange,
		controller.GuardRate, controller.GuardFreeze, controller.GuardCanary, controller.GuardPaused, controller.GuardCheck,
	} {
		m.refusals.WithLabelValues(string(guard))
	}
	for _, kind := range []controller.Kind{
		controller.KindPlan, controller.KindRepair, controller.KindDrain, controller.KindDrift, controller.KindRollback,
		controller.KindRecovery, controller.KindWithdrawal, controller.KindPause, controller.KindResume, controller.KindCalibration,
	} {
		for _, outcome := range []controller.Outcome{controller.Proposed, controller.Applied, controller.Interrupted, controller.Failed} {
			m.decisions.WithLabelValues(string(kind), string(outcome))
		}
	}
	for _, outcome := range []controller.Outcome{
		controller.Refused, controller.Waiting, controller.Rejected, controller.Verified, controller.Missed, controller.RolledBack,
	} {
		m.decisions.WithLabelValues(string(controller.KindPlan), string(outcome))
	}
	m.cycles.WithLabelValues("ok")
	m.cycles.WithLabelValues("failed")
	m.rollbacks.WithLabelValues("verification")
	m.rollbacks.WithLabelValues("operator")
	return m
}

// Handler answers a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Cycle records a cycle, with its times where it has them.
func (m *Metrics) Cycle(cycle *controller.Cycle, failure error) {
	result := "ok"
	if failure != nil {
		result = "failed"
	}
	m.cycles.WithLabelValues(result).Inc()
	if cycle.Took > 0 {
		m.cycleTime.Observe(cycle.Took.Seconds())
	}
	if cycle.Planning > 0 {
		m.planTime.Observe(cycle.Planning.Seconds())
	}
	m.figures(cycle)
	m.Decision(cycle.Calibrated)
	m.Decision(cycle.Judged)
	d := cycle.Decision
	m.Decision(d)
	switch {
	case d == nil:
	case d.Outcome == controller.Refused:
		m.refusals.WithLabelValues(string(d.Guard)).Inc()
	case cycle.Applied:
		m.changes.Add(float64(len(d.Changes)))
		if d.Kind == controller.KindRollback && cycle.Judged != nil {
			m.rollbacks.WithLabelValues("verification").Inc()
		} else if d.Kind == controller.KindRollback {
			m.rollbacks.WithLabelValues("operator").Inc()
		}
	}
}

func (m *Metrics) figures(cycle *controller.Cycle) {
	if judged := cycle.Judged; judged != nil && judged.After != nil && judged.MeasuredAfter != nil {
		m.forecastError.WithLabelValues("peak_utilization").Set(judged.MeasuredAfter.PeakUtilization - judged.After.PeakUtilization)
		m.forecastError.WithLabelValues("loss").Set(judged.MeasuredAfter.LossLikeForecast() - judged.After.Loss)
	}
	if cycle.Measured == nil {
		m.Forget()
		return
	}
	m.measuredPeak.WithLabelValues().Set(cycle.Measured.PeakUtilization)
	m.measuredLoss.WithLabelValues().Set(cycle.Measured.Loss)
	if cycle.Plan == nil {
		m.predictedPeak.Reset()
		m.predictedLoss.Reset()
		return
	}
	m.predictedPeak.WithLabelValues().Set(cycle.Present().PeakUtilization)
	m.predictedLoss.WithLabelValues().Set(cycle.Present().Loss)
}

// Forget drops the network's figures, once they are no longer known.
func (m *Metrics) Forget() {
	for _, figure := range []*prometheus.GaugeVec{m.measuredPeak, m.measuredLoss, m.predictedPeak, m.predictedLoss} {
		figure.Reset()
	}
}

// Decision counts a decision's outcome, once. It may be nil.
func (m *Metrics) Decision(d *controller.Decision) {
	const remembered = 64
	m.mu.Lock()
	defer m.mu.Unlock()
	if d == nil || d.Repeats > 0 || d.ID != 0 && slices.Contains(m.counted, tally{d.ID, d.Outcome}) {
		return
	}
	m.counted = append(m.counted[max(0, len(m.counted)-remembered):], tally{d.ID, d.Outcome})
	m.decisions.WithLabelValues(string(d.Kind), string(d.Outcome)).Inc()
}
