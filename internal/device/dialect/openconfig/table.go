package openconfig

import (
	"context"
	"net/netip"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/dialect/internal/reading"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// TablePaths implements Dialect.
func (o OpenConfig) TablePaths() []datatree.Path {
	if o.variant.NoInstances {
		return nil
	}
	return []datatree.Path{o.instancePath().To("afts")}
}

// TableRules implements Dialect.
func (OpenConfig) TableRules(keep func(netip.Prefix) bool) datatree.Rules {
	return datatree.Rules{
		Filtered: []string{"ipv4-entry", "ipv6-entry", "label-entry", "mac-entry", "policy-forwarding-entry"},
		Keep: func(_ string, key func(string) string) bool {
			prefix, err := netip.ParsePrefix(key("prefix"))
			return err == nil && keep(prefix)
		},
	}
}

// Table implements Dialect.
func (o OpenConfig) Table(tree *datatree.Node) dialect.Table {
	afts, table := o.instance(tree).At("afts"), make(dialect.Table)
	// Many prefixes are forwarded alike.
	entries, alike := make(map[aftEntry]*dialect.Entry), make(map[string]*dialect.Entry)
	take := func(listed *datatree.Listed) {
		prefix, err := netip.ParsePrefix(listed.Key("prefix"))
		if err != nil {
			return
		}
		likeness := listed.Likeness()
		entry := alike[likeness]
		if entry == nil || likeness == "" {
			stated := statedBy(listed.Open().At("state"))
			if entries[stated] == nil {
				entries[stated] = stated.resolve(afts)
			}
			entry = entries[stated]
			alike[likeness] = entry
		}
		table[prefix] = entry
	}
	for _, ip := range reading.Families {
		afts.At(ip+"-unicast").EachEntry(ip+"-entry", take)
	}
	return table
}

// aftEntry is what a table says of a prefix, with groups by their ids.
type aftEntry struct {
	group, inactive, protocol string
}

func statedBy(state *datatree.Node) aftEntry {
	protocol := datatree.Unqualified(state.At("origin-protocol").Text())
	return aftEntry{state.At("next-hop-group").Text(), state.At(inactiveGroup).Text(), protocol}
}

func (e aftEntry) resolve(afts *datatree.Node) *dialect.Entry {
	entry := resolveGroup(afts, e.group)
	entry.Static, entry.BGP = e.protocol == "STATIC", e.protocol == "BGP"
	if e.inactive == "0" {
		entry.Inactive = new([]dialect.NextHop)
	} else if e.inactive != "" {
		below := resolveGroup(afts, e.inactive)
		entry.Inactive, entry.Unresolved = &below.NextHops, entry.Unresolved || below.Unresolved
	}
	return &entry
}

func tableEntries(afts *datatree.Node) (entries []*datatree.Node) {
	for _, ip := range reading.Families {
		entries = append(entries, afts.At(ip+"-unicast").Entries(ip+"-entry")...)
	}
	return entries
}

func groupMembers(afts *datatree.Node, id string) []*datatree.Node {
	return afts.At("next-hop-groups").Entry("next-hop-group", "id", id).At("next-hops").Entries("next-hop")
}

func resolveGroup(afts *datatree.Node, id string) dialect.Entry {
	group := afts.At("next-hop-groups").Entry("next-hop-group", "id", id)
	entry, members := dialect.Entry{Unresolved: group == nil}, group.At("next-hops").Entries("next-hop")
	entry.NextHops = slices.Grow(entry.NextHops, len(members))
	for _, member := range members {
		hop := afts.At("next-hops").Entry("next-hop", "index", member.Key("index"))
		address, _ := netip.ParseAddr(hop.At("state", "ip-address").Text())
		weight, _ := member.At("state", "weight").Uint()
		entry.NextHops = append(entry.NextHops, dialect.NextHop{Address: address, Weight: weight, Interface: hop.At("interface-ref", "state", "interface").Text()})
		entry.Unresolved = entry.Unresolved || hop == nil
	}
	entry.NextHops = evenUnlessAllWeighted(entry.NextHops)
	return entry
}

// Lookup implements Dialect. It asks for entries, then their groups, then the groups' next hops.
func (o OpenConfig) Lookup(ctx context.Context, get dialect.Getter, prefixes []netip.Prefix) (dialect.Table, error) {
	if o.variant.NoInstances {
		return nil, status.Error(codes.Unimplemented, "it shows no forwarding table")
	}
	tree := new(datatree.Node)
	byFamily := make(map[string][]string)
	for _, prefix := range prefixes {
		byFamily[reading.Family(prefix)] = append(byFamily[reading.Family(prefix)], prefix.String())
	}
	for ip, wanted := range byFamily {
		if err := get(ctx, tree, o.aftPaths(ip+"-unicast", ip+"-entry", "prefix", wanted)); err != nil {
			return nil, err
		}
	}
	var ids []string
	for _, entry := range tableEntries(o.instance(tree).At("afts")) {
		ids = append(ids, entry.At("state", "next-hop-group").Text())
		if id := entry.At("state", inactiveGroup).Text(); id != "0" {
			ids = append(ids, id)
		}
	}
	if err := o.fetchGroups(ctx, get, tree, ids); err != nil {
		return nil, err
	}
	return o.Table(tree), nil
}

// fetchGroups reads some of a table's groups, and then their next hops.
func (o OpenConfig) fetchGroups(ctx context.Context, get dialect.Getter, tree *datatree.Node, ids []string) error {
	if err := get(ctx, tree, o.aftPaths("next-hop-groups", "next-hop-group", "id", ids)); err != nil {
		return err
	}
	var indices []string
	for _, id := range ids {
		for _, member := range groupMembers(o.instance(tree).At("afts"), id) {
			indices = append(indices, member.Key("index"))
		}
	}
	return get(ctx, tree, o.aftPaths("next-hops", "next-hop", "index", indices))
}

func (o OpenConfig) aftPaths(table, list, key string, values []string) (paths []datatree.Path) {
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		if value != "" {
			paths = append(paths, o.instancePath().To("afts", table).Entry(list, key, value))
		}
	}
	return paths
}
