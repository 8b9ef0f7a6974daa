package whatif

import (
	"encoding/csv"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/twin"
)

var (
	// typedRate matches 2.5G, 100 Mbit/s, 10GbE and 4e9.
	typedRate = regexp.MustCompile(`^(?i)([\d.,]+(?:e[+-]?\d+)?)\s*([kmgt]?)(|b|bps|b/s|bits?|bits?/s|e|be|ige)$`)
	multiples = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
)

// ParseCapacity reads LINK=RATE, such as A-B=2.5G.
func ParseCapacity(text string) (Capacity, error) {
	link, typed, ok := cutSetting(text)
	if !ok {
		return Capacity{}, refuse("want a capacity as LINK=RATE, such as A-B=2.5G, not %.80q", text)
	}
	rate, err := parseRate(typed)
	if err != nil {
		return Capacity{}, refuse("capacity of %.80q: %v", link, err)
	}
	capacity := Capacity{link, rate}
	return capacity, capacity.check()
}

// ParseMetric reads LINK=N, such as A-B=20.
func ParseMetric(text string) (Metric, error) {
	link, typed, ok := cutSetting(text)
	if !ok {
		return Metric{}, refuse("want a metric as LINK=N, such as A-B=20, not %.80q", text)
	}
	metric, err := strconv.ParseUint(typed, 10, 32)
	if err != nil || metric == 0 {
		return Metric{}, refuse("metric of %.80q: want a whole number from 1 to %d, not %.80q", link, uint32(math.MaxUint32), typed)
	}
	return Metric{link, uint32(metric)}, nil
}

// ParseNewLink reads A,B,RATE, such as A,B,100G. A name with a comma is quoted as in CSV.
func ParseNewLink(text string) (NewLink, error) {
	parts := strings.Split(text, ",")
	if len(parts) > 3 {
		reader := csv.NewReader(strings.NewReader(text))
		reader.TrimLeadingSpace, reader.LazyQuotes = true, true
		parts, _ = reader.Read() // What it cannot read has too few parts.
	}
	if len(parts) != 3 {
		return NewLink{}, refuse("want a new link as NODE,NODE,RATE, such as A,B,100G, not %.80q", text)
	}
	rate, err := parseRate(strings.TrimSpace(parts[2]))
	if err != nil {
		return NewLink{}, refuse("new link %.80q: %v", text, err)
	}
	link := NewLink{strings.TrimSpace(parts[0]), strings.TrimSpace(parts[1]), rate}
	return link, link.check()
}

// cutSetting splits LINK=VALUE at the last sign, since a name may hold one.
func cutSetting(text string) (link, value string, ok bool) {
	at := strings.LastIndex(text, "=")
	if at < 0 {
		return "", "", false
	}
	link = strings.TrimSpace(text[:at])
	return link, strings.TrimSpace(text[at+1:]), link != ""
}

func parseRate(typed string) (twin.BitsPerSecond, error) {
	var number, prefix, unit string
	if m := typedRate.FindStringSubmatch(typed); m != nil {
		number, prefix, unit = m[1], strings.ToLower(m[2]), m[3]
	}
	x, ok := textfile.ParseNumber(number)
	switch {
	case !ok:
		return 0, fmt.Errorf("want a rate such as 2.5G, 100 Mbit/s or 4e9, not %.80q", typed)
	case unit == "B" || unit == "Bps" || unit == "B/s":
		return 0, fmt.Errorf("%.80q reads as bytes; give bits a second, such as 2.5G", typed)
	case prefix == "" && (unit == "" || strings.HasSuffix(strings.ToLower(unit), "e")) && x > 0 && x < 1000:
		return 0, fmt.Errorf("%.80q needs a unit, such as %gG or %gM", typed, x, x)
	}
	return twin.BitsPerSecond(x * multiples[prefix]), nil
}

// Typed holds the parts of a scenario that are more than a name, as flags and queries spell them.
type Typed struct{ Capacities, Metrics, AddLinks []string }

// Into adds them to a scenario.
func (t Typed) Into(sc *Scenario) (err error) {
	sc.Capacities, err = parseEach(t.Capacities, ParseCapacity)
	if err != nil {
		return err
	}
	sc.Metrics, err = parseEach(t.Metrics, ParseMetric)
	if err != nil {
		return err
	}
	sc.AddLinks, err = parseEach(t.AddLinks, ParseNewLink)
	return err
}

func parseEach[T any](texts []string, parse func(string) (T, error)) (all []T, _ error) {
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}
