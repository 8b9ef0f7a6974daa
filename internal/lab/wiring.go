package lab

import (
	"net/netip"

	"github.com/twinroute/twinroute/internal/target"
	"github.com/twinroute/twinroute/internal/wiring"
	"github.com/twinroute/twinroute/twin"
)

// Device is what an operator would know of a lab device.
type Device = wiring.Device

// Devices describes the devices, in the order of the nodes.
func (l *Lab) Devices() []Device {
	network := l.Network()
	var devices []Device
	for _, d := range l.devices {
		described := Device{Node: d.name, Address: d.address, Prefixes: network.Nodes[d.id].Prefixes}
		if l.options.Counters < LinkCounters {
			described.Edges = []string{EdgeInterface}
		}
		for _, p := range d.outgoing() {
			described.Ports = append(described.Ports, wiring.Port{
				Link: network.Links[p.out].Name, Interface: p.name, NextHops: p.peer.addresses[:], Queues: p.queues,
			})
		}
		devices = append(devices, described)
	}
	return devices
}

const noLink = wiring.NoLink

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

func (p *port) qos(links []twin.Link) target.Port {
	return target.Port{Interface: p.name, Queues: p.queues, Strict: links[p.out].StrictQueues()}
}

// wire makes the devices and their cables.
func (l *Lab) wire() {
	network := l.network
	ports := make(map[*wiring.End]*port)
	for id, ends := range wiring.Ends(network) {
		d := &device{
			lab: l, id: twin.NodeID(id), name: network.Nodes[id].Name,
			offered: make([]count, len(network.Nodes)*len(network.Classes)), probed: make(map[int]probeCounters),
		}
		for _, end := range ends {
			ports[end] = &port{
				device: d, name: end.Interface, out: end.Out, in: end.In, addresses: end.Addresses,
				queues: end.Queues, sent: make([]queueCounters, len(end.Queues)),
			}
			d.ports = append(d.ports, ports[end])
		}
		l.devices = append(l.devices, d)
	}
	for end, p := range ports {
		p.peer = ports[end.Peer]
	}
}
