// Package report sets out plans and forecasts: as text for people, and as CSV
// and JSON for programs.
package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/twinroute/twinroute/twin"
)

// Printable escapes what a terminal would act on or hide. Names come from files
// and devices, and must stay text.
func Printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// Stranded names the first few flows that have no path, and counts the rest.
func Stranded(s *twin.Snapshot) []string {
	const named = 10
	var warnings []string
	stranded := s.Stranded()
	for _, flow := range stranded[:min(named, len(stranded))] {
		warnings = append(warnings, flow.Message)
	}
	if rest := len(stranded) - named; rest > 0 {
		warnings = append(warnings, fmt.Sprintf("and %s with no path", Count(rest, "more flow")))
	}
	return warnings
}

// Count gives "1 link" or "2 links".
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}

// Steering counts detours and routes, and leaves out a kind that has none if the other has some.
func Steering(detours, routes int) string {
	switch {
	case detours == 0 && routes == 0:
		return "no detours or routes"
	case detours == 0:
		return Count(routes, "route")
	case routes == 0:
		return Count(detours, "detour")
	}
	return Count(detours, "detour") + " and " + Count(routes, "route")
}

// percent keeps three significant digits, so that a small loss does not read as none.
func percent(share float64) string {
	switch p := 100 * share; {
	case p >= 999.5:
		return fmt.Sprintf("%.0f%%", p)
	case p > 0 && p < 0.001:
		return "<0.001%"
	case p > 0 && p < 0.1:
		return fmt.Sprintf("%.2g%%", p)
	default:
		return fmt.Sprintf("%.3g%%", p)
	}
}

// grid is rows of cells to be set in columns.
type grid struct {
	rows [][]string
	// labels is how many of the first columns are set flush left. The rest hold figures.
	labels int
}

func (g *grid) add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Printable(cell)
	}
	g.rows = append(g.rows, row)
}

// widths are in terminal cells, of which a character may take two or none.
func (g *grid) widths() []int {
	var widths []int
	for _, row := range g.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	return widths
}

const gutter = "  "

func (g *grid) write(out *strings.Builder, indent string) {
	widths := g.widths()
	for _, row := range g.rows {
		var line strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if i < g.labels {
				line.WriteString(cell + padding + gutter)
			} else {
				line.WriteString(padding + cell + gutter)
			}
		}
		out.WriteString(strings.TrimRight(indent+line.String(), " ") + "\n")
	}
}

// writeSummaries sets the figures of one or more states side by side.
func writeSummaries(out *strings.Builder, s *twin.Snapshot, titles []string, states ...twin.Summary) {
	g := grid{labels: 1}
	if titles != nil {
		g.add(titles...)
	}
	add := func(label string, cell func(twin.Summary) string) {
		row := []string{label}
		for _, state := range states {
			row = append(row, cell(state))
		}
		g.add(row...)
	}
	add("peak utilisation", func(state twin.Summary) string { return percent(state.PeakUtilization) })
	if slices.ContainsFunc(states, func(state twin.Summary) bool { return state.ComingPeak.Known() }) {
		add(MeanPeakLabel, func(state twin.Summary) string { return percent(state.ComingPeak.Mean) })
		add(HighPeakLabel, func(state twin.Summary) string { return percent(state.ComingPeak.High) })
	}
	add("mean delay", func(state twin.Summary) string { return MeanDelay(state.MeanDelay) })
	add("loss", func(state twin.Summary) string { return percent(state.Loss) })
	if slices.ContainsFunc(states, func(state twin.Summary) bool { return hasIntervals(state.Intervals) }) {
		add("90% interval of delay", func(state twin.Summary) string { return delayInterval(state.Intervals) })
		add("90% interval of loss", func(state twin.Summary) string { return lossInterval(state.Intervals) })
	}
	if slices.ContainsFunc(states, func(state twin.Summary) bool { return state.Unrouted > 0 }) {
		add("unrouted", func(state twin.Summary) string { return state.Unrouted.String() })
	}
	if slices.ContainsFunc(s.Classes, func(c twin.Class) bool { return c.MaxDelay > 0 || c.MaxLoss > 0 }) {
		add("flows off target", func(state twin.Summary) string { return strconv.Itoa(state.FlowsOffTarget) })
	}
	if states[0].WorstFailure.Kind != "" {
		add("worst single failure", func(state twin.Summary) string { return state.WorstFailure.Kind + " " + state.WorstFailure.Name })
		add("peak after it", func(state twin.Summary) string { return percent(state.WorstFailure.PeakUtilization) })
	}
	g.write(out, "")
}

// The labels of a peak's range over scenarios.
const (
	MeanPeakLabel = "coming peak, mean"
	HighPeakLabel = "coming peak, 95th percentile"
)

// MeanDelay spells a mean over delivered packets, which is zero only if there are none.
func MeanDelay(delay twin.Seconds) string {
	if delay == 0 {
		return "none"
	}
	return delay.String()
}
