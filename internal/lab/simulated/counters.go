package simulated

import (
	"maps"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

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
// exactly, or for TCP as it was simulated, and the queues' counts are scaled to match it.
func (l *Lab) count(m *Measurement, seconds float64) {
	var offered, simulated twin.Bytes
	for i := range m.Network.Flows {
		flow := new(m.Network.Flows[i])
		if flow.IsTCP() && m.Window > 0 {
			flow.Rate = twin.BitsPerSecond(m.FlowCounts[i].SentBytes.Bits() / float64(m.Window))
		}
		octets, rule := twin.Bytes(flow.Rate/8), ruleIndex(m.Network, flow.To, flow.Class)
		l.devices[flow.From].offer(rule, octets, flow.PacketRate(), seconds)
		l.devices[flow.From].countMatched(m.Network, flow, seconds)
		if l.options.Probes {
			l.devices[flow.From].probe(rule, m.Flows[i], seconds*probesPerSecond)
		}
		if m.carried[i].Rate == 0 {
			// Its exit is its source.
			l.devices[flow.From].delivered.add(octets, flow.PacketRate(), seconds)
			continue
		}
		l.devices[m.carried[i].To].delivered.add(octets, flow.PacketRate(), seconds*(1-m.Flows[i].Loss))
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
			linkScale := scale
			if sent > 0 {
				// Chance must not make a full link count more than it can carry.
				linkScale = min(scale, seconds*float64(m.Network.Links[p.out].Capacity)/sent.Bits())
			}
			for q, queue := range m.QueueCounts[p.out] {
				p.sent[q].sent.add(queue.SentBytes, float64(queue.Sent), linkScale)
				p.sent[q].dropped.add(queue.DroppedBytes, float64(queue.Dropped), linkScale)
				p.sent[q].backlog = queue.Occupancy
			}
		}
	}
}

func (d *device) offer(rule int, octets twin.Bytes, packets, seconds float64) {
	c := d.offered[rule]
	c.add(octets, packets, seconds)
	d.offered[rule] = c
	d.entered.add(octets, packets, seconds)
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

// counts is a copy of a device's counters, to be rendered if someone reads them.
type counts struct {
	// sent and received are by port, then by queue.
	sent, received     [][]queueCounters
	offered            map[int]count
	probed             map[int]probeCounters
	entered, delivered count
	policy             []policyRule
	matched            map[ruleID]count
}

func (d *device) counts() counts {
	c := counts{offered: maps.Clone(d.offered), probed: maps.Clone(d.probed), entered: d.entered, delivered: d.delivered}
	c.policy, c.matched = d.policy, maps.Clone(d.matched)
	for _, p := range d.ports {
		c.sent, c.received = append(c.sent, since(p.sent, p.sentAtBoot)), append(c.received, since(p.peer.sent, p.receivedAtBoot))
	}
	return c
}

type interfaceCounts struct {
	in, out  count
	discards float64
}

func (c counts) port(i int) (total interfaceCounts) {
	for _, queue := range c.sent[i] {
		total.out.add(twin.Bytes(queue.sent.octets), queue.sent.packets, 1)
		total.discards += queue.dropped.packets
	}
	for _, queue := range c.received[i] {
		total.in.add(twin.Bytes(queue.sent.octets), queue.sent.packets, 1)
	}
	return total
}

func (c counts) edge() interfaceCounts { return interfaceCounts{in: c.entered, out: c.delivered} }

// resetCounters leaves the neighbours' counters as they are, though a cable's two ends share theirs.
func (d *device) resetCounters() {
	clear(d.offered)
	clear(d.matched)
	d.entered, d.delivered = count{}, count{}
	for rule := range d.probed {
		d.probed[rule] = probeCounters{}
	}
	for _, p := range d.ports {
		p.sentAtBoot, p.receivedAtBoot = slices.Clone(p.sent), slices.Clone(p.peer.sent)
	}
}

// since returns a copy of some queues' counters, less what they were at an earlier time, if any.
func since(now, then []queueCounters) []queueCounters {
	now = slices.Clone(now)
	for q, was := range then {
		now[q].sent.add(twin.Bytes(was.sent.octets), was.sent.packets, -1)
		now[q].dropped.add(twin.Bytes(was.dropped.octets), was.dropped.packets, -1)
	}
	return now
}
