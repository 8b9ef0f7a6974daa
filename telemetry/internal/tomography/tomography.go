// Package tomography estimates a traffic matrix from link and edge counters and
// the known routes and detours, and says where a matrix and the counters disagree.
package tomography

import (
	"math"

	"github.com/twinroute/twinroute/twin"
)

// Pair names the traffic of one class from one node to another.
type Pair struct {
	From, To twin.NodeID
	Class    twin.ClassID
}

// Estimator estimates one network's traffic, interval after interval. Each change of
// routes shows another side of the matrix, so it starts from what it found last.
// Its zero value has seen nothing. It is not safe for concurrent use.
type Estimator struct {
	last memory
	// Sampled says that the last matrix was too large, so that a sample of its pairs was given all the traffic of which nothing is known.
	Sampled bool
}

// Estimate returns the offered flows of the pairs that measured, which may be nil, does not cover.
// The snapshot has the links, baseline, routes and detours that were in force, and the measured flows.
// Hints shape the prior and lend their sizes, arrivals and pinned paths; those that
// pass no counter keep their rates, and are the only flows returned that are not marked Estimated.
func (e *Estimator) Estimate(s *twin.Snapshot, measured func(Pair) bool, hints []twin.Flow, c Counters) []twin.Flow {
	g, sampled := gridFor(s, hints, &c)
	e.Sampled = sampled
	r := newRouting(s, c, g)
	stated := groupHints(&g, hints, measured)
	p := newProblem(r, c, stated, measured)

	base := p.base()
	recalled := e.last.recall(s, &g)
	rates, departure := p.solve(base, recalled)
	for cell, silent := range p.silent {
		if silent {
			departure[cell] = math.Inf(-1)
		}
	}
	e.last.keep(s, g, departure)

	p.prune(rates)
	return p.flows(rates)
}
