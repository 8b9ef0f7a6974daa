package predictor

import (
	"fmt"
	"math"

	"github.com/twinroute/twinroute/internal/ml/sample"
	"github.com/twinroute/twinroute/twin"
)

// Sample is a network with what was measured for each of its flows.
type Sample = sample.Sample

// Label is what was measured for one flow. A value that was not measured is NaN.
type Label = sample.Label

// DataSet holds samples in the form that training reads. Its zero value is empty.
type DataSet struct {
	examples []*example

	tracer  tracer
	encoder encoder
}

// example is an encoded sample, with unscaled features.
type example struct {
	input
	targets   []target
	labels    []Label
	minJitter twin.Seconds
}

// maxTrainingHops bounds one sample: the backward pass keeps about 7 kB for each hop.
const maxTrainingHops = 1 << 19

// Len returns the number of samples that were kept.
func (d *DataSet) Len() int { return len(d.examples) }

// spread is a few dozen examples from all over the set.
func (d *DataSet) spread() *DataSet {
	const enough = 60
	few := new(DataSet)
	for i := 0; i < d.Len(); i += 1 + d.Len()/enough {
		few.examples = append(few.examples, d.examples[i])
	}
	return few
}

// Add encodes a sample. One with no label on a flow that has a path is left out.
func (d *DataSet) Add(s *Sample) error {
	if err := checkSample(s); err != nil {
		return err
	}
	d.tracer.trace(s.Network)
	if hops := d.tracer.paths.Hops(); hops > maxTrainingHops {
		return fmt.Errorf("%s: its paths have %d hops, and training takes at most %d in a sample", s.Name, hops, maxTrainingHops)
	}
	network, loads, paths := d.encoder.settleTCP(s.Network, &d.tracer.loads, &d.tracer.paths)
	d.encoder.formula.EveryLink = true
	d.encoder.formula.Solve(network, loads, paths)
	d.encoder.encode(network, paths)

	e := &example{labels: s.Labels, minJitter: s.MinJitter, targets: make([]target, len(s.Labels))}
	e.reset()
	e.append(&d.encoder.input)
	labelled, floor := false, rateFloor(s.Labels)
	for _, path := range e.paths {
		t := targetOf(s.Labels[path.flow], path.propagation, float64(s.DelayCeiling))
		if throughput := s.Labels[path.flow].Throughput; path.elastic && throughput > 0 {
			t[rateGoal] = goal{float32(throughput), floor, 1}
		}
		e.targets[path.flow], labelled = t, labelled || t != target{}
	}
	if labelled {
		d.examples = append(d.examples, e)
	}
	return nil
}

// rateFloor keeps a starved flow, whose rate is mostly chance, from outweighing the rest.
func rateFloor(labels []Label) (floor float32) {
	const ofMean = 0.05
	for _, label := range labels {
		floor += ofMean * float32(label.Throughput) / float32(len(labels))
	}
	return floor
}

func checkSample(s *Sample) error {
	if err := s.Network.Validate(); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	if len(s.Labels) != len(s.Network.Flows) {
		return fmt.Errorf("%s: %d labels for %d flows", s.Name, len(s.Labels), len(s.Network.Flows))
	}
	return nil
}

const (
	// lossFloor keeps the relative error of a loss near zero finite.
	lossFloor = 0.01
	// The other outputs' errors count for less than delay's, since their labels are noisier.
	jitterWeight, lossWeight = 0.4, 0.3
	// trustedPackets is how many delivered packets give a label its full weight.
	trustedPackets = 200
)

func targetOf(label Label, propagation, ceiling float64) target {
	var t target
	delay, jitter := float64(label.Delay), float64(label.Jitter)
	trust := func(packets float64) float32 {
		if label.Packets == 0 {
			return 1
		}
		return float32(min(1, packets/trustedPackets))
	}
	delivered := label.Packets
	if !math.IsNaN(label.Loss) {
		// A long run resolves a smaller loss.
		const leastFloor, drops = 0.002, 15
		floor := min(lossFloor, max(leastFloor, drops/label.Packets))
		t[lossHead] = goal{float32(label.Loss), float32(floor), lossWeight * trust(label.Packets)}
		delivered *= 1 - label.Loss
	}
	// A label that the measurement's ceiling has cut says nothing true about the network.
	if !(delay > 0) || ceiling > 0 && (delay+2*jitter > ceiling || delay > 0.98*ceiling) {
		return t
	}
	t[waitHead] = goal{float32(delay), 0, trust(delivered)}
	if jitter > 0 {
		t[jitterHead] = goal{float32(jitter), float32(0.02 * max(delay-propagation, 0)), jitterWeight * trust(delivered)}
	}
	return t
}
