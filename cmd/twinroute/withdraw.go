package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/app"
	"github.com/twinroute/twinroute/internal/report"
	"github.com/twinroute/twinroute/southbound"
)

func newWithdrawCommand() *cobra.Command {
	var (
		path   string
		dryRun bool
		output outputFlags
	)
	cmd := &cobra.Command{
		Use:   "withdraw --config FILE",
		Short: "Take back every route that twinroute installed",
		Long: "Take back every static route that has twinroute's tag, in loop-free waves, whatever the config's mode.\n" +
			"Stop the controller first, or it will install them again.",
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := config.Load(path, nil)
			if err != nil {
				return err
			}
			a, err := app.Open(c)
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
			return printWithdrawal(cmd.OutOrStdout(), output, rollout, dryRun)
		},
	}
	configFlag(cmd, &path)
	output.register(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be withdrawn, and send nothing")
	return cmd
}

type withdrawalJSON struct {
	Changes int       `json:"changes"`
	Applied bool      `json:"applied"`
	Sets    []setJSON `json:"sets,omitzero"`
}

func printWithdrawal(w io.Writer, output outputFlags, rollout *southbound.Rollout, dryRun bool) error {
	routes := rollout.Routes()
	if output.json {
		sets, err := output.setsJSON(rollout)
		if err != nil {
			return err
		}
		return writeLine(w, withdrawalJSON{routes, routes > 0 && !dryRun, sets})
	}
	var text strings.Builder
	output.writeSets(&text, rollout)
	switch {
	case routes == 0:
		text.WriteString("No device holds a route of twinroute's.\n")
	case dryRun:
		fmt.Fprintf(&text, "Dry run: nothing was sent. Withdrawing %s takes %s.\n", report.Count(routes, "route"), describeRollout(rollout))
	default:
		fmt.Fprintf(&text, "Withdrew %s: %s, each read back.\n", report.Count(routes, "route"), describeRollout(rollout))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
