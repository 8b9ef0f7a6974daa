package trend

import (
	"math"
	"reflect"
	"testing"
	"time"
)

func TestSteadyTrafficIsExactAndHasNoScenarios(t *testing.T) {
	s := newSeries(t)
	for range 3 * slots {
		s.see(100, 33.3, 0)
		if coming := s.coming(); !reflect.DeepEqual(coming, s.last) {
			t.Fatalf("at %v there are %d scenarios, and the flows are %+v", s.last.Time, len(coming.Scenarios), coming.Flows)
		}
	}
}

func TestNoiseIsSmoothedAndALastingSurgeFollowedAtOnce(t *testing.T) {
	const samples = 1000
	s := newSeries(t)
	var deviation, squares float64
	for range samples {
		s.see(s.noisy(100, 0.05))
		deviation += float64(s.Expected(s.last).Flows[0].RateDeviation) / mega / samples
		squares += math.Pow(s.expected(0)-100, 2) / samples
	}
	if !near(deviation, 5, 0.1) || math.Sqrt(squares) > 2.5 {
		t.Errorf("noise of 5 reads as %.2f, and %.2f of it is left", deviation, math.Sqrt(squares))
	}
	for cycle := range 5 {
		s.see(s.noisy(400, 0.01))
		if got := s.expected(0); !near(got, 400, 0.1) {
			t.Errorf("%d cycles into a surge to 400, %.0f is expected", cycle, got)
		}
	}
}

func TestARampIsNotLagged(t *testing.T) {
	s := newSeries(t)
	for rate := 100.0; rate < 300; rate *= 1.02 {
		s.see(rate)
		if got := s.expected(0); s.Cycles > 5 && got < 0.999*rate || got > 1.03*rate {
			t.Fatalf("after %.1f, on a rise of 2%% a cycle, %.1f is expected", rate, got)
		}
	}
}

func TestBurstsThatPassLeaveTheLevelAndComeTogetherInScenarios(t *testing.T) {
	s := newSeries(t)
	burst := func(now bool) float64 {
		if now {
			return s.noisy(400, 0.02)
		}
		return s.noisy(100, 0.02)
	}
	// The first two flows burst together, and the third at other times.
	for cycle := range 85 {
		s.see(burst(cycle%10 == 4), burst(cycle%10 == 4), burst(cycle%10 == 8))
	}
	if got := s.expected(0); got > 200 {
		t.Errorf("in a burst from 100 to 400, of a kind that has always passed, %.0f is expected", got)
	}
	s.see(burst(false), burst(false), burst(false))
	coming := s.coming()
	if got, often := rateOf(coming, 0), chance(coming, 0, 300); got > 150 || often < 0.05 || often > 0.15 {
		t.Errorf("%.0f is expected, with a burst in %.2f of the scenarios", got, often)
	}
	for k := range coming.Scenarios {
		first, second, third := rateIn(coming, 0, k) > 300, rateIn(coming, 1, k) > 300, rateIn(coming, 2, k) > 300
		if first != second || first && third {
			t.Errorf("in scenario %d the bursts are %v, %v and %v", k, first, second, third)
		}
	}
}

func TestAfterAGapTheLevelStartsAgainAndNoBurstIsLearned(t *testing.T) {
	s := newSeries(t)
	for range 30 {
		s.see(s.noisy(100, 0.03))
	}
	s.next = s.next.Add(6 * time.Hour)
	s.see(300)
	if coming := s.coming(); rateOf(coming, 0) != 300 || len(coming.Scenarios) == 0 || chance(coming, 0, 350) > 0 {
		t.Errorf("%.0f is expected, and %+v may be", rateOf(coming, 0), coming.Flows[0].Factors)
	}
	if s.Step > 2*step {
		t.Errorf("a cycle is now taken to last %v", s.Step)
	}
}

func TestFlowsThatComeAndGo(t *testing.T) {
	s := newSeries(t)
	for cycle := range 60 {
		sometimes := float64(absent)
		if cycle%6 == 2 {
			sometimes = 200
		}
		s.see(sometimes, s.noisy(100, 0.02))
	}
	coming := s.coming()
	if len(coming.Flows) != 2 || coming.Flows[0].To != s.last.Flows[0].To || rateOf(coming, 0) > 50 || chance(coming, 0, 150) < 0.1 {
		t.Errorf("want the silent flow last, small, and large in some scenarios: %+v", coming.Flows)
	}
	s.last = s.last.WithLinkDown(0)
	if flows := s.coming().Flows; len(flows) != 1 {
		t.Errorf("a silent flow with no way came back: %+v", flows)
	}
	s.until(9*oneDay, func(time.Duration) []float64 { return []float64{absent, 100} })
	if len(s.Flows) != 1 {
		t.Errorf("%d flows are remembered, though one has been silent for a week", len(s.Flows))
	}
}

func TestFlowsThatRepeatShareOneHistory(t *testing.T) {
	s := newSeries(t)
	halves := star(monday, 30)
	halves.Flows = append(halves.Flows, star(monday, 70).Flows...)
	s.Observe(halves)
	if expected := s.valid(s.Expected(halves)); !reflect.DeepEqual(expected.Flows, halves.Flows) || len(s.Flows) != 1 {
		t.Errorf("%+v", expected.Flows)
	}
}

func TestACloneLearnsApart(t *testing.T) {
	s := busySeries(t)
	before := s.coming()
	clone := s.Clone()
	if !reflect.DeepEqual(clone.Coming(s.last), before) {
		t.Error("the clone has another future")
	}
	for i := range 2 * slots {
		clone.Observe(star(s.next.Add(time.Duration(i)*step), 900, 1, 5, 7))
	}
	if untouched := busySeries(t); !reflect.DeepEqual(s.memory, untouched.memory) {
		t.Error("what the clone learned has changed the original")
	}
}
