package view

import (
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

// Coming is the twin with the traffic of a time to come.
type Coming struct {
	// Assumed is a sentence on how that was forecast.
	Assumed string `json:"assumed"`
	// Snapshot is a network file.
	Snapshot json.RawMessage `json:"snapshot"`
}

// Coming returns the latest twin with the traffic of a time to come.
func (b *Board) Coming(ctx context.Context, when time.Time) (*Coming, error) {
	var coming Coming
	assumed, err := b.ask(ctx, When{ToCome: true, Time: when}, func(_ whatif.Asker, s *twin.Snapshot) (err error) {
		coming.Snapshot, err = twin.Encode("snapshot.json", s)
		return err
	})
	if err != nil {
		return nil, err
	}
	coming.Assumed = assumed[0]
	return &coming, nil
}

// ForecastFor is Forecast for any time.
func (b *Board) ForecastFor(ctx context.Context, when When) (s *twin.Snapshot, forecast *twin.Forecast, err error) {
	if !when.ToCome {
		return b.Forecast()
	}
	_, err = b.ask(ctx, when, func(a whatif.Asker, later *twin.Snapshot) (err error) {
		s = later
		forecast, err = a.Predictor.Predict(later)
		return err
	})
	return s, forecast, err
}

// Ask forecasts a scenario on the latest twin.
func (b *Board) Ask(ctx context.Context, when When, scenario whatif.Scenario) (answer *whatif.Answer, _ error) {
	assumed, err := b.ask(ctx, when, func(a whatif.Asker, s *twin.Snapshot) (err error) {
		answer, err = a.Ask(ctx, s, scenario)
		return err
	})
	if err != nil {
		return nil, err
	}
	answer.Warnings = append(answer.Warnings, assumed...)
	return answer, nil
}

// Rank orders the latest twin's single failures by harm, with a scenario in force.
func (b *Board) Rank(ctx context.Context, when When, scenario whatif.Scenario) (ranking *whatif.Ranking, _ error) {
	assumed, err := b.ask(ctx, when, func(a whatif.Asker, s *twin.Snapshot) (err error) {
		ranking, err = a.RankDuring(ctx, s, scenario, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	ranking.Warnings = append(ranking.Warnings, assumed...)
	return ranking, nil
}

// ask takes one question at a time. For a time to come, it returns a sentence on what was assumed.
func (b *Board) ask(ctx context.Context, when When, question func(whatif.Asker, *twin.Snapshot) error) (assumed []string, _ error) {
	select {
	case b.asking <- struct{}{}:
		defer func() { <-b.asking }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	f, err := b.Latest()
	if err != nil {
		return nil, err
	}
	s := f.snapshot()
	if when.ToCome {
		later, sentence, err := b.Foresee(s, when.Time)
		if err != nil {
			return nil, err
		}
		s, assumed = later.WithPinned(f.observation.Unsteered), []string{sentence}
	}
	asker, err := b.newAsker()
	if err != nil {
		return nil, fmt.Errorf("loading the models: %w", err)
	}
	asker.Unsteered = f.observation.Unsteered
	return assumed, question(asker, s)
}
