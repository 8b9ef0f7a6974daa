package policy

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/queueing"
	"github.com/twinroute/twinroute/twin"
)

// throughputWeight is the cost of the mean logarithm of what the TCP flows get: 1% of throughput counts as 5% of delay.
const throughputWeight = 5

// flowCost is what Latency lowers, by each flow's own figures. The search can only add up links, so it cannot
// tell which flows miss a target, what a queue does to the next one, or how TCP responds.
func flowCost(s *twin.Snapshot, f *twin.Forecast) float64 {
	const leastThroughput = 1e-3
	var targeted, tcp, logThroughput float64
	for i := range s.Flows {
		flow, class := &s.Flows[i], &s.Classes[s.Flows[i].Class]
		if flow.Rate > 0 && (class.MaxDelay > 0 || class.MaxLoss > 0) {
			targeted++
		}
		if flow.Rate > 0 && flow.IsTCP() {
			tcp++
			logThroughput += math.Log(float64(f.Flows[i].Throughput) + leastThroughput)
		}
	}
	w := &objectives[Latency]
	return w.cost(f.PeakUtilization*(1-min(tcp, 1)), unit{delay: float64(f.MeanDelay), penalty: w.loss * f.Loss}) +
		w.miss*float64(f.FlowsOffTarget)/max(targeted, 1) - throughputWeight*logThroughput/max(tcp, 1)
}

// expectedCost is flowCost with each flow's chance of missing a target, since no forecast is exact.
// A search that counted only the misses would leave many flows just inside their targets, and half of those would miss.
func expectedCost(s *twin.Snapshot, f *twin.Forecast) float64 {
	// A flow that is forecast at its target has an even chance, and the odds go with these powers of the ratio.
	const delaySharpness, lossSharpness = 16, 3
	within := func(value, target, sharpness float64) float64 {
		if target == 0 {
			return 1
		}
		return 1 / (1 + math.Pow(value/target, sharpness))
	}
	var targeted, misses float64
	for i, flow := range f.Flows {
		if class := &s.Classes[s.Flows[i].Class]; s.Flows[i].Rate > 0 && (class.MaxDelay > 0 || class.MaxLoss > 0) {
			targeted++
			misses++
			if flow.Delivered {
				misses -= within(float64(flow.Delay), float64(class.MaxDelay), delaySharpness) * within(flow.Loss, class.MaxLoss, lossSharpness)
			}
		}
	}
	return flowCost(s, f) + objectives[Latency].miss*(misses-float64(f.FlowsOffTarget))/max(targeted, 1)
}

// withTCPSettled has each TCP flow send a little more than it gets, and not all that it would.
func withTCPSettled(s *twin.Snapshot, f *twin.Forecast) *twin.Snapshot {
	const eagerness = 1.25
	if !slices.ContainsFunc(s.Flows, func(flow twin.Flow) bool { return flow.IsTCP() }) {
		return s
	}
	settled := *s
	settled.Flows = slices.Clone(s.Flows)
	for i := range settled.Flows {
		if flow := &settled.Flows[i]; flow.IsTCP() && f.Flows[i].Throughput > 0 {
			flow.Rate = min(flow.Rate, eagerness*f.Flows[i].Throughput)
		}
	}
	return &settled
}

// reviewer gives the predictor the last word on a plan for Latency. It tries small edits, each with a full forecast.
type reviewer struct {
	*detourSearch
	planner   *Planner
	installed *twin.Snapshot
	// from is the network that the search began with, and best the best so far.
	from *twin.Snapshot
	best draft
	cost float64
}

// edit makes a change, and returns a function that takes it back. rise is what the search expects it to cost.
type edit struct {
	rise  float64
	apply func() (undo func())
}

// forecastsFor is how many full forecasts a review of a network has time for.
func forecastsFor(s *twin.Snapshot) int {
	const most, flowsInAll = 400, 20_000
	return min(most, flowsInAll/(1+len(s.Flows)))
}

func mayReview(s *twin.Snapshot, o *Options) bool {
	const leastForecasts = 20
	return forecastsFor(s) >= leastForecasts && o.anyDetours(s) && len(o.Drain) == 0
}

// bestReviewed searches from three starts, and reviews the result that the flows fare best under.
// The starts are the actor for Latency, that for Balance, and a plan for the least peak.
func (p *Planner) bestReviewed(ctx context.Context, installed *twin.Snapshot, start draft) draft {
	other, leastPeak := *p, p.options
	other.actors.prices = p.otherPrices
	leastPeak.Objective, leastPeak.TargetUtilization, leastPeak.KeepQueues = Balance, 0, true
	balanced := other.relieve(ctx, installed, start, leastPeak)
	balanced.purpose, balanced.whyEmpty = start.purpose, start.whyEmpty
	found := []draft{p.relieveInPasses(ctx, installed, start), other.relieveInPasses(ctx, installed, start), p.relieveInPasses(ctx, installed, balanced)}
	costOf := func(d draft) float64 {
		return expectedCost(d.network, d.forecast) + priceOfEdit(&p.options)*float64(twin.Diff(installed, d.network).Changes())
	}
	leastCostFirst := func(a, b draft) int { return cmp.Compare(costOf(a), costOf(b)) }
	starts, left := slices.SortedStableFunc(slices.Values(found), leastCostFirst), forecastsFor(start.network)
	// The search is a poor guide to TCP, so there the other starts get what time is left.
	if !queueing.HasTCP(start.network) {
		starts = starts[:1]
	}
	for i := 0; i < len(starts) && left > 0; i++ {
		starts[i], left = p.review(ctx, installed, starts[i], left)
	}
	best := slices.MinFunc(starts, leastCostFirst)
	if expectedCost(start.network, start.forecast)-expectedCost(best.network, best.forecast) > p.options.MinGain {
		best.purpose = cmp.Or(best.purpose, "to cut delay and loss")
		return best
	}
	// What takes detours out needs no gain, as long as they did not earn their price.
	first := found[0]
	removed := len(start.network.Detours) + len(start.network.Routes) - len(first.network.Detours) - len(first.network.Routes)
	loss := expectedCost(first.network, first.forecast) - expectedCost(start.network, start.forecast)
	if removed > 0 && loss < priceOfEdit(&p.options)*float64(removed) {
		return first
	}
	start.whyEmpty = cmp.Or(found[0].whyEmpty, "by the forecast for each flow, no plan that was found is worth a change")
	return start
}

// priceOfEdit is what each change, and each edit of one, has to earn.
func priceOfEdit(o *Options) float64 { return o.MinGain / 10 }

// review improves a draft of an installed network, with at most so many forecasts, and says how many are left.
func (p *Planner) review(ctx context.Context, installed *twin.Snapshot, d draft, forecasts int) (best draft, left int) {
	s, options := d.network, p.options
	r := &reviewer{
		detourSearch: newDetourSearch(newDetourProblem(s, &options, d.forecast), p.predictor),
		planner:      p, installed: installed, from: s, best: d, cost: expectedCost(s, d.forecast),
	}
	r.explore(ctx, actors{prices: p.actors.prices}, 0, false)
	left = forecasts
	for gained := true; gained; {
		gained = false
		// After a gain the rest are out of date, so each round takes only some.
		edits := r.edits()
		for _, e := range edits[:min(len(edits), left, forecastsFor(s)/2)] {
			left--
			gained = ctx.Err() == nil && r.keeps(e) || gained
		}
	}
	return r.best, left
}

// keeps tries an edit, and keeps it if the flows gain and the bounds hold.
func (r *reviewer) keeps(e edit) bool {
	undo := e.apply()
	next := r.plan().Apply(r.from)
	changes, before := twin.Diff(r.installed, next).Changes(), twin.Diff(r.installed, r.best.network).Changes()
	if next := r.planner.draftOf(next); changes <= max(before, r.options.changeLimit()) {
		price := priceOfEdit(r.options) * float64(1+changes-before)
		cost := expectedCost(next.network, next.forecast)
		if cost < r.cost-price && len(harmedFlows(r.from, r.options, r.best.reference, next.forecast)) == 0 {
			r.best.network, r.best.forecast, r.cost = next.network, next.forecast, cost
			return true
		}
	}
	undo()
	return false
}

// edits lists those that the search thinks least harmful first, with one for the queues after every second.
func (r *reviewer) edits() []edit {
	var moves []edit
	for pair := range r.pairs {
		for slot := range r.classes + 1 {
			if at := (spot{pair, slot}); slot == r.classes || r.pairs[pair].rates[slot] > 0 && r.mayTellApart(at) {
				moves = append(moves, r.movesAt(at)...)
			}
		}
	}
	slices.SortStableFunc(moves, leastRiseFirst)
	var edits []edit
	for reweighs := r.reweighs(); len(moves)+len(reweighs) > 0; {
		edits = slices.Concat(edits, moves[:min(2, len(moves))], reweighs[:min(1, len(reweighs))])
		moves, reweighs = moves[min(2, len(moves)):], reweighs[min(1, len(reweighs)):]
	}
	return edits
}

// movesAt returns edits that move a quarter of a spot's traffic, or all that a course has, to the two best other courses.
// Moves that are too slight to show in a forecast are left out.
func (r *reviewer) movesAt(at spot) (edits []edit) {
	const noticed, ways = 0.02, 2
	now, isEven := inSixtyFourths(r.splitAt(at)), r.snapshot.Nodes[r.pairs[at.pair].from].Split == twin.SplitEven
	for from, part := range now {
		amounts := []int32{part.weight}
		if !isEven && part.weight > twin.MaxWeightSum/4 {
			amounts = append(amounts, twin.MaxWeightSum/4)
		}
		for _, moved := range amounts {
			var moves []edit
			for _, onto := range r.pairs[at.pair].courses {
				next := shifted(nil, now, from, onto, moved)
				if onto.SameWay(part.DetourPath) || len(next) > maxPaths {
					continue
				}
				for i := 0; isEven && i < len(next); i++ {
					next[i].weight = 1
				}
				if next.same(r.orFallback(at, nil)) {
					next = nil
				}
				rise := r.try(at, next) - r.meter.cost
				if rise < infinity && slices.ContainsFunc(r.change.links, func(l twin.LinkID) bool { return math.Abs(r.added(l)) > noticed }) {
					moves = append(moves, edit{rise, func() func() { return r.setForNow(at, next) }})
				}
			}
			slices.SortStableFunc(moves, leastRiseFirst)
			edits = append(edits, moves[:min(ways, len(moves))]...)
		}
	}
	return edits
}

func leastRiseFirst(a, b edit) int { return cmp.Compare(a.rise, b.rise) }

func (r *reviewer) setForNow(at spot, next split) (undo func()) {
	undo = r.Mark()
	r.set(at, next)
	return undo
}

// reweighs has an edit that favours each queue of the ports that queue most.
func (r *reviewer) reweighs() (edits []edit) {
	const favour = 1.8
	for _, p := range r.tuner.ports {
		for i, q := range p.queues {
			queue, load := r.best.forecast.Links[p.link].Queues[q], sum(ofLink(r.loads, p.link, r.classes))
			harm := load * (float64(queue.Delay)/float64(r.best.forecast.MeanDelay+slight) + objectives[Latency].loss*queue.Loss)
			edits = append(edits, edit{-harm, func() func() { return r.tuner.favour(p, i, favour) }})
		}
	}
	slices.SortStableFunc(edits, leastRiseFirst)
	return edits
}
