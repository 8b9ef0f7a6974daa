package operate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/journal/report"
)

func newRollbackCommand(loadModels daemon.ModelLoader) *cobra.Command {
	cmd := newOrderCommand(loadModels, api.Rollback, " [ID]", command.OptionalArgument,
		"Undo what is still in force of the last plan, or of an earlier one",
		"What a later plan has changed stays. It is refused if the result would not be safe. In mode auto the controller also pauses.")
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would be undone, and send nothing")
	rollBack := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*dryRun {
			return rollBack(cmd, args)
		}
		id, err := optionalID(args)
		if err != nil {
			return err
		}
		operator, err := findOperator(cmd, loadModels)
		if err != nil {
			return err
		}
		return previewRollback(cmd, operator, id)
	}
	return cmd
}

func previewRollback(cmd *cobra.Command, operator api.Operator, id controller.DecisionID) error {
	status, err := operator.Status(cmd.Context())
	if err != nil {
		return err
	}
	id = cmp.Or(id, status.InForce)
	if id == 0 && status.Role == api.Follower {
		return errors.New("this replica does not lead, so give the plan's id; history marks those that are in force")
	} else if id == 0 {
		return errors.New("no plan is in force")
	}
	d, err := operator.Decision(cmd.Context(), id)
	if err != nil {
		return err
	}
	if !d.InForce {
		return fmt.Errorf("decision %d (%s, %s) has no changes that a rollback could undo", id, d.Kind, d.Outcome)
	}
	return command.Show(cmd, d, func(d *controller.Decision) string {
		var f command.Facts
		fmt.Fprintf(&f, "Dry run: nothing was sent. Rolling back decision %d makes %s.\n", d.ID, report.Count(len(d.Undo), "change"))
		addUndo(&f, d)
		return f.String()
	})
}

// describeInForce is blank for a decision that never put a plan's changes on a device.
func describeInForce(d *controller.Decision) string {
	sent := []controller.Outcome{controller.Applied, controller.Verified, controller.Missed, controller.Failed, controller.Interrupted}
	switch {
	case d.InForce && len(d.Undo) < len(d.Changes):
		return fmt.Sprintf("%d of its %d changes", len(d.Undo), len(d.Changes))
	case d.InForce:
		return "yes"
	case d.Kind == controller.KindPlan && slices.Contains(sent, d.Outcome):
		return "no"
	}
	return ""
}

func addUndo(f *command.Facts, d *controller.Decision) {
	for _, edit := range d.Undo {
		where := fmt.Sprintf("route at %s to %s", edit.Node, edit.Destination)
		if edit.Link != "" {
			where = "queue weights on " + edit.Link
		} else if edit.Detour {
			where = fmt.Sprintf("detour at %s to %s%s", edit.Node, edit.Destination, forClass(edit.Class))
		}
		f.Add("rollback would", fmt.Sprintf("set the %s back to %s (now %s)", where, describeSetting(edit.To), describeSetting(edit.From)))
	}
}

func forClass(class string) string {
	if class == "" {
		return ""
	}
	return " for class " + class
}

func describeSetting(s journal.Setting) string {
	if s.Weights != nil {
		return strings.Trim(fmt.Sprint(s.Weights), "[]")
	}
	var total float64
	for _, hop := range s.NextHops {
		total += float64(hop.Weight)
	}
	for _, path := range s.Paths {
		total += float64(path.Weight)
	}
	var parts []string
	for _, path := range s.Paths {
		parts = append(parts, fmt.Sprintf("%s %.0f%%", report.Way(path), 100*float64(path.Weight)/total))
	}
	for _, hop := range s.NextHops {
		parts = append(parts, fmt.Sprintf("%s %.0f%%", hop.Link, 100*float64(hop.Weight)/total))
	}
	return cmp.Or(strings.Join(parts, " + "), "the baseline")
}
