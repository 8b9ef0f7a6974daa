package run

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/discovery/preflight"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// NewCheckCommand returns "twinroute check".
func NewCheckCommand() *cobra.Command {
	var (
		output string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "check (--config FILE | --clab FILE | --onos URL)",
		Short: "See whether each device is ready, and what to do if it is not",
		Long: "For each device, say whether it is reachable, whether the login works, its dialect, and which paths answer.\n" +
			"List what discovery had to assume. It changes nothing, so it cannot tell whether the user may write. It fails if there is a fault.",
		Example: "  twinroute check --clab lab.clab.yml\n  twinroute check --config lab.yaml -o found.yaml",
		Args:    command.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, a, err := command.OpenApp(cmd)
			if err != nil {
				return err
			}
			defer a.Close()
			if err := command.KeepInputs("output", output, c.File, c.Network, c.Clab); err != nil {
				return err
			}
			stop := command.Spin(cmd, "asking the devices")
			found, failure := a.DiscoverAsRecorded(cmd.Context())
			outcome, err := preflight.Run(cmd.Context(), c, found, failure)
			if stop(); err == nil && failure == nil && output != "" {
				err = twin.WriteFile(output, found.Network)
			}
			if err != nil {
				return err
			}
			addControllersFaults(cmd, c, outcome)
			if asJSON {
				err = report.JSON(cmd.OutOrStdout(), outcome)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), describeCheck(outcome))
			}
			if err == nil && outcome.FaultCount() > 0 {
				err = fmt.Errorf("found %s", report.Count(outcome.FaultCount(), "fault"))
			}
			return err
		},
	}
	command.ConfigFlags(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the network that was found to `FILE`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// addControllersFaults asks a running controller, since it has the journal locked, and may refuse a device that looks well from here.
func addControllersFaults(cmd *cobra.Command, c *config.Config, r *preflight.Report) {
	running, _ := command.LocalController(cmd, func() (*config.Config, error) { return c, nil })
	if running == nil {
		return
	}
	status, err := running.Status(cmd.Context())
	if err != nil {
		return
	}
	for _, seen := range status.Devices {
		if seen.Up {
			continue
		}
		at := slices.IndexFunc(r.Devices, func(d *preflight.Device) bool { return d.Node == seen.Node })
		if at >= 0 && len(r.Devices[at].Faults) == 0 {
			r.Devices[at].Faults = []string{"the running controller went without it in its last cycle: " + seen.Error}
		}
	}
}

func describeCheck(r *preflight.Report) string {
	var text strings.Builder
	list := func(label string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(&text, "%s %s\n", label, report.Printable(line))
		}
	}
	shared := sharedWarnings(r)
	for _, device := range r.Devices {
		list(report.Printable(device.Node)+":", device.Summary())
		for _, served := range []bool{true, false} {
			var topics []string
			for _, topic := range telemetry.Topics() {
				if is, asked := device.Paths[topic]; asked && is == served {
					topics = append(topics, string(topic))
				}
			}
			if len(topics) > 0 {
				list(map[bool]string{true: "  answers:", false: "  lacks:  "}[served], strings.Join(topics, ", "))
			}
		}
		list("  warning:", slices.DeleteFunc(slices.Clone(device.Warnings), func(warning string) bool { return slices.Contains(shared, warning) })...)
		if device.Detours != nil {
			list("  add:    ", device.Detours.Lines...)
		}
		list("  FAULT:  ", device.Faults...)
	}
	text.WriteString("\n")
	list("warning, of every device:", shared...)
	list("assumed:", r.Assumed...)
	list("FAULT:", r.Faults...)
	if r.Nodes > 0 {
		fmt.Fprintf(&text, "Found %s and %s. ", report.Count(r.Nodes, "router"), report.Count(r.Links, "link"))
	}
	text.WriteString("Nothing was changed.\n")
	return text.String()
}

// sharedWarnings are those that every one of several devices has.
func sharedWarnings(r *preflight.Report) []string {
	if len(r.Devices) < 2 {
		return nil
	}
	shared := slices.Clone(r.Devices[0].Warnings)
	for _, device := range r.Devices {
		shared = slices.DeleteFunc(shared, func(warning string) bool { return !slices.Contains(device.Warnings, warning) })
	}
	return shared
}
