package policy

import (
	"math"

	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/twin"
)

// What the price actor knows of a link. The order is part of the model file's format.
const (
	// The link's utilisation, over the peak, and that sharpened two ways.
	priceUtilization = iota
	priceOfPeak
	priceOfPeak8
	priceOfPeak32
	// Its part in the soft peak, as a logarithm and against an even part.
	priceBelowPeak
	pricePartOfPeak
	pricePeakMatters
	// What is predicted for it: delay, jitter, loss, and how those costs rise with load.
	priceDelay
	priceJitter
	priceLoss
	priceSlope
	// The last action, a fading mean of all, and the load that the last one drew.
	priceLastAction
	priceMeanAction
	priceEffect
	priceShare
	// What does not change.
	priceCapacity
	pricePropagation
	priceWeighted
	priceRoom
	priceSatellite
	// How much it varies over the scenarios, how full it began, and a fading mean of what the prices drew.
	priceSpread
	priceStart
	priceMeanEffect
	priceFeatures
)

// firstPriceFeatures is how many a model of version 1 has.
const firstPriceFeatures = priceSpread

// mostLinksTrainedOn keeps a feature that grows with the number of links within what the actor knows.
const mostLinksTrainedOn = 600

const effectMemory = 0.3

// relativeLogs replaces a column by the logarithms of its values, less their mean, in units of a price's range.
func relativeLogs(m nn.Matrix, column int) {
	mean := 0.0
	for i := range m.Rows {
		x := &m.Row(i)[column]
		*x = float32(math.Log(float64(*x) + 1e-30))
		mean += float64(*x) / float64(m.Rows)
	}
	for i := range m.Rows {
		x := &m.Row(i)[column]
		*x = min(max(2*(*x-float32(mean))/priceRange, -3), 3)
	}
}

func (p *pricer) describeStatic() {
	s := p.snapshot
	for i, l := range p.live {
		link, x := &s.Links[l], p.static.Row(i)
		traffic := &p.formula.Traffic[p.formula.First(l)]
		x[priceCapacity] = float32(link.Capacity)
		x[pricePropagation] = float32(math.Log1p(float64(link.Delay)/traffic.Service) / 5)
		x[priceRoom] = float32(min(math.Log(traffic.Room/twin.DefaultQueuePackets), 1) / 2)
		if link.Scheduler.Weighted() {
			x[priceWeighted] = 1
		}
		if s.Nodes[link.From].Kind == twin.Satellite || s.Nodes[link.To].Kind == twin.Satellite {
			x[priceSatellite] = 0.5
		}
	}
	relativeLogs(p.static, priceCapacity)
}

// describe returns the state, with a row for each live link, under some loads and those that the last prices drew.
// It is valid until the next call.
func (p *pricer) describe(loads, drawn []float64) priceState {
	p.state.Resize(p.static.Rows, priceFeatures)
	copy(p.state.Data, p.static.Data)
	now := p.costPartsOf(loads, p.norm())
	peak := now.peak + 1e-12
	for _, l := range p.live[len(p.startedAt):] {
		p.startedAt = append(p.startedAt, p.utilization(loads, l))
	}
	peakMatters := p.peak * now.peak / (1 + math.Exp((p.quiet-now.softPeak)/0.03)) / p.scale(now)
	for i, l := range p.live {
		// Rounding can leave a link that was emptied just under zero, which has no logarithm.
		x, utilization := p.state.Row(i), max(0, p.utilization(loads, l))
		x[priceUtilization], x[priceOfPeak] = float32(min(utilization, 2)), float32(2*utilization/peak-1)
		for f, squarings := range [...]int{3, 5} {
			x[priceOfPeak8+f] = float32(2 * squared(utilization/peak, squarings))
		}
		below := p.norm() * math.Log((utilization+1e-12)/(now.softPeak+1e-12))
		x[priceBelowPeak] = float32(2 + 2*max(below, -2.5*priceRange)/priceRange)
		x[pricePartOfPeak] = float32(math.Log1p(float64(min(len(p.live), mostLinksTrainedOn)) * math.Exp(max(below, -20))))
		x[pricePeakMatters] = float32(peakMatters)
		x[priceLastAction], x[priceMeanAction], x[priceShare] = 2*p.lastAction[i], 3*p.meanAction[i], float32(math.Log(20*p.share())/2)
		if drawn != nil {
			x[priceEffect] = float32(math.Tanh((p.utilization(drawn, l) - utilization) / peak))
		}
		p.meanEffect[i] += effectMemory * (x[priceEffect] - p.meanEffect[i])
		x[priceStart], x[priceMeanEffect] = float32(min(p.startedAt[i]/peak, 3)-0.5), 3*p.meanEffect[i]
		if p.spread != nil {
			x[priceSpread] = float32(5 * p.spread[l])
		}
		p.describeForecast(x, loads, l, utilization, now)
	}
	relativeLogs(p.state.Matrix, priceDelay)
	relativeLogs(p.state.Matrix, priceSlope)
	return p.state
}

func (p *pricer) describeForecast(x []float32, loads []float64, l twin.LinkID, utilization float64, now costParts) {
	knot, part := knotBelow(utilization)
	below, above, link := p.knot(l, knot), p.knot(l, knot+1), &p.snapshot.Links[l]
	var delay, jitter, loss, slope float64
	for c, rate := range ofLink(loads, l, p.classes) {
		share, queue := p.classRate[c]/p.total, p.queue(l, c, utilization)
		delay += share * float64(link.Delay+queue.Delay)
		jitter += share * float64(queue.Jitter)
		loss += share * queue.Loss
		low, high := p.delay*below[c].delay/now.sums.delay+below[c].penalty, p.delay*above[c].delay/now.sums.delay+above[c].penalty
		// More load pays the unit cost itself, and raises it for the load that is there.
		slope += share*(low+part*(high-low)) + max(0, rate*p.perBit[l]*(high-low)/(knotLoad(knot+1)-knotLoad(knot)))
	}
	// A price is for each unit of capacity, so these are too.
	x[priceDelay], x[priceSlope] = float32(delay/p.perBit[l]), float32(max(slope, 0)/p.perBit[l])
	x[priceJitter], x[priceLoss] = float32(min(jitter/delay, 2)), float32(math.Log1p(loss/1e-3)/3)
}
