package policy

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/twinroute/twinroute/policy/internal/evolution"
	"github.com/twinroute/twinroute/twin"
)

var priceSettings = evolution.Settings{Noise: 0.03, Trials: 32, Rate: 0.003, Slight: 0.01}

const (
	// Laying a network out takes as long as several episodes, so some are kept, and one is replaced after so many trials.
	keptArenas, trialsInArena = 24, 48
	// routesEvery makes some episodes route hop by hop, if they have fewer than manyFlows.
	routesEvery, manyFlows = 11, 1500
)

// priceLearner trains a price actor.
type priceLearner struct {
	*evolution.Search
	objective Objective
	training  *Training
	predictor Predictor
	episodes  *int
	arenas    []*arena
	actor     priceActor
}

// arena is a network on which the same episode can be played again and again. It keeps its first forecast.
type arena struct {
	*outlook
	begin func() (walk, *pricer)
}

// newArena returns nil if there is nothing to steer.
func (l *priceLearner) newArena(s *twin.Snapshot, number int) *arena {
	// The actors learn to seek the least peak.
	options := DefaultOptions()
	options.Objective, options.TargetUtilization, options.SurviveFailures = l.objective, 0, false
	if number%routesEvery == 0 && len(s.Flows) < manyFlows || !options.anyDetours(s) {
		options.Steer = SteerRoutes
		p := newRouteProblem(s.WithDetours(nil), &options)
		if len(p.destinations) == 0 || sum(p.classRate) == 0 {
			return nil
		}
		search := newRouteSearch(p, l.predictor)
		return &arena{outlook: search.outlook, begin: func() (walk, *pricer) {
			e := newEpisode(search.outlook, search.mix())
			return e, &e.pricer
		}}
	}
	p := newDetourProblem(s.WithoutSteering(), &options, nil)
	if sum(p.rates) == 0 {
		return nil
	}
	search := newDetourSearch(p, l.predictor)
	return &arena{outlook: search.outlook, begin: func() (walk, *pricer) {
		for i := range p.pairs {
			p.pairs[i].courses = p.pairs[i].courses[:1]
		}
		w, pricer := search.startEpisode(0, false)
		// A later pass takes the smaller steps.
		if number%4 == 0 {
			pricer.lastStep += laterFirstStep
		}
		return w, pricer
	}}
}

// play returns the fall in cost at an episode's best step and over its second half, as shares of what there was to remove.
func (a *arena) play(act func(priceState) []float32) (best, late float64) {
	w, pricer := a.begin()
	start := a.costPartsOf(w.linkLoads(), peakNorm)
	var costs, drawn []float64
	for ; pricer.step < pricer.lastStep; pricer.step++ {
		drawn = pricer.take(act, w, drawn)
		if 2*pricer.step >= pricer.lastStep {
			costs = append(costs, a.costOf(w.linkLoads(), peakNorm))
		}
	}
	before, scale := a.cost(start.softPeak, start.sums), a.scale(start)
	return (before - slices.Min(costs)) / scale, (before - sum(costs)/float64(len(costs))) / scale
}

func (l *priceLearner) learn(ctx context.Context, pace float64) error {
	random := rand.New(rand.NewPCG(l.training.Seed, uint64(*l.episodes)))
	for step := range l.training.StepsInRound {
		if len(l.arenas) < keptArenas && step%4 == 0 || step%trialsInArena == 0 {
			l.addArena()
		}
		if len(l.arenas) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		a := l.arenas[random.IntN(len(l.arenas))]
		err := l.Try(random, pace, func(params []float32) float64 {
			l.actor.params = params
			best, late := a.play(l.actor.act)
			return (best + late) / 2
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *priceLearner) addArena() {
	for range maxBarren {
		a := l.newArena(l.training.Network(*l.episodes), *l.episodes)
		*l.episodes++
		if a != nil {
			l.arenas = append(l.arenas[max(0, len(l.arenas)+1-keptArenas):], a)
			return
		}
	}
}

func (l *priceLearner) validate(ctx context.Context) (float64, error) {
	l.actor.params = l.Learned()
	var total, count float64
	for i, network := range l.training.Validation {
		if a := l.newArena(network, i+1); a != nil && ctx.Err() == nil {
			best, _ := a.play(l.actor.act)
			total, count = total+best, count+1
		}
	}
	return total / max(count, 1), ctx.Err()
}
