package capacity

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// Search says how many plans a live study tries. Its values are those of the API.
type Search string

// The searches.
const (
	// NoSearch tries none, so that the advice with steering is that without.
	NoSearch Search = "none"
	// QuickSearch tries about an eighth of those of FullSearch, which is the command's.
	QuickSearch Search = "quick"
	FullSearch  Search = "full"
)

// size bounds a network.
type size struct{ nodes, links int }

// A running controller takes on nothing larger, since a single step would compete with its cycles for too long.
// One resilient plan for 60 nodes takes about half a minute of a core.
var mostStudied, mostHeld = size{300, 1200}, size{60, 250}

// longestSearch ends a search with the best that it has, well before its request would time out.
const longestSearch = 8 * time.Minute

// Question is what a live study is asked.
type Question struct {
	// Scenario may change the traffic and the links.
	Scenario whatif.Scenario
	// Target is 0 for the controller's own.
	Target   float64
	Steering Steering
	Search   Search
}

// Live is a study of a running controller's twin.
type Live struct {
	Study
	Search Search `json:"search"`
	// Verdict says in a sentence or two what is needed, and what steering saves.
	Verdict []string `json:"verdict"`
	// Links has each link's worst case with the steering that is installed, and LinksUnsteered with none. The highest come first.
	Links          []whatif.WorstCase `json:"links"`
	LinksUnsteered []whatif.WorstCase `json:"links_without_steering"`
	// AddedLinks has both directions of each connection that the scenario adds.
	AddedLinks []whatif.AddedLink `json:"added_links"`
}

// AdviseLive is Advise with a controller's own target, bounds and models. It calls pause before each plan, and ends if that fails.
func AdviseLive(ctx context.Context, a whatif.Asker, live *twin.Snapshot, q Question, pause func() error) (*Live, error) {
	// A config's target of 0 asks a plan for the least peak, and bounds nothing.
	o := Options{Target: cmp.Or(q.Target, a.Target, 1), Steering: q.Steering, Plan: livePlanner(a, q.Search, pause), live: true}
	if err := cmp.Or(o.Validate(), q.allows(live)); err != nil {
		return nil, whatif.Refusal(err.Error())
	}
	s, notes, err := q.Scenario.Changed(whatif.Unpinned(live, a.Unsteered))
	if err != nil {
		return nil, err
	}
	if q.Search == QuickSearch {
		// Two plans go to the growth that is left, before any is tried on the upgrades.
		o.MaxPlans = max(4, usualPlans(s, q.Steering)/8)
	}
	study, err := Advise(ctx, s, o)
	if err != nil {
		return nil, err
	}
	study.Warnings = append(study.Warnings, notes...)
	result := &Live{Study: *study, Search: q.Search, Verdict: study.liveVerdict(), AddedLinks: whatif.AddedLinks(live, s)}
	result.Links, err = whatif.WorstCases(ctx, s)
	result.LinksUnsteered = result.Links
	if err == nil && len(s.Detours)+len(s.Routes) > 0 {
		result.LinksUnsteered, err = whatif.WorstCases(ctx, s.WithoutSteering())
	}
	return result, err
}

func (q Question) allows(s *twin.Snapshot) error {
	most, what := mostStudied, "studies the capacity of"
	if q.Search != NoSearch && q.Steering == Hold {
		most, what = mostHeld, "seeks one plan for all failures for"
	}
	if len(s.Nodes) <= most.nodes && len(s.Links) <= most.links {
		return nil
	}
	return fmt.Errorf("a running controller %s at most %d nodes and %d links, and this network has %d and %d; "+
		"save /api/v1/twin/snapshot as a file, and give that to twinroute capacity",
		what, most.nodes, most.links, len(s.Nodes), len(s.Links))
}

func livePlanner(a whatif.Asker, search Search, pause func() error) func(context.Context, *twin.Snapshot, Goal) (*twin.Plan, error) {
	began := time.Now()
	return func(ctx context.Context, s *twin.Snapshot, goal Goal) (*twin.Plan, error) {
		if search == NoSearch || time.Since(began) > longestSearch {
			return nil, errExhausted
		}
		planner, err := a.PlannerFor(goal.Target, goal.Resilient)
		if err != nil {
			return nil, err
		}
		if err := pause(); err != nil {
			return nil, err
		}
		plan, err := planner.Plan(ctx, s.WithPinned(a.Unsteered))
		if err != nil {
			return nil, err
		}
		plan.LeaveAlone(a.Unsteered)
		return plan, nil
	}
}

// liveVerdict says nothing of steering where no plan was tried.
func (st *Study) liveVerdict() []string {
	if st.Plans > 0 || len(st.Without.Upgrades) == 0 {
		return st.Verdict()
	}
	return []string{fmt.Sprintf("With the IGP alone, it takes %s to keep every link at or under %s through any single failure.",
		st.Without.cost(), report.Percent(st.Target))}
}
