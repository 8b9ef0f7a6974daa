package capacity

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/twin"
)

// A running controller studies no larger network, since a single resilient plan would compete with its cycles for too long.
const mostLiveNodes, mostLiveLinks = 150, 600

// Live is a study of a running controller's twin.
type Live struct {
	Study
	// Verdict says in a sentence or two what is needed, and what steering saves.
	Verdict []string `json:"verdict"`
	// Links has each link's worst case with the steering that is installed, and LinksUnsteered with none. The highest come first.
	Links          []whatif.WorstCase `json:"links"`
	LinksUnsteered []whatif.WorstCase `json:"links_without_steering"`
	// AddedLinks has both directions of each connection that the scenario adds.
	AddedLinks []whatif.AddedLink `json:"added_links"`
}

// AdviseLive is Advise with a controller's own target, bounds and models, after a scenario's changes to traffic and links.
// It calls pause before each plan, and ends if that fails. Options.Plan is not used.
func AdviseLive(
	ctx context.Context, a whatif.Asker, live *twin.Snapshot, scenario whatif.Scenario, o Options, pause func() error,
) (*Live, error) {
	// A target of 0 asks a plan for the least peak, and bounds nothing.
	o.Target = cmp.Or(o.Target, a.Target, 1)
	if err := o.Validate(); err != nil {
		return nil, whatif.Refusal(err.Error())
	}
	if len(live.Nodes) > mostLiveNodes || len(live.Links) > mostLiveLinks {
		return nil, whatif.Refusal(fmt.Sprintf("a running controller studies at most %d nodes and %d links, and this network has %d and %d; "+
			"save /api/v1/twin/snapshot as a file, and give that to twinroute capacity",
			mostLiveNodes, mostLiveLinks, len(live.Nodes), len(live.Links)))
	}
	s, notes, err := scenario.Changed(whatif.Unpinned(live, a.Unsteered))
	if err != nil {
		return nil, err
	}
	o.morePlans = "the longer search of twinroute capacity --max-plans"
	o.Plan = func(ctx context.Context, s *twin.Snapshot, goal Goal) (*twin.Plan, error) {
		if err := pause(); err != nil {
			return nil, err
		}
		planner, err := a.PlannerFor(goal.Target, goal.Resilient)
		if err != nil {
			return nil, err
		}
		plan, err := planner.Plan(ctx, s.WithPinned(a.Unsteered))
		if err != nil {
			return nil, err
		}
		plan.LeaveAlone(a.Unsteered)
		return plan, nil
	}
	study, err := Advise(ctx, s, o)
	if err != nil {
		return nil, err
	}
	study.Warnings = append(study.Warnings, notes...)
	result := &Live{Study: *study, Verdict: study.Verdict(), AddedLinks: whatif.AddedLinks(live, s)}
	result.Links, err = whatif.WorstCases(ctx, s)
	if err != nil {
		return nil, err
	}
	result.LinksUnsteered, err = whatif.WorstCases(ctx, s.WithoutSteering())
	return result, err
}
