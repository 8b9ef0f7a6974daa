package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/report"
	"github.com/twinroute/twinroute/southbound"
)

func newWithdrawCommand() *cobra.Command {
	var (
		dryRun bool
		output outputFlags
	)
	cmd := &cobra.Command{
		Use:   "withdraw (--config FILE | --clab FILE | --onos URL)",
		Short: "Take back every route and queue weight that twinroute installed",
		Long: "Take back every static route that has twinroute's tag, in loop-free waves, and give every port its own\n" +
			"scheduler policy back, whatever the config's mode. If a device does not answer, do what is safe without it, and fail.\n" +
			"Stop the controller first, or it will install them again.",
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, a, err := openApp(cmd)
			if err != nil {
				return err
			}
			defer a.Close()
			rollout, err := a.Withdrawal(cmd.Context())
			if err == nil && !dryRun {
				err = rollout.Send(cmd.Context())
			}
			if err != nil {
				return err
			}
			if err := printWithdrawal(cmd.OutOrStdout(), output, rollout, dryRun); err != nil || len(rollout.Left) == 0 {
				return err
			}
			return fmt.Errorf("the withdrawal is not complete: %s", strings.Join(rollout.Left, "; "))
		},
	}
	configFlags(cmd)
	output.register(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be withdrawn, and send nothing")
	return cmd
}

type withdrawalJSON struct {
	Changes int       `json:"changes"`
	Applied bool      `json:"applied"`
	Sets    []setJSON `json:"sets,omitzero"`
	Left    []string  `json:"left,omitzero"`
}

func printWithdrawal(w io.Writer, output outputFlags, rollout *southbound.Rollout, dryRun bool) error {
	changes, what := rollout.Routes()+rollout.Schedulers(), report.Count(rollout.Routes(), "route")
	if rollout.Schedulers() > 0 {
		what += " and the queue weights of " + report.Count(rollout.Schedulers(), "port")
	}
	if output.json {
		sets, err := output.setsJSON(rollout)
		if err != nil {
			return err
		}
		return writeLine(w, withdrawalJSON{changes, changes > 0 && !dryRun, sets, rollout.Left})
	}
	var text strings.Builder
	output.writeSets(&text, rollout)
	switch {
	case changes == 0 && len(rollout.Left) > 0:
		text.WriteString("Nothing can be withdrawn safely.\n")
	case changes == 0:
		text.WriteString("No device holds a route or a scheduler policy of twinroute's.\n")
	case dryRun:
		fmt.Fprintf(&text, "Dry run: nothing was sent. Withdrawing %s takes %s.\n", what, describeRollout(rollout))
	default:
		fmt.Fprintf(&text, "Withdrew %s: %s, each read back.\n", what, describeRollout(rollout))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
