package tomography

import (
	"cmp"
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// Disagreement is a link whose counters the twin does not explain.
type Disagreement struct {
	Link twin.LinkID
	// Expected and Counted are what is offered to the link, after the drops upstream.
	Expected, Counted twin.BitsPerSecond
}

// Disagreements lists the links whose counters the snapshot's flows and routes do not explain, worst first.
// The tolerance is a share of each link's capacity. Counters do not say which queue dropped,
// so a load is explained if any division of the drops upstream could give it.
func Disagreements(s *twin.Snapshot, c Counters, tolerance float64) []Disagreement {
	r := newRouting(s, c)
	rates, pins := r.matrix(s.Flows)
	expected := r.settle(func(tally []float64) { r.forward(tally, rates, pins) })
	bound := func(divide division) []float64 {
		tally := r.newTally()
		r.survival = r.survivalUnder(expected, divide)
		r.forward(tally, rates, pins)
		return tally
	}
	least, most := bound(atWorst), bound(atBest)

	var found []Disagreement
	for l, read := range r.readings {
		excess := read.offered - r.linkTotal(most, l)
		if !read.atLeast {
			excess = max(excess, r.linkTotal(least, l)-read.offered)
		}
		if read.counted && excess > tolerance*float64(s.Links[l].Capacity) {
			found = append(found, Disagreement{twin.LinkID(l), twin.BitsPerSecond(r.linkTotal(expected, l)), twin.BitsPerSecond(read.offered)})
		}
	}
	size := func(d Disagreement) float64 {
		return math.Abs(float64((d.Counted - d.Expected) / s.Links[d.Link].Capacity))
	}
	slices.SortStableFunc(found, func(a, b Disagreement) int { return cmp.Compare(size(b), size(a)) })
	return found
}
