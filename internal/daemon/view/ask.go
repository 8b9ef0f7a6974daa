package view

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/twin"
)

// Foresee is a controller's TrafficAt.
type Foresee func(s *twin.Snapshot, when time.Time) (later *twin.Snapshot, assumed string, err error)

// When says which traffic a question is about. Its zero value is the present.
type When struct {
	ToCome bool
	// Time is zero for the next cycle.
	Time time.Time
}

// Basis says which twin an answer comes from, so that its reader can tell when it has grown old.
type Basis struct {
	Cycle int       `json:"cycle"`
	Seen  time.Time `json:"seen"`
}

// Coming is the twin with the traffic of a time to come.
type Coming struct {
	// Assumed is a sentence on how that was forecast.
	Assumed string `json:"assumed"`
	// Snapshot is a network file.
	Snapshot json.RawMessage `json:"snapshot"`
}

// Answer is a what-if on the twin.
type Answer struct {
	Basis
	whatif.Answer
	// ChangeCount includes the changes that Shorten leaves out.
	ChangeCount int `json:"change_count"`
}

// Ranking is the twin's single failures.
type Ranking struct {
	Basis
	whatif.Ranking
}

// Hours says when some work would be safe in the coming day.
type Hours struct {
	Basis
	safeHours
}

// safeHours is a name under which that type does not hide its own field Hours.
type safeHours = whatif.Hours

// Coming returns the latest twin with the traffic of a time to come.
func (b *Board) Coming(ctx context.Context, when time.Time) (*Coming, error) {
	return inTurn(ctx, b, When{ToCome: true, Time: when}, func(q subject) (*Coming, error) {
		file, err := twin.Encode("snapshot.json", q.network)
		return &Coming{Assumed: q.assumed[0], Snapshot: file}, err
	})
}

// ForecastFor is Forecast for any time.
func (b *Board) ForecastFor(ctx context.Context, when When) (s *twin.Snapshot, forecast *twin.Forecast, err error) {
	if !when.ToCome {
		return b.Forecast()
	}
	forecast, err = inTurn(ctx, b, when, func(q subject) (*twin.Forecast, error) {
		s = q.network
		return q.asker.Predictor.Predict(s)
	})
	return s, forecast, err
}

// Ask forecasts a scenario on the latest twin.
func (b *Board) Ask(ctx context.Context, when When, scenario whatif.Scenario) (*Answer, error) {
	return inTurn(ctx, b, when, func(q subject) (*Answer, error) {
		answer, err := q.asker.Ask(ctx, q.network, scenario)
		if err != nil {
			return nil, err
		}
		answer.Warnings = append(answer.Warnings, q.assumed...)
		return &Answer{q.Basis, *answer, len(answer.Changes)}, nil
	})
}

// Rank orders the latest twin's single failures by harm, with a scenario in force.
func (b *Board) Rank(ctx context.Context, when When, scenario whatif.Scenario) (*Ranking, error) {
	return inTurn(ctx, b, when, func(q subject) (*Ranking, error) {
		ranking, err := q.asker.RankDuring(ctx, q.network, scenario, nil)
		if err != nil {
			return nil, err
		}
		ranking.Warnings = append(ranking.Warnings, q.assumed...)
		return &Ranking{q.Basis, *ranking}, nil
	})
}

// SafeHours tries a scenario on the traffic that the controller expects in each hour of the coming day. A target of 0 is the config's.
func (b *Board) SafeHours(ctx context.Context, scenario whatif.Scenario, safety whatif.Safety) (*Hours, error) {
	return inTurn(ctx, b, When{}, func(q subject) (*Hours, error) {
		// A config's target of 0 asks a plan for the least peak, and bounds nothing.
		safety.Target = cmp.Or(safety.Target, q.asker.Target, 1)
		at := func(when time.Time) (*twin.Snapshot, error) {
			later, _, err := b.Foresee(q.network, when)
			return later, err
		}
		hours, err := q.asker.SafeHoursAhead(ctx, q.network, at, scenario, safety)
		if err != nil {
			return nil, err
		}
		return &Hours{q.Basis, *hours}, nil
	})
}

// subject is what a question is put to.
type subject struct {
	Basis
	asker   whatif.Asker
	network *twin.Snapshot
	// assumed has a sentence on how the traffic was forecast, for a time to come.
	assumed []string
}

// inTurn takes one question at a time.
func inTurn[T any](ctx context.Context, b *Board, when When, question func(subject) (*T, error)) (*T, error) {
	if err := take(ctx, b.asking); err != nil {
		return nil, err
	}
	defer func() { <-b.asking }()
	q, err := b.subject(when)
	if err != nil {
		return nil, err
	}
	return question(q)
}

// take waits for a turn. Receiving from the channel gives it up.
func take(ctx context.Context, turn chan<- struct{}) error {
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Board) subject(when When) (q subject, _ error) {
	f, err := b.Latest()
	if err != nil {
		return q, err
	}
	q = subject{Basis: Basis{f.cycle, f.seen}, network: f.snapshot()}
	if when.ToCome {
		later, sentence, err := b.Foresee(q.network, when.Time)
		if err != nil {
			return q, err
		}
		q.network, q.assumed = later.WithPinned(f.observation.Unsteered), []string{sentence}
	}
	q.asker, err = b.newAsker()
	if err != nil {
		return q, fmt.Errorf("loading the models: %w", err)
	}
	q.asker.Unsteered = f.observation.Unsteered
	return q, nil
}
