package twin

import "strconv"

// BitsPerSecond is a rate or a capacity.
type BitsPerSecond float64

// Seconds is a delay. It is not a time.Duration because a small packet takes
// about a nanosecond on a 400 Gbit/s link, which is all of a Duration's resolution.
type Seconds float64

// Bytes is a size, or a mean of sizes.
type Bytes float64

// Bits returns the size in bits.
func (b Bytes) Bits() float64 { return 8 * float64(b) }

// String gives three significant digits and a unit, such as "2.48 Gbit/s".
func (r BitsPerSecond) String() string {
	return scaled(float64(r), "bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s")
}

// String gives three significant digits and a unit, such as "12.5 ms".
func (s Seconds) String() string {
	if s == 0 {
		return "0 s"
	}
	return scaled(float64(s)*1e9, "ns", "µs", "ms", "s")
}

func scaled(value float64, units ...string) string {
	unit := 0
	for unit < len(units)-1 && (value >= 999.5 || value <= -999.5) {
		value /= 1000
		unit++
	}
	if value >= 999.5 || value <= -999.5 {
		return strconv.FormatFloat(value, 'f', 0, 64) + " " + units[unit]
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + " " + units[unit]
}
