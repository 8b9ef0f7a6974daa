package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// maxPaths bounds the paths of a detour that a plan sets.
const maxPaths = 8

// try is cost, or infinity for a change that breaks a bound.
func (s *detourSearch) try(at spot, next split) float64 {
	cost := s.cost(at, next)
	overCeiling := s.ceilings != nil && s.fillsAny(func(l twin.LinkID) float64 { return s.ceilings[l] })
	if overCeiling || !s.allows(at, s.orFallback(at, next)) || s.raisesWorst() {
		return infinity
	}
	return cost
}

// allows holds a split, whose courses have been traced, to the bounds. What breaks one already may stay, but not get worse.
func (s *detourSearch) allows(at spot, next split) bool {
	const rounding = 1 + 1e-5
	now, p := s.splitAt(at), &s.pairs[at.pair]
	drained := func(c *course) float32 { return c.drained }
	if next.mean(drained) > rounding*now.mean(drained) || !s.keepsSpread(p, next) {
		return false
	}
	delay := func(c *course) float32 { return c.delay }
	for class, limit := range p.limits {
		if !s.catches(at, class) {
			continue
		}
		tooLong := func(part part) bool {
			return part.delay > rounding*limit.each && next.shareOf(part.course) > now.shareOf(part.course)
		}
		if slices.ContainsFunc(next, tooLong) || next.mean(delay) > rounding*max(limit.mean, now.mean(delay)) {
			return false
		}
	}
	return true
}

func (s *detourSearch) keepsSpread(p *pair, next split) bool {
	if s.options.MaxDelaySpread == 0 || len(next) < 2 {
		return true
	}
	for class, rate := range s.caught {
		least, most := twin.Seconds(math.Inf(1)), twin.Seconds(0)
		for _, part := range next {
			delay := twin.Seconds(part.delay)
			for _, a := range s.trace(p, part.course) {
				delay += twin.Seconds(a.share) * s.outlook.queue(a.link, class, s.utilization(s.loads, a.link)+s.added(a.link)).Delay
			}
			least, most = min(least, delay), max(most, delay)
		}
		if rate > 0 && most-least > s.options.MaxDelaySpread {
			return false
		}
	}
	return true
}

func (s *detourSearch) TryUndo(at spot) float64 { return s.try(at, s.installedAt(at)) }

func (s *detourSearch) UndoAlone(at spot) bool {
	allowed := s.TryUndo(at) < infinity
	if allowed {
		s.set(at, s.installedAt(at))
	}
	return allowed
}

func (s *detourSearch) Promising() []offer[spot] {
	return s.offers(func(at spot, gain float64) bool { return gain > leastOffer && !s.changed(at) })
}

// offers prices each pair's courses by the cost's slopes, from a table for each class. It returns the spots that pass a test,
// in a list that is valid until the next call.
func (s *detourSearch) offers(wanted func(at spot, gain float64) bool) []offer[spot] {
	slopes := s.slopes()
	if s.failures != nil {
		s.failures.roughQuotes()
	}
	s.promised = reuse.Zeroed(s.promised, len(s.pairs))
	forAll, forOne := s.promised, make([][]offer[spot], len(s.carriers))
	for class := range s.classes {
		if s.classRate[class] == 0 {
			continue
		}
		s.price(&s.table, func(l twin.LinkID) float64 { return slopes.onLink(l, class) + s.scenarios.usualSlope(l) })
		ofBursty := s.promiseBursty(class)
		s.inParts(len(s.pairs), func(part, first, last int) {
			for i := first; i < last; i++ {
				at := spot{i, class}
				gain := s.promise(at)
				if ofBursty != nil {
					gain = max(gain, ofBursty[i])
				}
				if s.own(at) == nil {
					forAll[i] += gain
				}
				if gain > 0 && (s.classes > 1 || s.own(at) != nil) && s.mayTellApart(at) && wanted(at, gain) {
					forOne[part] = append(forOne[part], offer[spot]{at, gain})
				}
			}
		})
	}
	// Of two that gain alike, the one for all classes is the simpler, so it comes first.
	s.offered = s.offered[:0]
	for i, gain := range forAll {
		if at := (spot{i, s.classes}); gain > 0 && wanted(at, gain) {
			s.offered = append(s.offered, offer[spot]{at, gain})
		}
	}
	s.offered = append(s.offered, slices.Concat(forOne...)...)
	return s.offered
}

// promise is what a class would gain on its pair's cheapest course, if the cost were linear.
func (s *detourSearch) promise(at spot) float64 {
	p := &s.pairs[at.pair]
	if p.rates[at.slot] == 0 || len(p.courses) == 1 && p.splits == nil {
		return 0
	}
	price := func(c *course) float32 { return s.priceCourse(&s.table, p, c) + c.failurePrice }
	now := price(p.courses[0])
	least := now
	for _, c := range p.courses[1:] {
		if p.limits == nil || s.priceCourse(&s.delays, p, c) <= p.limits[at.slot].each {
			least = min(least, price(c))
		}
	}
	if p.splits != nil {
		now = s.splitAt(at).mean(price)
	}
	return p.rates[at.slot] * float64(now-least)
}

// promiseBursty is promise, by pair, for those whose own bursts make their links dear, which no table for all can show.
func (s *detourSearch) promiseBursty(class int) (gains []float64) {
	if s.scenarios == nil || len(s.scenarios.bursty) == 0 {
		return nil
	}
	gains = make([]float64, len(s.pairs))
	for _, pair := range s.scenarios.bursty {
		at := spot{pair, class}
		now := s.splitAt(at)
		quotes := s.quotes(at, now)
		for _, q := range quotes {
			gains[pair] += now.shareOf(q.course) * (q.price - quotes[0].price)
		}
	}
	return gains
}

// mayTellApart says whether a class can have a detour of its own, and that would differ from one for all classes.
func (s *detourSearch) mayTellApart(at spot) bool {
	p := &s.pairs[at.pair]
	isOther := func(flow int32) bool { return int(s.snapshot.Flows[flow].Class) != at.slot }
	return !s.snapshot.Nodes[p.from].NoClassDetours && (s.own(at) != nil || slices.ContainsFunc(p.flows, isOther))
}

func (s *detourSearch) BestFirstMove(at spot) float64 {
	cost, _ := s.bestStep(at, leastStep)
	return cost
}

func (s *detourSearch) Improve(at spot, enough float64) {
	const maxSteps = 4
	for range maxSteps {
		if !s.step(at, enough) {
			return
		}
	}
}

// step takes the best step at a spot if that gains enough.
func (s *detourSearch) step(at spot, enough float64) (taken bool) {
	cost, next := s.bestStep(at, enough)
	if cost > s.meter.cost-enough {
		return false
	}
	if next.same(s.orFallback(at, nil)) {
		next = nil
	}
	s.set(at, next)
	return true
}

// quote is a course with what the traffic of a spot would cost on it, by the slopes.
type quote struct {
	*course
	price float64
}

// quotes lists a spot's courses, the cheapest first. It is valid until the next call.
func (s *detourSearch) quotes(at spot, now split) []quote {
	p, slopes := &s.pairs[at.pair], s.slopes()
	s.catch(at)
	s.quoted = s.quoted[:0]
	add := func(c *course) {
		q := quote{course: c}
		for class, rate := range s.caught {
			if rate == 0 {
				continue
			}
			for _, a := range s.trace(p, c) {
				q.price += rate * float64(a.share) * slopes.onLink(a.link, class)
			}
		}
		if s.failures != nil {
			q.price += sum(s.caught) * s.failures.quote(p, c)
		}
		if s.scenarios != nil {
			q.price += sum(s.caught) * s.scenarios.quote(s.trace(p, c))
		}
		s.quoted = append(s.quoted, q)
	}
	for _, part := range now {
		add(part.course)
	}
	for _, c := range s.shortlist(p) {
		if now.weightOf(c) == 0 {
			add(c)
		}
	}
	slices.SortStableFunc(s.quoted, func(a, b quote) int { return cmp.Compare(a.price, b.price) })
	return s.quoted
}

// bestStep returns the best split that differs from a spot's by moving traffic from a dear course to a cheaper one.
// It passes over those that cannot gain enough.
func (s *detourSearch) bestStep(at spot, enough float64) (least float64, best split) {
	least = infinity
	if s.frozen[at.pair] {
		return least, nil
	}
	now := s.splitAt(at)
	quotes := s.quotes(at, now)
	if s.snapshot.Nodes[s.pairs[at.pair].from].Split == twin.SplitEven {
		return s.bestEven(at, now, quotes)
	}
	now, tries := inSixtyFourths(now), 2*maxCourses
	if s.large() || s.scenarios != nil {
		tries = 2
	}
	for _, dear := range slices.Backward(quotes) {
		from := slices.IndexFunc(now, func(p part) bool { return p.course == dear.course })
		if from < 0 {
			continue
		}
		for _, cheap := range quotes {
			promise := (dear.price - cheap.price) * float64(now[from].weight) / twin.MaxWeightSum
			if tries == 0 || promise < max(enough, s.meter.cost-least) {
				break
			}
			cost, next := s.bestShift(at, now, from, cheap.course, promise)
			if cost < infinity {
				tries--
			}
			if cost < least {
				least, best = cost, next
			}
		}
	}
	return least, best
}

// bestShift moves some 64ths from one of a split's courses onto another course. Moving all would gain the promise if the cost were linear.
func (s *detourSearch) bestShift(at spot, now split, from int, onto *course, promise float64) (float64, split) {
	moved, cost := lowest(now[from].weight, s.meter.cost, promise, func(moved int32) float64 {
		s.candidate = shifted(s.candidate[:0], now, from, onto, moved)
		if len(s.candidate) > maxPaths {
			return infinity
		}
		return s.try(at, s.candidate)
	})
	return cost, shifted(nil, now, from, onto, moved)
}

// lowest finds about the least of a nearly convex cost over 1 to most, given its value at 0 and the promise of its slope there.
// Moving all is tried first: it is often best, and it escapes the allowance for hashing and the bound on spread.
func lowest(most int32, atZero, promise float64, costAt func(int32) float64) (best int32, least float64) {
	atMost := costAt(most)
	// A parabola with this slope that has fallen by half the promise is still falling.
	if most == 1 || atZero-atMost >= promise/2 {
		return most, atMost
	}
	best, least = 1, costAt(1)
	for step := most / 2; step > best/8 && least < atZero; step /= 2 {
		for _, moved := range [...]int32{best + step, best - step} {
			if moved <= 1 || moved >= most {
				continue
			}
			if cost := costAt(moved); cost < least {
				best, least = moved, cost
				break
			}
		}
	}
	if atMost <= least {
		return most, atMost
	}
	return best, least
}

func inSixtyFourths(s split) split {
	total := s.total()
	if total == twin.MaxWeightSum {
		return s
	}
	scaled, running, given := slices.Clone(s), int32(0), int32(0)
	for i := range scaled {
		running += s[i].weight
		scaled[i].weight = (running*twin.MaxWeightSum+total/2)/total - given
		given += scaled[i].weight
	}
	return scaled
}

func shifted(into, s split, from int, onto *course, moved int32) split {
	left := moved
	for i, part := range s {
		switch {
		case i == from:
			part.weight -= moved
		case part.SameWay(onto.DetourPath):
			part.weight += moved
			left = 0
		}
		if part.weight > 0 {
			into = append(into, part)
		}
	}
	if left > 0 {
		into = append(into, part{onto, left})
	}
	return into
}

// bestEven tries the even splits without one of the courses in use, or with another added or put in the place of one.
func (s *detourSearch) bestEven(at spot, now split, quotes []quote) (least float64, best split) {
	least = infinity
	offer := func(next split) {
		if len(next) == 0 || len(next) > maxPaths {
			return
		}
		if cost := s.try(at, next); cost < least {
			least, best = cost, next
		}
	}
	dearerInUse := len(now)
	for _, q := range quotes {
		if now.shareOf(q.course) > 0 {
			offer(slices.DeleteFunc(slices.Clone(now), func(p part) bool { return p.course == q.course }))
			dearerInUse--
		} else if dearerInUse > 0 {
			offer(append(slices.Clone(now), part{q.course, 1}))
			for i := range now {
				offer(slices.Replace(slices.Clone(now), i, i+1, part{q.course, 1}))
			}
		}
	}
	return least, best
}
