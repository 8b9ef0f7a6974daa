package server

import (
	"hash/maphash"
	"iter"
	"net/netip"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// TableDraft is one device's table in the making. Its part takes four bytes for each prefix, and renders an entry only
// to send it. A lab of thousands of devices, each with a route to every other, could not hold them as containers.
type TableDraft struct {
	tables *Tables
	// places is by the prefixes' numbers. It counts into entries from 1, and has 0 for no route.
	places  []uint32
	entries []Entry
	byHash  map[uint64]uint32
}

// Draft starts an empty table.
func (ts *Tables) Draft() *TableDraft {
	return &TableDraft{tables: ts, places: make([]uint32, len(ts.prefixes)), byHash: make(map[uint64]uint32)}
}

var entrySeed = maphash.MakeSeed()

// Set gives a prefix its entry. It copies the entry's hops.
func (d *TableDraft) Set(prefix netip.Prefix, entry Entry) {
	hash := uint64(len(entry.Protocol))
	for _, hop := range entry.Hops {
		hash = 31*hash + maphash.Comparable(entrySeed, hop.Address.As16()) + hop.Weight
	}
	place := d.byHash[hash]
	if place == 0 || !d.entries[place-1].equal(entry) {
		entry.Hops = slices.Clone(entry.Hops)
		d.entries = append(d.entries, entry)
		place = uint32(len(d.entries))
		d.byHash[hash] = place
	}
	number := d.tables.numberOf(prefix)
	for len(d.places) <= number {
		d.places = append(d.places, 0)
	}
	d.places[number] = place
}

func (e Entry) equal(other Entry) bool {
	return e.Protocol == other.Protocol && e.Inactive == other.Inactive && slices.Equal(e.Hops, other.Hops)
}

// At returns the entry for just a prefix, or an empty one.
func (d *TableDraft) At(prefix netip.Prefix) Entry {
	if number, ok := d.tables.numbers[prefix]; ok && number < len(d.places) && d.places[number] > 0 {
		return d.entries[d.places[number]-1]
	}
	return Entry{}
}

// Part lists the table as OpenConfig's AFTs, and how some rules forward. It is stamped with the given time.
func (d *TableDraft) Part(at time.Time, rules ...PolicyEntry) *Part {
	r := newTableRenderer()
	list := &routeList{prefixes: slices.Clip(d.tables.prefixes), places: d.places, leaves: make([][]Leaf, len(d.entries))}
	for _, place := range d.places {
		if place > 0 && list.leaves[place-1] == nil {
			list.leaves[place-1] = r.entry(d.entries[place-1])
		}
	}
	r.policyEntries(rules)
	data := r.data
	return &Part{data: func() []Container { return data }, routes: list, time: at, under: []datatree.Path{AFTsPath}}
}

// routeList is the entries of a table. The nil one has none.
type routeList struct {
	prefixes []prefixEntry
	places   []uint32
	// leaves has all but the key, for each place.
	leaves [][]Leaf
}

func (r *routeList) count() int {
	if r == nil {
		return 0
	}
	return len(r.places)
}

// at returns nil if there is no entry.
func (r *routeList) at(number int) []Leaf {
	if number >= r.count() || r.places[number] == 0 {
		return nil
	}
	return r.leaves[r.places[number]-1]
}

// selected returns what a pattern selects of one entry.
func (r *routeList) selected(number int, pattern datatree.Path) (Container, bool) {
	leaves := r.at(number)
	if leaves == nil {
		return Container{}, false
	}
	prefix := &r.prefixes[number]
	return Container{prefix.path, append(append(make([]Leaf, 0, 1+len(leaves)), prefix.key), leaves...)}.selected(pattern)
}

// mayHold rules out the patterns for other parts of a table. It also returns the one prefix that a pattern names, if any.
func mayHold(pattern datatree.Path) (prefix string, may bool) {
	depth := len(AFTsPath) + 1
	if len(pattern) > depth && pattern[depth].GetKey()["prefix"] != "*" {
		prefix = pattern[depth].GetKey()["prefix"]
	}
	return prefix, slices.ContainsFunc(unicastPaths, func(p datatree.Path) bool { return overlap(p, pattern) })
}

func (r *routeList) selection(pattern datatree.Path) iter.Seq[Container] {
	return func(yield func(Container) bool) {
		if r == nil {
			return
		}
		prefix, may := mayHold(pattern)
		for number := 0; may && number < len(r.places); number++ {
			if prefix != "" && r.prefixes[number].text != prefix {
				continue
			}
			if c, ok := r.selected(number, pattern); ok && !yield(c) {
				return
			}
		}
	}
}

// differing returns what a pattern selects of the entries that differ between two lists of one Tables.
func differing(older, newer *routeList, pattern datatree.Path) (before, after []Container) {
	if older == newer {
		return nil, nil
	}
	_, may := mayHold(pattern)
	for number := 0; may && number < max(older.count(), newer.count()); number++ {
		if same(Container{Leaves: older.at(number)}, Container{Leaves: newer.at(number)}) {
			continue
		}
		if c, ok := older.selected(number, pattern); ok {
			before = append(before, c)
		}
		if c, ok := newer.selected(number, pattern); ok {
			after = append(after, c)
		}
	}
	return before, after
}
