package datatree

import (
	"testing"
	"time"
)

func TestASampleThatIsNoLongerLateIsNotAClockThatWasSet(t *testing.T) {
	const every = 5 * time.Second
	for name, last := range map[string]struct {
		ahead, early time.Duration
		set          bool
	}{"on time at last": {early: 3 * time.Second}, "set forward": {ahead: 3 * time.Second, set: true}} {
		var c deviceClock
		var sent time.Duration
		for range 5 {
			c.read(int64(sent+every), int64(sent), sent+every)
			sent += every
		}
		c.read(int64(sent+every+last.ahead), int64(sent), sent+every-last.early)
		if set := c.jumped != 0; set != last.set {
			t.Errorf("%s: the clock is taken to have been set: %v", name, set)
		}
	}
}
