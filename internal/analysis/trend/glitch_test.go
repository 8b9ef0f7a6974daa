package trend

import (
	"math"
	"testing"
	"time"
)

func TestAnAbsurdRateIsNotLearnedUnlessItLasts(t *testing.T) {
	for _, at := range []time.Duration{0, oneDay + 5*time.Hour, 2*oneDay - step} {
		s := newSeries(t)
		s.until(2*oneDay, func(since time.Duration) []float64 {
			if since == at {
				return []float64{4e6, s.noisy(200, 0.02)}
			}
			return []float64{s.noisy(100, 0.02), s.noisy(200, 0.02)}
		})
		if later := s.at(3*oneDay + at); !near(rateOf(later, 0), 100, 0.1) || chance(s.coming(), 0, 150) > 0 {
			t.Errorf("after a glitch at %v, %.0f is forecast for that time of day, and %.0f next", at, rateOf(later, 0), s.expected(0))
		}
		for range 4 {
			s.see(9000, 200)
		}
		if at > 0 && !near(s.expected(0), 9000, 0.1) {
			t.Errorf("in an overload that lasts, %.0f is expected", s.expected(0))
		}
	}
}

func TestYesterdaysOutageIsNoRiseToday(t *testing.T) {
	const outage = 10 * time.Hour
	s := newSeries(t)
	s.until(oneDay+outage+step, func(since time.Duration) []float64 {
		if since.Truncate(time.Hour) == outage {
			return []float64{1, 2}
		}
		return []float64{s.noisy(100, 0.02), s.noisy(200, 0.02)}
	})
	if weight := chance(s.coming(), 0, 150); weight > 0 {
		t.Errorf("a rise from 100 to over 150 has a weight of %.2f", weight)
	}
}

func TestANewFlowIsNotThinnedByTheDaysBeforeIt(t *testing.T) {
	for _, age := range []time.Duration{3 * time.Hour, oneDay + step, 2 * oneDay} {
		s := newSeries(t)
		s.until(6*oneDay, func(since time.Duration) []float64 {
			if since < 6*oneDay-age {
				return []float64{absent, s.noisy(200, 0.02)}
			}
			return []float64{s.noisy(300*wave(since), 0.02), s.noisy(200, 0.02)}
		})
		for _, hour := range []time.Duration{12, 18, 22} {
			want := 300 * wave(hour*time.Hour)
			if 24*time.Hour-hour*time.Hour > age {
				// It has not been seen at that hour, so it stays as it is.
				want = 300
			}
			if got := rateOf(s.at(7*oneDay+hour*time.Hour), 0); !near(got, want, 0.15) {
				t.Errorf("%v after a flow began, %.0f is forecast for it, not %.0f", age, got, want)
			}
		}
	}
}

func TestAWrongClockDoesNotSpoilTheDaysAfterIt(t *testing.T) {
	for _, wrong := range []time.Time{time.Unix(60, 0), monday.Add(200 * oneDay)} {
		s := newSeries(t)
		rates := func(since time.Duration) []float64 { return []float64{100 * math.Pow(1.02, since.Hours()/24)} }
		s.until(oneDay, rates)
		s.Observe(star(wrong, 100))
		s.until(5*oneDay, rates)
		if got, want := rateOf(s.at(10*oneDay), 0), rates(10 * oneDay)[0]; !near(got, want, 0.02) {
			t.Errorf("after a sample of %v, %.0f is forecast, not %.0f", wrong, got, want)
		}
	}
}
