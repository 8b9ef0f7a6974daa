package trend

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// ErrUnknown marks a time of which the history cannot tell.
var ErrUnknown = errors.New("no forecast")

func unknown(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnknown, fmt.Sprintf(format, args...))
}

// Forecast is At, or for the zero time Coming, with a sentence on what was assumed.
func (m *Memory) Forecast(s *twin.Snapshot, when time.Time) (later *twin.Snapshot, assumed string, err error) {
	source := fmt.Sprintf("from the traffic of %s to %s", stamp(m.First), stamp(m.Last))
	if !when.IsZero() {
		later, err = m.At(s, when)
		if err != nil {
			return nil, "", err
		}
		return later, fmt.Sprintf("the traffic is forecast for %s, %s; %s; %s", stamp(when), source, m.assumedAt(when), spread(later)), nil
	}
	if m.Last.IsZero() {
		return nil, "", unknown("no traffic with a time has been seen")
	}
	later = m.Coming(s)
	later.Time = m.Last.Add(m.Step).Round(time.Second)
	return later, fmt.Sprintf("the traffic is forecast for the next cycle, %s; %s", source, spread(later)), nil
}

func (m *Memory) assumedAt(when time.Time) string {
	const usual = "it follows the daily cycle, with weekdays and weekends alike, "
	switch growth := m.DailyGrowth(); {
	case !m.knowsDayAt(when):
		return "no daily cycle is known yet, so it is taken to stay as it is, with no growth"
	case growth > 0:
		return usual + fmt.Sprintf("and grows by %.2g%% a day", 100*growth)
	case growth < 0:
		return usual + fmt.Sprintf("and shrinks by %.2g%% a day", -100*growth)
	}
	return usual + "and no growth was found"
}

func (m *Memory) knowsDayAt(when time.Time) bool {
	_, known := m.Day.known(when)
	return known && when.Sub(m.First) >= 24*time.Hour
}

func spread(s *twin.Snapshot) string {
	if len(s.Scenarios) == 0 {
		return "it is too steady, or too little was seen, to give a range"
	}
	for _, scenario := range s.Scenarios {
		if scenario.Lead > 0 {
			return fmt.Sprintf("%d scenarios say how it varies, and what the next two hours usually bring", len(s.Scenarios))
		}
	}
	return fmt.Sprintf("%d scenarios say how it varies", len(s.Scenarios))
}

// Span returns the times of the first and the last observation. They are zero if there was none, or it had no time.
func (m *Memory) Span() (first, last time.Time) { return m.First, m.Last }

// DailyGrowth returns how much the network's traffic grows in a day, as a share. It is 0 unless the days clearly show it.
func (m *Memory) DailyGrowth() float64 { return math.Expm1(m.Day.Growth.daily()) }

// At returns the network with the traffic that is expected at a time after the last observation, and scenarios for how it varies.
// What the flows are doing now fades over some hours into what is usual at that time of day, grown by the trend of the days.
func (m *Memory) At(s *twin.Snapshot, when time.Time) (*twin.Snapshot, error) {
	const soon, fading, leastReach, reachOfSpan = time.Hour, 3 * time.Hour, 7 * 24 * time.Hour, 3
	ahead, span := when.Sub(m.Last), m.Last.Sub(m.First)
	slot, known := m.Day.known(when)
	switch {
	case m.Last.IsZero():
		return nil, unknown("no traffic with a time has been seen, so that of %s cannot be forecast", stamp(when))
	case ahead < 0:
		return nil, unknown("%s is not to come: the traffic is known until %s", stamp(when), stamp(m.Last))
	case ahead > max(leastReach, reachOfSpan*span):
		return nil, unknown("%s is too far ahead: traffic from %s to %s reaches until %s",
			stamp(when), stamp(m.First), stamp(m.Last), stamp(m.Last.Add(max(leastReach, reachOfSpan*span))))
	case ahead > soon && !known:
		return nil, unknown("the traffic from %s to %s says nothing of %s UTC; beyond an hour, it takes that time of an earlier day",
			stamp(m.First), stamp(m.Last), when.UTC().Format("15:04"))
	}
	d := m.nextCycle()
	if m.knowsDayAt(when) {
		d = m.later(d, slot, math.Exp(-ahead.Hours()/fading.Hours()), math.Exp(m.Day.Growth.daily()*when.Sub(m.Day.When[slot]).Hours()/24))
	}
	scenarios, recipes := m.scenariosOf(d)
	later := m.withTraffic(s, d, scenarios, recipes)
	later.Time = when
	return later, nil
}

// later takes a draft to a slot. So much of the present lasts, and the usual rates have grown so many times.
func (m *Memory) later(now draft, slot int, lasts, grown float64) draft {
	from, known := m.Day.known(m.Last)
	d := draft{expected: make([]float64, len(m.Flows))}
	for i, f := range m.Flows {
		usual := grown * m.Day.usual(f, f.Expected/max(now.total, 1), slot)
		carried := f.Expected
		if known {
			carried = m.Day.carried(f, f.Expected, now.total, from, slot)
		}
		d.expected[i] = usual + lasts*(carried-usual)
	}
	d.total = sum(d.expected)
	return d
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
