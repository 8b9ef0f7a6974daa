package onos

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/gnmi/server"
)

// maxClassEdges bounds the edge ports of a switch whose detours tell classes apart. A class takes up to 64 rules for each.
const maxClassEdges = 8

var (
	policyForwardingPath = server.InstancePath.To("policy-forwarding")
	nextHopsPath         = server.InstancePath.To("static")
)

func policyName(tag uint32) string { return fmt.Sprintf("twinroute-%d_detours", tag) }

func policyPath(tag uint32) datatree.Path {
	return policyForwardingPath.To("policies").Entry("policy", "policy-id", policyName(tag))
}

func rulePath(tag, sequence uint32) datatree.Path {
	return policyPath(tag).To("rules").Entry("rule", "sequence-id", strconv.FormatUint(uint64(sequence), 10))
}

// groupName is as twinroute-detours.yang gives it, and endpointOf reads it.
func (t detour) groupName(tag uint32) string {
	if t.DSCP == 0 {
		return fmt.Sprintf("twinroute-%d_%s_all", tag, t.Endpoint)
	}
	return fmt.Sprintf("twinroute-%d_%s_dscp%d", tag, t.Endpoint, t.codePoints()[0])
}

func endpointOf(groupName string) netip.Addr {
	_, rest, _ := strings.Cut(groupName, "_")
	text, _, _ := strings.Cut(rest, "_")
	endpoint, _ := netip.ParseAddr(text)
	return endpoint
}

func configured(path datatree.Path, leaves ...server.Leaf) server.Container {
	return server.Container{Path: path.To("config"), Leaves: leaves}
}

// renderOffer offers no detours where an edge port may carry transit traffic, which they could make loop.
func (n *network) renderOffer(d *device) []server.Container {
	edges := slices.DeleteFunc(slices.Clone(d.ports), func(p *port) bool { return !p.isEdge() })
	if d.watchedOnly() != "" || slices.ContainsFunc(edges, n.carriesTransit) {
		return nil
	}
	classes := server.Bool("classes", len(edges) <= maxClassEdges)
	return []server.Container{state(server.Root.To("detours"), classes, server.Number("max-waypoints", 0))}
}

func (d *device) renderPolicy(p *policy) []server.Container {
	if p == nil {
		return nil
	}
	data := []server.Container{configured(policyPath(p.tag), server.Text("policy-id", policyName(p.tag)))}
	for _, number := range p.ports {
		binding := policyForwardingPath.To("interfaces").Entry("interface", "interface-id", d.portName(number))
		data = append(data, configured(binding, server.Text("apply-forwarding-policy", policyName(p.tag))))
	}
	groups := make(map[string]detour)
	for _, t := range p.detours {
		match := []server.Leaf{server.Text("destination-address", t.Prefix.String())}
		if t.DSCP != 0 {
			match = append(match, server.Numbers("dscp-set", t.codePoints()))
		}
		rule := rulePath(p.tag, t.Sequence)
		data = append(data, configured(rule.To(server.Family(t.Prefix.Addr())), match...))
		if len(t.Paths) == 0 {
			continue
		}
		name := t.groupName(p.tag)
		first, shared := groups[name]
		// The prefixes of one node share a group, unless the baseline has moved under only some of them.
		if shared && !slices.Equal(first.Paths, t.Paths) {
			name, shared = fmt.Sprint(name, "_rule", t.Sequence), false
		}
		data = append(data, configured(rule.To("action"), server.Text("next-hop-group", name)))
		if !shared {
			groups[name] = t
			data = append(data, d.renderNextHops(name, t)...)
		}
	}
	return data
}

func (d *device) renderNextHops(name string, t detour) (data []server.Container) {
	group := nextHopsPath.To("next-hop-groups").Entry("next-hop-group", "name", name)
	for i, path := range t.Paths {
		index, address := fmt.Sprint(name, "_", i+1), t.Endpoint
		if !path.isBaseline() {
			address = d.addressed(t.Prefix, []hop{{port: path.Port}})[0].Address
		}
		leaves := []server.Leaf{server.Bool("recurse", path.isBaseline()), server.WideNumber("wecmp-weight", uint64(path.Weight))}
		if address.IsValid() {
			leaves = append(leaves, server.Text("next-hop", address.String()))
		}
		data = append(data,
			configured(group.To("next-hops").Entry("next-hop", "index", index), server.Text("index", index)),
			configured(nextHopsPath.To("next-hops").Entry("next-hop", "index", index), leaves...))
	}
	return data
}

// policyEntries lists how the detours forward that the switch has confirmed.
func (d *device) policyEntries() (entries []server.PolicyEntry) {
	for _, t := range d.held.detours {
		hops := d.hopsInForce(t)
		if len(hops) > 0 && d.holdsWhole(t) && t.confirmed() {
			entry := server.PolicyEntry{Index: uint64(t.Sequence), Prefix: t.Prefix, DSCP: t.codePoints(), Hops: d.addressed(t.Prefix, hops)}
			entries = append(entries, entry)
		}
	}
	return entries
}

func (t *heldDetour) confirmed() bool {
	return !slices.ContainsFunc(t.rules, func(r rule) bool { return r.State != added })
}
