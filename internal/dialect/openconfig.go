package dialect

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strconv"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/datatree"
)

// OpenConfig is the dialect of devices whose static routes take wecmp-weight.
type OpenConfig struct{ Settings }

// staticProtocol is OpenConfig's default name for a protocol instance.
const staticProtocol = "DEFAULT"

var root datatree.Path

// Prefix states the origin, because an empty one means the native models on some devices.
func (OpenConfig) Prefix() *gnmi.Path { return &gnmi.Path{Origin: "openconfig"} }

func (o OpenConfig) instancePath() datatree.Path {
	return root.To("network-instances").Entry("network-instance", "name", o.NetworkInstance)
}

func (o OpenConfig) instance(tree *datatree.Node) *datatree.Node {
	return tree.At("network-instances").Entry("network-instance", "name", o.NetworkInstance)
}

func (o OpenConfig) staticRoutesPath(protocol string) datatree.Path {
	return o.instancePath().To("protocols").Entry("protocol", "identifier", "STATIC", "name", protocol).To("static-routes")
}

func interfacePaths(interfaces []string, leaf ...string) []datatree.Path {
	var paths []datatree.Path
	for _, name := range interfaces {
		paths = append(paths, root.To("interfaces").Entry("interface", "name", name).To(leaf...))
	}
	return paths
}

// ForwardingPaths implements Dialect.
func (o OpenConfig) ForwardingPaths(interfaces []string) []datatree.Path {
	return append(interfacePaths(interfaces, "state", "oper-status"), o.staticRoutesPath("*"))
}

// Up implements Dialect.
func (OpenConfig) Up(tree *datatree.Node) map[string]bool {
	up := make(map[string]bool)
	for _, port := range tree.At("interfaces").Entries("interface") {
		if status := port.At("state", "oper-status").Text(); status != "" {
			up[port.Key("name")] = status == "UP"
		}
	}
	return up
}

// Forwarding implements Dialect.
func (o OpenConfig) Forwarding(tree *datatree.Node) Forwarding {
	f := Forwarding{Up: o.Up(tree)}
	for _, protocol := range o.instance(tree).At("protocols").Entries("protocol") {
		for _, static := range protocol.At("static-routes").Entries("static") {
			prefix, err := netip.ParsePrefix(static.Key("prefix"))
			if err != nil {
				continue
			}
			route := Route{Prefix: prefix, NextHops: staticNextHops(static)}
			if tag, _ := setting(static, "set-tag").Uint(); tag == uint64(o.RouteTag) && protocol.Key("name") == staticProtocol {
				f.Ours = append(f.Ours, route)
			} else {
				f.Foreign = append(f.Foreign, route)
			}
		}
	}
	return f
}

// setting finds a configured leaf, which devices report under config, state or both.
func setting(parent *datatree.Node, leaf string) *datatree.Node {
	return cmp.Or(parent.At("config", leaf), parent.At("state", leaf))
}

// staticNextHops leaves out standby next hops: those with a worse preference or metric.
func staticNextHops(static *datatree.Node) []NextHop {
	var hops []NextHop
	var best []uint64
	for _, hop := range static.At("next-hops").Entries("next-hop") {
		preference, _ := setting(hop, "preference").Uint()
		metric, _ := setting(hop, "metric").Uint()
		rank := []uint64{preference, metric}
		if best == nil || slices.Compare(rank, best) < 0 {
			best, hops = rank, nil
		}
		if slices.Equal(rank, best) {
			address, _ := netip.ParseAddr(setting(hop, "next-hop").Text())
			weight, _ := setting(hop, "wecmp-weight").Uint()
			hops = append(hops, NextHop{address, weight})
		}
	}
	return evenUnlessAllWeighted(hops)
}

func evenUnlessAllWeighted(hops []NextHop) []NextHop {
	if slices.ContainsFunc(hops, func(h NextHop) bool { return h.Weight == 0 }) {
		for i := range hops {
			hops[i].Weight = 1
		}
	}
	return hops
}

// TrafficPaths implements Dialect.
func (o OpenConfig) TrafficPaths(interfaces []string) []datatree.Path {
	rule := o.instancePath().To("policy-forwarding", "policies").Entry("policy", "policy-id", o.TrafficPolicy).
		To("rules").Entry("rule", "sequence-id", "*")
	return append(interfacePaths(interfaces, "state", "counters", "out-octets"),
		rule.To("ipv4", "state"), rule.To("ipv6", "state"), rule.To("state"))
}

// Traffic implements Dialect.
func (o OpenConfig) Traffic(tree *datatree.Node) Traffic {
	t := Traffic{SentOctets: make(map[string]datatree.Counter)}
	for _, port := range tree.At("interfaces").Entries("interface") {
		t.SentOctets[port.Key("name")] = port.At("state", "counters", "out-octets").Counter()
	}
	policy := o.instance(tree).At("policy-forwarding", "policies").Entry("policy", "policy-id", o.TrafficPolicy)
	for _, entry := range policy.At("rules").Entries("rule") {
		match := entry.At("ipv4")
		if setting(match, "destination-address") == nil {
			match = entry.At("ipv6")
		}
		destination, err := netip.ParsePrefix(setting(match, "destination-address").Text())
		if err != nil {
			continue
		}
		rule := Rule{
			ID: entry.Key("sequence-id"), Destination: destination, Description: setting(entry, "description").Text(),
			Octets: entry.At("state", "matched-octets").Counter(), Packets: entry.At("state", "matched-pkts").Counter(),
		}
		for _, text := range slices.Concat(setting(match, "dscp").Texts(), setting(match, "dscp-set").Texts()) {
			if dscp, err := strconv.ParseUint(text, 10, 6); err == nil {
				rule.DSCP = append(rule.DSCP, uint8(dscp))
			}
		}
		t.Rules = append(t.Rules, rule)
	}
	return t
}

// Installed implements Dialect. It asks for entries, then their groups, then
// the groups' next hops, because a whole AFT can hold a million routes.
func (o OpenConfig) Installed(ctx context.Context, get Getter, prefixes []netip.Prefix) (map[netip.Prefix][]NextHop, error) {
	var tree datatree.Node
	fetch := func(table, list, key string, values []string) (*datatree.Node, error) {
		var paths []datatree.Path
		for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
			paths = append(paths, o.instancePath().To("afts", table).Entry(list, key, value))
		}
		err := get(ctx, &tree, paths)
		return o.instance(&tree).At("afts", table), err
	}

	byFamily := make(map[string][]string)
	for _, prefix := range prefixes {
		byFamily[family(prefix)] = append(byFamily[family(prefix)], prefix.String())
	}
	groupOf := make(map[netip.Prefix]string)
	var groupIDs []string
	for ip, wanted := range byFamily {
		table, err := fetch(ip+"-unicast", ip+"-entry", "prefix", wanted)
		if err != nil {
			return nil, err
		}
		for _, entry := range table.Entries(ip + "-entry") {
			prefix, err := netip.ParsePrefix(entry.Key("prefix"))
			if err == nil && datatree.Unqualified(entry.At("state", "origin-protocol").Text()) == "STATIC" {
				groupOf[prefix] = entry.At("state", "next-hop-group").Text()
				groupIDs = append(groupIDs, groupOf[prefix])
			}
		}
	}

	groups, err := fetch("next-hop-groups", "next-hop-group", "id", groupIDs)
	if err != nil {
		return nil, err
	}
	members := func(id string) []*datatree.Node {
		return groups.Entry("next-hop-group", "id", id).At("next-hops").Entries("next-hop")
	}
	var indices []string
	for _, id := range groupIDs {
		for _, member := range members(id) {
			indices = append(indices, member.Key("index"))
		}
	}
	nextHops, err := fetch("next-hops", "next-hop", "index", indices)
	if err != nil {
		return nil, err
	}

	installed := make(map[netip.Prefix][]NextHop)
	for prefix, id := range groupOf {
		var hops []NextHop
		for _, member := range members(id) {
			address, _ := netip.ParseAddr(nextHops.Entry("next-hop", "index", member.Key("index")).At("state", "ip-address").Text())
			weight, _ := member.At("state", "weight").Uint()
			hops = append(hops, NextHop{address, weight})
		}
		installed[prefix] = evenUnlessAllWeighted(hops)
	}
	return installed, nil
}

func family(prefix netip.Prefix) string {
	if prefix.Addr().Is4() {
		return "ipv4"
	}
	return "ipv6"
}
