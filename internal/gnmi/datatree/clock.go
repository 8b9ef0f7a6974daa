package datatree

import "time"

const (
	// clockJitter is how far a timestamp may go back, and clockJump how far it may run ahead, without the clock having been set.
	clockJitter, clockJump = time.Second, 2 * time.Second
	// A jump means something only in a clock that has kept our pace so many times: a simulated one never does.
	pacesToBelieve = 2
)

// deviceClock is what a device's timestamps say about its clock.
type deviceClock struct {
	newest int64
	// mark is the timestamp that came with the least delay of late, and marked when it came.
	mark   int64
	marked time.Duration
	paces  int
	// step is how far newest last moved, where that was more than jitter.
	step time.Duration
	// jumped is when the clock was last found to have been set forward.
	jumped time.Duration
	// nanoseconds is the last timestamp that needed no scaling.
	nanoseconds int64
}

func wentBack(before, now int64) bool { return now != 0 && now < before-int64(clockJitter) }

// read takes in a timestamp that differs from its leaf's last.
func (c *deviceClock) read(stamp, before int64, received time.Duration) {
	if c.newest == 0 || wentBack(before, stamp) {
		c.newest, c.mark, c.marked = stamp, stamp, received
		return
	}
	if stamp <= c.newest {
		return
	}
	step, usual := time.Duration(stamp-c.newest), c.step
	if c.newest = stamp; step >= clockJitter {
		c.step = step
	}
	theirs := time.Duration(stamp - c.mark)
	switch gained := theirs - (received - c.marked); {
	case gained > clockJump:
		// Samples that keep their step have only stopped being held up.
		if c.paces == pacesToBelieve && (step-usual).Abs() >= clockJitter {
			c.jumped = received
		}
		c.paces = 0
	case theirs < clockJitter:
		return
	case gained.Abs() <= theirs/20:
		c.paces = min(c.paces+1, pacesToBelieve)
	case gained < 0:
		// The message was held up, and those behind it will seem to gain.
		return
	}
	c.mark, c.marked = stamp, received
}

// inNanoseconds scales a timestamp that is near the present only if read as seconds, milliseconds or microseconds.
func (c *deviceClock) inNanoseconds(stamp int64, now time.Time) int64 {
	const near = int64(30 * 24 * time.Hour)
	if stamp <= 0 {
		return 0
	}
	// A clock that was never set counts nanoseconds from 1970, and passes through each of those ranges.
	if runsOn := stamp >= c.nanoseconds && stamp-c.nanoseconds < c.nanoseconds/8; !runsOn {
		for _, unit := range [...]int64{1e9, 1e6, 1e3} {
			if (now.UnixNano()-near)/unit < stamp && stamp < (now.UnixNano()+near)/unit {
				return stamp * unit
			}
		}
	}
	c.nanoseconds = stamp
	return stamp
}
