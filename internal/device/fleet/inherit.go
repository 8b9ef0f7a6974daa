package fleet

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// Inherit takes over the baselines of an earlier state that nothing has changed since. Reading them all takes time
// by the square of the nodes. The two states must come from one Bind, and neither may be in use meanwhile.
func (s *State) Inherit(before *State) {
	if !slices.Equal(s.fleet.Members, before.fleet.Members) || !SameLinksDown(s.Links, before.Links) {
		return
	}
	kept := maps.Clone(before.baselines)
	for i, m := range s.fleet.Members {
		was, is := &before.reports[i], &s.reports[i]
		if was.Truncated != is.Truncated || !sameRoutes(was.Foreign, is.Foreign) {
			return
		}
		if is.SameRoutes(was) && maps.EqualFunc(was.Recalled, is.Recalled, slices.Equal) {
			continue
		}
		if m.Offer.Colored || m.TakesNoRoutes() {
			// There, more than one entry of the table speaks for a prefix.
			return
		}
		maps.DeleteFunc(kept, func(prefix netip.Prefix, _ Baseline) bool {
			oldHops, oldVisibility := was.Below(prefix)
			hops, visibility := is.Below(prefix)
			return visibility != oldVisibility || !slices.Equal(hops, oldHops)
		})
	}
	s.baselines = kept
}

// SameLinksDown reports whether the same links are down, and in the same way.
func SameLinksDown(a, b []twin.Link) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i].Down != b[i].Down || a[i].Silent != b[i].Silent {
			return false
		}
	}
	return true
}
