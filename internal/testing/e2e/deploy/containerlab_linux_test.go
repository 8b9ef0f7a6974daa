package deploy

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/testing/clitest"
)

func needImage(t *testing.T, image, page string) {
	if output, err := exec.Command("docker", "version").CombinedOutput(); err != nil {
		t.Skipf("there is no Docker engine: %v: %s", err, output)
	}
	if exec.Command("docker", "image", "inspect", image).Run() != nil {
		t.Skipf("there is no image %s; %s says how to make it", image, page)
	}
}

// run must succeed. It outlasts the test's context, since it also cleans up.
func run(t *testing.T, environment []string, words ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	defer cancel()
	process := exec.CommandContext(ctx, words[0], words[1:]...)
	process.Env = append(os.Environ(), environment...)
	output, err := process.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", words, err, output)
	}
	return string(output)
}

// triangle is a copy of examples/containerlab/frr, under a name of its own.
type triangle struct {
	t              *testing.T
	name, topology string
}

func copyTriangle(t *testing.T) triangle {
	needImage(t, "twinroute-lab", "docs/guides/containerlab.md")
	if _, err := exec.LookPath("containerlab"); err != nil {
		t.Skip("containerlab is not on the PATH")
	}
	folder := t.TempDir()
	run(t, nil, "cp", "-r", clitest.Path("examples/containerlab/frr"), clitest.Path("examples/containerlab/router.sh"), folder)
	lab := triangle{t, fmt.Sprint("test", os.Getpid()), filepath.Join(folder, "frr", "lab.clab.yml")}
	topology := strings.Replace(clitest.RepositoryFile(t, "examples/containerlab/frr/lab.clab.yml"), "name: frr", "name: "+lab.name, 1)
	clitest.Succeed(t, os.WriteFile(lab.topology, []byte(topology), 0o600))
	run(t, []string{"CGO_ENABLED=0"}, "go", "build", "-o", filepath.Join(folder, "frr", "twinroute"), clitest.Path("cmd/twinroute"))
	t.Cleanup(func() { lab.containerlab("destroy", "--cleanup") })
	return lab
}

func (lab triangle) containerlab(arguments ...string) {
	lab.t.Helper()
	run(lab.t, []string{"CLAB_VERSION_CHECK=disable"}, append([]string{"containerlab", "--topo", lab.topology}, arguments...)...)
}

func (lab triangle) in(node string, words ...string) string {
	lab.t.Helper()
	return run(lab.t, nil, append([]string{"docker", "exec", "clab-" + lab.name + "-" + node}, words...)...)
}

// deploy also starts the traffic, which ends with the containers.
func (lab triangle) deploy() {
	lab.containerlab("deploy", "--reconfigure")
	traffic := exec.CommandContext(lab.t.Context(), filepath.Join(filepath.Dir(lab.topology), "traffic.sh"))
	traffic.Env = append(os.Environ(), "LAB="+lab.name)
	clitest.Succeed(lab.t, traffic.Start())
	lab.t.Cleanup(func() { _ = traffic.Wait() })
}

// loss is by the hosts' own counters, over some seconds. It is not a number while little is sent.
func (lab triangle) loss() float64 {
	count := func(node, counter string) float64 {
		return clitest.Must(strconv.ParseFloat(strings.TrimSpace(lab.in(node, "cat", "/sys/class/net/eth1/statistics/"+counter)), 64))(lab.t)
	}
	// The receiver is read first and last, so that packets on their way do not count as lost.
	received, sent := count("h2", "rx_packets"), count("h1", "tx_packets")
	time.Sleep(8 * time.Second)
	sent, received = count("h1", "tx_packets")-sent, count("h2", "rx_packets")-received
	if sent < 10_000 {
		return math.NaN()
	}
	return max(0, 1-received/sent)
}

func (lab triangle) awaitLoss(when string, least, most float64) {
	lab.t.Helper()
	var loss float64
	for range 12 {
		if loss = lab.loss(); loss >= least && loss <= most {
			lab.t.Logf("%s, %.1f%% is lost", when, 100*loss)
			return
		}
	}
	lab.t.Fatalf("%s, the loss is %g, and not from %g to %g", when, loss, least, most)
}

func (lab triangle) steers() bool { return strings.Contains(lab.in("r1", "ip", "rule"), "proto 84") }

// It takes a few minutes, and skips where Docker, containerlab or the lab's image is missing.
func TestContainerlabsLabIsRelievedFollowedAndWithdrawn(t *testing.T) {
	lab := copyTriangle(t)
	lab.deploy()
	lab.awaitLoss("under OSPF", 0.08, 0.2)
	site := &clitest.Site{
		T: t, Source: []string{"--clab", lab.topology},
		Environment: []string{"TWINROUTE_API_LISTEN=127.0.0.1:0", "TWINROUTE_INTERVAL=6s", "TWINROUTE_TELEMETRY_SAMPLE_INTERVAL=2s"},
	}
	clitest.ExpectText(t, site.Do("check"), "Found 3 routers and 6 links")
	clitest.ExpectText(t, site.Do("run", "--once"), "add detour to r2", "by r1:eth2", "Dry run: nothing was sent")
	if lab.steers() {
		t.Fatal("the dry run changed r1")
	}

	controller := site.Start("--mode", "auto")
	lab.awaitLoss("in auto", 0, 0)

	run(t, nil, "docker", "rm", "--force", "clab-"+lab.name+"-r3")
	controller.Await("r3 to be missed", func(s api.Status) bool { return slices.Contains(s.Unreachable, "r3") })
	lab.awaitLoss("without r3", 0.08, 0.2)

	lab.deploy()
	lab.awaitLoss("in the lab that was deployed again", 0, 0)

	site.Do("withdraw")
	if lab.steers() {
		t.Error("r1 still steers after the withdrawal")
	}
	lab.awaitLoss("after the withdrawal", 0.08, 0.2)
	controller.Stop()
}
