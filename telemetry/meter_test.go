package telemetry

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// stale stands for no rate at all.
const stale = -1

// metered is a device's tree and a meter on some of its counters.
type metered struct {
	t     *testing.T
	tree  datatree.Node
	meter meter
}

func (m *metered) send(name string, value uint64, stamp int64) {
	m.t.Helper()
	err := m.tree.Apply(&gnmi.Notification{Timestamp: stamp, Update: []*gnmi.Update{{
		Path: datatree.Path{}.To(name, "octets").Proto(), Val: &gnmi.TypedValue{Value: &gnmi.TypedValue_UintVal{UintVal: value}},
	}}})
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *metered) readings() readings {
	var r readings
	for _, port := range m.tree.Children() {
		r.addIfPresent(counterID{owner: port.Name()}, port.At("octets").Counter())
	}
	return r.sorted().withoutFalseLags()
}

// take does as a stream does: it starts again only once every counter has a rate.
func (m *metered) take(name string) float64 {
	measured, ok := m.meter.rates(m.readings())
	if !ok {
		return stale
	}
	m.meter.restart(m.readings())
	return measured[counterID{owner: name}]
}

func TestRates(t *testing.T) {
	const noStamp, top32 = math.MinInt32, 1 << 32
	type samples = []uint64
	type seconds = []int
	type want = []float64
	for name, c := range map[string]struct {
		// every is the real time between samples, 10 s unless given.
		every  time.Duration
		values samples
		// stamps are the real times, unless given.
		stamps seconds
		// alone leaves out a busy counter with true timestamps.
		alone bool
		want  want
	}{
		"steady":               {values: samples{0, 500, 3500}, want: want{50, 300}},
		"stopping":             {values: samples{0, 500, 500, 500}, want: want{50, 0, 0}},
		"reset":                {values: samples{900, 1000, 10, 310}, want: want{10, stale, 30}},
		"misread as zero once": {values: samples{9000, 9100, 0, 9300, 9400}, want: want{10, stale, stale, 10}},
		"32-bit wrap":          {values: samples{top32 - 1500, top32 - 500, 500, 1500}, want: want{100, 100, 100}},
		"reset below 32 bits":  {values: samples{3e9, 3e9 + 1000, 500, 1500}, want: want{100, stale, 100}},
		"64-bit wrap":          {values: samples{math.MaxUint64 - 1499, math.MaxUint64 - 499, 500}, want: want{100, 100}},
		"reset above 32 bits":  {values: samples{1e13, 1e13 + 1000, 500, 1500}, want: want{100, stale, 100}},

		"a clock a day behind":       {values: samples{0, 500, 1000}, stamps: seconds{-86400, -86390, -86380}, alone: true, want: want{50, 50}},
		"a card a minute behind":     {values: samples{0, 500, 1000, 2000}, stamps: seconds{-60, -50, -40, -30}, want: want{stale, 50, 100}},
		"a card a minute ahead":      {values: samples{0, 500, 1000, 2000}, stamps: seconds{60, 70, 80, 90}, want: want{stale, 50, 100}},
		"a clock set back":           {values: samples{0, 500, 1000, 1500}, stamps: seconds{0, 10, -3580, -3570}, alone: true, want: want{50, stale, 50}},
		"a clock set forward":        {values: samples{0, 500, 1000, 1500, 2000}, stamps: seconds{0, 10, 20, 3630, 3640}, alone: true, want: want{50, 50, stale, 50}},
		"a simulated clock":          {every: time.Millisecond, values: samples{0, 600, 1200, 1800, 2400}, stamps: seconds{0, 60, 120, 180, 240}, alone: true, want: want{10, 10, 10, 10}},
		"no timestamps":              {values: samples{0, 500, 500}, stamps: seconds{noStamp, noStamp, noStamp}, alone: true, want: want{50, 0}},
		"no timestamps, in a bunch":  {every: 400 * time.Millisecond, values: samples{0, 40, 80, 120}, stamps: seconds{noStamp, noStamp, noStamp, noStamp}, alone: true, want: want{stale, stale, 100}},
		"one timestamp for ever":     {values: samples{0, 500, 1000, 2000}, stamps: seconds{0, 0, 0, 0}, alone: true, want: want{stale, 50, 100}},
		"a stuck device is not idle": {values: samples{0, 500, 500, 500, 500, 4500}, stamps: seconds{0, 10, 10, 10, 10, 50}, alone: true, want: want{50, stale, stale, stale, 100}},

		"last change: idle":             {values: samples{7, 7, 7, 7}, stamps: seconds{-3600, -3600, -3600, -3600}, want: want{0, 0, 0}},
		"last change: waking":           {values: samples{7, 7, 7, 507, 1007}, stamps: seconds{-3600, -3600, -3600, 30, 40}, want: want{0, 0, 50, 50}},
		"last change: waking at once":   {values: samples{7, 507, 1007}, stamps: seconds{-3600, 10, 20}, want: want{stale, 50}},
		"last change: stopping":         {values: samples{0, 500, 500, 500, 500}, stamps: seconds{0, 10, 10, 10, 10}, want: want{50, stale, 50, 0}},
		"polled slowly, and stamped so": {every: time.Second, values: samples{0, 0, 0, 300, 300, 300, 600, 600}, stamps: seconds{0, 0, 0, 3, 3, 3, 6, 6}, want: want{stale, stale, 100, stale, 100, 100, stale}},
		// Until it has been seen twice, a lag under fresh timestamps cannot be told from traffic that pauses.
		"lagging, then stopping": {every: time.Second, values: samples{0, 200, 200, 400, 400, 600, 600, 800, 800, 800, 800}, want: want{200, 0, 200, 0, 100, 100, 100, 100, 100, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m, began := metered{t: t}, time.Now()
				for i, value := range c.values {
					stamp := time.Now().UnixNano()
					if c.stamps != nil {
						if stamp = began.Add(time.Duration(c.stamps[i]) * time.Second).UnixNano(); c.stamps[i] == noStamp {
							stamp = 0
						}
					}
					if m.send("watched", value, stamp); !c.alone {
						m.send("busy", uint64(i), time.Now().UnixNano())
					}
					if i == 0 {
						m.meter.restart(m.readings())
					} else if got := m.take("watched"); math.Abs(got-c.want[i-1]) > 1e-3 {
						t.Errorf("sample %d: %v, want %v", i, got, c.want[i-1])
					}
					time.Sleep(cmp.Or(c.every, 10*time.Second))
				}
			})
		})
	}
}

func TestACounterThatIsNotSentAgainHasNoRate(t *testing.T) {
	m := metered{t: t}
	m.send("silent", 5, 1e9)
	m.meter.restart(m.readings())
	m.send("busy", 1, 100e9)
	m.take("silent")
	m.send("busy", 2, 200e9)
	if got := m.take("silent"); got != stale {
		t.Error(got)
	}
}

func TestASampleSentTwiceIsNotIdlenessOnceTheNextPassBegins(t *testing.T) {
	m := metered{t: t}
	m.send("first", 0, 60e9)
	m.send("second", 0, 60e9)
	m.meter.restart(m.readings())
	m.send("second", 0, 60e9)
	m.send("first", 600, 120e9)
	if got := m.take("second"); got != stale {
		t.Error(got)
	}
	m.send("second", 600, 120e9)
	if got := m.take("second"); got != 10 {
		t.Error(got)
	}
}

func TestTheMeterForgetsCountersThatHaveGone(t *testing.T) {
	var m meter
	for i := range 100 {
		m.rates(readings{{counterID{owner: strconv.Itoa(i)}, datatree.Counter{Reports: 1}}})
	}
	if len(m.start) != 1 {
		t.Errorf("it holds %d", len(m.start))
	}
}

// Whatever a device does to a steady counter, the meter gives the true rate or none.
func TestASteadyRateIsNeverMisread(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			perSecond, width := 1+random.Uint64N(4e7), []uint64{math.MaxUint32, math.MaxUint64}[random.IntN(2)]
			value, skew, calm := width-random.Uint64N(100*perSecond), time.Duration(random.Int64N(int64(time.Hour))), 0
			m, measured := metered{t: t}, 0
			for i := range 60 {
				time.Sleep(10 * time.Second)
				value = (value + 10*perSecond) & width
				// A second fault that follows at once can hide the first.
				if calm++; calm > 4 && random.IntN(4) == 0 {
					switch calm = 0; random.IntN(4) {
					case 0:
						if value > 30*perSecond && value < width/2 {
							value = 0
						}
					case 1:
						skew += time.Duration(random.IntN(2)*2-1) * time.Hour
					case 2:
						continue // Coalesced.
					case 3:
						m.send("port", value, time.Now().Add(skew).UnixNano())
					}
				}
				m.send("port", value, time.Now().Add(skew).UnixNano())
				switch got := m.take("port"); {
				case got == float64(perSecond):
					measured++
				case got != stale:
					t.Fatalf("seed %d, sample %d: %v, want %d", seed, i, got, perSecond)
				}
			}
			if measured < 45 {
				t.Errorf("seed %d: only %d rates", seed, measured)
			}
		})
	}
}

func TestAnIdleDeviceThatStampsChangesIsIdleAndNotStale(t *testing.T) {
	id := counterID{owner: "port"}
	const hour = int64(time.Hour)
	reading := func(reports, value uint64, stamp int64, received time.Duration) readings {
		return readings{{id, datatree.Counter{
			Value: value, Time: stamp, Changed: stamp, Clock: stamp, Reports: reports, Received: received, Repeated: value == 5,
		}}}
	}
	for _, known := range []bool{false, true} {
		m := meter{stampsChanges: known}
		m.restart(reading(1, 5, hour, 0))
		idle := reading(2, 5, hour, 10*time.Second)
		if measured, ok := m.rates(idle); ok != known || measured[id] != 0 {
			t.Errorf("known to stamp changes: %v; got %v, %v", known, measured, ok)
		}
		m.restart(idle)
		if measured, _ := m.rates(reading(3, 1005, 2*hour, 20*time.Second)); known && measured[id] != 100 {
			t.Errorf("the first traffic after an idle hour: %v", measured)
		}
	}
}
