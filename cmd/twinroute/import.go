package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/report"
	"github.com/twinroute/twinroute/twin"
)

type importCounts struct {
	Nodes int `json:"nodes"`
	Links int `json:"links"`
	Flows int `json:"flows"`
}

func newImportCommand() *cobra.Command {
	var (
		network networkFlags
		output  string
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "import FILE [-o OUT]",
		Short: "Turn another tool's file into a network file",
		Long: `Import reads a REPETITA graph or a network file, gzipped or not, and writes a
network file. The format is detected. With no -o, it only checks and counts.`,
		Example: "  twinroute import Abilene.graph --demands Abilene.0000.demands -o abilene.yaml",
		Args:    arguments("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := network.read(cmd, args[0])
			if err != nil {
				return err
			}
			warn(cmd, report.Stranded(s)...)
			outcome := "read " + args[0]
			if output != "" {
				if err := twin.WriteFile(output, s); err != nil {
					return err
				}
				outcome = "wrote " + output
			}
			if asJSON {
				return report.JSON(cmd.OutOrStdout(), importCounts{len(s.Nodes), len(s.Links), len(s.Flows)})
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s, %s, %s\n", report.Printable(outcome),
				report.Count(len(s.Nodes), "node"), report.Count(len(s.Links), "link"), report.Count(len(s.Flows), "flow"))
			return err
		},
	}
	network.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the network to `OUT`, as YAML if it ends in .yaml or .yml and else as JSON")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the counts as JSON")
	return cmd
}
