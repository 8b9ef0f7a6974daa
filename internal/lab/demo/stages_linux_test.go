package demo

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twinroute/twinroute/controller"
)

// timedStep runs a cycle, and returns the seconds that its stages took. Applying includes the journal, and is absent if nothing was sent.
// The planner is not wrapped in a stopwatch, since the controller would then check all that it says.
func timedStep(b *testing.B, loop *controller.Controller) (*controller.Cycle, figures, error) {
	began := time.Now()
	cycle, err := loop.Step(b.Context())
	ended := time.Now()
	times := figures{"cycle-s": ended.Sub(began).Seconds(), "planning-s": cycle.Planning.Seconds()}
	planned := ended
	if cycle.Applied {
		planned = cycle.Decision.Time
		times["applying-s"] = ended.Sub(planned).Seconds()
	}
	times["observing-s"] = (planned.Sub(began) - cycle.Planning).Seconds()
	return cycle, times, err
}

// figures are one cycle's, by their units.
type figures map[string]float64

func (f figures) String() string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		texts = append(texts, fmt.Sprintf("%s %.5g", name, math.Round(100*f[name])/100))
	}
	return strings.Join(texts, ", ")
}

// series has each figure's values, cycle by cycle.
type series map[string][]float64

func (s series) add(cycle figures) {
	for name, value := range cycle {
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
