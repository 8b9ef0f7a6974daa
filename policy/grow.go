package policy

import (
	"cmp"
	"context"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// growFromInstalled is a second way to keep within the most changes: it starts
// from none, and adds those that earn most. Trimming a plan of thousands down to
// a few can leave the ends of detours whose beginnings are gone. The better is kept.
func (s *search) growFromInstalled(ctx context.Context, t *trimmer, enough float64) {
	trimmedCost, restore := s.meter.cost, s.save()
	for i := range s.destinations {
		s.replace(i, s.destinations[i].installed)
	}
	s.measure(s.outlook)
	s.leaveDrained()
	t.grow(ctx, s.options.MaxChanges-len(s.changedSites()), enough)
	if s.meter.cost >= trimmedCost {
		restore()
	}
	t.list()
}

// grow makes up to some further changes, a few of the best at a time.
func (t *trimmer) grow(ctx context.Context, spare int, enough float64) {
	type offer struct {
		site
		cost float64
	}
	t.listSplits()
	for grew := true; grew && spare > 0 && ctx.Err() == nil; {
		var offers []offer
		for _, s := range t.sites {
			if t.changed(s) {
				t.improve(s, enough)
			} else if cost := t.bestFirstMove(s); cost < t.meter.cost-enough {
				offers = append(offers, offer{s, cost - t.meter.cost})
			}
		}
		slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(a.cost, b.cost) })
		grew = false
		for _, o := range offers[:min(len(offers), (spare+3)/4)] {
			if t.improve(o.site, enough); t.changed(o.site) {
				grew, spare = true, spare-1
			}
		}
	}
}

// bestFirstMove returns the least cost of sending all of a site's traffic, or half, to one of the actor's next hops.
func (t *trimmer) bestFirstMove(s site) float64 {
	least, now := infinity, t.at(s)
	t.listOptions(s)
	for _, l := range t.options {
		t.candidate = append(t.candidate[:0], twin.NextHop{Link: l, Weight: 1})
		least = min(least, t.try(s, t.candidate))
		if len(now) == 1 && now[0].Link != l {
			t.candidate = append(t.candidate, twin.NextHop{Link: now[0].Link, Weight: 1})
			least = min(least, t.try(s, t.candidate))
		}
	}
	return least
}
