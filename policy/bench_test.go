package policy

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/twinroute/twinroute/twin"
)

func BenchmarkAgainstHiGHS(b *testing.B) {
	for _, c := range repetitaCases(b, 145, 197) {
		b.Run(c.name, func(b *testing.B) {
			network := SteerWaypoints.Assumed(c.network)
			var planning time.Duration
			for b.Loop() {
				start := time.Now()
				planWith(b, plannerWith(b, leastPeakOnly), network)
				planning += time.Since(start)
			}
			options := DefaultOptions()
			freeRoutes(&options)
			p := newRouteProblem(c.network, &options)
			solution := solveWithHiGHS(b, p, false)
			if !near(solution.peak, c.optimum, 1e-3) {
				b.Fatalf("HiGHS finds %g, and the published optimum is %g", solution.peak, c.optimum)
			}
			solving := solution.took.Seconds()
			b.ReportMetric(solving, "s/HiGHS")
			b.ReportMetric(planning.Seconds()/float64(b.N), "s/plan")
			b.ReportMetric(solving*float64(b.N)/planning.Seconds(), "x-plan")
		})
	}
}

// zooNetwork gives a Topology Zoo graph equal links, and gravity traffic between all nodes that ECMP overloads.
func zooNetwork(b testing.TB, name string) *twin.Snapshot {
	text, err := os.ReadFile(publicData(b, "zoo", name+".gml"))
	if err != nil {
		b.Fatal(err)
	}
	s, random := &twin.Snapshot{Classes: []twin.Class{{Name: "default"}}}, rand.New(rand.NewPCG(1, 1))
	var mass []float64
	for i := range bytes.Count(text, []byte("node [")) {
		s.Nodes, mass = append(s.Nodes, twin.Node{Name: strconv.Itoa(i)}), append(mass, 0.1+random.ExpFloat64())
	}
	for _, edge := range regexp.MustCompile(`source (\d+)\s+target (\d+)`).FindAllSubmatch(text, -1) {
		for way := range 2 {
			from, _ := strconv.Atoi(string(edge[1+way]))
			to, _ := strconv.Atoi(string(edge[2-way]))
			s.Links = append(s.Links, twin.Link{
				Name: fmt.Sprint("l", len(s.Links)), From: twin.NodeID(from), To: twin.NodeID(to),
				Capacity: 10e9, Delay: 0.001, Metric: 1, Queues: []twin.Queue{{SizePackets: 64, Weight: 1}},
			})
		}
	}
	for from := range twin.NodeID(len(mass)) {
		for to := range twin.NodeID(len(mass)) {
			if from != to {
				s.Flows = append(s.Flows, twin.Flow{From: from, To: to, Rate: twin.BitsPerSecond(mass[from] * mass[to]), PacketBytes: 1000})
			}
		}
	}
	peak, _ := s.Loads().Peak(s)
	for i := range s.Flows {
		s.Flows[i].Rate *= twin.BitsPerSecond(1.4 / peak)
	}
	return s
}

// BenchmarkGrowth reports the time for each unit of destinations × links + hops, which should not grow with size.
func BenchmarkGrowth(b *testing.B) {
	for _, name := range []string{"Interoute", "Cogentco", "Kdl"} {
		b.Run(name, func(b *testing.B) {
			s := SteerWaypoints.Assumed(zooNetwork(b, name))
			var paths twin.PathSet
			s.Forwarding().Paths(&paths, s.Loads(), 1)
			work := float64(len(s.Nodes)*len(s.Links) + paths.Hops())
			var plan *twin.Plan
			for b.Loop() {
				plan = planWith(b, plannerWith(b, leastPeakOnly), s)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/work, "ns/unit")
			b.ReportMetric(float64(memory.Sys)/(1<<30), "GiB")
			b.ReportMetric(plan.After.PeakUtilization/plan.Before.PeakUtilization, "peak-of-ECMP")
		})
	}
}
