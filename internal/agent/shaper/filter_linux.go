package shaper

import (
	"fmt"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	cs6 = 48
	cs7 = 56
)

// A match sends one protocol's packets to a class. Its keys are 32-bit words at
// offsets from the network header.
type match struct {
	protocol uint16
	class    uint32
	keys     []netlink.TcU32Key
}

// filterOrder gives each protocol its own filter priority, as the kernel demands.
var filterOrder = map[uint16]uint16{unix.ETH_P_IP: 1, unix.ETH_P_IPV6: 2, unix.ETH_P_ARP: 3, unix.ETH_P_ALL: 4}

// matches lists the port's filters; within a protocol the first that fits wins.
func (t *tree) matches(leaves []uint32) []match {
	control := classID(controlMinor)
	anything := []netlink.TcU32Key{{}}
	icmp6 := netlink.TcU32Key{Off: 4, Mask: 0xff00, Val: unix.IPPROTO_ICMPV6 << 8}
	matches := []match{{unix.ETH_P_ARP, control, anything}}
	for kind := uint32(133); kind <= 137; kind++ { // neighbour discovery
		matches = append(matches, match{unix.ETH_P_IPV6, control, []netlink.TcU32Key{icmp6, {Off: 40, Mask: 0xff << 24, Val: kind << 24}}})
	}

	classes := [64]uint32{cs6: control, cs7: control}
	for i, queue := range t.port.Queues {
		for _, dscp := range queue.DSCP {
			classes[dscp] = leaves[i]
		}
	}
	for dscp, class := range classes {
		if class != 0 {
			matches = append(matches,
				match{unix.ETH_P_IP, class, []netlink.TcU32Key{{Mask: 63 << 18, Val: uint32(dscp) << 18}}},
				match{unix.ETH_P_IPV6, class, []netlink.TcU32Key{{Mask: 63 << 22, Val: uint32(dscp) << 22}}})
		}
	}

	if t.link.Attrs().EncapType == "ether" {
		// IS-IS, LLDP, LACP and STP are known by their destination addresses:
		// 01:80:c2:00:00:xx, and 09:00:2b:00:00:xx for IS-IS point to point.
		for _, group := range []uint32{0x0180c200, 0x09002b00} {
			matches = append(matches, match{unix.ETH_P_ALL, control, []netlink.TcU32Key{
				{Off: -ethernetHeader, Mask: 0xffffffff, Val: group},
				{Off: -ethernetHeader + 4, Mask: 0xff << 24},
			}})
		}
	}
	// A filter, since HTB's default class cannot be changed later.
	return append(matches, match{unix.ETH_P_ALL, leaves[len(leaves)-1], anything})
}

func (t *tree) addFilters(leaves []uint32) error {
	for _, m := range t.matches(leaves) {
		err := t.kernel.FilterAdd(&netlink.U32{
			FilterAttrs: netlink.FilterAttrs{LinkIndex: t.link.Attrs().Index, Parent: classID(0), Priority: filterOrder[m.protocol], Protocol: m.protocol},
			ClassId:     m.class,
			Sel:         &netlink.TcU32Sel{Flags: netlink.TC_U32_TERMINAL, Keys: m.keys},
		})
		if err != nil {
			return fmt.Errorf("adding a filter (cls_u32): %w", err)
		}
	}
	return nil
}

// moveFilters points each queue's filters at its leaf. The kernel swaps a filter
// in one step, so no packet goes unclassified.
func (t *tree) moveFilters(leaves []uint32) error {
	filters, err := t.kernel.FilterList(t.link, classID(0))
	if err != nil {
		return fmt.Errorf("listing filters: %w", err)
	}
	for _, filter := range filters {
		u32, ok := filter.(*netlink.U32)
		if !ok {
			continue
		}
		queue := queueOf(u32.ClassId)
		if queue < 0 || queue >= len(leaves) || u32.ClassId == leaves[queue] {
			continue
		}
		moved := &netlink.U32{FilterAttrs: u32.FilterAttrs, ClassId: leaves[queue], Sel: u32.Sel}
		if err := t.kernel.FilterReplace(moved); err != nil {
			return fmt.Errorf("queues[%d]: moving a filter: %w", queue, err)
		}
	}
	return nil
}
