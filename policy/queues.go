package policy

import (
	"fmt"
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/twin"
)

const (
	// weightRange turns an action a into the factor exp(weightRange·a) on a queue's weight.
	weightRange = 1.2
	// queueSteps is the length of an episode of the queue actor.
	queueSteps = 5
	// leastShare is the least of the tuned queues' weight that one of them keeps, so that none starves.
	leastShare = 0.05
	// weightBudget is what a link's weights sum to, unless a control queue's weight fixes that.
	weightBudget = 100
)

// port is a link whose queue weights a plan may set.
type port struct {
	link twin.LinkID
	// queues lists those that are tuned, and budget is the sum of their weights.
	queues []int
	budget float64
	// firstRow is where its queues begin in the actor's state.
	firstRow int
}

// tuner is the queue actor's environment. It changes the weights in the outlook's view.
type tuner struct {
	*outlook
	ports      []port
	state      nn.Matrix
	lastAction []float32
}

func newTuner(o *outlook) *tuner {
	t := &tuner{outlook: o}
	for _, l := range o.live {
		needsNothing := o.target() > 0 && !o.isOver(o.forecast.Links[l].Utilization)
		if p, ok := portOf(o.snapshot, l); ok && !p.coarse() && !o.options.KeepQueues && !needsNothing && o.mayTune(l) {
			p.firstRow = len(t.lastAction)
			t.ports, t.lastAction = append(t.ports, p), append(t.lastAction, make([]float32, len(p.queues))...)
			o.view.Links[l].Queues = slices.Clone(o.view.Links[l].Queues)
		}
	}
	return t
}

// mayTune keeps satellites free of our settings.
func (p *problem) mayTune(l twin.LinkID) bool {
	return p.options.Steer == SteerRoutes || p.snapshot.Nodes[p.tail[l]].Kind != twin.Satellite
}

func portOf(s *twin.Snapshot, l twin.LinkID) (port, bool) {
	link, found := &s.Links[l], port{link: l}
	if link.Scheduler != twin.WFQ && link.Scheduler != twin.DRR || link.FixedWeights || s.Nodes[link.From].Split == twin.SplitNone {
		return found, false
	}
	for i := link.StrictQueues(); i < len(link.Queues); i++ {
		if !s.CarriesControl(link, i) {
			found.queues, found.budget = append(found.queues, i), found.budget+link.Queues[i].Weight
		}
	}
	if len(found.queues) == len(link.Queues)-link.StrictQueues() {
		found.budget = weightBudget
	}
	return found, len(found.queues) > 1
}

// coarse says whether a port's weights cannot be dealt out anew in whole numbers.
// Scaling them up would mean touching the control queue's.
func (p port) coarse() bool {
	return p.budget <= float64(len(p.queues)) || p.budget != math.Floor(p.budget)
}

func warnOfCoarseWeights(plan *twin.Plan, s *twin.Snapshot, options *Options) {
	for l := range twin.LinkID(len(s.Links)) {
		if p, ok := portOf(s, l); ok && p.coarse() && !options.KeepQueues {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("the queues of link %q, and any like it, are not tuned: beside a control queue, "+
				"whose weight is never touched, the others' must sum to a whole number larger than their count; scale them all up", s.Links[l].Name))
			return
		}
	}
}

func (t *tuner) weightsOf(p port) []float64 { return linkWeights(&t.view.Links[p.link]) }

func linkWeights(link *twin.Link) []float64 {
	weights := make([]float64, len(link.Queues))
	for i, queue := range link.Queues {
		weights[i] = queue.Weight
	}
	return weights
}

func (t *tuner) setWeights(p port, weights []float64) {
	for i, weight := range weights {
		t.view.Links[p.link].Queues[i].Weight = weight
	}
}

// restore gives a port its installed weights, and reports whether it had others.
func (t *tuner) restore(p port) bool {
	installed := linkWeights(&t.snapshot.Links[p.link])
	differed := !slices.Equal(installed, t.weightsOf(p))
	t.setWeights(p, installed)
	return differed
}

// save returns a function that brings the weights back to how they are now.
func (t *tuner) save() (restore func()) {
	var weights [][]float64
	for _, p := range t.ports {
		weights = append(weights, t.weightsOf(p))
	}
	return func() {
		for i, p := range t.ports {
			t.setWeights(p, weights[i])
		}
	}
}

// restoreLink gives a link its installed weights, and reports whether it had others.
func (t *tuner) restoreLink(l twin.LinkID) bool {
	i := slices.IndexFunc(t.ports, func(p port) bool { return p.link == l })
	return i >= 0 && t.restore(t.ports[i])
}

// act changes every port's weights. The outlook must then forecast anew.
func (t *tuner) act(actions []float32) {
	copy(t.lastAction, actions)
	for _, p := range t.ports {
		queues := t.view.Links[p.link].Queues
		wanted := make([]float64, len(p.queues))
		for i, q := range p.queues {
			wanted[i] = queues[q].Weight * math.Exp(weightRange*float64(actions[p.firstRow+i]))
		}
		for i, weight := range apportion(wanted, p.budget) {
			queues[p.queues[i]].Weight = weight
		}
	}
}

// favour multiplies the weight of a port's ith tuned queue, and returns a function that takes that back.
func (t *tuner) favour(p port, i int, factor float64) (undo func()) {
	before, queues := t.weightsOf(p), t.view.Links[p.link].Queues
	wanted := make([]float64, len(p.queues))
	for j, q := range p.queues {
		wanted[j] = queues[q].Weight
	}
	wanted[i] *= factor
	for j, weight := range apportion(wanted, p.budget) {
		queues[p.queues[j]].Weight = weight
	}
	return func() { t.setWeights(p, before) }
}

// apportion divides a budget in whole numbers, in proportion to the wishes, and
// gives none less than its least share. What is not whole goes to the largest.
func apportion(wishes []float64, budget float64) []float64 {
	count := float64(len(wishes))
	least := max(1, min(math.Ceil(leastShare*budget), math.Floor(budget/count)))
	total, spare := sum(wishes), 0.0
	for i := range wishes {
		wishes[i] = max(0, wishes[i]/total*budget-least)
		spare += wishes[i]
	}
	largest := slices.Index(wishes, slices.Max(wishes))
	for i := range wishes {
		wishes[i] = least + math.Floor(wishes[i]/(spare+1e-12)*(budget-least*count))
	}
	wishes[largest] += budget - sum(wishes)
	return wishes
}

// costs returns each port's part of the cost under the latest forecast.
func (t *tuner) costs(loads []float64, meanDelay float64) []float64 {
	costs := make([]float64, len(t.ports))
	for i, p := range t.ports {
		part := t.forecastSums(&t.forecast, p.link, ofLink(loads, p.link, t.classes))
		costs[i] = t.delay*part.delay/meanDelay + part.penalty
	}
	return costs
}

// tune runs the actor on fixed routes, and leaves each port with the best
// weights that it had, or its installed ones unless those gain more than a
// price. It returns each port's gain, which is zero where nothing changes.
func (t *tuner) tune(act func(nn.Matrix) []float32, m traffic, price float64) (gains []float64) {
	if len(t.ports) == 0 {
		return nil
	}
	best := make([][]float64, len(t.ports))
	for i, p := range t.ports {
		best[i] = linkWeights(&t.snapshot.Links[p.link])
		t.setWeights(p, best[i])
	}
	clear(t.lastAction)
	t.refresh(m)
	meanDelay := t.costPartsOf(m.linkLoads(), peakNorm).sums.delay
	installed := t.costs(m.linkLoads(), meanDelay)
	gains = make([]float64, len(t.ports))
	for range queueSteps {
		t.act(act(t.observe(m.linkLoads())))
		t.reforecast()
		for i, cost := range t.costs(m.linkLoads(), meanDelay) {
			// A change must also be large for its own link, or the forecast's noise would keep making them.
			if gain := installed[i] - cost; gain > max(gains[i], price, 0.02*installed[i]) {
				gains[i], best[i] = gain, t.weightsOf(t.ports[i])
			}
		}
	}
	for i, p := range t.ports {
		t.setWeights(p, best[i])
	}
	t.reforecast()
	return gains
}

// tuneWithin tunes the ports for some final steering, and shares the most changes with it: whichever change earns least goes.
func tuneWithin[Site any](t *tuner, act func(nn.Matrix) []float32, m traffic, g *greedy[Site]) {
	if len(t.ports) == 0 {
		return
	}
	gains := t.tune(act, m, g.budget/float64(len(t.ports)))
	g.measure(t.outlook)
	for len(g.changedSites())+len(t.changes()) > g.most {
		weakest := -1
		for i, gain := range gains {
			if gain > 0 && (weakest < 0 || gain < gains[weakest]) {
				weakest = i
			}
		}
		if weakest < 0 {
			break
		}
		cheapest := g.cheapestToUndo()
		if len(cheapest) == 0 || -cheapest[0].gain > gains[weakest] || !g.UndoAlone(cheapest[0].at) {
			t.restore(t.ports[weakest])
			gains[weakest] = 0
		}
	}
}

// changes lists the ports whose weights differ from those installed.
func (t *tuner) changes() (changes []twin.QueueChange) {
	for _, p := range t.ports {
		if before, after := linkWeights(&t.snapshot.Links[p.link]), t.weightsOf(p); !slices.Equal(before, after) {
			changes = append(changes, twin.QueueChange{Link: p.link, Before: before, After: after})
		}
	}
	return changes
}
