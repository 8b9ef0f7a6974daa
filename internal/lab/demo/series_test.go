package demo

import (
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/policy"
)

var wholeSeries = flag.Bool("series", false, "steer the public series of traffic, which takes some minutes each")

const publicData = "../../../../shared/data/"

// measuredTraffic is a series of matrices, and the factor that makes its network busy.
type measuredTraffic struct {
	folder, network string
	scale           float64
}

// record is how a series went, with each plan one cycle late.
type record struct {
	peaks, ecmpPeaks           []float64
	loss                       float64
	changes, plans, rolledBack int
}

func (s measuredTraffic) steer(t *testing.T, target float64, foresee bool) (r record) {
	if !*wholeSeries {
		t.Skip("this takes some minutes, and runs only with -series")
	}
	network, err := importer.ReadNetwork(publicData + s.folder + s.network)
	if err != nil {
		t.Skip("the public traffic is not here:", err)
	}
	c := config.Default()
	c.Policy.TargetUtilization, c.Policy.Foresee = target, foresee
	network = policy.SteerWaypoints.Assumed(network)
	traffic := must(importer.ReadTraffic(publicData+s.folder+"traffic.csv.gz", network))
	// The peak comes from exact loads, so a short simulation only makes the loss less precise.
	d := must(Start(t.Context(), Options{
		Network: network, Traffic: traffic, Scale: s.scale, Packets: 20_000, Models: must(daemon.LoadModels(c)), Policy: &c.Policy,
	}))
	defer d.Close()
	for range traffic.Len() {
		cycle := must(d.Step(t.Context()))
		r.peaks, r.ecmpPeaks = append(r.peaks, cycle.Measured.PeakUtilization), append(r.ecmpPeaks, cycle.ECMPPeak)
		r.loss += cycle.Measured.Loss / float64(traffic.Len())
		r.changes += cycle.Plan.Changes()
		if cycle.Applied {
			r.plans++
		}
		if cycle.Judged != nil && cycle.Judged.Outcome == controller.RolledBack {
			r.rolledBack++
		}
	}
	return r
}

func (r record) String() string {
	cycles := float64(len(r.peaks))
	return fmt.Sprintf("mean peak %.3f of ECMP's; loss %.2f%%; %d changes, or %.2f a cycle, in %d plans, of which %d were rolled back",
		stat.Mean(r.peaks, nil)/stat.Mean(r.ecmpPeaks, nil), 100*r.loss, r.changes, float64(r.changes)/cycles, r.plans, r.rolledBack)
}

func countOver(peaks []float64, limit float64) int {
	return len(slices.DeleteFunc(slices.Clone(peaks), func(peak float64) bool { return peak <= limit }))
}

// overOptimum returns the mean and the 99th percentile of some peaks over those of the linear program that knows each matrix.
func (s measuredTraffic) overOptimum(peaks []float64, skipped int) (mean, high float64) {
	file := must(os.Open(publicData + s.folder + "optimum.tsv"))
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma = '\t'
	rows := must(reader.ReadAll())
	column := slices.Index(rows[0], "opt_mlu")
	var ratios []float64
	for i := skipped; i < len(peaks); i++ {
		ratios = append(ratios, peaks[i]/s.scale/must(strconv.ParseFloat(rows[1+i][column], 64)))
	}
	slices.Sort(ratios)
	return stat.Mean(ratios, nil), stat.Quantile(0.99, stat.Empirical, ratios, nil)
}

func TestSeriesNearTheOptimum(t *testing.T) {
	for _, want := range []struct {
		measuredTraffic
		skipped    int
		mean, high float64
	}{
		{measuredTraffic{"traffic/meta-pod-b/", "network.json", 0.278}, 100, 1.08, 1.40},
		{measuredTraffic{"traffic/nobel-germany/", "network.json", 14.27}, 1, 1.104, 1.44},
	} {
		for _, foresee := range []bool{true, false} {
			t.Run(fmt.Sprint(filepath.Base(want.folder), ",foresee=", foresee), func(t *testing.T) {
				r := want.steer(t, 0, foresee)
				mean, high := want.overOptimum(r.peaks, want.skipped)
				t.Logf("over the optimum, the mean is %.3f and the 99th percentile %.3f; %v", mean, high, r)
				if foresee && (mean > want.mean || high > want.high) {
					t.Errorf("want at most %g and %g", want.mean, want.high)
				}
			})
		}
	}
}

func TestSeriesOfAbilene(t *testing.T) {
	abilene, usual := measuredTraffic{"abilene/", "topology.graph", 12}, config.Default().Policy.TargetUtilization
	steer := func(t *testing.T, target float64, foresee bool) record {
		r := abilene.steer(t, target, foresee)
		t.Logf("foresee %v: %d cycles over %v, and %d with ECMP; %v", foresee, countOver(r.peaks, usual), usual, countOver(r.ecmpPeaks, usual), r)
		if countOver(r.peaks, usual) >= countOver(r.ecmpPeaks, usual) {
			t.Error("steering has not cut the time over the target")
		}
		return r
	}
	t.Run("least-peak", func(t *testing.T) { steer(t, 0, true) })
	t.Run("target", func(t *testing.T) {
		ahead, reacting := steer(t, usual, true), steer(t, usual, false)
		if countOver(ahead.peaks, usual) >= countOver(reacting.peaks, usual) || ahead.changes > reacting.changes {
			t.Error("want less time over the target than a planner that only reacts, with no more changes")
		}
	})
}
