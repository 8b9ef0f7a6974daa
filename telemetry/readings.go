package telemetry

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

type counterKind uint8

const (
	portOctets counterKind = iota
	portPackets
	portDiscards
	portReceived
	ruleOctets
	rulePackets
	queueOctets
	queuePackets
	queueDrops
	queueDroppedPackets
	probesSent
	probesLost
	probesAnswered
	probeDelays
	probeSquares
	counterKinds
)

type reading struct {
	id counterID
	datatree.Counter
}

// readings are in the order of their ids. Every stream keeps some, and a map would take twice the memory.
type readings []reading

func compareReadings(a, b reading) int { return a.id.compare(b.id) }

func (id counterID) compare(other counterID) int {
	return cmp.Or(strings.Compare(id.owner, other.owner), strings.Compare(id.queue, other.queue), cmp.Compare(id.kind, other.kind))
}

// addIfPresent must be followed by sorted.
func (r *readings) addIfPresent(id counterID, counter datatree.Counter) {
	if counter.Reports > 0 {
		*r = append(*r, reading{id, counter})
	}
}

// sorted keeps the last that was added of each id.
func (r readings) sorted() readings {
	slices.SortStableFunc(r, compareReadings)
	kept := r[:0]
	for i := range r {
		if i+1 == len(r) || r[i].id != r[i+1].id {
			kept = append(kept, r[i])
		}
	}
	return kept
}

// of returns the zero counter for one that is absent.
func (r readings) of(id counterID) datatree.Counter {
	if i, found := slices.BinarySearchFunc(r, reading{id: id}, compareReadings); found {
		return r[i].Counter
	}
	return datatree.Counter{}
}

// alignedWith returns the readings of just the counters that others have. They are the same slice if the counters are the same.
func (r readings) alignedWith(others readings) readings {
	if slices.EqualFunc(r, others, func(a, b reading) bool { return a.id == b.id }) {
		return r
	}
	aligned := make(readings, len(others))
	for i := range others {
		aligned[i] = reading{others[i].id, r.of(others[i].id)}
	}
	return aligned
}

func (r readings) newest() int64 {
	var newest int64
	for i := range r {
		newest = max(newest, r[i].Time, r[i].Clock)
	}
	return newest
}

func portReadings(r readings, ports map[string]dialect.PortCounters) readings {
	for name, port := range ports {
		r.addIfPresent(counterID{kind: portOctets, owner: name}, port.SentOctets)
		r.addIfPresent(counterID{kind: portPackets, owner: name}, port.SentPackets)
		r.addIfPresent(counterID{kind: portDiscards, owner: name}, port.Discards)
		r.addIfPresent(counterID{kind: portReceived, owner: name}, port.ReceivedOctets)
	}
	return r.sorted()
}

func ruleReadings(r readings, rules []dialect.Rule) readings {
	for _, rule := range rules {
		r.addIfPresent(counterID{kind: ruleOctets, owner: rule.ID}, rule.Octets)
		r.addIfPresent(counterID{kind: rulePackets, owner: rule.ID}, rule.Packets)
	}
	return r.sorted()
}

func queueReadings(r readings, queues map[dialect.QueueID]dialect.Queue) readings {
	for id, queue := range queues {
		r.addIfPresent(counterID{queueOctets, id.Interface, id.Name}, queue.SentOctets)
		r.addIfPresent(counterID{queuePackets, id.Interface, id.Name}, queue.SentPackets)
		r.addIfPresent(counterID{queueDrops, id.Interface, id.Name}, queue.DroppedOctets)
		r.addIfPresent(counterID{queueDroppedPackets, id.Interface, id.Name}, queue.DroppedPackets)
	}
	return r.sorted()
}

func probeCounter(kind counterKind, probe *dialect.Probe) counterID {
	return counterID{kind, probe.Address.String(), strconv.Itoa(int(probe.DSCP))}
}

func probeReadings(r readings, probes []dialect.Probe) readings {
	for i := range probes {
		probe := &probes[i]
		r.addIfPresent(probeCounter(probesSent, probe), probe.Sent)
		r.addIfPresent(probeCounter(probesLost, probe), probe.Lost)
		r.addIfPresent(probeCounter(probesAnswered, probe), probe.Answered)
		r.addIfPresent(probeCounter(probeDelays, probe), probe.Delays)
		r.addIfPresent(probeCounter(probeSquares, probe), probe.Squares)
	}
	return r.sorted()
}
