package report

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

func explainedPlan(t *testing.T) (*twin.Snapshot, *twin.Plan) {
	s, plan := plannedNetwork(t)
	s.Nodes[1].Name, s.Flows = "B\x1b", []twin.Flow{{From: 0, To: 2, Class: 2}, {From: 1, To: 2, Class: 1}}
	gain := []twin.FlowEffect{{Flow: 0, Before: twin.FlowForecast{Loss: 1}, After: twin.FlowForecast{Delivered: true, Delay: 0.004}}}
	lose := []twin.FlowEffect{{Flow: 1, Before: twin.FlowForecast{Delivered: true, Delay: 0.001}, After: twin.FlowForecast{Delivered: true, Delay: 0.002, Loss: 0.01}}}
	for i := range plan.Routes {
		plan.Routes[i].Why = twin.Why{Relieves: &twin.Relief{Link: 0, Before: 1.2, After: 0.8}, Gain: gain}
	}
	plan.Queues[0].Why = twin.Why{Gain: gain, Lose: lose}
	plan.Exposures = slices.Repeat([]twin.Exposure{{Link: 2, Destinations: []twin.NodeID{0, 1, 2, 0, 1, 2}}}, 7)
	return s, plan
}

func TestReasonsNameEachLinkAndFlowOnceAndExposuresAreCapped(t *testing.T) {
	s, plan := explainedPlan(t)
	var out strings.Builder
	if err := Plan(&out, s, plan); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`
  route  to  next hop  link  before          after           relieves
  add    C   C         A-C    100% baseline  66.7% weight 2  A-C
`, `
  link  utilisation  flow                              delay         loss
  A-C   120% -> 80%  A to C, bulk               gains  n/a -> 4 ms   100% -> 0%
  B-C                the classes share it anew
                     B\x1b to C, video          loses  1 ms -> 2 ms  0% -> 1%

`, `
7 single failures would make traffic loop until it is repaired
  if this fails, both ways  traffic loops to
` + strings.Repeat(`  B-C                       A, B\x1b, C, A, B\x1b and 1 more
`, 5) + "  and 2 more; --json lists all\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no%s\nin\n%s", want, &out)
		}
	}
}

func TestALinkWithNoFlowThatGainsSaysWhatIsWon(t *testing.T) {
	for want, relief := range map[string]twin.Relief{
		"the overload ends": {Before: 1.08, After: 0.92, Failure: "node B"}, "the overload shrinks": {Before: 1.3, After: 1.1},
		"the link is emptied": {Before: 0.5}, "more headroom": {Before: 0.8, After: 0.6},
		"room for other traffic": {Before: 0.3, After: 0.7},
	} {
		s, plan := explainedPlan(t)
		plan.Routes[0].Why = twin.Why{Relieves: &relief, Lose: plan.Queues[0].Why.Lose}
		plan.Routes, plan.Queues = plan.Routes[:1], nil
		var out strings.Builder
		if err := Plan(&out, s, plan); err != nil || !regexp.MustCompile(`% +`+want+`\n.* loses `).MatchString(out.String()) {
			t.Errorf("%v: no %q in\n%s", err, want, &out)
		}
	}
}

func TestJSONHasEveryReasonAndExposure(t *testing.T) {
	s, plan := explainedPlan(t)
	var out, first strings.Builder
	var decoded planJSON
	if err := PlanJSON(&out, s, plan); err != nil || json.Unmarshal([]byte(out.String()), &decoded) != nil {
		t.Fatal(err, &out)
	}
	if len(decoded.Exposures) != 7 || len(decoded.Exposures[6].Destinations) != 6 || decoded.Changes[2].Why.Lose[0].From != "B\x1b" {
		t.Error(&out)
	}
	wantJSON(t, JSON(&first, decoded.Changes[0].Why), &first, `{"relieves": {"link": "A-C", "utilization_before": 1.2, "utilization_after": 0.8},
		"gain": [{"from": "A", "to": "C", "class": "bulk", "before": {"delay_s": null, "loss": 1}, "after": {"delay_s": 0.004, "loss": 0}}]}`)
}
