package policy

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/twinroute/twinroute/policy/internal/evolution"
	"github.com/twinroute/twinroute/policy/internal/td3"
	"github.com/twinroute/twinroute/twin"
)

// Training describes a run of Train.
type Training struct {
	// Network returns the network of an episode, the same for the same number. It must be safe for concurrent use.
	Network func(episode int) *twin.Snapshot
	// Validation chooses the actors that are kept. It is never learned from.
	Validation []*twin.Snapshot
	// NewPredictor returns a predictor for one goroutine.
	NewPredictor func() Predictor
	// Rounds is the length of the run. In each, every actor takes StepsInRound steps and is then validated.
	Rounds, StepsInRound int
	Seed                 uint64
	// From, if set, is a model to fine-tune.
	From *Model
	// Only, if it is not empty, names the actors that learn: "balance", "latency" or "queues".
	Only []string
	// Checkpoint, if set, is written after every round and when the context ends.
	Checkpoint string
	// Resume goes on from Checkpoint, with an empty replay buffer.
	Resume bool
	// OnReport, if set, follows the progress.
	OnReport func(Report)
}

// Report is the state of training after a round. Round 0 is before any.
type Report struct {
	Round  int
	Actors []ActorReport
}

// ActorReport is one actor's validation.
type ActorReport struct {
	// Name is "balance", "latency" or "queues".
	Name string
	// Gain is the mean fall in cost on the validation networks, as a share of what there was to remove.
	Gain float64
	// Best says that this is the actor kept so far.
	Best bool
}

// learner trains the actor of one role.
type learner interface {
	// learn takes a round's steps. The pace scales its learning rates.
	learn(ctx context.Context, pace float64) error
	// validate returns the learned actor's mean gain, without exploration.
	validate(ctx context.Context) (float64, error)
	Learned() []float32
	Params() [][]float32
}

type trainer struct {
	Training
	progress
	start    *Model
	learners [roles]learner
	best     [roles][]float32
}

// Train learns the actors, and returns the best of each with the reports of all
// rounds. If the context ends first, it writes the checkpoint and returns the context's error.
func Train(ctx context.Context, training Training) (*Model, []Report, error) {
	t, err := newTrainer(training)
	if err != nil {
		return nil, nil, err
	}
	for len(t.Reports) <= t.Rounds {
		err := t.runRound(ctx)
		if err == nil || ctx.Err() != nil {
			err = errors.Join(err, t.saveCheckpoint())
		}
		if err != nil {
			return nil, nil, err
		}
	}
	model := &Model{header: t.start.header, actors: t.best}
	model.header.Steps += t.Rounds * t.StepsInRound
	return model, t.Reports, nil
}

func newTrainer(training Training) (*trainer, error) {
	if training.Rounds < 1 || training.StepsInRound < 1 || len(training.Validation) == 0 {
		return nil, errors.New("training needs at least one round, one step and one validation network")
	}
	t := &trainer{Training: training, start: training.From}
	if t.start == nil {
		t.start = (&Model{header: modelHeader{Seed: t.Seed}}).untrained()
	}
	var names []string
	for r := range roles {
		names, t.best[r] = append(names, r.String()), slices.Clone(t.start.actors[r])
	}
	for _, name := range t.Only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("no actor %q: use balance, latency or queues", name)
		}
	}
	for r := range queueRole {
		t.learners[r] = &priceLearner{
			Search: evolution.New(t.best[r], priceSettings), objective: Objective(r),
			training: &t.Training, predictor: t.NewPredictor(), episodes: &t.Episodes[r],
		}
	}
	t.learners[queueRole] = &queueLearner{
		Agent:    td3.NewAgent(queuesShape, t.best[queueRole], queueSettings, t.Seed+uint64(queueRole)),
		training: &t.Training, predictor: t.NewPredictor(), episodes: &t.Episodes[queueRole],
	}
	if t.Resume {
		return t, t.loadCheckpoint()
	}
	return t, nil
}

func (t *trainer) runRound(ctx context.Context) error {
	report := Report{Round: len(t.Reports), Actors: make([]ActorReport, roles)}
	// The rates fall to a tenth, so that the last rounds settle.
	pace := 0.1 + 0.9*(1+math.Cos(math.Pi*float64(report.Round-1)/float64(t.Rounds)))/2
	var group errgroup.Group
	for r, l := range t.learners {
		group.Go(func() (err error) {
			if report.Round > 0 && len(t.Only) > 0 && !slices.Contains(t.Only, role(r).String()) {
				report.Actors[r] = t.Reports[report.Round-1].Actors[r]
				return nil
			}
			if report.Round > 0 {
				if err := l.learn(ctx, pace); err != nil {
					return err
				}
			}
			report.Actors[r].Name = role(r).String()
			report.Actors[r].Gain, err = l.validate(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for r, l := range t.learners {
		actor := &report.Actors[r]
		actor.Best = !slices.ContainsFunc(t.Reports, func(earlier Report) bool { return earlier.Actors[r].Gain >= actor.Gain })
		if actor.Best {
			t.best[r] = l.Learned()
		}
	}
	t.Reports = append(t.Reports, report)
	if t.OnReport != nil {
		t.OnReport(report)
	}
	return nil
}
