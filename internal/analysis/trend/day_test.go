package trend

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"
)

const backupAt = 2 * time.Hour

// withBackup has one flow rise from 50 to 500 for an hour, on some nights, beside two that only waver.
func (s *series) withBackup(nights func(day int) bool) func(time.Duration) []float64 {
	return func(since time.Duration) []float64 {
		rate := 50.0
		if (since%oneDay).Truncate(time.Hour) == backupAt && nights(int(since/oneDay)) {
			rate = 500
		}
		return []float64{s.noisy(rate, 0.02), s.noisy(300, 0.02), s.noisy(200, 0.02)}
	}
}

func TestANightlyPeakIsInScenariosBeforeItComes(t *testing.T) {
	s := newSeries(t)
	rates := s.withBackup(func(int) bool { return true })
	s.until(3*oneDay-3*time.Hour, rates)
	if early := s.coming(); rateOf(early, 0) > 60 || chance(early, 0, 520) > 0 {
		t.Errorf("five hours ahead, %.0f is expected", rateOf(early, 0))
	}
	s.until(3*oneDay+backupAt, rates)
	coming := s.coming()
	ahead := 0.0
	for k, scenario := range coming.Scenarios {
		if scenario.Lead > 0 && rateIn(coming, 0, k) > 400 {
			ahead += scenario.Weight
		}
	}
	if rateOf(coming, 0) > 60 || ahead < 0.25 || chance(coming, 1, 400) > 0 {
		t.Errorf("just before the peak, %.0f is expected and it has a weight of %.2f", rateOf(coming, 0), ahead)
	}
}

func TestABurstOfOneNightFades(t *testing.T) {
	s := newSeries(t)
	rates := s.withBackup(func(day int) bool { return day == 0 })
	s.until(2*oneDay+backupAt, rates)
	if weight := chance(s.coming(), 0, 100); weight > 0.02 {
		t.Errorf("after a night without it, the burst still has a weight of %.2f", weight)
	}
}

func TestGrowthIsFoundButNotInAWeekWithAWeekend(t *testing.T) {
	growing := newSeries(t)
	growing.until(7*oneDay, func(since time.Duration) []float64 {
		return []float64{growing.noisy(100*wave(since)*math.Pow(1.02, since.Hours()/24), 0.05)}
	})
	if got := growing.DailyGrowth(); !near(got, 0.02, 0.15) {
		t.Errorf("a growth of 2%% a day reads as %.4f", got)
	}
	for first := range 7 {
		week := newSeries(t)
		week.until(7*oneDay+step, func(since time.Duration) []float64 {
			rate := 100 * wave(since)
			if (int(since/oneDay)+first)%7 >= 5 {
				rate *= 0.7
			}
			return []float64{week.noisy(rate, 0.05)}
		})
		if got := week.DailyGrowth(); got != 0 {
			t.Errorf("a week from its day %d grows by %.4f a day", first, got)
		}
	}
}

func TestAtIsWithinAFewPercentOfADailyCycleThatGrows(t *testing.T) {
	const worstError, meanError = 0.1, 0.03
	truth := func(since time.Duration) []float64 {
		grown := math.Pow(1.01, since.Hours()/24)
		return []float64{100 * grown * wave(since), 200 * grown * wave(since+6*time.Hour)}
	}
	s := newSeries(t)
	s.until(7*oneDay, func(since time.Duration) []float64 {
		return []float64{s.noisy(truth(since)[0], 0.05), s.noisy(truth(since)[1], 0.05)}
	})
	var errs []float64
	for since := 7 * oneDay; since < 21*oneDay; since += 5 * time.Hour {
		later := s.at(since)
		for flow, want := range truth(since) {
			errs = append(errs, math.Abs(rateOf(later, flow)/want-1))
			if errs[len(errs)-1] > worstError || len(later.Scenarios) == 0 {
				t.Errorf("after %v, flow %d is forecast at %.0f and is %.0f", since, flow, rateOf(later, flow), want)
			}
		}
	}
	mean := sum(errs) / float64(len(errs))
	if mean > meanError {
		t.Errorf("the mean error is %.3f", mean)
	}
	_, assumed, err := s.Forecast(s.last, monday.Add(10*oneDay))
	if err != nil || !strings.Contains(assumed, "grows by") {
		t.Errorf("%q, %v", assumed, err)
	}
	t.Logf("the mean error is %.3f; %s", mean, assumed)
}

func TestATimeThatCannotBeForecastSaysWhy(t *testing.T) {
	s := newSeries(t)
	refuses := func(when time.Time, why string) {
		t.Helper()
		_, _, err := s.Forecast(star(monday, 1), when)
		if !errors.Is(err, ErrUnknown) || !strings.Contains(err.Error(), why) {
			t.Errorf("want %q, not %v", why, err)
		}
	}
	refuses(monday, "no traffic with a time")
	refuses(time.Time{}, "no traffic with a time")
	s.until(3*time.Hour, func(time.Duration) []float64 { return []float64{100} })
	refuses(monday.Add(time.Hour), "is not to come")
	refuses(monday.Add(12*time.Hour), "says nothing of 12:00 UTC")
	refuses(monday.Add(30*oneDay), "too far ahead")
	if soon := s.at(3*time.Hour + step); rateOf(soon, 0) != 100 {
		t.Errorf("within the hour, %v is forecast", rateOf(soon, 0))
	}
}
