package demo

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/importer"
)

var (
	constellationFile   = flag.String("constellation", "", "the network file, with a timetable, that BenchmarkConstellation flies")
	constellationCycles = flag.Int("constellation-cycles", 40, "for how many cycles it does so, after the first")
	onlyDrains          = flag.Bool("only-drains", false, "have BenchmarkConstellation and BenchmarkScale plan nothing but drains")
)

// BenchmarkConstellation steers a lab with a device for every satellite and gateway, as run would: over gRPC, with the default
// settings and a journal. The lab is in this process. Its clock moves an interval at a time, and it alone says what ending links carried.
func BenchmarkConstellation(b *testing.B) {
	if *constellationFile == "" {
		b.Skip("this takes minutes, and runs only with -constellation FILE")
	}
	began := time.Now()
	options := Options{Network: must(importer.ReadNetwork(*constellationFile)), Scale: 1, Fluid: true}
	options.Models, options.journal = must(daemon.LoadModels(config.Default())), filepath.Join(b.TempDir(), "journal")
	if *onlyDrains {
		options.Models.Planner = noPlans{}
	}
	d := must(Start(b.Context(), options))
	defer d.Close()
	b.Logf("%d devices and %d links are ready after %.0f s, in %.0f MiB",
		len(options.Network.Nodes), len(options.Network.Links), time.Since(began).Seconds(), peakResidentMiB(b))

	cycles := make(series)
	for number := range 1 + *constellationCycles {
		began, busy := time.Now(), processorTime()
		measured := must(d.lab.Advance(b.Context()))
		advanced := time.Now()
		if err := d.deliver(b.Context()); err != nil {
			b.Fatal(err)
		}
		cycle, times, err := timedStep(b, d.controller)
		if err != nil || cycle.Held || cycle.Plan.Changes() > 0 && !cycle.Applied {
			b.Fatalf("cycle %d: %v; plan %q, decision %v", cycle.Number, err, cycle.Plan.Reason, cycle.Decision.Outcome)
		}
		// What the Sets have changed is part of this cycle's work.
		if err := d.deliver(b.Context()); err != nil {
			b.Fatal(err)
		}
		times["lab-s"], times["streaming-s"] = advanced.Sub(began).Seconds(), time.Since(advanced).Seconds()-times["cycle-s"]
		times["all-s"], times["processor-s"] = time.Since(began).Seconds(), (processorTime() - busy).Seconds()
		times["changes"], times["detours"] = float64(cycle.Plan.Changes()), float64(len(d.lab.Network().Detours))
		times["peak"], times["ended"] = measured.PeakUtilization, float64(measured.Handovers.Ended)
		if testing.Verbose() {
			b.Logf("cycle %d, a %s: %v, %+v", cycle.Number, kindOf(cycle), times, measured.Handovers)
		}
		// The first interval passes before there has been a plan.
		if number == 0 {
			b.Logf("before any plan the peak is %.3f, and links end with %v on them", measured.PeakUtilization, measured.Handovers.Caught)
			continue
		}
		if h := measured.Handovers; h.Caught > 0 || h.Looping > 0 {
			b.Errorf("cycle %d: %d links ended with %v on them, and %v looped", cycle.Number, h.Ended, h.Caught, h.Looping)
		}
		cycles.add(times)
	}
	if slices.Max(cycles["ended"]) == 0 {
		b.Error("no link ended")
	}
	cycles.report(b)
	b.ReportMetric(peakResidentMiB(b), "peak-MiB")
	b.ReportMetric(float64(must(os.Stat(options.journal)).Size())/mebibyte, "journal-MiB")
}

func kindOf(cycle *controller.Cycle) controller.Kind {
	if cycle.Decision == nil {
		return "look"
	}
	return cycle.Decision.Kind
}
