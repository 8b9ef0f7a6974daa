package simulated

import (
	"context"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/packetsim"
	"github.com/twinroute/twinroute/twin"
)

// Measurement is how the packets fared in one step.
type Measurement struct {
	// Network is what was in force.
	Network *twin.Snapshot
	*packetsim.Result
	Handovers Handovers
	// carried has the flows of Network as they were simulated, at their exits.
	carried []twin.Flow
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
		measured, err := l.advance(ctx, func(now time.Time) time.Time { return now.Add(time.Since(now)) })
		if err != nil && ctx.Err() == nil {
			return err
		}
		if err == nil && measured.Handovers.Ended > 0 {
			l.options.Log.Info("links ended", "links", measured.Handovers.Ended, "carrying", measured.Handovers.Caught.String())
		}
	}
}

func (l *Lab) advance(ctx context.Context, next func(time.Time) time.Time) (*Measurement, error) {
	l.mu.Lock()
	after := next(l.now)
	handovers := l.follow(after)
	network, measured, seed := l.network, l.measured, l.options.Seed+l.runs
	l.mu.Unlock()

	// An unchanged network keeps its last simulation, so an idle lab costs next to nothing.
	if measured == nil || measured.Network != network {
		flowing := carried(network)
		result, err := l.simulate(ctx, flowing, seed)
		if err != nil {
			return nil, fmt.Errorf("simulating the lab: %w", err)
		}
		measured = &Measurement{network, result, handovers, flowing.Flows}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if measured != l.measured {
		l.measured = measured
		l.runs++
	}
	before := l.now
	l.now = after
	l.count(measured, l.now.Sub(before).Seconds())
	for _, d := range l.devices {
		d.publish()
	}
	return measured, nil
}

func (l *Lab) simulate(ctx context.Context, network *twin.Snapshot, seed uint64) (*packetsim.Result, error) {
	if l.options.Fluid {
		return fluid(network), nil
	}
	return packetsim.Run(ctx, network, packetsim.Options{Packets: l.options.Packets, Seed: seed})
}
