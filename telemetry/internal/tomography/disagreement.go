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
// The tolerance is a share of each link's capacity, or of its counted load if that is more. Counters do not say
// whose packets were dropped, and some count no drops, so a load is explained if any drops that they allow could give it.
func Disagreements(s *twin.Snapshot, c Counters, tolerance float64) []Disagreement {
	c.Sums = nil
	r := newRouting(s, c, newGrid(s, sourcesOf(s)))
	rates, pins := r.matrix(s.Flows)
	expected := r.settle(func(tally []float64) { r.forward(tally, rates, pins) })
	bound := func(g guess) []float64 {
		tally := r.newTally()
		r.survival = r.survivalUnder(expected, g)
		r.forward(tally, rates, pins)
		return tally
	}
	least, most := bound(guess{divide: atWorst, bufferless: true}), bound(guess{divide: atBest})

	var found []Disagreement
	for l, read := range r.readings {
		excess := max(read.offered-r.linkTotal(most, l), r.linkTotal(least, l)-read.offered-read.hidden)
		if read.counted && excess > tolerance*max(float64(s.Links[l].Capacity), read.offered) {
			found = append(found, Disagreement{twin.LinkID(l), twin.BitsPerSecond(r.linkTotal(expected, l)), twin.BitsPerSecond(read.offered)})
		}
	}
	size := func(d Disagreement) float64 {
		return math.Abs(float64((d.Counted - d.Expected) / s.Links[d.Link].Capacity))
	}
	slices.SortStableFunc(found, func(a, b Disagreement) int { return cmp.Compare(size(b), size(a)) })
	return found
}
