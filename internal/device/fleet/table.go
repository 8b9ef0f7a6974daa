package fleet

import (
	"iter"
	"net/netip"
	"slices"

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

// CompactTable takes four bytes for each prefix. Every device has a route to every node, and all their tables are kept.
type CompactTable struct {
	covering *Covering
	// places is by the prefixes' numbers. It counts into entries from 1, and has 0 for no route.
	places  []uint32
	entries []dialect.Entry
}

// Compact keeps a table's entries for the covering prefixes.
func (c *Covering) Compact(table dialect.Table) *CompactTable {
	t := &CompactTable{covering: c, places: make([]uint32, len(c.prefixes))}
	places := make(map[*dialect.Entry]uint32)
	for prefix, entry := range table {
		number, covers := c.numbers[prefix]
		if !covers {
			continue
		}
		place := places[entry]
		if place == 0 {
			t.entries = append(t.entries, *entry)
			place = uint32(len(t.entries))
			places[entry] = place
		}
		t.places[number] = place
	}
	t.entries = slices.Clone(t.entries)
	return t
}

// Match is dialect.Table's.
func (t *CompactTable) Match(prefix netip.Prefix) (entry dialect.Entry, exact bool) {
	for bits := prefix.Bits(); bits >= 0; bits-- {
		if number, ok := t.covering.numbers[netip.PrefixFrom(prefix.Addr(), bits).Masked()]; ok && t.places[number] > 0 {
			return t.entries[t.places[number]-1], bits == prefix.Bits()
		}
	}
	return dialect.Entry{}, false
}

// All yields the entries in no order.
func (t *CompactTable) All() iter.Seq2[netip.Prefix, *dialect.Entry] {
	return func(yield func(netip.Prefix, *dialect.Entry) bool) {
		for number, place := range t.places {
			if place > 0 && !yield(t.covering.prefixes[number], &t.entries[place-1]) {
				return
			}
		}
	}
}

// Equal reports whether two tables of one Covering forward alike.
func (t *CompactTable) Equal(other *CompactTable) bool {
	return t.covering == other.covering && slices.EqualFunc(t.places, other.places, func(a, b uint32) bool {
		if a == 0 || b == 0 {
			return a == b
		}
		return t.entries[a-1].Equal(&other.entries[b-1])
	})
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
