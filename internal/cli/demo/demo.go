// Package demo has the commands that bring a network of their own: demo and lab.
package demo

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/internal/lab/demo"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/ml/sample"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/twin"
)

const (
	// demoPause gives a person time to read a cycle.
	demoPause = 1500 * time.Millisecond
	// demoPatience ends a demo on steady traffic that never settles.
	demoPatience = 10
)

type demoFlags struct {
	network, traffic           string
	objective, mode            string
	counters, history, samples string
	scale                      float64
	cycles                     int
	dryRun                     bool
	foresee                    *bool
	command.OutputFlags
	steering  command.SteeringFlags
	kernel    kernelFlags
	cycleTime time.Duration
	space     spaceFlags
	page      pageFlags
}

// NewCommand returns "twinroute demo".
func NewCommand(loadModels daemon.ModelLoader) *cobra.Command {
	var flags demoFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the whole loop reroute a congested network, in a lab of its own",
		Long: "Start a simulated lab, or with --kernel one of real packets, and a controller that reaches it over gNMI on loopback.\n" +
			"On a terminal, or with --listen, it serves a web page and stays until Ctrl-C. Otherwise it ends when nothing is\n" +
			"left to change or the traffic runs out. With --cycles it runs as fast as it can, and ends.",
		Example: "  twinroute demo\n  twinroute demo --scenario leo\n  twinroute demo --cycles 3\n" +
			"  twinroute demo --network examples/network.yaml --traffic examples/traffic.csv --cycles 10 --json",
		Args: command.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("cycles") && flags.cycles < 1 {
				return command.Usagef("--cycles must be at least 1, not %d", flags.cycles)
			}
			if !(flags.scale > 0) || math.IsInf(flags.scale, 0) {
				return command.Usagef("--scale must be a number above 0, not %v", flags.scale)
			}
			if _, err := policy.ParseObjective(flags.objective); err != nil {
				return command.UsageError{Err: err}
			}
			if err := flags.kernel.check(cmd, "cycle-time"); err != nil {
				return err
			} else if flags.cycleTime < time.Second {
				return command.Usagef("--cycle-time must be at least 1s, not %v", flags.cycleTime)
			}
			counters, err := command.Choices("counters", []string{flags.counters}, simulated.LinkCounters)
			if err != nil {
				return command.UsageError{Err: err}
			} else if flags.kernel.on && counters[0] != simulated.FlowCounters {
				return command.Usagef("--counters is for the simulated lab; with --kernel the agents count flows")
			}
			if err := flags.space.check(cmd, &flags); err != nil {
				return err
			}
			if err := flags.checkMode(); err != nil {
				return err
			} else if err := flags.page.check(cmd, flags.cycles); err != nil {
				return err
			}
			c := config.Default()
			c.Policy.Objective, c.Policy.Foresee = flags.objective, *flags.foresee
			steer, err := flags.steering.IntoConfig(&c.Policy)
			if err != nil {
				return err
			}
			options, err := flags.read(steer)
			if err != nil {
				return err
			}
			if options.Traffic != nil {
				command.Warn(cmd, options.Traffic.Assumed...)
			}
			options.Policy = &c.Policy
			options.Counters, options.History = counters[0], flags.history
			if options.Models, err = loadModels(c); err != nil {
				return err
			}
			running, kind, err := flags.start(cmd, options)
			if err != nil {
				return err
			}
			// The page, once it is served, closes the demo.
			defer func() { running.Close() }()
			if flags.cycles == 0 {
				cmd.PrintErrf("A %s with %s and %s, and a gNMI server for each node.\n", kind,
					report.Count(len(options.Network.Nodes), "node"), report.Count(len(options.Network.Links), "link"))
			}
			if running, err = flags.page.serve(cmd, running, c, loadModels); err != nil {
				return err
			}
			return flags.run(cmd, running, options)
		},
	}
	flags.Register(cmd)
	flags.steering.Register(cmd)
	flags.foresee = command.ForeseeFlag(cmd)
	flags.kernel.register(cmd)
	flags.space.register(cmd)
	flags.page.register(cmd)
	cmd.Flags().DurationVar(&flags.cycleTime, "cycle-time", 4*time.Second, "with --kernel, measure each cycle's traffic for this long")
	cmd.Flags().StringVar(&flags.network, "network", "", "use the network in `FILE` instead of the built-in one")
	cmd.Flags().StringVar(&flags.traffic, "traffic", "", "take a matrix for each cycle from a time,src,dst,bps table in `CSV`")
	cmd.Flags().Float64Var(&flags.scale, "scale", 1, "multiply the traffic by `X`")
	cmd.Flags().IntVar(&flags.cycles, "cycles", 0, "run `N` cycles as fast as possible; the traffic repeats if it runs out")
	cmd.Flags().StringVar(&flags.objective, "objective", config.Default().Policy.Objective, "balance, latency or resilient")
	cmd.Flags().StringVar(&flags.counters, "counters", simulated.FlowCounters.String(), "what the simulated devices count: flows, edges (and links) or links; the rest is estimated")
	cmd.Flags().StringVar(&flags.history, "history", "", "keep each cycle's observation in `DIR`, for dataset --history")
	cmd.Flags().StringVar(&flags.samples, "write-samples", "", "at the end, write what the lab measured of every packet to `FILE`, as a data set for eval")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "the same as --mode dry-run")
	cmd.Flags().StringVar(&flags.mode, "mode", "", "dry-run, approve or auto (default auto, but approve where the page shows steady traffic)")
	return cmd
}

func (f *demoFlags) checkMode() error {
	mode, err := command.ParseMode(f.mode, f.dryRun)
	f.mode = string(mode)
	return err
}

// changing reports whether the cycles differ by themselves.
func changing(options demo.Options) bool {
	return options.Network.HasTimetable() || options.Traffic != nil && options.Traffic.Len() > 1
}

func (f *demoFlags) read(steer policy.Steering) (options demo.Options, err error) {
	options = demo.Options{Scale: f.scale, Mode: config.Mode(f.mode), Interval: f.space.interval, NoLookahead: f.space.noLookahead, FadeAt: f.space.fadeAt}
	switch {
	case f.network != "":
		options.Network, err = importer.ReadNetwork(f.network)
	case f.space.scenario == LEOScenario:
		options.Network, err = demo.LEO(time.Duration(f.orbitCycles()+spareOrbitCycles)*cmp.Or(f.space.interval, demo.TimetableCycle) + time.Minute)
	case f.kernel.on:
		options.Network, err = demo.Rings()
	default:
		options.Network, err = demo.Backbone()
	}
	if err != nil {
		return options, err
	}
	options.Network = steer.Assumed(options.Network)
	switch {
	case options.FadeAt > 0 && !slices.ContainsFunc(options.Network.Nodes, func(n twin.Node) bool { return n.Kind == twin.Satellite }):
		err = command.Usagef("--fade-at needs a network with satellites, such as --scenario leo")
	case f.traffic != "":
		options.Traffic, err = importer.ReadTraffic(f.traffic, options.Network)
	case len(options.Network.Flows) == 0:
		err = fmt.Errorf("%s: the network has no flows; --traffic adds them", f.network)
	}
	// Otherwise the congestion would be gone before the page is open.
	if err == nil && f.mode == "" && f.page.stays && !f.JSON && !changing(options) {
		options.Mode = config.Approve
	} else if options.Mode == config.Approve && !f.page.served {
		return options, command.Usagef("--mode approve needs the page; give --listen")
	}
	if err == nil && f.samples != "" {
		err = cmp.Or(command.KeepInputs("write-samples", f.samples, f.network, f.traffic), textfile.Writable(f.samples))
	}
	return options, err
}

// start also says what kind of lab it started.
func (f *demoFlags) start(cmd *cobra.Command, options demo.Options) (running demo.Running, kind string, err error) {
	if !f.kernel.on {
		running, err = demo.Start(cmd.Context(), options)
		return running, "simulated network", err
	}
	kernel, err := demo.StartKernel(cmd.Context(), options, f.kernel.options(), f.cycleTime)
	if err != nil {
		return nil, "", err
	}
	printNotes(cmd, kernel.Lab)
	return kernel, "network of kernel namespaces", nil
}

func (f *demoFlags) run(cmd *cobra.Command, running demo.Running, options demo.Options) error {
	ctx, paced := cmd.Context(), f.cycles == 0
	printer := demoPrinter{
		CyclePrinter: command.CyclePrinter{Cmd: cmd, OutputFlags: f.OutputFlags}, page: f.page.url,
		detailed: paced && !options.Network.HasTimetable(), newsOnly: f.page.stays && !f.JSON && !changing(options),
	}
	var samples []*sample.Sample
	for {
		cycle, err := running.Step(ctx)
		if err != nil && paced && ctx.Err() != nil {
			return f.writeSamples(cmd, samples)
		} else if err != nil {
			return err
		}
		if f.kernel.on {
			command.Warn(cmd, cycle.Measured.Warnings...)
		}
		if err := printer.print(cycle); err != nil {
			return err
		}
		if f.samples != "" {
			samples = append(samples, cycle.Measured.Sample())
		}
		if f.isLast(printer.cycles, cycle, options.Traffic) {
			err := errors.Join(printer.printSummary(cycle), f.writeSamples(cmd, samples))
			if err == nil && f.page.stays {
				cmd.PrintErrln("The demo has run its course. The page stays until Ctrl-C.")
				<-ctx.Done()
			}
			return err
		}
		if paced && !f.kernel.on {
			select {
			case <-ctx.Done():
				return f.writeSamples(cmd, samples)
			case <-time.After(printer.pause()):
			}
		}
	}
}

func (f *demoFlags) writeSamples(cmd *cobra.Command, samples []*sample.Sample) error {
	if len(samples) == 0 {
		return nil
	}
	_, err := command.WriteDataSet(cmd, "writing", f.samples, func(yield func(*sample.Sample, error) bool) {
		for _, s := range samples {
			if !yield(s, nil) {
				return
			}
		}
	}, len(samples))
	return err
}

// orbitCycles is how long the demo of a timetable lasts.
func (f *demoFlags) orbitCycles() int {
	if f.page.stays {
		return watchedOrbitCycles
	}
	return max(f.cycles, pacedOrbitCycles)
}

func (f *demoFlags) isLast(cycles int, cycle *demo.Cycle, traffic *importer.Traffic) bool {
	switch {
	case f.cycles > 0:
		return cycles == f.cycles
	case cycle.Handovers != nil:
		return cycles == f.orbitCycles()
	case f.page.stays && f.samples == "":
		return false
	case traffic != nil && traffic.Len() > 1:
		return cycles == traffic.Len()
	default:
		return !cycle.Applied && (cycle.Decision == nil || cycle.Decision.Outcome != controller.Waiting) || cycles == demoPatience
	}
}
