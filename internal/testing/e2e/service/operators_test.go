package service

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/testing/clitest"
)

func TestOperatorsAreNamedAndAReloadRevokesTheirTokens(t *testing.T) {
	const onCall, grafana = "on-call-0123456789", "grafana-0123456789"
	const reader = "operators:\n- {name: grafana, token: " + grafana + ", read_only: true}\n"
	s := clitest.StartSite(t)
	file := clitest.Saved(t, "operators.yaml", reader+"- {name: on-call, token: "+onCall+"}\n")
	keys := "api: {operators_file: " + file + "}\n"
	s.Configure("approve", keys)
	s.Environment = append(s.Environment, "SUDO_USER=noc")
	d := s.Start("--mode", "approve")
	d.Await("a plan", clitest.IsWaiting)
	as := func(token string) *clitest.Site {
		return &clitest.Site{T: t, Source: []string{"--api", d.URL}, Environment: []string{"TWINROUTE_API_TOKEN=" + token}}
	}

	as(grafana).Refuses(`the token of "grafana" is read-only`, "approve", "1")
	as(onCall).Do("approve", "1")
	s.Do("pause")
	as(onCall).Do("rollback", "1")
	s.Refuses("is not waiting, but was rolled back by on-call", "approve", "1")
	clitest.ExpectText(t, s.Do("history"), "; rolled back by on-call; to ")
	clitest.ExpectText(t, s.Do("history", "1"), "(plan): rolled back by on-call.")
	clitest.ExpectText(t, as(grafana).Do("history"), "approved by on-call at 20", "noc (local) asked for it")
	clitest.ExpectText(t, s.Do("history", "1", "--json"), `"by": "on-call"`)

	// An operator's shell has their token where the controller's would have api.token.
	shellOf := func(token string) *clitest.Site {
		variable := "TWINROUTE_API_TOKEN_FILE=" + clitest.Saved(t, "own.token", token+"\n")
		return &clitest.Site{T: t, Lab: s.Lab, Environment: append(slices.Clone(s.Environment), variable)}
	}
	shell := shellOf(onCall)
	clitest.ExpectText(t, shell.Do("pause", "--json", "--api", d.URL), `"by": "on-call"`)
	clitest.ExpectText(t, shell.Do("pause", "--json"), `"by": "on-call"`)
	clitest.ExpectText(t, shellOf(grafana).Do("page"), "#token="+grafana)
	shellOf(grafana).Refuses("is read-only", "resume")
	clitest.ExpectText(t, shellOf("another-controllers").Do("pause", "--json"), `"by": "noc (local)"`)

	clitest.Succeed(t, os.WriteFile(file, []byte("operators: [{name: noc, token_env: NOC_TOKEN}]"), 0o600))
	s.Refuses("no variable", "config")
	d.Reload("approve", keys)
	d.Await("a refusal", func(status api.Status) bool { return strings.Contains(status.ReloadError, "no variable") })
	as(onCall).Do("status")

	clitest.Succeed(t, os.WriteFile(file, []byte(reader), 0o600))
	d.Reload("approve", keys)
	d.Logs("reloaded the config")
	d.Logs("mode (by --mode)")
	as(onCall).Refuses("the token is missing or wrong", "resume")
	d.Await("no need for a restart", func(status api.Status) bool { return len(status.RestartNeeded) == 0 && status.Paused })

	// With the controller gone, no command needs the operators' tokens.
	d.Stop()
	clitest.Succeed(t, os.Remove(file))
	clitest.ExpectText(t, s.Do("status"), "by noc (local) at 20")
	clitest.ExpectText(t, s.Do("resume", "--json"), `"by": "noc (local)"`)
	shell.Do("withdraw")
	clitest.ExpectText(t, shell.Do("history"), "0  no controller was running")
	s.Refuses("api.operators_file", "run")
}
