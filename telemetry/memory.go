package telemetry

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// memory keeps the routes that ours hide, on devices that do not show inactive ones. What it
// knows of a prefix lapses when a link changes or the prefix moves anywhere, since the IGP has then run again.
type memory struct {
	links []twin.Link
	// reports has each device's last. gone has the routes that an earlier one showed, and that one does not.
	reports map[twin.NodeID]fleet.Report
	gone    map[routeKey]seenRoute
}

type routeKey struct {
	node   twin.NodeID
	prefix netip.Prefix
}

type seenRoute struct {
	hops []dialect.NextHop
	// hiddenSince is zero until a route of ours hides it.
	hiddenSince time.Time
}

// recall notes what the tables show, and fills in what they hide. It returns the time of the oldest memory that it used.
func (m *memory) recall(f *fleet.Fleet, reports []fleet.Report, links []twin.Link) (oldest time.Time, recalled int) {
	if m.reports == nil || !fleet.SameLinksDown(links, m.links) {
		m.reports, m.gone = make(map[twin.NodeID]fleet.Report, len(reports)), make(map[routeKey]seenRoute)
	}
	m.links = links
	var prefixes []netip.Prefix
	for to := range twin.NodeID(len(f.Network.Nodes)) {
		prefixes = append(prefixes, f.Prefixes(to)...)
	}
	moved, present := make(map[netip.Prefix]bool), make(map[twin.NodeID]*fleet.Report, len(reports))
	for i, member := range f.Members {
		if before, known := m.reports[member.ID]; known && !reports[i].SameRoutes(&before) {
			for _, prefix := range prefixes {
				if m.note(routeKey{member.ID, prefix}, &before, &reports[i]) {
					moved[prefix] = true
				}
			}
		}
		m.reports[member.ID], present[member.ID] = reports[i], &reports[i]
	}
	for key, seen := range m.gone {
		report := present[key.node]
		if report == nil || !hides(report, key.prefix) {
			continue
		}
		if seen.hiddenSince.IsZero() {
			seen.hiddenSince = time.Now()
			m.gone[key] = seen
		}
		if moved[key.prefix] {
			continue
		}
		if report.Recalled == nil {
			report.Recalled = make(map[netip.Prefix][]dialect.NextHop)
		}
		report.Recalled[key.prefix] = seen.hops
		recalled++
		if oldest.IsZero() || seen.hiddenSince.Before(oldest) {
			oldest = seen.hiddenSince
		}
	}
	maps.DeleteFunc(m.gone, func(key routeKey, seen seenRoute) bool { return moved[key.prefix] && !seen.hiddenSince.IsZero() })
	return oldest, recalled
}

// note follows one route from a device's report to its next, and says whether it has moved.
func (m *memory) note(key routeKey, before, now *fleet.Report) (moved bool) {
	seen, known := m.gone[key]
	if !known {
		seen.hops, known = shownBy(before, key.prefix)
	}
	hops, shown := shownBy(now, key.prefix)
	if shown {
		delete(m.gone, key)
	} else if known {
		m.gone[key] = seen
	}
	return known && shown && !slices.Equal(hops, seen.hops)
}

// shownBy returns the route that a device would use without ours, if its table shows that.
func shownBy(report *fleet.Report, prefix netip.Prefix) ([]dialect.NextHop, bool) {
	hops, visibility := report.Below(prefix)
	if visibility != fleet.Seen {
		return nil, false
	}
	// A static route that is no longer configured may be ours on its way out.
	entry, exact := report.Table.Match(prefix)
	return hops, !exact || !entry.Static || entry.Inactive != nil
}

func hides(report *fleet.Report, prefix netip.Prefix) bool {
	_, visibility := report.Below(prefix)
	return visibility == fleet.Hidden
}
