package telemetry

import (
	"slices"
	"time"
)

// span is the time over which a stream's rates are measured. Link counters can be held against the
// routes only if those stood still, so after a change a second meter starts from the next sample.
type span struct {
	whole meter
	// disturbed says that whole began before the last change of forwarding.
	disturbed bool
	// before has the readings at that change, until every counter has been sampled again. Then clean starts.
	before readings
	clean  *meter
}

// measurement is one stream's rates over a span.
type measurement struct {
	rates  rates
	end    time.Time
	length time.Duration
	// mixed says that forwarding changed within it.
	mixed bool
	// skipped is why some update was left out, if one was.
	skipped error
}

func (s *span) clock() int64 { return s.whole.clock }

func (s *span) disturb(now readings) {
	if len(now) > 0 {
		s.disturbed, s.before, s.clean = true, slices.Clone(now), nil
	}
}

func (s *span) settle(now readings) {
	if s.before == nil {
		return
	}
	for i := range now {
		if now[i].Reports == s.before.of(now[i].id).Reports {
			return
		}
	}
	s.before, s.clean = nil, &meter{stampsChanges: s.whole.stampsChanges, growing: s.whole.growing}
	s.clean.restart(now)
}

// take starts the next span, if every counter has a rate.
func (s *span) take(now readings) (m measurement, ok bool) {
	if m.rates, ok = s.whole.rates(now); !ok {
		return m, false
	}
	s.settle(now)
	start := s.whole.clock
	m.mixed = s.disturbed
	if s.clean != nil {
		if clean, ok := s.clean.rates(now); ok {
			m.rates, m.mixed, start = clean, false, s.clean.clock
		}
	}
	s.whole.restart(now)
	s.disturbed, s.clean = s.before != nil, nil
	if end := s.whole.clock; end != 0 {
		m.end, m.length = time.Unix(0, end).UTC(), time.Duration(end-start)
	}
	return m, true
}
