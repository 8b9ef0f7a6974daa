package fleet

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/twin"
)

// policyOf returns the one rule that is a detour's SR policy. Each list ends with the destination's node SID, so that no router
// on the way looks at the packet's address and draws it into a policy of its own.
func (f *Fleet) policyOf(m *Member, d *twin.Detour) ([]dialect.DetourRule, error) {
	to := &f.Network.Nodes[d.To]
	fail := func(format string, args ...any) ([]dialect.DetourRule, error) {
		return nil, fmt.Errorf("the detour from %q to %q cannot be installed: %s", m.Node, to.Name, fmt.Sprintf(format, args...))
	}
	endpoint := m.PolicyEndpoint(to)
	if !endpoint.IsValid() {
		return fail("no loopback of the destination has a node SID")
	}
	rule := dialect.PolicyRule(endpoint)
	for _, path := range d.Paths {
		if d.Class != twin.AllClasses || len(path.Via) > 0 {
			return fail("an SR policy takes no class and no waypoint")
		}
		sids := f.listOf(m, path.Link, d.To)
		if slices.Contains(sids, "") {
			return fail("link %q has no adjacency SID", f.Network.Links[path.Link].Name)
		}
		rule.Paths = append(rule.Paths, dialect.DetourPath{NextHop: dialect.NextHop{Weight: uint64(path.Weight)}, SIDs: sids})
	}
	return []dialect.DetourRule{rule}, nil
}

// listOf leaves out the destination's SID after a link that ends there, since a router need not accept its own.
func (f *Fleet) listOf(m *Member, link twin.LinkID, to twin.NodeID) []dialect.SID {
	destination := m.SIDs.Hosts[m.PolicyEndpoint(&f.Network.Nodes[to])]
	if link == twin.NoLink {
		return []dialect.SID{destination}
	}
	adjacency := m.SIDs.Adjacencies[m.Ports[slices.Index(m.Links, link)].Interface]
	if f.Network.Links[link].To == to {
		return []dialect.SID{adjacency}
	}
	return []dialect.SID{adjacency, destination}
}

// linkOfList is the reverse of listOf.
func (f *Fleet) linkOfList(m *Member, sids []dialect.SID, to twin.NodeID) (twin.LinkID, bool) {
	for _, link := range append([]twin.LinkID{twin.NoLink}, m.Links...) {
		if slices.Equal(sids, f.listOf(m, link, to)) && !slices.Contains(sids, "") {
			return link, true
		}
	}
	return twin.NoLink, false
}

// unsteeredPrefix returns the prefix whose entry shows how a member would forward one of a node's without us.
// A head end's entry for a route of BGP's shows our policy, and that for the route's next hop does not.
func (f *Fleet) unsteeredPrefix(m *Member, table Table, to twin.NodeID, prefix netip.Prefix) netip.Prefix {
	if !m.Offer.Colored || table == nil {
		return prefix
	}
	endpoint := m.PolicyEndpoint(&f.Network.Nodes[to])
	if entry, _ := table.Match(prefix); entry.BGP && endpoint.IsValid() {
		return netip.PrefixFrom(endpoint, endpoint.BitLen())
	}
	return prefix
}

// DescribeIdle says that some of a member's SR policies catch no traffic, and what to do. It is empty if there are none.
func (f *Fleet) DescribeIdle(m *Member, idle []dialect.DetourRule) string {
	var destinations []string
	for _, rule := range idle {
		if key, known := f.KeyOf(m, rule); known {
			destinations = append(destinations, f.Network.Nodes[key.To].Name)
		}
	}
	if len(destinations) == 0 {
		return ""
	}
	return fmt.Sprintf("the detour to %s catches no traffic; its BGP routes need colour %d and the node's loopback as their next hop, "+
		"and the policy must be counted, as by the lines that check prints", suggest.Some("node", destinations), dialect.Color)
}
