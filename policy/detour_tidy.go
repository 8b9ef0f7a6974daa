package policy

import (
	"context"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// tidy takes out detours that are no longer needed.
func (s *detourSearch) tidy(threshold float64, limits tidyLimits) {
	spare := s.options.changeLimit() - len(s.changedSites()) - len(s.tuner.changes())
	standing := slices.DeleteFunc(s.spots(), func(at spot) bool { return s.own(at) == nil })
	if len(standing) == 0 {
		return
	}
	removal := newRemoval(&s.ledger, threshold, limits)
	if spare+len(s.changedSites()) >= len(s.spots()) && s.mayDoWithout(threshold) && s.removeAll(standing, removal) {
		return
	}
	for again := true; again; {
		again = false
		for _, at := range standing {
			// Taking out a detour that the plan changes anyway is no further change.
			further := !s.changed(at)
			if s.own(at) == nil || s.frozen[at.pair] || further && spare <= 0 || !removal.allows(s.try(at, nil)) {
				continue
			}
			s.set(at, nil)
			again = true
			if further {
				spare--
			}
		}
	}
}

// mayDoWithout is false if the baseline is clearly too full, which spares a large network the trial.
func (s *detourSearch) mayDoWithout(threshold float64) bool {
	baseline, _ := s.baselineLoads.Peak(s.snapshot)
	return !s.inBulk() || baseline <= max(s.target(), s.highestPeak())+threshold
}

// removeAll tries taking some detours out together, since half of them can be far worse than all or none.
func (s *detourSearch) removeAll(spots []spot, removal *removal) bool {
	before, restore := slices.Clone(s.loads), s.Mark()
	allowed := true
	for _, at := range spots {
		allowed = allowed && !s.frozen[at.pair] && s.try(at, nil) < infinity
		s.set(at, nil)
	}
	if allowed && removal.allowsAll(before, s.loads) {
		return true
	}
	restore()
	return false
}

// takeBackFrom undoes the changes to a flow's own detours, and keeps the search off its pair.
func (s *detourSearch) takeBackFrom(flow *twin.Flow) (undone bool) {
	i, found := s.findPair(flow.From, flow.To)
	if !found || len(flow.Paths) > 0 {
		return false
	}
	for _, at := range []spot{{i, int(flow.Class)}, {i, s.classes}} {
		if s.changed(at) && s.forceUndo(at) {
			s.frozen[i] = true
			return true
		}
		if s.own(at) != nil {
			break
		}
	}
	return false
}

// forceUndo gives way only to a drain.
func (s *detourSearch) forceUndo(at spot) bool {
	s.cost(at, s.installedAt(at))
	if s.addsToDrained() {
		return false
	}
	s.set(at, s.installedAt(at))
	return true
}

// unload restores a link's queue weights, or else undoes the change that adds most to it, and lets only half of that come back.
func (s *detourSearch) unload(l twin.LinkID) bool {
	if s.tuner.restoreLink(l) {
		return true
	}
	var culprit spot
	most := 1e-9
	for _, at := range s.changedSites() {
		s.cost(at, s.installedAt(at))
		if added := -s.added(l); added > most {
			culprit, most = at, added
		}
	}
	if most == 1e-9 || !s.forceUndo(culprit) {
		return false
	}
	s.cap(l, s.utilization(s.loads, l)+most/2)
	return true
}

// recover wins back what it can after changes have been taken back.
func (s *detourSearch) recover(ctx context.Context) {
	if s.budget == 0 {
		// Only tidying was asked for.
		return
	}
	g := newGreedy(s, s.budget)
	g.most -= len(s.tuner.changes())
	if s.inBulk() {
		s.growInBulk(ctx, s.priceOfChange())
	} else {
		g.grow(ctx)
	}
	s.trim(ctx, g)
}
