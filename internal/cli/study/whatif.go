package study

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/twin"
)

type whatIfFlags struct {
	boundFlags
	network                       command.NetworkFlags
	output                        forecastFlags
	scenario                      whatif.Scenario
	typed                         whatif.Typed
	objective, out, model, policy string
	top                           int
	failures, safeHours           bool
}

// tableRows is how many failures a table shows unless it is told.
const tableRows = 20

// NewWhatIfCommand returns "twinroute whatif".
func NewWhatIfCommand() *cobra.Command {
	f := whatIfFlags{network: command.NetworkFlags{KeepScenarios: true}}
	cmd := &cobra.Command{
		Use:   "whatif (NETWORK | --config FILE | --api URL)",
		Short: "Forecast failures, maintenance, growth or changes to links, or rank all single failures",
		Long: "Forecast any mix of failures, maintenance, growth and changes to links, without and with a new plan.\n" +
			"With no change given, or with --failures, rank all single failures by harm. No device is touched.\n" +
			"A link's name stands for both its directions, and each flag that takes a name may be repeated.",
		Example: "  twinroute whatif examples/network.yaml\n" +
			"  twinroute whatif examples/network.yaml --fail-link LON-AMS\n" +
			"  twinroute whatif examples/network.yaml --cost-out LON-AMS --failures\n" +
			"  twinroute whatif examples/network.yaml --cost-out LON-AMS --demands week.csv --safe-hours\n" +
			"  twinroute whatif examples/network.yaml --scale 1.5 --capacity LON-FRA=2.5G --add-link AMS,MIL,1G\n" +
			"  twinroute whatif --config twinroute.yaml --drain-node AMS\n" +
			"  twinroute whatif --config twinroute.yaml --drain-node AMS --demands-at 2026-03-09T20:00:00Z",
		Args: func(cmd *cobra.Command, args []string) error {
			if !slices.ContainsFunc([]string{"config", "api", "clab", "onos"}, cmd.Flags().Changed) {
				return command.Arguments("NETWORK")(cmd, args)
			} else if len(args) > 0 {
				return errors.New("give NETWORK or a running controller, not both")
			}
			return nil
		},
		RunE: f.run,
	}
	flags, sc := cmd.Flags(), &f.scenario
	flags.StringArrayVar(&sc.FailLinks, "fail-link", nil, "take `LINK` down")
	flags.StringArrayVar(&sc.FailNodes, "fail-node", nil, "take `NODE` down, with its links and its own traffic")
	flags.StringArrayVar(&sc.FailRisks, "fail-risk", nil, "take down all links that share `RISK`")
	flags.StringArrayVar(&sc.FailMembers, "fail-member", nil, "take one member from the bundle `LINK`")
	flags.StringArrayVar(&sc.CostOutLinks, "cost-out", nil, "have the IGP avoid `LINK` while it can, as in maintenance")
	flags.StringArrayVar(&sc.CostOutNodes, "cost-out-node", nil, "have the IGP pass no traffic through `NODE` while it can")
	flags.StringArrayVar(&sc.DrainLinks, "drain-link", nil, "plan to take all traffic off `LINK`")
	flags.StringArrayVar(&sc.DrainNodes, "drain-node", nil, "plan to pass no traffic through `NODE`")
	flags.Float64Var(&sc.Scale, "scale", 1, "multiply all traffic by `X`")
	flags.StringArrayVar(&f.typed.Capacities, "capacity", nil, "change a capacity, as `LINK=RATE`, such as A-B=2.5G")
	flags.StringArrayVar(&f.typed.Metrics, "metric", nil, "change an IGP metric, as `LINK=N`")
	flags.StringArrayVar(&f.typed.AddLinks, "add-link", nil, "add a connection, as `A,B,RATE`; its links are named A-B and B-A")
	flags.BoolVar(&f.failures, "failures", false, "rank all single failures, with the other changes in force")
	flags.BoolVar(&f.safeHours, "safe-hours", false, "name the hours of the --demands table in which the changes leave no link over the target")
	flags.IntVar(&f.top, "top", 0, "show only the worst `N` failures; 0 is all (default 20 in a table)")
	flags.StringVarP(&f.out, "output", "o", "", "write the result to `FILE`; .csv or .json sets the format")
	flags.StringVar(&f.objective, "objective", policy.Balance.String(), "balance, latency or resilient")
	flags.StringVar(&f.model, "model", "", "use the predictor in `FILE` instead of the built-in one")
	flags.StringVar(&f.policy, "policy", "", "use the policy in `FILE` instead of the built-in one")
	f.network.Register(cmd)
	f.registerBounds(cmd)
	f.output.register(cmd)
	command.ConfigFlags(cmd)
	command.APIFlag(cmd)
	return cmd
}

// check finds wrong use, and settles what the flags leave open.
func (f *whatIfFlags) check(cmd *cobra.Command) (err error) {
	given := func(names ...string) bool { return slices.ContainsFunc(names, cmd.Flags().Changed) }
	if err := f.typed.Into(&f.scenario); err != nil {
		return err
	}
	f.failures = f.failures || f.scenario.Names() == 0 && !given("scale", "safe-hours")
	switch {
	case f.safeHours && f.network.Demands == "":
		return errors.New("--safe-hours needs --demands, with a table of traffic that has times")
	case f.safeHours && given("top", "demands-at"):
		return errors.New("--safe-hours tries and lists every hour, so it takes neither --top nor --demands-at")
	case !f.failures && given("top"):
		return errors.New("--top is for the ranking of failures; add --failures")
	case f.top < 0:
		return errors.New("--top must not be negative")
	case f.scenario.Scale == 0:
		return errors.New("--scale must be more than 0")
	}
	if !given("format", "json") {
		// Any other ending leaves it a table.
		_ = f.output.format.Set(strings.TrimPrefix(filepath.Ext(f.out), "."))
	}
	if !given("top") && f.output.format == report.FormatTable {
		f.top = tableRows
	}
	f.options.Objective, err = policy.ParseObjective(f.objective)
	return cmp.Or(err, f.scenario.Validate())
}

func (f *whatIfFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd); err != nil {
		return command.UsageError{Err: err}
	}
	if err := f.settleBounds(); err != nil {
		return err
	}
	c, err := f.settings(cmd, f.asConfig())
	if err := cmp.Or(err, command.CheckOutputs(f.out, "")); err != nil {
		return err
	}
	inputs := []string{f.network.Demands, c.File, c.Network, c.Clab, c.Predictor.Model, c.Policy.Model}
	if err := command.KeepInputs("output", f.out, append(inputs, args...)...); err != nil {
		return err
	}
	models, err := daemon.LoadModels(c)
	if err != nil {
		return err
	}
	newPlanner := func(drain []string) whatif.Planner { return drainingPlanner{*c, drain, len(args) > 0} }
	asker := whatif.Asker{Predictor: models.Predictor, NewPlanner: newPlanner}
	if f.safeHours {
		return f.nameSafeHours(cmd, args, c)
	}
	var s *twin.Snapshot
	if len(args) > 0 {
		s, err = f.network.Read(cmd, args[0])
	} else {
		s, asker.Unsteered, err = f.readLive(cmd, c)
	}
	if err != nil {
		return err
	}
	var result bytes.Buffer
	warnings, err := f.answer(cmd, &result, asker, f.options.Steer.Assumed(s))
	if err != nil {
		return err
	}
	return f.deliver(cmd, &result, warnings)
}

func (f *whatIfFlags) deliver(cmd *cobra.Command, result *bytes.Buffer, warnings []string) error {
	defer command.Warn(cmd, warnings...)
	if f.out != "" {
		return textfile.Write(f.out, result.Bytes())
	}
	_, err := result.WriteTo(cmd.OutOrStdout())
	return err
}

// settings are the config's, if there is one, under the flags. Otherwise they are those given.
func (f *whatIfFlags) settings(cmd *cobra.Command, given *config.Config) (c *config.Config, err error) {
	if !slices.ContainsFunc([]string{"config", "clab", "onos"}, cmd.Flags().Changed) {
		c = given
	} else if c, err = command.LoadConfig(cmd); err != nil {
		return nil, err
	}
	c.Predictor.Model, c.Policy.Model = cmp.Or(f.model, c.Predictor.Model), cmp.Or(f.policy, c.Policy.Model)
	return c, nil
}

func (f *whatIfFlags) answer(cmd *cobra.Command, w io.Writer, asker whatif.Asker, s *twin.Snapshot) (warnings []string, _ error) {
	if !f.failures {
		bar := command.NewProgress(cmd, "forecasting and planning", -1)
		defer bar.Finish()
		answer, err := asker.Ask(cmd.Context(), s, f.scenario)
		if err != nil {
			return nil, err
		}
		return answer.Warnings, answer.Write(w, f.output.format)
	}
	bar := command.NewProgress(cmd, "trying failures", -1)
	defer bar.Finish()
	ranking, err := asker.RankDuring(cmd.Context(), s, f.scenario, bar.Set)
	if err != nil {
		return nil, err
	}
	return ranking.Warnings, ranking.Write(w, f.output.format, f.top)
}

// drainingPlanner is a config's planner with more links to drain.
type drainingPlanner struct {
	config config.Config
	drain  []string
	// ahead has it plan for a timetable, as plan does for a file.
	ahead bool
}

func (p drainingPlanner) Plan(ctx context.Context, s *twin.Snapshot) (*twin.Plan, error) {
	p.config.Policy.Drain = slices.Concat(p.config.Policy.Drain, p.drain)
	models, err := daemon.LoadModels(&p.config)
	if err != nil {
		return nil, err
	}
	if p.ahead {
		return planAhead(ctx, &p.config, models, s)
	}
	return models.Planner.Plan(ctx, s)
}
