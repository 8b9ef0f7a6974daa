package deploy

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/twin"
)

var alertSpeed = flag.Int("alerts", 0, "run the alert rules in Prometheus, with their minutes divided by `N`; 1 takes 33 minutes")

// plight is a controller in one kind of trouble, beside a congested lab of its own.
type plight struct {
	// alerts must fire, and no others may.
	alerts []string
	config string
	// hidden sends the traffic another way than the devices' tables say.
	hidden bool
	cause  func(*labtest.Rig, *clitest.Service)
}

func plights(t *testing.T) map[string]plight {
	befall := func(faults simulated.Faults) func(*labtest.Rig, *clitest.Service) {
		return func(lab *labtest.Rig, controller *clitest.Service) {
			clitest.Succeed(t, lab.SetFaults("A", faults))
			controller.Do("resume")
		}
	}
	return map[string]plight{
		"healthy": {config: "mode: auto", cause: befall(simulated.Faults{})},
		"dead":    {alerts: []string{"HasNoLeader"}, cause: func(_ *labtest.Rig, c *clitest.Service) { c.Kill() }},
		"idle":    {alerts: []string{"HasStalled"}, config: "interval: 1h"},
		"full": {alerts: []string{"JournalIsFailing", "CyclesFail"}, cause: func(_ *labtest.Rig, c *clitest.Service) {
			clitest.Succeed(t, unix.Prlimit(c.PID(), unix.RLIMIT_FSIZE, new(unix.Rlimit), nil))
		}},
		"withdrawn": {alerts: []string{"HasWithdrawn"}, cause: func(_ *labtest.Rig, c *clitest.Service) { c.Do("withdraw") }},
		"harmed": {
			alerts: []string{"RolledBack", "HasWithdrawn"}, config: "mode: auto\nverify: {max_rollbacks: 1}",
			cause: befall(simulated.Faults{Split: []int32{1, 63}}),
		},
		"refused": {alerts: []string{"CyclesFail"}, config: "mode: auto", cause: befall(simulated.Faults{FailSets: true})},
		"silent": {alerts: []string{"DeviceIsSilent"}, cause: func(lab *labtest.Rig, _ *clitest.Service) {
			clitest.Succeed(t, lab.SetManagement("C", simulated.Refusing))
		}},
		"misled":   {alerts: []string{"DistrustsItsTwin", "ForecastIsOff"}, hidden: true},
		"mistyped": {alerts: []string{"ReloadFailed"}, cause: func(_ *labtest.Rig, c *clitest.Service) { c.Reload("", "moed: auto") }},
		"waiting": {
			alerts: []string{"PlanAwaitsApproval"}, config: "mode: approve",
			cause: func(_ *labtest.Rig, c *clitest.Service) { c.Do("resume") },
		},
	}
}

// start leaves the controller paused where it could change something, so that Prometheus sees its counters before they rise.
func (p plight) start(t *testing.T, interval time.Duration) (*labtest.Rig, *clitest.Service) {
	network := labtest.Square()
	// So that all of A's traffic by C is worse than none.
	network.Flows[1].Rate = 3e8
	if p.hidden {
		way := func(links ...string) twin.Path {
			return twin.Path{Share: 0.5, Links: []twin.LinkID{labtest.Link(network, links[0]), labtest.Link(network, links[1])}}
		}
		network.Flows[0].Paths = []twin.Path{way("A-B", "B-D"), way("A-C", "C-D")}
	}
	sampling := interval / 3
	lab := clitest.RunningLab(t, network, simulated.Options{Packets: 20_000, Step: sampling})
	config := "version: 1\ngnmi: {plaintext: true}\n" + p.config + "\ndevices:\n"
	for _, device := range lab.Lab.Devices() {
		config += fmt.Sprintf("  - {node: %s, address: %q}\n", device.Node, device.Address)
	}
	if !strings.Contains(config, "interval:") {
		config += fmt.Sprintf("interval: %v\n", interval)
	}
	site := &clitest.Site{
		T: t, Lab: clitest.LabProcess{Config: clitest.Saved(t, "twinroute.yaml", config)},
		Environment: []string{"TWINROUTE_API_LISTEN=127.0.0.1:0", fmt.Sprint("TWINROUTE_TELEMETRY_SAMPLE_INTERVAL=", sampling)},
	}
	if strings.Contains(p.config, "mode:") {
		site.Do("run", "--once", "--dry-run")
		site.Do("pause")
	}
	controller := site.Start()
	controller.Await("a cycle", func(s api.Status) bool { return !s.LastCycle.IsZero() })
	return lab, controller
}

// TestEachAlertFiresOnlyForItsCause loads the rules into the prometheus on the PATH, and runs the dashboard's queries there too:
//
//	go test ./internal/testing/e2e/deploy -v -run Alert -alerts 1 -timeout 1h
//
// With -alerts 20 it is quicker, but needs an idle machine.
func TestEachAlertFiresOnlyForItsCause(t *testing.T) {
	if *alertSpeed <= 0 {
		t.Skip("run with -alerts 20, and prometheus on the PATH")
	}
	speed, all := time.Duration(*alertSpeed), plights(t)
	labs, controllers := make(map[string]*labtest.Rig), make(map[string]*clitest.Service)
	for job, p := range all {
		labs[job], controllers[job] = p.start(t, 30*time.Second/speed)
	}
	rules := clitest.RepositoryFile(t, "deploy/alerts.yaml")
	prometheus := startPrometheus(t, quickened(rules, *alertSpeed), 15*time.Second/speed, controllers)
	var want []string
	for job, p := range all {
		if p.cause != nil {
			p.cause(labs[job], controllers[job])
		}
		for _, alert := range p.alerts {
			want = append(want, "Twinroute"+alert+" for "+job)
		}
	}
	for _, rule := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		if !strings.Contains(strings.Join(want, " "), rule[1]+" ") {
			t.Errorf("nothing here causes %s", rule[1])
		}
	}

	time.Sleep(5 * time.Minute / speed)
	checkDashboard(t, prometheus, "healthy")
	time.Sleep(27*time.Minute/speed + 5*time.Second)
	fired := make(map[string]bool)
	for _, alert := range prometheus.query(`last_over_time(ALERTS{alertstate="firing"}[1d])`) {
		fired[alert.Metric["alertname"]+" for "+alert.Metric["job"]] = true
	}
	slices.Sort(want)
	got := slices.Sorted(maps.Keys(fired))
	t.Log("these fired:", got)
	if !slices.Equal(got, want) {
		t.Error("want", want)
	}
}

// checkDashboard requires a figure from each query, for a controller that has applied a plan and judged it.
func checkDashboard(t *testing.T, p prometheus, job string) {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	clitest.Succeed(t, json.Unmarshal([]byte(clitest.RepositoryFile(t, "deploy/dashboard.json")), &dashboard))
	known := map[string]string{"Leaders": "1", "Paused or withdrawn": "0", "Plans waiting": "0", "Detours and routes installed": "1", "Silent devices": "0"}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			found := p.query(quickened(strings.ReplaceAll(target.Expr, "$job", job), *alertSpeed))
			t.Log(panel.Title, found)
			if len(found) == 0 || found[0].Value[1] == "NaN" {
				t.Errorf("%s: %s gives no figure", panel.Title, target.Expr)
			} else if want, ok := known[panel.Title]; ok && found[0].Value[1] != want {
				t.Errorf("%s: want %s", panel.Title, want)
			}
		}
	}
}
