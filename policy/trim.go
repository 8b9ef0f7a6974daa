package policy

import (
	"cmp"
	"context"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// trimmer settles a rounded routing: it picks the best of nearby roundings, and
// undoes the changes that earn least. It never adds a next hop that the actor
// did not use, so the actor decides where traffic may go.
type trimmer struct {
	*routing
	// chosen is the actor's routing before rounding.
	chosen *mix
	// sites lists the changes, and perhaps some that have since been undone.
	sites []site
	count int

	options         []twin.LinkID
	candidate, best []twin.NextHop
}

func newTrimmer(r *routing, chosen *mix) *trimmer {
	t := &trimmer{routing: r, chosen: chosen}
	t.list()
	return t
}

// list finds the changes, those with the least traffic first.
func (t *trimmer) list() {
	t.sites = t.changedSites()
	t.count = len(t.sites)
	t.sortSites()
}

func (t *trimmer) sortSites() {
	slices.SortStableFunc(t.sites, func(a, b site) int { return cmp.Compare(t.traffic(a), t.traffic(b)) })
}

// reround tries other roundings wherever the actor split traffic, until a sweep gains less than enough.
func (t *trimmer) reround(ctx context.Context, enough float64) {
	const maxSweeps = 12
	t.sites = t.sites[:0]
	for i := range t.destinations {
		for node := range twin.NodeID(len(t.into)) {
			if s := (site{i, node}); t.steerable(&t.destinations[i], node) && t.listOptions(s) > 1 {
				t.sites = append(t.sites, s)
			}
		}
	}
	t.sortSites()
	for range maxSweeps {
		before := t.meter.cost
		for _, s := range slices.Backward(t.sites) {
			// Weights of 64 already follow the actor closely.
			if t.snapshot.Nodes[s.node].Split == twin.SplitEven || len(t.sites) < manySites {
				t.improve(s, 1e-3*enough)
			}
		}
		if before-t.meter.cost < enough || ctx.Err() != nil {
			break
		}
	}
	t.list()
}

// manySites is where trying every weighted split again costs more than it brings.
const manySites = 3000

// trim undoes changes, at an ever higher price for each, for as long as the cost
// stays within a budget, and beyond that until there are at most maxChanges.
func (t *trimmer) trim(ctx context.Context, budget float64, maxChanges int) {
	const rise, highestPrice = 3, 1e9
	ceiling := t.meter.cost + budget
	for price := max(budget, 1e-9) / float64(t.count+1) / 2; t.count > 0 && price < highestPrice && ctx.Err() == nil; price *= rise {
		tooMany := func() bool { return maxChanges > 0 && t.count > maxChanges }
		if price > rise*budget && !tooMany() {
			return
		}
		before := t.count
		for _, s := range t.sites {
			limit := t.meter.cost + price
			if !tooMany() {
				limit = min(limit, max(ceiling, t.meter.cost))
			}
			if t.tryUndo(s) <= limit {
				t.commit()
				t.count--
			}
		}
		t.forgetUndone()
		if t.count < before && t.count < manySites {
			for _, s := range slices.Backward(t.sites) {
				t.improve(s, price/20)
			}
			t.forgetUndone()
		}
	}
}

// undoCheapest undoes the change that earns least, if that is less than a price.
func (t *trimmer) undoCheapest(ctx context.Context, price float64) bool {
	cheapest, least := site{node: -1}, t.meter.cost+price
	for _, s := range t.sites {
		if cost := t.tryUndo(s); cost < least && ctx.Err() == nil {
			cheapest, least = s, cost
		}
	}
	return cheapest.node >= 0 && t.undo(cheapest)
}

func (t *trimmer) forgetUndone() {
	t.sites = slices.DeleteFunc(t.sites, func(s site) bool { return !t.changed(s) })
	t.count = len(t.sites)
}

// tryUndo tries the installed next hops. A site that has left a drained link may not go back.
func (r *routing) tryUndo(s site) float64 {
	installed := r.destinations[s.destination].installed[s.node]
	if r.usesDrained(installed) && !r.usesDrained(r.at(s)) {
		return infinity
	}
	return r.try(s, installed)
}

func (p *problem) usesDrained(hops []twin.NextHop) bool {
	return slices.ContainsFunc(hops, func(h twin.NextHop) bool { return p.drained[h.Link] })
}

// listOptions lists the links that the actor gave some of a site's traffic, and those that it has now.
func (t *trimmer) listOptions(s site) int {
	t.options = t.options[:0]
	for _, l := range t.out[s.node] {
		if !t.drained[l] && (t.chosen.flows[s.destination][l] > 0 || weightOf(t.at(s), l) > 0) {
			t.options = append(t.options, l)
		}
	}
	return len(t.options)
}

// improve takes the best nearby rounding of a site while that gains enough.
func (t *trimmer) improve(s site, enough float64) {
	if t.listOptions(s) < 2 || t.traffic(s) <= 0 {
		return
	}
	if t.snapshot.Nodes[s.node].Split == twin.SplitEven {
		t.takeBest(s, enough, t.evenNeighbours)
		return
	}
	for _, step := range []int32{16, 4, 1} {
		shifted := func(hops []twin.NextHop, offer func()) { t.weightedNeighbours(hops, step, offer) }
		for moves := 0; moves < 4 && t.takeBest(s, enough, shifted); {
			moves++
		}
	}
}

// takeBest commits the best candidate that neighbours offers, if it gains enough.
func (t *trimmer) takeBest(s site, enough float64, neighbours func(hops []twin.NextHop, offer func())) bool {
	bestCost := t.meter.cost - enough
	t.best = t.best[:0]
	neighbours(t.at(s), func() {
		if cost := t.try(s, t.candidate); cost < bestCost {
			bestCost, t.best = cost, append(t.best[:0], t.candidate...)
		}
	})
	return len(t.best) > 0 && t.set(s, t.best)
}

// evenNeighbours offers the splits with one next hop more, fewer or swapped.
func (t *trimmer) evenNeighbours(hops []twin.NextHop, offer func()) {
	const neither = -1
	for drop := neither; drop < len(hops); drop++ {
		for add := neither; add < len(t.options); add++ {
			if add != neither && weightOf(hops, t.options[add]) > 0 || add == neither && drop == neither {
				continue
			}
			t.candidate = t.candidate[:0]
			for i, hop := range hops {
				if i != drop {
					t.candidate = append(t.candidate, twin.NextHop{Link: hop.Link, Weight: 1})
				}
			}
			if add != neither {
				t.candidate = append(t.candidate, twin.NextHop{Link: t.options[add], Weight: 1})
			}
			if len(t.candidate) <= twin.MaxWeightSum {
				offer()
			}
		}
	}
}

// weightedNeighbours offers the splits with some 64ths moved between the widest next hop and another.
func (t *trimmer) weightedNeighbours(hops []twin.NextHop, step int32, offer func()) {
	total, widest := weightSum(hops), 0
	inParts := func(l twin.LinkID) int32 { return int32(int64(weightOf(hops, l)) * twin.MaxWeightSum / int64(total)) }
	for i, l := range t.options {
		if weightOf(hops, l) > weightOf(hops, t.options[widest]) {
			widest = i
		}
	}
	for other := range t.options {
		for _, pair := range [2][2]int{{widest, other}, {other, widest}} {
			moved := min(step, inParts(t.options[pair[0]]))
			if other == widest || moved == 0 {
				continue
			}
			t.candidate = t.candidate[:0]
			for i, l := range t.options {
				weight := inParts(l)
				switch i {
				case pair[0]:
					weight -= moved
				case pair[1]:
					weight += moved
				}
				if weight > 0 {
					t.candidate = append(t.candidate, twin.NextHop{Link: l, Weight: weight})
				}
			}
			offer()
		}
	}
}
