package simulated

import (
	"fmt"
	"hash/fnv"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/twin"
)

var srlRouteTable = srlInstance.To("route-table")

func (d srLinux) renderPortState() []server.Container {
	var data listing
	for _, p := range d.ports {
		link, ospf, far := p.link(d.lab.network), srlOSPFInterface(p.name), p.peer.device
		data.add(srlInterface(p.name), operState(hasCarrier(link)))
		data.add(srlSubinterface(p.name), operState(hasCarrier(link)))
		data.add(ospf, either("oper-state", hasCarrier(link), "point-to-point", "down"))
		if link.Down {
			data.add(ospf, server.Number("neighbor-count", 0))
			continue
		}
		data.add(ospf, server.Number("neighbor-count", 1))
		data.add(ospf.Entry("neighbor", "router-id", far.routerAddresses()[0].String()),
			server.Text("address", p.peer.addresses[0].String()), server.Text("adjacency-state", "srl_nokia-ospf-types:full"))
		if !d.lab.options.NoLLDP {
			data.add(srlLLDP.Entry("interface", "name", p.name).Entry("neighbor", "id", far.chassisID()),
				server.Text("system-name", far.name), server.Text("chassis-id", far.chassisID()), server.Text("chassis-id-type", "MAC_ADDRESS"),
				server.Text("port-id", p.peer.name), server.Text("port-id-type", "INTERFACE_NAME"))
		}
	}
	return data
}

func (d srLinux) renderForwarding() []*server.Part {
	var data listing
	for _, route := range d.config.(*srlConfig).entries(srlRoutes, "route") {
		prefix, _ := netip.ParsePrefix(text(route, "prefix"))
		data.add(route.Path, server.Bool("installed", len(d.liveStatic(prefix)) > 0))
	}
	return []*server.Part{d.lab.part(slices.Concat(data, d.renderPolicyStates(), d.renderRouteTable()))}
}

// renderRouteTable has every protocol's route to a prefix, of which one is active.
func (d srLinux) renderRouteTable() []server.Container {
	table := srlTable{srLinux: d, rendered: make(map[uint64]bool)}
	learnt := d.igpRoutes()
	for _, prefix := range slices.SortedFunc(maps.Keys(learnt), netip.Prefix.Compare) {
		if active := len(d.liveStatic(prefix)) == 0; active || !d.lab.options.HideInactive {
			if hops, byBGP := d.bgpRoute(prefix, learnt[prefix]); byBGP {
				table.route(prefix, "bgp", "bgp_mgr", srlBGPPreference, active, hops)
			} else {
				table.route(prefix, "ospfv2", "ospf_mgr", srlOSPFPreference, active, hops)
			}
		}
	}
	static := d.recursiveRoutes()
	for prefix := range d.static {
		if _, recursive := static[prefix]; !recursive {
			static[prefix] = d.liveStatic(prefix)
		}
	}
	for _, prefix := range slices.SortedFunc(maps.Keys(static), netip.Prefix.Compare) {
		if hops := static[prefix]; len(hops) > 0 {
			table.route(prefix, "static", "static_route_mgr", uint64(d.preferences[prefix]), true, hops)
		}
	}
	return table.data
}

type srlTable struct {
	srLinux
	data     listing
	rendered map[uint64]bool
}

// index depends only on what it stands for, so that one read in a Get means the same in the next.
func (t *srlTable) index(description ...any) (index uint64, key string, fresh bool) {
	hash := fnv.New64a()
	_, _ = fmt.Fprintln(hash, description...)
	index = hash.Sum64()
	fresh, t.rendered[index] = !t.rendered[index], true
	return index, strconv.FormatUint(index, 10), fresh
}

func (t *srlTable) route(prefix netip.Prefix, kind, owner string, preference uint64, active bool, hops []twin.NextHop) {
	family := server.Family(prefix.Addr())
	path := srlRouteTable.To(family+"-unicast").Entry("route", family+"-prefix", prefix.String(),
		"route-type", "srl_nokia-common:"+kind, "route-owner", owner, "id", "0", "origin-network-instance", server.NetworkInstance)
	group, key, fresh := t.index(family, kind, hops)
	if fresh {
		for id, hop := range hops {
			leaves := []server.Leaf{server.WideNumber("next-hop", t.nextHop(prefix, kind, hop.Link)), server.Text("resolved", "not-applicable")}
			if slices.ContainsFunc(hops, func(other twin.NextHop) bool { return other.Weight != hop.Weight }) {
				leaves = append(leaves, server.WideNumber("weight", uint64(hop.Weight)))
			}
			t.data.add(srlRouteTable.Entry("next-hop-group", "index", key).Entry("next-hop", "id", strconv.Itoa(id)), leaves...)
		}
	}
	t.data.add(path, server.Bool("active", active), server.Number("preference", preference),
		server.WideNumber("next-hop-group", group), server.Text("next-hop-group-network-instance", server.NetworkInstance))
}

// nextHop has no address where the static route was given none.
func (t *srlTable) nextHop(prefix netip.Prefix, kind string, link twin.LinkID) uint64 {
	p := t.portOf(link)
	index, key, fresh := t.index(familyOf(prefix), kind, p.name)
	if fresh {
		leaves := []server.Leaf{server.Text("type", "srl_nokia-ip-route-tables:direct"), server.Text("subinterface", p.name+".0")}
		if kind != "static" || !t.lab.options.Unnumbered {
			leaves = append(leaves, server.Text("ip-address", p.peer.addresses[familyOf(prefix)].String()))
		}
		t.data.add(srlRouteTable.Entry("next-hop", "index", key), leaves...)
	}
	return index
}
