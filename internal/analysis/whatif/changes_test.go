package whatif

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/twin"
)

// peering is the ring A-B-P-C, where P peers with the world and Q, behind C, is a second exit. Traffic goes by B.
func peering(more string) *twin.Snapshot {
	text := "version: 1\nnodes: [{name: A}, {name: B}, {name: C}, {name: P}, {name: Q}]\nlinks:\n"
	for _, link := range [][3]string{
		{"A", "B", "metric: 10, members: 4"}, {"B", "P", "metric: 10, risks: [duct]"}, {"A", "C", "metric: 20"},
		{"C", "P", "metric: 20, risks: [duct]"}, {"C", "Q", "metric: 20"},
	} {
		const line = "  - {name: %[1]s-%[2]s, from: %[1]s, to: %[2]s, capacity_bps: 1e9, %[3]s}\n"
		text += fmt.Sprintf(line, link[0], link[1], link[2]) + fmt.Sprintf(line, link[1], link[0], link[2])
	}
	return must(twin.Decode("peering.yaml", []byte(text+"flows:\n  - {from: A, to: P, rate_bps: 6e8, exits: [Q]}\n"+more)))
}

func TestEachChangeMovesTheLoadsAsTheIGPWould(t *testing.T) {
	const fromB = "  - {from: B, to: P, rate_bps: 1e8}\n"
	const stated = "baseline: [{node: A, to: P, next_hops: [{link: A-B}]}]\n"
	for name, c := range map[string]struct {
		more     string
		scenario Scenario
		want     map[string]float64
		warning  string
	}{
		"member":        {"", Scenario{FailMembers: []string{"B-A"}}, map[string]float64{"A-B": 0.8}, ""},
		"two members":   {"", Scenario{FailMembers: []string{"A-B", "B-A"}}, map[string]float64{"A-B": 1.2}, ""},
		"all members":   {"", Scenario{FailMembers: slices.Repeat([]string{"A-B"}, 4)}, map[string]float64{"A-B": 0, "A-C": 0.6}, ""},
		"risk":          {"", Scenario{FailRisks: []string{"duct"}}, map[string]float64{"C-Q": 0.6}, `600 Mbit/s to node "P" leaves by other`},
		"egress":        {fromB, Scenario{FailNodes: []string{"P"}}, map[string]float64{"C-Q": 0.6}, `100 Mbit/s from and to node "P" is lost`},
		"link costed":   {"", Scenario{CostOutLinks: []string{"B-A"}}, map[string]float64{"A-B": 0, "C-P": 0.6}, ""},
		"node costed":   {fromB, Scenario{CostOutLinks: []string{"B"}}, map[string]float64{"B-P": 0.1, "C-P": 0.6}, ""},
		"stated":        {stated, Scenario{CostOutNodes: []string{"B"}}, map[string]float64{"A-B": 0}, `the baseline to node "P"`},
		"tie":           {"", Scenario{Metrics: []Metric{{"P-B", 30}}}, map[string]float64{"A-B": 0.3, "A-C": 0.3}, ""},
		"parallel link": {"", Scenario{AddLinks: []NewLink{{"B", "A", 2e9}}}, map[string]float64{"A-B": 0.3, "A-B-2": 0.15}, "metric 10"},
		"new link":      {"", Scenario{AddLinks: []NewLink{{"A", "P", 1e9}}}, map[string]float64{"A-B": 0.3, "A-P": 0.3}, "metric 20"},
		"the only way": {
			"", Scenario{CostOutLinks: []string{"A-B"}, FailLinks: []string{"A-C"}},
			map[string]float64{"A-B": 0.6}, `link "A-B" is costed out and still carries 600 Mbit/s`,
		},
		"a mix": {
			"", Scenario{
				AddLinks: []NewLink{{"B", "Q", 1e9}}, Metrics: []Metric{{"Q-B", 5}}, FailNodes: []string{"P"}, Scale: 0.5,
				Capacities: []Capacity{{"A-B", 2e9}}, FailMembers: []string{"A-B"},
			},
			map[string]float64{"A-B": 0.2, "B-Q": 0.3}, "metric 5",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := peering(c.more)
			a := ask(t, s, c.scenario)
			carries(t, a.Now, map[string]float64{"A-B": 0.6})
			carries(t, a.WithoutPlan, c.want)
			if a.WithoutPlan.Unrouted != 0 || c.warning != "" && !says(a.Warnings, c.warning) || !reflect.DeepEqual(s, peering(c.more)) {
				t.Errorf("%v is unrouted, with warnings %q", a.WithoutPlan.Unrouted, a.Warnings)
			}
			if r := must(newAsker().RankDuring(t.Context(), s, c.scenario, nil)); !near(r.Now.PeakUtilization, a.WithoutPlan.PeakUtilization) {
				t.Errorf("the ranking starts from a peak of %g", r.Now.PeakUtilization)
			}
		})
	}
}

func TestNoPlanSteersOntoWhatIsCostedOut(t *testing.T) {
	for _, scenario := range []Scenario{{CostOutLinks: []string{"A-B"}, Scale: 2}, {CostOutNodes: []string{"B"}, Scale: 2}} {
		carries(t, ask(t, peering(""), scenario).WithPlan, map[string]float64{"A-B": 0, "A-C": 1.2})
	}
}

func TestTheRankingNamesBusiestLinksAndWorstCases(t *testing.T) {
	r := must(newAsker().Rank(t.Context(), peering(""), nil))
	if f := r.Failures[0]; len(r.Failures) != 5+5+1+1 || f.Kind != failure.Member || f.BusiestLink != "A-B" || !near(f.PeakUtilization, 0.8) {
		t.Errorf("ranked %+v", r.Failures)
	}
	var got []string
	for _, l := range r.Links[:5] {
		got = append(got, fmt.Sprint(l.Name, " ", percent(l.WorstUtilization), " ", l.WorstFailure))
	}
	want := []string{"A-B 80% member A-B", "B-P 60% link A-C", "A-C 60% link A-B", "C-P 60% link A-B", "C-Q 60% node P"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheNextFailureIsRankedDuringWork(t *testing.T) {
	harmOf := func(scenario Scenario, name string) twin.BitsPerSecond {
		r := must(newAsker().RankDuring(t.Context(), peering(""), scenario, nil))
		return r.Failures[slices.IndexFunc(r.Failures, func(f Failure) bool { return f.Name == name })].Harm
	}
	if costed, cut := harmOf(Scenario{CostOutLinks: []string{"A-B"}}, "A-C"), harmOf(Scenario{FailLinks: []string{"A-B"}}, "A-C"); costed != 0 || cut != 6e8 {
		t.Errorf("the harm is %v with the other way costed out, and %v with it down", costed, cut)
	}
	if harm := harmOf(Scenario{FailNodes: []string{"P"}}, "Q"); harm != 6e8 {
		t.Errorf("the loss of the last exit does harm of %v", harm)
	}
	r := must(newAsker().RankDuring(t.Context(), peering(""), Scenario{DrainLinks: []string{"A-B"}}, nil))
	if r.BusiestLink != "A-C" || !says(r.Warnings, "the plan for the drain") {
		t.Errorf("during a drain the busiest link is %s, with warnings %q", r.BusiestLink, r.Warnings)
	}
}

// halfHours has one rate of peering's flow for each half hour. A rate of 0 is left out.
type halfHours []*twin.Snapshot

var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func newHalfHours(rates ...twin.BitsPerSecond) (series halfHours) {
	for i, rate := range rates {
		if rate > 0 {
			s := peering("")
			s.Time, s.Flows[0].Rate = monday.Add(time.Duration(i)*30*time.Minute), rate
			series = append(series, s)
		}
	}
	return series
}

func (h halfHours) Len() int                                 { return len(h) }
func (h halfHours) Snapshot(i int, _ float64) *twin.Snapshot { return h[i] }

func TestSafeHours(t *testing.T) {
	series := newHalfHours(1e8, 2e8, 7e8, 1e8, 1e8, 8e8, 3e8, 3e8, 0, 0, 6e8, 1e8)
	costOut := Scenario{CostOutLinks: []string{"A-B"}, Capacities: []Capacity{{"C-Q", 5e8}}}
	for _, c := range []struct {
		scenario Scenario
		safety   Safety
		want     string
	}{
		{costOut, Safety{Target: 0.7}, "0-2 3-4 5-6"},
		{costOut, Safety{Target: 0.7, NextFailure: true}, "0-1 3-4"},
		{costOut, Safety{Target: 0.9}, "0-4 5-6"},
		{Scenario{FailLinks: []string{"A-B", "A-C"}}, Safety{Target: 1}, ""},
	} {
		h := must(Asker{}.SafeHours(t.Context(), series, c.scenario, c.safety, nil))
		var windows []string
		for _, w := range h.Windows {
			windows = append(windows, fmt.Sprint(w.Start.Hour(), "-", w.End.Hour()))
		}
		if got := strings.Join(windows, " "); got != c.want || len(h.Hours) != 5 {
			t.Errorf("%+v: got %q of %d hours, want %q", c.safety, got, len(h.Hours), c.want)
		}
	}
	h := must(Asker{}.SafeHours(t.Context(), series, Scenario{FailLinks: []string{"A-B"}}, Safety{Target: 1, NextFailure: true}, nil))
	if !says(h.Warnings, `"link A-C"`) {
		t.Errorf("a failure that would cut A off is not named in %q", h.Warnings)
	}
	if _, err := (Asker{}).SafeHours(t.Context(), halfHours{peering("")}, costOut, Safety{}, nil); !errors.Is(err, ErrScenario) {
		t.Errorf("traffic with no times gave %v", err)
	}
}

func TestBadChangesAreRefused(t *testing.T) {
	for want, c := range map[string]struct {
		scenario Scenario
		typed    Typed
	}{
		`no risk "duck" to fail (did you mean "duct"?)`: {scenario: Scenario{FailRisks: []string{"duck"}}},
		`link "A-C" is not a bundle`:                    {scenario: Scenario{FailMembers: []string{"A-C"}}},
		"has only 4 members":                            {scenario: Scenario{FailMembers: slices.Repeat([]string{"A-B"}, 5)}},
		`no link "A-Z" to cost out`:                     {scenario: Scenario{CostOutLinks: []string{"A-Z"}}},
		`no node "Z" to join`:                           {typed: Typed{AddLinks: []string{"A,Z,1G"}}},
		"two different nodes":                           {typed: Typed{AddLinks: []string{"A,A,1G"}}},
		"needs a unit":                                  {typed: Typed{AddLinks: []string{"A,P,100"}}},
		"NODE,NODE,RATE":                                {typed: Typed{AddLinks: []string{"A-P=1G"}}},
		`from 1 to 4294967295, not "0"`:                 {typed: Typed{Metrics: []string{"A-B=0"}}},
		"given as both 1 and 2":                         {typed: Typed{Metrics: []string{"A-B=1", "A-B=2"}}},
	} {
		err := c.typed.Into(&c.scenario)
		if err == nil {
			_, err = c.scenario.resolve(peering(""))
		}
		if !errors.Is(err, ErrScenario) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
