package lab

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/twinroute/twinroute/internal/target"
	"github.com/twinroute/twinroute/twin"
)

var probesPath = target.Root.To("probes")

// probesPerSecond is how many probes each flow is taken to have.
const probesPerSecond = 100

// count keeps fractions, so that rounding does not add up.
type count struct{ octets, packets float64 }

func (c *count) add(octets twin.Bytes, packets, scale float64) {
	c.octets += float64(octets) * scale
	c.packets += packets * scale
}

type queueCounters struct {
	sent, dropped count
	backlog       twin.Bytes
}

// probeCounters has delays in seconds.
type probeCounters struct{ sent, answered, delays, squares float64 }

// count stretches a short simulation over a step. What is offered is counted
// exactly, and the queues' counts are scaled to match it.
func (l *Lab) count(m *Measurement, seconds float64) {
	var offered, simulated twin.Bytes
	for i := range m.Network.Flows {
		flow := &m.Network.Flows[i]
		octets, rule := twin.Bytes(flow.Rate/8), ruleIndex(m.Network, flow.To, flow.Class)
		l.devices[flow.From].offered[rule].add(octets, flow.PacketRate(), seconds)
		l.devices[flow.To].delivered.add(octets, flow.PacketRate(), seconds*(1-m.Flows[i].Loss))
		if l.options.Probes {
			l.devices[flow.From].probe(rule, m.Flows[i], seconds*probesPerSecond)
		}
		offered += octets
		simulated += m.FlowCounts[i].SentBytes
	}
	scale := 0.0
	if simulated > 0 {
		scale = seconds * float64(offered/simulated)
	}
	for _, d := range l.devices {
		for _, p := range d.outgoing() {
			var sent twin.Bytes
			for _, queue := range m.QueueCounts[p.out] {
				sent += queue.SentBytes
			}
			// Chance must not make a full link count more than it can carry.
			linkScale := min(scale, seconds*float64(m.Network.Links[p.out].Capacity)/sent.Bits())
			for q, queue := range m.QueueCounts[p.out] {
				p.sent[q].sent.add(queue.SentBytes, float64(queue.Sent), linkScale)
				p.sent[q].dropped.add(queue.DroppedBytes, float64(queue.Dropped), linkScale)
				p.sent[q].backlog = queue.Occupancy
			}
		}
	}
}

// probe counts probes that fare as their flow does.
func (d *device) probe(rule int, fate twin.FlowForecast, probes float64) {
	c := d.probed[rule]
	c.sent += probes
	if answered, delay, jitter := probes*(1-fate.Loss), float64(fate.Delay), float64(fate.Jitter); fate.Delivered {
		c.answered, c.delays, c.squares = c.answered+answered, c.delays+answered*delay, c.squares+answered*(delay*delay+jitter*jitter)
	}
	d.probed[rule] = c
}

func ruleIndex(network *twin.Snapshot, to twin.NodeID, class twin.ClassID) int {
	return int(to)*len(network.Classes) + int(class)
}

// countingRules has one for each other node and class.
func (d *device) countingRules(network *twin.Snapshot) []target.Rule {
	var rules []target.Rule
	for to, node := range network.Nodes {
		for id, class := range network.Classes {
			if twin.NodeID(to) != d.id && d.lab.options.Counters == FlowCounters {
				index := ruleIndex(network, twin.NodeID(to), twin.ClassID(id))
				rules = append(rules, target.Rule{Sequence: index + 1, Destination: node.Prefixes[0], Class: class.Name, DSCP: class.DSCP})
			}
		}
	}
	return rules
}

// counters copies the present counts. They are rendered only if someone reads them.
func (d *device) counters() *target.Part {
	network, offered, delivered, probed := d.lab.network, slices.Clone(d.offered), d.delivered, maps.Clone(d.probed)
	sent, received := make([][]queueCounters, len(d.ports)), make([][]queueCounters, len(d.ports))
	for i, p := range d.ports {
		sent[i], received[i] = slices.Clone(p.sent), slices.Clone(p.peer.sent)
	}
	return target.Lazy(d.lab.now, func() (data []target.Container) {
		for i, p := range d.ports {
			data = append(data, renderPortCounters(p, sent[i], received[i])...)
		}
		if d.lab.options.Counters < LinkCounters {
			var entered count
			for _, c := range offered {
				entered.add(twin.Bytes(c.octets), c.packets, 1)
			}
			data = append(data, renderInterfaceCounters(d.edgeName(), entered, delivered, 0))
		}
		for _, rule := range d.countingRules(network) {
			c := offered[rule.Sequence-1]
			data = append(data, rule.Count(uint64(math.Round(c.octets)), uint64(math.Round(c.packets))))
		}
		for _, rule := range slices.Sorted(maps.Keys(probed)) {
			data = append(data, renderProbe(network, rule, probed[rule]))
		}
		return data
	}, target.PortCountersPath, target.QueueCountersPath, target.RuleCountersPath, probesPath)
}

func renderPortCounters(p *port, sent, received []queueCounters) []target.Container {
	var data []target.Container
	var out, in count
	var discards float64
	for q, c := range sent {
		out.add(twin.Bytes(c.sent.octets), c.sent.packets, 1)
		discards += c.dropped.packets
		data = append(data, target.Container{Path: target.QueuePath(p.name, p.queues[q]).To("state"), Leaves: []target.Leaf{
			target.Counter("avg-queue-len", float64(c.backlog)),
			target.Counter("transmit-octets", c.sent.octets), target.Counter("transmit-pkts", c.sent.packets),
			target.Counter("dropped-octets", c.dropped.octets), target.Counter("dropped-pkts", c.dropped.packets),
		}})
	}
	for _, c := range received {
		in.add(twin.Bytes(c.sent.octets), c.sent.packets, 1)
	}
	return append(data, renderInterfaceCounters(p.name, in, out, discards))
}

func renderInterfaceCounters(name string, in, out count, discards float64) target.Container {
	return target.Container{Path: target.InterfacePath(name).To("state", "counters"), Leaves: []target.Leaf{
		target.Counter("in-octets", in.octets), target.Counter("in-pkts", in.packets),
		target.Counter("out-octets", out.octets), target.Counter("out-pkts", out.packets), target.Counter("out-discards", discards),
	}}
}

func renderProbe(network *twin.Snapshot, rule int, c probeCounters) target.Container {
	to, class := &network.Nodes[rule/len(network.Classes)], &network.Classes[rule%len(network.Classes)]
	dscp := 0
	if len(class.DSCP) > 0 {
		dscp = int(class.DSCP[0])
	}
	path := probesPath.Entry("probe", "address", to.Prefixes[0].Addr().String(), "dscp", strconv.Itoa(dscp))
	return target.Container{Path: path.To("state"), Leaves: []target.Leaf{
		target.Counter("sent-pkts", c.sent), target.Counter("answered-pkts", c.answered), target.Counter("lost-pkts", c.sent-c.answered),
		target.Counter("delay-sum", 1e9*c.delays), target.Counter("delay-square-sum", 1e12*c.squares), target.Bool("synchronized", true),
	}}
}
