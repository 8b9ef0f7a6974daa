package trend

import (
	"time"

	"github.com/twinroute/twinroute/twin"
)

// doubtRates puts what was expected in place of a rate that only a counter's fault explains. One that lasts is believed.
// flows has what is remembered of each of the snapshot's. In the first observation there is nothing to put in a rate's place,
// so it then reports false, and the daily cycle must not learn from that.
func (m *Memory) doubtRates(s *twin.Snapshot, flows []*flow) (believed bool) {
	const timesCapacity, timesHighest, mostInARow = 2, 4, 2
	canSend := make([]float64, len(s.Nodes))
	for i := range s.Links {
		canSend[s.Links[i].From] += float64(s.Links[i].Capacity)
	}
	absurd := make(map[*flow]bool)
	for i, f := range flows {
		if capacity := canSend[s.Flows[i].From]; capacity > 0 && f.rate > max(timesCapacity*capacity, timesHighest*f.Highest) {
			absurd[f] = true
		}
	}
	if m.Cycles == 0 {
		return len(absurd) == 0
	}
	for _, f := range m.Flows {
		if absurd[f] && f.doubts < mostInARow {
			f.rate = f.Expected
			f.doubts++
			m.glitches++
		} else {
			f.doubts = 0
		}
	}
	return true
}

// Glitches counts the rates that were left out, since they were far more than their source's links can carry.
func (m *Memory) Glitches() int { return m.glitches }

// clockWasSet reports whether a time is so far from the last that one of the two was wrong.
func (m *Memory) clockWasSet(now time.Time) bool {
	const oneDay = 24 * time.Hour
	step := now.Sub(m.Last)
	return !m.Last.IsZero() && !now.IsZero() && (step < -oneDay || step > mostDays*oneDay)
}

// forgetDays drops all that was learned by the clock. The flows keep their levels and their bursts.
func (m *Memory) forgetDays(now time.Time) {
	m.First, m.Day = now, day{}
	for _, f := range m.Flows {
		f.Profile = nil
	}
}
