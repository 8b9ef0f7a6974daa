package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// solution is upgrades that are enough, and the network that has them.
type solution struct {
	steps   steps
	network *twin.Snapshot
	// replanned is the worst case after each failure's own plan. Only Replan has it.
	replanned *Peak
}

// search looks for the upgrades that steering makes needless.
type search struct {
	Options
	network *twin.Snapshot
	ladder  *ladder
	// igp is the network before any upgrade, with no steering.
	igp       *survey
	plans     int
	exhausted bool
	// stubborn is the failure that last defeated a new plan. It is tried first, since it often does so again.
	stubborn Cause
}

var errExhausted = errors.New("no plans are left")

func newSearch(s *twin.Snapshot, o Options, igp *survey) *search {
	o.MaxPlans = cmp.Or(o.MaxPlans, usualPlans(s, o.Steering))
	return &search{Options: o, network: s, ladder: newLadder(s, o.Step), igp: igp}
}

// usualPlans goes by size and not by the clock, so that the same network always gets the same advice.
// A resilient plan is slower than a plan for one failure, and far fewer of them are needed.
func usualPlans(s *twin.Snapshot, steering Steering) int {
	work, least, most := 60_000, 4, 100
	if steering == Replan {
		work, least, most = 1_000_000, 20, 1000
	}
	return min(max(work/max(1, len(s.Nodes)*len(s.Links)), least), most)
}

// planned returns a network with a plan in force.
func (s *search) planned(ctx context.Context, network *twin.Snapshot, goal Goal) (*twin.Snapshot, error) {
	if s.plans >= s.MaxPlans {
		s.exhausted = true
		return nil, errExhausted
	}
	plan, err := s.Plan(ctx, network, goal)
	if err != nil {
		s.exhausted = errors.Is(err, errExhausted)
		return nil, fmt.Errorf("planning: %w", err)
	}
	s.plans++
	return plan.Apply(network), nil
}

// steered gives the advice with steering. It starts from the upgrades that the IGP needs, so it never asks for more capacity.
func (s *search) steered(ctx context.Context, plain solution) (Advice, error) {
	try, leastWorst := s.tryHold, s.leastHeld
	if s.Steering == Replan {
		try, leastWorst = s.tryReplan, s.leastReplanned
	}
	intact, err := s.leastPeak(ctx, s.network, s.igp.intactPeak())
	if err != nil {
		return Advice{}, err
	}
	worst, err := leastWorst(ctx)
	if err != nil {
		return Advice{}, err
	}
	best := plain
	err = s.shrink(ctx, &best, try)
	if err != nil && !errors.Is(err, errExhausted) {
		return Advice{}, err
	}
	return s.advice(ctx, best, intact, worst)
}

// trial plans for a network with some upgrades. It returns nil, or a solution, which may have other upgrades than those.
type trial func(context.Context, steps) (*solution, error)

// shrink makes a solution cheaper until no upgrade can be left out, or lose a step. After an error, best is still a solution.
func (s *search) shrink(ctx context.Context, best *solution, try trial) error {
	tried := make(map[string]bool)
	improves := func(up steps) (bool, error) {
		key := fmt.Sprint(up)
		if tried[key] || !s.ladder.cheaper(up, best.steps) {
			return false, nil
		}
		tried[key] = true
		found, err := try(ctx, up)
		if err != nil || found == nil || !s.ladder.cheaper(found.steps, best.steps) {
			return false, err
		}
		*best = *found
		return true, nil
	}
	if err := s.dropGroups(best, improves); err != nil {
		return err
	}
	for {
		improved, err := s.shrinkOnce(best, improves)
		if err != nil || !improved {
			return err
		}
	}
}

// dropGroups leaves out many upgrades at once, so that a search with few plans still gets far.
// It starts with the easier half of them, and halves the group whenever that fails.
func (s *search) dropGroups(best *solution, improves func(steps) (bool, error)) error {
	for size := len(s.easiestFirst(best.steps)) / 2; size > 1; {
		easiest, fewer := s.easiestFirst(best.steps), slices.Clone(best.steps)
		for _, c := range easiest[:min(size, len(easiest))] {
			fewer[c] = 0
		}
		better, err := improves(fewer)
		if err != nil {
			return err
		}
		if !better {
			size /= 2
		}
	}
	return nil
}

// shrinkOnce goes through the upgrades, from the link that is least over the target today.
func (s *search) shrinkOnce(best *solution, improves func(steps) (bool, error)) (improved bool, _ error) {
	for _, c := range s.easiestFirst(best.steps) {
		// Leaving it out comes first, then half of it, and at last one step less.
		for cut := best.steps[c]; cut > 0 && best.steps[c] > 0; {
			fewer := slices.Clone(best.steps)
			fewer[c] = max(0, fewer[c]-cut)
			better, err := improves(fewer)
			if err != nil {
				return false, err
			}
			improved = improved || better
			if !better {
				cut /= 2
			}
		}
	}
	return improved, nil
}

func (s *search) easiestFirst(up steps) (connections []int) {
	worst := make([]float64, len(up))
	for c, count := range up {
		if count == 0 {
			continue
		}
		connections = append(connections, c)
		for _, id := range s.ladder.connections[c].Links() {
			worst[c] = max(worst[c], s.igp.peakOf(id).Utilization)
		}
	}
	slices.SortStableFunc(connections, func(a, b int) int { return cmp.Compare(worst[a], worst[b]) })
	return connections
}

// leastPeak is the peak of a network as it stands under the best plan that is found, or unsteered if that is no worse.
func (s *search) leastPeak(ctx context.Context, network *twin.Snapshot, unsteered Peak) (Peak, error) {
	steered, err := s.planned(ctx, network, Goal{})
	if errors.Is(err, errExhausted) {
		return unsteered, nil
	}
	if err != nil {
		return Peak{}, err
	}
	return lower(unsteered, peakNow(steered, unsteered.Failure)), nil
}

// advice tries a solution's network against every failure once more, for the figures that it gives.
func (s *search) advice(ctx context.Context, found solution, intact, worst Peak) (Advice, error) {
	upgraded, err := newSurvey(ctx, found.network)
	if err != nil {
		return Advice{}, err
	}
	a := Advice{
		Intact: growthOf(intact, s.Target), AnyFailure: growthOf(worst, s.Target),
		Upgrades: s.ladder.upgrades(found.steps, s.igp), Upgraded: upgraded.worstPeak(), Network: found.network,
	}
	a.Added, _ = s.ladder.total(found.steps)
	if found.replanned != nil {
		a.UntilReplanned = new(a.Upgraded)
		a.Upgraded = *found.replanned
	}
	if a.Upgraded.over(s.Target) {
		return Advice{}, fmt.Errorf("the upgrades leave %q at %g, which is a bug in twinroute", a.Upgraded.Link, a.Upgraded.Utilization)
	}
	return a, nil
}
