package policy

import (
	"slices"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

// rounds makes, in each round, every change that gains more than a price. The price falls from round to round,
// so that the few changes that do most come first.
type rounds struct {
	*detourSearch
	price, least float64
	// spare is how many more changes are allowed. visits counts the spots that were tried in earnest.
	spare, visits int
}

func (s *detourSearch) newRounds() *rounds {
	return &rounds{detourSearch: s, price: infinity, least: leastStep, spare: s.options.changeLimit() - len(s.changedSites())}
}

func (r *rounds) take() {
	const firstOffers, fall, hopsInVisit = 30, 2.5, 1500
	r.price = max(r.price/fall, r.least)
	offers := r.offers(func(at spot, gain float64) bool { return r.price == infinity || gain > r.priceAt(at) })
	slices.SortFunc(offers, mostGainFirst)
	if r.price == infinity && len(offers) > 0 {
		r.price = max(offers[min(len(offers)-1, firstOffers)].gain/fall, r.least)
	}
	// Most offers lapse once a few have been taken. A new table shows that, and costs about as much as so many visits.
	betweenTables := max(40, len(r.ends)*len(r.into)/hopsInVisit)
	if r.classes > 1 {
		r.priceBySlopes()
	}
	for len(offers) > 0 && !r.meetsTarget() {
		offers = offers[r.visit(offers[:min(len(offers), batch)], betweenTables):]
	}
}

// batch is how many offers are made ready at a time.
const batch = 512

// visit takes the steps that some offers still promise, until the table is due again. It returns how many it got through.
func (r *rounds) visit(offers []offer[spot], betweenTables int) int {
	promising := r.makeReady(offers)
	for i, o := range offers {
		if !promising[i] || r.meetsTarget() {
			continue
		}
		isNew := !r.changed(o.at)
		if isNew && r.spare <= 0 {
			continue
		}
		if r.step(o.at, r.priceAt(o.at)) && isNew {
			r.spare--
		}
		r.visits++
		if r.visits%betweenTables == 0 {
			r.priceBySlopes()
			return i + 1
		}
	}
	return len(offers)
}

// makeReady does on all cores the part of a visit that changes no load: it says which offers still promise, and traces their courses.
func (r *rounds) makeReady(offers []offer[spot]) (promising [batch]bool) {
	parts := len(r.tracers)
	parallel.Each(parts, func(part int) {
		for i, o := range offers {
			// A pair may have several offers, and only one part may touch it.
			if o.at.pair%parts != part {
				continue
			}
			price := r.priceAt(o.at)
			promising[i] = o.gain >= price && r.stillPromises(o.at, price)
			if p := &r.pairs[o.at.pair]; promising[i] && len(p.courses) > 1 {
				r.tracers[part].follow(p, p.courses[0])
				r.tracers[part].follow(p, r.cheapestKnown(p, unaffordable))
			}
		}
	})
	return promising
}

// priceAt is what a step must gain. At a spot that the plan changes anyway, that only has to be worth the time.
func (r *rounds) priceAt(at spot) float64 {
	const forTime = 0.5
	if r.changed(at) {
		return forTime * r.price
	}
	return r.price
}

// priceBySlopes fills the table for the network's mix of classes.
func (s *detourSearch) priceBySlopes() {
	slopes, total := s.slopes(), sum(s.classRate)
	s.price(&s.table, func(l twin.LinkID) float64 {
		price := s.scenarios.usualSlope(l)
		for class, rate := range s.classRate {
			price += rate / total * slopes.onLink(l, class)
		}
		return price
	})
}

// stillPromises goes by the table, which has to be that of priceBySlopes.
func (s *detourSearch) stillPromises(at spot, enough float64) bool {
	gain := 0.0
	for class := range s.classes {
		if s.catches(at, class) {
			gain += s.promise(spot{at.pair, class})
		}
	}
	return gain > enough
}

// shortlist returns the courses that are worth a quote. On a large network, tracing all would take most of the time,
// so those are the baseline and the cheapest by the last table. It is valid until the next call.
func (s *detourSearch) shortlist(p *pair) []*course {
	if !s.inBulk() || len(p.courses) <= len(s.listed) {
		return p.courses
	}
	s.listed = [...]*course{p.courses[0], s.cheapestKnown(p, s.tightestLimit(p))}
	return s.listed[:]
}

// cheapestKnown returns the cheapest of a pair's courses besides the baseline, within a limit on delay if any is.
func (s *detourSearch) cheapestKnown(p *pair, limit float32) *course {
	cheapest, least := p.courses[1], unaffordable
	for _, c := range p.courses[1:] {
		price := s.priceCourse(&s.table, p, c)
		if price < least && (limit == unaffordable || s.priceCourse(&s.delays, p, c) <= limit) {
			cheapest, least = c, price
		}
	}
	return cheapest
}

// tightestLimit is the longest path that all of the caught traffic may take.
func (s *detourSearch) tightestLimit(p *pair) float32 {
	limit := unaffordable
	for class, rate := range s.caught {
		if rate > 0 && p.limits != nil {
			limit = min(limit, p.limits[class].each)
		}
	}
	return limit
}
