package view

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/capacity"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

// slowPlanner takes a second to find nothing, and counts its plans.
type slowPlanner struct{ plans *int }

func (p slowPlanner) Plan(context.Context, *twin.Snapshot) (*twin.Plan, error) {
	*p.plans++
	time.Sleep(time.Second)
	return new(twin.Plan), nil
}

func slowBoard(s *twin.Snapshot, plans *int) *Board {
	board := NewBoard(func() (whatif.Asker, error) {
		plannerFor := func(float64, bool) (whatif.Planner, error) { return slowPlanner{plans}, nil }
		return whatif.Asker{Predictor: predictor.NewFormula(), PlannerFor: plannerFor, Target: 0.7}, nil
	})
	board.Show(cycleOf(s), nil)
	return board
}

var held = capacity.Question{Steering: capacity.Hold, Search: capacity.FullSearch}

func TestAStudyRestsBetweenPlansAndLetsQuestionsBy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plans, start := 0, time.Now()
		board := slowBoard(labtest.Square(), &plans)
		studies := NewStudies(board)
		var ranked time.Duration
		var asking sync.WaitGroup
		asking.Go(func() {
			time.Sleep(time.Second / 2)
			must(board.Rank(t.Context(), When{}, whatif.Scenario{}))
			must(studies.Capacity(t.Context(), When{}, capacity.Question{Steering: capacity.Hold, Search: capacity.NoSearch}))
			ranked = time.Since(start)
		})
		study := must(studies.Capacity(t.Context(), When{}, held))
		asking.Wait()
		if took := time.Since(start); plans < 3 || took != time.Duration(2*plans-1)*time.Second || ranked != time.Second {
			t.Errorf("%d plans took %v, and the questions that were asked during the first were answered after %v", plans, took, ranked)
		}
		if study.Target != 0.7 || study.Plans != plans || study.Links[0].WorstUtilization != 1.3 {
			t.Errorf("%+v", study)
		}
	})
}

func TestAStudyEndsWithItsRequestAndFreesItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plans := 0
		studies := NewStudies(slowBoard(labtest.Square(), &plans))
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		if _, err := studies.Capacity(ctx, When{}, held); !errors.Is(err, context.DeadlineExceeded) || plans != 1 {
			t.Errorf("%v after %d plans", err, plans)
		}
		must(studies.Capacity(t.Context(), When{}, held))
	})
}

func TestAStudyWithNoSearchMakesNoPlanAndClaimsNothingOfSteering(t *testing.T) {
	plans := 0
	question := capacity.Question{Steering: capacity.Hold, Search: capacity.NoSearch}
	study := must(NewStudies(slowBoard(labtest.Square(), &plans)).Capacity(t.Context(), When{}, question))
	const verdict = "With the IGP alone, it takes 4 Gbit/s on 4 connections"
	if plans+study.Plans > 0 || study.Complete || !strings.HasPrefix(study.Verdict[0], verdict) {
		t.Errorf("after %d plans: %+v", plans, study)
	}
}

func TestALongStudyEndsWithTheBestThatItHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plans := 0
		board := slowBoard(labtest.Square(), &plans)
		studies := NewStudies(board)
		go func() {
			// Another question takes the turn during the first plan, and keeps it.
			time.Sleep(time.Second / 2)
			board.asking <- struct{}{}
			time.Sleep(10 * time.Minute)
			<-board.asking
		}()
		study := must(studies.Capacity(t.Context(), When{}, held))
		if study.Plans != 2 || study.Complete || len(study.With.Upgrades) != 4 {
			t.Errorf("%+v", study)
		}
	})
}

func TestAStudyOfALargeNetworkIsRefused(t *testing.T) {
	plans := 0
	s := labtest.Square()
	s.Nodes = append(s.Nodes, make([]twin.Node, 150)...)
	_, err := NewStudies(slowBoard(s, &plans)).Capacity(t.Context(), When{}, held)
	if !errors.Is(err, whatif.ErrScenario) || !strings.Contains(err.Error(), "twinroute capacity") || plans > 0 {
		t.Errorf("%v after %d plans", err, plans)
	}
}
