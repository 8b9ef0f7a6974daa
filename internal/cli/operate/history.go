package operate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// NewHistoryCommand returns "twinroute history".
func NewHistoryCommand(loadModels daemon.ModelLoader) *cobra.Command {
	var (
		limit            int
		replay, snapshot string
	)
	cmd := &cobra.Command{
		Use:   "history [ID] (--config FILE | --api URL)",
		Short: "List the controller's decisions, show one, or make one again from its snapshot",
		Example: "  twinroute history --config twinroute.yaml\n  twinroute history 12 --config twinroute.yaml --snapshot then.yaml\n" +
			"  twinroute history --replay 12 --config twinroute.yaml",
		Args: command.OptionalArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("replay") {
				args = append(args, replay)
			}
			id, err := optionalID(args)
			switch {
			case err != nil:
				return err
			case len(args) > 1:
				return command.Usagef("give ID or --replay ID, not both")
			case limit < 1 || limit > api.MaxHistory:
				return command.Usagef("--limit must be from 1 to %d, not %d", api.MaxHistory, limit)
			case snapshot != "" && id == 0:
				return command.Usagef("--snapshot needs a decision's ID")
			case command.SameFile(snapshot, cmd.Flags().Lookup("config").Value.String()):
				return command.Usagef("--snapshot would overwrite %s, which is an input", snapshot)
			}
			operator, err := findOperator(cmd, loadModels)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			if snapshot != "" {
				s, err := operator.Snapshot(ctx, id)
				if err == nil {
					err = twin.WriteFile(snapshot, s)
				}
				if err != nil {
					return err
				}
			}
			switch {
			case replay != "":
				r, err := command.Compute(cmd, "planning again", func() (*api.Replay, error) { return operator.Replay(ctx, id) })
				if err != nil {
					return err
				}
				return command.Show(cmd, r, describeReplay)
			case id != 0:
				d, err := operator.Decision(ctx, id)
				if err != nil {
					return err
				}
				return command.Show(cmd, d, describeDecision)
			}
			decisions, err := operator.History(ctx, limit)
			if err != nil {
				return err
			}
			return command.Show(cmd, api.History{Decisions: append([]*controller.Decision{}, decisions...)}, describeHistory)
		},
	}
	operatorFlags(cmd)
	cmd.Flags().IntVar(&limit, "limit", 50, "list the latest `N` decisions")
	cmd.Flags().StringVar(&replay, "replay", "", "plan again from the snapshot of decision `ID`, with today's models and settings; no device is touched")
	cmd.Flags().StringVar(&snapshot, "snapshot", "", "write the decision's snapshot to `FILE`, as a network file")
	return cmd
}

func describeHistory(h api.History) string {
	if len(h.Decisions) == 0 {
		return "The journal has no decisions.\n"
	}
	const row = "%6v  %-20s  %-11s  %-11s  %7v  %s\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "id", "time", "kind", "outcome", "changes", "why")
	for _, d := range h.Decisions {
		why := cmp.Or(d.UndoneBy(), d.Note, d.Reason)
		if d.Kind == controller.KindPlan && d.Guard == "" && d.Note != "" && d.Reason != "" {
			why += "; " + d.Reason
		}
		if d.Guard != "" {
			why = "guard " + string(d.Guard) + ": " + why
		}
		if d.InForce {
			why = strings.TrimSuffix("in force; "+why, "; ")
		}
		if order := briefOrder(d); order != "" {
			why = strings.TrimSuffix(order+"; "+why, "; ")
		}
		if d.Repeats > 0 {
			why += fmt.Sprintf(" (%d times)", d.Repeats+1)
		}
		fmt.Fprintf(&text, row, d.ID, command.FormatTime(d.Time), d.Kind, d.Outcome, len(d.Changes), report.Printable(why))
	}
	return text.String()
}

// briefOrder is empty where the decision's reason or note names the operator already.
func briefOrder(d *controller.Decision) string {
	if d.Order == nil || d.Outcome == controller.Rejected || d.Kind == controller.KindResume {
		return ""
	}
	if d.Note == "" && d.Reason == d.Order.Who()+" asked for it" {
		return ""
	}
	if api.Verb(d.Order.Verb) == api.Approve {
		return deed(d) + " " + describeGiven(d.Order)
	}
	return deed(d) + " by " + d.Order.Who()
}

// deed says what an operator did about a decision that has an order.
func deed(d *controller.Decision) string {
	switch verb := api.Verb(d.Order.Verb); {
	case verb == api.Approve && d.Outcome == controller.Refused:
		return "approval tried"
	case verb == api.Approve:
		return "approved"
	case verb == api.Reject:
		return "rejected"
	}
	return "ordered"
}

func describeGiven(order *controller.GivenOrder) string {
	return fmt.Sprintf("by %s at %s", order.Who(), command.FormatTime(order.Time))
}

func describeDecision(d *controller.Decision) string {
	var f command.Facts
	f.WriteString(command.DescribeOutcome(d))
	f.Add("time", command.FormatTime(d.Time))
	if d.Order != nil {
		f.Add(deed(d), describeGiven(d.Order))
	}
	f.Add("in force", describeInForce(d))
	if d.Repeats > 0 {
		f.Add("repeated", fmt.Sprintf("in %s, until %s", report.Count(d.Repeats, "later cycle"), command.FormatTime(d.Last)))
	}
	f.Add("reason", d.Reason)
	addDecision(&f, "deals with", d.Of)
	f.Add("links down", strings.Join(d.Down, ", "))
	f.Add("unreachable", strings.Join(d.Unreachable, ", "))
	addForecasts(&f, d.Before, d.After)
	f.Add("measured before", describeMeasured(d.MeasuredBefore))
	f.Add("measured after", describeMeasured(d.MeasuredAfter))
	addChanges(&f, d.Changes)
	addUndo(&f, d)
	for _, exposure := range d.Exposures {
		f.Add("exposure", fmt.Sprintf("if %s fails, traffic to %s loops until it is repaired",
			exposure.Cause(), strings.Join(exposure.Destinations, ", ")))
	}
	for _, warning := range d.Warnings {
		f.Add("warning", warning)
	}
	for i, wave := range d.Waves {
		f.Add(fmt.Sprint("wave ", i+1), strings.Join(wave, ", "))
	}
	return f.String()
}

func describeReplay(r *api.Replay) string {
	text := describeDecision(r.Decision)
	if r.Same {
		return text + "\nReplayed from its snapshot, it comes to the same changes.\n"
	}
	var f command.Facts
	f.Add("reason", r.Reason)
	addForecasts(&f, &r.Before, &r.After)
	addChanges(&f, r.Changes)
	return fmt.Sprintf("%s\nReplayed from its snapshot, it comes out differently, with %s.\n%s", text, report.Count(len(r.Changes), "change"), f.String())
}

func addForecasts(f *command.Facts, before, after *controller.Figures) {
	add := func(label string, figures *controller.Figures) {
		if figures != nil {
			f.Add(label, fmt.Sprintf("%s, mean delay %v", describeLoad(figures.PeakUtilization, figures.Loss), report.MeanDelay(figures.MeanDelay)))
			if figures.FlowsOffTarget > 0 {
				f.Add("  off target", report.Count(figures.FlowsOffTarget, "flow"))
			}
			if worst := figures.WorstFailure; worst.Kind != "" {
				f.Add("  worst failure", fmt.Sprintf("%s %s, with a peak of %.1f%%", worst.Kind, worst.Name, 100*worst.PeakUtilization))
			}
		}
	}
	add("forecast before", before)
	add("forecast after", after)
}

func addChanges(f *command.Facts, changes []controller.Change) {
	for _, change := range changes {
		if d := change.Detour; d != nil {
			f.Add("detour", fmt.Sprintf("at %s to %s%s: %s, was %s", change.Node, change.To, forClass(change.Class),
				describeSetting(journal.SettingOf(d.After)), describeSetting(journal.SettingOf(d.Before))))
			addTraffic(f, change)
			continue
		}
		if change.Link == "" {
			f.Add("route", fmt.Sprintf("at %s to %s: %s, was %s", change.Node, change.To, describeHops(change.After), describeHops(change.Before)))
			addTraffic(f, change)
			continue
		}
		var queues []string
		for _, queue := range change.Queues {
			if !queue.Strict {
				queues = append(queues, fmt.Sprintf("%s %g, was %g", strings.Join(queue.Classes, "+"), queue.After, queue.Before))
			}
		}
		f.Add("queue weights", fmt.Sprintf("on %s: %s", change.Link, strings.Join(queues, "; ")))
	}
}

func addTraffic(f *command.Facts, change controller.Change) {
	f.Add("  prefixes", report.Prefixes(change))
	if change.Traffic == nil {
		return
	}
	f.Add("  moves", report.Moved(change.Traffic))
	addPaths := func(label string, paths []journal.Path) {
		for _, path := range paths {
			f.Add(label, fmt.Sprintf("%s, %.0f%%", strings.Join(path.Nodes, " > "), 100*path.Share))
		}
	}
	addPaths("  path before", change.Traffic.Before)
	addPaths("  path after", change.Traffic.After)
}

func describeHops(hops []journal.Hop) string {
	var parts []string
	for _, hop := range hops {
		parts = append(parts, fmt.Sprintf("%s %.0f%%", hop.Link, 100*hop.Share))
	}
	if len(hops) > 0 && hops[0].Baseline {
		return "the baseline (" + strings.Join(parts, " + ") + ")"
	}
	return cmp.Or(strings.Join(parts, " + "), "no path")
}
