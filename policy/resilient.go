package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/twin"
)

// withstand is relieve for Resilient. Only detours are planned for failures. Routes relieve the network as it is,
// where that leaves the worst failure no worse.
func (p *Planner) withstand(ctx context.Context, installed *twin.Snapshot, d draft, options Options) draft {
	if options.anyDetours(d.network) {
		d = p.detourForFailures(ctx, installed, d, options)
	}
	options.Objective = Balance
	routed := p.relieveByRoutes(ctx, installed, d, options)
	return p.unlessWorse(ctx, d, routed)
}

func (p *Planner) detourForFailures(ctx context.Context, installed *twin.Snapshot, d draft, options Options) draft {
	const attempts, added = 3, 12
	for attempt := 1; ; attempt++ {
		found := p.decide(ctx, installed, d, options, func(s *twin.Snapshot, o *Options, reference *twin.Forecast) search {
			return newResilientSearch(newDetourProblem(s, o, reference), p.predictor, p.outages.minded)
		})
		kept := p.unlessWorse(ctx, d, found)
		if found.network == d.network || len(p.outages.rest) == 0 {
			return kept
		}
		// The failures that the search did not mind may now be the worst.
		err := p.outages.mindWorst(ctx, found.network, added)
		if err != nil || kept.network == found.network || attempt == attempts {
			return kept
		}
	}
}

// newResilientSearch is a search for detours whose cost has the links' worst cases too.
func newResilientSearch(p *detourProblem, predictor Predictor, outages []*outage) *detourSearch {
	s := newDetourSearch(p, predictor)
	s.failures = newFailureLedger(s.detouring, outages)
	s.measure(s.outlook)
	// No link is overloaded today for the sake of a failure that may never come.
	for _, l := range s.live {
		s.cap(l, max(1, s.utilization(s.loads, l)+slight))
	}
	if s.target() > 0 && !outranksFailures(s.options, s.peakOf(s.loads)) {
		s.failureCeiling = max(s.failures.peak(), s.target())
	}
	return s
}

// outranksFailures says whether a plan may make the worst failure worse: for a drain, or while a link is overloaded.
func outranksFailures(o *Options, peak float64) bool { return len(o.Drain) > 0 || peak > 1 }

// raisesWorst says whether the change that was last tried takes the worst failure past its ceiling.
func (s *detourSearch) raisesWorst() bool {
	return s.failures != nil && highest(s.failures.change.worst) > max(s.failureCeiling, s.failures.peak())+slight
}

// unlessWorse returns the next draft, or the last if the next has a higher peak under its worst single failure.
// It goes by the exact loads under every failure, and not by the search's.
func (p *Planner) unlessWorse(ctx context.Context, last, next draft) draft {
	if next.network == last.network || outranksFailures(&p.options, last.forecast.PeakUtilization) {
		return next
	}
	const negligible = 0.001
	before, err := failure.Worst(ctx, withHeadroom(last.network, p.options.Headroom), failure.Thorough)
	after, afterErr := failure.Worst(ctx, withHeadroom(next.network, p.options.Headroom), failure.Thorough)
	if err == nil && afterErr == nil && after.PeakUtilization <= max(before.PeakUtilization+negligible, p.options.target()) {
		return next
	}
	last.whyEmpty = cmp.Or(last.whyEmpty, "the plan that was found would raise the peak after the worst single failure")
	return last
}

// finishResilient gives a plan its worst failures, the reasons that lie in a failure, and its warnings.
func (p *Planner) finishResilient(ctx context.Context, plan *twin.Plan, s *twin.Snapshot) error {
	if err := failure.AddWorst(ctx, s, plan, failure.Thorough); err != nil {
		return err
	}
	if !p.options.anyDetours(s) {
		plan.Warnings = append(plan.Warnings, "no node takes detours, and only detours are planned for failures")
	}
	worst, target := plan.After.WorstFailure, p.options.target()
	if plan.Changes() > 0 && target > 0 && worst.PeakUtilization > target+slight {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("the target of %.3g%% does not hold through every failure: if %s %q fails, the peak is %.0f%%",
			100*target, worst.Kind, worst.Name, 100*worst.PeakUtilization))
	}
	if len(plan.Detours) == 0 {
		return nil
	}
	return explainByFailures(ctx, plan, s, plan.Apply(s), p.outages.minded[1:], target)
}

// explainByFailures gives each detour the worst case that it relieves: a link that takes less of its traffic under some
// failure, and that the plan then leaves less full. A detour keeps the reason that it has if that link is as full.
func explainByFailures(ctx context.Context, plan *twin.Plan, s, changed *twin.Snapshot, outages []*outage, target float64) error {
	var failures []failure.Failure
	for _, o := range outages {
		failures = append(failures, o.Failure)
	}
	before, err := utilizationsUnder(ctx, s, failures)
	if err != nil {
		return err
	}
	after, err := utilizationsUnder(ctx, changed, failures)
	if err != nil {
		return err
	}
	for k, o := range outages {
		was, will := o.network.WithDetours(s.Detours).Forwarding(), o.network.WithDetours(changed.Detours).Forwarding()
		for i := range plan.Detours {
			change := &plan.Detours[i]
			if slices.Contains(o.Nodes, change.Node) || slices.Contains(o.Nodes, change.To) {
				continue
			}
			eachMoved(was, will, &twin.Flow{From: change.Node, To: change.To, Class: change.Class}, func(l twin.LinkID, lessened float64) {
				relief := twin.Relief{Link: l, Before: before[k][l], After: after[k][l], Failure: string(o.Kind) + " " + o.Name}
				if lessened > slight && max(relief.Before, relief.After) > target && outweighs(relief, change.Why.Relieves) {
					change.Why.Relieves, change.Why.Gain = &relief, nil
				}
			})
		}
	}
	return nil
}

// outweighs prefers a link that is left less full to one on which room is made, and then the fuller.
func outweighs(r twin.Relief, other *twin.Relief) bool {
	if other == nil {
		return true
	}
	falls, otherFalls := r.After < r.Before-slight, other.After < other.Before-slight
	if falls != otherFalls {
		return falls
	}
	return max(r.Before, r.After) > max(other.Before, other.After)+slight
}
