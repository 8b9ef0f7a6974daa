package policy

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/twinroute/twinroute/internal/satellite/constellation"
	"github.com/twinroute/twinroute/internal/satellite/orbit"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

// realSky puts gateways in some of the 100 largest cities, under real satellites at their epoch.
// It has gravity traffic between all gateways, which is yet to be scaled.
func realSky(t testing.TB, elements string, gateways int, lay func([]constellation.Site, *constellation.Options)) *twin.Snapshot {
	t.Helper()
	read := func(name string) []byte { return must(os.ReadFile(publicData(t, "orbits", name))) }
	cities := must(csv.NewReader(bytes.NewReader(read("cities-top100.csv"))).ReadAll())
	var sites []constellation.Site
	for i := range gateways {
		city := cities[i*len(cities)/gateways]
		place := twin.Position{Latitude: must(strconv.ParseFloat(city[2], 64)), Longitude: must(strconv.ParseFloat(city[3], 64))}
		sites = append(sites, constellation.Site{Name: "city " + city[0], Position: place})
	}
	sets, options := must(orbit.Decode(elements, read(elements))).Sets, constellation.DefaultOptions()
	lay(sites, &options)
	latest := slices.MaxFunc(sets, func(a, b orbit.Elements) int { return a.Epoch.Compare(b.Epoch) }).Epoch
	s := must(must(constellation.FromElements(sets, latest.Truncate(time.Hour))).Network(sites, options)).Snapshot

	random, first := rand.New(rand.NewPCG(1, 1)), len(s.Nodes)-gateways
	mass := make([]float64, gateways)
	for i := range mass {
		mass[i] = 0.5 + random.Float64()
	}
	for from := range gateways {
		for to := range gateways {
			if from != to {
				s.Flows = append(s.Flows, twin.Flow{
					From: twin.NodeID(first + from), To: twin.NodeID(first + to), Rate: twin.BitsPerSecond(1e6 * mass[from] * mass[to]), PacketBytes: 1000,
				})
			}
		}
	}
	return s
}

// withWaypoints gives every node as many as an imported gateway has. It changes the network.
func withWaypoints(s *twin.Snapshot) *twin.Snapshot {
	for i := range s.Nodes {
		s.Nodes[i].MaxWaypoints = 4
	}
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func peakOf(s *twin.Snapshot) float64 {
	peak, _ := s.Loads().Peak(s)
	return peak
}

// replanned does what the controller does after links have changed: a repair if one is due, and then a plan.
func replanned(t testing.TB, planner *Planner, s *twin.Snapshot) (after *twin.Snapshot, changes int) {
	plan := planWith(t, planner, s)
	if plan.Repair {
		s, changes = plan.Apply(s), plan.Changes()
		plan = planWith(t, planner, s)
	}
	return plan.Apply(s), changes + plan.Changes()
}

// processorTime is what this process has used, which a busy machine does not inflate.
func processorTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// leastPeakOf asks the linear program for the figures, and Frank and Wolfe's method for a quick test.
func leastPeakOf(t *testing.T, s *twin.Snapshot) float64 {
	if *figures {
		return solveWithHiGHS(t, searchOn(t, s).problem, false).peak
	}
	return peakOf(leastPeak(t, s))
}

func describeRatios(ratios []float64) string {
	return fmt.Sprintf("median %.4f, mean %.4f, worst %.4f", median(ratios), sum(ratios)/float64(len(ratios)), slices.Max(ratios))
}

const planInterval = 15 * time.Second

func TestNearTheOptimumOverAnOrbit(t *testing.T) {
	t.Run("feeders", func(t *testing.T) {
		followOrbit(t, realSky(t, "iridium-next.tle", 12, func(sites []constellation.Site, o *constellation.Options) {
			o.Cables, o.FeederCapacity = constellation.Backbone(sites, 2, 4000), 2e9
		}))
	})
	// With fast feeder links and no cables, the links between satellites set the peak.
	t.Run("grid", func(t *testing.T) {
		followOrbit(t, realSky(t, "iridium-next.tle", 12, func(_ []constellation.Site, o *constellation.Options) { o.FeederCapacity = 10e9 }))
	})
}

// followOrbit plans at every interval from the routes before, and now and then also from none.
func followOrbit(t *testing.T, s *twin.Snapshot) {
	const sampleEvery = 10
	s = scaled(s, 0.6/leastPeakOf(t, s))
	planner, epoch := plannerWith(t, leastPeakOnly), s.Time
	var shortest, cold, warm, seconds, changes []float64
	for step := range quickOrFull(10, 400) {
		s = s.At(epoch.Add(time.Duration(step) * planInterval))
		start := processorTime(t)
		after, changed := replanned(t, planner, s)
		s, seconds, changes = after, append(seconds, (processorTime(t)-start).Seconds()), append(changes, float64(changed))
		if step%sampleEvery == sampleEvery-1 {
			bare := s.WithoutSteering()
			least := leastPeakOf(t, bare)
			fresh, _ := replanned(t, planner, bare)
			shortest, cold, warm = append(shortest, peakOf(bare)/least), append(cold, peakOf(fresh)/least), append(warm, peakOf(s)/least)
			t.Logf("step %d: least peak %.3f, shortest paths %.3f, from nothing %.3f, from the last plan %.3f", step, least, peakOf(bare), peakOf(fresh), peakOf(s))
		}
	}
	t.Log("shortest paths:      ", describeRatios(shortest))
	t.Log("from nothing:      ", describeRatios(cold))
	t.Log("from the last plan:", describeRatios(warm))
	t.Logf("a plan takes %.3f s of processor time and makes %.1f changes, in the mean", sum(seconds)/float64(len(seconds)), sum(changes)/float64(len(changes)))
	if max(slices.Max(cold), slices.Max(warm)) > 1.05 {
		t.Error("want every peak within 5% of the least")
	}
}

// unseenConstellations are scaled to one least peak. The second list has no targets, for which Balance would give up headroom.
func unseenConstellations(t *testing.T) (networks []*twin.Snapshot, cases []repetitaCase) {
	const least = 0.7
	for i := range quickOrFull(4, 30) {
		s := withSplit(synth.Constellation(8000, i, 30, quickOrFull(60, 160)), twin.SplitWeighted)
		s = withWaypoints(scaled(s, least/leastPeakOf(t, s)))
		plain := *s
		plain.Classes = nil
		for _, class := range s.Classes {
			plain.Classes = append(plain.Classes, twin.Class{Name: class.Name})
		}
		networks, cases = append(networks, s), append(cases, repetitaCase{name: fmt.Sprint("constellation ", i), network: &plain, optimum: least})
	}
	return networks, cases
}

func TestActorsComparedOnUnseenConstellations(t *testing.T) {
	networks, cases := unseenConstellations(t)
	packets, latency := quickOrFull(50_000, 200_000), DefaultOptions()
	latency.Objective = Latency
	balance := DefaultOptions()
	leastPeakOnly(&balance)
	var ecmp verdict
	var ecmpPeaks []float64
	for i, s := range networks {
		ecmp.judge(t, s, packets)
		ecmpPeaks = append(ecmpPeaks, peakOf(s)/cases[i].optimum)
	}
	t.Logf("ECMP: %s; %s", describeRatios(ecmpPeaks), ecmp.describe(&ecmp))
	measure := func(name string, model *Model) (peaks []float64, v verdict) {
		r := planCases(t, NewPlanner(model, testPredictor(t), balance), cases, twin.SplitWeighted)
		for _, s := range networks {
			v.judge(t, planWith(t, NewPlanner(model, testPredictor(t), latency), s).Apply(s), packets)
		}
		t.Logf("%s: balance has %s; latency has %s", name, describeRatios(r.peak), v.describe(&ecmp))
		return r.peak, v
	}
	peaks, trained := measure("trained", testModel(t))
	untrainedPeaks, untrained := measure("untrained", testModel(t).untrained())
	if median(peaks) > 1.03 || sum(peaks) >= sum(untrainedPeaks) || trained.loss >= min(untrained.loss, ecmp.loss) {
		t.Error("want a median within 3% of the least peak, and a lower peak and less loss than with no training")
	}
	if *besidePath != "" {
		measure(*besidePath, must(Load(*besidePath)))
	}
}

// A large network has one pass, which ends when it stalls. That must not be before it has begun to gain.
func TestALargeNetworkRecoversFromItsLastPlan(t *testing.T) {
	s, planner := withWaypoints(withSplit(synth.Constellation(8001, 0, 330, 330), twin.SplitWeighted)), plannerWith(t, leastPeakOnly)
	if !searchOn(t, s).large() {
		t.Fatal("the network is too small for this test")
	}
	s, _ = replanned(t, planner, scaled(s, 4/peakOf(s)))
	s = scaled(s, 0.7/peakOf(s))
	var inSpace []twin.LinkID
	for l, link := range s.Links {
		if l%14 < 2 && s.Nodes[link.From].Kind == twin.Satellite && s.Nodes[link.To].Kind == twin.Satellite {
			inSpace = append(inSpace, twin.LinkID(l))
		}
	}
	s = s.WithLinkDown(inSpace...)
	warm, _ := replanned(t, planner, s)
	cold, _ := replanned(t, planner, s.WithoutSteering())
	t.Logf("the peak of %.3f becomes %.3f, and %.3f from nothing", peakOf(s), peakOf(warm), peakOf(cold))
	if peakOf(s) < 1.2*peakOf(cold) || peakOf(warm) > 1.05*peakOf(cold) {
		t.Error("want the failures to raise the peak, and a plan from the last plan to be about as good as one from none")
	}
}
