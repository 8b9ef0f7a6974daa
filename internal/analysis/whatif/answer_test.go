package whatif

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/trend"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

func TestALostNodesTrafficStandsBesideTheFigures(t *testing.T) {
	answer := ask(t, square(""), Scenario{FailNodes: []string{"A"}})
	if now, after := answer.Now, answer.WithPlan; now.Own != 0 || now.Traffic != 7e8 || after.Own != 6e8 || after.Traffic != 1e8 {
		t.Errorf("now %v and %v, afterwards %v and %v", now.Own, now.Traffic, after.Own, after.Traffic)
	}
	var out bytes.Buffer
	if err := answer.Write(&out, report.FormatTable); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`\nloss .*\nlost with the node +0 bit/s +600 Mbit/s +600 Mbit/s\n`).Match(out.Bytes()) {
		t.Error(&out)
	}
	ranking := must(newAsker().RankDuring(t.Context(), square(""), Scenario{FailNodes: []string{"A"}, Scale: 12}, nil))
	if ranking.Own != 72e8 || ranking.Harm != 2e8 || ranking.BusiestLink != "C-D" {
		t.Errorf("with nothing else failed: %v lost, and %v of harm on %s", ranking.Own, ranking.Harm, ranking.BusiestLink)
	}
}

func TestTheWorstFailureOfAScenarioIsOneThatIsLeft(t *testing.T) {
	answer := ask(t, square(""), Scenario{FailNodes: []string{"B"}})
	if now := answer.Now.WorstFailure; now != (twin.WorstFailure{Kind: "link", Name: "A-B", PeakUtilization: 0.7}) {
		t.Errorf("now: %+v", now)
	}
	// A-C-D is all that is left, so each failure only cuts traffic off. That of A-C leaves C's own.
	if next := answer.WithoutPlan.WorstFailure; next != (twin.WorstFailure{Kind: "link", Name: "A-C", PeakUtilization: 0.1}) {
		t.Errorf("without B: %+v", next)
	}
}

func TestANewLinkMayJoinNamesWithCommas(t *testing.T) {
	if link := must(ParseNewLink(`"Washington, DC", B,10G`)); link != (NewLink{"Washington, DC", "B", 1e10}) {
		t.Errorf("%+v", link)
	}
	if link, err := ParseNewLink("A,B,1,5G"); !errors.Is(err, ErrScenario) {
		t.Errorf("%+v, %v", link, err)
	}
}

func TestSafeHoursAheadCoverOnlyWhatWasSeen(t *testing.T) {
	start, memory := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), new(trend.Memory)
	s := square("")
	ahead := func(from, until time.Duration) (*Hours, error) {
		for into := from; into <= until; into += 15 * time.Minute {
			s.Time = start.Add(into)
			memory.Observe(s)
		}
		at := func(when time.Time) (*twin.Snapshot, error) { return memory.At(s, when) }
		return Asker{}.SafeHoursAhead(t.Context(), s, at, Scenario{CostOutLinks: []string{"A-B"}}, Safety{Target: 0.8})
	}
	if hours, err := ahead(0, 2*time.Hour); !errors.Is(err, trend.ErrUnknown) {
		t.Errorf("after two hours: %+v, %v", hours, err)
	}
	// It is 15:00. Tomorrow is known from midnight until 15:45, since a time may lean on the hour before it.
	hours := must(ahead(2*time.Hour+15*time.Minute, 15*time.Hour))
	if len(hours.Windows) != 1 || !hours.Windows[0].Start.Equal(start.Add(24*time.Hour)) || len(hours.Hours) != 15 {
		t.Errorf("after 15 hours: %d hours, with the windows %+v", len(hours.Hours), hours.Windows)
	}
	if !says(hours.Warnings, "9 of the 24 hours") || slices.ContainsFunc(hours.Hours, func(h Hour) bool { return h.BusiestLink != "C-D" }) {
		t.Errorf("%q, %+v", hours.Warnings, hours.Hours)
	}
}
