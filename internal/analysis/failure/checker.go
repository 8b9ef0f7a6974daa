package failure

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

// Harm is what a failure makes our routes do.
type Harm uint8

// The kinds of harm. A destination that has both counts as a loop.
const (
	none Harm = iota
	Loop
	// BlackHole is traffic that is dropped, though the baseline would deliver it.
	BlackHole
)

// Hazard is a failure after which the routes to a destination would not pass twin.Check, or would loop on the way to its exits.
type Hazard struct {
	// Failure is a position in the list that was checked.
	Failure int
	To      twin.NodeID
	Harm    Harm
}

// Hazards checks all of a snapshot's routes, on all cores. The result is in order of failure, and then of destination.
func Hazards(ctx context.Context, s *twin.Snapshot, failures []Failure) ([]Hazard, error) {
	routes, routed := byDestination(s, s.Routes), destinations(s.Routes)
	found := make([][]Hazard, len(routed))
	err := parallel.Do(ctx, len(routed), func() func(int) {
		checker := NewChecker(s, failures)
		return func(i int) { found[i] = slices.Collect(checker.Hazards(routes[routed[i]])) }
	})
	if err != nil {
		return nil, err
	}
	hazards := slices.Concat(found...)
	slices.SortStableFunc(hazards, func(a, b Hazard) int { return cmp.Compare(a.Failure, b.Failure) })
	return hazards, nil
}

// Checker tries one destination's routes against a list of failures, as a planner does with each candidate.
// It is not safe for concurrent use.
type Checker struct {
	network  *twin.Snapshot
	failures []Failure
	index    index
	// baselines has the stated entries, by destination.
	baselines [][]twin.Route
	exits     [][][]twin.NodeID

	igp            *igp
	routes, stated table
	// A failure may leave the stated baseline working or not, so our routes are laid over each.
	baseline, overStated, overMetrics *overlay

	seen []bool
}

// NewChecker ignores the snapshot's routes, and all but the exits of its flows.
func NewChecker(s *twin.Snapshot, failures []Failure) *Checker {
	c := &Checker{
		network: s, failures: failures, index: newIndex(s, failures), baselines: byDestination(s, s.Baseline),
		exits: exitSets(s), igp: newIGP(s), seen: make([]bool, len(s.Nodes)),
	}
	c.routes.hops = make([][]twin.NextHop, len(s.Nodes))
	c.stated.hops = make([][]twin.NextHop, len(s.Nodes))
	c.baseline = newOverlay(c.igp, &c.stated)
	c.overStated = newOverlay(c.igp, &c.routes, &c.stated)
	c.overMetrics = newOverlay(c.igp, &c.routes)
	return c
}

// Hazards yields, in order of failure, the hazards of some routes, which are all to one destination.
// The loop's body may call Explain, but not Hazards.
func (c *Checker) Hazards(routes []twin.Route) iter.Seq[Hazard] {
	return func(yield func(Hazard) bool) {
		if len(routes) == 0 {
			return
		}
		c.prepare(routes)
		harmOf := c.harmOf
		if !c.baselineDelivers() {
			harmOf = c.harmInFull
		}
		for _, i := range c.candidates() {
			harm := harmOf(&c.failures[i])
			if harm == none && c.loopsAtExits(&c.failures[i]) {
				harm = Loop
			}
			if harm != none && !yield(Hazard{Failure: i, To: routes[0].To, Harm: harm}) {
				return
			}
		}
	}
}

// Explain says where one destination's routes go wrong after a failure, or returns nil. It routes that destination afresh.
func (c *Checker) Explain(f *Failure, routes []twin.Route) *twin.UnsafeError {
	s, to := c.network, routes[0].To
	after := f.Apply(&twin.Snapshot{Nodes: s.Nodes, Classes: s.Classes, Links: s.Links, Baseline: c.baselines[to], Routes: routes})
	unsafe, _ := errors.AsType[*twin.UnsafeError](after.Forwarding().Check(to, after.WithRoutes(nil).Forwarding()))
	if unsafe == nil {
		return c.explainAtExits(f, routes)
	}
	return unsafe
}

func (c *Checker) prepare(routes []twin.Route) {
	to := routes[0].To
	c.igp.solve(to)
	c.routes.set(routes)
	c.stated.set(c.baselines[to])
	// As in twin.Forwarding, one entry that has lost its links voids them all.
	if slices.ContainsFunc(c.stated.entries, func(r twin.Route) bool { return len(r.NextHops) > 0 && !c.igp.anyUp(r.NextHops) }) {
		c.stated.set(nil)
	}
	c.baseline.prepare()
	c.overStated.prepare()
	c.overMetrics.prepare()
}

// baselineDelivers reports whether the baseline delivers from every node that has a path, which harmOf relies on.
func (c *Checker) baselineDelivers() bool {
	drops := func(r twin.Route) bool { return len(r.NextHops) == 0 && c.igp.reaches(r.Node) }
	return c.baseline.safe && !slices.ContainsFunc(c.stated.entries, drops)
}

// candidates lists, in order, the failures that can do harm: those of a link that lies downstream of some entry,
// by a table or by the IGP. Any other leaves all that is downstream as it was.
// Forwarding that loses traffic already is tried against every failure.
func (c *Checker) candidates() (found []int) {
	if !c.overStated.safe || !c.baselineDelivers() {
		for i := range c.failures {
			// The loss of a member changes no path.
			if c.failures[i].Kind != Member {
				found = append(found, i)
			}
		}
		return found
	}
	clear(c.seen)
	var visit func(twin.NodeID)
	follow := func(link twin.LinkID) {
		found = append(found, c.index.ofLink[link]...)
		visit(c.network.Links[link].To)
	}
	visit = func(node twin.NodeID) {
		if c.seen[node] {
			return
		}
		c.seen[node] = true
		for _, hop := range slices.Concat(c.routes.hops[node], c.stated.hops[node]) {
			follow(hop.Link)
		}
		for _, a := range c.igp.out[node] {
			if c.igp.isNextHop(node, a) {
				follow(a.link)
			}
		}
	}
	for _, entry := range slices.Concat(c.routes.entries, c.stated.entries) {
		visit(entry.Node)
	}
	return sortedSet(found)
}

// harmOf redoes only the nodes that a failure moves.
func (c *Checker) harmOf(f *Failure) Harm {
	c.igp.fail(f.Links)
	if len(c.stated.entries) == 0 {
		return c.overMetrics.harm()
	}
	lostEntry := slices.ContainsFunc(c.igp.failed, func(l twin.LinkID) bool { return c.baseline.fellBack(c.network.Links[l].From) })
	if lostEntry || c.baseline.harm() != none {
		return c.overMetrics.harm()
	}
	return c.overStated.harm()
}

// harmInFull is for a stated baseline that itself loses traffic. What a node's traffic would do without us must then be worked out too.
func (c *Checker) harmInFull(f *Failure) Harm {
	unsafe := c.Explain(f, c.routes.entries)
	switch {
	case unsafe == nil:
		return none
	case len(unsafe.Loop) > 0:
		return Loop
	}
	return BlackHole
}
