// Package study has the commands that work on a network file: import, predict, simulate, plan and whatif.
package study

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/twin"
)

type planFlags struct {
	boundFlags
	network                       command.NetworkFlags
	objective, out, model, policy string
	json, checkFailures           bool
}

// NewPlanCommand returns "twinroute plan".
func NewPlanCommand() *cobra.Command {
	f := planFlags{network: command.NetworkFlags{NextByDefault: true, KeepScenarios: true}}
	cmd := &cobra.Command{
		Use:   "plan NETWORK",
		Short: "Propose detours, routes and queue weights for a network file",
		Long: "Print the changes that the controller would make to a network, each with its reason, and the forecast\n" +
			"before and after. With --steer metrics, print advice on IGP metrics instead. No device is touched.\n" +
			"With a series in --demands, it learns from all of it and plans for the traffic that comes next.\n\n" + command.NetworkHelp,
		Example: "  twinroute plan examples/network.yaml -o planned.yaml\n" +
			"  twinroute plan examples/network.yaml --steer waypoints --target-utilization 0.5\n" +
			"  twinroute plan examples/network.yaml --demands week.csv\n" +
			"  twinroute plan examples/network.yaml --objective latency --max-changes 3\n" +
			"  twinroute plan examples/network.yaml --steer metrics --max-changes 2 -o new-metrics.yaml",
		Args: command.Arguments("NETWORK"),
		RunE: f.run,
	}
	f.network.Register(cmd)
	f.registerBounds(cmd)
	flags, o := cmd.Flags(), &f.options
	flags.StringVarP(&f.out, "output", "o", "", "write the network, with the changes made, to `FILE`")
	flags.StringVar(&f.objective, "objective", o.Objective.String(),
		"the `GOAL`: balance (no link over the target), latency, or resilient (balance under the worst single failure)")
	flags.BoolVar(&f.checkFailures, "check-failures", false, "work out the worst failure even on a large network, where that is slow")
	flags.StringVar(&f.model, "model", "", "use the predictor in `FILE` instead of the built-in one")
	flags.StringVar(&f.policy, "policy", "", "use the policy in `FILE` instead of the built-in one")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *planFlags) run(cmd *cobra.Command, args []string) (err error) {
	f.options.Objective, err = policy.ParseObjective(f.objective)
	if err != nil {
		return command.UsageError{Err: err}
	}
	metrics := f.steering.TakeMetrics()
	if err := f.settleBounds(); err != nil {
		return err
	}
	if metrics {
		if err := f.checkForMetrics(cmd); err != nil {
			return err
		}
	}
	s, err := f.network.Read(cmd, args[0])
	if err != nil {
		return err
	}
	s = f.options.Steer.Assumed(s)
	if err := cmp.Or(command.KeepForeign(f.out, args[0]), command.KeepInputs("output", f.out, f.network.Demands, f.model, f.policy)); err != nil {
		return err
	}
	if err := command.CheckOutputs(f.out, ""); err != nil {
		return err
	}
	if metrics {
		return f.adviseMetrics(cmd, s)
	}
	models, err := daemon.NewModels(f.model, f.policy, f.options)
	if err != nil {
		return err
	}
	plan, err := command.Compute(cmd, "planning", func() (*twin.Plan, error) { return f.plan(cmd.Context(), models, s) })
	if err != nil {
		return err
	}
	after := plan.Apply(s)
	plan.Warnings = append(report.Stranded(after.WithExitsTaken()), plan.Warnings...)
	if f.out != "" {
		if err := twin.WriteFile(f.out, after); err != nil {
			return err
		}
	}
	s = s.WithExitsTaken()
	if !f.json {
		return report.Plan(cmd.OutOrStdout(), s, plan)
	}
	command.Warn(cmd, plan.Warnings...)
	return report.PlanJSON(cmd.OutOrStdout(), s, plan)
}

func (f *planFlags) plan(ctx context.Context, models daemon.Models, s *twin.Snapshot) (*twin.Plan, error) {
	plan, err := planAhead(ctx, f.asConfig(), models, s.WithExitsTaken())
	if err != nil {
		return nil, err
	}
	warnings, err := f.addWorst(func(effort failure.Effort) error { return failure.AddWorst(ctx, s, plan, effort) })
	plan.Warnings = append(plan.Warnings, warnings...)
	return plan, err
}

// addWorst has the worst failure worked out with the effort that the flags allow. A network too large for that gets a warning.
func (f *planFlags) addWorst(add func(failure.Effort) error) (warnings []string, err error) {
	effort, advice := failure.Patient, "; --check-failures does it all the same"
	if f.checkFailures {
		effort, advice = failure.Thorough, ""
	}
	err = add(effort)
	if errors.Is(err, failure.ErrTooLarge) {
		return []string{"the worst single failure is not worked out, since that is slow on a network of this size" + advice}, nil
	}
	return nil, err
}
