package telemetry

import (
	"testing"
	"time"

	"github.com/twinroute/twinroute/internal/datatree"
)

func TestMeter(t *testing.T) {
	id, busy := counterID{owner: "watched"}, counterID{owner: "busy"}
	const none = -1
	type sample struct {
		value, resets uint64
		// second is the counter's timestamp, and clock that of another on the device.
		second, clock time.Duration
		want          float64
	}
	for name, samples := range map[string][]sample{
		"steady":                       {{200, 0, 2, 2, 50}, {500, 0, 3, 3, 300}},
		"idle":                         {{100, 0, 2, 2, 0}},
		"a stuck device is not idle":   {{100, 0, 0, 0, none}, {400, 0, 3, 3, 100}},
		"stamped with its last change": {{100, 0, 0, 10, 0}, {100, 0, 0, 20, 0}, {600, 0, 30, 30, 50}},
		"reset":                        {{10, 1, 1, 1, none}, {40, 1, 2, 2, 30}},
		"reset, and caught up":         {{900, 1, 1, 1, none}, {1000, 1, 2, 2, 100}},
	} {
		var m meter
		m.restart(readings{id: {Value: 100, Reports: 1}, busy: {Reports: 1}})
		for i, s := range samples {
			now := readings{
				id:   {Value: s.value, Resets: s.resets, Time: int64(s.second * time.Second), Reports: uint64(i + 2)},
				busy: datatree.Counter{Time: int64(s.clock * time.Second), Reports: uint64(i + 2)},
			}
			measured, ok := m.rates(now)
			if ok != (s.want != none) || ok && measured[id] != s.want {
				t.Errorf("%s, sample %d: %v, %v; want %v", name, i, measured[id], ok, s.want)
			}
			if ok {
				m.restart(now)
			}
		}
	}
}
