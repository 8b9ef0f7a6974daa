package simulated

import (
	"net/netip"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/twin"
)

func (d openConfig) renderPortState() []server.Container {
	var data []server.Container
	add := func(path datatree.Path, leaves ...server.Leaf) {
		data = append(data, server.Container{Path: path.To("state"), Leaves: leaves})
	}
	for _, p := range d.ports {
		link := p.link(d.lab.network)
		ospf := server.OSPFPath.To("areas").Entry("area", "identifier", "0").To("interfaces").Entry("interface", "id", p.name)
		add(server.InterfacePath(p.name), server.Status("admin-status", p.enabled()), server.Status("oper-status", hasCarrier(link)))
		settings := []server.Leaf{server.Text("id", p.name), server.Bool("passive", false), server.Number("metric", uint64(link.Metric))}
		if d.playsEOS() {
			data = append(data, server.Container{Path: ospf.To("config"), Leaves: settings})
		} else {
			add(ospf, settings...)
		}
		if !link.Down && !d.playsEOS() {
			add(ospf.To("neighbors").Entry("neighbor", "router-id", p.peer.addresses[0].String()), server.Identity("adjacency-state", "FULL"))
		}
		if !link.Down && !d.lab.options.NoLLDP {
			data = append(data, p.renderNeighbors(link)...)
		}
		data = append(data, p.renderMemberState(link)...)
	}
	return append(data, d.renderLinkState()...)
}

func (d openConfig) renderForwarding() []*server.Part {
	return []*server.Part{
		server.Lazy(d.lab.now, d.describeTEPolicies(), tePoliciesPath),
		d.forwardingTable().Part(d.lab.now, d.policyEntries()...),
	}
}

// renderNeighbors lists what LLDP hears, which in a bundle it does on each member.
func (p *port) renderNeighbors(link *twin.Link) (data listing) {
	near, up := p.cables(link)
	far, _ := p.peer.cables(link)
	for i, name := range near[:up] {
		data.add(server.Root.To("lldp", "interfaces").Entry("interface", "name", name).To("neighbors").Entry("neighbor", "id", "1").To("state"),
			server.Text("id", "1"), server.Text("system-name", p.peer.device.name), server.Text("port-id", far[i%len(far)]),
			server.Text("chassis-id", p.peer.device.chassisID()))
	}
	return data
}

func (d openConfig) forwardingTable() *server.TableDraft {
	table := d.lab.tables.Draft()
	var scratch []server.Hop
	for _, to := range d.lab.destinations {
		igp := d.lab.igp.NextHops(d.id, to)
		for i, prefixes := 0, d.lab.network.Nodes[to].Prefixes; len(igp) > 0 && i < len(prefixes); i++ {
			hops, byBGP := d.bgpRoute(prefixes[i], igp)
			scratch = d.appendAddressed(scratch[:0], prefixes[i], hops)
			entry := server.Entry{Protocol: "OSPF", Hops: scratch}
			if byBGP {
				entry.Protocol = "BGP"
			}
			table.Set(prefixes[i], entry)
		}
	}
	for prefix := range d.static {
		live := d.liveStatic(prefix)
		if len(live) == 0 {
			continue
		}
		entry := server.Entry{Protocol: "STATIC", Hops: d.appendAddressed(nil, prefix, live)}
		if !d.lab.options.HideInactive && !d.playsEOS() {
			entry.Inactive = new(table.At(prefix).Hops)
		}
		table.Set(prefix, entry)
	}
	return table
}

func (d openConfig) appendAddressed(addressed []server.Hop, prefix netip.Prefix, hops []twin.NextHop) []server.Hop {
	for _, hop := range hops {
		p := d.portOf(hop.Link)
		next := server.Hop{Address: p.peer.addresses[familyOf(prefix)], Weight: uint64(hop.Weight)}
		if d.lab.options.Unnumbered {
			next.Interface = p.name
		}
		addressed = append(addressed, next)
	}
	return addressed
}
