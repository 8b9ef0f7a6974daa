package trend

import (
	"fmt"
	"math"
	"time"

	"github.com/twinroute/twinroute/twin"
)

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
		return nil, fmt.Errorf("no traffic with a time has been seen, so that of %s cannot be forecast", stamp(when))
	case ahead < 0:
		return nil, fmt.Errorf("%s is not to come: the traffic is known until %s", stamp(when), stamp(m.Last))
	case ahead > max(leastReach, reachOfSpan*span):
		return nil, fmt.Errorf("%s is too far ahead: traffic from %s to %s reaches until %s",
			stamp(when), stamp(m.First), stamp(m.Last), stamp(m.Last.Add(max(leastReach, reachOfSpan*span))))
	case ahead > soon && !known:
		return nil, fmt.Errorf("the traffic from %s to %s says nothing of %s UTC; beyond an hour, it takes that time of an earlier day",
			stamp(m.First), stamp(m.Last), when.UTC().Format("15:04"))
	}
	d := m.nextCycle()
	if known && when.Sub(m.First) >= 24*time.Hour {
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
			carried = m.Day.carried(f, f.Expected, from, slot)
		}
		d.expected[i] = usual + lasts*(carried-usual)
	}
	d.total = sum(d.expected)
	return d
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
