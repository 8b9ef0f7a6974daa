package target

import (
	"fmt"
	"hash/fnv"
	"maps"
	"net/netip"
	"slices"
	"strconv"
)

// Table is a forwarding table.
type Table map[netip.Prefix]Entry

// Entry is how one prefix is forwarded.
type Entry struct {
	// Protocol is an identity such as STATIC or OSPF, or empty.
	Protocol string
	// Hops is empty for a route that discards.
	Hops []Hop
	// Inactive, if it is known, is what would forward the prefix without this route. No hops means nothing.
	Inactive *[]Hop
}

// Hop is a next hop. Its address is invalid for a directly connected prefix.
type Hop struct {
	Address   netip.Addr
	Interface string
	Weight    uint64
}

// Render lists the table as OpenConfig's AFTs. Ids depend only on what they
// stand for, so that one read in a Get means the same in the next.
func (t Table) Render() []Container {
	r := tableRenderer{rendered: make(map[uint64]bool)}
	for _, prefix := range slices.SortedFunc(maps.Keys(t), netip.Prefix.Compare) {
		entry, family := t[prefix], Family(prefix.Addr())
		leaves := []Leaf{Text("prefix", prefix.String()), WideNumber("next-hop-group", r.group(entry.Hops))}
		if entry.Protocol != "" {
			leaves = append(leaves, Identity("origin-protocol", entry.Protocol))
		}
		if entry.Inactive != nil {
			var below uint64
			if len(*entry.Inactive) > 0 {
				below = r.group(*entry.Inactive)
			}
			leaves = append(leaves, WideNumber("inactive-next-hop-group", below))
		}
		path := AFTsPath.To(family+"-unicast").Entry(family+"-entry", "prefix", prefix.String())
		r.data = append(r.data, Container{path.To("state"), leaves})
	}
	return r.data
}

type tableRenderer struct {
	data     []Container
	rendered map[uint64]bool
}

// id names a thing by its description, and reports whether it is new.
func (r *tableRenderer) id(description ...any) (uint64, bool) {
	hash := fnv.New64a()
	_, _ = fmt.Fprintln(hash, description...)
	id := max(1, hash.Sum64())
	seen := r.rendered[id]
	r.rendered[id] = true
	return id, !seen
}

func (r *tableRenderer) group(hops []Hop) uint64 {
	id, fresh := r.id("group", hops)
	if !fresh {
		return id
	}
	group := AFTsPath.To("next-hop-groups").Entry("next-hop-group", "id", strconv.FormatUint(id, 10))
	for _, hop := range hops {
		index := r.nextHop(hop)
		path := group.To("next-hops").Entry("next-hop", "index", strconv.FormatUint(index, 10))
		r.data = append(r.data, Container{path.To("state"), []Leaf{WideNumber("index", index), WideNumber("weight", max(1, hop.Weight))}})
	}
	r.data = append(r.data, Container{group.To("state"), []Leaf{WideNumber("id", id)}})
	return id
}

func (r *tableRenderer) nextHop(hop Hop) uint64 {
	index, fresh := r.id("hop", hop.Address, hop.Interface)
	if !fresh {
		return index
	}
	path := AFTsPath.To("next-hops").Entry("next-hop", "index", strconv.FormatUint(index, 10))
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
