package counting

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/google/nftables"
)

// elementsPerBatch keeps a request within a netlink attribute's 64 KiB.
const elementsPerBatch = 1024

type groupKey struct {
	family      *family
	class, bits int
}

// A group is a hash set of the prefixes of one length, with a counter on each for
// one class. A packet costs one look-up for each length in use, however many
// prefixes there are, and adding a prefix disturbs no other.
type group struct {
	groupKey
	set     *nftables.Set
	members map[netip.Addr]bool
	linked  bool // its class's chain looks in it
}

// converge brings the kernel to the wanted prefixes. It records each step once the
// kernel has taken it, so it can also undo a run of its own that failed. It adds
// before it removes, so that no packet goes uncounted in between.
func (t *Table) converge(prefixes []netip.Prefix) error {
	wanted := map[groupKey]map[netip.Addr]bool{}
	for _, prefix := range prefixes {
		key := groupKey{family: ipv6, bits: prefix.Bits()}
		if prefix.Addr().Is4() {
			key.family = ipv4
		}
		for key.class = 0; key.class < t.classes; key.class++ {
			if wanted[key] == nil {
				wanted[key] = map[netip.Addr]bool{}
			}
			wanted[key][prefix.Addr()] = true
		}
	}
	for key, members := range wanted {
		if err := t.fill(key, members); err != nil {
			return err
		}
	}
	for _, f := range families {
		for class := range t.classes {
			if err := t.link(f, class, wanted); err != nil {
				return err
			}
		}
	}
	for key, g := range t.groups {
		if err := t.prune(g, wanted[key]); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) fill(key groupKey, members map[netip.Addr]bool) error {
	g := t.groups[key]
	if g == nil {
		g = &group{groupKey: key, members: map[netip.Addr]bool{}, set: &nftables.Set{
			Table: t.table, Name: fmt.Sprintf("%s_class%d_length%d", key.family.name, key.class, key.bits),
			KeyType: key.family.addressType, Counter: true,
		}}
		if err := errors.Join(t.conn.AddSet(g.set, nil), t.conn.Flush()); err != nil {
			return err
		}
		t.groups[key] = g
	}
	for batch := range slices.Chunk(without(members, g.members), elementsPerBatch) {
		if err := errors.Join(t.conn.SetAddElements(g.set, elements(batch)), t.conn.Flush()); err != nil {
			return err
		}
		for _, address := range batch {
			g.members[address] = true
		}
	}
	return nil
}

// link makes a class's chain look in just its wanted groups.
func (t *Table) link(f *family, class int, wanted map[groupKey]map[netip.Addr]bool) error {
	var all, longestFirst []*group
	changed := false
	for bits := 8 * int(f.addressType.Bytes); bits >= 0; bits-- {
		g := t.groups[groupKey{f, class, bits}]
		if g == nil {
			continue
		}
		all = append(all, g)
		needed := wanted[g.groupKey] != nil
		if needed {
			longestFirst = append(longestFirst, g)
		}
		changed = changed || needed != g.linked
	}
	if !changed {
		return nil
	}
	if err := t.writeChain(f, class, longestFirst); err != nil {
		return err
	}
	for _, g := range all {
		g.linked = wanted[g.groupKey] != nil
	}
	return nil
}

func (t *Table) prune(g *group, keep map[netip.Addr]bool) error {
	if keep == nil {
		t.conn.DelSet(g.set)
		if err := t.conn.Flush(); err != nil {
			return err
		}
		delete(t.groups, g.groupKey)
		return nil
	}
	for batch := range slices.Chunk(without(g.members, keep), elementsPerBatch) {
		if err := errors.Join(t.conn.SetDeleteElements(g.set, elements(batch)), t.conn.Flush()); err != nil {
			return err
		}
		for _, address := range batch {
			delete(g.members, address)
		}
	}
	return nil
}

// readGroup fills in the group's places in counts. A listing can repeat or miss
// elements while the kernel resizes the set, so a short one is asked for again.
func (t *Table) readGroup(g *group, counts []Count) error {
	missing := maps.Clone(g.members)
	for range 5 {
		listed, err := t.conn.GetSetElements(g.set)
		if err != nil {
			return err
		}
		for _, element := range listed {
			address, _ := netip.AddrFromSlice(element.Key)
			prefix := netip.PrefixFrom(address, g.bits)
			if element.Counter == nil {
				return errors.New("the kernel keeps no counters on set elements; Linux 5.7 and later do")
			}
			delete(missing, address)
			if i, counted := slices.BinarySearchFunc(t.prefixes, prefix, netip.Prefix.Compare); counted {
				counts[i*t.classes+g.class] = Count{
					Prefix: prefix, Class: g.class, Packets: element.Counter.Packets,
					Octets: element.Counter.Bytes + ethernetHeader*element.Counter.Packets,
				}
			}
		}
		if len(missing) == 0 {
			return nil
		}
	}
	return fmt.Errorf("%d prefixes are missing from the kernel's set", len(missing))
}

func without(these, those map[netip.Addr]bool) []netip.Addr {
	var rest []netip.Addr
	for address := range these {
		if !those[address] {
			rest = append(rest, address)
		}
	}
	return rest
}

func elements(addresses []netip.Addr) []nftables.SetElement {
	result := make([]nftables.SetElement, len(addresses))
	for i, address := range addresses {
		result[i].Key = address.AsSlice()
	}
	return result
}
