package policy

import "github.com/twinroute/twinroute/twin"

// meter holds a routing's cost as a sum over links, so that a change costs only as much as the links it touches.
type meter struct {
	outlook *outlook
	// reference is near the peak, and keeps the 128th powers within range.
	reference float64
	terms     []term
	total     term
	cost      float64
}

// padded is a link's utilisation with its allowance for hashing.
func (r *routing) padded(l twin.LinkID) float64 {
	return (sum(ofLink(r.loads, l, r.classes)) + r.hashing[l]) * r.perBit[l]
}

// measure works out the cost from scratch under an outlook.
func (r *routing) measure(o *outlook) {
	m := &r.meter
	*m = meter{outlook: o, reference: 1e-9, terms: append(m.terms[:0], make([]term, len(r.head))...)}
	for _, l := range r.live {
		m.reference = max(m.reference, r.padded(l))
	}
	for _, l := range r.live {
		m.terms[l] = m.term(l, ofLink(r.loads, l, r.classes), r.padded(l))
		m.total = m.total.plus(m.terms[l])
	}
	m.cost = m.costOf(m.total)
}

func (m *meter) term(l twin.LinkID, loads []float64, padded float64) term {
	// Beyond this ratio the power would overflow; any such change is bad enough.
	const highest = 200
	ratio := padded / m.reference
	if ratio > highest {
		ratio = highest
	}
	return term{squared(ratio, peakSquarings), m.outlook.sums(l, loads)}
}

func (m *meter) softPeak(total term) float64 { return m.reference * rooted(total.power, peakSquarings) }

func (m *meter) costOf(total term) float64 { return m.outlook.cost(m.softPeak(total), total.unit) }

func (r *routing) trialCost() float64 {
	m, t := &r.meter, &r.trial
	t.total, t.terms = m.total, t.terms[:0]
	for _, l := range t.links {
		for c, change := range ofLink(t.loads, l, r.classes) {
			t.scratch[c] = r.loads[int(l)*r.classes+c] + change
		}
		after := m.term(l, t.scratch, (sum(t.scratch)+r.hashing[l]+t.hashing[l])*r.perBit[l])
		t.total, t.terms = t.total.minus(m.terms[l]).plus(after), append(t.terms, after)
	}
	if t.total.power < 1e-8*m.total.power {
		// The peak fell so far that subtracting left only rounding.
		t.total.power = 0
		for _, after := range t.terms {
			t.total.power += after.power
		}
		for _, l := range r.live {
			if t.touched[l] != t.number {
				t.total.power += m.terms[l].power
			}
		}
	}
	return m.costOf(t.total)
}

func (r *routing) commitCost() {
	m, t := &r.meter, &r.trial
	if t.total.power < 1e-2 || t.total.power > 1e5 {
		r.measure(m.outlook)
		return
	}
	for i, l := range t.links {
		m.terms[l] = t.terms[i]
	}
	m.total, m.cost = t.total, m.costOf(t.total)
}

// judge is the cost with a full forecast of the routing in place of the outlook's curves.
func (r *routing) judge(f *twin.Forecast) float64 {
	o := r.meter.outlook
	var sums unit
	for _, l := range r.live {
		part := o.forecastSums(f, l, ofLink(r.loads, l, r.classes))
		sums.delay += part.delay
		sums.penalty += part.penalty
	}
	return o.cost(r.meter.softPeak(r.meter.total), sums)
}
