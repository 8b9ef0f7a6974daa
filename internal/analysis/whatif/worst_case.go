package whatif

import (
	"cmp"
	"context"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/twin"
)

// WorstCase is the most that one direction of a connection has to carry through any single failure.
type WorstCase struct {
	Name string `json:"name"`
	// Utilization is with nothing failed.
	Utilization      float64 `json:"utilization"`
	WorstUtilization float64 `json:"worst_utilization"`
	// WorstFailure is the first that gives it, or of the kind "none" if each one leaves the link with less than it has now.
	WorstFailure Cause `json:"worst_failure"`
}

// Cause names a failure.
type Cause struct {
	Kind failure.Kind `json:"kind"`
	Name string       `json:"name"`
}

var noFailure = Cause{Kind: "none"}

func (c Cause) String() string {
	if c == noFailure {
		return "nothing"
	}
	return string(c.Kind) + " " + c.Name
}

// WorstCases returns what a ranking says of the links, without its forecasts.
func WorstCases(ctx context.Context, s *twin.Snapshot) ([]WorstCase, error) {
	failures := failure.Singles(s)
	loads, err := newLoads(ctx, s, failures)
	if err != nil {
		return nil, err
	}
	worst := newWorstCases(loads.Intact())
	if err := loads.Each(ctx, worst.add); err != nil {
		return nil, err
	}
	return worst.list(s, failures), nil
}

// worstCases gathers, by link, the highest utilisation and the position of the failure that gives it.
type worstCases []worstCase

type worstCase struct {
	now, worst float64
	failure    int
}

func newWorstCases(intact failure.Outcome) worstCases {
	cases := make(worstCases, len(intact.Loads))
	for link := range twin.LinkID(len(cases)) {
		now := intact.Utilization(link)
		cases[link] = worstCase{now: now, worst: now, failure: -1}
	}
	return cases
}

// add takes the failures in any order.
func (cases worstCases) add(position int, o failure.Outcome) {
	for link := range twin.LinkID(len(cases)) {
		c, utilization := &cases[link], o.Utilization(link)
		order := cmp.Compare(coarse(utilization), coarse(c.worst))
		if order > 0 || order == 0 && (c.failure < 0 || position < c.failure) {
			c.worst, c.failure = utilization, position
		}
	}
}

func (cases worstCases) list(s *twin.Snapshot, failures []failure.Failure) []WorstCase {
	list := make([]WorstCase, 0, len(cases))
	for link, c := range cases {
		if s.Links[link].Down {
			continue
		}
		cause := noFailure
		if c.failure >= 0 {
			cause = Cause{failures[c.failure].Kind, failures[c.failure].Name}
		}
		list = append(list, WorstCase{s.Links[link].Name, c.now, c.worst, cause})
	}
	slices.SortStableFunc(list, func(a, b WorstCase) int { return cmp.Compare(coarse(b.WorstUtilization), coarse(a.WorstUtilization)) })
	return list
}
