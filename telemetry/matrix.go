package telemetry

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twinroute/twinroute/internal/dialect"
	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/twin"
)

// cell is one entry of the traffic matrix.
type cell struct {
	from, to twin.NodeID
	class    twin.ClassID
}

func (c cell) compare(d cell) int {
	return cmp.Or(cmp.Compare(c.from, d.from), cmp.Compare(c.to, d.to), cmp.Compare(c.class, d.class))
}

// volume is a cell's traffic each second. Only the sized octets were also counted in packets.
type volume struct{ octets, sizedOctets, packets float64 }

// addFlows takes a cell from the counters wherever a rule counts it, and from the network file otherwise.
func (o *Observation) addFlows(f *fleet.Fleet, reports []report) {
	s := o.Snapshot
	measured := make(map[cell]volume)
	counts := make([]bool, len(s.Nodes))
	for i, m := range f.Members {
		for _, rule := range reports[i].traffic.Rules {
			if to, ok := f.Owner(rule.Destination); ok && to != m.ID {
				at := cell{m.ID, to, classOf(s, rule)}
				measured[at] = measured[at].plus(rule, reports[i].rates)
				counts[m.ID] = true
			}
		}
	}
	stated := make(map[cell][]twin.Flow)
	assumed := 0
	for _, flow := range f.Network.Flows {
		at := cell{flow.From, flow.To, flow.Class}
		if _, ok := measured[at]; ok {
			stated[at] = append(stated[at], flow)
		} else {
			s.Flows = append(s.Flows, flow)
			assumed++
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(measured), cell.compare) {
		if measured[at].octets > 0 {
			s.Flows = append(s.Flows, measured[at].flows(at, stated[at])...)
		}
	}

	var uncounted []string
	for id, node := range s.Nodes {
		if !counts[id] && len(s.Nodes) > 1 {
			uncounted = append(uncounted, node.Name)
		}
	}
	if len(uncounted) > 0 {
		o.warnf("no rule counts the traffic that enters at %s", some("node", uncounted))
	}
	if assumed > 0 {
		o.warnf("flows taken from the network file, because no rule counts them: %d", assumed)
	}
}

// classOf goes by a rule's DSCP, or without one by its description. Other traffic is of the last class.
func classOf(s *twin.Snapshot, rule dialect.Rule) twin.ClassID {
	for id, class := range s.Classes {
		if len(rule.DSCP) > 0 && slices.Contains(class.DSCP, rule.DSCP[0]) || len(rule.DSCP) == 0 && rule.Description == class.Name {
			return twin.ClassID(id)
		}
	}
	return twin.ClassID(len(s.Classes) - 1)
}

func (v volume) plus(rule dialect.Rule, measured rates) volume {
	octets, packets := measured[counterID{kind: ruleOctets, owner: rule.ID}], measured[counterID{kind: rulePackets, owner: rule.ID}]
	v.octets += octets
	// Whole packets are too coarse a measure of a slow flow, so its size is the mean since the counters began.
	const slow = 1000
	if packets < slow && rule.Octets.Value > 0 {
		packets = octets * float64(rule.Packets.Value) / float64(rule.Octets.Value)
	}
	if packets > 0 {
		v.sizedOctets += octets
		v.packets += packets
	}
	return v
}

// flows shares a cell's traffic among the flows that the network file has for
// it, which say what counters cannot: arrivals, the spread of sizes, pinned paths.
func (v volume) flows(at cell, stated []twin.Flow) []twin.Flow {
	flows := slices.DeleteFunc(stated, func(f twin.Flow) bool { return f.Rate == 0 })
	if len(flows) == 0 {
		flows = []twin.Flow{{From: at.from, To: at.to, Class: at.class, Rate: 1, PacketBytes: twin.DefaultPacketBytes}}
	}
	var rate twin.BitsPerSecond
	var packets float64
	for i := range flows {
		rate, packets = rate+flows[i].Rate, packets+flows[i].PacketRate()
	}
	growth := 1.0
	if v.packets > 0 {
		growth = (v.sizedOctets / v.packets) / (float64(rate/8) / packets)
	}
	for i := range flows {
		flow := &flows[i]
		flow.Rate *= twin.BitsPerSecond(8*v.octets) / rate
		if flow.Sizes != twin.Listed {
			flow.PacketBytes *= twin.Bytes(growth)
		}
	}
	return flows
}

// pinFlows fixes the traffic for destinations that are not steered to its
// present paths, so that a planner works around it and gains nothing by moving it.
func (o *Observation) pinFlows(leftAlone map[twin.NodeID]string) {
	s := o.Snapshot
	if len(leftAlone) == 0 {
		return
	}
	const widest = 16
	var paths twin.PathSet
	forwarding := s.Forwarding()
	forwarding.Paths(&paths, s.Loads(), widest)
	pinned := make(map[int][]twin.Path)
	affected := make(map[twin.NodeID]bool)
	for i := range paths.Len() {
		at, path := paths.At(i)
		flow := &s.Flows[at]
		if leftAlone[flow.To] == "" {
			continue
		}
		affected[flow.To] = true
		if len(flow.Paths) == 0 && forwarding.Reach(flow.From, flow.To) == 1 {
			pinned[at] = append(pinned[at], path)
		}
	}
	for at, paths := range pinned {
		s.Flows[at].Paths = paths
	}
	for _, to := range slices.Sorted(maps.Keys(affected)) {
		o.warnf("traffic to %q is not steered: %s", s.Nodes[to].Name, leftAlone[to])
	}
}
