//go:build unix

package scale

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/analysis/queueing"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

// measure reports the processor time of some work on all cores together, which other programs disturb less than they do the clock's.
func measure(b *testing.B, name string, work func() error) {
	now := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		start := now()
		for b.Loop() {
			if err := work(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(1e3*(now()-start).Seconds()/float64(b.N), "cpu-ms")
	})
}

func sure(work func()) func() error {
	return func() error {
		work()
		return nil
	}
}

func shipped(b *testing.B) *predictor.Predictor {
	model, err := predictor.Shipped()
	if err != nil {
		b.Fatal(err)
	}
	return predictor.New(model)
}

func cold(s *twin.Snapshot) func() error {
	return sure(func() {
		twin.ForgetGraphs()
		s.Loads()
	})
}

// BenchmarkParts starts with no graphs where it says cold, and otherwise has them all.
func BenchmarkParts(b *testing.B) {
	eachSize(b, func(b *testing.B, before, after *twin.Snapshot) {
		measure(b, "cold loads", cold(before))
		measure(b, "cold loads with detours", cold(after))
		measure(b, "cold forecast with detours", sure(func() {
			twin.ForgetGraphs()
			shipped(b).PredictInto(new(twin.Forecast), after)
		}))
		held, p, plan := after.Forwarding(), shipped(b), twin.Diff(before, after)
		var forecast twin.Forecast
		p.PredictInto(&forecast, after)
		measure(b, "forwarding", sure(func() { after.Forwarding() }))
		measure(b, "loads", sure(func() { after.Loads() }))
		measure(b, "forecast", sure(func() { p.PredictInto(&forecast, before) }))
		measure(b, "forecast with detours", sure(func() { p.PredictInto(&forecast, after) }))

		few, loads := *after, after.Loads()
		few.Flows = nil
		for i := range 1000 {
			few.Flows = append(few.Flows, after.Flows[i*len(after.Flows)/1000])
		}
		var paths twin.PathSet
		var formula queueing.Network
		few.Forwarding().Paths(&paths, loads, 1)
		measure(b, "formula of 1000 flows", sure(func() { formula.Solve(&few, loads, &paths) }))
		measure(b, "forecast of 1000 flows", sure(func() { p.PredictPaths(&forecast, &few, loads, &paths) }))

		measure(b, "validate", after.Validate)
		measure(b, "check", func() error { return twin.Check(after) })
		measure(b, "repair", sure(func() { twin.Repair(after) }))
		measure(b, "stranded", sure(func() { after.Stranded() }))
		measure(b, "diff", sure(func() { twin.Diff(before, after) }))
		measure(b, "apply", sure(func() { plan.Apply(before) }))
		measure(b, "first links", sure(func() { failure.NewFirstLinks(after) }))
		measure(b, "keep safe", func() error {
			_, err := failure.KeepSafe(b.Context(), after)
			return err
		})
		measure(b, "worst failure", func() error {
			if err := failure.AddWorst(b.Context(), before, plan, failure.Patient); !errors.Is(err, failure.ErrTooLarge) {
				return err
			}
			return nil
		})
		runtime.KeepAlive(held)
	})
}

// BenchmarkQuickAgainstThorough reports how far the planner's forecast lies from that of `twinroute predict`.
func BenchmarkQuickAgainstThorough(b *testing.B) {
	eachSize(b, func(b *testing.B, _, s *twin.Snapshot) {
		p := shipped(b)
		want, err := p.Predict(s)
		if err != nil {
			b.Fatal(err)
		}
		var got twin.Forecast
		for b.Loop() {
			p.PredictInto(&got, s)
		}
		report := func(name string, off func(got, want *twin.FlowForecast) float64) {
			var errors []float64
			for i := range want.Flows {
				if want.Flows[i].Delivered {
					errors = append(errors, 100*math.Abs(off(&got.Flows[i], &want.Flows[i])))
				}
			}
			slices.Sort(errors)
			b.ReportMetric(errors[len(errors)/2], name+"-p50")
			b.ReportMetric(errors[len(errors)*99/100], name+"-p99")
		}
		report("%delay", func(got, want *twin.FlowForecast) float64 { return float64(got.Delay/want.Delay - 1) })
		report("%jitter", func(got, want *twin.FlowForecast) float64 { return float64(got.Jitter/want.Jitter - 1) })
		report("loss-points", func(got, want *twin.FlowForecast) float64 { return got.Loss - want.Loss })
		b.ReportMetric(100*float64(got.MeanDelay/want.MeanDelay-1), "%mean-delay")
		b.ReportMetric(100*got.Loss, "%loss")
		b.ReportMetric(100*want.Loss, "%loss-thorough")
	})
}
