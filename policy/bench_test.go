package policy

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// linearProgram writes the least peak utilisation as an LP file, with a variable for each destination and link.
func linearProgram(p *problem) []byte {
	unit := sum(p.classRate) / float64(len(p.into))
	var lp bytes.Buffer
	lp.WriteString("min\n peak\nst\n")
	for i := range p.destinations {
		for node := range twin.NodeID(len(p.into)) {
			if d := &p.destinations[i]; node != d.to {
				for sign, links := range [][]twin.LinkID{p.out[node], p.into[node]} {
					for _, l := range links {
						fmt.Fprintf(&lp, " %c x%d_%d", "+-"[sign], i, l)
					}
				}
				fmt.Fprintf(&lp, " = %.12g\n", sum(ofLink(d.demand, node, p.classes))/unit)
			}
		}
	}
	for _, l := range p.live {
		for i := range p.destinations {
			fmt.Fprintf(&lp, " + x%d_%d", i, l)
		}
		fmt.Fprintf(&lp, " - %.12g peak <= 0\n", 1/p.perBit[l]/unit)
	}
	lp.WriteString("end\n")
	return lp.Bytes()
}

// solveWithHiGHS returns the solver's processor time, which a busy machine does not inflate.
func solveWithHiGHS(b *testing.B, p *problem, optimum float64) time.Duration {
	dir := b.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "peak.lp"), linearProgram(p), 0o600); err != nil {
		b.Fatal(err)
	}
	highs := exec.Command("highs", "peak.lp")
	highs.Dir = dir
	out, err := highs.Output()
	found := regexp.MustCompile(`Objective value\s*:\s*(\S+)`).FindSubmatch(out)
	if err != nil || found == nil {
		b.Fatalf("%v: %s", err, out)
	}
	if peak, _ := strconv.ParseFloat(string(found[1]), 64); !near(peak, optimum, 1e-3) {
		b.Fatalf("HiGHS finds %g, and the published optimum is %g", peak, optimum)
	}
	return highs.ProcessState.UserTime()
}

func BenchmarkAgainstHiGHS(b *testing.B) {
	if _, err := exec.LookPath("highs"); err != nil {
		b.Skip("the LP solver highs is not on the PATH")
	}
	for _, c := range repetitaCases(b, 145, 197) {
		b.Run(c.name, func(b *testing.B) {
			planner := plannerWith(b, nil)
			var p *problem
			var choosing, planning time.Duration
			for b.Loop() {
				start := time.Now()
				p, _ = newProblem(c.network, &planner.options)
				s := newSearch(p, planner.predictor)
				s.choose(context.Background(), planner.actors, planner.options.MinGain)
				s.plan()
				choosing += time.Since(start)
				start = time.Now()
				planWith(b, plannerWith(b, nil), c.network)
				planning += time.Since(start)
			}
			solving := solveWithHiGHS(b, p, c.optimum).Seconds()
			b.ReportMetric(solving, "s/HiGHS")
			b.ReportMetric(planning.Seconds()/float64(b.N), "s/plan")
			b.ReportMetric(solving*float64(b.N)/choosing.Seconds(), "x-choosing")
			b.ReportMetric(solving*float64(b.N)/planning.Seconds(), "x-plan")
		})
	}
}

// zooNetwork gives a Topology Zoo graph equal links, and gravity traffic between all nodes that ECMP overloads.
func zooNetwork(b *testing.B, name string) *twin.Snapshot {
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
			s := zooNetwork(b, name)
			var paths twin.PathSet
			s.Forwarding().Paths(&paths, s.Loads(), 1)
			work := float64(len(s.Nodes)*len(s.Links) + paths.Hops())
			var plan *twin.Plan
			for b.Loop() {
				plan = planWith(b, plannerWith(b, nil), s)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/work, "ns/unit")
			b.ReportMetric(float64(memory.Sys)/(1<<30), "GiB")
			b.ReportMetric(plan.After.PeakUtilization/plan.Before.PeakUtilization, "peak-of-ECMP")
		})
	}
}
