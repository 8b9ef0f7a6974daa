package shaper

import (
	"errors"
	"math/rand/v2"
	"time"
)

const meanSampleGap = 100 * time.Millisecond

func (s *Shaper) sampleUntilClosed() {
	for {
		// Uneven gaps, so that periodic traffic cannot hide between samples.
		select {
		case <-s.stop:
			return
		case <-time.After(meanSampleGap/2 + rand.N(meanSampleGap)):
		}
		s.mu.Lock()
		_ = s.sample() // Stats reports a fault that lasts.
		s.mu.Unlock()
	}
}

func (s *Shaper) sample() error {
	if s.tree == nil {
		return errClosed
	}
	classes, err := s.tree.kernel.ClassList(s.tree.link, classID(0))
	if err != nil {
		return err
	}
	readings := make([]reading, len(s.meter))
	found := 0
	for _, class := range classes {
		attrs := class.Attrs()
		if !s.tree.leaves[attrs.Handle] || attrs.Statistics == nil {
			continue
		}
		found++
		r := &readings[queueOf(attrs.Handle)+1]
		r.octets += attrs.Statistics.Basic.Bytes
		r.packets += attrs.Statistics.Basic.Packets
		r.drops += attrs.Statistics.Queue.Drops
		r.waitingPackets += attrs.Statistics.Queue.Qlen
		r.waitingBytes += attrs.Statistics.Queue.Backlog
	}
	if found != len(s.tree.leaves) {
		return errors.New("they were removed, or the interface was")
	}
	for i, r := range readings {
		s.meter[i].add(r)
	}
	return nil
}

// A reading is the kernel's view of one queue. Its 32-bit counters wrap.
type reading struct {
	octets                       uint64
	packets, drops               uint32
	waitingPackets, waitingBytes uint32
}

// A meter holds the control queue's totals, then those of the port's queues.
type meter []queueMeter

type queueMeter struct {
	last       reading
	totals     QueueStats
	meanSize   float64
	backlogSum float64
	samples    int
}

func newMeter(port Port) meter { return make(meter, 1+len(port.Queues)) }

func (m *queueMeter) add(now reading) {
	packets, drops := now.packets-m.last.packets, now.drops-m.last.drops
	if packets > 0 {
		m.meanSize = float64(now.octets-m.last.octets) / float64(packets)
	} else if now.waitingPackets > 0 { // a starved queue sends nothing
		m.meanSize = float64(now.waitingBytes) / float64(now.waitingPackets)
	}
	m.totals.SentOctets = now.octets
	m.totals.SentPackets += uint64(packets)
	m.totals.DroppedPackets += uint64(drops)
	m.totals.DroppedOctets += uint64(float64(drops)*m.meanSize + 0.5)
	m.backlogSum += float64(now.waitingBytes)
	m.samples++
	m.last = now
}

// report starts a new period for the mean backlog. It follows a sample.
func (m meter) report() Stats {
	all := make([]QueueStats, len(m))
	for i := range m {
		all[i] = m[i].totals
		all[i].MeanBacklogBytes = m[i].backlogSum / float64(m[i].samples)
		m[i].backlogSum, m[i].samples = 0, 0
	}
	return Stats{Control: all[0], Queues: all[1:]}
}
