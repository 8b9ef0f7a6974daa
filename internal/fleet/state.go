package fleet

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/dialect"
	"github.com/twinroute/twinroute/twin"
)

// State is what the devices say of their links and static routes.
type State struct {
	// Links are the network's, up or down as reported.
	Links []twin.Link
	// LeftAlone says why a destination is not steered.
	LeftAlone map[twin.NodeID]string

	fleet         *Fleet
	ours, foreign map[netip.Prefix][]held
}

// held is a route and the device that has it.
type held struct {
	member *Member
	hops   []dialect.NextHop
}

// State puts together one report from each member.
func (f *Fleet) State(reports []dialect.Forwarding) (*State, error) {
	s := &State{
		Links: slices.Clone(f.Network.Links), LeftAlone: make(map[twin.NodeID]string),
		fleet: f, ours: make(map[netip.Prefix][]held), foreign: make(map[netip.Prefix][]held),
	}
	for to := range twin.NodeID(len(f.Network.Nodes)) {
		if len(f.Prefixes(to)) == 0 {
			s.LeftAlone[to] = "it has no prefix of its own"
		}
	}
	for i, m := range f.Members {
		for p, port := range m.Ports {
			up, ok := reports[i].Up[port.Interface]
			if !ok {
				return nil, fmt.Errorf("device %q reports no status for interface %q, the port of link %q", m.Node, port.Interface, port.Link)
			}
			s.Links[m.Links[p]].Down = !up
		}
		for _, route := range reports[i].Ours {
			s.ours[route.Prefix] = append(s.ours[route.Prefix], held{m, route.NextHops})
		}
		for _, route := range reports[i].Foreign {
			s.foreign[route.Prefix] = append(s.foreign[route.Prefix], held{m, route.NextHops})
			// A route of ours anywhere could send traffic back into this one.
			if to, ok := f.Owner(route.Prefix); ok && to != m.ID {
				s.LeftAlone[to] = fmt.Sprintf("%q has a static route to %s that is not twinroute's", m.Node, route.Prefix)
			}
		}
	}
	s.mirrorUnreported()
	return s, nil
}

// mirrorUnreported takes a link from a node with no device down if every link the other way is.
func (s *State) mirrorUnreported() {
	type ends struct{ from, to twin.NodeID }
	reported := make([]bool, len(s.fleet.Network.Nodes))
	anyUp := make(map[ends]bool)
	for _, m := range s.fleet.Members {
		reported[m.ID] = true
		for _, id := range m.Links {
			at := ends{m.ID, s.Links[id].To}
			anyUp[at] = anyUp[at] || !s.Links[id].Down
		}
	}
	for i := range s.Links {
		link := &s.Links[i]
		if up, known := anyUp[ends{link.To, link.From}]; known && !up && !reported[link.From] {
			link.Down = true
		}
	}
}

// Ours returns the next hops of our route at a device, and whether there is one.
func (s *State) Ours(m *Member, prefix netip.Prefix) ([]dialect.NextHop, bool) {
	return find(s.ours[prefix], m)
}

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
// Our routes are its routes, and others' static routes are part of its baseline.
func (s *State) Towards(to twin.NodeID, prefix netip.Prefix) *twin.Snapshot {
	network := s.fleet.Network
	view := &twin.Snapshot{Nodes: network.Nodes, Classes: network.Classes, Links: s.Links}
	for _, route := range s.ours[prefix] {
		if hops := route.member.linked(route.hops); len(hops) > 0 && route.member.ID != to {
			view.Routes = append(view.Routes, twin.Route{Node: route.member.ID, To: to, NextHops: hops})
		}
	}
	state := func(route twin.Route) {
		if route.Node != to && !slices.ContainsFunc(view.Baseline, func(r twin.Route) bool { return r.Node == route.Node }) {
			view.Baseline = append(view.Baseline, route)
		}
	}
	for _, route := range s.foreign[prefix] {
		hops := route.member.linked(route.hops)
		if len(hops) == 0 || slices.ContainsFunc(hops, func(h twin.NextHop) bool { return !s.Links[h.Link].Down }) {
			state(twin.Route{Node: route.member.ID, To: to, NextHops: hops})
		}
	}
	for _, route := range network.Baseline {
		if route.To == to {
			state(route)
		}
	}
	return view
}
