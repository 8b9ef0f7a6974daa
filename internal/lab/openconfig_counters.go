package lab

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/target"
	"github.com/twinroute/twinroute/twin"
)

var probesPath = target.Root.To("probes")

// countingRules has one for each other node and class, or for each of the device's flows.
func (d openConfig) countingRules(network *twin.Snapshot) []target.Rule {
	if d.lab.options.Counters != FlowCounters || d.lab.relay[d.id] {
		return nil
	}
	carried := make(map[int]bool)
	for i := range network.Flows {
		if flow := &network.Flows[i]; flow.From == d.id {
			carried[ruleIndex(network, flow.To, flow.Class)] = true
		}
	}
	var rules []target.Rule
	for to, node := range network.Nodes {
		for id, class := range network.Classes {
			index := ruleIndex(network, twin.NodeID(to), twin.ClassID(id))
			if twin.NodeID(to) != d.id && !d.lab.relay[to] && (carried[index] || !d.lab.options.OnlyFirstFlows) {
				rules = append(rules, target.Rule{Sequence: index + 1, Destination: node.Prefixes[0], Class: class.Name, DSCP: class.DSCP})
			}
		}
	}
	return rules
}

// counterPaths are made once, since making them would be much of the work of each sample.
type counterPaths struct {
	edge datatree.Path
	// rules are in the order of the device's, and queues by port and then by queue.
	ports, rules []datatree.Path
	queues       [][]datatree.Path
}

func (d openConfig) listCounterPaths() *counterPaths {
	paths := &counterPaths{edge: target.InterfacePath(d.edgeName()).To("state", "counters"), queues: make([][]datatree.Path, len(d.ports))}
	for i, p := range d.ports {
		paths.ports = append(paths.ports, target.InterfacePath(p.name).To("state", "counters"))
		for _, queue := range p.queues {
			paths.queues[i] = append(paths.queues[i], target.QueuePath(p.name, queue).To("state"))
		}
	}
	for _, rule := range d.counting {
		paths.rules = append(paths.rules, rule.CountersPath())
	}
	return paths
}

func (d openConfig) renderCounters(counts counts) *target.Part {
	network := d.lab.network
	return target.Lazy(d.lab.now, func() []target.Container {
		data := d.renderPortCounters(counts)
		for i, path := range d.counterPaths().rules {
			c := counts.offered[d.counting[i].Sequence-1]
			data.add(path, target.Matched(uint64(math.Round(c.octets)), uint64(math.Round(c.packets)))...)
		}
		for _, rule := range slices.Sorted(maps.Keys(counts.probed)) {
			data = append(data, renderProbe(network, rule, counts.probed[rule]))
		}
		return data
	}, target.PortCountersPath, target.QueueCountersPath, target.RuleCountersPath, probesPath)
}

func (d openConfig) renderPortCounters(counts counts) listing {
	paths := d.counterPaths()
	data := make(listing, 0, 2*len(paths.ports)+1+len(paths.rules))
	addInterface := func(path datatree.Path, c interfaceCounts) {
		data.add(path,
			target.Counter("in-octets", c.in.octets), target.Counter("in-pkts", c.in.packets),
			target.Counter("out-octets", c.out.octets), target.Counter("out-pkts", c.out.packets), target.Counter("out-discards", c.discards))
	}
	for i := range d.ports {
		for q, c := range counts.sent[i] {
			leaves := []target.Leaf{
				target.Counter("avg-queue-len", float64(c.backlog)),
				target.Counter("transmit-octets", c.sent.octets), target.Counter("transmit-pkts", c.sent.packets),
				target.Counter("dropped-octets", c.dropped.octets), target.Counter("dropped-pkts", c.dropped.packets),
			}
			if d.dialect == EOS {
				leaves = leaves[1:]
			}
			data.add(paths.queues[i][q], leaves...)
		}
		addInterface(paths.ports[i], counts.port(i))
	}
	if d.lab.options.Counters < LinkCounters {
		addInterface(paths.edge, counts.edge())
	}
	return data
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
