package lab

import (
	"context"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/internal/sim"
	"github.com/twinroute/twinroute/twin"
)

// Measurement is how the packets fared in one step.
type Measurement struct {
	// Network is what was in force.
	Network *twin.Snapshot
	*sim.Result
}

// Advance moves the clock one step, however long that takes in real time.
func (l *Lab) Advance(ctx context.Context) (*Measurement, error) {
	return l.advance(ctx, func(now time.Time) time.Time { return now.Add(l.options.Step) })
}

// Run moves the clock with real time until the context ends. Nothing else may move it meanwhile.
func (l *Lab) Run(ctx context.Context) error {
	ticker := time.NewTicker(l.options.Step)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		// Adding a monotonic interval keeps timestamps rising when the wall clock is set back.
		_, err := l.advance(ctx, func(now time.Time) time.Time { return now.Add(time.Since(now)) })
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
}

func (l *Lab) advance(ctx context.Context, next func(time.Time) time.Time) (*Measurement, error) {
	l.mu.Lock()
	network, measured, seed := l.network, l.measured, l.options.Seed+l.runs
	l.mu.Unlock()

	// An unchanged network keeps its last simulation, so an idle lab costs next to nothing.
	if measured == nil || measured.Network != network {
		result, err := sim.Run(ctx, network, sim.Options{Packets: l.options.Packets, Seed: seed})
		if err != nil {
			return nil, fmt.Errorf("simulating the lab: %w", err)
		}
		measured = &Measurement{network, result}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if measured != l.measured {
		l.measured = measured
		l.runs++
	}
	before := l.now
	l.now = next(before)
	l.count(measured, l.now.Sub(before).Seconds())
	for _, d := range l.devices {
		d.publish()
	}
	return measured, nil
}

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

// count stretches a short simulation over a step. What is offered is counted
// exactly, and the queues' counts are scaled to match it.
func (l *Lab) count(m *Measurement, seconds float64) {
	var offered, simulated twin.Bytes
	for i := range m.Network.Flows {
		flow := &m.Network.Flows[i]
		octets := twin.Bytes(flow.Rate / 8)
		l.devices[flow.From].offered[ruleIndex(m.Network, flow.To, flow.Class)].add(octets, flow.PacketRate(), seconds)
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

func ruleIndex(network *twin.Snapshot, to twin.NodeID, class twin.ClassID) int {
	return int(to)*len(network.Classes) + int(class)
}
