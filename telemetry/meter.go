package telemetry

import (
	"cmp"
	"time"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// counterID names a counter of an interface or a rule, or of an interface's queue.
type counterID struct {
	kind         counterKind
	owner, queue string
}

// rates are per second.
type rates map[counterID]float64

const (
	// shortestWindow is the least that is timed by our own clock, since messages can arrive in a bunch.
	shortestWindow = time.Second
	// longestPoll is how long a repeated timestamp may mean that the device has not read its hardware again.
	longestPoll = 15 * time.Second
	// shortestIdle is how long a counter must stand still on a device that is known to stamp it with its last change.
	shortestIdle = 3 * time.Second
)

// meter measures rates from a starting point. It goes by the device's timestamps
// wherever they can serve, so neither a skewed clock nor a slow stream bends them.
type meter struct {
	start readings
	// clock is the device's newest timestamp at the start.
	clock int64
	// stampsChanges says that the device's timestamps stand still while it is idle, and stood that they did until the start.
	stampsChanges, stood bool
	// growing says that a counter which has joined since the start need have no rate yet.
	growing bool
	joined  map[counterID]bool
}

func (m *meter) restart(now readings) {
	clock := now.newest()
	m.start, m.clock, m.stood = append(m.start[:0], now...), clock, m.stampsChanges && clock == m.clock
	clear(m.joined)
}

// rates reports whether every counter has a rate. One that is new, or was reset, starts again from here.
func (m *meter) rates(now readings) (rates, bool) {
	measured := make(rates, len(now))
	return measured, m.measure(now, func(id counterID, rate float64) { measured[id] = rate })
}

// ready is rates for a caller that has no use for them.
func (m *meter) ready(now readings) bool { return m.measure(now, func(counterID, float64) {}) }

func (m *meter) measure(now readings, found func(counterID, float64)) (all bool) {
	if m.growing && m.joined == nil {
		m.joined = make(map[counterID]bool)
	}
	m.start, all = m.start.alignedWith(now), true
	for i := range now {
		id, counter, start := now[i].id, now[i].Counter, &m.start[i].Counter
		if !m.comparable(*start, counter) {
			*start = counter
			if m.growing {
				m.joined[id] = true
			}
		} else if rate, ok := m.rate(*start, counter); ok {
			found(id, rate)
			continue
		}
		// A new rule may take an old one's number, and its counter then seems to fall.
		excused := m.joined[id] || m.growing && counter.Reports != start.Reports
		all = all && excused
	}
	return all
}

func (m *meter) comparable(start, now datatree.Counter) bool {
	switch {
	case start.Reports == 0 || start.Unsettled || now.Resets != start.Resets:
		return false
	case now.Value == start.Value:
		return now.Time > start.Time || now.Clock >= start.Clock
	default:
		// An old timestamp on a first reading may be that of the last change, long before this rise began.
		return start.Reports > 1 || start.Time == 0 || time.Duration(m.clock-start.Time) < longestPoll
	}
}

func (m *meter) rate(start, now datatree.Counter) (float64, bool) {
	if now.Reports == start.Reports || now.Unsettled {
		return 0, false
	}
	counted, received := now.Since(start), now.Received-start.Received
	if m.stampsChanges && counted == 0 && received >= shortestIdle {
		return 0, true
	}
	if counted == 0 && start.Time != 0 && now.Time != 0 {
		return m.rateOfUnchanged(start, now)
	}
	elapsed := window(start, now)
	if m.stood && received >= shortestWindow && elapsed > received+longestPoll {
		elapsed = received
	}
	if elapsed <= 0 {
		return 0, false
	}
	return float64(counted) / elapsed.Seconds(), true
}

// rateOfUnchanged gives 0 only if the device's time has moved on, and the counter is not merely due to be refreshed.
func (m *meter) rateOfUnchanged(start, now datatree.Counter) (float64, bool) {
	switch {
	case now.Time > start.Time && time.Duration(now.Time-now.Changed) >= overdue(now):
		return 0, true
	case now.Time > start.Time:
		return now.Pace, now.Pace > 0
	case idleSinceItsStamp(now):
		return 0, now.Clock > start.Clock
	default:
		return now.Pace, now.Pace > 0 && now.Clock > m.clock
	}
}

// overdue is how long a counter that lags must stand still to have stopped.
func overdue(c datatree.Counter) time.Duration { return c.Lag * 3 / 2 }

// idleSinceItsStamp is for devices that stamp a counter with the time of its last change.
func idleSinceItsStamp(c datatree.Counter) bool {
	return c.Repeated && time.Duration(c.Clock-c.Changed).Abs() >= max(longestPoll, overdue(c))
}

// window is the time in which a counter rose from one reading to the other, or at most 0 if that is not known.
func window(start, now datatree.Counter) time.Duration {
	stamped, received := time.Duration(now.Time-start.Time), now.Received-start.Received
	if received < shortestWindow {
		received = 0
	}
	switch {
	case start.Time == 0 || now.Time == 0:
		return received
	case idleSinceItsStamp(start) && (now.Lag == 0 || time.Duration(start.Clock-start.Changed) > now.Lag):
		// The old timestamp would spread the rise over all the idle time.
		return min(stamped, cmp.Or(received, time.Duration(now.Clock-start.Clock)))
	case now.Lag > 0:
		return time.Duration(now.Changed - max(start.Changed, start.Time-int64(now.Lag)))
	default:
		return stamped
	}
}
