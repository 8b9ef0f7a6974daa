package service

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/testing/clitest"
)

func TestWhatIfAsksARunningControllerAndTouchesNoDevice(t *testing.T) {
	s := clitest.StartSite(t)
	s.Refuses("no controller is running", "whatif")
	d := s.Start()
	path := filepath.Join(t.TempDir(), "answer.json")
	var answer whatif.Answer
	s.Until("a twin with traffic", func() bool {
		if _, err := s.Try("whatif", "--fail-link", "B-D", "-o", path); err != nil {
			return false
		}
		text, err := os.ReadFile(path)
		return err == nil && json.Unmarshal(text, &answer) == nil && answer.Now.PeakUtilization > 1
	})
	if o := answer.WithoutPlan; o.Unrouted != 0 || !slices.Contains(o.Links, whatif.Link{Name: "D-B"}) || !slices.Contains(o.Links, whatif.Link{Name: "A-B", Up: true}) {
		t.Errorf("without B-D: %+v", o)
	}
	if out := s.Do("whatif", "--api", d.URL); !strings.Contains(out, "8 single failures") {
		t.Errorf("the ranking: %s", out)
	}
	if out := s.Do("whatif", "--fail-link", "B-D", "--demands-at", "next"); !strings.Contains(out, "is forecast for the next cycle") {
		t.Errorf("the next cycle: %s", out)
	}
	s.Refuses("is too far ahead", "whatif", "--api", d.URL, "--demands-at", "2199-01-01T00:00:00Z")
	if s.Sets() != 0 {
		t.Error("a device was changed")
	}
}
