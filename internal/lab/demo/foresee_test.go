package demo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/testing/labtest"
)

var midnight = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// squareWithTable starts a demo whose table has the traffic to D from A and from C, in Mbit/s.
func squareWithTable(t *testing.T, c *config.Config, step time.Duration, rates [][2]float64) *Demo {
	var table strings.Builder
	table.WriteString("time,src,dst,rate_mbps\n")
	for i, rate := range rates {
		at := midnight.Add(time.Duration(i) * step).Format(time.RFC3339)
		fmt.Fprintf(&table, "%s,A,D,%f\n%[1]s,C,D,%[3]f\n", at, rate[0], rate[1])
	}
	path, network := filepath.Join(t.TempDir(), "traffic.csv"), labtest.Square()
	must(0, os.WriteFile(path, []byte(table.String()), 0o600))
	options := Options{Network: network, Traffic: must(importer.ReadTraffic(path, network)), Scale: 1, Packets: 2000, Policy: &c.Policy}
	options.Models = must(daemon.LoadModels(c))
	d := must(Start(t.Context(), options))
	t.Cleanup(d.Close)
	return d
}

func TestADetourIsInPlaceBeforeAPeakThatComesEveryDay(t *testing.T) {
	const peakAt, hours = 2, 2*24 + 3
	rates := make([][2]float64, hours)
	for hour := range rates {
		rates[hour] = [2]float64{200, 100}
		if hour%24 == peakAt {
			rates[hour][0] = 1100
		}
	}
	for _, foresee := range []bool{true, false} {
		c := config.Default()
		c.Policy.Foresee = foresee
		d := squareWithTable(t, c, time.Hour, rates)
		var cycle *Cycle
		for hour := range hours {
			cycle = must(d.Step(t.Context()))
			if at := cycle.Observation.Snapshot.Time; !at.Equal(midnight.Add(time.Duration(hour) * time.Hour)) {
				t.Fatalf("the matrix of hour %d is measured at %v", hour, at)
			}
		}
		peak, detours := cycle.Measured.PeakUtilization, len(cycle.Measured.Network.Detours)
		t.Logf("foresee %v: the third peak is at %.2f, with %d detours", foresee, peak, detours)
		if foresee && (peak > 0.8 || detours == 0) || !foresee && peak < 1 {
			t.Error("want that peak relieved ahead with foresight, and not without")
		}
	}
}

func TestBurstsHaveNoGoodPlanRolledBack(t *testing.T) {
	const cycles = 80
	random, rates := rand.New(rand.NewPCG(1, 1)), make([][2]float64, cycles)
	for i := range rates {
		// The usual rates shift too, so that new plans are due.
		for flow, usual := range [][2]float64{{400, 100}, {250, 450}}[i/10%2] {
			rates[i][flow] = usual * (1 + 0.1*random.NormFloat64())
			if random.IntN(5) == 0 {
				rates[i][flow] += 200 + 400*random.Float64()
			}
		}
	}
	c := config.Default()
	c.Policy.TargetUtilization = 0
	d := squareWithTable(t, c, time.Minute, rates)
	v := c.Verify
	must(0, d.controller.Configure(t.Context(), controller.Settings{
		Mode: controller.Auto, Planner: d.options.Models.Planner, Predictor: d.options.Models.Predictor,
		Verify: &controller.Verify{PeakMargin: v.PeakMargin, LossMargin: v.LossMargin, MaxRollbacks: v.MaxRollbacks, Window: v.Window},
	}))
	hedges := make(map[controller.Outcome]int)
	for range cycles {
		if judged := must(d.Step(t.Context())).Judged; judged != nil && judged.After.ComingPeak.Known() {
			hedges[judged.Outcome]++
		}
	}
	status := d.controller.Status()
	t.Logf("plans over scenarios: %v; rollbacks in all: %d", hedges, status.Rollbacks)
	if hedges[controller.Verified] == 0 || hedges[controller.RolledBack] > 0 || status.Withdrawn != "" {
		t.Errorf("the controller ends as %+v", status)
	}
}
