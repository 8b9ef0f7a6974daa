package lab

import (
	"net/netip"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/target"
	"github.com/twinroute/twinroute/twin"
)

func (d openConfig) renderState() []target.Container {
	var data []target.Container
	add := func(path datatree.Path, leaves ...target.Leaf) {
		data = append(data, target.Container{Path: path.To("state"), Leaves: leaves})
	}
	for _, p := range d.ports {
		link := p.link(d.lab.network)
		ospf := target.OSPFPath.To("areas").Entry("area", "identifier", "0").To("interfaces").Entry("interface", "id", p.name)
		add(target.InterfacePath(p.name), target.Status("admin-status", p.enabled()), target.Status("oper-status", hasCarrier(link)))
		settings := []target.Leaf{target.Text("id", p.name), target.Bool("passive", false), target.Number("metric", uint64(link.Metric))}
		if d.dialect == EOS {
			data = append(data, target.Container{Path: ospf.To("config"), Leaves: settings})
		} else {
			add(ospf, settings...)
		}
		if !link.Down && d.dialect != EOS {
			add(ospf.To("neighbors").Entry("neighbor", "router-id", p.peer.addresses[0].String()), target.Identity("adjacency-state", "FULL"))
		}
		if !link.Down && !d.lab.options.NoLLDP {
			add(target.Root.To("lldp", "interfaces").Entry("interface", "name", p.name).To("neighbors").Entry("neighbor", "id", "1"),
				target.Text("id", "1"), target.Text("system-name", p.peer.device.name), target.Text("port-id", p.peer.name),
				target.Text("chassis-id", p.peer.device.chassisID()))
		}
	}
	return append(data, d.lab.tables.Render(d.forwardingTable())...)
}

func (d openConfig) forwardingTable() target.Table {
	table := make(target.Table)
	for prefix, hops := range d.igpRoutes() {
		table[prefix] = target.Entry{Protocol: "OSPF", Hops: d.addressed(prefix, hops)}
	}
	for prefix := range d.static {
		live := d.liveStatic(prefix)
		if len(live) == 0 {
			continue
		}
		entry := target.Entry{Protocol: "STATIC", Hops: d.addressed(prefix, live)}
		if !d.lab.options.HideInactive && d.dialect != EOS {
			entry.Inactive = new(table[prefix].Hops)
		}
		table[prefix] = entry
	}
	return table
}

func (d openConfig) addressed(prefix netip.Prefix, hops []twin.NextHop) []target.Hop {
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
