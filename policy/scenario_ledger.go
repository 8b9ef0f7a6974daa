package policy

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

const (
	// These are weights of the scenarios in which some link is over the target. Above the first a plan is due, and it aims
	// for the second. A detour is taken out only under the third, so that nothing flaps.
	borneRisk, aimedRisk, releasedRisk = 0.1, 0.03, 0.02
	// scenarioMiss is missedTarget for a scenario. It is larger, since a risk has to be worth a change before it comes true.
	scenarioMiss = 0.05
	// coolest is how far under a scenario's peak a link still counts towards it.
	coolest = 0.6
	// A scenario's soft peak is the 64-norm. A sharper one would fit the scenarios, and not the traffic to come.
	scenarioSquarings = 6
)

// scenarioLedger holds each link's utilisation in each scenario under some detours. Its cost is the mean, over the scenarios,
// of what the meter would have for the peak and for the excess over the target.
type scenarioLedger struct {
	*scenarioProblem
	costs *weights
	// cells has the utilisations, and installed those before the search.
	cells, installed []float64
	// levels, by scenario, is nil unless the search presses down.
	levels []float64

	// By scenario: references are near the peaks, and a cell at or under its floor costs nothing.
	references, floors []float64
	// powers, rises and bends are by cell: its power, that power's slope, and its penalty's slope with its weight.
	powers, rises, bends []float64
	// penalties is by link. warm marks the links with a cell over its floor.
	penalties []float64
	warm      []bool
	scenarioTotals
	cellsOver []int

	// factors is by scenario: how many times its expected rate the traffic of the change sends.
	factors []float64
	tried   scenarioTotals
	// byPower is the cost's slope by each scenario's power. It is empty when stale.
	byPower []float64
	// towards is working memory, by scenario.
	towards []float64
}

type scenarioTotals struct {
	power, softPeaks []float64
	penalty, cost    float64
}

func newScenarioLedger(p *detourProblem, costs *weights) *scenarioLedger {
	layout, cells := newScenarioProblem(p)
	byScenario := func() []float64 { return make([]float64, len(layout.weights)) }
	byCell := func() []float64 { return make([]float64, len(cells)) }
	return &scenarioLedger{
		scenarioProblem: layout, costs: costs, cells: cells, installed: slices.Clone(cells),
		floors: byScenario(), powers: byCell(), rises: byCell(), bends: byCell(),
		penalties: make([]float64, len(p.head)), warm: make([]bool, len(p.head)), cellsOver: make([]int, len(layout.weights)),
		scenarioTotals: scenarioTotals{power: byScenario(), softPeaks: byScenario()},
		factors:        byScenario(), tried: scenarioTotals{power: byScenario(), softPeaks: byScenario()}, towards: byScenario(),
	}
}

// total is 0 if there is no ledger.
func (b *scenarioLedger) total() float64 {
	if b == nil {
		return 0
	}
	return b.cost
}

func (b *scenarioLedger) peaks() []float64 { return b.peaksOf(b.cells) }

// pressDownTo takes a level for the mean peak. Each scenario's is in proportion to its own peak, but not under the target.
func (b *scenarioLedger) pressDownTo(level float64) {
	b.levels = nil
	if level == 0 {
		return
	}
	b.levels = b.peaks()
	mean := b.meanOf(b.levels)
	for k, peak := range b.levels {
		b.levels[k] = level
		if level > b.target() {
			b.levels[k] = max(level*peak/mean, b.target(), slight)
		}
	}
}

// measure works out the cost from scratch.
func (b *scenarioLedger) measure(hashing []float64) {
	b.references = b.peaks()
	for k := range b.references {
		b.references[k] = max(b.references[k], slight)
		b.floors[k] = coolest * b.references[k]
		if b.levels != nil {
			b.floors[k] = b.levels[k]
		} else if b.target() > 0 {
			b.floors[k] = min(b.floors[k], (1-leadIn)*b.target())
		}
	}
	clear(b.power)
	clear(b.powers)
	clear(b.penalties)
	clear(b.cellsOver)
	b.penalty = 0
	for _, l := range b.live {
		b.countOver(l, 1)
		b.measureLink(l, hashing[l]*b.perBit[l])
	}
	for k, power := range b.power {
		b.softPeaks[k] = b.softPeakOf(k, power)
	}
	b.cost, b.byPower = b.costOf(&b.scenarioTotals), b.byPower[:0]
}

func (b *scenarioLedger) countOver(l twin.LinkID, sign int) {
	for k, utilization := range b.ofCells(b.cells, l) {
		if b.isOver(utilization) {
			b.cellsOver[k] += sign
		}
	}
}

// measureLink brings the link's own figures, the powers and the penalty up to its cells.
func (b *scenarioLedger) measureLink(l twin.LinkID, allowance float64) {
	const nudge = 1e-6
	powers, rises, bends := b.ofCells(b.powers, l), b.ofCells(b.rises, l), b.ofCells(b.bends, l)
	b.penalty -= b.penalties[l]
	b.penalties[l], b.warm[l] = 0, false
	for k, utilization := range b.ofCells(b.cells, l) {
		utilization += allowance
		b.power[k] -= powers[k]
		powers[k], rises[k], bends[k] = 0, 0, 0
		if utilization <= b.floors[k] {
			continue
		}
		power, penalty := b.termOf(k, utilization)
		_, nudged := b.termOf(k, utilization+nudge)
		powers[k], rises[k], bends[k] = power, power/utilization, (nudged-penalty)/nudge
		b.power[k] += power
		b.penalties[l] += penalty
		b.warm[l] = true
	}
	b.penalty += b.penalties[l]
}

// termOf returns a cell's power, and its penalty with its weight.
func (b *scenarioLedger) termOf(k int, utilization float64) (power, penalty float64) {
	const highest = 200
	if b.levels != nil {
		return 0, b.weights[k] * overLevel(utilization, b.levels[k])
	}
	return squared(min(utilization/b.references[k], highest), scenarioSquarings), b.weights[k] * b.costs.overTarget(utilization)
}

func (b *scenarioLedger) softPeakOf(k int, power float64) float64 {
	// Under this, subtracting has left mostly rounding.
	const least = 1e-12
	return b.references[k] * rooted(max(power, least), scenarioSquarings)
}

func (b *scenarioLedger) costOf(totals *scenarioTotals) float64 {
	cost := totals.penalty
	if b.levels == nil {
		for k, peak := range totals.softPeaks {
			cost += b.weights[k] * b.costs.peak * excess(peak, b.costs.quiet)
		}
	}
	return cost
}

// catch takes the traffic that the next changes move, as a pair's rates by class.
func (b *scenarioLedger) catch(pair int, caught []float64) {
	clear(b.factors)
	total := sum(caught)
	for class, rate := range caught {
		if rate > 0 {
			addScaled(b.factors, 1/total, b.ratesOf(pair*b.classes+class))
		}
	}
}

// costWithChange returns the cost if the change that a ledger has staged were made.
func (b *scenarioLedger) costWithChange(staged *ledger) float64 {
	t, gained := &b.tried, b.towards
	clear(gained)
	t.penalty = b.penalty
	for _, l := range staged.change.links {
		added, allowance := staged.added(l), staged.hashingWithChange(l)*b.perBit[l]
		if added <= 0 && !b.warm[l] {
			continue
		}
		t.penalty -= b.penalties[l]
		cells := b.ofCells(b.cells, l)
		powers, factors, floors := b.ofCells(b.powers, l)[:len(cells)], b.factors[:len(cells)], b.floors[:len(cells)]
		for k, utilization := range cells {
			utilization += added*factors[k] + allowance
			gained[k] -= powers[k]
			if utilization > floors[k] {
				power, penalty := b.termOf(k, utilization)
				gained[k] += power
				t.penalty += penalty
			}
		}
	}
	for k, gain := range gained {
		t.softPeaks[k] = b.softPeakWith(k, gain)
	}
	return b.costOf(t)
}

// softPeakWith returns a scenario's soft peak if its power gained so much. Most gains are small, and need no roots.
func (b *scenarioLedger) softPeakWith(k int, gain float64) float64 {
	const small = 0.03
	if gain == 0 {
		return b.softPeaks[k]
	}
	if math.Abs(gain) > small*b.power[k] {
		return b.softPeakOf(k, b.power[k]+gain)
	}
	ratio := gain / (2*b.power[k] + gain)
	growth := 2 * ratio * (1 + ratio*ratio/3) / (1 << scenarioSquarings)
	return b.softPeaks[k] * (1 + growth*(1+growth/2))
}

// commitChange makes the change whose cost was last worked out. The ledger has made its own part.
func (b *scenarioLedger) commitChange(staged *ledger) {
	for _, l := range staged.change.links {
		b.countOver(l, -1)
		addScaled(b.ofCells(b.cells, l), staged.added(l), b.factors)
		b.countOver(l, 1)
		b.measureLink(l, staged.hashing[l]*b.perBit[l])
	}
	outOfRange := func(power float64) bool { return power < 1e-4 || power > 1e5 }
	if b.levels == nil && slices.ContainsFunc(b.power, outOfRange) {
		b.measure(staged.hashing)
		return
	}
	copy(b.softPeaks, b.tried.softPeaks)
	b.cost, b.byPower = b.costOf(&b.scenarioTotals), b.byPower[:0]
}

func (b *scenarioLedger) differentiate() {
	const nudge = 1e-6
	for k, peak := range b.softPeaks {
		slope := b.costs.peak * (excess(peak+nudge, b.costs.quiet) - excess(peak, b.costs.quiet)) / nudge
		b.byPower = append(b.byPower, b.weights[k]*slope*peak/(b.power[k]+math.SmallestNonzeroFloat32))
	}
}

// slope is what one more bit a second costs on a link, for traffic with some factors.
func (b *scenarioLedger) slope(l twin.LinkID, factors []float64) (slope float64) {
	if !b.warm[l] {
		return 0
	}
	if len(b.byPower) == 0 {
		b.differentiate()
	}
	rises, bends, byPower := b.ofCells(b.rises, l)[:len(factors)], b.ofCells(b.bends, l)[:len(factors)], b.byPower[:len(factors)]
	for k, factor := range factors {
		slope += factor * (byPower[k]*rises[k] + bends[k])
	}
	return slope * b.perBit[l]
}

// usualSlope is slope for traffic that moves with the whole network's. It is 0 if there is no ledger.
func (b *scenarioLedger) usualSlope(l twin.LinkID) float64 {
	if b == nil {
		return 0
	}
	return b.slope(l, b.usualFactors)
}

// quote is what one bit a second of the caught traffic costs on some links.
func (b *scenarioLedger) quote(links []arc) (price float64) {
	for _, a := range links {
		price += float64(a.share) * b.slope(a.link, b.factors)
	}
	return price
}
