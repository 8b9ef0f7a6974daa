package policy

import (
	"math"

	"github.com/twinroute/twinroute/twin"
)

// weights set an objective's cost:
//
//	peak·(soft peak utilisation − quiet)⁺ + delay·ln(mean delay) + loss·(share lost)
//	+ miss·(hops that miss a target) + stretch·(mean propagation over the baseline's)
//	+ overWeight·Σ(utilisation − overFrom)⁺
type weights struct {
	peak, quiet, overFrom      float64
	delay, loss, miss, stretch float64
}

// Under Balance, stretch keeps a little headroom from being bought with a huge detour, which the logarithm would allow.
var objectives = [...]weights{
	Balance: {peak: 1, delay: 0.01, loss: 4, miss: 0.5, stretch: 0.02},
	Latency: {peak: 0.2, quiet: 0.9, delay: 1, loss: 15, miss: 1.2},
	// The worst failure's peak is added to this, with a weight of 1: see failureLedger.
	Resilient: {peak: 0.1, delay: 0.01, loss: 4, miss: 0.5, stretch: 0.02},
}

const (
	// jitterWeight counts jitter as so much delay.
	jitterWeight = 0.25
	// shortWay is the least propagation that stretch is measured against.
	shortWay = 0.01
	// drainWeight is the cost of sending all traffic over a drained link.
	drainWeight = 100
	// overWeight is the cost of each link's excess over the target. It is under the peak's, so that
	// an overload is still spread over a way round of several links.
	overWeight = 0.2
	// missedTarget is the cost of a link that is over the target at all.
	missedTarget = 0.02
	// leadIn is how far under the target, as a share of it, the cost begins. So a change that is made anyway leaves some room.
	leadIn = 0.07
)

// unit is the cost of one bit a second of one class on one link.
type unit struct{ delay, penalty float64 }

// term is one link's part of the cost, or the sum of them all.
type term struct {
	// power is (utilisation/reference)^128, whose sum's root is the soft peak.
	power float64
	unit
}

func (t term) plus(u term) term {
	return term{t.power + u.power, unit{t.delay + u.delay, t.penalty + u.penalty}}
}

func (t term) minus(u term) term {
	return term{t.power - u.power, unit{t.delay - u.delay, t.penalty - u.penalty}}
}

// A plan's soft peak is the 128-norm of utilisation: two equal links read half a percent high.
const (
	peakSquarings = 7
	peakNorm      = 1 << peakSquarings
)

// squared returns x^(2^times). What would be vanishingly small is zero, since subnormal numbers are slow.
func squared(x float64, times int) float64 {
	if x < 0.05 {
		return 0
	}
	for range times {
		x *= x
	}
	return x
}

func rooted(x float64, times int) float64 {
	for range times {
		x = math.Sqrt(x)
	}
	return x
}

// excess is (x − limit)⁺ with its corner rounded off, below the limit.
func excess(x, limit float64) float64 {
	lead := leadIn * limit
	over := x - limit + lead
	switch {
	case over <= 0:
		return 0
	case over < lead:
		return over * over / (2 * lead)
	}
	return over - lead/2
}

// overLevel is a link's cost while the search presses down to a level.
func overLevel(utilization, level float64) float64 {
	// An excess of this share of the level weighs as much, at the margin, as the peak does.
	const unitExcess = 0.02
	excess := max(0, utilization-level)
	return excess * excess / (2 * unitExcess * level)
}

func (w *weights) overTarget(utilization float64) float64 {
	if w.overFrom == 0 {
		return 0
	}
	return overWeight * excess(utilization, w.overFrom)
}

// cost turns a soft peak and the sums over links into the number that plans lower.
func (w *weights) cost(peak float64, sums unit) float64 {
	return w.peak*excess(peak, w.quiet) + w.delay*math.Log(max(sums.delay, 1e-300)) + sums.penalty
}

// pricing turns what a queue does to a class into that class's unit cost.
type pricing struct {
	weights
	byClass []classPricing
	// total is all the traffic, in bits a second.
	total float64
	// usualWay is the baseline's mean propagation.
	usualWay float64
}

type classPricing struct {
	// packetShare and missShare weigh one bit a second in the mean delay and in the misses.
	packetShare, missShare float64
	// A hop that alone uses up these allowances counts as half a miss.
	delayAllowance, lossAllowance float64
	maxDelay                      float64
}

// newPricing measures allowances and stretch against the baseline, so that the cost does not depend on what is installed.
func newPricing(p *problem) pricing {
	s := p.snapshot
	pr := pricing{weights: objectives[p.options.Objective], total: max(sum(p.classRate), 1), byClass: make([]classPricing, p.classes)}
	pr.overFrom = p.target()
	pr.quiet = max(pr.quiet, pr.overFrom)
	targeted := 0.0
	for c, class := range s.Classes {
		if p.classRate[c] > 0 && (class.MaxDelay > 0 || class.MaxLoss > 0) {
			targeted++
		}
	}
	for c, class := range s.Classes {
		if p.classRate[c] == 0 {
			continue
		}
		propagation := 0.0
		for _, l := range p.live {
			propagation += float64(p.baselineLoads.Classes(l)[c]) * float64(s.Links[l].Delay) / p.classRate[c]
		}
		pr.usualWay += propagation * p.classRate[c] / pr.total
		maxDelay := float64(class.MaxDelay)
		pr.byClass[c] = classPricing{
			packetShare: p.classPackets[c] / p.classRate[c] / sum(p.classPackets), missShare: 1 / (p.classRate[c] * max(targeted, 1)),
			delayAllowance: 0.6 * max(maxDelay-propagation, 0.1*maxDelay), lossAllowance: 0.7 * class.MaxLoss, maxDelay: maxDelay,
		}
	}
	return pr
}

// overTargets returns a queue's delay and loss over a class's allowances; zero where it has no target.
func (c *classPricing) overTargets(queue twin.QueueForecast) (delay, loss float64) {
	if c.delayAllowance > 0 {
		delay = float64(queue.Delay) / c.delayAllowance
	}
	if c.lossAllowance > 0 {
		loss = queue.Loss / c.lossAllowance
	}
	return delay, loss
}

func (pr *pricing) unit(class int, link *twin.Link, queue twin.QueueForecast) unit {
	c := &pr.byClass[class]
	delay, loss := c.overTargets(queue)
	// A miss is a miss, but the logarithm still tells bad from worse.
	over := delay*delay + loss*loss
	miss := over/(1+over) + 0.03*math.Log1p(over)
	if c.maxDelay > 0 {
		miss += 0.1 * float64(link.Delay) / c.maxDelay
	}
	return unit{
		delay:   c.packetShare * float64(link.Delay+queue.Delay+jitterWeight*queue.Jitter),
		penalty: (pr.loss*queue.Loss+pr.stretch*float64(link.Delay)/max(pr.usualWay, shortWay))/pr.total + pr.miss*c.missShare*miss,
	}
}

// scale is about how much of the cost there is to remove.
func (w *weights) scale(s costParts) float64 { return w.peak*s.peak + w.delay + s.sums.penalty }
