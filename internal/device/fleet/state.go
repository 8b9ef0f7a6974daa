package fleet

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/twin"
)

// Report is what one device says of its forwarding.
type Report struct {
	dialect.Forwarding
	// Detours is empty if they were not asked for.
	Detours dialect.Detours
	// Adjacencies is nil if they were not asked for. The network then says which links are silent.
	Adjacencies *dialect.Adjacencies
	// Table is nil if the device does not show it.
	Table Table
	// Recalled has the routes that ours hide, as they were last seen.
	Recalled map[netip.Prefix][]dialect.NextHop
	// Sample is nil if the device gives none, or it was not asked for.
	Sample *dialect.TableSample
	// Partial says that only some prefixes were looked up. The network's baseline speaks for the others.
	Partial bool
	// Truncated says that not all of it could be kept, so that any route may be missing.
	Truncated bool
}

// State is what the devices say of their links and routes. It is not safe for concurrent use, except for Ours and HasForeign.
type State struct {
	// Links are the network's, up or down as reported.
	Links []twin.Link

	fleet         *Fleet
	reports       []Report
	ours, foreign map[netip.Prefix][]held
	leftAlone     map[twin.NodeID]string
	baselines     map[netip.Prefix]Baseline
	// ecmp follows the metrics, and expected the network's own baseline where it has one.
	ecmp, expected *twin.Forwarding
}

// held is a route and the device that has it.
type held struct {
	member *Member
	hops   []dialect.NextHop
}

// State puts together one report from each member.
func (f *Fleet) State(reports []Report) (*State, error) {
	s := &State{
		Links: slices.Clone(f.Network.Links), fleet: f, reports: reports,
		ours: make(map[netip.Prefix][]held), foreign: make(map[netip.Prefix][]held),
		leftAlone: make(map[twin.NodeID]string), baselines: make(map[netip.Prefix]Baseline),
	}
	for i, m := range f.Members {
		if err := s.readLinks(m, reports[i]); err != nil {
			return nil, err
		}
		for _, route := range reports[i].Ours {
			s.ours[route.Prefix] = append(s.ours[route.Prefix], held{m, route.NextHops})
		}
		for _, route := range m.foreignRoutes(&reports[i]) {
			s.foreign[route.Prefix] = append(s.foreign[route.Prefix], held{m, route.NextHops})
			// A route of ours anywhere could send traffic back into this one.
			if to, ok := f.Owner(route.Prefix); ok && to != m.ID {
				s.leftAlone[to] = fmt.Sprintf("%q has a static route to %s that is not twinroute's", m.Node, route.Prefix)
			}
		}
	}
	s.mirrorUnreported()
	s.ecmp = s.network(nil).Forwarding()
	s.expected = s.ecmp
	if len(f.Network.Baseline) > 0 {
		s.expected = s.network(f.Network.Baseline).Forwarding()
	}
	return s, nil
}

func (m *Member) foreignRoutes(report *Report) (routes []dialect.Route) {
	if !m.TakesNoRoutes() {
		return report.Foreign
	} else if report.Table == nil {
		return nil
	}
	for prefix, entry := range report.Table.All() {
		if entry.Static {
			routes = append(routes, dialect.Route{Prefix: prefix, NextHops: entry.NextHops})
		}
	}
	slices.SortFunc(routes, func(a, b dialect.Route) int { return a.Prefix.Compare(b.Prefix) })
	return routes
}

func (s *State) network(baseline []twin.Route) *twin.Snapshot {
	return &twin.Snapshot{Nodes: s.fleet.Network.Nodes, Classes: s.fleet.Network.Classes, Links: s.Links, Baseline: baseline}
}

func (s *State) readLinks(m *Member, report Report) error {
	for p, port := range m.Ports {
		link := &s.Links[m.Links[p]]
		up, ok := report.Up[port.Interface]
		if !ok && m.PortsUnknown {
			// The interface's name is only what a neighbour has heard.
			continue
		}
		if !ok && !link.Down && len(link.Windows) == 0 {
			return fmt.Errorf("device %q reports no status for interface %q, the port of link %q", m.Node, port.Interface, port.Link)
		}
		if report.Adjacencies != nil {
			link.Silent = report.Adjacencies.Lost(port.Interface, port.NextHops)
		}
		link.Silent = link.Silent && up
		link.Down = !up || link.Silent
	}
	return nil
}

// mirrorUnreported takes a link from a node with no device down if its reverse is. The reverse's word beats its timetable.
// It does the same for a device that shows no carrier.
func (s *State) mirrorUnreported() {
	network := s.fleet.Network
	reported := make([]bool, len(network.Nodes))
	for _, m := range s.fleet.Members {
		reported[m.ID] = !m.Dialect.Traits().NoCarrier
	}
	if !slices.Contains(reported, false) {
		return
	}
	for id, connection := range network.Connections() {
		link, back := &s.Links[id], connection.Other(twin.LinkID(id))
		if back == twin.NoLink || reported[link.From] || !reported[link.To] {
			continue
		}
		if down := s.Links[back].Down; down || len(link.Windows) > 0 {
			link.Down = down
		}
	}
}

// Ours returns the next hops of our route at a device, and whether there is one.
func (s *State) Ours(m *Member, prefix netip.Prefix) ([]dialect.NextHop, bool) {
	return find(s.ours[prefix], m)
}

// CountOurs counts the devices that have a route of ours for a prefix.
func (s *State) CountOurs(prefix netip.Prefix) int { return len(s.ours[prefix]) }

// HasForeign reports whether a device has someone else's static route for a prefix.
func (s *State) HasForeign(m *Member, prefix netip.Prefix) bool {
	_, ok := find(s.foreign[prefix], m)
	return ok
}

func find(routes []held, m *Member) ([]dialect.NextHop, bool) {
	for _, route := range routes {
		if route.member == m {
			return route.hops, true
		}
	}
	return nil, false
}

// OurPrefixes lists the prefixes that have a route of ours anywhere.
func (s *State) OurPrefixes() []netip.Prefix {
	var prefixes []netip.Prefix
	for prefix := range s.ours {
		prefixes = append(prefixes, prefix)
	}
	slices.SortFunc(prefixes, netip.Prefix.Compare)
	return prefixes
}

// Towards returns the network as the packets for one prefix of a node see it.
// Our routes are its routes, and all else that the devices forward by is its baseline.
func (s *State) Towards(to twin.NodeID, prefix netip.Prefix) *twin.Snapshot {
	view := s.network(slices.Clone(s.Baseline(to, prefix).Routes))
	for _, route := range s.ours[prefix] {
		if hops, _ := route.member.linked(nil, route.hops); len(hops) > 0 && route.member.ID != to {
			view.Routes = append(view.Routes, twin.Route{Node: route.member.ID, To: to, NextHops: hops})
		}
	}
	return view
}

// LeftAlone says why a destination is not steered, or returns "".
func (s *State) LeftAlone(to twin.NodeID) string {
	prefixes := s.fleet.Prefixes(to)
	if len(prefixes) == 0 {
		return "it has no prefix of its own"
	} else if why := s.leftAlone[to]; why != "" {
		return why
	}
	first := s.Baseline(to, prefixes[0])
	for _, prefix := range prefixes {
		baseline := s.Baseline(to, prefix)
		if baseline.Uncertain != "" {
			return baseline.Uncertain
		}
		if differences := twin.DiffRoutes(first.Routes, baseline.Routes); len(differences) > 0 {
			return fmt.Sprintf("%q forwards its prefixes %s and %s differently", s.fleet.Network.Nodes[differences[0].Node].Name, prefixes[0], prefix)
		}
	}
	return ""
}
