package kernel

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/cli/run"
	"github.com/twinroute/twinroute/internal/lab/demo"
	"github.com/twinroute/twinroute/internal/lab/netns"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/netnstest"
	"github.com/twinroute/twinroute/twin"
)

func TestKernelDemosNetworkIsTheExample(t *testing.T) {
	if !reflect.DeepEqual(clitest.Must(demo.Rings())(t), rings(t)) {
		t.Error("internal/lab/demo/rings.yaml and examples/kernel.yaml differ")
	}
}

// family returns a process and all its descendants.
func family(pid string) []string {
	pids := []string{pid}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pids = append(pids, family(child)...)
		}
	}
	return pids
}

func TestKernelLabRunsWithoutRootAndLeavesNothingAfterAKill(t *testing.T) {
	needKernelLab(t)
	netnstest.Program(t, "ospfd")
	folder := t.TempDir()
	network, configPath := filepath.Join(folder, "rings.yaml"), filepath.Join(folder, "lab.yaml")
	clitest.Succeed(t, errors.Join(os.Chmod(filepath.Dir(folder), 0o755), os.Chmod(folder, 0o777), os.WriteFile(network, clitest.Must(os.ReadFile(ringsFile))(t), 0o644)))
	log := clitest.Must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer log.Close()
	logged := func() string { return string(clitest.Must(os.ReadFile(log.Name()))(t)) }
	// Another user cannot reach this program by its path.
	process := exec.CommandContext(t.Context(), "/proc/self/exe", "lab", network, "--kernel", "--igp", "ospf", "--write-config", configPath,
		"--report-every", "1s", "--fault", "0s:kill:W4")
	process.Args[0], process.Dir, process.Stderr = "twinroute", folder, log
	if os.Geteuid() == 0 {
		const nobody = 65534
		process.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	stdout := clitest.Must(process.StdoutPipe())(t)
	if err := process.Start(); err != nil {
		netnstest.Unavailable(t, "cannot become another user: %v", err)
	}
	t.Cleanup(func() { _ = process.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil && strings.Contains(logged(), netns.ErrUnavailable.Error()) {
		t.Skip("only root has namespaces here:", logged())
	} else if err != nil {
		t.Fatal(logged())
	}

	c := clitest.Must(config.Load(configPath, run.NewCommand(nil).Flags()))(t)
	if device := c.Devices[0]; len(c.Devices) != 8 || !slices.Equal(device.Edges, []string{"host0"}) || !strings.HasPrefix(line, device.Address+"\tW1\t") {
		t.Errorf("it printed %q, and wrote %+v", line, c.Devices)
	}
	clitest.Eventually(t, func() error {
		if text := logged(); !strings.Contains(text, "fault=kill:W4") || !strings.Contains(text, "ttl_expired=") {
			return errors.New(text)
		}
		return nil
	})
	pids := family(strconv.Itoa(process.Process.Pid))[1:]
	if want := 1 + 8*3; len(pids) != want {
		t.Errorf("the lab has %d processes, not a keeper and each node's agent, zebra and ospfd", len(pids))
	}

	clitest.Succeed(t, process.Process.Kill())
	clitest.Eventually(t, func() error {
		for _, pid := range pids {
			// Where nothing reaps orphans the keeper stays a zombie, which holds no namespace.
			if _, err := os.Readlink("/proc/" + pid + "/ns/net"); err == nil {
				return fmt.Errorf("process %s is left", pid)
			}
		}
		for _, device := range c.Devices {
			listener, err := net.Listen("tcp", device.Address)
			if err != nil {
				return err
			}
			listener.Close()
		}
		return nil
	})
	if _, err := os.Stat(netns.Folder(0)); err == nil {
		t.Errorf("%s is left", netns.Folder(0))
	}
}

func TestKernelLabSaysWhatIsMissing(t *testing.T) {
	needKernelLab(t)
	// The limit belongs to the user namespace that is made here.
	process := exec.CommandContext(t.Context(), "sh", "-c", "echo 0 >/proc/sys/user/max_net_namespaces && exec twinroute demo --kernel")
	process.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	out, err := process.CombinedOutput()
	if process.ProcessState == nil {
		t.Skip("there are no user namespaces here:", err)
	} else if process.ProcessState.ExitCode() != 1 {
		t.Errorf("it ended with %v", process.ProcessState)
	}
	clitest.ExpectText(t, string(out), "the kernel lab cannot run here", "user.max_net_namespaces is 0")
}

func TestKernelLabHasNoWayOut(t *testing.T) {
	names := func() (names []string) {
		for _, i := range clitest.Must(net.Interfaces())(t) {
			names = append(names, i.Name)
		}
		return names
	}
	before := names()
	r := startKernelRig(t, clitest.Must(twin.Decode("classes.yaml", []byte(twoClassesFile)))(t), netns.Options{})
	if after := names(); !slices.Equal(before, after) {
		t.Errorf("the machine's interfaces went from %v to %v", before, after)
	}
	for place, want := range map[netns.Place]int{r.router("A"): 3, r.host("A"): 2} {
		if links := r.run(place, "ip", "-oneline", "link"); strings.Count(links, "\n") != want {
			t.Errorf("want lo and %d of the lab's cables in %+v:\n%s", want-1, place, links)
		}
	}
	if routes := r.run(r.router("A"), "ip", "route", "show", "default"); routes != "" {
		t.Errorf("a router has a default route: %s", routes)
	}
	// What listens on the machine's loopback is not there for the lab.
	listener := clitest.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	connect := []string{netnstest.Program(t, "bash"), "-c", "exec 3<>/dev/tcp/" + strings.ReplaceAll(listener.Addr().String(), ":", "/")}
	clitest.Succeed(t, exec.Command(connect[0], connect[1:]...).Run())
	enter := r.Enter(r.router("A"))
	if out, err := exec.Command(netnstest.Program(t, enter[0]), append(enter[1:], connect...)...).CombinedOutput(); err == nil || !strings.Contains(string(out), "connect:") {
		t.Errorf("connecting from inside: %v: %s", err, out)
	}
}

const awkwardFile = `version: 1
nodes: [{name: "A; $(x)", prefixes: [2001:db8::/48]}, {name: B, prefixes: [100.64.0.0/24]}, {name: C, split: none}, {name: Alone}]
classes: [{name: first}, {name: second}, {name: marked, dscp: [1, 46]}]
links:
  - {name: one, from: "A; $(x)", to: B, capacity_bps: 400e9, delay_s: 0.01, scheduler: least-served, queues: [{classes: [second], size_bytes: 1}, {}]}
  - {name: two, from: "A; $(x)", to: B, capacity_bps: 400e9, scheduler: sp, queues: [{classes: [marked]}, {classes: [first]}, {}]}
  - {name: on, from: B, to: C, capacity_bps: 400e9, scheduler: drr, queues: [{classes: [first], strict: true}, {weight: 0.3}]}
  - {name: back, from: C, to: "A; $(x)", capacity_bps: 9600, queues: [{size_packets: 2}]}
  - {name: return, from: C, to: B, capacity_bps: 400e9}
  - {name: round, from: B, to: B, capacity_bps: 400e9}
  - {name: down, from: C, to: Alone, capacity_bps: 400e9, up: false}
flows:
  - {from: "A; $(x)", to: C, class: first, rate_bps: 10e9, packet_bytes: 9000}
  - {from: "A; $(x)", to: C, class: marked, rate_bps: 10e9, sizes: imix, arrivals: cbr}
  - {from: B, to: Alone, rate_bps: 10e9}
`

func TestKernelLabBuildsAnAwkwardNetworkAndSaysHowItDiffers(t *testing.T) {
	r := startKernelRig(t, clitest.Must(twin.Decode("awkward.yaml", []byte(awkwardFile)))(t), netns.Options{PacketRate: 1000})
	clitest.Succeed(t, r.Network.Validate())
	clitest.ExpectText(t, strings.Join(r.Notes, "\n"), "multiplied by", "no propagation delay", "given one", "raised to", "one full frame", "other prefixes are left out")
	if flows := r.measure(time.Second).Flows; flows[0].Loss > 0.01 || flows[1].Loss > 0.01 || !flows[0].Delivered || !flows[1].Delivered || flows[2].Loss != 1 {
		t.Errorf("%+v", flows)
	}
}

func TestKernelStandInRoutesRoundACutCable(t *testing.T) {
	needLong(t)
	network := rings(t)
	network.Flows = network.Flows[:1]
	r := startKernelRig(t, network, netns.Options{})
	for _, step := range []struct {
		fault string
		loss  float64
	}{{"cut:W2-E2", 0}, {"mend:W2-E2", 0}, {"silence:W2-E2", 1}, {"kill:E2", 0}} {
		r.inflict(step.fault)
		if m := r.measure(300 * time.Millisecond); m.Loss != step.loss {
			t.Errorf("after %s the loss is %v, not %v", step.fault, m.Loss, step.loss)
		}
	}
}

// probeCounts returns the counters of a node's one STAMP session, by the names of their leaves.
func (r kernelRig) probeCounts(node string) map[string]float64 {
	r.t.Helper()
	path := &gnmi.Path{Elem: []*gnmi.PathElem{{Name: "probes"}}}
	response := clitest.Must(r.agents[r.router(node).Node].Get(r.t.Context(), &gnmi.GetRequest{Path: []*gnmi.Path{path}, Encoding: gnmi.Encoding_PROTO}))(r.t)
	counts := make(map[string]float64)
	for _, notification := range response.GetNotification() {
		for _, update := range notification.GetUpdate() {
			name := update.GetPath().GetElem()[len(update.GetPath().GetElem())-1].GetName()
			if counts[name] = float64(update.GetVal().GetUintVal()); update.GetVal().GetBoolVal() {
				counts[name] = 1
			}
		}
	}
	return counts
}

func TestKernelProbesAgreeWithTheTraffic(t *testing.T) {
	needLong(t)
	r := startKernelRig(t, rings(t), netns.Options{ProbeInterval: 20 * time.Millisecond})
	time.Sleep(r.QueueTime())
	before := r.probeCounts("W4")
	flow := r.measure(3 * time.Second).Flows[0]
	after := r.probeCounts("W4")
	answered := after["answered-pkts"] - before["answered-pkts"]
	delay := twin.Seconds((after["delay-sum"] - before["delay-sum"]) / answered / 1e9)
	t.Logf("%.0f probes took %v, and the flow's packets %v", answered, delay, flow.Delay)
	if after["synchronized"] != 1 || after["lost-pkts"] == 0 || !(math.Abs(float64(delay/flow.Delay)-1) < 0.15) {
		t.Errorf("the probes went from %v to %v, beside a flow of %+v", before, after, flow)
	}
}

func TestKernelLabsPageCanBeFollowed(t *testing.T) {
	needKernelLab(t)
	netnstest.Program(t, "ospfd")
	clitest.FollowPage(t, "docs/guides/kernel-lab.md", []clitest.Rule{
		{Command: `^twinroute demo `, Shorter: "--cycles 1 --cycle-time 2s"},
		{Command: `^twinroute lab `, Serves: "serving until interrupted"},
	})
}
