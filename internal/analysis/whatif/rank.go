package whatif

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// Ranking is every single failure of a connection, a node, a shared risk or a bundle's member, with our routes and detours as they stand.
type Ranking struct {
	// Now, Harm and BusiestLink are with the scenario in force and nothing else failed, to set the failures against.
	Now         journal.Figures    `json:"now"`
	Harm        twin.BitsPerSecond `json:"harm_bps"`
	BusiestLink string             `json:"busiest_link"`
	// Own is the traffic from and to the nodes that the scenario fails. It is left out of all other figures.
	Own twin.BitsPerSecond `json:"own_bps"`
	// Failures are in order of Harm, and then of peak utilisation, worst first.
	Failures []Failure `json:"failures"`
	// Links has each link that is up, with its worst case, the highest first.
	Links    []WorstCase `json:"links"`
	Warnings []string    `json:"warnings"`
}

// Failure is how the network fares once one thing has failed and the IGP has settled.
type Failure struct {
	Kind failure.Kind `json:"kind"`
	Name string       `json:"name"`
	journal.Figures
	// BusiestLink is the link that has the peak utilisation. It is empty if no link carries traffic.
	BusiestLink string `json:"busiest_link"`
	// Harm is the traffic that has no path, plus each link's load beyond its capacity.
	Harm twin.BitsPerSecond `json:"harm_bps"`
	// Own is the traffic from and to a failed node. It is left out of all other figures.
	Own   twin.BitsPerSecond `json:"own_bps"`
	Loops []string           `json:"loops"`
	// Forecast is false if only the loads were worked out. MeanDelay, Loss and FlowsOffTarget are then zero, and mean nothing.
	Forecast bool `json:"forecast"`
}

// Up to forecastAll failures are all forecast. Of more, only the worst forecastWorst are.
const forecastAll, forecastWorst = 400, 25

// candidate is a failure on its way into a ranking.
type candidate struct {
	Failure
	cause *failure.Failure
	// strain is the sum of the squares of all utilisations. It orders failures that leave the peak alone.
	strain      float64
	reconverged bool
}

// score sums up the loads after a failure.
func score(s *twin.Snapshot, cause *failure.Failure, o failure.Outcome) *candidate {
	c := &candidate{cause: cause, reconverged: o.Reconverged}
	c.Failure = Failure{Kind: cause.Kind, Name: cause.Name, Own: o.Own, Loops: nodeNames(s, o.Loops)}
	c.Unrouted = o.Unrouted
	harm := o.Unrouted
	for l, load := range o.Loads {
		utilization := o.Utilization(twin.LinkID(l))
		harm += max(0, load-o.Capacities[l])
		if coarse(utilization) > coarse(c.PeakUtilization) {
			c.BusiestLink = s.Links[l].Name
		}
		c.PeakUtilization = max(c.PeakUtilization, utilization)
		c.strain += utilization * utilization
	}
	c.Harm = twin.BitsPerSecond(math.Round(float64(harm)))
	return c
}

// Rank works out every single failure. progress may be nil; its calls do not overlap.
func (a Asker) Rank(ctx context.Context, s *twin.Snapshot, progress func(done, total int)) (*Ranking, error) {
	return a.RankDuring(ctx, s, Scenario{}, progress)
}

// RankDuring is Rank with a scenario in force. If that drains something, so is the plan that does it.
func (a Asker) RankDuring(ctx context.Context, s *twin.Snapshot, scenario Scenario, progress func(done, total int)) (*Ranking, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	e, err := scenario.resolve(s)
	if err != nil {
		return nil, err
	}
	s = Unpinned(s, a.Unsteered)
	after := e.apply(s)
	if err := withinLimits(after.Snapshot); err != nil {
		return nil, err
	}
	during, notes := e.awaitingFailure(s, after), e.assumptions(s, after)
	if e.needsPlan() {
		plan, err := a.plan(ctx, after.Snapshot, e)
		if err != nil {
			return nil, err
		}
		during = plan.Apply(during)
		inForce := fmt.Sprintf("the plan for the drain, of %s, is taken to be in place", report.Count(plan.Changes(), "change"))
		notes = slices.Concat(notes, []string{inForce}, e.undrained(during.WithExitsTaken()), plan.Warnings)
	}
	ranking, err := a.rank(ctx, during, e.nextFailures(during), progress)
	if err != nil {
		return nil, err
	}
	ranking.Own, ranking.Warnings = after.Own, merged(notes, ranking.Warnings)
	return ranking, nil
}

func newLoads(ctx context.Context, s *twin.Snapshot, failures []failure.Failure) (*failure.Loads, error) {
	loads, err := failure.NewLoads(ctx, s, failures)
	if errors.Is(err, failure.ErrTooLarge) {
		return nil, refuse("with %d nodes, %d links and traffic to this many destinations, ranking every failure is %v; "+
			"ask about single failures, or keep only the larger flows", len(s.Nodes), len(s.Links), err)
	}
	return loads, err
}

func (a Asker) rank(ctx context.Context, s *twin.Snapshot, failures []failure.Failure, progress func(done, total int)) (*Ranking, error) {
	loads, err := newLoads(ctx, s, failures)
	if err != nil {
		return nil, err
	}
	now, err := a.present(ctx, s)
	if err != nil {
		return nil, err
	}
	all := make([]*candidate, len(failures))
	forecasts := len(all)
	if forecasts > forecastAll {
		forecasts = forecastWorst
	}
	done := 0
	step := func() {
		done++
		if progress != nil {
			progress(done, len(all)+forecasts)
		}
	}
	unharmed := loads.Intact()
	worst := newWorstCases(unharmed)
	err = loads.Each(ctx, func(i int, o failure.Outcome) {
		worst.add(i, o)
		all[i] = score(s, &failures[i], o)
		step()
	})
	if err != nil {
		return nil, err
	}
	atExits, err := addLoopsAtExits(ctx, s, failures, all)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, worseFirst)

	intact := score(s, new(failure.Failure), unharmed)
	ranking := &Ranking{
		Now: journal.Figures(now.Summary), Failures: make([]Failure, len(all)), Links: worst.list(s, failures),
		Harm: intact.Harm, BusiestLink: intact.BusiestLink,
	}
	var warnings []string
	for i, c := range all {
		if i < forecasts {
			after := c.cause.Apply(s)
			st, err := a.forecast(ctx, after.Snapshot, after.FlowWas)
			if err != nil {
				return nil, err
			}
			c.Figures = journal.Figures(st.Summary)
			c.Forecast = true
			if first := slices.IndexFunc(st.Warnings, func(w string) bool { return !slices.Contains(now.Warnings, w) }); first >= 0 {
				warnings = append(warnings, fmt.Sprintf("if %s %q fails: %s", c.Kind, c.Name, st.Warnings[first]))
			}
			step()
		}
		ranking.Failures[i] = c.Failure
	}
	ranking.Warnings = merged(rankingNotes(all, forecasts, warnings), atExits, report.Stranded(now.network), now.Warnings)
	return ranking, nil
}

// addLoopsAtExits names the loops that loads do not show, since those take traffic that has moved for its exit's own.
func addLoopsAtExits(ctx context.Context, s *twin.Snapshot, failures []failure.Failure, all []*candidate) (notes []string, _ error) {
	if !slices.ContainsFunc(s.Flows, func(f twin.Flow) bool { return len(f.Exits) > 0 }) {
		return nil, nil
	}
	hazards, err := failure.Hazards(ctx, s, failures)
	for _, hazard := range hazards {
		c, to := all[hazard.Failure], s.Nodes[hazard.To].Name
		if hazard.Harm == failure.Loop && !slices.Contains(c.Loops, to) {
			c.Loops = append(c.Loops, to)
			notes = append(notes, fmt.Sprintf("routes to %q would loop once its traffic moves to other exits; the figures take it to arrive", to))
		}
	}
	return notes, err
}

// coarse drops the last digits, in which sums taken in another order differ, so that they decide nothing.
func coarse(x float64) float64 { return math.Round(x * 1e9) }

func worseFirst(a, b *candidate) int {
	return cmp.Or(cmp.Compare(b.Harm, a.Harm),
		cmp.Compare(coarse(b.PeakUtilization), coarse(a.PeakUtilization)), cmp.Compare(coarse(b.strain), coarse(a.strain)))
}

func rankingNotes(all []*candidate, forecasts int, warnings []string) (notes []string) {
	if forecasts < len(all) {
		notes = append(notes, fmt.Sprintf("all %d failures are ranked by exact loads, but delay and loss are forecast only for the worst %d", len(all), forecasts))
	}
	if slices.ContainsFunc(all, func(c *candidate) bool { return c.reconverged }) {
		notes = append(notes, "the baseline does not follow the metrics everywhere; where a failure breaks it, it is taken to")
	}
	if len(warnings) > 1 {
		warnings[0] += fmt.Sprintf("; the forecasts of %s have warnings too", report.Count(len(warnings)-1, "more failure"))
	}
	return append(notes, warnings[:min(1, len(warnings))]...)
}
