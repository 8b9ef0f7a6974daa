package config

import (
	"fmt"
	"math"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/internal/format/document"
)

// maxPorts bounds those of one device.
const maxPorts = 20_000

// deviceEntry is one of the config's devices.
// The comment on each field is its row in docs/reference/configuration.md.
type deviceEntry struct {
	// The name of the device's node. A node with no device is unmanaged.
	Node document.Value `json:"node" need:"true"`
	// The `host:port` of its gNMI server. Default: from `clab`, `onos.url` or `gnmi.proxy`.
	Address document.Value `json:"address"`
	// Its name at a [proxy](discovery.md#through-a-proxy). Default: the node's name.
	Target document.Value `json:"target"`
	// The host name or chassis id that the device must give, or `any`. It [confirms a renamed
	// device](discovery.md#when-another-device-answers). Default: what it gave before.
	Identity document.Value `json:"identity"`
	// The name of its [group](#groups).
	Group document.Value `json:"group"`
	groupEntry
	// The prefixes that lead to the node. Default: those that are discovered, or in the network file.
	Prefixes document.Value `json:"prefixes"`
	// Its ports, each with the keys [below](#a-port).
	Ports document.Value `json:"ports"`
	// The interfaces where traffic enters and leaves the network. List all of them, or none. Their counters improve the [estimated
	// traffic](telemetry.md#the-traffic-matrix).
	Edges document.Value `json:"edges"`
}

// portEntry is one of a device's ports.
// The comment on each field is its row in docs/reference/configuration.md.
type portEntry struct {
	// The name of the link that leaves by the port. Default: `NODE:INTERFACE`.
	Link string `json:"link"`
	// The interface's name on the device.
	Interface document.Value `json:"interface" need:"true"`
	// The far end's address, one for each IP version that is steered. It must not be link-local. Default: as discovered.
	NextHops document.Value `json:"next_hops"`
	// Says that the next hops are on no subnet of the port, so that routes name the interface. Default: `false`.
	Unnumbered bool `json:"unnumbered"`
	// The device's names for the link's queues, in order. Where they are not known, queues are neither read nor tuned. Default: as
	// discovered.
	Queues document.Value `json:"queues"`
	// The far end, as `NODE:INTERFACE`. Only under discovery. Default: as discovered.
	Peer document.Value `json:"peer"`
	// The link's capacity. Only under discovery. Default: as discovered.
	Capacity document.Value `json:"capacity_bps"`
	// The link's propagation delay. Only under discovery. Default: as discovered.
	Delay document.Value `json:"delay_s"`
	// The link's IGP metric. Only under discovery. Default: as discovered.
	Metric document.Value `json:"metric"`
}

// sourceOf returns the document that has all of a key: its variable, in JSON, or else the file.
func (l *loader) sourceOf(key string) (*document.Document, error) {
	if value := os.Getenv(variable(key)); value != "" {
		return document.Parse(variable(key), fmt.Appendf(nil, "{%q:%s}", key, value))
	}
	return l.file, nil
}

func (l *loader) readDevices() error {
	source, err := l.sourceOf("devices")
	if err != nil {
		return err
	}
	c := l.config
	list := source.Root().At("devices")
	nodes, addresses := make(map[string]bool), make(map[string]bool)
	// Something else says where the devices are.
	located := c.Clab != "" || c.ONOS.URL != "" || c.GNMI.Proxy != ""
	var ports []document.Value
	c.Devices = document.Each(list, func(at document.Value, e *deviceEntry) Device {
		readUnique(e.Node, nodes)
		device := l.readDevice(at, e)
		endpoint := device.Address + " " + device.Target
		switch {
		case device.Address == "" && !located:
			failMissing(at, "address", "want host:port")
		case device.Address != "" && addresses[endpoint]:
			e.Address.Failf("%q is listed twice", device.Address)
		}
		addresses[endpoint] = true
		ports = append(ports, e.Ports)
		return device
	})
	if len(c.Devices) == 0 && c.Clab == "" && c.ONOS.URL == "" {
		failMissing(source.Root(), "devices", "there must be at least one, unless clab or onos.url lists them")
	}
	if !c.Discovers() {
		for _, list := range ports {
			document.Each(list, checkDescribedPort)
		}
	}
	return source.Err()
}

// failMissing fails at a key that is empty, or at its object if it is absent.
func failMissing(object document.Value, key, whenEmpty string) {
	if value := object.At(key); value.Present() {
		value.Failf("%s", whenEmpty)
	} else {
		object.Failf("%q is missing", key)
	}
}

func (l *loader) readDevice(at document.Value, e *deviceEntry) Device {
	device := l.groupOf(e.Group)
	device.Node = e.Node.Text()
	parseIfPresent(e.Address, address(&device.Address))
	parseIfPresent(e.Target, name(&device.Target))
	parseIfPresent(e.Identity, name(&device.Identity))
	l.readShared(at, e.groupEntry, &device)
	prefixes, edges := make(map[string]bool), make(map[string]bool)
	device.Prefixes = document.List(e.Prefixes, func(v document.Value) netip.Prefix {
		readUnique(v, prefixes)
		return readPrefix(v)
	})
	device.Ports = document.Each(e.Ports, readPort)
	if len(device.Ports) > maxPorts {
		e.Ports.Failf("%d are more than the limit of %d", len(device.Ports), maxPorts)
	}
	device.Edges = document.List(e.Edges, func(v document.Value) string {
		readUnique(v, edges)
		return readName(v)
	})
	return device
}

func parseIfPresent(v document.Value, parse func(string) error) {
	if !v.Present() {
		return
	}
	if err := parse(v.Text()); err != nil {
		v.Failf("%v", err)
	}
}

// checkDescribedPort holds for a config in which the network file says what the links are.
func checkDescribedPort(at document.Value, e *portEntry) bool {
	if !at.At("link").Present() {
		at.Failf(`"link" is missing`)
	}
	for _, v := range []document.Value{e.Peer, e.Capacity, e.Delay, e.Metric} {
		if v.Present() {
			v.Failf("this is for discovery; here the network file describes the links")
		}
	}
	return true
}

func readName(v document.Value) (text string) {
	parseIfPresent(v, name(&text))
	return text
}

func readUnique(v document.Value, seen map[string]bool) string {
	text := v.Text()
	if seen[text] {
		v.Failf("%q is listed twice", text)
	}
	seen[text] = true
	return text
}

func readPrefix(v document.Value) netip.Prefix {
	prefix, err := netip.ParsePrefix(v.Text())
	if err != nil {
		v.Failf("want a prefix such as 10.0.1.0/24, not %q", v.Text())
	} else if prefix != prefix.Masked() {
		v.Failf("%s has bits set past its length (did you mean %s?)", prefix, prefix.Masked())
	}
	return prefix
}

func readPort(_ document.Value, e *portEntry) Port {
	port := Port{Link: e.Link, Interface: readName(e.Interface), Unnumbered: e.Unnumbered}
	parseIfPresent(e.Peer, func(text string) error {
		port.PeerNode, port.PeerInterface, _ = strings.Cut(text, ":")
		if port.PeerNode == "" || port.PeerInterface == "" {
			return fmt.Errorf("want NODE:INTERFACE, not %q", text)
		}
		return nil
	})
	parseIfPresent(e.Capacity, positive(&port.CapacityBPS, maxCapacity))
	parseIfPresent(e.Delay, number(&port.DelaySeconds, 1e4))
	parseIfPresent(e.Metric, whole(&port.Metric, 1, math.MaxUint32))
	queues := make(map[string]bool)
	port.Queues = document.List(e.Queues, func(v document.Value) string { return readUnique(v, queues) })
	document.List(e.NextHops, func(v document.Value) netip.Addr {
		address, err := netip.ParseAddr(v.Text())
		if err != nil {
			v.Failf("want an IP address, not %q", v.Text())
		} else if slices.ContainsFunc(port.NextHops, func(a netip.Addr) bool { return a.Is4() == address.Is4() }) {
			v.Failf("give one address for each IP version")
		}
		port.NextHops = append(port.NextHops, address)
		return address
	})
	return port
}
