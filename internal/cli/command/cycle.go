package command

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/journal/report"
)

// CycleJSON is the part of a cycle's line that run and demo share.
type CycleJSON struct {
	Cycle    int       `json:"cycle"`
	Changes  int       `json:"changes"`
	Applied  bool      `json:"applied"`
	Reason   string    `json:"reason,omitzero"`
	Sets     []SetJSON `json:"sets,omitzero"`
	Warnings []string  `json:"warnings,omitzero"`
	Held     bool      `json:"held,omitzero"`
	observationJSON
}

// RunJSON is a cycle's line in the output of run.
type RunJSON struct {
	CycleJSON
	Plan      []journal.Change   `json:"plan,omitzero"`
	Before    *journal.Figures   `json:"before,omitzero"`
	After     *journal.Figures   `json:"after,omitzero"`
	Repair    bool               `json:"repair,omitzero"`
	Exposures []journal.Exposure `json:"exposures,omitzero"`
	Drains    []report.Drain     `json:"drains,omitzero"`
	Error     string             `json:"error,omitzero"`
	// outcomeJSON is what became of this cycle's plan, and Judged of an earlier one that its counters were held against.
	outcomeJSON
	Judged *outcomeJSON `json:"judged,omitzero"`
}

type outcomeJSON struct {
	Decision controller.DecisionID `json:"decision,omitzero"`
	Kind     controller.Kind       `json:"kind,omitzero"`
	Outcome  controller.Outcome    `json:"outcome,omitzero"`
	Guard    controller.Guard      `json:"guard,omitzero"`
	Cause    controller.Cause      `json:"cause,omitzero"`
	Note     string                `json:"note,omitzero"`
}

func newOutcomeJSON(d *controller.Decision) outcomeJSON {
	return outcomeJSON{d.ID, d.Kind, d.Outcome, d.Guard, d.Cause, d.Note}
}

// CyclePrinter prints cycles, and each warning only when it first appears.
type CyclePrinter struct {
	Cmd *cobra.Command
	OutputFlags
	// log, if set, takes the warnings, so that standard error has one format.
	Log    *slog.Logger
	warned map[string]bool
}

// Print writes a cycle as text or as JSON. The failure, if any, is that of the cycle.
func (p *CyclePrinter) Print(cycle *controller.Cycle, failure error) error {
	p.Warn(ObservedWarnings(cycle))
	if !p.JSON {
		if cycle.Observation == nil {
			return p.printUnobserved(cycle)
		}
		var text strings.Builder
		fmt.Fprintf(&text, "Cycle %d%s\n", cycle.Number, describeCounters(cycle.Observation))
		if err := p.WritePlan(&text, cycle, failure); err != nil {
			return err
		}
		for _, d := range []*controller.Decision{cycle.Calibrated, cycle.Judged, cycle.Decision} {
			if d != nil {
				text.WriteString(DescribeOutcome(d))
			}
		}
		_, err := io.WriteString(p.Cmd.OutOrStdout(), text.String()+"\n")
		return err
	}
	var line RunJSON
	var err error
	if line.CycleJSON, err = p.CycleJSON(cycle); err != nil {
		return err
	}
	if plan := cycle.Plan; plan != nil {
		line.Plan = cycle.Changes()
		line.Drains = report.Drains(cycle.Observation.Snapshot, plan)
		line.Before, line.After = new(journal.Figures(plan.Before)), new(journal.Figures(plan.After))
		line.Repair, line.Exposures = plan.Repair, journal.Exposures(cycle.Observation.Snapshot, plan)
	} else if cycle.Rollout != nil {
		line.Repair, line.Changes, line.Reason = true, cycle.Rollout.Routes()+cycle.Rollout.Detours(), unobservedRepair
	}
	if cycle.Decision != nil {
		line.outcomeJSON = newOutcomeJSON(cycle.Decision)
	}
	if cycle.Judged != nil {
		line.Judged = new(newOutcomeJSON(cycle.Judged))
	}
	if failure != nil {
		line.Error = failure.Error()
	}
	return WriteLine(p.Cmd.OutOrStdout(), line)
}

const unobservedRepair = "telemetry failed, and the devices that answer hold routes that loop"

// printUnobserved prints the repair, if there is one, of a cycle that has no snapshot.
func (p *CyclePrinter) printUnobserved(cycle *controller.Cycle) error {
	if cycle.Rollout == nil {
		return nil
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Cycle %d: %s\n", cycle.Number, unobservedRepair)
	p.WriteSets(&text, cycle.Rollout)
	outcome := "Not applied"
	if cycle.Applied {
		outcome = "Applied"
	}
	removed := report.Steering(cycle.Rollout.Detours(), cycle.Rollout.Routes())
	fmt.Fprintf(&text, "%s: a repair that removes %s, with %s.\n\n", outcome, removed, DescribeRollout(cycle.Rollout))
	_, err := io.WriteString(p.Cmd.OutOrStdout(), text.String())
	return err
}

// ObservedWarnings are about what a cycle saw, and not about its plan.
func ObservedWarnings(cycle *controller.Cycle) []string {
	if cycle.Observation == nil {
		return cycle.Assumed
	}
	return slices.Concat(cycle.Assumed, report.Stranded(cycle.Observation.Snapshot), cycle.Observation.Warnings)
}

// Warn prints the warnings that the last call did not have.
func (p *CyclePrinter) Warn(warnings []string) {
	standing := make(map[string]bool)
	for _, warning := range warnings {
		if standing[warning] = true; p.warned[warning] {
			continue
		} else if p.Log != nil {
			p.Log.Warn(warning)
		} else {
			Warn(p.Cmd, warning)
		}
	}
	p.warned = standing
}

// CycleJSON returns the shared part of a cycle's line.
func (p *CyclePrinter) CycleJSON(cycle *controller.Cycle) (CycleJSON, error) {
	line := CycleJSON{Cycle: cycle.Number, Applied: cycle.Applied, Warnings: ObservedWarnings(cycle), Held: cycle.Held}
	if cycle.Observation != nil {
		line.observationJSON = newObservationJSON(cycle.Observation)
	}
	if plan := cycle.Plan; plan != nil {
		line.Changes, line.Reason, line.Warnings = plan.Changes(), plan.Reason, append(line.Warnings, plan.Warnings...)
	}
	var err error
	line.Sets, err = p.SetsJSON(cycle.Rollout)
	return line, err
}

// WritePlan writes a cycle's plan, and whether it was sent.
func (p *CyclePrinter) WritePlan(text *strings.Builder, cycle *controller.Cycle, failure error) error {
	if cycle.Plan == nil {
		return nil
	}
	if err := report.PlanWith(text, cycle.Observation.Snapshot, cycle.Plan, cycle.Changes()); err != nil {
		return err
	}
	p.WriteSets(text, cycle.Rollout)
	switch {
	case cycle.Applied:
		fmt.Fprintf(text, "Applied: %s, each read back as installed.\n", DescribeRollout(cycle.Rollout))
	case failure != nil:
		text.WriteString("Not applied in full; the error says what is in force.\n")
	case cycle.Rollout != nil && cycle.Decision != nil && cycle.Decision.Outcome != controller.Proposed:
		fmt.Fprintf(text, "Nothing was sent. Applying this takes %s.\n", DescribeRollout(cycle.Rollout))
	case cycle.Rollout != nil:
		fmt.Fprintf(text, "Dry run: nothing was sent. Applying this takes %s.\n", DescribeRollout(cycle.Rollout))
	}
	return nil
}

// DescribeOutcome says on one line what became of a decision, and why.
func DescribeOutcome(d *controller.Decision) string {
	if undone := d.UndoneBy(); undone != "" {
		return report.Printable(fmt.Sprintf("Decision %d (%s): %s", d.ID, d.Kind, undone)) + ".\n"
	}
	text := fmt.Sprintf("Decision %d (%s): %s", d.ID, d.Kind, d.Outcome)
	if d.ID == 0 {
		text = fmt.Sprintf("Not in the journal yet (%s): %s", d.Kind, d.Outcome)
	}
	switch {
	case d.Outcome == controller.Waiting:
		text += fmt.Sprintf(" until %s, for \"twinroute approve %d\" or \"twinroute reject %[2]d\"", FormatTime(d.Expires), d.ID)
	case d.Guard != "" && d.Outcome == controller.Refused:
		text += " by the guard " + string(d.Guard)
	case d.Guard != "":
		text += ", but the guard " + string(d.Guard) + " would refuse it"
	}
	if d.Note != "" {
		text += "; " + d.Note
	}
	return report.Printable(text) + ".\n"
}

// FormatTime gives a time in UTC.
func FormatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
