package controller

import (
	"slices"
	"sync"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/trend"
	"github.com/twinroute/twinroute/twin"
)

// ErrNoForecast marks a time of which the traffic's history cannot tell.
var ErrNoForecast = trend.ErrUnknown

// foresight is what the controller has learned of the traffic. A turn guards all but the memory.
type foresight struct {
	mu     sync.Mutex
	memory *trend.Memory

	// disturbed says that forwarding has needed repair since the last measurement.
	disturbed bool
	// passedOver counts the measurements in a row that were not learned from.
	passedOver int

	// restored says that the store has been read. Until then nothing is written over what it has.
	restored bool
	// unsaved says that something has been learned since savedAt, which is the network's time. savedBytes is the size then.
	unsaved    bool
	savedAt    time.Time
	savedBytes int
}

// lock returns the memory, which is the caller's until it unlocks mu.
func (f *foresight) lock() *trend.Memory {
	f.mu.Lock()
	if f.memory == nil {
		f.memory = new(trend.Memory)
	}
	return f.memory
}

// TrafficAt returns a network with the traffic that is forecast for a time to come, and a sentence on what was assumed.
// The zero time stands for the next cycle. It may be called at any time.
func (c *Controller) TrafficAt(s *twin.Snapshot, when time.Time) (later *twin.Snapshot, assumed string, err error) {
	memory := c.foresight.lock().Clone()
	c.foresight.mu.Unlock()
	return memory.Forecast(s, when)
}

// foresee learns from a turn's measurement, and returns the traffic to plan for.
func (c *Controller) foresee(t *turn) *twin.Snapshot {
	f, observed := &c.foresight, t.Observation.Snapshot
	memory := f.lock()
	defer f.mu.Unlock()
	_, last := memory.Span()
	switch {
	case !last.IsZero() && observed.Time.Equal(last):
		// These counters have been learned from.
	case f.passesOver(t):
		// The plan is for the traffic as it is now, but a failure's transient is not remembered as a burst.
		memory = memory.Clone()
		memory.Observe(observed)
		f.passedOver++
	default:
		memory.Observe(observed)
		f.passedOver, f.unsaved = 0, true
	}
	f.disturbed = false
	if c.settings.OnlyReact {
		return withUnsteeredPinned(memory.Expected(observed), t)
	}
	return withUnsteeredPinned(memory.Coming(observed), t)
}

// passesOver reports whether a measurement says little of how traffic usually goes. Where cycles are never calm, some must do.
func (f *foresight) passesOver(t *turn) bool {
	const mostInARow, mostly = 4, 0.5
	repeated := t.Observation.Mixed && t.Measured.Estimated > mostly
	return (t.hurried || f.disturbed || repeated) && f.passedOver < mostInARow
}

// withUnsteeredPinned does for the flows that are silent now what telemetry has done for the others.
func withUnsteeredPinned(coming *twin.Snapshot, t *turn) *twin.Snapshot {
	if len(coming.Flows) == len(t.Observation.Snapshot.Flows) || len(t.unsteered) == 0 {
		return coming
	}
	return coming.WithPinned(t.unsteered)
}

// leaveOutSilent takes the flows that are silent now out of a plan's reasons, so that all its positions hold in the observation too.
func leaveOutSilent(plan *twin.Plan, observed *twin.Snapshot) {
	silent := func(effect twin.FlowEffect) bool { return effect.Flow >= len(observed.Flows) }
	for _, why := range reasonsOf(plan) {
		for _, effects := range []*[]twin.FlowEffect{&why.Gain, &why.Lose} {
			if slices.ContainsFunc(*effects, silent) {
				// Changes may share a list.
				*effects = slices.DeleteFunc(slices.Clone(*effects), silent)
			}
		}
	}
}

// Present returns the forecast for the traffic that was measured, where the plan's Before is for the traffic that is expected.
// It is zero for a cycle with no plan.
func (c *Cycle) Present() twin.Summary {
	switch {
	case c.present != nil:
		return *c.present
	case c.Plan != nil:
		return c.Plan.Before
	}
	return twin.Summary{}
}

// forecastPresent spares the predictor where the traffic that is expected is much the same as that measured, and after a failure.
func (c *Controller) forecastPresent(t *turn) {
	const noticed = 0.005
	if t.Plan == nil || t.Measured == nil || t.Plan.Repair || c.Telemetry.SawFailure() {
		return
	}
	observed := t.Observation.Snapshot
	var apart twin.BitsPerSecond
	for i := range t.snapshot.Flows {
		difference := t.snapshot.Flows[i].Rate
		if i < len(observed.Flows) {
			difference -= observed.Flows[i].Rate
		}
		apart += max(difference, -difference)
	}
	if apart <= noticed*t.Measured.Traffic {
		return
	}
	if forecast, err := c.Predictor.Predict(observed); err == nil {
		t.present = new(forecast.Summary)
	}
}
