package lab

import (
	"fmt"
	"hash/fnv"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"sync"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/twin"
)

var (
	root         datatree.Path
	instancePath = root.To("network-instances").Entry("network-instance", "name", NetworkInstance)
	rulesPath    = instancePath.To("policy-forwarding", "policies").Entry("policy", "policy-id", TrafficPolicy).To("rules")
	aftsPath     = instancePath.To("afts")
)

var familyNames = [...]string{"ipv4", "ipv6"}

func familyOf(prefix netip.Prefix) int {
	if prefix.Addr().Is4() {
		return 0
	}
	return 1
}

func interfacePath(p *port) datatree.Path {
	return root.To("interfaces").Entry("interface", "name", p.name)
}

func rulePath(index int) datatree.Path {
	return rulesPath.Entry("rule", "sequence-id", strconv.Itoa(index+1))
}

// publish makes the device's present data visible. Counters are rendered only if someone reads them.
func (d *device) publish() {
	fixed := [][]container{d.settings, d.state, d.rules}
	offered := slices.Clone(d.offered)
	sent, received := make([][]queueCounters, len(d.ports)), make([][]queueCounters, len(d.ports))
	for i, p := range d.ports {
		sent[i], received[i] = slices.Clone(p.sent), slices.Clone(p.peer.sent)
	}
	classes := len(d.lab.network.Classes)
	render := func() []container {
		data := slices.Concat(fixed...)
		for i, p := range d.ports {
			data = append(data, renderPortCounters(p, sent[i], received[i])...)
		}
		for i, c := range offered {
			if twin.NodeID(i/classes) != d.id {
				data = append(data, container{rulePath(i).To("state"), []leaf{counter("matched-octets", c.octets), counter("matched-pkts", c.packets)}})
			}
		}
		return data
	}
	if old := d.latest.Swap(&view{d.lab.now, sync.OnceValue(render), make(chan struct{})}); old != nil {
		close(old.replaced)
	}
}

func renderPortCounters(p *port, sent, received []queueCounters) []container {
	var data []container
	var out, in count
	var discards float64
	for q, c := range sent {
		out.add(twin.Bytes(c.sent.octets), c.sent.packets, 1)
		discards += c.dropped.packets
		path := root.To("qos", "interfaces").Entry("interface", "interface-id", p.name).To("output", "queues").Entry("queue", "name", p.queues[q])
		data = append(data, container{path.To("state"), []leaf{
			counter("avg-queue-len", float64(c.backlog)),
			counter("transmit-octets", c.sent.octets), counter("transmit-pkts", c.sent.packets),
			counter("dropped-octets", c.dropped.octets), counter("dropped-pkts", c.dropped.packets),
		}})
	}
	for _, c := range received {
		in.add(twin.Bytes(c.sent.octets), c.sent.packets, 1)
	}
	return append(data, container{interfacePath(p).To("state", "counters"), []leaf{
		counter("in-octets", in.octets), counter("in-pkts", in.packets),
		counter("out-octets", out.octets), counter("out-pkts", out.packets), counter("out-discards", discards),
	}})
}

// renderRules describes one counting rule for each other node and class.
func (d *device) renderRules() []container {
	network := d.lab.network
	var data []container
	for to, node := range network.Nodes {
		if twin.NodeID(to) == d.id {
			continue
		}
		for id, class := range network.Classes {
			index := ruleIndex(network, twin.NodeID(to), twin.ClassID(id))
			about := []leaf{number("sequence-id", uint64(index+1)), text("description", class.Name)}
			match := []leaf{text("destination-address", node.Prefixes[0].String())}
			if len(class.DSCP) > 0 {
				set := new(gnmi.ScalarArray)
				for _, dscp := range class.DSCP {
					set.Element = append(set.Element, number("", uint64(dscp)).value)
				}
				match = append(match, leaf{name: "dscp-set", value: &gnmi.TypedValue{Value: &gnmi.TypedValue_LeaflistVal{LeaflistVal: set}}})
			}
			for _, side := range []string{"config", "state"} {
				data = append(data,
					container{rulePath(index).To(side), about},
					container{rulePath(index).To(familyNames[familyOf(node.Prefixes[0])], side), match})
			}
		}
	}
	return data
}

// renderState lists what follows from link state: port status, neighbours and the forwarding table.
func (d *device) renderState() []container {
	var data []container
	for _, p := range d.ports {
		link := p.out
		if link == noLink {
			link = p.in
		}
		up := !d.lab.network.Links[link].Down
		data = append(data, container{interfacePath(p).To("state"), []leaf{
			text("admin-status", upOrDown(p.enabled())), text("oper-status", upOrDown(up)),
		}})
		if up {
			path := root.To("lldp", "interfaces").Entry("interface", "name", p.name).To("neighbors").Entry("neighbor", "id", "1")
			data = append(data, container{path.To("state"), []leaf{
				text("id", "1"), text("system-name", p.peer.device.name), text("port-id", p.peer.name),
			}})
		}
	}
	return append(data, d.renderForwardingTable()...)
}

func upOrDown(up bool) string {
	if up {
		return "UP"
	}
	return "DOWN"
}

func (d *device) renderForwardingTable() []container {
	type entry struct {
		protocol string
		hops     []twin.NextHop
	}
	network := d.lab.network
	table := make(map[netip.Prefix]entry)
	for to, node := range network.Nodes {
		if hops := d.lab.igp.NextHops(d.id, twin.NodeID(to)); len(hops) > 0 {
			for _, prefix := range node.Prefixes {
				table[prefix] = entry{"ISIS", hops}
			}
		}
	}
	for prefix, hops := range d.static {
		if live := slices.DeleteFunc(slices.Clone(hops), func(h twin.NextHop) bool { return network.Links[h.Link].Down }); len(live) > 0 {
			table[prefix] = entry{"STATIC", live}
		}
	}

	var data []container
	groups := make(map[uint64]bool)
	for _, prefix := range slices.SortedFunc(maps.Keys(table), netip.Prefix.Compare) {
		e, family := table[prefix], familyOf(prefix)
		id := groupID(family, e.hops)
		path := aftsPath.To(familyNames[family]+"-unicast").Entry(familyNames[family]+"-entry", "prefix", prefix.String())
		data = append(data, container{path.To("state"), []leaf{
			text("prefix", prefix.String()), identity("origin-protocol", e.protocol), wideNumber("next-hop-group", id),
		}})
		if groups[id] {
			continue
		}
		groups[id] = true
		group := aftsPath.To("next-hop-groups").Entry("next-hop-group", "id", strconv.FormatUint(id, 10))
		data = append(data, container{group.To("state"), []leaf{wideNumber("id", id)}})
		for _, hop := range e.hops {
			index := nextHopIndex(hop.Link, family)
			path := group.To("next-hops").Entry("next-hop", "index", strconv.FormatUint(index, 10))
			data = append(data, container{path.To("state"), []leaf{wideNumber("index", index), wideNumber("weight", uint64(hop.Weight))}})
		}
	}
	for _, p := range d.outgoing() {
		for family, address := range p.peer.addresses {
			index := nextHopIndex(p.out, family)
			path := aftsPath.To("next-hops").Entry("next-hop", "index", strconv.FormatUint(index, 10))
			data = append(data, container{path.To("state"), []leaf{wideNumber("index", index), text("ip-address", address.String())}})
		}
	}
	return data
}

func nextHopIndex(link twin.LinkID, family int) uint64 { return uint64(2*int(link) + family + 1) }

// groupID depends only on a group's members, so that an id read in one Get means the same in the next.
func groupID(family int, hops []twin.NextHop) uint64 {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, family, hops)
	return hash.Sum64()
}
