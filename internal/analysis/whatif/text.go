package whatif

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/journal/report"
)

// Write sets out an answer that Ask gave. A table and CSV leave the warnings to the caller.
func (a *Answer) Write(w io.Writer, format report.Format) error {
	return format.Write(w, a, a.writeCSV, a.writeText)
}

// Write sets out the worst top failures, or all if top is 0. A table and CSV leave the warnings to the caller.
func (r *Ranking) Write(w io.Writer, format report.Format, top int) error {
	shown := *r
	if top > 0 {
		shown.Failures = r.Failures[:min(top, len(r.Failures))]
	}
	switch format {
	case report.FormatJSON:
		return report.JSON(w, shown)
	case report.FormatCSV:
		return shown.writeCSV(w)
	default:
		return shown.writeText(w, len(r.Failures))
	}
}

func (a *Answer) outcomes() []*Outcome { return []*Outcome{&a.Now, &a.WithoutPlan, &a.WithPlan} }

// across makes a row with a cell for each outcome.
func (a *Answer) across(cell func(*Outcome) string, labels ...string) []string {
	for _, o := range a.outcomes() {
		labels = append(labels, cell(o))
	}
	return labels
}

func (a *Answer) writeText(w io.Writer) error {
	var out strings.Builder
	rows := [][]string{
		{"", "now", "without a plan", "with a plan"},
		a.across(func(o *Outcome) string { return percent(o.PeakUtilization) }, "peak utilisation"),
	}
	if a.Now.ComingPeak.Known() {
		rows = append(rows,
			a.across(func(o *Outcome) string { return percent(o.ComingPeak.Mean) }, report.MeanPeakLabel),
			a.across(func(o *Outcome) string { return percent(o.ComingPeak.High) }, report.HighPeakLabel))
	}
	rows = append(rows,
		a.across(func(o *Outcome) string { return report.MeanDelay(o.MeanDelay) }, "mean delay"),
		a.across(func(o *Outcome) string { return percent(o.Loss) }, "loss"))
	if a.WithoutPlan.Own > 0 {
		rows = append(rows, a.across(func(o *Outcome) string { return o.Own.String() }, "lost with the node"))
	}
	report.Table(&out, "", append(rows,
		a.across(func(o *Outcome) string { return o.Unrouted.String() }, "unrouted"),
		a.across(func(o *Outcome) string { return strconv.Itoa(o.FlowsOffTarget) }, "flows off target"),
		a.across(func(o *Outcome) string { return someOf(o.Loops) }, "traffic loops to"),
	))
	report.Table(&out, "Links that change most", a.changedLinks())
	report.Table(&out, "Flows hurt most without a plan", hurtRows(a.WithoutPlan.Hurt))
	if len(a.Changes) > 0 {
		report.Table(&out, "Flows hurt most with a plan", hurtRows(a.WithPlan.Hurt))
	}
	out.WriteString("The plan, which is sent nowhere\n")
	if len(a.Changes) == 0 {
		out.WriteString("No changes: " + report.Printable(a.Reason) + "\n")
	} else if err := report.Plan(&out, a.WithoutPlan.state.network, a.plan); err != nil {
		return err
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (a *Answer) changedLinks() [][]string {
	const listed, noticed = 10, 0.0005
	change := func(i int) float64 {
		now := a.Now.Links[i].Utilization
		return max(math.Abs(a.WithoutPlan.Links[i].Utilization-now), math.Abs(a.WithPlan.Links[i].Utilization-now))
	}
	var changed []int
	for i := range a.Now.Links {
		if change(i) >= noticed {
			changed = append(changed, i)
		}
	}
	slices.SortStableFunc(changed, func(i, j int) int { return cmp.Compare(change(j), change(i)) })
	rows := [][]string{{"link", "now", "without a plan", "with a plan"}}
	for _, i := range changed[:min(listed, len(changed))] {
		rows = append(rows, a.across(func(o *Outcome) string {
			if !o.Links[i].Up {
				return "down"
			}
			return percent(o.Links[i].Utilization)
		}, a.Now.Links[i].Name))
	}
	return rows
}

func hurtRows(hurt []Hurt) [][]string {
	rows := [][]string{{"from", "to", "class", "delay", "loss"}}
	for _, h := range hurt {
		delay := "nothing arrives"
		if h.Delay != nil {
			delay = h.Delay.String()
		}
		rows = append(rows, []string{h.From, h.To, h.Class, h.DelayBefore.String() + " -> " + delay, percent(h.LossBefore) + " -> " + percent(h.Loss)})
	}
	return rows
}

func (r *Ranking) writeText(w io.Writer, of int) error {
	rows := [][]string{
		{"if this fails", "harm", "unrouted", "peak", "on link", "mean delay", "loss", "off target", "loops to", "own traffic"},
		{
			"nothing", r.Harm.String(), r.Now.Unrouted.String(), percent(r.Now.PeakUtilization), r.BusiestLink,
			report.MeanDelay(r.Now.MeanDelay), percent(r.Now.Loss), "", "", "",
		},
	}
	for _, f := range r.Failures {
		delay, loss, off, own := "?", "?", "?", ""
		if f.Forecast {
			delay, loss, off = report.MeanDelay(f.MeanDelay), percent(f.Loss), strconv.Itoa(f.FlowsOffTarget)
		}
		if f.Kind == failure.Node {
			own = f.Own.String()
		}
		rows = append(rows, []string{
			string(f.Kind) + " " + f.Name, f.Harm.String(), f.Unrouted.String(), percent(f.PeakUtilization), f.BusiestLink,
			delay, loss, off, someOf(f.Loops), own,
		})
	}
	title := report.Count(of, "single failure") + ", worst first, with no new plan"
	if len(r.Failures) < of {
		title = fmt.Sprintf("The worst %d of %d single failures, with no new plan", len(r.Failures), of)
	}
	var out strings.Builder
	report.Table(&out, title, rows)
	report.Table(&out, "The links with the highest worst case", r.worstCaseRows())
	out.WriteString("Harm is the traffic with no path, plus each link's load beyond its capacity.\n" +
		"A failed node's own traffic is lost too, and is in no other column.\n")
	_, err := io.WriteString(w, out.String())
	return err
}

func (r *Ranking) worstCaseRows() [][]string {
	const listed = 10
	rows := [][]string{{"link", "now", "worst case", "if this fails"}}
	for _, l := range r.Links[:min(listed, len(r.Links))] {
		rows = append(rows, []string{l.Name, percent(l.Utilization), percent(l.WorstUtilization), l.WorstFailure.String()})
	}
	return rows
}

func someOf(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return cmp.Or(strings.Join(names, ", "), "-")
}

// percent never shows a small loss as none.
func percent(share float64) string {
	if share > 0 && share < 1e-5 {
		return "<0.001%"
	} else if share >= 1 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return fmt.Sprintf("%.3g%%", 100*share)
}
