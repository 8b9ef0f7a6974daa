// Package steered draws networks as a plan for latency leaves them, for the predictor to learn from. Their flows
// are split over paths that meet again, many links are nearly full, and the queues' weights are uneven.
package steered

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

// MaxNodes keeps the plan for one sample to a few seconds.
const MaxNodes = 40

// Sample draws one of many networks for a seed, with on/off traffic or else with TCP, and plans for it.
// The queueing formula judges the plan, so the samples do not depend on the model that will learn from them.
func Sample(ctx context.Context, spec synth.Spec, seed uint64, index int) (*twin.Snapshot, error) {
	// The stream differs from the one that draws the network.
	random := rand.New(rand.NewPCG(seed, ^uint64(index)))
	var s *twin.Snapshot
	if spec.TCP {
		s = policy.SteerWaypoints.Assumed(synth.TCPBackbone(seed, index, spec.MinNodes, spec.MaxNodes))
	} else {
		s = policy.SteerWaypoints.Assumed(synth.Bursty(seed, index, spec.MinNodes, spec.MaxNodes))
		balanced, err := planned(ctx, s, policy.Balance)
		if err != nil {
			return nil, err
		}
		const lowestPeak, highestPeak = 0.7, 1.2
		peak, _ := balanced.Loads().Peak(balanced)
		scale(s, (lowestPeak+(highestPeak-lowestPeak)*random.Float64())/peak)
	}
	s, err := planned(ctx, s, policy.Latency)
	if err != nil {
		return nil, err
	}
	if random.IntN(2) == 0 {
		unsettle(s, random)
	}
	return s, nil
}

func planned(ctx context.Context, s *twin.Snapshot, objective policy.Objective) (*twin.Snapshot, error) {
	model, err := policy.Shipped()
	if err != nil {
		return nil, err
	}
	options := policy.DefaultOptions()
	options.Objective, options.TargetUtilization = objective, 0
	plan, err := policy.NewPlanner(model, predictor.NewFormula(), options).Plan(ctx, s)
	if err != nil {
		return nil, err
	}
	return plan.Apply(s), nil
}

func scale(s *twin.Snapshot, by float64) {
	for i := range s.Flows {
		s.Flows[i].Rate *= twin.BitsPerSecond(by)
	}
}

// unsettle moves the rates and the queues' weights a little, since a search must also judge the plans that it turns down.
func unsettle(s *twin.Snapshot, random *rand.Rand) {
	const ofRates, ofWeights = 0.15, 0.5
	for i := range s.Flows {
		s.Flows[i].Rate *= twin.BitsPerSecond(math.Exp(ofRates * random.NormFloat64()))
	}
	for l := range s.Links {
		queues := slices.Clone(s.Links[l].Queues)
		for i := range queues {
			queues[i].Weight *= math.Exp(ofWeights * random.NormFloat64())
		}
		s.Links[l].Queues = queues
	}
}
