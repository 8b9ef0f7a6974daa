package importer

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/twin"
)

// Choice makes one matrix of a series. It returns the network with that traffic, and a sentence that says what was taken.
type Choice func(*Traffic) (s *twin.Snapshot, taken string, err error)

// ParseChoice reads "busy-hour", a percentile such as "p95", a time, or Next. A time after the series gives a forecast.
func ParseChoice(text string) (Choice, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if word == "busy-hour" {
		return (*Traffic).busyHour, nil
	}
	if number, isPercentile := strings.CutPrefix(word, "p"); isPercentile {
		if percent, ok := textfile.ParseNumber(number); ok && percent > 0 && percent <= 100 {
			return func(t *Traffic) (*twin.Snapshot, string, error) { return t.percentile(percent) }, nil
		}
	}
	at, err := ParseTimeToCome(text)
	if err != nil {
		return nil, fmt.Errorf("want busy-hour, a percentile such as p95, next, or a time such as 2026-03-02T20:00:00Z, not %.60q", text)
	}
	if at.IsZero() {
		return func(t *Traffic) (*twin.Snapshot, string, error) { return t.forecast(at) }, nil
	}
	return func(t *Traffic) (*twin.Snapshot, string, error) { return t.at(at) }, nil
}

// Span says how many matrices there are, and when.
func (t *Traffic) Span() string {
	first, last := t.matrices[0].time, t.matrices[t.Len()-1].time
	switch {
	case first.IsZero():
		return "one traffic matrix, with no time"
	case t.Len() == 1:
		return "one traffic matrix, of " + stamp(first)
	default:
		return fmt.Sprintf("%d traffic matrices, from %s to %s", t.Len(), stamp(first), stamp(last))
	}
}

func stamp(t time.Time) string { return t.Format(time.RFC3339) }

// Began returns the time of the first matrix, which is zero if it has none.
func (t *Traffic) Began() time.Time { return t.matrices[0].time }

// Step is the usual time between two matrices, or 0 if there is only one.
func (t *Traffic) Step() time.Duration {
	gaps := make([]time.Duration, t.Len())
	for i := 1; i < t.Len(); i++ {
		gaps[i] = t.matrices[i].time.Sub(t.matrices[i-1].time)
	}
	slices.Sort(gaps)
	return gaps[t.Len()/2]
}

// at takes the matrix whose interval holds a time, or forecasts one that comes later.
func (t *Traffic) at(when time.Time) (*twin.Snapshot, string, error) {
	i, exact := slices.BinarySearchFunc(t.matrices, when, compareTime)
	if !exact {
		i--
	}
	// A table with one matrix a day says nothing of the other hours.
	if !exact && (i < 0 || when.Sub(t.matrices[i].time) >= min(t.Step(), time.Hour)) {
		if i > 0 && i == t.Len()-1 {
			return t.forecast(when)
		}
		return nil, "", fmt.Errorf("no matrix is of %s; the file holds %s", stamp(when), t.Span())
	}
	return t.Snapshot(i, 1), "the traffic is that of " + stamp(t.matrices[i].time), nil
}

// busyHour takes the mean over the 60 minutes in which the whole network carries the most.
func (t *Traffic) busyHour() (*twin.Snapshot, string, error) {
	// The hour from matrix i ends before matrix ends[i], and totals[i] is the traffic of all before i.
	ends, totals := make([]int, t.Len()), make([]float64, t.Len()+1)
	fullest, end := 0, 0
	for i, m := range t.matrices {
		for end < t.Len() && t.matrices[end].time.Sub(m.time) < time.Hour {
			end++
		}
		ends[i], fullest = end, max(fullest, end-i)
		totals[i+1] = totals[i]
		for _, d := range m.demands {
			totals[i+1] += float64(d.rate)
		}
	}
	// A few minutes before a gap or the table's end are not an hour.
	needed := min(fullest, int(time.Hour/max(t.Step(), time.Second)))
	busiest, most := 0, -1.0
	for i, end := range ends {
		if mean := (totals[end] - totals[i]) / float64(end-i); end-i >= needed && mean > most {
			busiest, most = i, mean
		}
	}
	hour := t.matrices[busiest:ends[busiest]]
	m := combined(hour, func(rates []twin.BitsPerSecond) (mean twin.BitsPerSecond) {
		for _, rate := range rates {
			mean += rate
		}
		return mean / twin.BitsPerSecond(len(hour))
	})
	m.time = hour[0].time
	taken := fmt.Sprintf("the busy hour starts at %s, and the traffic is the mean of its %d matrices", stamp(m.time), len(hour))
	if len(hour) == 1 {
		taken = fmt.Sprintf("the busy hour starts at %s, and the traffic is that of its one matrix", stamp(m.time))
	}
	return t.snapshot(m, 1), taken, nil
}

// percentile takes each flow's own, by the nearest rank.
func (t *Traffic) percentile(percent float64) (*twin.Snapshot, string, error) {
	rank := max(1, int(math.Ceil(percent*float64(t.Len())/100-1e-9)))
	m := combined(t.matrices, func(rates []twin.BitsPerSecond) twin.BitsPerSecond {
		absent := t.Len() - len(rates)
		if rank <= absent {
			return 0
		}
		slices.Sort(rates)
		return rates[rank-absent-1]
	})
	const taken = "each flow is at its own percentile %g of %d matrices; flows peak at different times, so a " +
		"link may never have carried their sum"
	return t.snapshot(m, 1), fmt.Sprintf(taken, percent, t.Len()), nil
}

// combined gives each flow one rate, made of those that it has in the matrices that list it.
func combined(matrices []matrix, combine func([]twin.BitsPerSecond) twin.BitsPerSecond) (one matrix) {
	var order []flowKey
	rates := make(map[flowKey][]twin.BitsPerSecond)
	for _, m := range matrices {
		for _, d := range summed(m.demands) {
			if rates[d.flowKey] == nil {
				order = append(order, d.flowKey)
			}
			rates[d.flowKey] = append(rates[d.flowKey], d.rate)
		}
	}
	for _, key := range order {
		one.add(key, min(combine(rates[key]), maxRate))
	}
	return one
}
