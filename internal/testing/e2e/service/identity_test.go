package service

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/labtest"
)

func TestTwoConfigsInOneFolderNeverShareAJournal(t *testing.T) {
	s := clitest.StartSite(t)
	write(t, s.Lab.Config, storeKey.ReplaceAllString(s.Read(s.Lab.Config), ""))
	s.Do("run", "--once", "--mode", "auto")
	history := s.Do("history")

	other := &clitest.Site{T: t, Lab: clitest.StartLabProcess(t, clitest.Saved(t, "square.yaml", labtest.SquareFile))}
	text := storeKey.ReplaceAllString(s.Read(other.Lab.Config), "")
	other.Lab.Config = filepath.Join(filepath.Dir(s.Lab.Config), "other.yaml")
	write(t, other.Lab.Config, text)

	sets := s.Sets()
	for _, command := range []string{"run --once --mode approve", "run --once --mode auto", "rollback", "pause", "history"} {
		other.Refuses("it belongs to another network, that of "+s.Lab.Config, strings.Fields(command)...)
	}
	clitest.ExpectText(t, other.Do("withdraw"), "not recorded", "No device holds a detour, a route")
	if s.Sets() != sets || other.Sets() != 0 || s.Do("history") != history {
		t.Errorf("%d Sets to the first lab and %d to the other, and the history is:\n%s", s.Sets()-sets, other.Sets(), s.Do("history"))
	}

	write(t, other.Lab.Config, text+"store: {path: other.db}\n")
	clitest.ExpectText(t, other.Do("run", "--once", "--mode", "auto"), "applied")
}

func TestAnotherDeviceAtANodesAddressIsNoticedAfterARestart(t *testing.T) {
	s := clitest.StartSite(t)
	s.Do("run", "--once", "--mode", "auto")

	// Only the journal can tell that X is not A, since no node has that name.
	renamed := regexp.MustCompile(`\bA\b`).ReplaceAllString(labtest.SquareFile, "X")
	other := &clitest.Site{T: t, Lab: clitest.StartLabProcess(t, clitest.Saved(t, "square.yaml", renamed))}
	firstAddress := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString
	good := s.Read(s.Lab.Config)
	write(t, s.Lab.Config, strings.Replace(good, firstAddress(good), firstAddress(s.Read(other.Lab.Config)), 1))

	out, _ := s.Try("withdraw")
	clitest.ExpectText(t, out, "as before")
	s.Refuses("as before", "check")
	d := s.Start("--mode", "auto")
	d.Await("the stranger", func(status api.Status) bool { return slices.Equal(status.Unreachable, []string{"A"}) })
	clitest.ExpectText(t, s.Do("status"), "unreachable", `"X"`, "as before")
	s.Refuses("as before", "check")
	if other.Sets() != 0 {
		t.Errorf("the other device got %d Sets", other.Sets())
	}
}
