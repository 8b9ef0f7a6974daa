// Package run has the commands that steer a network, and those that prepare for it: run, check, config and agent.
package run

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/cli/study"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/twin"
)

// NewCommand returns "twinroute run".
func NewCommand(loadModels daemon.ModelLoader) *cobra.Command {
	var (
		dryRun, once bool
		output       command.OutputFlags
	)
	cmd := &cobra.Command{
		Use:   "run (--config FILE | --clab FILE | --onos URL)",
		Short: "Run the controller; it changes nothing unless its mode is approve or auto",
		Long: "Run the controller: read telemetry, plan, and print each plan, hold it for approval or apply it.\n" +
			"It serves a web page, to which \"twinroute page\" gives the link.\n" +
			"SIGHUP reloads the config. SIGTERM stops it, once any rollout has ended.\n" +
			"Detours, routes and queue weights stay when it stops; withdraw takes them back.",
		Example: "  twinroute run --config lab.yaml --once --show-sets\n  twinroute run --config lab.yaml --mode auto\n  twinroute run --clab lab.clab.yml --once",
		Args:    command.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkRunFlags(cmd, dryRun); err != nil {
				return err
			}
			// Before anything slow, since a SIGHUP that nobody waits for ends the process.
			hangups := make(chan os.Signal, 1)
			if !once {
				signal.Notify(hangups, syscall.SIGHUP)
				defer signal.Stop(hangups)
			}
			c, a, err := command.OpenApp(cmd)
			if err != nil {
				return err
			}
			defer a.Close()
			daemon.TightenHeap(len(c.Devices))
			log, level := command.ConfiguredLog(cmd, c.Log)
			printer := command.CyclePrinter{Cmd: cmd, OutputFlags: output}
			if c.Log.Format == "json" {
				printer.Log = log
			}
			report := printer.Print
			if !once {
				// Output that cannot be written, as on a full disk, is no reason to stop repairing the network.
				report = func(cycle *controller.Cycle, failure error) error {
					if err := printer.Print(cycle, failure); err != nil {
						log.Warn("a cycle could not be printed", "cycle", cycle.Number, "error", err)
					}
					return nil
				}
			}
			service, err := a.NewService(cmd.Context(), daemon.ServiceOptions{
				LoadModels: loadModels, Log: log, Level: level, Report: report, Aside: once || cmd.Flags().Changed("mode"),
			})
			if err != nil {
				return err
			}
			defer service.Close()
			if once {
				return service.Once(cmd.Context())
			}
			return serve(cmd, service, hangups)
		},
	}
	command.ConfigFlags(cmd)
	output.Register(cmd)
	cmd.Flags().String("mode", "", "`dry-run` (the default) only prints plans; approve holds each for an operator; auto applies them")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "the same as --mode dry-run")
	cmd.Flags().String("history", "", "keep each cycle's observation in `DIR`, for dataset --history")
	cmd.Flags().BoolVar(&once, "once", false, "run one cycle and exit")
	command.ForeseeFlag(cmd)
	// Borrowed, so that the two commands cannot drift apart.
	plan := study.NewPlanCommand().Flags()
	for _, name := range []string{
		"steer", "target-utilization", "objective", "max-changes", "min-gain", "max-delay-growth", "max-delay-spread", "drain", "leave-alone",
		"headroom", "hash-error", "survive-failures", "check-failures", "keep-queues",
	} {
		cmd.Flags().AddFlag(plan.Lookup(name))
	}
	return cmd
}

// serve runs a service, and reloads its config at each signal.
func serve(cmd *cobra.Command, service *daemon.Service, hangups <-chan os.Signal) error {
	ended := make(chan error, 1)
	go func() { ended <- service.Run(cmd.Context()) }()
	for {
		select {
		case err := <-ended:
			return err
		case <-hangups:
			service.Reload(func() (*config.Config, error) { return command.LoadConfig(cmd) })
		}
	}
}

// checkRunFlags makes a bad flag wrong use, where the config would call it a failure.
func checkRunFlags(cmd *cobra.Command, dryRun bool) error {
	flags := cmd.Flags()
	mode, _ := flags.GetString("mode")
	if _, err := command.ParseMode(mode, dryRun); err != nil {
		return err
	}
	objective := flags.Lookup("objective").Value.String()
	if _, err := policy.ParseObjective(objective); err != nil {
		return command.Usagef("--objective must be balance, latency or resilient, not %q", objective)
	}
	if _, err := policy.ParseSteering(flags.Lookup("steer").Value.String()); err != nil {
		return command.UsageError{Err: err}
	}
	var bounds policy.Options
	bounds.TargetUtilization, _ = flags.GetFloat64("target-utilization")
	spread, _ := flags.GetDuration("max-delay-spread")
	bounds.MaxDelaySpread = twin.Seconds(spread.Seconds())
	bounds.MaxChanges, _ = flags.GetInt("max-changes")
	bounds.MinGain, _ = flags.GetFloat64("min-gain")
	bounds.MaxDelayGrowth, _ = flags.GetFloat64("max-delay-growth")
	bounds.Headroom, _ = flags.GetFloat64("headroom")
	bounds.HashError, _ = flags.GetFloat64("hash-error")
	if err := bounds.Validate(); err != nil {
		return command.UsageError{Err: err}
	}
	if !dryRun {
		return nil
	}
	return flags.Set("mode", string(config.DryRun))
}
