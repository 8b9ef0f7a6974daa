package policy

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/policy/internal/td3"
	"github.com/twinroute/twinroute/twin"
)

var queueSettings = td3.Settings{Discount: 0.5, BatchRows: 400, Noise: 0.4, Pull: 0.003, ActorRate: 1.5e-3, CriticRate: 2e-3}

// queueLearner trains the queue actor.
type queueLearner struct {
	*td3.Agent
	training  *Training
	predictor Predictor
	episodes  *int
	// updates counts those of this process, whose replay buffer began empty.
	updates int
}

const (
	// firstExperience is how many transitions come before any update, and criticLead how many updates before the actor's.
	firstExperience, criticLead = 500, 500
	// A trained actor meets new critics, which would undo its training at first. So it waits longer, and moves more slowly.
	tuningLead, tuningPace = 2000, 0.15
	// maxBarren is how many networks in a row may have nothing for an actor to do.
	maxBarren = 50
)

// begin returns a search on a network, or nil if it has no port to tune.
func (l *queueLearner) begin(s *twin.Snapshot, number int) *routeSearch {
	options := DefaultOptions()
	options.Steer, options.TargetUtilization, options.SurviveFailures = SteerRoutes, 0, false
	options.Objective = Objective(number % 2)
	p := newRouteProblem(s.WithDetours(nil), &options)
	if len(p.destinations) == 0 || sum(p.classRate) == 0 {
		return nil
	}
	if search := newRouteSearch(p, l.predictor); len(search.tuner.ports) > 0 {
		return search
	}
	return nil
}

// learn takes a round's steps, with an update after each.
func (l *queueLearner) learn(ctx context.Context, pace float64) error {
	for steps, barren := 0, 0; steps < l.training.StepsInRound && barren < maxBarren; *l.episodes++ {
		s := l.begin(l.training.Network(*l.episodes), *l.episodes)
		if s == nil {
			barren++
			continue
		}
		random := rand.New(rand.NewPCG(l.training.Seed, uint64(*l.episodes)))
		taken := l.play(s, random)
		if err := l.update(ctx, taken, pace); err != nil {
			return err
		}
		steps, barren = steps+taken, 0
	}
	return nil
}

func (l *queueLearner) update(ctx context.Context, times int, pace float64) error {
	for range times {
		if ctx.Err() != nil || l.Remembered() < firstExperience {
			return ctx.Err()
		}
		actorPace, lead := pace, criticLead
		if l.training.From != nil {
			actorPace, lead = tuningPace*pace, tuningLead
		}
		l.updates++
		if l.updates < lead {
			actorPace = 0
		}
		if err := l.Update(pace, actorPace); err != nil {
			return err
		}
	}
	return nil
}

func copyOf(m nn.Matrix) nn.Matrix {
	return nn.Matrix{Data: slices.Clone(m.Data), Rows: m.Rows, Cols: m.Cols}
}

// play explores for one episode on the installed routes. A port's weights
// act on that port, so each has a reward of its own.
func (l *queueLearner) play(s *routeSearch, random *rand.Rand) (steps int) {
	t := s.tuner
	if random.IntN(2) == 0 {
		scrambled := make([]float32, len(t.lastAction))
		for i := range scrambled {
			scrambled[i] = float32(random.NormFloat64())
		}
		t.act(scrambled)
		clear(t.lastAction)
		t.reforecast()
	}
	meanDelay := s.meter.total.delay
	state, costs := copyOf(t.observe(s.loads)), t.costs(s.loads, meanDelay)
	for step := range queueSteps {
		experience, start := make([]td3.Experience, len(t.ports)), make([][]float64, len(t.ports))
		for i, p := range t.ports {
			experience[i].State, start[i] = state.Slice(p.firstRow, len(p.queues)), t.weightsOf(p)
		}
		before := costs
		for mirror, actions := range l.Explore(state) {
			for i, p := range t.ports {
				t.setWeights(p, start[i])
			}
			t.act(actions)
			t.reforecast()
			state, costs = copyOf(t.observe(s.loads)), t.costs(s.loads, meanDelay)
			for i, p := range t.ports {
				floor := 1e-9 + 0.1*t.miss*sum(ofLink(s.loads, p.link, t.classes))/t.total
				experience[i].Steps[mirror] = td3.Transition{
					Action: actions[p.firstRow:][:len(p.queues)], Next: state.Slice(p.firstRow, len(p.queues)),
					Reward: float32(2 * math.Log((before[i]+floor)/(costs[i]+floor))), Done: step == queueSteps-1,
				}
			}
		}
		for i, p := range t.ports {
			// Weights do next to nothing on a quiet link, and there are many of those.
			if utilization := t.forecast.Links[p.link].Utilization; random.Float64() < 3*utilization*utilization {
				l.Remember(experience[i])
			}
		}
	}
	// Each forecast brings many transitions, so it is worth several updates.
	return 6 * queueSteps
}

// validate returns the learned actor's mean gain, without exploration.
func (l *queueLearner) validate(ctx context.Context) (float64, error) {
	actor := td3.Actor{Shape: queuesShape, Params: l.Learned()}
	var total, count float64
	for i, network := range l.training.Validation {
		if s := l.begin(network, i); s != nil {
			scale := s.outlook.scale(s.outlook.costPartsOf(s.loads, peakNorm))
			total, count = total+sum(s.tuner.tune(actor.Act, s.mix(), 0))/scale, count+1
		}
	}
	return total / max(count, 1), ctx.Err()
}
