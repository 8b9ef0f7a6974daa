package server

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// Tables renders the tables of many devices, which share what they say of the same prefix.
// It remembers every prefix, and is safe for concurrent use only with those that it knows. The zero value works.
type Tables struct {
	numbers map[netip.Prefix]int
	// prefixes is by number, and is only added to.
	prefixes []prefixEntry
}

// prefixEntry is the part of an entry that follows from its prefix.
type prefixEntry struct {
	text string
	path datatree.Path
	key  Leaf
}

var (
	groupsPath, nextHopsPath = AFTsPath.To("next-hop-groups"), AFTsPath.To("next-hops")
	unicastPaths             = []datatree.Path{AFTsPath.To("ipv4-unicast"), AFTsPath.To("ipv6-unicast")}
	stateElem                = Root.To("state")
)

// Render is Table.Render, and also lists how some rules forward.
func (ts *Tables) Render(t Table, rules ...PolicyEntry) []Container {
	draft := ts.Draft()
	for _, prefix := range slices.SortedFunc(maps.Keys(t), netip.Prefix.Compare) {
		draft.Set(prefix, t[prefix])
	}
	return draft.Part(time.Time{}, rules...).Containers()
}

// Learn makes it know a prefix.
func (ts *Tables) Learn(prefix netip.Prefix) { ts.numberOf(prefix) }

func (ts *Tables) numberOf(prefix netip.Prefix) int {
	if number, ok := ts.numbers[prefix]; ok {
		return number
	} else if ts.numbers == nil {
		ts.numbers = make(map[netip.Prefix]int)
	}
	family, text := Family(prefix.Addr()), prefix.String()
	path := slices.Concat(AFTsPath.To(family+"-unicast").Entry(family+"-entry", "prefix", text), stateElem)
	ts.numbers[prefix] = len(ts.prefixes)
	ts.prefixes = append(ts.prefixes, prefixEntry{text, path, Text("prefix", text)})
	return len(ts.prefixes) - 1
}

func newTableRenderer() *tableRenderer {
	return &tableRenderer{
		groups: make(map[uint64]Leaf), members: make(map[Hop]Container), nextHops: make(map[uint64]bool), protocols: make(map[string]Leaf),
	}
}

// entry returns the leaves of one, but for its key.
func (r *tableRenderer) entry(entry Entry) []Leaf {
	leaves := append(make([]Leaf, 0, 2), r.group(entry.Hops))
	if entry.Protocol != "" {
		leaves = append(leaves, r.protocol(entry.Protocol))
	}
	if entry.Inactive != nil {
		var below uint64
		if len(*entry.Inactive) > 0 {
			below = r.group(*entry.Inactive).Value.GetUintVal()
		}
		leaves = append(leaves, WideNumber("inactive-next-hop-group", below))
	}
	return leaves
}

func (r *tableRenderer) policyEntries(rules []PolicyEntry) {
	for _, rule := range rules {
		leaves := []Leaf{WideNumber("index", rule.Index), Text("ip-prefix", rule.Prefix.String()), r.group(rule.Hops)}
		if len(rule.DSCP) > 0 {
			leaves = append(leaves, Number("ip-dscp", uint64(rule.DSCP[0])))
		}
		path := AFTsPath.To("policy-forwarding").Entry("policy-forwarding-entry", "index", strconv.FormatUint(rule.Index, 10))
		r.data = append(r.data, Container{path.To("state"), leaves})
	}
}

// tableRenderer makes each piece of one table once.
type tableRenderer struct {
	data []Container
	// groups has the leaf that refers to each, and members have paths that start at a group.
	groups    map[uint64]Leaf
	members   map[Hop]Container
	nextHops  map[uint64]bool
	protocols map[string]Leaf
}

// idOf names a group, or a next hop, by what it stands for.
func idOf(hops ...Hop) uint64 {
	hash := fnv.New64a()
	var space [128]byte
	for _, hop := range hops {
		description := append(append(append(hop.Address.AppendTo(space[:0]), 0), hop.Interface...), 0)
		_, _ = hash.Write(binary.BigEndian.AppendUint64(description, hop.Weight))
	}
	return max(1, hash.Sum64())
}

func (r *tableRenderer) protocol(name string) Leaf {
	if _, ok := r.protocols[name]; !ok {
		r.protocols[name] = Identity("origin-protocol", name)
	}
	return r.protocols[name]
}

func (r *tableRenderer) group(hops []Hop) Leaf {
	id := idOf(hops...)
	if reference, ok := r.groups[id]; ok {
		return reference
	}
	group := groupsPath.Entry("next-hop-group", "id", strconv.FormatUint(id, 10))
	for _, hop := range hops {
		member := r.member(hop)
		r.data = append(r.data, Container{slices.Concat(group, member.Path), member.Leaves})
	}
	r.data = append(r.data, Container{slices.Concat(group, stateElem), []Leaf{WideNumber("id", id)}})
	r.groups[id] = WideNumber("next-hop-group", id)
	return r.groups[id]
}

func (r *tableRenderer) member(hop Hop) Container {
	if _, ok := r.members[hop]; !ok {
		index := r.nextHop(hop)
		path := Root.To("next-hops").Entry("next-hop", "index", strconv.FormatUint(index, 10))
		r.members[hop] = Container{path.To("state"), []Leaf{WideNumber("index", index), WideNumber("weight", max(1, hop.Weight))}}
	}
	return r.members[hop]
}

func (r *tableRenderer) nextHop(hop Hop) uint64 {
	index := idOf(Hop{Address: hop.Address, Interface: hop.Interface})
	if r.nextHops[index] {
		return index
	}
	r.nextHops[index] = true
	path := nextHopsPath.Entry("next-hop", "index", strconv.FormatUint(index, 10))
	leaves := []Leaf{WideNumber("index", index)}
	if hop.Address.IsValid() {
		leaves = append(leaves, Text("ip-address", hop.Address.WithZone("").String()))
	}
	r.data = append(r.data, Container{path.To("state"), leaves})
	if hop.Interface != "" {
		r.data = append(r.data, Container{path.To("interface-ref", "state"), []Leaf{Text("interface", hop.Interface)}})
	}
	return index
}
