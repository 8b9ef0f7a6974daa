package lab

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/twinroute/twinroute/twin"
)

// Device is what an operator would know of a lab device.
type Device struct {
	Node, Address string
	Prefixes      []netip.Prefix
	Ports         []Port
}

// Port says where a link leaves a device.
type Port struct {
	Link, Interface string
	// NextHops are the far end's IPv4 and IPv6 addresses.
	NextHops []netip.Addr
	Queues   []string
}

// Devices describes the devices, in the order of the nodes.
func (l *Lab) Devices() []Device {
	network := l.Network()
	var devices []Device
	for _, d := range l.devices {
		described := Device{Node: d.name, Address: d.address, Prefixes: network.Nodes[d.id].Prefixes}
		for _, p := range d.outgoing() {
			described.Ports = append(described.Ports, Port{network.Links[p.out].Name, p.name, p.peer.addresses[:], p.queues})
		}
		devices = append(devices, described)
	}
	return devices
}

const noLink twin.LinkID = -1

// port is one end of a cable. A one-way link leaves out or in as noLink.
type port struct {
	device  *device
	name    string
	peer    *port
	out, in twin.LinkID
	// addresses are IPv4, then IPv6.
	addresses [2]netip.Addr
	queues    []string
	sent      []queueCounters
}

func (p *port) enabled() bool {
	enabled := p.device.config.GetInterface(p.name).Enabled
	return enabled == nil || *enabled
}

// wire makes the devices and their cables. Opposite links share a cable.
func (l *Lab) wire() {
	network := l.network
	for id, node := range network.Nodes {
		l.devices = append(l.devices, &device{
			lab: l, id: twin.NodeID(id), name: node.Name,
			offered: make([]count, len(network.Nodes)*len(network.Classes)),
		})
	}
	next := [2]netip.Addr{netip.MustParseAddr("100.64.0.0"), netip.MustParseAddr("2001:db8:ffff::")}
	addPort := func(d *device) *port {
		p := &port{device: d, name: "eth" + strconv.Itoa(len(d.ports)+1), out: noLink, in: noLink, addresses: next}
		next = [2]netip.Addr{next[0].Next(), next[1].Next()}
		d.ports = append(d.ports, p)
		return p
	}
	for id, link := range network.Links {
		from, to := l.devices[link.From], l.devices[link.To]
		var near *port
		if i := slices.IndexFunc(from.ports, func(p *port) bool { return p.out == noLink && p.peer.device == to }); i >= 0 {
			near = from.ports[i]
		} else {
			near = addPort(from)
			near.peer = addPort(to)
			near.peer.peer = near
		}
		near.out, near.peer.in = twin.LinkID(id), twin.LinkID(id)
		near.queues, near.sent = queueNames(link.Queues), make([]queueCounters, len(link.Queues))
	}
}

// queueNames keeps the file's names if every queue has one of its own.
func queueNames(queues []twin.Queue) []string {
	var given, numbered []string
	for i, queue := range queues {
		numbered = append(numbered, fmt.Sprintf("q%d", i))
		if queue.Name != "" && !slices.Contains(given, queue.Name) {
			given = append(given, queue.Name)
		}
	}
	if len(given) == len(queues) {
		return given
	}
	return numbered
}

// withOwnPrefixes puts first, at every node, a prefix that no other node has.
// The node's traffic goes there.
func withOwnPrefixes(network *twin.Snapshot) *twin.Snapshot {
	owners := make(map[netip.Prefix]int)
	for _, node := range network.Nodes {
		for _, prefix := range node.Prefixes {
			owners[prefix]++
		}
	}
	numbered := *network
	numbered.Nodes = slices.Clone(network.Nodes)
	spare := 0
	for i := range numbered.Nodes {
		node := &numbered.Nodes[i]
		node.Prefixes = slices.Clone(node.Prefixes)
		for !slices.ContainsFunc(node.Prefixes, func(p netip.Prefix) bool { return owners[p] == 1 }) {
			spare++
			prefix := netip.PrefixFrom(netip.AddrFrom4([4]byte{10 + byte(spare>>16), byte(spare >> 8), byte(spare), 0}), 24)
			if owners[prefix] == 0 {
				owners[prefix] = 1
				node.Prefixes = append(node.Prefixes, prefix)
			}
		}
		slices.SortStableFunc(node.Prefixes, func(a, b netip.Prefix) int { return owners[a] - owners[b] })
	}
	return &numbered
}
