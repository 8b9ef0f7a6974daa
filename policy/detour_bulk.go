package policy

import (
	"context"
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// inBulk says that there is no time to weigh each change against all the others.
func (s *detourSearch) inBulk() bool { return s.large() && s.failures == nil }

// effort is how hard one plan for a large network tries.
type effort struct {
	firstStep, steps int
	// While the search has made fewer than so many visits, it lowers its level, by at most this share at a time.
	visits   int
	lowering float64
}

// chooseInBulk is chooseOneByOne for a large network. From the last plan it takes a short episode of small steps,
// and then touches only what a change has made hot.
func (s *detourSearch) chooseInBulk(ctx context.Context, a actors) {
	if s.meetsTarget() {
		return
	}
	e := effort{steps: s.steps, visits: max(20_000, 2*len(s.pairs)/5), lowering: 0.045}
	if len(s.touched) > s.steered {
		e = effort{firstStep: 12, steps: 5, visits: 5000, lowering: 0.08}
	}
	s.steps = e.steps
	reached := s.explore(ctx, a, e.firstStep, false)
	s.measure(s.outlook)
	if s.options.Objective != Latency {
		s.pressInBulk(ctx, underReach*reached, e)
	}
	if s.hidesLinks() {
		s.explore(ctx, a, 0, true)
		s.pressDownTo(underTarget * s.target())
		s.growInBulk(ctx, 0)
		s.pressDownTo(0)
	}
	if s.target() > 0 || s.options.Objective == Latency {
		s.growInBulk(ctx, s.priceOfChange())
	}
}

// hidesLinks says whether some link is over the target, and yet too far under the peak for the actor to have minded it.
func (s *detourSearch) hidesLinks() bool {
	const minded = 0.7
	peak := s.peakOf(s.loads)
	return s.target() > 0 && slices.ContainsFunc(s.live, func(l twin.LinkID) bool {
		utilization := s.utilization(s.loads, l)
		return s.isOver(utilization) && utilization < minded*peak
	})
}

// pressInBulk brings the peak down to a level, and lowers a level that is nearly met.
func (s *detourSearch) pressInBulk(ctx context.Context, level float64, e effort) {
	const maxRounds, patience = 30, 2
	// A round is slow if the peak falls by less than this share, or than this part of the growth in changes.
	const leastFall, ofGrowth = 0.003, 0.1
	// The next level lies as far under the peak as so many rounds like the last would take it.
	const nearlyMet, roundsAhead = 1.025, 3
	defer s.pressDownTo(0)
	floor := underTarget * s.target()
	level = max(level, floor)
	s.pressDownTo(level)
	r, slow, eased := s.newRounds(), 0, false
	for round := 0; round < maxRounds && slow < patience && !s.meetsTarget() && ctx.Err() == nil; round++ {
		before, cost, spare := s.typicalPeak(), s.meter.cost, r.spare
		r.take()
		peak := s.typicalPeak()
		fall, growth := 1-peak/before, float64(spare-r.spare)/float64(len(s.touched)+1)
		switch {
		case fall > max(leastFall, ofGrowth*growth):
			slow = 0
		case peak < nearlyMet*nearlyMet*level || cost-s.meter.cost < ofGrowth*math.Abs(cost):
			slow++
		}
		switch {
		case peak > nearlyMet*level && slow > 0 && !eased:
			// The level is out of reach, and its squares would give the peak away for the sake of many other links.
			level, slow, eased = peak/nearlyMet, 0, true
		case peak > nearlyMet*level || level == floor || eased:
			continue
		case r.visits > e.visits:
			return
		default:
			level = max(min(level, peak*(1-min(roundsAhead*fall, e.lowering))), floor)
		}
		s.pressDownTo(level)
	}
}

// typicalPeak is the mean of the scenarios', if there are any.
func (b *ledger) typicalPeak() float64 {
	if b.scenarios != nil {
		return b.scenarios.meanOf(b.scenarios.peaks())
	}
	return b.peakOf(b.loads)
}

// growInBulk takes rounds under the cost as it is, until they stop gaining or their changes stop earning a price.
func (s *detourSearch) growInBulk(ctx context.Context, price float64) {
	const maxRounds, patience = 20, 2
	r, slow := s.newRounds(), 0
	r.least = max(r.least, price)
	for round := 0; round < maxRounds && slow < patience && !s.meetsTarget() && ctx.Err() == nil; round++ {
		before := s.meter.cost
		r.take()
		slow++
		if before-s.meter.cost > s.budget {
			slow = 0
		} else if r.price == r.least {
			return
		}
	}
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
