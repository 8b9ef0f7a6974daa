package dialect

import (
	"iter"
	"maps"
	"net/netip"
	"slices"
)

// Table is some of a device's forwarding table. Prefixes that are forwarded alike may share an entry, so none is ever altered.
type Table map[netip.Prefix]*Entry

// Entry is how a device forwards one prefix.
type Entry struct {
	Static, BGP bool
	// NextHops is empty for a route that discards.
	NextHops []NextHop
	// Inactive, where the device shows it, is what would forward the prefix without our route. No next hops means nothing would.
	Inactive *[]NextHop
	// Unresolved says that a group or a next hop that the entry names has not been seen, as in the middle of a change.
	Unresolved bool
	// Unprogrammed says that the hardware has yet to take the entry, or has failed to. Such an entry is Unresolved too.
	Unprogrammed bool
}

// Equal reports whether two entries say the same.
func (e *Entry) Equal(other *Entry) bool {
	sameInactive := e.Inactive == other.Inactive || e.Inactive != nil && other.Inactive != nil && slices.Equal(*e.Inactive, *other.Inactive)
	return e.Static == other.Static && e.BGP == other.BGP && e.Unresolved == other.Unresolved && e.Unprogrammed == other.Unprogrammed &&
		sameInactive && slices.Equal(e.NextHops, other.NextHops)
}

// All yields the entries in no order.
func (t Table) All() iter.Seq2[netip.Prefix, *Entry] { return maps.All(t) }

// At returns the entry for just a prefix, or an empty one.
func (t Table) At(prefix netip.Prefix) Entry {
	if entry := t[prefix]; entry != nil {
		return *entry
	}
	return Entry{}
}

// Match finds the longest entry that covers a prefix, and says whether it is for just that prefix. If none does, the entry is empty.
func (t Table) Match(prefix netip.Prefix) (entry Entry, exact bool) {
	for bits := prefix.Bits(); bits >= 0; bits-- {
		if entry, ok := t[netip.PrefixFrom(prefix.Addr(), bits).Masked()]; ok {
			return *entry, bits == prefix.Bits()
		}
	}
	return Entry{}, false
}
