package controller

import (
	"fmt"
	"strings"
	"time"
)

const day, week = 24 * time.Hour, 7 * 24 * time.Hour

// Freeze is a time in which no plan is applied.
type Freeze struct {
	text       string
	start, end time.Time
	// One that repeats has a period, and from and until count from its beginning: midnight, or Sunday's.
	period, from, until time.Duration
	zone                *time.Location
}

// ParseFreeze reads "22:00-06:00" for every day, "Fri 18:00-Mon 06:00" for every week, or two RFC 3339 times
// with a slash between them. The first two are by the clocks of a zone, which may be nil for UTC.
func ParseFreeze(text string, zone *time.Location) (Freeze, error) {
	f := Freeze{text: text, zone: zone}
	if zone == nil {
		f.zone = time.UTC
	}
	ok := false
	if first, second, dated := strings.Cut(text, "/"); dated {
		start, errStart := time.Parse(time.RFC3339, strings.TrimSpace(first))
		end, errEnd := time.Parse(time.RFC3339, strings.TrimSpace(second))
		f.start, f.end, ok = start, end, errStart == nil && errEnd == nil && end.After(start)
	} else {
		first, second, _ = strings.Cut(strings.ReplaceAll(text, "–", "-"), "-")
		var other time.Duration
		f.from, f.period = parseMoment(first)
		f.until, other = parseMoment(second)
		ok = f.period > 0 && f.period == other && f.from != f.until
	}
	if !ok {
		return f, fmt.Errorf(`want a start before an end, such as "22:00-06:00", "Fri 18:00-Mon 06:00" or "2026-12-24T00:00:00Z/2026-12-27T00:00:00Z", not %q`, text)
	}
	return f, nil
}

// parseMoment returns a period of 0 for what it cannot read.
func parseMoment(text string) (offset, period time.Duration) {
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 1 {
		period = day
	}
	for weekday := time.Sunday; len(words) == 2 && weekday <= time.Saturday; weekday++ {
		if name := strings.ToLower(weekday.String()); words[0] == name || words[0] == name[:3] {
			offset, period = time.Duration(weekday)*day, week
		}
	}
	if period == 0 {
		return 0, 0
	} else if words[len(words)-1] == "24:00" {
		return offset + day, period
	}
	clock, err := time.Parse("15:04", words[len(words)-1])
	if err != nil {
		return 0, 0
	}
	return offset + sinceMidnight(clock), period
}

func sinceMidnight(t time.Time) time.Duration {
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute
}

// Contains reports whether a time lies in the freeze.
func (f Freeze) Contains(t time.Time) bool {
	if f.period == 0 {
		return !t.Before(f.start) && t.Before(f.end)
	}
	t = t.In(f.zone)
	at := (time.Duration(t.Weekday())*day + sinceMidnight(t)) % f.period
	if f.from < f.until {
		return f.from <= at && at < f.until
	}
	return at >= f.from || at < f.until
}

func (f Freeze) String() string { return f.text }
