package policy

import (
	"context"
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/internal/ml/simd"
)

const (
	// episodeSteps is the length of an episode for routes or for failures. One for detours has only to find paths, and is shorter.
	episodeSteps, detourSteps, bulkSteps = 96, 24, 16
	// priceRange turns an action a into the price exp(priceRange·a)/capacity.
	priceRange = 4
	// drainedPrice multiplies a drained link's price, past that of any detour.
	drainedPrice = 1e12
	// On a large network, an episode ends once it has gained less than stalled at every step for so many steps.
	stalled, patience = 1e-3, 12
	// A later pass starts from good steering, so it skips the largest steps.
	maxPasses, laterFirstStep = 3, 20
)

// pricer is the price actor's side of an episode: what it sees, and the prices that its actions set.
type pricer struct {
	*outlook
	// step counts up to lastStep, which is not taken.
	step, lastStep int
	// spread is by link: the standard deviation, over the scenarios, of its part of the peak. It is nil if there are none.
	spread []float64
	// levelled shows the actor every link over the target as about equally full. It minds the peak,
	// so a link that cannot be relieved would otherwise hide the rest.
	levelled bool
	// boldness is a power of the prices. Above 1, a busy link outweighs more idle ones, which finds longer ways round.
	boldness float64

	// These are by live link.
	lastAction, meanAction, meanEffect []float32
	// startedAt has the utilisations before the first step.
	startedAt []float64
	static    nn.Matrix
	state     priceState
	// prices is by link.
	prices []float64
}

func newPricer(o *outlook, firstStep, lastStep int) pricer {
	p := pricer{
		outlook: o, step: firstStep, lastStep: lastStep, boldness: 1, prices: make([]float64, len(o.head)),
		lastAction: make([]float32, len(o.live)), meanAction: make([]float32, len(o.live)),
		meanEffect: make([]float32, len(o.live)),
	}
	if o.graph == nil {
		o.graph = newLinkGraph(o.problem)
	}
	p.static, p.state.linkGraph = simd.NewMatrix(len(o.live), priceFeatures), o.graph
	p.describeStatic()
	return p
}

// share is how much of the traffic the coming step moves.
func (p *pricer) share() float64 { return 1.2 / float64(p.step+4) }

// norm is the order of the soft peak that the coming step is rewarded for. It
// sharpens as the steps shrink: with a sharp peak and large steps, the actor
// would learn to mind only the busiest link, and zigzag.
func (p *pricer) norm() float64 { return 6 + 0.6*float64(p.step) }

// forecastDue says whether the coming step begins with a new forecast. They thin out as the steps shrink.
func (p *pricer) forecastDue() bool {
	return p.step == 3 || p.step == 8 || p.step > 0 && p.step%16 == 0 && (p.step < 64 || p.step%32 == 0)
}

// setPrices takes one action for each live link.
func (p *pricer) setPrices(actions []float32) {
	const memory = 0.15
	var mean float32
	for _, a := range actions {
		mean += a / float32(len(actions))
	}
	for i, l := range p.live {
		p.prices[l] = math.Exp(p.boldness*priceRange*float64(actions[i])) * p.perBit[l]
		if p.drained[l] {
			p.prices[l] *= drainedPrice
		}
		p.lastAction[i] = actions[i] - mean
		p.meanAction[i] += memory * (p.lastAction[i] - p.meanAction[i])
	}
}

// shown returns some loads as the actor is to see them.
func (p *pricer) shown(loads []float64) []float64 {
	if !p.levelled || loads == nil {
		return loads
	}
	const rise = 0.15
	loads = slices.Clone(loads)
	for _, l := range p.live {
		if utilization := p.utilization(loads, l); utilization > p.target() {
			factor := p.target() * (1 + rise*math.Tanh((utilization/p.target()-1)/rise/2)) / utilization
			for c := range p.classes {
				ofLink(loads, l, p.classes)[c] *= factor
			}
		}
	}
	return loads
}

// walk is an episode's traffic, which follows prices.
type walk interface {
	traffic
	// move sends a share of all traffic by its cheapest way, and returns the loads if all of it went so.
	move(prices []float64, share float64) (drawn []float64)
	peak() float64
}

// take has an actor price the links, and moves the coming step's share. drawn is what the step before returned.
func (p *pricer) take(act func(priceState) []float32, w walk, drawn []float64) []float64 {
	p.setPrices(act(p.describe(p.shown(w.linkLoads()), p.shown(drawn))))
	return w.move(p.prices, p.share())
}

// run takes an episode's steps, and calls keep after each that brings the least cost so far. The
// queue actor takes a step before each forecast, so links are priced for the weights that they will have.
func (p *pricer) run(ctx context.Context, a actors, t *tuner, w walk, keep func()) {
	best, firstStep := slices.Clone(w.linkLoads()), p.step
	// From a good start the first steps lose ground, so a stall is judged by the steps' own least cost.
	bestCost, reached := p.costOf(best, peakNorm), infinity
	var drawn []float64
	for lastGain := p.step; p.step < p.lastStep && (!p.large() || p.step < lastGain+patience); p.step++ {
		if ctx.Err() != nil {
			return
		}
		tunes := a.queues != nil && len(t.ports) > 0
		// A short episode for the peak hardly leans on the curves.
		mindsForecasts := tunes || p.options.Objective == Latency || p.lastStep == episodeSteps
		if mindsForecasts && p.forecastDue() && (!p.large() || p.step == firstStep+16) {
			if tunes {
				t.act(a.queues(t.observe(w.linkLoads())))
			}
			p.refresh(w)
			bestCost = p.costOf(best, peakNorm)
		}
		drawn = p.take(a.prices, w, drawn)
		cost := p.costOf(w.linkLoads(), peakNorm)
		if cost < reached-stalled {
			lastGain = p.step + 1
		}
		reached = min(reached, cost)
		if cost < bestCost {
			bestCost = cost
			copy(best, w.linkLoads())
			keep()
		}
	}
}
