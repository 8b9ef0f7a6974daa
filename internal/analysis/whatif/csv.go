package whatif

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

func namesCell(names []string) string { return report.Cell(strings.Join(names, "; ")) }

// writeCSV has a row for each figure of the network, of every link and of every flow. A cell is blank where there is no value.
func (a *Answer) writeCSV(w io.Writer) error {
	rows := [][]string{{"kind", "name", "from", "to", "class", "metric", "now", "without_plan", "with_plan"}}
	whole := func(metric string, cell func(*Outcome) string) {
		rows = append(rows, a.across(cell, "network", "", "", "", "", metric))
	}
	whole("peak_utilization", func(o *Outcome) string { return report.Number(o.PeakUtilization) })
	whole("mean_delay_s", func(o *Outcome) string { return meanDelay(o.MeanDelay) })
	whole("loss", func(o *Outcome) string { return report.Number(o.Loss) })
	whole("unrouted_bps", func(o *Outcome) string { return report.Number(o.Unrouted) })
	whole("flows_off_target", func(o *Outcome) string { return strconv.Itoa(o.FlowsOffTarget) })
	whole("loops", func(o *Outcome) string { return namesCell(o.Loops) })
	whole("own_bps", func(o *Outcome) string { return report.Number(o.Own) })
	for i, link := range a.Now.Links {
		rows = append(rows, a.across(func(o *Outcome) string {
			if !o.Links[i].Up {
				return ""
			}
			return report.Number(o.Links[i].Utilization)
		}, "link", report.Cell(link.Name), "", "", "", "utilization"))
	}
	s := a.Now.state.network
	for i, flow := range s.Flows {
		labels := []string{"flow", "", report.Cell(s.Nodes[flow.From].Name), report.Cell(s.Nodes[flow.To].Name), report.Cell(s.Classes[flow.Class].Name)}
		delay := a.across(func(o *Outcome) string {
			if flow := o.state.flowForecast(i); flow.Delivered {
				return report.Number(flow.Delay)
			}
			return ""
		}, "delay_s")
		loss := a.across(func(o *Outcome) string { return report.Number(o.state.flowForecast(i).Loss) }, "loss")
		rows = append(rows, slices.Concat(labels, delay), slices.Concat(labels, loss))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// flowForecast finds a flow of the present network. One that went with a failed node is all lost.
func (st state) flowForecast(present int) twin.FlowForecast {
	if i, found := slices.BinarySearch(st.was, present); found {
		return st.Flows[i]
	}
	return twin.FlowForecast{Loss: 1}
}

// writeCSV has a row for each failure, and then one of the kind worst_case for each link.
func (r *Ranking) writeCSV(w io.Writer) error {
	rows := [][]string{{
		"kind", "name", "harm_bps", "unrouted_bps", "peak_utilization", "mean_delay_s", "loss", "flows_off_target", "loops", "own_bps",
		"busiest_link", "worst_utilization", "worst_failure",
	}}
	for _, f := range r.Failures {
		var delay, loss, off string
		if f.Forecast {
			delay, loss, off = meanDelay(f.MeanDelay), report.Number(f.Loss), strconv.Itoa(f.FlowsOffTarget)
		}
		rows = append(rows, []string{
			string(f.Kind), report.Cell(f.Name), report.Number(f.Harm), report.Number(f.Unrouted), report.Number(f.PeakUtilization), delay, loss, off,
			namesCell(f.Loops), report.Number(f.Own), report.Cell(f.BusiestLink), "", "",
		})
	}
	for _, l := range r.Links {
		label, worst := []string{"worst_case", report.Cell(l.Name)}, []string{report.Number(l.WorstUtilization), report.Cell(l.WorstFailure.String())}
		rows = append(rows, slices.Concat(label, make([]string, len(rows[0])-len(label)-len(worst)), worst))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// meanDelay is blank where no packet arrives.
func meanDelay(delay twin.Seconds) string {
	if delay == 0 {
		return ""
	}
	return report.Number(delay)
}
