package agent

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twinroute/twinroute/internal/agent/shaper"
	"github.com/twinroute/twinroute/internal/stamp"
	"github.com/twinroute/twinroute/internal/target"
)

type linkCounters struct{ in, out directionCounters }

type directionCounters struct{ octets, packets, discards, errors uint64 }

func (c directionCounters) leaves(direction string) []target.Leaf {
	return []target.Leaf{
		target.WideNumber(direction+"-octets", c.octets), target.WideNumber(direction+"-pkts", c.packets),
		target.WideNumber(direction+"-discards", c.discards), target.WideNumber(direction+"-errors", c.errors),
	}
}

// counters returns the parts that are read on demand. What cannot be read is left out, never given as zero.
func (a *agent) counters(sequences map[netip.Prefix]int) []*target.Part {
	// Reading a port starts a new mean of its backlog, so interfaces and queues share one reading.
	ports := sync.OnceValues(a.readPorts)
	parts := []*target.Part{
		target.Measured(func() ([]target.Container, time.Time) { return a.measureLinks(ports) }, target.PortCountersPath),
		target.Measured(func() ([]target.Container, time.Time) { return a.measureQueues(ports) }, target.QueueCountersPath),
	}
	if a.rules != nil {
		parts = append(parts, target.Measured(func() ([]target.Container, time.Time) { return a.measureRules(sequences) }, target.RuleCountersPath))
	}
	if a.sender != nil {
		parts = append(parts, target.Measured(func() ([]target.Container, time.Time) { return renderProbes(a.sender.Stats()), time.Now() }, probesPath))
	}
	return parts
}

// midway is the best guess at when a reading was taken that began at start and has just ended.
func midway(start time.Time) time.Time { return start.Add(time.Since(start) / 2) }

func (a *agent) readPorts() (map[string]shaper.Stats, time.Time) {
	start, stats := time.Now(), make(map[string]shaper.Stats)
	for _, p := range a.ports {
		read, err := p.queues.Stats()
		if a.unreadable("the queues of "+p.Interface, err); err == nil {
			stats[p.Interface] = read
		}
	}
	return stats, midway(start)
}

// unreadable logs the first of a run of failures.
func (a *agent) unreadable(what string, err error) {
	if err == nil {
		a.failing.Delete(what)
	} else if _, logged := a.failing.Swap(what, true); !logged {
		a.log.Error("cannot read "+what+", so they are left out", "error", err)
	}
}

func (a *agent) measureLinks(ports func() (map[string]shaper.Stats, time.Time)) ([]target.Container, time.Time) {
	start := time.Now()
	links, err := a.readCounters()
	at := midway(start)
	a.unreadable("the interfaces' counters", err)
	shaped, _ := ports()
	var data []target.Container
	for _, name := range slices.Sorted(maps.Keys(links)) {
		c := links[name]
		c.out.discards += shaped[name].DroppedPackets()
		data = append(data, container(target.InterfacePath(name).To("state", "counters"), append(c.in.leaves("in"), c.out.leaves("out")...)...))
	}
	return data, at
}

func (a *agent) measureQueues(ports func() (map[string]shaper.Stats, time.Time)) ([]target.Container, time.Time) {
	shaped, at := ports()
	var data []target.Container
	for _, p := range a.ports {
		for i, q := range shaped[p.Interface].Queues {
			data = append(data, container(target.QueuePath(p.Interface, p.Queues[i]).To("state"),
				target.Counter("avg-queue-len", q.MeanBacklogBytes),
				target.WideNumber("transmit-octets", q.SentOctets), target.WideNumber("transmit-pkts", q.SentPackets),
				target.WideNumber("dropped-octets", q.DroppedOctets), target.WideNumber("dropped-pkts", q.DroppedPackets)))
		}
	}
	return data, at
}

func renderProbes(peers []stamp.Stats) []target.Container {
	var data []target.Container
	for _, s := range peers {
		address := s.Peer.Address.Addr().WithZone("").String()
		leaves := []target.Leaf{
			target.Text("address", address), target.Number("dscp", uint64(s.Peer.DSCP)),
			target.Number("packet-bytes", uint64(s.Peer.PacketBytes)), target.Bool("synchronized", s.Synchronized),
			target.WideNumber("sent-pkts", s.Sent), target.WideNumber("lost-pkts", s.Lost), target.WideNumber("answered-pkts", s.Answered),
			target.WideNumber("delay-sum", s.DelaySum), target.WideNumber("delay-square-sum", s.DelaySquareSum),
			target.WideNumber("round-trip-sum", s.RoundTripSum),
		}
		if s.RecentSent > 0 {
			leaves = append(leaves, target.WideNumber("loss-ppm", s.LossPPM))
		}
		if s.RecentAnswered > 0 {
			gauge := func(name string, d time.Duration) target.Leaf { return target.WideNumber(name, uint64(max(0, d))) }
			leaves = append(leaves, gauge("mean-delay", s.MeanDelay), gauge("jitter", s.Jitter), gauge("round-trip", s.RoundTrip))
		}
		data = append(data, container(probesPath.Entry("probe", "address", address, "dscp", strconv.Itoa(int(s.Peer.DSCP))).To("state"), leaves...))
	}
	return data
}

func (p Probes) senderConfig() stamp.SenderConfig {
	config := stamp.SenderConfig{Source: p.Listen.Addr(), Interval: time.Duration(p.Interval), Synchronized: p.Synchronized}
	for _, peer := range p.Peers {
		config.Peers = append(config.Peers, stamp.Peer{Address: peer.Address, DSCP: uint8(peer.DSCP), PacketBytes: peer.PacketBytes})
	}
	return config
}
