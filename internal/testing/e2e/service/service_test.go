package service

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/etcdtest"
	"github.com/twinroute/twinroute/twin"
)

func storePath(s *clitest.Site) string {
	s.Helper()
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(s.Lab.Config), "*.db"))
	if len(paths) != 1 {
		s.Fatal("want one store, got", paths)
	}
	return paths[0]
}

func TestFromDryRunToApproveToAutoByReloads(t *testing.T) {
	s := clitest.StartSite(t)
	d := s.Start()
	d.Prints("Decision 1 (plan): proposed")
	clitest.ExpectText(t, d.Get("/readyz"), "ok")
	clitest.ExpectText(t, s.Do("status"), "running", "dry-run", "4 of 4 streaming")
	s.Refuses("not waiting, but proposed", "approve", "1")

	d.Reload("auto", "guards: {canary: [E]}\n")
	d.Await("the refusal", func(status api.Status) bool { return status.ReloadError != "" && status.Mode == "dry-run" })
	clitest.ExpectText(t, s.Do("status"), `guards.canary: no node "E"`)

	d.Reload("auto", "guards: {freeze: [2000-01-01T00:00:00Z/2200-01-01T00:00:00Z]}\nroutes: {tag: 5}\n")
	d.Prints("refused by the guard freeze")
	clitest.ExpectText(t, s.Do("status"), "needs a restart routes.tag\n")

	d.Reload("approve", "")
	first := fmt.Sprint(d.Await("a plan", clitest.IsWaiting).Waiting)
	d.Prints(`"twinroute approve ` + first)
	clitest.ExpectText(t, s.Do("reject", first), "rejected")
	second := fmt.Sprint(d.Await("another plan", clitest.IsWaiting).Waiting)
	waited := d.Await("its status", clitest.IsWaiting).Cycles
	d.Await("two cycles", func(status api.Status) bool { return status.Cycles > waited+1 })
	if s.Sets() > 0 {
		t.Fatal("a Set was sent before any approval")
	} else if logged := strings.Count(s.Read(d.Stderr), "id="+second+" kind=plan outcome=waiting"); logged != 1 {
		t.Errorf("the plan that waits was logged %d times", logged)
	}
	clitest.ExpectText(t, s.Do("approve", second, "--json"), `"outcome": "applied"`)
	d.Prints("Decision " + second + " (plan): verified")
	clitest.ExpectText(t, s.Do("history", "--replay", second), "at A to D: ", "measured after", "the same changes")
	then := filepath.Join(t.TempDir(), "then.yaml")
	s.Do("history", second, "--snapshot", then)
	if snapshot, err := twin.ReadFile(then); err != nil || len(snapshot.Detours) != 0 || len(snapshot.Flows) == 0 {
		t.Errorf("%+v, %v", snapshot, err)
	}
	clitest.ExpectText(t, s.Do("rollback"), "(rollback): applied", "at A to D: the baseline, was ")

	d.Reload("auto", "")
	d.Await("detours", func(status api.Status) bool { return status.Detours > 0 && status.RestartNeeded == nil })
	clitest.ExpectText(t, s.Do("withdraw"), "Withdrew everything")
	sent, withdrawn := s.Sets(), d.Await("the withdrawal", func(status api.Status) bool { return status.Withdrawn != "" })
	d.Await("two cycles", func(status api.Status) bool { return status.Cycles > withdrawn.Cycles+1 })
	if s.Sets() != sent {
		t.Error("the controller went on after the withdrawal")
	}
	page := d.Get("/metrics")
	clitest.ExpectText(t, page, "twinroute_withdrawn 1", "twinroute_leader 1", `twinroute_rollbacks_total{cause="operator"} 1`,
		`twinroute_decisions_total{kind="plan",outcome="rejected"} 1`, `twinroute_device_up{node="A"} 1`, "twinroute_predicted_peak_utilization 1.")
	checkMetricsInUse(t, page)
	s.Do("resume")
	d.Await("detours again", func(status api.Status) bool { return status.Detours > 0 })

	d.Stop()
	clitest.ExpectText(t, s.Do("status"), "not running")
	clitest.ExpectText(t, s.Do("history"), "proposed", "guard freeze", "rejected", "rolled-back", "withdrawal", "resume")
}

func TestOrdersWithNoControllerRunning(t *testing.T) {
	s := clitest.StartSite(t)
	clitest.ExpectText(t, s.Do("history", "--json"), `"decisions": []`)
	s.Refuses("no such decision", "history", "7")
	s.Refuses("a whole number from 1", "approve", "last")
	clitest.ExpectText(t, s.Do("run", "--once", "--mode", "approve", "--json"), `"applied":false`, `"decision":1,"kind":"plan","outcome":"waiting"`)
	s.Do("pause")
	s.Refuses("goes on waiting", "approve", "1")
	s.Do("resume")
	clitest.ExpectText(t, s.Do("approve", "1"), "applied")
	clitest.ExpectText(t, s.Do("history", "--replay", "1", "--json"), `"same": true`)
	clitest.ExpectText(t, s.Do("withdraw"), "Withdrew ")
	clitest.ExpectText(t, s.Do("history"), "withdrawal")
	// Counters from before the withdrawal rightly hold a plan back.
	s.Until("a plan to be applied", func() bool {
		line := s.Do("run", "--once", "--mode", "auto", "--json")
		return strings.Contains(line, `"applied":true`) && strings.Contains(line, `"kind":"plan"`)
	})

	if err := os.WriteFile(storePath(s), []byte(strings.Repeat("damaged ", 4096)), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Refuses("damaged", "run", "--once", "--mode", "auto")
	clitest.ExpectText(t, s.Do("run", "--once"), "keeps its journal in memory")
	clitest.ExpectText(t, s.Do("withdraw"), "the withdrawal is not recorded", "Withdrew ")
	clitest.ExpectText(t, s.Do("withdraw", "--dry-run"), "No device holds a detour, a route")
}

func TestAStopFinishesTheRolloutAndADryRunIsLetInBeside(t *testing.T) {
	s := clitest.StartSite(t, "--program-delay", "2s")
	d := s.Start("--mode", "auto")
	s.Until("a Set", func() bool { return s.Sets() > 0 })
	d.Stop()
	var history api.History
	if err := json.Unmarshal([]byte(s.Do("history", "--json")), &history); err != nil || len(history.Decisions) != 1 || history.Decisions[0].Outcome != controller.Applied {
		t.Fatalf("%v in %s", err, &s.Seen)
	}

	s.Start("--mode", "approve")
	guest := s.Start()
	guest.Prints("Cycle 1")
	guest.Reload("auto", "")
	guest.Logs("needs the store")
	guest.Stop()
	clitest.ExpectText(t, s.Do("status"), "approve")
}

func TestAFollowerSaysWhoLeadsAndCommandsFindTheLeader(t *testing.T) {
	s := clitest.StartSite(t)
	s.Configure("approve", "")
	s.Environment = append(s.Environment, "TWINROUTE_STORE_ETCD_ENDPOINTS=http://"+etcdtest.Start(t, "http").Address, "TWINROUTE_API_TOKEN=shared")
	shared := s.Environment
	s.Environment = slices.Concat(shared, []string{"TWINROUTE_STORE_REPLICA=one"})
	one := s.Start()
	id := fmt.Sprint(one.Await("a plan", clitest.IsWaiting).Waiting)
	s.Environment = slices.Concat(shared, []string{"TWINROUTE_STORE_REPLICA=two"})
	two := s.Start()
	two.Await("the leader's name", func(status api.Status) bool {
		return status.Role == api.Follower && status.Leader == "one" && status.Ready
	})
	// The refusal is the leader's.
	s.Refuses("no such decision: 99", "approve", "99", "--api", two.URL)
	s.Refuses("give the plan's id", "rollback", "--dry-run", "--api", two.URL)
	clitest.ExpectText(t, s.Do("history", "--api", two.URL), "waiting")
	for verb, variable := range map[string]string{"status": "TWINROUTE_API_TOKEN=", "resume": "TWINROUTE_API_TOKEN_FILE=" + clitest.Saved(t, "token", "shared\r\n")} {
		bare := exec.CommandContext(t.Context(), "twinroute", verb, "--api", one.URL)
		bare.Env = append(os.Environ(), variable)
		if out, err := bare.CombinedOutput(); err != nil {
			t.Errorf("%s with no config: %v: %s", verb, err, out)
		}
	}
	clitest.ExpectText(t, s.Do("status"), `replica "one" leads`)
	s.Do("pause", "--api", two.URL)
	clitest.ExpectText(t, s.Do("status"), "by api.token at ")
	s.Do("resume")

	// A copy of the config stands for another machine.
	elsewhere := &clitest.Site{T: t, Lab: s.Lab, Environment: shared}
	elsewhere.Lab.Config = clitest.Saved(t, "lab.yaml", s.Read(s.Lab.Config))
	clitest.ExpectText(t, elsewhere.Do("status"), `not running here; replica "one" leads`)
	elsewhere.Refuses(`another replica leads: "one"`, "withdraw")
	clitest.ExpectText(t, elsewhere.Do("run", "--once", "--dry-run"), "Dry run")

	s.Environment = shared
	one.Stop()
	two.Await("the handover", func(status api.Status) bool { return status.Role == api.Leader })
	clitest.ExpectText(t, s.Do("approve", id), "applied")
	two.Stop()
	clitest.ExpectText(t, s.Do("withdraw"), "Withdrew ")
}

func TestNoPasswordOrTokenIsShownOrStored(t *testing.T) {
	const marker = "s3cr3t"
	s := clitest.StartSite(t, "--fail-sets", "A")
	s.Environment = append(s.Environment, "TWINROUTE_GNMI_USERNAME=operator", "TWINROUTE_GNMI_PASSWORD="+marker+"-gnmi")
	logging := "log: {format: json, level: debug}\n"
	s.Configure("auto", logging+"api: {token: "+marker+"-api}\n")
	d := s.Start("--json", "--show-sets")
	d.Prints(`"outcome":"failed"`)
	s.Do("pause")
	s.Do("status")
	s.Do("history", "--replay", "1", "--json")
	s.Do("config")
	s.Refuses("no login", "status", "--api", "http://operator:"+marker+"@127.0.0.1:1")
	if out, err := s.Try("status", "--api", d.URL+"/#token="+marker); err == nil || strings.Contains(out, marker) || !strings.Contains(out, "TWINROUTE_API_TOKEN") {
		t.Errorf("with the page's link as --api: %v: %s", err, out)
	}

	d.Reload("auto", logging+"api: {token: \""+marker+" with a space\"}\n")
	d.Logs("the old one stays in force")
	refused := d.Get("/api/v1/status")
	d.Reload("auto", logging+"api: {token: "+marker+"-other}\n")
	d.Logs("reloaded the config")
	s.Configure("auto", logging+"api: {token: "+marker+"-api}\n")
	s.Refuses("the token is missing or wrong; give the controller's as api.token", "resume", "--api", d.URL)

	shown := map[string]string{"a refused reload": refused, "the contact file": s.Read(storePath(s) + ".api")}
	for _, path := range []string{"/metrics", "/api/v1/status", "/api/v1/history", "/api/v1/decisions/1", "/api/v1/decisions/1/snapshot", "/api/v1/decisions/1/replay"} {
		if shown[path] = d.Get(path); strings.HasPrefix(shown[path], `{"error"`) {
			t.Errorf("%s: %s", path, shown[path])
		}
	}
	d.Stop()
	shown["the log"], shown["the cycles"], shown["the journal"] = s.Read(d.Stderr), s.Read(d.Stdout), s.Read(storePath(s))
	clitest.JSONLines[struct{ Level, Msg string }](t, shown["the log"])

	s.Configure("auto", logging)
	d = s.Start()
	var made struct{ Token string }
	if err := json.Unmarshal([]byte(s.Read(storePath(s)+".api")), &made); err != nil || len(made.Token) < 20 {
		t.Fatal("no token was made:", err)
	}
	s.Do("resume")
	shown["the second status"] = d.Get("/api/v1/status")
	d.Stop()
	shown["the second log"], shown["the second journal"], shown["the commands"] = s.Read(d.Stderr), s.Read(storePath(s)), s.Seen.String()
	for where, text := range shown {
		if text == "" || strings.Contains(text, marker) || strings.Contains(text, made.Token) {
			t.Errorf("%s is empty, or has a secret", where)
		}
	}
}
