package simulated

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/internal/lab/wiring"
	"github.com/twinroute/twinroute/twin"
)

// Device is what an operator would know of a lab device.
type Device = wiring.Device

// Devices describes the devices, in the order of the nodes.
func (l *Lab) Devices() []Device {
	network := l.Network()
	var devices []Device
	for _, d := range l.devices {
		described := Device{Node: d.name, Address: d.gate.Addr().String(), Dialect: l.options.Dialects[d.name], Prefixes: network.Nodes[d.id].Prefixes}
		if l.options.Counters < LinkCounters && !l.relay[d.id] {
			described.Edges = []string{d.edgeName()}
		}
		for _, p := range d.outgoing() {
			described.Ports = append(described.Ports, wiring.Port{
				Link: network.Links[p.out].Name, Interface: p.name, NextHops: p.peer.addresses[:], Unnumbered: l.options.Unnumbered, Queues: p.queues,
			})
		}
		devices = append(devices, described)
	}
	return devices
}

const noLink = wiring.NoLink

// port is one end of a cable. A one-way link leaves out or in as noLink.
type port struct {
	bundle
	// adaptive says that its capacity has changed, and that it has reported its rate since.
	adaptive bool
	device   *device
	name     string
	peer     *port
	out, in  twin.LinkID
	// addresses are IPv4, then IPv6.
	addresses [2]netip.Addr
	queues    []string
	sent      []queueCounters
	unplugged bool
	// These are where its counters stood at the last reboot.
	sentAtBoot, receivedAtBoot []queueCounters
}

// live reports whether this end would give the other a carrier.
func (p *port) live() bool { return !p.unplugged && !p.device.absent && p.enabled() }

// reaches reports whether a static next hop leaves by the port. Its interface may be empty, unless the port is unnumbered.
func (p *port) reaches(address netip.Addr, through string) bool {
	return slices.Contains(p.peer.addresses[:], address) && (through == p.name || through == "" && !p.device.lab.options.Unnumbered)
}

func (p *port) enabled() bool { return p.device.config.enabled(p) }

func (p *port) qos(links []twin.Link) server.Port {
	return server.Port{Interface: p.name, Queues: p.queues, Strict: links[p.out].StrictQueues()}
}

// wire makes the devices and their cables.
func (l *Lab) wire() {
	network := l.network
	ports := make(map[*wiring.End]*port)
	for id, ends := range wiring.Ends(network) {
		d := &device{
			off: make(chan struct{}), lab: l, id: twin.NodeID(id), name: network.Nodes[id].Name,
			offered: make(map[int]count), probed: make(map[int]probeCounters),
		}
		d.dialect = cmp.Or(l.options.Dialects[d.name], OpenConfig)
		d.names = namesOf[d.dialect]
		d.limit(&network.Nodes[id])
		for i, end := range ends {
			if l.options.Unnumbered {
				end.Addresses = d.routerAddresses()
			}
			ports[end] = &port{
				device: d, name: fmt.Sprint(d.names.port, i+1), out: end.Out, in: end.In, addresses: end.Addresses,
				queues: end.Queues, sent: make([]queueCounters, len(end.Queues)),
			}
			ports[end].bundleUp(ports[end].link(network), i+1)
			d.ports = append(d.ports, ports[end])
		}
		l.devices = append(l.devices, d)
	}
	l.leaving = make([]*port, len(network.Links))
	for end, p := range ports {
		p.peer = ports[end.Peer]
		if p.out != noLink {
			l.leaving[p.out] = p
		}
	}
}
