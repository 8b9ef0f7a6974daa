package telemetry

import (
	"time"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/dialect"
)

type counterKind uint8

const (
	portOctets counterKind = iota
	ruleOctets
	rulePackets
	queueDrops
)

// counterID names a counter of an interface or a rule, or of an interface's queue.
type counterID struct {
	kind         counterKind
	owner, queue string
}

type (
	readings map[counterID]datatree.Counter
	// rates are per second.
	rates map[counterID]float64
)

func (r readings) addIfPresent(id counterID, counter datatree.Counter) {
	if counter.Reports > 0 {
		r[id] = counter
	}
}

func trafficReadings(traffic dialect.Traffic) readings {
	r := make(readings)
	for name, counter := range traffic.SentOctets {
		r.addIfPresent(counterID{kind: portOctets, owner: name}, counter)
	}
	for _, rule := range traffic.Rules {
		// Even if it is absent: a rule that does not count is stale, not idle.
		r[counterID{kind: ruleOctets, owner: rule.ID}] = rule.Octets
		r.addIfPresent(counterID{kind: rulePackets, owner: rule.ID}, rule.Packets)
	}
	return r
}

func queueReadings(queues map[dialect.QueueID]dialect.Queue) readings {
	r := make(readings)
	for id, queue := range queues {
		r.addIfPresent(counterID{queueDrops, id.Interface, id.Name}, queue.DroppedOctets)
	}
	return r
}

// meter measures rates from a starting point. It uses only the device's
// timestamps, so neither a skewed clock nor a slow stream bends them.
type meter struct {
	start readings
	// clock is the device's newest timestamp at the start.
	clock int64
}

func (r readings) newest() int64 {
	var newest int64
	for _, counter := range r {
		newest = max(newest, counter.Time)
	}
	return newest
}

func (m *meter) restart(now readings) {
	clock := now.newest()
	for id, counter := range now {
		// An idle counter's old timestamp would spread its next rise over all the idle time.
		if start, ok := m.start[id]; ok && counter.Time <= start.Time {
			counter.Time = clock
			now[id] = counter
		}
	}
	m.start, m.clock = now, clock
}

// rates reports whether every counter has a rate. One that is new, or was reset, starts again from here.
func (m *meter) rates(now readings) (rates, bool) {
	measured := make(rates, len(now))
	clock := now.newest()
	for id, counter := range now {
		start := m.start[id]
		switch {
		case start.Reports == 0 || counter.Resets != start.Resets || counter.Value < start.Value:
			m.start[id] = counter
		case counter.Time > start.Time:
			measured[id] = float64(counter.Value-start.Value) / time.Duration(counter.Time-start.Time).Seconds()
		case counter.Value == start.Value && counter.Reports > start.Reports && clock > m.clock:
			// Some devices stamp a counter with the time of its last change.
			measured[id] = 0
		}
	}
	return measured, len(measured) == len(now)
}
