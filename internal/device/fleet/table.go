package fleet

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/base/column"
	"github.com/twinroute/twinroute/internal/device/dialect"
)

// Table is some of a device's forwarding table: a dialect.Table as it was read, or a CompactTable.
type Table interface {
	Match(netip.Prefix) (entry dialect.Entry, exact bool)
	All() iter.Seq2[netip.Prefix, *dialect.Entry]
}

// Covering numbers the prefixes whose routes could carry the traffic to some node's. It never changes.
type Covering struct {
	numbers  map[netip.Prefix]int
	prefixes []netip.Prefix
}

// Covering returns the prefixes that matter in a device's table.
func (f *Fleet) Covering() *Covering { return f.covering() }

func (f *Fleet) listCovering() *Covering {
	c := &Covering{numbers: make(map[netip.Prefix]int)}
	for owned := range f.owners {
		for bits := range owned.Bits() + 1 {
			if prefix := netip.PrefixFrom(owned.Addr(), bits).Masked(); !c.Has(prefix) {
				c.numbers[prefix] = len(c.prefixes)
				c.prefixes = append(c.prefixes, prefix)
			}
		}
	}
	return c
}

// Has reports whether a prefix is one of them.
func (c *Covering) Has(prefix netip.Prefix) bool {
	_, ok := c.numbers[prefix]
	return ok
}

// CompactTable takes a byte or two for each prefix, and has each next hop once.
// Every device has a route to every node, and all their tables are kept.
type CompactTable struct {
	covering *Covering
	// places is by the prefixes' numbers. It counts the entries from 1, and has 0 for no route.
	places  column.Ints
	entries int
	// kind and end are by place. The first counts into kinds, and the second says where the entry's members end.
	kind, end column.Ints
	// members count into hops.
	members column.Ints
	kinds   []entryKind
	hops    []dialect.NextHop
}

// entryKind is all of a dialect.Entry but its next hops.
type entryKind struct {
	static, bgp, unresolved, unprogrammed bool
	inactive                              *[]dialect.NextHop
}

// numbering lists distinct values in the order that they came.
type numbering[T comparable] struct {
	numbers map[T]int64
	values  []T
}

func (n *numbering[T]) of(value T) int64 {
	if n.numbers == nil {
		n.numbers = make(map[T]int64)
	}
	number, known := n.numbers[value]
	if !known {
		number = int64(len(n.values))
		n.numbers[value], n.values = number, append(n.values, value)
	}
	return number
}

// Compact keeps a table's entries for the covering prefixes.
func (c *Covering) Compact(table dialect.Table) *CompactTable {
	var entries numbering[*dialect.Entry]
	places := make([]int64, len(c.prefixes))
	for prefix, entry := range table {
		if number, covers := c.numbers[prefix]; covers {
			places[number] = 1 + entries.of(entry)
		}
	}
	var kinds numbering[entryKind]
	var hops numbering[dialect.NextHop]
	var members []int64
	kind, end := make([]int64, 1+len(entries.values)), make([]int64, 1+len(entries.values))
	for i, e := range entries.values {
		for _, hop := range e.NextHops {
			members = append(members, hops.of(hop))
		}
		kind[1+i] = kinds.of(entryKind{e.Static, e.BGP, e.Unresolved, e.Unprogrammed, e.Inactive})
		end[1+i] = int64(len(members))
	}
	return &CompactTable{
		covering: c, places: column.Of(places), entries: len(entries.values),
		kind: column.Of(kind), end: column.Of(end), members: column.Of(members), kinds: kinds.values, hops: hops.values,
	}
}

func (t *CompactTable) placeOf(number int) int { return int(t.places.At(number)) }

// entry writes the next hops over some memory, which may be nil.
func (t *CompactTable) entry(memory []dialect.NextHop, place int) dialect.Entry {
	start, end := int(t.end.At(place-1)), int(t.end.At(place))
	hops := slices.Grow(memory[:0], end-start)
	for member := start; member < end; member++ {
		hops = append(hops, t.hops[t.members.At(member)])
	}
	k := &t.kinds[t.kind.At(place)]
	return dialect.Entry{
		Static: k.static, BGP: k.bgp, Unresolved: k.unresolved, Unprogrammed: k.unprogrammed, Inactive: k.inactive, NextHops: hops,
	}
}

// Match is dialect.Table's.
func (t *CompactTable) Match(prefix netip.Prefix) (entry dialect.Entry, exact bool) {
	return t.match(nil, prefix)
}

func (t *CompactTable) match(memory []dialect.NextHop, prefix netip.Prefix) (entry dialect.Entry, exact bool) {
	for bits := prefix.Bits(); bits >= 0; bits-- {
		if number, ok := t.covering.numbers[netip.PrefixFrom(prefix.Addr(), bits).Masked()]; ok && t.placeOf(number) > 0 {
			return t.entry(memory, t.placeOf(number)), bits == prefix.Bits()
		}
	}
	return dialect.Entry{}, false
}

// matchIn is a table's Match, which may write the next hops over some memory.
func matchIn(table Table, memory []dialect.NextHop, prefix netip.Prefix) (entry dialect.Entry, exact bool) {
	if compact, ok := table.(*CompactTable); ok {
		return compact.match(memory, prefix)
	}
	return table.Match(prefix)
}

// All yields the entries in no order.
func (t *CompactTable) All() iter.Seq2[netip.Prefix, *dialect.Entry] {
	return func(yield func(netip.Prefix, *dialect.Entry) bool) {
		entries := make([]dialect.Entry, t.entries)
		for i := range entries {
			entries[i] = t.entry(nil, 1+i)
		}
		for number, prefix := range t.covering.prefixes {
			if place := t.placeOf(number); place > 0 && !yield(prefix, &entries[place-1]) {
				return
			}
		}
	}
}

// Equal reports whether two tables of one Covering forward alike.
func (t *CompactTable) Equal(other *CompactTable) bool {
	if t.covering != other.covering {
		return false
	}
	var ours, theirs dialect.Entry
	for number := range t.covering.prefixes {
		a, b := t.placeOf(number), other.placeOf(number)
		if (a == 0) != (b == 0) {
			return false
		} else if a == 0 {
			continue
		}
		ours, theirs = t.entry(ours.NextHops, a), other.entry(theirs.NextHops, b)
		if !ours.Equal(&theirs) {
			return false
		}
	}
	return true
}

// SameRoutes is true only if a report shows the routes that another does. It knows that of a table only if they share it.
func (r *Report) SameRoutes(other *Report) bool {
	table, compact := r.Table.(*CompactTable)
	otherTable, _ := other.Table.(*CompactTable)
	sameTable := compact && table == otherTable || r.Table == nil && other.Table == nil
	return sameTable && sameRoutes(r.Ours, other.Ours) && sameRoutes(r.Foreign, other.Foreign)
}

func sameRoutes(a, b []dialect.Route) bool {
	return slices.EqualFunc(a, b, func(x, y dialect.Route) bool { return x.Prefix == y.Prefix && slices.Equal(x.NextHops, y.NextHops) })
}
