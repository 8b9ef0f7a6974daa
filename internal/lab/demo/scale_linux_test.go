package demo

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/telemetry"
)

var (
	scaleDevices   = flag.Int("scale-devices", 50, "how many devices BenchmarkScale has")
	scaleLength    = flag.Duration("scale-length", 5*time.Minute, "how long BenchmarkScale samples them, in whole samples")
	scaleInterval  = flag.Duration("scale-interval", config.Default().Interval, "the time between BenchmarkScale's cycles")
	scaleSample    = flag.Duration("scale-sample", time.Second, "the time between BenchmarkScale's samples, in whole seconds")
	scaleEstimated = flag.Bool("scale-estimated", false, "have BenchmarkScale's devices count no flows")
	scaleChanges   = flag.Int("scale-changes", 20, "BenchmarkScale's policy.max_changes")
)

const mebibyte = 1 << 20

// countersPerDevice has four for each port, for its queue and for the edge, and two for each flow that is counted.
func countersPerDevice() int {
	if *scaleEstimated {
		return 4 * (2*scalePorts + 1)
	}
	return 4*(2*scalePorts+1) + 2*scaleFlows
}

// BenchmarkScale steers a lab in auto mode, and samples it in real time. The lab is another
// process, so this one's memory is the controller's. Peak memory is the process's: run it alone.
func BenchmarkScale(b *testing.B) {
	if *scaleLabDir != "" {
		serveScaleLab(b, *scaleLabDir)
		return
	}
	daemon.TightenHeap(*scaleDevices)
	configPath, startClock := startScaleLab(b)
	c := must(config.Load(configPath, nil))
	c.Mode, c.Interval, c.Policy.MaxChanges = config.Auto, *scaleInterval, *scaleChanges
	c.Telemetry.SampleInterval = *scaleSample
	a := must(daemon.Open(c))
	defer a.Close()
	c.Store.Path = filepath.Join(b.TempDir(), "journal")
	service := must(a.NewService(b.Context(), daemon.ServiceOptions{LoadModels: daemon.LoadModels, Log: slog.New(slog.DiscardHandler)}))
	defer service.Close()
	loop := must(service.HandOver(b.Context()))
	if *onlyDrains {
		loop.Planner = noPlans{}
	}
	// All the tables come at once, which may take longer than a sample is waited for.
	connected := time.Now()
	for loop.Telemetry.Ready(b.Context()) != nil && time.Since(connected) < 5*time.Minute {
		time.Sleep(time.Second)
	}
	b.Logf("ready after %.1f s, in %.0f MiB", time.Since(connected).Seconds(), peakResidentMiB(b))
	counters := *scaleDevices * countersPerDevice()
	if first := loop.Telemetry.Intake(); first != (telemetry.Intake{Counters: counters, Samples: uint64(counters)}) {
		b.Fatalf("before the clock starts: %+v, want one sample of each of %d counters", first, counters)
	}

	startClock()
	start, busy := time.Now(), processorTime()
	var cycles series
	var steering sync.WaitGroup
	steering.Go(func() { cycles = runCycles(b, loop, start) })
	heaps, goroutines := watchRuntime(start.Add(*scaleLength + *scaleSample))
	// What is due follows from the length alone. So a sample is lost whether the lab missed
	// its turn, a stream skipped it or broke, the decoder dropped it, or it is still on its way.
	due := counters * int(*scaleLength / *scaleSample)
	lost := due - (int(loop.Telemetry.Intake().Samples) - counters)
	b.ReportMetric((processorTime()-busy).Seconds()/time.Since(start).Seconds(), "cores")
	steering.Wait()

	b.ReportMetric(float64(due), "updates")
	if b.ReportMetric(float64(lost), "lost"); lost != 0 {
		b.Errorf("%d of %d updates were lost", lost, due)
	}
	peak := peakResidentMiB(b)
	b.ReportMetric(peak, "peak-MiB")
	if peak >= 2048 || peak >= 1024 && *scaleDevices <= 500 {
		b.Errorf("the controller took %.0f MiB", peak)
	}
	// The heap holds the detours that were installed, and garbage that was made while it was being marked.
	checkGrowth(b, "heap-MiB", heaps, 1.05)
	checkGrowth(b, "goroutines", goroutines, 1)
	cycles.report(b)
	if len(cycles) == 0 || slices.Max(cycles["cycle-s"]) >= 30 {
		b.Errorf("cycles took %.1f s", cycles["cycle-s"])
	}
}

// runCycles fails the benchmark if a cycle fails, or sees less than the whole network.
func runCycles(b *testing.B, loop *controller.Controller, start time.Time) series {
	cycles := make(series)
	ticker := time.NewTicker(*scaleInterval)
	defer ticker.Stop()
	for range ticker.C {
		if time.Since(start) > *scaleLength-2**scaleSample {
			break
		}
		cycle, times, err := timedStep(b, loop)
		if err != nil {
			b.Errorf("cycle %d: %v", cycle.Number, err)
			continue
		}
		o, plan := cycle.Observation, cycle.Plan
		whole := *scaleEstimated || len(o.Warnings) == 0 && len(o.Snapshot.Flows) == *scaleDevices*scaleFlows
		if len(o.Disagreements)+len(o.Unsteered) > 0 || !whole {
			b.Errorf("cycle %d has %d flows, and %d destinations not steered: %s %q",
				cycle.Number, len(o.Snapshot.Flows), len(o.Unsteered), plan.Reason, o.Warnings)
			continue
		} else if cycle.Held || cycle.Planning == 0 {
			b.Logf("cycle %d made no plan, and is not timed: %s", cycle.Number, plan.Reason)
			continue
		}
		cycles.add(times)
		if testing.Verbose() {
			b.Logf("cycle %d: %v, %d flows, %d changes to %d detours, peak %.3f to %.3f, %.0f MiB", cycle.Number, times, len(o.Snapshot.Flows),
				plan.Changes(), len(o.Snapshot.Detours), plan.Before.PeakUtilization, plan.After.PeakUtilization, peakResidentMiB(b))
		}
	}
	return cycles
}

// watchRuntime reads the live heap, in MiB, and the number of goroutines. It forces no collection, which would lower the peak.
func watchRuntime(until time.Time) (heaps, goroutines []float64) {
	const every = 250 * time.Millisecond
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for time.Now().Before(until) {
		time.Sleep(min(every, time.Until(until)))
		metrics.Read(live)
		heaps, goroutines = append(heaps, float64(live[0].Value.Uint64())/mebibyte), append(goroutines, float64(runtime.NumGoroutine()))
	}
	return heaps, goroutines
}

// checkGrowth holds the least value in the last fifth of the run against that in the second. Work in hand comes and goes above those.
func checkGrowth(b *testing.B, name string, values []float64, allowed float64) {
	var floors []float64
	for fifth := range 5 {
		floors = append(floors, slices.Min(values[fifth*len(values)/5:(fifth+1)*len(values)/5]))
	}
	b.Logf("%s, the least in each fifth: %.1f", name, floors)
	if b.ReportMetric(floors[4], name); floors[4] > allowed*floors[1] {
		b.Errorf("%s grew", name)
	}
}

func peakResidentMiB(b *testing.B) float64 {
	var kibibytes float64
	_, peak, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	if _, err := fmt.Sscan(peak, &kibibytes); err != nil {
		b.Errorf("reading the peak of resident memory: %v", err)
	}
	return kibibytes / 1024
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
