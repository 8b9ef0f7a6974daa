package lab

import (
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/target"
	"github.com/twinroute/twinroute/twin"
)

func familyOf(prefix netip.Prefix) int {
	if prefix.Addr().Is4() {
		return 0
	}
	return 1
}

// publish makes the device's present data visible.
func (d *device) publish() {
	d.target.Publish(d.lab.now, d.configured, d.facts, d.state, d.rules, d.counters())
}

// renderState lists what follows from link state: port status, neighbours and the forwarding table.
func (d *device) renderState() []target.Container {
	var data []target.Container
	add := func(path datatree.Path, leaves ...target.Leaf) {
		data = append(data, target.Container{Path: path.To("state"), Leaves: leaves})
	}
	for _, p := range d.ports {
		link := p.link(d.lab.network)
		ospf := target.OSPFPath.To("areas").Entry("area", "identifier", "0").To("interfaces").Entry("interface", "id", p.name)
		add(target.InterfacePath(p.name), target.Status("admin-status", p.enabled()), target.Status("oper-status", hasCarrier(link)))
		add(ospf, target.Text("id", p.name), target.Bool("passive", false), target.Number("metric", uint64(link.Metric)))
		if !link.Down {
			add(ospf.To("neighbors").Entry("neighbor", "router-id", p.peer.addresses[0].String()), target.Identity("adjacency-state", "FULL"))
		}
		if !link.Down && !d.lab.options.NoLLDP {
			add(target.Root.To("lldp", "interfaces").Entry("interface", "name", p.name).To("neighbors").Entry("neighbor", "id", "1"),
				target.Text("id", "1"), target.Text("system-name", p.peer.device.name), target.Text("port-id", p.peer.name),
				target.Text("chassis-id", p.peer.device.chassisID()))
		}
	}
	return append(data, d.forwardingTable().Render()...)
}

func hasCarrier(link *twin.Link) bool { return !link.Down || link.Silent }

func (d *device) forwardingTable() target.Table {
	network, table := d.lab.network, make(target.Table)
	for to, node := range network.Nodes {
		hops := d.lab.igp.NextHops(d.id, twin.NodeID(to))
		for _, prefix := range node.Prefixes {
			if len(hops) > 0 {
				table[prefix] = target.Entry{Protocol: "OSPF", Hops: d.addressed(prefix, hops)}
			}
		}
	}
	for prefix, hops := range d.static {
		live := slices.DeleteFunc(slices.Clone(hops), func(h twin.NextHop) bool { return !hasCarrier(&network.Links[h.Link]) })
		if len(live) == 0 {
			continue
		}
		entry := target.Entry{Protocol: "STATIC", Hops: d.addressed(prefix, live)}
		if !d.lab.options.HideInactive {
			entry.Inactive = new(table[prefix].Hops)
		}
		table[prefix] = entry
	}
	return table
}

func (d *device) addressed(prefix netip.Prefix, hops []twin.NextHop) []target.Hop {
	addressed := make([]target.Hop, len(hops))
	for i, hop := range hops {
		p := d.portOf(hop.Link)
		addressed[i] = target.Hop{Address: p.peer.addresses[familyOf(prefix)], Weight: uint64(hop.Weight)}
		if d.lab.options.Unnumbered {
			addressed[i].Interface = p.name
		}
	}
	return addressed
}
