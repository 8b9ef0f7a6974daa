package policy

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// split is a detour's paths with their weights. It is never changed in place, and nil stands for no detour.
type split []part

type part struct {
	*course
	weight int32
}

func (s split) total() (total int32) {
	for _, part := range s {
		total += part.weight
	}
	return total
}

func (s split) shareOf(c *course) float64 {
	weight := s.weightOf(c)
	if weight == 0 || len(s) == 1 {
		return float64(min(weight, 1))
	}
	return float64(weight) / float64(s.total())
}

func (s split) weightOf(c *course) int32 {
	for _, part := range s {
		if part.course == c || part.SameWay(c.DetourPath) {
			return part.weight
		}
	}
	return 0
}

// same says whether two splits divide traffic alike.
func (s split) same(other split) bool {
	return len(s) == len(other) && !slices.ContainsFunc(s, func(p part) bool { return s.shareOf(p.course) != other.shareOf(p.course) })
}

// mean returns the mean of some figure of its courses, which must have been traced.
func (s split) mean(of func(*course) float32) (mean float32) {
	for _, part := range s {
		mean += float32(part.weight) * of(part.course)
	}
	return mean / float32(s.total())
}

// spot is where a detour may be: a pair, and a class or the slot after the last for all of them.
type spot struct{ pair, slot int }

func (s spot) compare(other spot) int {
	if s.pair != other.pair {
		return s.pair - other.pair
	}
	return s.slot - other.slot
}

// detouring is a split for each pair and class, with the loads and the cost kept up to date. It starts as what is installed.
type detouring struct {
	*detourProblem
	ledger
	// touched lists every spot that has had a detour, and is in order unless unsorted. wasTouched is by pair and slot.
	touched    []spot
	unsorted   bool
	wasTouched []bool
	// undoLog has what each change replaced.
	undoLog []replacedSplit
	// caught is by class: the rates that the change being tried moves.
	caught []float64
}

type replacedSplit struct {
	spot
	split split
}

func newDetouring(p *detourProblem) *detouring {
	d := &detouring{
		detourProblem: p, ledger: newLedger(p.problem, slices.Clone(p.unmoved)),
		wasTouched: make([]bool, len(p.pairs)*(p.classes+1)), caught: make([]float64, p.classes),
	}
	var sent dispatch
	sent.reset(len(d.into))
	for i := range d.pairs {
		pair := &d.pairs[i]
		for class, rate := range pair.rates {
			if rate > 0 && pair.splits == nil {
				d.send(&sent, pair.from, pair.to, baselinePath, i*d.classes+class)
			}
		}
		for slot := range pair.splits {
			d.load(spot{i, slot})
		}
	}
	d.carry(d.loads, d.classes, d.addRate, sent)
	return d
}

// addRate is for carrying traffic that is numbered by pair and class.
func (d *detourProblem) addRate(byClass []float64, traffic int32) {
	if len(byClass) == 1 {
		byClass[0] += d.rates[traffic]
		return
	}
	byClass[int(traffic)%len(byClass)] += d.rates[traffic]
}

func (d *detouring) note(at spot) {
	if touched := &d.wasTouched[at.pair*(d.classes+1)+at.slot]; !*touched {
		*touched = true
		d.touched, d.unsorted = append(d.touched, at), true
	}
}

// load adds the traffic that a spot catches.
func (d *detouring) load(at spot) {
	if own := d.own(at); own != nil {
		d.note(at)
	} else if at.slot < d.classes {
		return
	}
	d.catch(at)
	d.beginChange()
	s := d.splitAt(at)
	for _, part := range s {
		d.shift(at, part.course, 0, s.shareOf(part.course))
	}
	d.addChange(1)
}

// own returns the detour at a spot, or nil.
func (d *detouring) own(at spot) split {
	if splits := d.pairs[at.pair].splits; splits != nil {
		return splits[at.slot]
	}
	return nil
}

func (d *detouring) installedAt(at spot) split {
	if installed := d.pairs[at.pair].installed; installed != nil {
		return installed[at.slot]
	}
	return nil
}

// orFallback returns a split, or for nil how a spot's traffic goes with no detour of its own.
func (d *detouring) orFallback(at spot, s split) split {
	if s == nil && at.slot < d.classes {
		s = d.own(spot{at.pair, d.classes})
	}
	if s == nil {
		return d.pairs[at.pair].bare()
	}
	return s
}

// splitAt returns how a spot's traffic goes.
func (d *detouring) splitAt(at spot) split { return d.orFallback(at, d.own(at)) }

func (d *detouring) catches(at spot, class int) bool {
	return at.slot == class || at.slot == d.classes && d.own(spot{at.pair, class}) == nil
}

func (d *detouring) catch(at spot) {
	for class, rate := range d.pairs[at.pair].rates {
		d.caught[class] = 0
		if d.catches(at, class) {
			d.caught[class] = rate
		}
	}
	if d.scenarios != nil {
		d.scenarios.catch(at.pair, d.caught)
	}
}

// shift adds to the change what a course takes when its share of the caught traffic goes from one figure to another.
func (d *detouring) shift(at spot, c *course, was, share float64) {
	if was == share {
		return
	}
	allowance := sum(d.caught) * (share*(1-share) - was*(1-was)) * d.options.HashError
	for _, a := range d.trace(&d.pairs[at.pair], c) {
		loads, taken := d.touch(a.link), (share-was)*float64(a.share)
		for class, rate := range d.caught {
			loads[class] += taken * rate
		}
		d.change.hashing[a.link] += allowance * float64(a.share)
	}
}

// cost returns the cost if a spot had another detour, or none.
func (d *detouring) cost(at spot, s split) float64 {
	now, next := d.splitAt(at), d.orFallback(at, s)
	d.catch(at)
	d.beginChange()
	for _, part := range now {
		d.shift(at, part.course, now.shareOf(part.course), next.shareOf(part.course))
	}
	for _, part := range next {
		d.trace(&d.pairs[at.pair], part.course)
		if now.shareOf(part.course) == 0 {
			d.shift(at, part.course, 0, next.shareOf(part.course))
		}
	}
	if d.failures != nil {
		d.failures.stage(at.pair, func(class int) bool { return d.catches(at, class) }, now, next)
	}
	return d.costWithChange()
}

// set gives a spot another detour, or none, whatever that costs.
func (d *detouring) set(at spot, s split) {
	d.cost(at, s)
	d.commitChange()
	d.undoLog = append(d.undoLog, replacedSplit{at, d.own(at)})
	p := &d.pairs[at.pair]
	p.makeRoom(d.classes)
	p.splits[at.slot] = slices.Clone(s)
	d.note(at)
}

func (d *detouring) Mark() (restore func()) {
	length := len(d.undoLog)
	return func() {
		for _, old := range slices.Backward(slices.Clone(d.undoLog[length:])) {
			d.set(old.spot, old.split)
		}
		d.undoLog = d.undoLog[:length]
	}
}

func (d *detouring) changed(at spot) bool { return !d.own(at).same(d.installedAt(at)) }

func (d *detouring) spots() []spot {
	if d.unsorted {
		slices.SortFunc(d.touched, spot.compare)
		d.unsorted = false
	}
	return slices.Clone(d.touched)
}

func (d *detouring) changedSites() []spot {
	return slices.DeleteFunc(d.spots(), func(at spot) bool { return !d.changed(at) })
}

func (d *detouring) sample(paths *twin.PathSet) {
	d.samplePairs(paths, d.loads, func(pair int, class twin.ClassID, steer float64) *course {
		s := d.splitAt(spot{pair, int(class)})
		left := int32(steer * float64(s.total()))
		for len(s) > 1 && left >= s[0].weight {
			left -= s[0].weight
			s = s[1:]
		}
		return s[0].course
	})
}
