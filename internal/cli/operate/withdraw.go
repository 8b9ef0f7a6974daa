package operate

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/southbound"
)

// NewWithdrawCommand returns "twinroute withdraw".
func NewWithdrawCommand() *cobra.Command {
	var (
		dryRun bool
		output command.OutputFlags
	)
	cmd := &cobra.Command{
		Use:   "withdraw (--config FILE | --clab FILE | --onos URL | --api URL)",
		Short: "Take back every detour, route and queue weight that twinroute installed",
		Long: "Take back every detour, and every static route that has twinroute's tag, in loop-free waves. Give every port its own\n" +
			"scheduler policy back, whatever the config's mode. If a device does not answer, do what is safe without it, and fail.\n" +
			"A running controller is asked to do it, and then stays in a dry run until resume.",
		Example: "  twinroute withdraw --config twinroute.yaml --dry-run --show-sets\n  twinroute withdraw --config twinroute.yaml",
		Args:    command.Arguments(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return withdraw(cmd, output, dryRun) },
	}
	command.ConfigFlags(cmd)
	command.APIFlag(cmd)
	output.Register(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be withdrawn, and send nothing")
	return cmd
}

// withdraw asks the running controller, and goes to the devices itself if that cannot be done.
func withdraw(cmd *cobra.Command, output command.OutputFlags, dryRun bool) error {
	remote, err := command.RemoteOperator(cmd)
	switch {
	case err != nil:
		return err
	case remote != nil && dryRun:
		return command.Usagef("--dry-run reads the devices itself, so it cannot have --api")
	case remote != nil:
		return withdrawThrough(cmd, remote)
	}
	load := command.LazyConfig(cmd)
	if dryRun {
		c, err := load()
		if err != nil {
			return err
		}
		return withdrawDirectly(cmd, c, output, true)
	}
	running, unreached := command.LocalController(cmd, load)
	if running != nil && (running.Greeting.Role == api.Leader || running.Greeting.Leader != "") {
		return withdrawThrough(cmd, running.Client)
	}
	// A follower that knows of no leader is no help.
	c, err := load()
	switch {
	case err != nil && running != nil:
		return withdrawThrough(cmd, running.Client)
	case err != nil:
		return cmp.Or(unreached, err)
	case unreached != nil:
		command.Warn(cmd, "going to the devices directly: "+unreached.Error())
	case running == nil:
		cmd.PrintErrln(report.Printable("No controller is running here, so this command reaches the devices itself, with " + describeJournal(c) + "."))
	}
	return withdrawDirectly(cmd, c, output, false)
}

func withdrawDirectly(cmd *cobra.Command, c *config.Config, output command.OutputFlags, dryRun bool) error {
	a, err := daemon.Open(c)
	if err != nil {
		return err
	}
	defer a.Close()
	var rollout *southbound.Rollout
	stop := command.Spin(cmd, "working on the devices")
	if dryRun {
		rollout, err = a.Withdrawal(cmd.Context())
	} else {
		rollout, err = a.Withdraw(cmd.Context(), func(warning string) {
			stop()
			command.Warn(cmd, warning)
		})
	}
	stop()
	if err != nil {
		return err
	}
	if !dryRun {
		cmd.PrintErrln(`Unless it is paused, the next controller may steer again. "twinroute pause" holds it back.`)
	}
	if err := printWithdrawal(cmd.OutOrStdout(), output, rollout, dryRun); err != nil || len(rollout.Left) == 0 {
		return err
	}
	return fmt.Errorf("the withdrawal is not complete: %s", strings.Join(rollout.Left, "; "))
}

func withdrawThrough(cmd *cobra.Command, running *api.Client) error {
	if cmd.Flags().Changed("show-sets") {
		command.Warn(cmd, "the running controller makes the Sets, so they are shown only with --dry-run")
	}
	before, err := running.Status(cmd.Context())
	if err != nil {
		return err
	}
	stop := command.Spin(cmd, "waiting for the controller")
	d, err := running.Order(cmd.Context(), api.Order{Verb: api.Withdraw})
	if stop(); err != nil {
		return err
	}
	line := withdrawalJSON{Applied: len(d.Waves) > 0, Decision: d.ID}
	if line.Applied {
		line.Changes = before.Detours + before.Routes
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return command.WriteLine(cmd.OutOrStdout(), line)
	}
	what := "No device held a detour, a route or a scheduler policy of twinroute's."
	if line.Applied {
		what = fmt.Sprintf("Withdrew everything, in %s, each read back.", report.Count(len(d.Waves), "wave"))
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n%sThe controller is in a dry run until \"twinroute resume\".\n", what, command.DescribeOutcome(d))
	return err
}

type withdrawalJSON struct {
	Changes int               `json:"changes"`
	Applied bool              `json:"applied"`
	Sets    []command.SetJSON `json:"sets,omitzero"`
	Left    []string          `json:"left,omitzero"`
	// Decision is set if a running controller did it. Changes then counts only the detours and routes that it knew of.
	Decision controller.DecisionID `json:"decision,omitzero"`
}

func printWithdrawal(w io.Writer, output command.OutputFlags, rollout *southbound.Rollout, dryRun bool) error {
	changes := rollout.Detours() + rollout.Routes() + rollout.Schedulers()
	what := report.Steering(rollout.Detours(), rollout.Routes())
	if rollout.Schedulers() > 0 {
		what += " and the queue weights of " + report.Count(rollout.Schedulers(), "port")
	}
	if output.JSON {
		sets, err := output.SetsJSON(rollout)
		if err != nil {
			return err
		}
		return command.WriteLine(w, withdrawalJSON{Changes: changes, Applied: changes > 0 && !dryRun, Sets: sets, Left: rollout.Left})
	}
	var text strings.Builder
	output.WriteSets(&text, rollout)
	switch {
	case changes == 0 && len(rollout.Left) > 0:
		text.WriteString("Nothing can be withdrawn safely.\n")
	case changes == 0:
		text.WriteString("No device holds a detour, a route or a scheduler policy of twinroute's.\n")
	case dryRun:
		fmt.Fprintf(&text, "Dry run: nothing was sent. Withdrawing %s takes %s.\n", what, command.DescribeRollout(rollout))
	default:
		fmt.Fprintf(&text, "Withdrew %s: %s, each read back.\n", what, command.DescribeRollout(rollout))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
