package view

import (
	"context"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/capacity"
)

// Capacity is a study of the twin's capacity.
type Capacity struct {
	Basis
	capacity.Live
}

// Studies runs studies of capacity. A search for savings makes up to a thousand plans, so only one runs at a time,
// it works at most half of that time, and other questions go ahead of each plan.
type Studies struct {
	board     *Board
	searching chan struct{}
}

// NewStudies returns studies of a board's twin.
func NewStudies(b *Board) *Studies { return &Studies{b, make(chan struct{}, 1)} }

// Capacity says how much growth the latest twin has left, and what to upgrade.
func (s *Studies) Capacity(ctx context.Context, when When, question capacity.Question) (*Capacity, error) {
	if question.Search != capacity.NoSearch {
		if err := take(ctx, s.searching); err != nil {
			return nil, err
		}
		defer func() { <-s.searching }()
	}
	work := shift{turn: s.board.asking}
	if err := work.begin(ctx); err != nil {
		return nil, err
	}
	defer work.end()
	q, err := s.board.subject(when)
	if err != nil {
		return nil, err
	}
	study, err := capacity.AdviseLive(ctx, q.asker, q.network, question, func() error { return work.rest(ctx) })
	if err != nil {
		return nil, err
	}
	study.Warnings = append(study.Warnings, q.assumed...)
	return &Capacity{q.Basis, *study}, nil
}

// shift is long work that holds a turn only between its rests.
type shift struct {
	turn chan struct{}
	// began is zero while the turn is not held.
	began time.Time
}

func (s *shift) begin(ctx context.Context) error {
	if err := take(ctx, s.turn); err != nil {
		return err
	}
	s.began = time.Now()
	return nil
}

func (s *shift) end() {
	if !s.began.IsZero() {
		s.began = time.Time{}
		<-s.turn
	}
}

// rest gives up the turn for as long as it was held.
func (s *shift) rest(ctx context.Context) error {
	worked := time.Since(s.began)
	s.end()
	select {
	case <-time.After(worked):
		return s.begin(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}
