package study

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/analysis/capacity"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

// adviceFlags are those of the commands that advise on capacity.
type adviceFlags struct {
	network       command.NetworkFlags
	bounds        boundFlags
	scenario      whatif.Scenario
	typed         whatif.Typed
	options       capacity.Options
	model, policy string
	replan        bool
}

// passingBounds are about one moment, and mean nothing to a study of capacity.
var passingBounds = []string{"drain", "interval"}

func (f *adviceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Float64Var(&f.scenario.Scale, "scale", 1, "multiply all traffic by `X`")
	flags.StringArrayVar(&f.typed.Capacities, "capacity", nil, "change a capacity, as `LINK=RATE`, such as A-B=2.5G")
	flags.StringArrayVar(&f.typed.Metrics, "metric", nil, "change an IGP metric, as `LINK=N`")
	flags.StringArrayVar(&f.typed.AddLinks, "add-link", nil, "add a connection, as `A,B,RATE`; its links are named A-B and B-A")
	flags.BoolVar(&f.replan, "replan", false, "count on a new plan after each failure, and not on one plan that holds through all")
	flags.Float64Var((*float64)(&f.options.Step), "upgrade-step", 0, "grow a link that is no bundle by this `RATE` at a time; 0 chooses by its rate")
	flags.IntVar(&f.options.MaxPlans, "max-plans", 0, "try at most `N` plans; 0 chooses by the network's size")
	flags.StringVar(&f.model, "model", "", "use the predictor in `FILE` instead of the built-in one")
	flags.StringVar(&f.policy, "policy", "", "use the policy in `FILE` instead of the built-in one")
	f.network.Register(cmd)
	f.bounds.registerBounds(cmd)
	for _, name := range passingBounds {
		flags.Lookup(name).Hidden = true
	}
	flags.Lookup("target-utilization").Usage = "keep every link at or under this `SHARE`"
}

// check finds wrong use, and settles what the flags leave open.
func (f *adviceFlags) check(cmd *cobra.Command) error {
	if err := f.bounds.settleBounds(); err != nil {
		return err
	}
	f.options.Target, f.options.Steering = f.bounds.options.TargetUtilization, capacity.Hold
	if f.replan {
		f.options.Steering = capacity.Replan
	}
	if err := f.typed.Into(&f.scenario); err != nil {
		return command.UsageError{Err: err}
	}
	if err := cmp.Or(f.scenario.Validate(), f.options.Validate()); err != nil {
		return command.UsageError{Err: err}
	}
	switch {
	case slices.ContainsFunc(passingBounds, cmd.Flags().Changed):
		return command.Usagef("--drain and --interval are for plan and whatif")
	case f.scenario.Scale == 0:
		return command.Usagef("--scale must be more than 0")
	case f.bounds.options.Steer == policy.SteerRoutes && !f.replan:
		return command.Usagef("only detours are planned to hold through failures; for --steer routes, add --replan")
	}
	return nil
}

// outputFile is what a flag names. It may be blank.
type outputFile struct{ flag, file string }

// checkOutputs finds out, before long work, whether files can be written, each to a name of its own and over no input.
func (f *adviceFlags) checkOutputs(network string, outputs ...outputFile) error {
	for i, output := range outputs {
		flag, file := output.flag, output.file
		err := cmp.Or(command.KeepInputs(flag, file, network, f.network.Demands, f.model, f.policy), command.CheckOutputs(file, ""))
		if err != nil {
			return err
		}
		for _, earlier := range outputs[:i] {
			if file != "" && (absolute(file) == absolute(earlier.file) || command.SameFile(file, earlier.file)) {
				return command.Usagef("--%s and --%s both name %s", earlier.flag, flag, file)
			}
		}
	}
	return nil
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // It fails only with no working folder, and then nothing can be written either.
	return whole
}

// advised is a network with the flags' changes, and what is said of its capacity.
type advised struct {
	network   *twin.Snapshot
	study     *capacity.Study
	predictor *predictor.Predictor
}

func (f *adviceFlags) advise(cmd *cobra.Command, path string) (*advised, error) {
	s, err := f.network.Read(cmd, path)
	if err != nil {
		return nil, err
	}
	s, notes, err := f.scenario.Changed(s)
	if err != nil {
		return nil, err
	}
	model, err := daemon.LoadPredictor(f.model)
	if err != nil {
		return nil, err
	}
	actors, err := daemon.LoadPolicy(f.policy)
	if err != nil {
		return nil, err
	}
	forecaster := predictor.New(model)
	f.options.Plan = func(ctx context.Context, s *twin.Snapshot, goal capacity.Goal) (*twin.Plan, error) {
		o := f.bounds.options
		o.TargetUtilization = goal.Target
		if goal.Resilient {
			o.Objective = policy.Resilient
		}
		return policy.NewPlanner(actors, forecaster, o).Plan(ctx, s)
	}
	study, err := command.Compute(cmd, "trying failures and plans", func() (*capacity.Study, error) {
		return capacity.Advise(cmd.Context(), f.bounds.options.Steer.Assumed(s), f.options)
	})
	if err != nil {
		return nil, err
	}
	if f.scenario.Scale != 1 {
		notes = append(notes, fmt.Sprintf("all figures, and the growth left, start from the traffic times %v", f.scenario.Scale))
	}
	study.Warnings = append(study.Warnings, notes...)
	// Only steering needs what --steer assumes of the nodes.
	plain := *study.Without.Network
	plain.Nodes = s.Nodes
	study.Without.Network = &plain
	return &advised{s, study, forecaster}, nil
}
