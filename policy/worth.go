package policy

// worths remembers what undoing each site would have cost, for each bit a second
// through it. On a large network, weighing every site in every sweep would take
// most of a plan's time, so a site is weighed again only if it may now go.
type worths struct {
	*routing
	// perBitAt is by destination and node. It is nil on a small network.
	perBitAt []float64
}

func (r *routing) newWorths() worths {
	if !r.large() {
		return worths{}
	}
	return worths{r, make([]float64, len(r.destinations)*len(r.into))}
}

func (w worths) of(s site) *float64 { return &w.perBitAt[s.destination*len(w.into)+int(s.node)] }

func (w worths) mayCostAtMost(s site, limit float64) bool {
	return w.perBitAt == nil || *w.of(s) <= 0 || w.meter.cost+*w.of(s)*w.traffic(s) <= limit
}

// note remembers the cost of a trial, and returns it. A loop may soon be gone, so it is not remembered.
func (w worths) note(s site, cost float64) float64 {
	if w.perBitAt != nil && cost < infinity && w.traffic(s) > 1 {
		*w.of(s) = (cost - w.meter.cost) / w.traffic(s)
	}
	return cost
}
