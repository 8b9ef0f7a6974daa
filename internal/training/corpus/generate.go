package corpus

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/twinroute/twinroute/internal/analysis/packetsim"
	"github.com/twinroute/twinroute/internal/ml/sample"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

// Generate draws networks and simulates them on all cores. The samples and
// their order depend only on the spec and the seed.
func Generate(ctx context.Context, spec synth.Spec, seed uint64, count int) iter.Seq2[*sample.Sample, error] {
	draw := func(_ context.Context, spec synth.Spec, seed uint64, index int) (*twin.Snapshot, error) {
		return synth.Sample(spec, seed, index), nil
	}
	return GenerateWith(ctx, draw, spec, seed, count)
}

// Draw returns one of many networks for a seed. It is called on several cores at once.
type Draw func(ctx context.Context, spec synth.Spec, seed uint64, index int) (*twin.Snapshot, error)

// GenerateWith is Generate with another way to draw the networks.
func GenerateWith(ctx context.Context, draw Draw, spec synth.Spec, seed uint64, count int) iter.Seq2[*sample.Sample, error] {
	type made struct {
		sample *sample.Sample
		err    error
	}
	return func(yield func(*sample.Sample, error) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		// Twice as many as there are cores run at once, so that a slow sample idles none.
		var pending []chan made
		for next := 0; next < count || len(pending) > 0; pending = pending[1:] {
			for ; next < count && len(pending) < 2*runtime.GOMAXPROCS(0); next++ {
				index, result := next, make(chan made, 1)
				pending = append(pending, result)
				workers.Go(func() {
					network, err := draw(ctx, spec, seed, index)
					if err != nil {
						result <- made{nil, err}
						return
					}
					s, err := Label(ctx, network, packetsim.Options{Packets: spec.Packets(network), Seed: seed<<32 + uint64(index)})
					if err == nil {
						s.Name = fmt.Sprint("generated sample ", index+1)
					}
					result <- made{s, err}
				})
			}
			if m := <-pending[0]; !yield(m.sample, m.err) || m.err != nil {
				return
			}
		}
	}
}

// Label simulates a network and returns it as telemetry would show it, with
// each open-loop flow's measured rate and each queue's occupancy, beside the flows' labels.
func Label(ctx context.Context, network *twin.Snapshot, options packetsim.Options) (*sample.Sample, error) {
	result, err := packetsim.Run(ctx, network, options)
	if err != nil {
		return nil, err
	}
	seen := *network
	seen.Flows, seen.Links = slices.Clone(network.Flows), slices.Clone(network.Links)
	s := &sample.Sample{Network: &seen}
	for i, count := range result.FlowCounts {
		label, flow := sample.Unlabelled(), result.Flows[i]
		if count.Sent > 0 {
			label.Loss, label.Packets = flow.Loss, float64(count.Sent)
		}
		// What TCP sends is the answer, and so cannot be part of the question.
		if network.Flows[i].IsTCP() {
			label.Throughput = flow.Throughput
		} else if count.Sent > 0 {
			seen.Flows[i].Rate = twin.BitsPerSecond(count.SentBytes.Bits() / float64(result.Window))
		}
		if flow.Delivered {
			label.Delay, label.Jitter = flow.Delay, flow.Jitter
		}
		if isUnsettled(&network.Flows[i], count, flow.Throughput) {
			label = sample.Unlabelled()
		}
		s.Labels = append(s.Labels, label)
	}
	for l := range seen.Links {
		seen.Links[l].Queues = slices.Clone(seen.Links[l].Queues)
		for i, count := range result.QueueCounts[l] {
			seen.Links[l].Queues[i].Occupancy = new(count.Occupancy)
		}
	}
	return s, nil
}

// isUnsettled says that long-lived connections were still speeding up when the run ended, so their figures are of no steady state.
func isUnsettled(flow *twin.Flow, count packetsim.FlowCount, throughput twin.BitsPerSecond) bool {
	const losses, nearlyAll = 2, 0.9
	return count.Sent-count.Delivered < losses*flow.Connections && throughput < nearlyAll*flow.Rate
}
