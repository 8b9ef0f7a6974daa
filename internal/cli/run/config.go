package run

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/cli/command"
)

// NewConfigCommand returns "twinroute config".
func NewConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config (--config FILE | --clab FILE | --onos URL)",
		Short: "Check the settings and print those in effect, with secrets hidden",
		Long: "Print the settings that run would use, from the file, the environment and the defaults, as YAML that loads again.\n" +
			"No device is contacted. A secret is left out, unless a file holds it: then the file is named.",
		Example: "  twinroute config --config twinroute.yaml\n  twinroute config --clab lab.clab.yml",
		Args:    command.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := command.LoadConfig(cmd)
			if err != nil {
				return err
			}
			for _, window := range c.Guards.Freeze {
				if _, err := controller.ParseFreeze(window, c.Guards.TimeZone); err != nil {
					return fmt.Errorf("%s: %w", c.Source("guards.freeze"), err)
				}
			}
			if _, err := c.API.ReadOperators(); err != nil {
				return err
			}
			text, err := c.YAML()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	command.ConfigFlags(cmd)
	return cmd
}
