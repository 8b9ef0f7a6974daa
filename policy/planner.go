package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/twin"
)

// Planner makes plans. The same snapshot always gives the same plan. It is not safe for concurrent use.
type Planner struct {
	predictor Predictor
	options   Options
	actors    actors
	// otherPrices gives a plan for Latency a second start.
	otherPrices func(priceState) []float32
	// outages is set only in the copy that makes one resilient plan.
	outages *outages
}

// NewPlanner returns a planner that runs a model's actors.
func NewPlanner(model *Model, predictor Predictor, options Options) *Planner {
	return &Planner{predictor: predictor, options: options, actors: actors{prices: model.prices(options.Objective), queues: model.queues()}, otherPrices: model.prices(Balance)}
}

// Plan returns what should change in a snapshot. An empty plan says why it is
// empty. If the snapshot's routes loop, the plan is only the repair of that.
func (p *Planner) Plan(ctx context.Context, s *twin.Snapshot) (*twin.Plan, error) {
	if err := p.options.Validate(); err != nil {
		return nil, err
	}
	if err := s.Validate(); err != nil {
		return nil, err
	}
	if _, _, err := p.options.named(s); err != nil {
		return nil, err
	}
	start := p.draftOf(s)
	if repair := twin.Repair(s); repair != nil {
		return repair, p.finish(ctx, repair, start, p.draftOf(repair.Apply(s)))
	}
	if p.options.Objective != Resilient {
		return p.planFrom(ctx, start)
	}
	outages, err := newOutages(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("working out the single failures: %w", err)
	}
	resilient := *p
	resilient.outages = outages
	plan, err := resilient.planFrom(ctx, start)
	if err != nil {
		return nil, err
	}
	return plan, resilient.finishResilient(ctx, plan, s)
}

func (p *Planner) planFrom(ctx context.Context, start draft) (*twin.Plan, error) {
	s := start.network
	end, err := p.redraft(ctx, start)
	if err != nil {
		return nil, err
	}
	plan := twin.Diff(s, end.network)
	plan.Reason = cmp.Or(end.purpose, end.whyEmpty)
	plan.ReplacesUnsafe = end.replacesUnsafe
	return plan, p.finish(ctx, plan, start, end)
}

// draft is the network as a plan leaves it so far.
type draft struct {
	network *twin.Snapshot
	// forecast is the network's. The bounds on what a flow may lose go by reference.
	forecast, reference *twin.Forecast
	// purpose is that of the first step that changed anything, and whyEmpty the reason of the first that did not.
	purpose, whyEmpty string
	replacesUnsafe    bool
}

func (p *Planner) draftOf(s *twin.Snapshot) draft {
	d := draft{network: s, forecast: new(twin.Forecast)}
	p.predictor.PredictInto(d.forecast, s)
	d.reference = d.forecast
	return d
}

// redraft takes out what may not stay, and then relieves the network as that leaves it.
func (p *Planner) redraft(ctx context.Context, start draft) (draft, error) {
	s := start.network
	sound, err := withoutUnsafe(ctx, s, &p.options)
	if err != nil {
		return draft{}, err
	}
	unsafe := twin.Diff(s, sound).Changes() > 0
	if fit := withoutSuperseded(s, sound, &p.options); fit != sound {
		end := p.steer(ctx, s, p.clearedTo(fit, unsafe))
		// Safe steering of another kind stays if its successor would do worse.
		asLow := end.forecast.PeakUtilization <= max(p.options.target(), start.forecast.PeakUtilization+p.options.MinGain)
		if unsafe || asLow && len(harmedFlows(s, &p.options, start.forecast, end.forecast)) == 0 {
			return end, ctx.Err()
		}
	}
	if unsafe {
		start = p.clearedTo(sound, true)
	}
	end := p.steer(ctx, s, start)
	return end, ctx.Err()
}

func (p *Planner) clearedTo(s *twin.Snapshot, unsafe bool) draft {
	d := p.draftOf(s)
	d.replacesUnsafe = unsafe
	d.purpose = "to replace what was installed for another way of steering"
	if unsafe {
		d.purpose = "to replace what a single failure would turn into a loop or a black hole"
	}
	return d
}

// lossFree is the utilisation that a search aims for when it may push flows over their targets.
const lossFree = 0.95

// steer relieves a draft of an installed network within the classes' targets, and beyond them only to end a loss.
func (p *Planner) steer(ctx context.Context, installed *twin.Snapshot, d draft) draft {
	s := d.network
	if why := whyIdle(d, &p.options); why != "" {
		d.whyEmpty = why
		return d
	}
	if p.options.Objective == Latency && mayReview(s, &p.options) {
		d = p.bestReviewed(ctx, installed, d)
	} else {
		d = p.relieveInPasses(ctx, installed, d)
	}
	hasTargets := slices.ContainsFunc(s.Classes, func(c twin.Class) bool { return c.MaxDelay > 0 || c.MaxLoss > 0 })
	if !hasTargets || d.forecast.PeakUtilization <= 1 {
		return d
	}
	options := p.options
	options.Objective, options.TargetUtilization, options.endingLoss = Balance, lossFree, true
	const clearlyLess = 0.9
	if freer := p.relieve(ctx, installed, d, options); freer.forecast.Loss < clearlyLess*d.forecast.Loss {
		return freer
	}
	return d
}

// relieveInPasses searches again from its own result. That may find more, which the next cycle would otherwise propose.
func (p *Planner) relieveInPasses(ctx context.Context, installed *twin.Snapshot, d draft) draft {
	relieve, passes, quickWork := p.relieve, maxPasses, 10_000
	if p.options.Objective == Resilient {
		relieve, passes, quickWork = p.withstand, 2*maxPasses, 200_000
	}
	for range passes {
		was := d.network
		d = relieve(ctx, installed, d, p.options)
		balanced := p.options.Objective == Balance && (p.options.target() == 0 || d.forecast.PeakUtilization <= p.options.target())
		if d.network == was || balanced || len(was.Nodes)*len(was.Links) > quickWork {
			break
		}
	}
	return d
}

// whyIdle says why there is nothing to search for, if that is so.
func whyIdle(d draft, o *Options) string {
	s := d.network
	bare := len(s.Routes)+len(s.Detours)+len(o.Drain) == 0
	switch {
	case bare && !slices.ContainsFunc(s.Flows, func(f twin.Flow) bool { return f.Rate > 0 }):
		return "there is no traffic"
	case !slices.ContainsFunc(s.Nodes, func(n twin.Node) bool { return n.Split != twin.SplitNone }):
		return "every node is unmanaged"
	case bare && o.Objective != Resilient && !isNoisy(s) && len(s.Scenarios) == 0 && d.forecast.PeakUtilization <= o.target():
		return describeUnderTarget(o, describeBusiest(s, d.forecast))
	}
	return ""
}

// relieve plans detours for the nodes that take them, and then routes for what is left.
func (p *Planner) relieve(ctx context.Context, installed *twin.Snapshot, d draft, options Options) draft {
	if options.anyDetours(d.network) {
		d = p.decide(ctx, installed, d, options, func(s *twin.Snapshot, o *Options, reference *twin.Forecast) search {
			return newDetourSearch(newDetourProblem(s, o, reference), p.predictor)
		})
	}
	return p.relieveByRoutes(ctx, installed, d, options)
}

func (p *Planner) relieveByRoutes(ctx context.Context, installed *twin.Snapshot, d draft, options Options) draft {
	detours, undrained := options.anyDetours(d.network), undrainedDestinations(d.network, &options)
	routeOnly := slices.ContainsFunc(d.network.Nodes, func(n twin.Node) bool { return n.NoDetours && options.mayRoute(&n) })
	if detours && !routeOnly && len(d.network.Routes)+len(undrained) == 0 {
		return d
	}
	if len(undrained) > 0 && detours && !options.SurviveFailures {
		// Routes can finish any drain, and a destination cannot have both.
		kept := slices.DeleteFunc(slices.Clone(d.network.Detours), func(detour twin.Detour) bool { return undrained[detour.To] })
		cleared := p.draftOf(d.network.WithDetours(kept))
		d.network, d.forecast = cleared.network, cleared.forecast
	}
	return p.decide(ctx, installed, d, options, func(s *twin.Snapshot, o *Options, _ *twin.Forecast) search {
		return newRouteSearch(newRouteProblem(s, o), p.predictor)
	})
}

// decide takes a draft one search further, with the changes that the earlier ones have left.
func (p *Planner) decide(
	ctx context.Context, installed *twin.Snapshot, d draft, options Options, begin func(*twin.Snapshot, *Options, *twin.Forecast) search,
) draft {
	if options.MaxChanges > 0 {
		left := options.MaxChanges - twin.Diff(installed, d.network).Changes()
		if left <= 0 && len(options.Drain) == 0 {
			return d
		}
		options.MaxChanges = max(left, 1)
	}
	step := &decision{
		predictor: p.predictor, actors: p.actors, options: options,
		snapshot: d.network, before: d.forecast, reference: d.reference, after: new(twin.Forecast),
	}
	step.begin = func() search { return begin(step.snapshot, &step.options, step.reference) }
	plan := step.decide(ctx)
	if plan.Changes() == 0 {
		d.whyEmpty = cmp.Or(d.whyEmpty, plan.Reason)
		return d
	}
	d.network, d.forecast, d.purpose = plan.Apply(d.network), step.after, cmp.Or(d.purpose, plan.Reason)
	return d
}

// finish fills in the figures, the reasons and the warnings.
func (p *Planner) finish(ctx context.Context, plan *twin.Plan, start, end draft) error {
	var explaining sync.WaitGroup
	defer explaining.Wait()
	if plan.Changes() == 0 {
		end.forecast = start.forecast
		plan.Reason = cmp.Or(end.whyEmpty, "what is installed is what the plan would install")
	}
	plan.Before, plan.After = start.forecast.Summary, end.forecast.Summary
	plan.Before.ComingPeak = start.network.ComingPeak()
	plan.After.ComingPeak = plan.Before.ComingPeak
	if plan.Changes() > 0 {
		plan.After.ComingPeak = end.network.ComingPeak()
	}
	for _, warning := range slices.Concat(start.forecast.Warnings, end.forecast.Warnings) {
		if !slices.Contains(plan.Warnings, warning) {
			plan.Warnings = append(plan.Warnings, warning)
		}
	}
	if plan.Changes() > 0 {
		// Explaining writes only to the changes, so it can run beside the checks.
		explaining.Go(func() { explain(plan, start.network, end.network, start.forecast, end.forecast) })
		if err := twin.Check(end.network); err != nil && twin.Check(start.network.WithoutSteering()) == nil {
			return fmt.Errorf("the plan is unsafe, which is a bug in twinroute: %w", err)
		}
	}
	if plan.Repair {
		return nil
	}
	exposures, err := failure.Exposures(ctx, end.network)
	if err != nil {
		return err
	}
	plan.Exposures = exposures
	p.warn(ctx, plan, start, end)
	return ctx.Err()
}
