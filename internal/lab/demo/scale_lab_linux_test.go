package demo

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/twin"
)

var scaleLabDir = flag.String("scale-lab", "", "BenchmarkScale sets this to make a process its lab")

const scalePorts, scaleFlows = 8, 20

// scaleNetwork is four rings through all nodes, each in a random order. ECMP loads its worst link to 0.8.
func scaleNetwork(nodes int) *twin.Snapshot {
	dice := rand.New(rand.NewPCG(1, 1))
	s := &twin.Snapshot{Classes: []twin.Class{{Name: "default"}}}
	for from := range nodes {
		s.Nodes = append(s.Nodes, twin.Node{Name: fmt.Sprint("n", from)})
		for _, ahead := range dice.Perm(nodes - 1)[:scaleFlows] {
			s.Flows = append(s.Flows, twin.Flow{
				From: twin.NodeID(from), To: twin.NodeID((from + 1 + ahead) % nodes), Rate: twin.BitsPerSecond(math.Exp(dice.NormFloat64())), PacketBytes: 1000,
			})
		}
	}
	for range scalePorts / 2 {
		ring := dice.Perm(nodes)
		for i, node := range ring {
			next := ring[(i+1)%nodes]
			for _, ends := range [][2]int{{node, next}, {next, node}} {
				s.Links = append(s.Links, twin.Link{
					Name: fmt.Sprint("l", len(s.Links)), From: twin.NodeID(ends[0]), To: twin.NodeID(ends[1]), Capacity: 10e9, Delay: 1e-3, Metric: 1,
					Queues: []twin.Queue{{Classes: []twin.ClassID{0}, SizePackets: 64}},
				})
			}
		}
	}
	peak, _ := s.Loads().Peak(s)
	for i := range s.Flows {
		s.Flows[i].Rate *= twin.BitsPerSecond(0.8 / peak)
	}
	return s
}

// drifted swings each flow by a fifth every five minutes, out of step with the others.
func drifted(flows []twin.Flow, after time.Duration) []twin.Flow {
	flows = slices.Clone(flows)
	for i := range flows {
		flows[i].Rate *= twin.BitsPerSecond(1 + 0.2*math.Sin(2*math.Pi*after.Minutes()/5+float64(i)))
	}
	return flows
}

// serveScaleLab is the lab's process. It says when its files are written, starts its clock when it is
// told to, stops that after the run's last sample, and serves until its input ends.
func serveScaleLab(b *testing.B, dir string) {
	network := scaleNetwork(*scaleDevices)
	options := simulated.Options{Step: *scaleSample, OnlyFirstFlows: true, Fluid: true}
	if *scaleEstimated {
		options.Counters = simulated.EdgeCounters
	}
	l := must(simulated.Start(network, options))
	defer l.Close()
	bare, networkPath := *network, filepath.Join(dir, "network.json")
	bare.Flows = nil
	if err := twin.WriteFile(networkPath, &bare); err != nil {
		b.Fatal(err)
	}
	if err := WriteLabConfig(filepath.Join(dir, "config.json"), networkPath, l); err != nil {
		b.Fatal(err)
	}
	fmt.Println(labServes)
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(b.Context(), *scaleLength+*scaleSample/2)
	defer cancel()
	go func() {
		for start := time.Now(); ctx.Err() == nil; time.Sleep(5 * time.Second) {
			l.SetTraffic(drifted(network.Flows, time.Since(start)))
		}
	}()
	if err := l.Run(ctx); err != nil {
		b.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

const labServes = "the lab serves"

// startScaleLab returns the path of a config for the lab, and what starts its clock.
func startScaleLab(b *testing.B) (configPath string, startClock func()) {
	dir := b.TempDir()
	process := exec.Command(must(os.Executable()), "-test.run=^$", "-test.bench=^BenchmarkScale$", "-test.benchtime=1x",
		"-scale-lab="+dir, fmt.Sprint("-scale-devices=", *scaleDevices), fmt.Sprint("-scale-length=", *scaleLength),
		fmt.Sprint("-scale-sample=", *scaleSample), fmt.Sprint("-scale-estimated=", *scaleEstimated))
	// The lab shares the processor with what is measured, so it trades memory for time.
	process.Env, process.Stderr = append(os.Environ(), "GOGC=400", "GOMEMLIMIT=off"), os.Stderr
	input, output := must(process.StdinPipe()), bufio.NewReader(must(process.StdoutPipe()))
	if err := process.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		_ = input.Close()
		said, _ := io.ReadAll(output)
		if err := process.Wait(); err != nil {
			b.Errorf("the lab: %v\n%s", err, said)
		}
	})
	if said, _ := output.ReadString('\n'); said != labServes+"\n" {
		b.Fatalf("the lab says %q", said)
	}
	return filepath.Join(dir, "config.json"), func() {
		yieldToLab(b)
		must(input.Write([]byte{'\n'}))
	}
}

// yieldToLab lowers this process's priority. The lab stands for machines of their own, which no plan would keep from sampling.
func yieldToLab(b *testing.B) {
	const nice = 19
	// Linux keeps a priority for each thread, and a new one inherits its maker's.
	for _, thread := range must(os.ReadDir("/proc/self/task")) {
		if err := syscall.Setpriority(syscall.PRIO_PROCESS, must(strconv.Atoi(thread.Name())), nice); err != nil {
			b.Logf("lowering the controller's priority: %v", err)
		}
	}
}
