package importer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/trend"
	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/twin"
)

// Next names the cycle after the last that is known.
const Next = "next"

// ParseTimeToCome reads a time, or Next, for which it returns the zero time.
func ParseTimeToCome(text string) (time.Time, error) {
	if strings.EqualFold(strings.TrimSpace(text), Next) {
		return time.Time{}, nil
	}
	at, err := textfile.ParseTime(text, textfile.UnknownOrder)
	if _, isNumber := textfile.ParseNumber(text); err != nil || at.IsZero() || isNumber && at.Year() == 1970 {
		return time.Time{}, fmt.Errorf("want next, or a time such as 2026-03-02T20:00:00Z, not %.60q", text)
	}
	return at, nil
}

// forecast learns from the whole series, as a controller would have. The zero time stands for the cycle after it.
func (t *Traffic) forecast(when time.Time) (*twin.Snapshot, string, error) {
	if t.Len() == 1 {
		return nil, "", fmt.Errorf("a forecast takes a series, and the file holds %s", t.Span())
	}
	var memory trend.Memory
	matrices, gaps := t.withoutGaps()
	for _, m := range matrices {
		memory.Observe(t.snapshot(m, 1))
	}
	s, assumed, err := memory.Forecast(t.snapshot(t.everyFlow(), 1), when)
	if err != nil {
		return nil, "", err
	}
	if gaps > 0 {
		assumed += fmt.Sprintf("; a source that has no rows in a matrix is taken to have sent as usual (in %d of %d)", gaps, t.Len())
	}
	if glitches := memory.Glitches(); glitches > 0 {
		assumed += fmt.Sprintf("; rates far over what their source's links can carry are left out (%d)", glitches)
	}
	s.Flows = slices.DeleteFunc(s.Flows, func(f twin.Flow) bool { return f.Rate == 0 })
	for i := range s.Flows {
		s.Flows[i].Rate = min(s.Flows[i].Rate, maxRate)
	}
	if when.IsZero() {
		s.Time = t.matrices[t.Len()-1].time.Add(t.Step())
	}
	return s, assumed, nil
}

// everyFlow lists once, with no rate, each flow that any matrix has. One that the last lacks thus keeps what the network states of it.
func (t *Traffic) everyFlow() (all matrix) {
	listed := make(map[flowKey]bool)
	for _, m := range t.matrices {
		for _, d := range m.demands {
			if !listed[d.flowKey] {
				listed[d.flowKey] = true
				all.add(d.flowKey, 0)
			}
		}
	}
	return all
}
