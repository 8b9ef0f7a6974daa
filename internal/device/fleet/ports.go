package fleet

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/twin"
)

// portBinder ties the members' ports to the network's links.
type portBinder struct {
	*Fleet
	// leaving is by node.
	leaving [][]twin.LinkID
	// samples has, for each IP version, a steered prefix of each of two nodes. So any device has a route to one of them.
	samples []netip.Prefix
}

func newPortBinder(f *Fleet) *portBinder {
	b := &portBinder{Fleet: f, leaving: make([][]twin.LinkID, len(f.Network.Nodes))}
	for id := range twin.LinkID(len(f.Network.Links)) {
		from := f.Network.Links[id].From
		b.leaving[from] = append(b.leaving[from], id)
	}
	owners := make(map[bool][]twin.NodeID)
	for to := range twin.NodeID(len(f.Network.Nodes)) {
		for _, prefix := range f.Prefixes(to) {
			if is4 := prefix.Addr().Is4(); len(owners[is4]) < 2 && !slices.Contains(owners[is4], to) {
				owners[is4] = append(owners[is4], to)
				b.samples = append(b.samples, prefix)
			}
		}
	}
	return b
}

func (b *portBinder) bind(m *Member) error {
	ids := b.leaving[m.ID]
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = b.Network.Links[id].Name
	}
	// users has the ports before this one that have each next hop.
	users := make(map[netip.Addr][]int, 2*len(m.Ports))
	for i, port := range m.Ports {
		// Ports mostly come in the order of their links.
		at := i
		if at >= len(names) || names[at] != port.Link {
			at = slices.Index(names, port.Link)
		}
		if at < 0 {
			return fmt.Errorf("ports[%d].link: no link %q leaves %q%s", i, port.Link, m.Node, suggest.Hint(port.Link, names))
		}
		if err := b.check(m, port, ids[at], users); err != nil {
			return fmt.Errorf("ports[%d].%w", i, err)
		}
		m.Links = append(m.Links, ids[at])
		for _, address := range port.NextHops {
			users[address] = append(users[address], i)
		}
	}
	for i := 0; i < len(ids) && len(m.Links) < len(ids); i++ {
		if !slices.Contains(m.Links, ids[i]) {
			return fmt.Errorf("ports: link %q has no port", names[i])
		}
	}
	return nil
}

// check holds a port against the member's ports before it.
func (b *portBinder) check(m *Member, port Port, link twin.LinkID, users map[netip.Addr][]int) error {
	network := b.Network
	if slices.Contains(m.Links, link) {
		return fmt.Errorf("link: %q has a port already", port.Link)
	}
	if queues := len(network.Links[link].Queues); len(port.Queues) > 0 && len(port.Queues) != queues {
		return fmt.Errorf("queues: %d names for the %d queues of link %q", len(port.Queues), queues, port.Link)
	}
	for _, address := range port.NextHops {
		if !address.IsGlobalUnicast() {
			return fmt.Errorf("next_hops: %s is link-local or not a unicast address", address)
		}
		for _, earlier := range users[address] {
			if !port.Unnumbered || !m.Ports[earlier].Unnumbered {
				return fmt.Errorf("next_hops: link %q has %s already", m.Ports[earlier].Link, address)
			}
		}
	}
	if network.Nodes[m.ID].Split == twin.SplitNone || network.LeadsToLAN(link) || network.Links[link].Down && len(port.NextHops) == 0 {
		return nil
	} else if port.Unnumbered && !m.Dialect.Traits().Unnumbered {
		return fmt.Errorf("unnumbered: a device of dialect %s takes no static route over an unnumbered link", m.Dialect.Traits().Name)
	}
	for _, prefix := range b.samples {
		if !port.nextHop(prefix).IsValid() && b.owners[prefix] != m.ID {
			return fmt.Errorf("next_hops: no address of the same IP version as %s, a prefix of %q", prefix, network.Nodes[b.owners[prefix]].Name)
		}
	}
	return nil
}
