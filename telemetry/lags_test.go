package telemetry

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTrafficThatComesAndGoesIsNoSlowCounter(t *testing.T) {
	const every, octets = 15 * time.Second, 1500
	for name, c := range map[string]struct {
		othersPause bool
		// want has the rates after a sample with a rise, and after one without.
		want [2]float64
	}{
		"the other ports count in every sample": {want: [2]float64{100, 0}},
		"the other ports pause too":             {othersPause: true, want: [2]float64{50, 50}},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := &metered{t: t}
			for sample := range uint64(12) {
				others := sample
				if c.othersPause {
					others = sample / 2
				}
				m.send("steered", octets*(sample/2), time.Now().UnixNano())
				m.send("east", octets*others, time.Now().UnixNano())
				m.send("west", octets*others, time.Now().UnixNano())
				if got, want := m.take("steered"), c.want[sample%2]; sample >= 6 && got != want {
					t.Errorf("%s, sample %d: %v a second, want %v", name, sample, got, want)
				}
				time.Sleep(every)
			}
		})
	}
}
