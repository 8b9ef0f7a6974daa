package policy

import (
	"context"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/twin"
)

// actors choose actions for a state, one for each row.
type actors struct {
	prices func(priceState) []float32
	queues func(nn.Matrix) []float32
}

// search looks for better routes, or for better detours, and for queue weights with either.
type search interface {
	books() *ledger
	// choose makes the changes that the actors lead to. tidy only takes out what is no longer needed.
	choose(ctx context.Context, a actors, threshold float64)
	tidy(threshold float64, limits tidyLimits)
	plan() *twin.Plan
	// takeBackFrom undoes a change on a flow's own way, and unload one that adds to a link. recover follows them.
	takeBackFrom(*twin.Flow) bool
	unload(twin.LinkID) bool
	recover(context.Context)
}

const (
	// trimShare is how much of the threshold for a plan may be given back for fewer changes.
	trimShare = 0.25
	// noiseMargin is how many times the traffic's noise a gain must be, beyond the least gain.
	noiseMargin = 3.0
)

// decision is one search, and the judgement of what it finds.
type decision struct {
	predictor Predictor
	actors    actors
	options   Options
	snapshot  *twin.Snapshot
	// before is the snapshot's forecast. after is written, and is the plan's if that has changes.
	before, after *twin.Forecast
	// reference is the forecast before any earlier search of the same plan.
	reference *twin.Forecast
	// begin starts a search from what is installed.
	begin func() search

	search search
	// installed has the loads before the plan, with their headroom, and noise their standard deviations.
	installed, noise []float64
	// heldBack says that a change was taken back for a flow's sake.
	heldBack bool
}

func (d *decision) decide(ctx context.Context) *twin.Plan {
	d.search = d.begin()
	b := d.search.books()
	d.installed, d.noise = slices.Clone(b.loads), linkNoise(d.snapshot)
	installedCost, threshold := b.judge(d.before), d.threshold()
	if b.needsNothing() && len(d.options.Drain) == 0 {
		return d.tidyOnly(ctx, threshold, describeUnderTarget(&d.options, d.describeBusiest()))
	}
	d.search.choose(ctx, d.actors, threshold)
	plan, gain := d.search.plan(), installedCost-(b.score()-d.drainPenalty())
	// The full forecast is the costly part, so a plan that the outlook already rules out is spared it.
	if plan.Changes() > 0 && ctx.Err() == nil && (d.drains(plan) || gain > threshold/2 || d.relievesALink()) {
		plan = d.forecastWithinBounds(ctx, plan)
		gain = installedCost - b.judge(d.after)
		if d.onlyShiftsLoss(plan) {
			gain = 0
		}
		if plan.Changes() > 0 && (d.drains(plan) || gain > threshold || gain > 0 && d.relievesALink()) {
			plan.Reason = d.purpose(d.drains(plan))
			return plan
		}
	}
	whyEmpty := d.whyEmpty(plan, gain, threshold)
	if len(d.snapshot.Routes)+len(d.snapshot.Detours) == 0 || ctx.Err() != nil {
		return &twin.Plan{Reason: whyEmpty}
	}
	d.search = d.begin()
	return d.tidyOnly(ctx, threshold, whyEmpty)
}

// onlyShiftsLoss finds new weights that save some large packets at the cost of more small ones, and put no flow on target.
func (d *decision) onlyShiftsLoss(plan *twin.Plan) bool {
	before, after := d.before.Summary, d.after.Summary
	worse := after.Loss > before.Loss && after.MeanDelay > before.MeanDelay && after.FlowsOffTarget >= before.FlowsOffTarget
	return worse && plan.Changes() == len(plan.Queues)
}

// tidyOnly returns the removals that are due, if any. The search must be fresh.
func (d *decision) tidyOnly(ctx context.Context, threshold float64, whyEmpty string) *twin.Plan {
	b := d.search.books()
	installedCost := b.judge(d.before)
	d.search.tidy(threshold, warily)
	d.search.recover(ctx)
	plan := d.search.plan()
	if plan.Changes() > 0 {
		plan = d.forecastWithinBounds(ctx, plan)
	}
	// A bound may have put some of the routes back, and the rest must not then do harm.
	harms := func() bool {
		if b.target() > 0 {
			return slices.ContainsFunc(b.live, func(l twin.LinkID) bool {
				return b.utilization(b.loads, l) > max(b.utilization(d.installed, l), b.target())+1e-6
			})
		}
		return b.judge(d.after) > installedCost+threshold
	}
	if plan.Changes() == 0 || harms() {
		return &twin.Plan{Reason: whyEmpty}
	}
	plan.Reason = "to take out what is no longer needed"
	return plan
}

// threshold is the gain that a plan must beat: the operator's least, and what the traffic's noise alone could show.
func (d *decision) threshold() float64 {
	b := d.search.books()
	o := b.meter.outlook
	now := o.costPartsOf(b.loads, peakNorm)
	penalty := max(0, now.sums.penalty-d.drainPenalty())
	threshold := d.options.MinGain * max(1, penalty)
	raised := slices.Clone(b.loads)
	for _, l := range b.live {
		loads := ofLink(raised, l, b.classes)
		factor := 1 + d.noise[l]/b.perBit[l]/(sum(loads)+1)
		for c := range loads {
			loads[c] *= factor
		}
	}
	noise := noiseMargin * max(0, o.costOf(raised, peakNorm)-o.cost(now.softPeak, now.sums))
	if b.failures != nil {
		noise += noiseMargin * b.failures.noise(d.noise)
	}
	if b.scenarios != nil {
		// They hold the noise, but a search fits a few of them too well.
		noise /= float64(len(b.scenarios.weights))
	}
	if d.before.PeakUtilization > 1 {
		// The cost climbs so steeply here that noise would outweigh the end of all the loss.
		noise = min(noise, penalty/4)
	}
	return threshold + noise
}

// relievesALink says whether the plan does enough for the links over the target, however little that is beside another's overload.
func (d *decision) relievesALink() bool {
	b := d.search.books()
	if b.target() == 0 {
		return false
	}
	if b.scenarios != nil {
		return b.scenarios.relief() > d.options.MinGain
	}
	relief := 0.0
	for _, l := range b.live {
		before, after := b.utilization(d.installed, l), b.utilization(b.loads, l)
		fall := max(before, b.target()) - max(after, b.target())
		switch {
		case b.isOver(before) && !b.isOver(after) && before-after > d.noise[l]:
			relief += fall + missedTarget
		case fall > 0:
			relief += max(0, fall-noiseMargin*d.noise[l])
		case !b.isOver(before) && b.isOver(after):
			relief += fall - missedTarget
		default:
			relief += fall
		}
	}
	return relief > d.options.MinGain
}

// drains says whether a plan takes anything off a drained link, or out of the way of traffic to come.
func (d *decision) drains(plan *twin.Plan) bool {
	b := d.search.books()
	if len(d.options.Drain) == 0 {
		return false
	}
	was, will := d.snapshot.Forwarding(), plan.Apply(d.snapshot).Forwarding()
	return slices.ContainsFunc(changedFlows(plan), func(flow twin.Flow) bool {
		fall := 0.0
		eachMoved(was, will, &flow, func(l twin.LinkID, lessened float64) {
			if b.drained[l] {
				fall += lessened
			}
		})
		return fall > 0.01
	})
}

// drainPenalty is the part of the cost that comes of traffic on drained links. Some may have no other way,
// so it says nothing of what a plan can gain.
func (d *decision) drainPenalty() (penalty float64) {
	b := d.search.books()
	for _, l := range b.live {
		if b.drained[l] {
			penalty += drainWeight * sum(ofLink(b.loads, l, b.classes)) / b.meter.outlook.total
		}
	}
	return penalty
}

// purpose says what a plan is for.
func (d *decision) purpose(draining bool) string {
	relieved := -1
	for l, link := range d.before.Links {
		if d.after.Links[l].Utilization < link.Utilization-0.005 && (relieved < 0 || link.Utilization > d.before.Links[relieved].Utilization) {
			relieved = l
		}
	}
	foreseen := ""
	if failures := d.search.books().failures; failures != nil {
		foreseen = failures.purpose()
	}
	if scenarios := d.search.books().scenarios; scenarios != nil {
		foreseen = scenarios.purpose(d.before)
	}
	switch {
	case draining:
		return "to drain links"
	case foreseen != "":
		return foreseen
	case d.options.Objective == Latency:
		return "to cut delay and loss"
	case relieved < 0:
		return "to cut loss and delay, and meet the classes' targets"
	}
	utilization := d.before.Links[relieved].Utilization
	text := fmt.Sprintf("to relieve link %q, at %.0f%% of its capacity", d.snapshot.Links[relieved].Name, 100*utilization)
	if utilization <= d.options.target() {
		text += ", and over the target with the headroom for its variation"
	}
	return text
}

func describeBusiest(s *twin.Snapshot, f *twin.Forecast) string {
	busiest := slices.IndexFunc(f.Links, func(l twin.LinkForecast) bool { return l.Utilization == f.PeakUtilization })
	if busiest < 0 {
		return "there is no link"
	}
	return fmt.Sprintf("link %q is the busiest, at %.0f%%", s.Links[busiest].Name, 100*f.PeakUtilization)
}

func (d *decision) describeBusiest() string {
	if failures := d.search.books().failures; failures != nil {
		return failures.describeBusiest()
	}
	return describeBusiest(d.snapshot, d.before)
}

func describeUnderTarget(o *Options, busiest string) string {
	return fmt.Sprintf("no link is over the target of %.3g%%; %s", 100*o.target(), busiest)
}

// whyEmpty says why the best plan that was found is not proposed.
func (d *decision) whyEmpty(found *twin.Plan, gain, threshold float64) string {
	switch {
	case d.search.books().steered == 0:
		return "no flow can be steered: each is pinned, left alone, has no path or starts at a node that takes nothing"
	case found.Changes() > 0 && gain > 0:
		return fmt.Sprintf("the best plan found gains %.3f, and it takes %.3f to be worth a change", gain, threshold)
	case d.heldBack && d.options.MaxDelayGrowth == 0:
		return "each plan that was found would push a flow over its class's target; " + d.describeBusiest()
	}
	return fmt.Sprintf("nothing better than what is installed was found%s; %s", d.options.inWords(), d.describeBusiest())
}
