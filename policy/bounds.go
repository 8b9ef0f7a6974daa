package policy

import (
	"context"
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// keepBounds takes back, or narrows, whatever breaks the operator's bounds. Each
// fix can break another bound, so it goes round until none is needed.
func (s *search) keepBounds(ctx context.Context) {
	o := s.options
	if o.MaxDelayGrowth == 0 && o.MaxDelaySpread == 0 && !o.SurviveFailures {
		return
	}
	var installed delays
	if o.MaxDelayGrowth > 0 {
		installed = s.installedDelays()
	}
	failures := newFailures(s.snapshot)
	// Every fix moves a site towards what is installed or the baseline, but between those two it could swing.
	const maxRounds = 50
	for round, fixed := 0, true; fixed && round < maxRounds && ctx.Err() == nil; round++ {
		fixed = false
		for i := range s.destinations {
			for range len(s.into) * twin.MaxWeightSum {
				if !s.narrowSpread(i) && !s.curbGrowth(i, installed) && !s.endExposure(i, failures) {
					break
				}
				fixed = true
			}
		}
	}
}

// delays holds mean delays to each destination, by node and class.
type delays [][]float64

// delaysTo returns each node's mean delay to a destination under the outlook, by node and class.
func (s *search) delaysTo(destination int) []float64 {
	delays := make([]float64, len(s.into)*s.classes)
	for _, node := range s.downstreamFirst(destination) {
		hops := s.hops[destination][node]
		for _, hop := range hops {
			for c := range s.classes {
				delays[int(node)*s.classes+c] += float64(hop.Weight) / float64(weightSum(hops)) * s.delayOver(hop.Link, c, delays)
			}
		}
	}
	return delays
}

func (s *search) delayOver(l twin.LinkID, class int, delays []float64) float64 {
	queue := s.outlook.queue(l, class, sum(ofLink(s.loads, l, s.classes))*s.perBit[l])
	return float64(s.snapshot.Links[l].Delay+queue.Delay) + delays[int(s.head[l])*s.classes+class]
}

func (s *search) installedDelays() delays {
	installed := newSearch(s.problem, s.outlook.predictor)
	all := make(delays, len(s.destinations))
	for i := range all {
		all[i] = installed.delaysTo(i)
	}
	return all
}

// narrowSpread drops one next hop from a changed route whose next hops differ too much in delay.
func (s *search) narrowSpread(destination int) (fixed bool) {
	if s.options.MaxDelaySpread == 0 {
		return false
	}
	delays := s.delaysTo(destination)
	for node := range twin.NodeID(len(s.into)) {
		at := site{destination, node}
		hops := s.at(at)
		if len(hops) < 2 || !s.changed(at) || sameSplit(hops, s.destinations[destination].baseline[node]) {
			continue
		}
		for c := range s.classes {
			over := make([]float64, len(hops))
			for i, hop := range hops {
				over[i] = s.delayOver(hop.Link, c, delays)
			}
			if s.classRate[c] == 0 || slices.Max(over)-slices.Min(over) <= float64(s.options.MaxDelaySpread) {
				continue
			}
			without := func(delay float64) []twin.NextHop {
				i := slices.Index(over, delay)
				return slices.Delete(slices.Clone(hops), i, i+1)
			}
			best := without(slices.Max(over))
			if other := without(slices.Min(over)); s.try(at, other) < s.try(at, best) {
				best = other
			}
			return s.set(at, best)
		}
	}
	return false
}

// growthMargin keeps the outlook's estimate of growth a little inside the bound, which the full forecast then checks.
const growthMargin = 0.9

// curbGrowth undoes one change on the way of a flow whose delay grows too much.
func (s *search) curbGrowth(destination int, installed delays) (fixed bool) {
	if installed == nil {
		return false
	}
	d, now := &s.destinations[destination], s.delaysTo(destination)
	for i, rate := range d.demand {
		if rate > 0 && now[i] > installed[destination][i]*(1+growthMargin*s.options.MaxDelayGrowth) &&
			s.undoOnWay(site{destination, twin.NodeID(i / s.classes)}) {
			return true
		}
	}
	return false
}

// undoOnWay undoes the first change at or downstream of a site that can be undone.
func (r *routing) undoOnWay(from site) bool {
	r.begin(site{from.destination, -1})
	r.descend(from.node)
	for _, node := range slices.Backward(slices.Clone(r.trial.nodes)) {
		if at := (site{from.destination, node}); r.changed(at) && r.undo(at) {
			return true
		}
	}
	return false
}

// undo puts a site back as it is installed, with whichever changes downstream would otherwise loop.
func (r *routing) undo(s site) bool {
	installed := r.destinations[s.destination].installed[s.node]
	if r.usesDrained(installed) {
		return false
	}
	if r.set(s, installed) {
		return true
	}
	for _, hop := range installed {
		r.undoBelow(site{s.destination, r.head[hop.Link]}, map[twin.NodeID]bool{})
	}
	return r.set(s, installed)
}

// undoBelow restores the installed way from a site to its destination, from the far end back.
func (r *routing) undoBelow(s site, seen map[twin.NodeID]bool) {
	installed := r.destinations[s.destination].installed[s.node]
	if seen[s.node] {
		return
	}
	seen[s.node] = true
	for _, hop := range installed {
		r.undoBelow(site{s.destination, r.head[hop.Link]}, seen)
	}
	if r.changed(s) && !r.usesDrained(installed) {
		r.set(s, installed)
	}
}

// forecastWithinBounds makes the full forecast of a plan. While that shows a
// flow's delay growing too much, it takes back what is to blame.
func (d *decision) forecastWithinBounds(plan *twin.Plan) *twin.Plan {
	const attempts = 12
	for attempt := 0; ; attempt++ {
		d.predictor.PredictInto(&d.after, plan.Apply(d.snapshot))
		slowed := d.slowedFlows()
		if len(slowed) == 0 {
			return plan
		}
		if attempt < attempts && d.takeBack(slowed, plan.Apply(d.snapshot)) {
			d.keepBounds(context.Background())
			plan = d.plan()
			continue
		}
		if d.drains(plan) {
			plan.Warnings = append(plan.Warnings, "the drain makes some flows' delay grow by more than the bound")
			return plan
		}
		return &twin.Plan{}
	}
}

func (d *decision) slowedFlows() (slowed []int) {
	limit := d.options.MaxDelayGrowth
	for i, before := range d.before.Flows {
		if limit > 0 && before.Delivered && d.snapshot.Flows[i].Rate > 0 && float64(d.after.Flows[i].Delay) > float64(before.Delay)*(1+limit) {
			slowed = append(slowed, i)
		}
	}
	return slowed
}

// takeBack undoes, for each slowed flow, a change on its own way; or else the
// weights of the link that slowed most on that way, or the change that adds most to it.
func (d *decision) takeBack(slowed []int, after *twin.Snapshot) (undone bool) {
	forwarding, eased := after.Forwarding(), map[twin.LinkID]bool{}
	for _, i := range slowed {
		flow := &d.snapshot.Flows[i]
		destination := d.place[flow.To]
		if destination >= 0 && len(flow.Paths) == 0 && d.undoOnWay(site{destination, flow.From}) {
			undone = true
		} else if l := d.slowestOnWay(flow, forwarding); l >= 0 && !eased[l] {
			eased[l] = true
			undone = d.ease(l) || undone
		}
	}
	return undone
}

func (d *decision) slowestOnWay(flow *twin.Flow, forwarding *twin.Forwarding) twin.LinkID {
	var links []twin.LinkID
	for _, path := range flow.Paths {
		links = append(links, path.Links...)
	}
	if len(flow.Paths) == 0 {
		reached := map[twin.NodeID]bool{flow.From: true}
		for _, node := range slices.Backward(forwarding.Order(flow.To)) {
			for _, hop := range forwarding.NextHops(node, flow.To) {
				if reached[node] {
					reached[d.head[hop.Link]], links = true, append(links, hop.Link)
				}
			}
		}
	}
	slowest, most := twin.LinkID(-1), twin.Seconds(0)
	for _, l := range links {
		q := d.snapshot.Links[l].QueueOf(flow.Class)
		if growth := d.after.Links[l].Queues[q].Delay - d.before.Links[l].Queues[q].Delay; growth > most {
			slowest, most = l, growth
		}
	}
	return slowest
}

// ease restores a link's queue weights, or else undoes the change that adds most to its load.
func (s *search) ease(l twin.LinkID) bool {
	for _, p := range s.tuner.ports {
		if p.link == l && s.tuner.restore(p) {
			return true
		}
	}
	culprit, most := site{node: -1}, 0.0
	for _, at := range s.changedSites() {
		if math.IsInf(s.tryUndo(at), 1) || s.trial.touched[l] != s.trial.number {
			continue
		}
		if added := -sum(ofLink(s.trial.loads, l, s.classes)); added > most {
			culprit, most = at, added
		}
	}
	return culprit.node >= 0 && s.undo(culprit)
}
