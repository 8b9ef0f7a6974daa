package policy

import (
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// ledger holds some steering's loads, and their cost as a sum over links,
// so that trying a change takes only as long as the links that it touches.
type ledger struct {
	*problem
	// loads is by link and class. hashing is each link's allowance for uneven splits.
	loads, hashing []float64
	meter          meter
	change         loadChange
	// failures is nil unless the cost has the worst cases too. Whoever tries a change stages it there as well.
	failures *failureLedger
	// scenarios, unless it is nil, has the peak and the excess over the target in the meter's place.
	scenarios *scenarioLedger
}

// loadChange is what a change that is being tried does to the links.
type loadChange struct {
	links          []twin.LinkID
	loads, hashing []float64
	terms          []term
	total          term
	// touched holds the number of the last change that reached a link.
	number  int32
	touched []int32
	scratch []float64
}

type meter struct {
	outlook *outlook
	// level, if it is set, takes the peak's place in the cost: see pressDownTo.
	level float64
	// reference is near the peak, and keeps the 128th powers within range.
	reference float64
	// peakless says that scenarios have the peak.
	peakless bool
	// linksOver counts those over the target.
	linksOver int
	terms     []term
	total     term
	cost      float64
	// rises is by link and class, with one more for the link's allowance. A link's are worked out when it is not fresh.
	rises []term
	fresh []bool
}

func newLedger(p *problem, loads []float64) ledger {
	links := len(p.head)
	return ledger{problem: p, loads: loads, hashing: make([]float64, links), change: loadChange{
		loads: make([]float64, links*p.classes), hashing: make([]float64, links),
		touched: make([]int32, links), scratch: make([]float64, p.classes),
	}}
}

func (b *ledger) books() *ledger { return b }

func (b *ledger) linkLoads() []float64 { return b.loads }

// padded is a link's utilisation with its allowance for hashing.
func (b *ledger) padded(l twin.LinkID) float64 {
	return (sum(ofLink(b.loads, l, b.classes)) + b.hashing[l]) * b.perBit[l]
}

func (b *ledger) beginChange() {
	b.change.links = b.change.links[:0]
	b.change.number++
}

// touch returns what the change adds to a link, by class, for the caller to add to.
func (b *ledger) touch(l twin.LinkID) []float64 {
	c := &b.change
	loads := ofLink(c.loads, l, b.classes)
	if c.touched[l] != c.number {
		c.touched[l] = c.number
		c.links = append(c.links, l)
		c.hashing[l] = 0
		clear(loads)
	}
	return loads
}

// added is the utilisation that the change adds to a link.
func (b *ledger) added(l twin.LinkID) float64 {
	if b.change.touched[l] != b.change.number {
		return 0
	}
	return sum(ofLink(b.change.loads, l, b.classes)) * b.perBit[l]
}

// fillsAny says whether the change adds to a link, and leaves it fuller than a limit.
func (b *ledger) fillsAny(limit func(twin.LinkID) float64) bool {
	return slices.ContainsFunc(b.change.links, func(l twin.LinkID) bool {
		added := b.added(l)
		return added > 1e-9 && b.utilization(b.loads, l)+added > limit(l)
	})
}

// addChange adds the change to the loads, or with a sign of -1 takes it off.
func (b *ledger) addChange(sign float64) {
	c := &b.change
	for _, l := range c.links {
		for class, change := range ofLink(c.loads, l, b.classes) {
			b.loads[int(l)*b.classes+class] += sign * change
		}
		b.hashing[l] += sign * c.hashing[l]
	}
}

// measure works out the cost from scratch under an outlook.
func (b *ledger) measure(o *outlook) {
	m := &b.meter
	*m = meter{
		outlook: o, level: m.level, peakless: b.scenarios != nil, reference: 1e-9, terms: reuse.Zeroed(m.terms, len(b.head)),
		rises: reuse.Resized(m.rises, len(b.head)*(b.classes+1)), fresh: reuse.Zeroed(m.fresh, len(b.head)),
	}
	for _, l := range b.live {
		m.reference = max(m.reference, b.padded(l))
	}
	for _, l := range b.live {
		m.terms[l] = m.term(l, ofLink(b.loads, l, b.classes), b.padded(l))
		m.total = m.total.plus(m.terms[l])
	}
	m.linksOver = b.countOver(b.live)
	if b.scenarios != nil {
		b.scenarios.measure(b.hashing)
	}
	m.cost = m.costOf(m.total) + b.failureCost() + b.scenarios.total()
}

func (b *ledger) countOver(links []twin.LinkID) (over int) {
	for _, l := range links {
		if b.isOver(b.utilization(b.loads, l)) {
			over++
		}
	}
	return over
}

func (b *ledger) failureCost() float64 {
	if b.failures == nil {
		return 0
	}
	return b.failures.cost
}

// pressDownTo makes the cost count the square of each link's excess over a level, until it is called with 0.
// By the peak alone, every move that takes the busiest link down to the next busiest looks as good as any other.
func (b *ledger) pressDownTo(level float64) {
	switch {
	case b.failures != nil:
		b.failures.pressDownTo(level)
	case b.scenarios != nil:
		b.scenarios.pressDownTo(level)
	default:
		b.meter.level = level
	}
	b.measure(b.meter.outlook)
}

func (m *meter) term(l twin.LinkID, loads []float64, padded float64) term {
	t := term{unit: m.outlook.sums(l, loads)}
	if m.peakless {
		return t
	}
	if m.level > 0 {
		t.penalty += overLevel(padded, m.level)
		return t
	}
	// Beyond this ratio the power would overflow; any such change is bad enough.
	const highest = 200
	t.power = squared(min(padded/m.reference, highest), peakSquarings)
	t.penalty += m.outlook.overTarget(padded)
	return t
}

func (m *meter) softPeak(total term) float64 { return m.reference * rooted(total.power, peakSquarings) }

func (m *meter) costOf(total term) float64 {
	if total.power == 0 {
		return m.outlook.cost(0, total.unit)
	}
	return m.outlook.cost(m.softPeak(total), total.unit)
}

// softPeak is the mean of the scenarios', if there are any.
func (b *ledger) softPeak() float64 {
	if b.scenarios != nil {
		return b.scenarios.meanOf(b.scenarios.softPeaks)
	}
	return b.meter.softPeak(b.meter.total)
}

// costWithChange returns the cost if the change were made.
func (b *ledger) costWithChange() float64 {
	m, c := &b.meter, &b.change
	c.total = m.total
	c.terms = c.terms[:0]
	b.dropUnchanged()
	for _, l := range c.links {
		for class, change := range ofLink(c.loads, l, b.classes) {
			c.scratch[class] = b.loads[int(l)*b.classes+class] + change
		}
		after := m.term(l, c.scratch, (sum(c.scratch)+b.hashing[l]+c.hashing[l])*b.perBit[l])
		c.total = c.total.minus(m.terms[l]).plus(after)
		c.terms = append(c.terms, after)
	}
	if c.total.power < 1e-8*m.total.power {
		// The peak fell so far that subtracting left only rounding.
		c.total.power = 0
		for _, after := range c.terms {
			c.total.power += after.power
		}
		for _, l := range b.live {
			if c.touched[l] != c.number {
				c.total.power += m.terms[l].power
			}
		}
	}
	switch {
	case b.failures != nil:
		return m.costOf(c.total) + b.failures.costWithChange(b.hashingWithChange)
	case b.scenarios != nil:
		return m.costOf(c.total) + b.scenarios.costWithChange(b)
	}
	return m.costOf(c.total)
}

// dropUnchanged takes out of the change the links that the old way and the new one share.
func (b *ledger) dropUnchanged() {
	c := &b.change
	kept := c.links[:0]
	for _, l := range c.links {
		if c.hashing[l] != 0 || slices.ContainsFunc(ofLink(c.loads, l, b.classes), func(rate float64) bool { return rate != 0 }) {
			kept = append(kept, l)
		} else {
			c.touched[l] = c.number - 1
		}
	}
	c.links = kept
}

func (b *ledger) hashingWithChange(l twin.LinkID) float64 {
	if b.change.touched[l] != b.change.number {
		return b.hashing[l]
	}
	return b.hashing[l] + b.change.hashing[l]
}

// commitChange makes the change whose cost was last worked out.
func (b *ledger) commitChange() {
	m, c := &b.meter, &b.change
	m.linksOver -= b.countOver(c.links)
	b.addChange(1)
	m.linksOver += b.countOver(c.links)
	if b.failures != nil {
		b.failures.commitChange(b.hashing)
	}
	if b.scenarios != nil {
		b.scenarios.commitChange(b)
	}
	if m.level == 0 && !m.peakless && (c.total.power < 1e-2 || c.total.power > 1e5) {
		b.measure(m.outlook)
		return
	}
	for i, l := range c.links {
		m.terms[l], m.fresh[l] = c.terms[i], false
	}
	m.total = c.total
	m.cost = m.costOf(c.total) + b.failureCost() + b.scenarios.total()
}

// score is the cost that decides whether a change is kept. Unlike the one that guides the search,
// it gives nothing for room under the target, and something for each link that meets it.
func (b *ledger) score() float64 {
	return b.scoreBy(b.meter.outlook.sums)
}

// judge is the score with a full forecast in place of the outlook's curves.
func (b *ledger) judge(f *twin.Forecast) float64 {
	return b.scoreBy(func(l twin.LinkID, loads []float64) unit { return b.meter.outlook.forecastSums(f, l, loads) })
}

func (b *ledger) scoreBy(sumsOf func(twin.LinkID, []float64) unit) float64 {
	o := b.meter.outlook
	var sums unit
	peak := 0.0
	for _, l := range b.live {
		part := sumsOf(l, ofLink(b.loads, l, b.classes))
		sums.delay += part.delay
		sums.penalty += part.penalty
		if utilization := b.utilization(b.loads, l); o.target() > 0 && b.scenarios == nil && b.isOver(utilization) {
			sums.penalty += overWeight*(utilization-o.target()) + missedTarget
			peak = max(peak, utilization-o.target())
		}
	}
	if b.failures != nil {
		sums.penalty += b.failures.score()
	}
	if b.scenarios != nil {
		return b.scenarios.score() + o.cost(0, sums)
	}
	if o.target() > 0 {
		return o.peak*peak + o.cost(0, sums)
	}
	return o.cost(b.meter.softPeak(b.meter.total), sums)
}

// meetsTarget says whether there is a target, and no link is over it.
func (b *ledger) meetsTarget() bool {
	switch {
	case b.target() == 0:
		return false
	case b.failures != nil:
		return !b.isOver(b.failures.peak())
	case b.scenarios != nil:
		return b.scenarios.risk() <= aimedRisk
	}
	return b.meter.linksOver == 0
}

// highestPeak is the peak, or that under the worst failure if those count, or that which few scenarios pass.
func (b *ledger) highestPeak() float64 {
	switch {
	case b.failures != nil:
		return b.failures.peak()
	case b.scenarios != nil:
		return b.scenarios.quantile(b.scenarios.peaks(), 1-aimedRisk)
	}
	return b.peakOf(b.loads)
}

// needsNothing is meetsTarget for what is installed, which may run a greater risk than a plan aims for.
func (b *ledger) needsNothing() bool {
	return b.meetsTarget() || b.scenarios != nil && b.target() > 0 && b.scenarios.risk() <= borneRisk
}
