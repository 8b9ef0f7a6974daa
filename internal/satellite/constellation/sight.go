package constellation

import (
	"iter"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/twinroute/twinroute/internal/satellite/orbit"
	"github.com/twinroute/twinroute/twin"
)

// atmosphereKm is the height that a link between satellites must clear.
const atmosphereKm = 80

// second counts from the start of the timetable.
type second int

// interval includes both its ends.
type interval struct{ start, end second }

// A leeway is positive while a link is possible. Its size is a time, in seconds, within which that cannot change.
type leeway func(second) float64

// intervals yields the times up to an end in which the link is possible. It steps by the leeway, so it
// takes long strides far from an edge and yet misses no whole second.
func (l leeway) intervals(end second) iter.Seq[interval] {
	return func(yield func(interval) bool) {
		open, start := false, second(0)
		for t := second(0); t <= end; {
			left := l(t)
			if open && left <= 0 && t-1 > start && !yield(interval{start, t - 1}) {
				return
			} else if !open {
				start = t
			}
			open, t = left > 0, t+max(1, second(math.Abs(left)))
		}
		if open && end > start {
			yield(interval{start, end})
		}
	}
}

// body is one end of a link.
type body interface {
	// at returns an earth-fixed point in kilometres.
	at(seconds float64) r3.Vec
}

// craft is a satellite, on the timetable's clock.
type craft struct {
	*orbit.Orbit
	zero time.Time
}

func (c *Constellation) craft(id twin.NodeID) craft { return craft{c.Satellites[id], c.Time} }

// at puts a satellite that has decayed at the earth's centre, where nothing sees it.
func (c craft) at(seconds float64) r3.Vec {
	point, _ := c.At(c.zero.Add(time.Duration(seconds * float64(time.Second))))
	return point
}

// until returns the last second, up to an end, at which the satellite is still in orbit.
func (c craft) until(end second) second {
	const step = 60
	for end > 0 && c.Lasts(c.zero.Add(time.Duration(end)*time.Second)) != nil {
		end -= step
	}
	return max(end, 0)
}

// clearOfEarth is the leeway of the line between two satellites.
func clearOfEarth(a, b craft) leeway {
	speed := max(a.TopSpeed(), b.TopSpeed())
	return func(t second) float64 {
		from := a.at(float64(t))
		line := r3.Sub(b.at(float64(t)), from)
		var lowest float64
		if length2 := r3.Norm2(line); length2 > 0 {
			lowest = max(0, min(1, -r3.Dot(from, line)/length2))
		}
		return (r3.Norm(r3.Add(from, r3.Scale(lowest, line))) - orbit.EquatorKm - atmosphereKm) / speed
	}
}

// clearOfPoles is the leeway of a link across planes, which also needs both ends below a latitude.
func clearOfPoles(a, b craft, cutoff orbit.Degrees) leeway {
	sight := clearOfEarth(a, b)
	if cutoff >= 90 {
		return sight
	}
	below := func(c craft, t second) float64 {
		latitude := orbit.Degrees(math.Abs(orbit.Geodetic(c.at(float64(t))).Latitude))
		if math.IsNaN(float64(latitude)) {
			return 0
		}
		return (cutoff - latitude).Radians() * orbit.EquatorKm / c.TopSpeed()
	}
	return func(t second) float64 { return min(sight(t), below(a, t), below(b, t)) }
}

// station is a site's place and horizon.
type station struct {
	point, up r3.Vec
	sinMask   float64
}

func (s station) at(float64) r3.Vec { return s.point }

// sinElevation orders satellites by their height in the sky.
func (s station) sinElevation(c craft, t second) float64 {
	return r3.Cos(r3.Sub(c.at(float64(t)), s.point), s.up)
}

// aboveMask is the leeway of a feeder link.
func (s station) aboveMask(c craft) leeway {
	return s.aboveMaskAt(func(t second) r3.Vec { return c.at(float64(t)) }, c.TopSpeed())
}

// aboveMaskOn is aboveMask for a satellite that many stations look for. Its long strides are cut short so as to
// end on the same few seconds, whose places are then worked out once for all.
func (s station) aboveMaskOn(path *track) leeway {
	const stride = 16
	exact := s.aboveMaskAt(path.at, path.TopSpeed())
	return func(t second) float64 {
		left := exact(t)
		if !(math.Abs(left) > stride) {
			return left
		}
		next := t + second(math.Abs(left))
		return math.Copysign(float64(next-next%stride-t), left)
	}
}

func (s station) aboveMaskAt(place func(second) r3.Vec, topSpeed float64) leeway {
	speed := topSpeed * (1 + s.sinMask)
	return func(t second) float64 {
		line := r3.Sub(place(t), s.point)
		return (r3.Dot(line, s.up) - r3.Norm(line)*s.sinMask) / speed
	}
}

// track remembers where a satellite is at each second that it was asked about.
type track struct {
	craft
	places []r3.Vec
	known  []bool
}

func newTrack(c craft, end second) *track {
	return &track{c, make([]r3.Vec, end+1), make([]bool, end+1)}
}

func (t *track) at(now second) r3.Vec {
	if !t.known[now] {
		t.places[now], t.known[now] = t.craft.at(float64(now)), true
	}
	return t.places[now]
}
