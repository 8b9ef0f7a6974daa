package demo

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twinroute/twinroute/controller"
)

// timedStep runs a cycle, and returns the seconds that its stages took. Applying includes the journal, and is absent if nothing was sent.
// The planner is not wrapped in a stopwatch, since the controller would then check all that it says.
func timedStep(b *testing.B, loop *controller.Controller) (*controller.Cycle, map[string]float64, error) {
	began := time.Now()
	cycle, err := loop.Step(b.Context())
	ended := time.Now()
	times := map[string]float64{"cycle-s": ended.Sub(began).Seconds(), "planning-s": cycle.Planning.Seconds()}
	planned := ended
	if cycle.Applied {
		planned = cycle.Decision.Time
		times["applying-s"] = ended.Sub(planned).Seconds()
	}
	times["observing-s"] = (planned.Sub(began) - cycle.Planning).Seconds()
	return cycle, times, err
}

// series has each figure's values, cycle by cycle.
type series map[string][]float64

func (s series) add(figures map[string]float64) {
	for name, value := range figures {
		s[name] = append(s[name], value)
	}
}

// report gives the medians as the benchmark's metrics.
func (s series) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for _, name := range slices.Sorted(maps.Keys(s)) {
		values := slices.Sorted(slices.Values(s[name]))
		b.Logf("%s: median %.3f, most %.3f, of %d", name, values[len(values)/2], values[len(values)-1], len(values))
		b.ReportMetric(values[len(values)/2], name)
	}
}
