package telemetry

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/telemetry/internal/tomography"
	"github.com/twinroute/twinroute/twin"
)

// cell is one entry of the traffic matrix.
type cell = tomography.Pair

func cellOf(flow *twin.Flow) cell { return cell{From: flow.From, To: flow.To, Class: flow.Class} }

func compareCells(c, d cell) int {
	return cmp.Or(cmp.Compare(c.From, d.From), cmp.Compare(c.To, d.To), cmp.Compare(c.Class, d.Class))
}

// volume is a cell's traffic each second. Only the sized octets were also counted in packets.
type volume struct{ octets, sizedOctets, packets float64 }

// measureByRules returns the cells that the rules of the traffic policy count.
func measureByRules(s *twin.Snapshot, f *fleet.Fleet, reports []report) map[cell]volume {
	measured := make(map[cell]volume)
	for i, m := range f.Members {
		for _, rule := range reports[i].rules {
			if to, ok := f.Owner(rule.Destination); ok && to != m.ID {
				at := cell{From: m.ID, To: to, Class: classOf(s, rule.DSCP, rule.Description)}
				measured[at] = measured[at].plus(rule, reports[i].rates)
			}
		}
	}
	return measured
}

// addMeasuredFlows adds the flows of the cells that are counted. It returns the network file's flows for the others.
func (o *Observation) addMeasuredFlows(f *fleet.Fleet, measured map[cell]volume) (hints []twin.Flow) {
	s := o.Snapshot
	stated := make(map[cell][]twin.Flow)
	for _, flow := range f.Network.Flows {
		flow.Estimated = false
		if _, ok := measured[cellOf(&flow)]; ok {
			stated[cellOf(&flow)] = append(stated[cellOf(&flow)], flow)
		} else {
			hints = append(hints, flow)
		}
	}
	s.Flows = slices.Grow(s.Flows, len(measured))
	for _, at := range slices.SortedFunc(maps.Keys(measured), compareCells) {
		if measured[at].octets > 0 {
			s.Flows = append(s.Flows, measured[at].flows(at, stated[at])...)
		}
	}
	return hints
}

// classOf goes by DSCP, or without one by a description. Other traffic is of the last class.
func classOf(s *twin.Snapshot, dscp []uint8, description string) twin.ClassID {
	for id, class := range s.Classes {
		if len(dscp) > 0 && slices.Contains(class.DSCP, dscp[0]) || len(dscp) == 0 && description == class.Name {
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
// it, which say what counters cannot: arrivals, the spread of sizes, pinned paths, exits.
func (v volume) flows(at cell, stated []twin.Flow) []twin.Flow {
	plain := twin.Flow{From: at.From, To: at.To, Class: at.Class, Rate: 1, PacketBytes: twin.DefaultPacketBytes}
	if len(stated) > 0 {
		plain.Exits = stated[0].Exits
	}
	flows := slices.DeleteFunc(stated, func(f twin.Flow) bool { return f.Rate == 0 })
	if len(flows) == 0 {
		flows = []twin.Flow{plain}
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
func (o *Observation) pinFlows(state *fleet.State) {
	s, leftAlone := o.Snapshot, make(map[twin.NodeID]string)
	for to := range twin.NodeID(len(s.Nodes)) {
		if why := state.LeftAlone(to); why != "" {
			leftAlone[to], o.Unsteered = why, append(o.Unsteered, to)
		}
	}
	if len(leftAlone) == 0 {
		return
	}
	affected := make(map[twin.NodeID]bool)
	for _, flow := range s.Flows {
		if leftAlone[flow.To] != "" {
			affected[flow.To] = true
		}
	}
	s.Flows = s.WithPinned(o.Unsteered).Flows
	for _, to := range slices.Sorted(maps.Keys(affected)) {
		o.warnf("traffic to %q is not steered: %s", s.Nodes[to].Name, leftAlone[to])
	}
}
