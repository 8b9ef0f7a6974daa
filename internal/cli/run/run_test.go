package run_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/cli/operate"
	"github.com/twinroute/twinroute/internal/cli/run"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

func TestRunAndWithdrawAgainstALabInAnotherProcess(t *testing.T) {
	t.Parallel()
	lab := clitest.StartLabProcess(t, clitest.Saved(t, "square.yaml", labtest.SquareFile), "--program-delay", "20ms")
	once := func(flags ...string) string {
		return clitest.OutputOf(t, run.NewCommand(clitest.SquareModels), append(flags, "--config", lab.Config, "--once")...)
	}
	withdraw := func(flags ...string) string {
		return clitest.OutputOf(t, operate.NewWithdrawCommand(), append(flags, "--config", lab.Config)...)
	}
	first := lab.RoutesByOutsider(t)

	clitest.ExpectText(t, once("--show-sets"), "Cycle 1: the fullest link, ", "1 change on 1 device", "weight 7",
		"wave 1, SetRequest to A", `static[prefix="10.4.0.0/24"]`, `"wecmp-weight":"5"`, "Dry run: nothing was sent")
	if log := lab.Log(t); strings.Contains(log, " a Set") {
		t.Fatalf("a dry run sent a Set:\n%s", log)
	}

	line := clitest.JSONLines[command.RunJSON](t, once("--mode", "auto", "--json", "--show-sets"))[0]
	if line.Cycle != 1 || line.Changes != 1 || !line.Applied || len(line.Sets) != 1 || line.After.PeakUtilization > 0.71 {
		t.Errorf("%+v", line)
	}
	clitest.ExpectText(t, lab.Log(t), "accepted a Set")
	clitest.ExpectText(t, lab.RoutesByOutsider(t), "10.4.0.0/24/next-hops/next-hop/0/state/wecmp-weight, 7", "2001:db8:4::/48/config/set-tag, 29815")
	clitest.ExpectText(t, once("--dry-run"), "No changes: no link is overloaded")

	clitest.ExpectText(t, withdraw("--dry-run"), "Withdrawing 2 routes takes 1 gNMI Set in 1 wave")
	clitest.ExpectText(t, withdraw(), "Withdrew 2 routes")
	clitest.ExpectText(t, withdraw("--json"), `{"changes":0,"applied":false}`)
	sorted := func(text string) []string { return slices.Sorted(strings.Lines(text)) }
	if last := lab.RoutesByOutsider(t); !slices.Equal(sorted(last), sorted(first)) {
		t.Errorf("at first:\n%s\nafter withdrawing:\n%s", first, last)
	}
}

// byRoutes are the flags for the plans of the first release.
var byRoutes = []string{"--steer", "routes", "--survive-failures=false", "--target-utilization", "0"}

func TestTheDefaultsReplaceUnsafeRoutesWithADetourThatCanBeSignedOff(t *testing.T) {
	t.Parallel()
	lab := clitest.StartLabProcess(t, "../../../examples/network.yaml")
	do := func(args ...string) string { return clitest.Binary(t, append(args, "--config", lab.Config)...) }
	clitest.ExpectText(t, do(append([]string{"run", "--once", "--mode", "auto"}, byRoutes...)...), "would make traffic loop", "Applied: ")
	clitest.ExpectText(t, do("run", "--once"), "to replace what a single failure would turn into a loop", "add detour to FRA (10.0.4.0/24)",
		"next hop AMS 100.64.0.", "LON > AMS > FRA", "worst single failure", "Dry run: nothing was sent")
	line := clitest.JSONLines[command.RunJSON](t, do("run", "--once", "--mode", "auto", "--json"))[0]
	if !line.Applied || line.After.PeakUtilization > 0.7 || len(line.Exposures) > 0 {
		t.Fatalf("%+v", line)
	}
	clitest.ExpectText(t, do("rollback", "--dry-run"), "detour at LON to FRA", "back to the baseline (now by LON-AMS")
	clitest.ExpectText(t, do("history", fmt.Sprint(line.Decision)), "worst failure", "path after")
	clitest.ExpectText(t, do("withdraw"), "Withdrew 1 detour")
}

func TestTheShippedPlannerSettlesALabAndWithdrawRestoresIt(t *testing.T) {
	t.Parallel()
	lab := clitest.StartLabProcess(t, "../../../examples/network.yaml")
	once := func(flags ...string) string {
		return clitest.Binary(t, append([]string{"run", "--config", lab.Config, "--once"}, slices.Concat(byRoutes, flags)...)...)
	}
	first := lab.RoutesByOutsider(t)
	clitest.ExpectText(t, once(), `to relieve link "LON-FRA"`, "Dry run: nothing was sent")
	if log := lab.Log(t); strings.Contains(log, " a Set") {
		t.Fatalf("a dry run sent a Set:\n%s", log)
	}

	line := clitest.JSONLines[command.RunJSON](t, once("--mode", "auto", "--json"))[0]
	at := slices.IndexFunc(line.Plan, func(c journal.Change) bool { return c.Node == "LON" && c.Kind == "route" })
	if !line.Applied || line.After.PeakUtilization > 0.8 || at < 0 || line.Plan[at].Why.Relieves == nil {
		t.Fatalf("%+v", line)
	}
	prefix := map[string]string{"AMS": "10.0.2.0/24", "PAR": "10.0.3.0/24", "FRA": "10.0.4.0/24", "MIL": "10.0.5.0/24"}[line.Plan[at].To]
	clitest.ExpectText(t, lab.RoutesByOutsider(t), prefix+"/config/set-tag, 29815", prefix+"/next-hops/next-hop/0/state/next-hop, 100.64.0.")
	for range 3 {
		clitest.ExpectText(t, once(), "No changes: ")
	}

	clitest.ExpectText(t, clitest.Binary(t, "withdraw", "--config", lab.Config), "Withdrew ")
	if last := lab.RoutesByOutsider(t); !slices.Equal(slices.Sorted(strings.Lines(last)), slices.Sorted(strings.Lines(first))) {
		t.Errorf("at first:\n%s\nafter withdrawing:\n%s", first, last)
	}
}

func TestQueueWeightsAreShownSetAndWithdrawn(t *testing.T) {
	t.Parallel()
	network := filepath.Join(t.TempDir(), "bursty.yaml")
	if err := twin.WriteFile(network, synth.Bursty(1, 0, 6, 8)); err != nil {
		t.Fatal(err)
	}
	lab := clitest.StartLabProcess(t, network)
	clitest.ExpectText(t, clitest.Binary(t, "run", "--config", lab.Config, "--once", "--show-sets"),
		" queue  classes ", `replace /qos/scheduler-policies/scheduler-policy[name="twinroute-29815_eth`, `/output/scheduler-policy`, "Dry run: ")
	clitest.ExpectText(t, clitest.Binary(t, "run", "--config", lab.Config, "--once", "--mode", "auto", "--json"), `"applied":true`, `"kind":"queues"`)
	clitest.ExpectText(t, clitest.Binary(t, "withdraw", "--config", lab.Config, "--show-sets"), "delete /qos/scheduler-policies/", "and the queue weights of ")
	clitest.ExpectText(t, clitest.Binary(t, "withdraw", "--config", lab.Config), "No device holds a detour, a route or a scheduler policy")
}

func TestRunOnceFailsWhenADeviceRefuses(t *testing.T) {
	t.Parallel()
	lab := clitest.StartLabProcess(t, clitest.Saved(t, "square.yaml", labtest.SquareFile), "--fail-sets", "A")
	out, err := clitest.TryCommand(t, run.NewCommand(clitest.SquareModels), "--config", lab.Config, "--once", "--mode", "auto", "--json")
	if line := clitest.JSONLines[command.RunJSON](t, out)[0]; err == nil || line.Applied || !strings.Contains(line.Error, `device "A" refused a Set`) {
		t.Errorf("%+v, %v", line, err)
	}
}
