package study

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// readLive returns a running controller's twin, with the traffic that the flags ask for.
func (f *whatIfFlags) readLive(cmd *cobra.Command, c *config.Config) (s *twin.Snapshot, unsteered []twin.NodeID, err error) {
	if f.network.Demands == "" && f.network.DemandsAt != "" {
		s, err = twinToCome(cmd, c, f.network.DemandsAt)
		if err != nil {
			return nil, nil, err
		}
		return s, whatif.Unsteered(s), nil
	}
	live, err := liveTwin(cmd, c)
	if err != nil {
		return nil, nil, err
	}
	s, err = f.network.WithDemands(cmd, live)
	return s, whatif.Unsteered(live), err
}

func twinToCome(cmd *cobra.Command, c *config.Config, at string) (*twin.Snapshot, error) {
	if _, err := importer.ParseTimeToCome(at); err != nil {
		return nil, command.Usagef("--demands-at, for a running controller: %v", err)
	}
	client, err := runningController(cmd, c)
	if err != nil {
		return nil, err
	}
	s, assumed, err := client.TwinAt(cmd.Context(), at)
	if err == nil {
		cmd.PrintErrln(report.Printable(assumed))
	}
	return s, err
}

func liveTwin(cmd *cobra.Command, c *config.Config) (*twin.Snapshot, error) {
	client, err := runningController(cmd, c)
	if err != nil {
		return nil, err
	}
	return client.TwinSnapshot(cmd.Context())
}

func runningController(cmd *cobra.Command, c *config.Config) (*api.Client, error) {
	client, err := command.RemoteOperator(cmd)
	if err != nil || client != nil {
		return client, err
	}
	running, err := command.LocalController(cmd, func() (*config.Config, error) { return c, nil })
	if err != nil {
		return nil, err
	}
	if running == nil {
		return nil, errors.New("no controller is running with this config; start one with twinroute run, or give a NETWORK file")
	}
	return running.Client, nil
}
