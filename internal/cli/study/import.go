package study

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/discovery/onos"
	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

type importCounts struct {
	Nodes int `json:"nodes"`
	Links int `json:"links"`
	Flows int `json:"flows"`
}

// maxImportLoad catches a load that is given in percent.
const maxImportLoad = 10

// importFlags say where an imported network's traffic comes from.
type importFlags struct {
	command.NetworkFlags
	timetable timetableFlags
	rateUnit  string
	load      float64
	seed      uint64
}

func (f *importFlags) read(cmd *cobra.Command, source string) (*twin.Snapshot, error) {
	switch given := cmd.Flags().Changed; {
	case given("load") && !(f.load > 0 && f.load <= maxImportLoad):
		return nil, command.Usagef("--load must be above 0 and at most %d, such as 0.9 for 90%%", maxImportLoad)
	case given("load") && f.Demands != "":
		return nil, command.Usagef("--load and --demands both give the traffic; give one")
	case given("seed") && !given("load"):
		return nil, command.Usagef("--seed needs --load")
	}
	unit := twin.BitsPerSecond(textfile.Rate.Unit(f.rateUnit))
	if unit == 0 && f.rateUnit != "" {
		return nil, command.Usagef("--rate-unit must be one such as bit/s, Mbit/s or Gbps, not %q", f.rateUnit)
	}
	imported, err := f.timetable.read(cmd, source, unit)
	if err != nil {
		return nil, err
	}
	if unit != 0 && !imported.UsedRateUnit {
		return nil, command.Usagef("--rate-unit is for a network with rates of no unit, and %s has none; a table "+
			"gives its unit in its heading", source)
	}
	command.Warn(cmd, imported.Assumed...)
	command.Warn(cmd, importer.Slips(imported.Network)...)
	switch {
	case f.Demands != "" || f.DemandsAt != "":
		return f.WithDemands(cmd, imported.Network)
	case f.load > 0:
		return command.Compute(cmd, "making traffic", func() (*twin.Snapshot, error) { return imported.WithGravity(f.load, f.seed) })
	case len(imported.Network.Flows) == 0:
		command.Warn(cmd, "the network has no flows; --demands adds them, or --load makes some up")
	}
	return imported.Network, nil
}

func importFrom(ctx context.Context, source string, space importer.Space, rateUnit twin.BitsPerSecond) (*importer.Imported, error) {
	if !strings.Contains(source, "://") {
		return space.Import(source, rateUnit)
	}
	// The URL is printed, so it may hold no secret.
	if strings.ContainsAny(source, "@?#") {
		return nil, command.Usagef("the URL must hold no login and no query; set TWINROUTE_ONOS_USERNAME and TWINROUTE_ONOS_PASSWORD")
	}
	cluster, err := onos.Open(onos.Config{
		URL: source, Username: os.Getenv("TWINROUTE_ONOS_USERNAME"), Password: os.Getenv("TWINROUTE_ONOS_PASSWORD"),
		CAFile: os.Getenv("TWINROUTE_ONOS_CA_FILE"),
	})
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	found, err := cluster.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	return importer.FromInventory(source, found)
}

// NewImportCommand returns "twinroute import".
func NewImportCommand() *cobra.Command {
	var (
		network importFlags
		output  string
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "import FILE|URL [-o OUT]",
		Short: "Turn another tool's file, or what ONOS knows, into a network file",
		Long: `Import reads a containerlab topology, a graph (GML, GraphML or NetworkX's
node-link JSON), an SNDlib network, a pyNTM model, a REPETITA graph or a network
file, gzipped or not, and writes a network file. The format is detected. What
had to be assumed, and what was not read, is printed as warnings. With no -o, it
only checks and counts. Importing a file opens no connection.

Satellites' element sets (TLE or OMM), or Walker parameters written as
walker:star|delta:INCLINATION:SATELLITES/PLANES/PHASING:KM, make a network
whose links have a timetable. --sites gives its gateways.

A URL is that of ONOS. Its login comes from TWINROUTE_ONOS_USERNAME and
TWINROUTE_ONOS_PASSWORD, and a private CA from TWINROUTE_ONOS_CA_FILE.`,
		Example: `  twinroute import lab.clab.yml -o lab.yaml
  twinroute import Geant2012.gml --load 1.1 -o geant.yaml
  twinroute import Abilene.graph --demands Abilene.0000.demands -o abilene.yaml
  twinroute import model.csv --rate-unit Gbit/s -o model.yaml
  twinroute import net.yaml --demands week.csv --demands-at busy-hour -o busy.yaml
  twinroute import iridium.tle --sites sites.csv --at 2026-03-02T09:00:00Z -o leo.yaml
  twinroute import walker:star:86.4:66/6/2:780 --sites sites.csv --load 0.9 -o leo.yaml
  twinroute import http://localhost:8181 -o onos.yaml`,
		Args: command.Arguments("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			timetable := &network.timetable
			if err := command.KeepInputs("output", output, network.Demands, timetable.contacts, timetable.space.SitesFile, timetable.space.CablesFile); err != nil {
				return err
			}
			s, err := network.read(cmd, args[0])
			if err != nil {
				return err
			} else if err := command.KeepForeign(output, args[0]); err != nil {
				return err
			}
			command.Warn(cmd, report.Stranded(s)...)
			outcome := "read " + args[0]
			if output != "" {
				stop := command.Spin(cmd, "writing")
				err := twin.WriteFile(output, s)
				if stop(); err != nil {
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
	network.Register(cmd)
	network.timetable.register(cmd)
	cmd.Flags().StringVar(&network.rateUnit, "rate-unit", "", "the `UNIT` of the network's rates where its file gives none, such as Gbit/s")
	cmd.Flags().Float64Var(&network.load, "load", 0, "make up gravity traffic whose peak utilisation under ECMP is `X`, such as 0.9 or 90%")
	cmd.Flags().Uint64Var(&network.seed, "seed", 1, "the seed of that traffic")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the network to `OUT`, as YAML if it ends in .yaml or .yml and else as JSON")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the counts as JSON")
	return cmd
}
