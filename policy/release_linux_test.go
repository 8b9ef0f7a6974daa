package policy

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/twinroute/twinroute/twin"
)

var releaseTree = flag.String("release", "", "a checkout of the last release, to time plans against")

// zooNetwork gives a Topology Zoo graph equal links, and gravity traffic between all nodes that ECMP overloads.
func zooNetwork(t testing.TB, name string) *twin.Snapshot {
	text, err := os.ReadFile(publicData(t, "zoo", name+".gml"))
	if err != nil {
		t.Fatal(err)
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

func output(b *testing.B, folder string, command ...string) ([]byte, *os.ProcessState) {
	cmd := exec.Command(command[0], command[1:]...)
	var complaints bytes.Buffer
	cmd.Dir, cmd.Stderr = folder, &complaints
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%v: %v: %s", command, err, &complaints)
	}
	return out, cmd.ProcessState
}

// timer is testdata/timeplan, built against one tree. Each run is a process of its own, so it starts cold and has its own memory.
type timer string

func newTimer(b *testing.B, tree string) timer {
	tree, folder := must(filepath.Abs(tree)), b.TempDir()
	replace := map[string]string{filepath.Join(tree, "cmd", "timeplan", "main.go"): must(filepath.Abs("testdata/timeplan/main.go"))}
	overlay, program := filepath.Join(folder, "overlay.json"), filepath.Join(folder, "timeplan")
	if err := os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": replace})), 0o600); err != nil {
		b.Fatal(err)
	}
	output(b, tree, "go", "build", "-overlay", overlay, "-o", program, "./cmd/timeplan")
	return timer(program)
}

type timedPlan struct{ Seconds, Peak, Changes, MiB float64 }

func (t timer) run(b *testing.B, file string, plans int, options string, waypoints int) (timed []timedPlan) {
	out, state := output(b, ".", string(t), file, strconv.Itoa(plans), options, fmt.Sprintf(`{"MaxWaypoints": %d}`, waypoints))
	for line := range bytes.Lines(out) {
		plan := timedPlan{MiB: float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
		if err := json.Unmarshal(line, &plan); err != nil {
			b.Fatal(err)
		}
		timed = append(timed, plan)
	}
	return timed
}

// typical takes the median of each figure.
func typical(plans []timedPlan) timedPlan {
	of := func(figure func(timedPlan) float64) float64 {
		var figures []float64
		for _, plan := range plans {
			figures = append(figures, figure(plan))
		}
		return median(figures)
	}
	return timedPlan{
		Seconds: of(func(p timedPlan) float64 { return p.Seconds }), Peak: of(func(p timedPlan) float64 { return p.Peak }),
		Changes: of(func(p timedPlan) float64 { return p.Changes }), MiB: of(func(p timedPlan) float64 { return p.MiB }),
	}
}

func logBeside(b *testing.B, what string, now, release timedPlan) {
	b.Logf("%s: %.3f s against %.3f s, or %.1f times as fast; %.0f MiB against %.0f, or %.2f; peak %.3f against %.3f; %.0f changes against %.0f",
		what, now.Seconds, release.Seconds, release.Seconds/now.Seconds, now.MiB, release.MiB, now.MiB/release.MiB,
		now.Peak, release.Peak, now.Changes, release.Changes)
}

// logHiGHS has the solver seek the least peak, for half a minute at most.
func logHiGHS(b *testing.B, s *twin.Snapshot) {
	const patience = 30 * time.Second
	if _, err := exec.LookPath("highs"); err != nil {
		b.Log("the LP solver highs is not on the PATH")
		return
	}
	options, program := DefaultOptions(), filepath.Join(b.TempDir(), "peak.lp")
	freeRoutes(&options)
	if err := os.WriteFile(program, linearProgram(newRouteProblem(s, &options), false), 0o600); err != nil {
		b.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	defer cancel()
	highs, began := exec.CommandContext(ctx, "highs", program), time.Now()
	highs.Dir = filepath.Dir(program)
	out, err := highs.Output()
	switch peak := regexp.MustCompile(`Objective value\s*:\s*(\S+)`).FindSubmatch(out); {
	case ctx.Err() != nil:
		b.Logf("HiGHS has no answer after %v", patience)
	case err != nil || peak == nil:
		b.Fatalf("%v: %s", err, out)
	default:
		b.Logf("HiGHS finds a peak of %s in %.1f s", peak[1], time.Since(began).Seconds())
	}
}

// BenchmarkAgainstTheRelease times whole plans, with their forecasts, checks and reasons. Both planners seek the least peak,
// which the release always does. It steers with routes, and this tree with waypoints.
func BenchmarkAgainstTheRelease(b *testing.B) {
	const leastPeak = `{"TargetUtilization": 0}`
	if *releaseTree == "" {
		b.Skip("give -release a checkout of the last release")
	}
	now, release, file := newTimer(b, ".."), newTimer(b, *releaseTree), filepath.Join(b.TempDir(), "network.json")
	onGround := func(b *testing.B, s *twin.Snapshot, runs int) {
		// Queues of 64 packets make it a file of version 1, which the release reads.
		for i := range s.Links {
			s.Links[i].Queues = []twin.Queue{{SizePackets: 64, Weight: 1}}
		}
		if err := twin.WriteFile(file, s); err != nil {
			b.Fatal(err)
		}
		var theirs, ours, byDefault []timedPlan
		for range runs {
			theirs = append(theirs, release.run(b, file, 1, "{}", 0)...)
			ours = append(ours, now.run(b, file, 1, leastPeak, 1)...)
			byDefault = append(byDefault, now.run(b, file, 1, "{}", 1)...)
		}
		logBeside(b, "least peak", typical(ours), typical(theirs))
		logBeside(b, "default target", typical(byDefault), typical(theirs))
		logHiGHS(b, s)
	}
	b.Run("197", func(b *testing.B) { onGround(b, repetitaCases(b, 197, 197)[0].network, 9) })
	b.Run("754", func(b *testing.B) { onGround(b, zooNetwork(b, "Kdl"), 1) })
	b.Run("constellation", func(b *testing.B) {
		const plans, waypoints = 4, 6
		sites := must(filepath.Abs(publicData(b, "orbits", "starlink-gateways.csv")))
		output(b, *releaseTree, "go", "run", "./cmd/twinroute", "import", "walker:delta:53:4224/96/1:550", "--sites", sites,
			"--load", "2", "--at", "2026-03-02T09:00:00Z", "-o", file)
		theirs, ours := release.run(b, file, plans, "{}", 0), now.run(b, file, plans, leastPeak, waypoints)
		for i := range ours {
			logBeside(b, fmt.Sprint("plan ", i+1), ours[i], theirs[i])
		}
		s := must(twin.ReadFile(file))
		logHiGHS(b, s.Narrow(func(l *twin.Link) bool { return l.Down }).Snapshot)
	})
}
