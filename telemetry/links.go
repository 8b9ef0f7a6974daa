package telemetry

import (
	"cmp"
	"slices"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

func (o *Observation) addLinkState(f *fleet.Fleet, reports []report) {
	s := o.Snapshot
	for i := range s.Links {
		// No plan may count on other weights, unless a device turns out to take them.
		s.Links[i].FixedWeights = true
		s.Links[i].Queues = slices.Clone(s.Links[i].Queues)
		for q := range s.Links[i].Queues {
			s.Links[i].Queues[q].Occupancy, s.Links[i].Queues[q].Loss = nil, nil
		}
	}
	o.mendUncountedOutput(f, reports)
	var unreported, untunable []string
	var obstacle error
	for i, m := range f.Members {
		for p, port := range m.Ports {
			link, measured := &s.Links[m.Links[p]], &o.Links[m.Links[p]]
			reports[i].fillPort(port, measured)
			if len(port.Queues) > 0 && !reports[i].fillQueues(port, link, measured) {
				unreported = append(unreported, link.Name)
			} else if f.Offered(m, port, &f.Network.Links[m.Links[p]]) == nil {
				err := fleet.Tunable(s, port, link, reports[i].schedulers[port.Interface])
				link.FixedWeights = err != nil
				if link.FixedWeights {
					untunable, obstacle = append(untunable, link.Name), cmp.Or(obstacle, err)
				}
			}
		}
	}
	o.countAtFarEnds(f, reports)
	o.followCapacities(f, reports)
	if len(untunable) > 0 {
		o.warnf("queue weights are not tuned on %s: %v", suggest.Some("link", untunable), obstacle)
	}
	if len(unreported) > 0 {
		o.warnf("no queue state for %s; the network file's weights are assumed", suggest.Some("link", unreported))
	}
}

// bits returns the rate of a counter of octets, or nil.
func (r rates) bits(id counterID) *twin.BitsPerSecond {
	if octets, ok := r[id]; ok {
		return new(twin.BitsPerSecond(8 * octets))
	}
	return nil
}

func (r *report) fillPort(port Port, measured *LinkRates) {
	of := func(kind counterKind) counterID { return counterID{kind: kind, owner: port.Interface} }
	measured.Sent = r.rates.bits(of(portOctets))
	if packets := r.rates[of(portPackets)]; packets > 0 {
		measured.packetBytes = twin.Bytes(r.rates[of(portOctets)] / packets)
	}
	// Discards are counted in packets, so the queues' own counts take their place where there are any.
	if discards, ok := r.rates[of(portDiscards)]; ok && (discards == 0 || measured.packetBytes > 0) {
		measured.Dropped, measured.DroppedPackets = new(twin.BitsPerSecond(discards*measured.packetBytes.Bits())), &discards
		// A queue that is limited in bytes drops large packets, and still finds room for ACKs.
		const fullFrame twin.Bytes = 1514
		measured.uncounted = twin.BitsPerSecond(discards * max(0, fullFrame-measured.packetBytes).Bits())
	}
}

// fillQueues takes a link's queues all or not at all, since weights mean something only together.
func (r *report) fillQueues(port Port, link *twin.Link, measured *LinkRates) bool {
	queues := slices.Clone(link.Queues)
	var dropped twin.BitsPerSecond
	var offered []twin.BitsPerSecond
	var droppedPackets float64
	counted, countedPackets := true, true
	for q, name := range port.Queues {
		state, ok := r.queues[dialect.QueueID{Interface: port.Interface, Name: name}]
		weighted, weight := q >= link.StrictQueues(), r.schedulers[port.Interface].Weights[name]
		if !ok || weighted && weight == 0 {
			return false
		}
		if weighted {
			queues[q].Weight = float64(weight)
		}
		if state.MeanBytes != nil {
			queues[q].Occupancy = new(twin.Bytes(*state.MeanBytes))
		}
		of := func(kind counterKind) counterID { return counterID{kind, port.Interface, name} }
		sent, hasSent := r.rates[of(queuePackets)]
		lostPackets, hasLost := r.rates[of(queueDroppedPackets)]
		if hasLost && hasSent && sent+lostPackets > 0 {
			queues[q].Loss = new(lostPackets / (sent + lostPackets))
		}
		droppedPackets += lostPackets
		countedPackets = countedPackets && hasLost
		lost := r.rates.bits(of(queueDrops))
		counted = counted && lost != nil
		if counted {
			dropped += *lost
			if sent := r.rates.bits(of(queueOctets)); sent != nil {
				offered = append(offered, *sent+*lost)
			}
		}
	}
	link.Queues = queues
	if counted {
		measured.Dropped, measured.uncounted = &dropped, 0
	}
	if countedPackets {
		measured.DroppedPackets = &droppedPackets
	}
	if len(offered) == len(queues) {
		measured.queues = offered
	}
	return true
}

// countAtFarEnds takes what a node with no device sends from the one port that faces it.
func (o *Observation) countAtFarEnds(f *fleet.Fleet, reports []report) {
	type ends struct{ from, to twin.NodeID }
	links, between := o.Snapshot.Links, make(map[ends][]int)
	for i := range links {
		at := ends{links[i].From, links[i].To}
		between[at] = append(between[at], i)
	}
	for i, m := range f.Members {
		for p, port := range m.Ports {
			peer := links[m.Links[p]].To
			out, in := between[ends{m.ID, peer}], between[ends{peer, m.ID}]
			if len(out) == 1 && len(in) == 1 && o.Links[in[0]].Sent == nil {
				o.Links[in[0]].Sent = reports[i].rates.bits(counterID{kind: portReceived, owner: port.Interface})
			}
		}
	}
}
