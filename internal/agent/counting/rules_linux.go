package counting

import (
	"encoding/binary"
	"fmt"
	"net"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// A family says where one IP version keeps the fields that we read.
type family struct {
	name        string
	protocol    byte
	addressType nftables.SetDatatype
	destination uint32 // the address's offset
	dscpShift   int    // within the header's first 16 bits
}

var (
	ipv4     = &family{"ipv4", unix.NFPROTO_IPV4, nftables.TypeIPAddr, 16, 2}
	ipv6     = &family{"ipv6", unix.NFPROTO_IPV6, nftables.TypeIP6Addr, 24, 6}
	families = []*family{ipv4, ipv6}
)

// hookPriority comes before reassembly, filters and NAT, so that packets count as
// they arrived.
const hookPriority = -450

func (t *Table) classChain(f *family, class int) *nftables.Chain {
	return &nftables.Chain{Table: t.table, Name: fmt.Sprintf("%s_class%d", f.name, class)}
}

// addChains sends each packet from an edge to the chain of its family and class.
func (t *Table) addChains(config Config) error {
	edges := &nftables.Set{Table: t.table, Name: "edges", KeyType: nftables.TypeIFName, KeyByteOrder: binaryutil.NativeEndian}
	var names []nftables.SetElement
	for _, name := range slices.Compact(slices.Sorted(slices.Values(config.Edges))) {
		key := make([]byte, unix.IFNAMSIZ)
		copy(key, name)
		names = append(names, nftables.SetElement{Key: key})
	}
	if err := t.conn.AddSet(edges, names); err != nil {
		return err
	}
	entry := t.conn.AddChain(&nftables.Chain{
		Table: t.table, Name: "prerouting", Type: nftables.ChainTypeFilter,
		Hooknum: nftables.ChainHookPrerouting, Priority: nftables.ChainPriorityRef(hookPriority),
	})
	// Accepting ends only this chain: other tables still judge the packet.
	t.addRule(entry, []expr.Any{
		&expr.Meta{Key: expr.MetaKeyIIFNAME, Register: 1},
		&expr.Lookup{SourceRegister: 1, SetName: edges.Name, SetID: edges.ID, Invert: true},
		&expr.Verdict{Kind: expr.VerdictAccept},
	})
	for _, f := range families {
		for class := range t.classes {
			toClass := []expr.Any{&expr.Verdict{Kind: expr.VerdictGoto, Chain: t.conn.AddChain(t.classChain(f, class)).Name}}
			if class == t.classes-1 {
				t.addRule(entry, f.match(), toClass)
				break
			}
			for _, dscp := range slices.Compact(slices.Sorted(slices.Values(config.Classes[class]))) {
				t.addRule(entry, f.match(), f.matchDSCP(dscp), toClass)
			}
		}
		if err := t.conn.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// writeChain replaces a class's rules, in one step, with a look-up in each group
// in turn. A look-up that hits counts the packet on the element.
func (t *Table) writeChain(f *family, class int, longestFirst []*group) error {
	chain := t.classChain(f, class)
	t.conn.FlushChain(chain)
	for _, g := range longestFirst {
		t.addRule(chain, f.match(), loadMasked(f.destination, net.CIDRMask(g.bits, 8*int(f.addressType.Bytes))), []expr.Any{
			&expr.Lookup{SourceRegister: 1, SetName: g.set.Name},
			&expr.Verdict{Kind: expr.VerdictAccept},
		})
	}
	return t.conn.Flush()
}

func (t *Table) addRule(chain *nftables.Chain, parts ...[]expr.Any) {
	t.conn.AddRule(&nftables.Rule{Table: t.table, Chain: chain, Exprs: slices.Concat(parts...)})
}

func (f *family) match() []expr.Any {
	return []expr.Any{
		&expr.Meta{Key: expr.MetaKeyNFPROTO, Register: 1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{f.protocol}},
	}
}

func (f *family) matchDSCP(dscp uint8) []expr.Any {
	field := func(value uint8) []byte { return binary.BigEndian.AppendUint16(nil, uint16(value)<<f.dscpShift) }
	return append(loadMasked(0, field(63)), &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: field(dscp)})
}

func loadMasked(offset uint32, mask []byte) []expr.Any {
	size := uint32(len(mask))
	return []expr.Any{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: size},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: size, Mask: mask, Xor: make([]byte, size)},
	}
}
