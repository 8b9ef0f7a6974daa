package command

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// NetworkHelp explains the argument NETWORK.
const NetworkHelp = "NETWORK is a network file, in YAML or JSON, or a REPETITA graph. import makes one from other tools' files."

// NetworkFlags are the flags of every command that reads a network from a file.
type NetworkFlags struct {
	Demands string
	// DemandsAt says which traffic to take, if the file holds a series.
	DemandsAt string
	// NextByDefault takes a series with no DemandsAt to mean the cycle after it.
	NextByDefault bool
	// KeepScenarios has Read give the traffic's scenarios too, and not only the rates that are expected.
	KeepScenarios bool
}

// Register adds the flags to a command.
func (f *NetworkFlags) Register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Demands, "demands", "",
		"take the flows from `FILE`: a src,dst,bps table, a square matrix, or REPETITA's or SNDlib's demands")
	cmd.Flags().StringVar(&f.DemandsAt, "demands-at", "",
		"of a table with several times, take `WHEN`: busy-hour, a percentile such as p95, or a time; next, or a later time, is forecast")
}

func (f *NetworkFlags) Read(cmd *cobra.Command, path string) (*twin.Snapshot, error) {
	s, err := Compute(cmd, "reading", func() (*twin.Snapshot, error) { return importer.ReadNetwork(path) })
	if err == nil {
		s, err = f.WithDemands(cmd, s)
	}
	if err != nil {
		return nil, err
	}
	Warn(cmd, importer.Slips(s)...)
	if len(s.Flows) == 0 {
		Warn(cmd, "the network has no flows; --demands adds them")
	}
	if !f.KeepScenarios {
		s = s.WithoutScenarios()
	}
	return s, nil
}

// WithDemands returns a network with the flows of --demands, if that is given, and prints what was assumed of them.
func (f *NetworkFlags) WithDemands(cmd *cobra.Command, s *twin.Snapshot) (*twin.Snapshot, error) {
	choose, err := importer.ParseChoice(cmp.Or(f.DemandsAt, importer.Next))
	switch {
	case f.Demands == "" && f.DemandsAt != "":
		return nil, Usagef("--demands-at needs --demands")
	case f.Demands == "":
		return s, nil
	case err != nil:
		return nil, Usagef("--demands-at: %v", err)
	}
	traffic, err := Compute(cmd, "reading", func() (*importer.Traffic, error) { return importer.ReadTraffic(f.Demands, s) })
	if err != nil {
		return nil, err
	}
	Warn(cmd, traffic.Assumed...)
	if f.DemandsAt == "" && traffic.Len() == 1 {
		return traffic.Snapshot(0, 1), nil
	}
	if f.DemandsAt == "" && !f.NextByDefault {
		return nil, fmt.Errorf("%s: the file holds %s; choose with --demands-at busy-hour, p95, next or a time", f.Demands, traffic.Span())
	}
	s, taken, err := choose(traffic)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Demands, err)
	}
	cmd.PrintErrln(report.Printable(f.Demands + ": " + taken))
	return s, nil
}
