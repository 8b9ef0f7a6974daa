package policy

import (
	"context"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// inBulk says that there is no time to weigh each change against all the others.
func (s *detourSearch) inBulk() bool { return s.large() && s.failures == nil }

// chooseInBulk is chooseOneByOne for a large network.
func (s *detourSearch) chooseInBulk(ctx context.Context, a actors) {
	const underReach, underTarget = 0.975, 0.99
	if s.meetsTarget() {
		return
	}
	firstStep := 0
	if len(s.touched) > s.steered {
		firstStep = laterFirstStep
	}
	reached := s.explore(ctx, a, firstStep, false)
	if s.options.Objective != Latency {
		s.pressDownTo(max(underReach*reached, underTarget*s.target()))
		s.growInBulk(ctx, func() bool { return s.highestPeak() <= reached })
		s.pressDownTo(0)
	}
	s.growInBulk(ctx, nil)
	s.reforecast()
}

// growInBulk makes, in each round, every change that gains more than a price. The price falls from round to round,
// so that the few changes that do most come first.
func (s *detourSearch) growInBulk(ctx context.Context, enough func() bool) {
	const maxRounds, patience, fall = 40, 2, 2.5
	price, slow := infinity, 0
	spare := s.options.changeLimit() - len(s.changedSites())
	for round := 0; round < maxRounds && slow < patience && !s.meetsTarget() && ctx.Err() == nil; round++ {
		before, peakBefore := s.meter.cost, s.highestPeak()
		offers := s.offers(func(at spot, gain float64) bool { return price == infinity || gain > s.priceAt(at, price) })
		slices.SortFunc(offers, mostGainFirst)
		if price == infinity && len(offers) > 0 {
			price = offers[min(len(offers)-1, 30)].gain / fall
		}
		for _, o := range offers {
			isNew := !s.changed(o.at)
			if s.meetsTarget() || isNew && spare <= 0 || o.gain < s.priceAt(o.at, price) || !s.step(o.at, s.priceAt(o.at, price)) {
				continue
			}
			if isNew {
				spare--
			}
		}
		if before-s.meter.cost > 0.002*peakBefore {
			slow = 0
		} else if price*float64(len(s.touched)) < 0.02*peakBefore {
			slow++
		}
		price = max(price/fall, leastStep)
		if enough != nil && enough() {
			return
		}
	}
}

// priceAt is what a step must gain. At a spot that the plan changes anyway, that only has to be worth the time.
func (s *detourSearch) priceAt(at spot, price float64) float64 {
	const forTime = 0.25
	if s.changed(at) {
		return forTime * price
	}
	return price
}

// shortlist returns the courses that are worth a quote. On a large network, tracing all would take most of the time,
// so those are the baseline and the two cheapest by the last table. It is valid until the next call.
func (s *detourSearch) shortlist(p *pair) []*course {
	if !s.inBulk() || len(p.courses) <= len(s.listed) {
		return p.courses
	}
	least, next := unaffordable, unaffordable
	s.listed = [...]*course{p.courses[0], p.courses[1], p.courses[2]}
	for _, c := range p.courses[1:] {
		switch price := s.priceCourse(&s.table, p, c); {
		case price < least:
			if s.listed[1] != c {
				s.listed[2] = s.listed[1]
			}
			s.listed[1], least, next = c, price, least
		case price < next:
			s.listed[2], next = c, price
		}
	}
	return s.listed[:]
}

// pruneInBulk undoes the changes that earn least, while the cost stays within the budget or they do not earn their price.
// It takes no link over the target.
func (s *detourSearch) pruneInBulk(ctx context.Context, price float64) {
	budget, g := s.budget, greedy[spot]{moves: s, ledger: &s.ledger}
	met := s.meetsTarget()
	for _, o := range g.cheapestToUndo() {
		if ctx.Err() != nil || -o.gain > max(budget, price) && !met {
			break
		}
		rise := s.TryUndo(o.at) - s.meter.cost
		switch {
		case rise == infinity || s.target() > 0 && s.takesOverTarget():
		case met || rise < price:
			s.set(o.at, s.installedAt(o.at))
		case rise < min(budget, -2*o.gain):
			s.set(o.at, s.installedAt(o.at))
			budget -= rise
		}
	}
}

// takesOverTarget judges the change that was last tried.
func (s *detourSearch) takesOverTarget() bool {
	if s.scenarios != nil {
		return s.scenarios.fillsAny(&s.ledger, s.target())
	}
	return s.fillsAny(func(l twin.LinkID) float64 {
		if s.isOver(s.utilization(s.loads, l)) {
			return infinity
		}
		return s.target()
	})
}
