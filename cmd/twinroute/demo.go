package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/app"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/lab"
	"github.com/twinroute/twinroute/internal/report"
	"github.com/twinroute/twinroute/internal/sample"
	"github.com/twinroute/twinroute/internal/textfile"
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
	objective                  string
	counters, history, samples string
	scale                      float64
	cycles                     int
	dryRun                     bool
	outputFlags
	kernel    kernelFlags
	cycleTime time.Duration
	space     spaceFlags
}

func newDemoCommand(loadModels modelLoader) *cobra.Command {
	var flags demoFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the whole loop reroute a congested network, in a lab of its own",
		Long: "Start a simulated lab, or with --kernel one of real packets, and a controller that reaches it over gNMI on loopback.\n" +
			"Without --cycles it goes at reading pace, and ends when nothing is left to change or the traffic runs out.",
		Example: "  twinroute demo\n  twinroute demo --network examples/network.yaml --traffic examples/traffic.csv --cycles 10 --json",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("cycles") && flags.cycles < 1 {
				return usagef("--cycles must be at least 1, not %d", flags.cycles)
			}
			if !(flags.scale > 0) || math.IsInf(flags.scale, 0) {
				return usagef("--scale must be a number above 0, not %v", flags.scale)
			}
			if _, err := policy.ParseObjective(flags.objective); err != nil {
				return usageError{err}
			}
			if err := flags.kernel.check(cmd, "cycle-time"); err != nil {
				return err
			} else if flags.cycleTime < time.Second {
				return usagef("--cycle-time must be at least 1s, not %v", flags.cycleTime)
			}
			counters, err := choices("counters", []string{flags.counters}, lab.LinkCounters)
			if err != nil {
				return usageError{err}
			} else if flags.kernel.on && counters[0] != lab.FlowCounters {
				return usagef("--counters is for the simulated lab; with --kernel the agents count flows")
			}
			if err := flags.space.check(cmd, &flags); err != nil {
				return err
			}
			c := config.Default()
			c.Policy.Objective = flags.objective
			options, err := flags.read()
			if err != nil {
				return err
			}
			options.Counters, options.History = counters[0], flags.history
			if options.Models, err = loadModels(c); err != nil {
				return err
			}
			return flags.run(cmd, options)
		},
	}
	flags.register(cmd)
	flags.kernel.register(cmd)
	flags.space.register(cmd)
	cmd.Flags().DurationVar(&flags.cycleTime, "cycle-time", 4*time.Second, "with --kernel, measure each cycle's traffic for this long")
	cmd.Flags().StringVar(&flags.network, "network", "", "use the network in `FILE` instead of the built-in one")
	cmd.Flags().StringVar(&flags.traffic, "traffic", "", "take a matrix for each cycle from a time,src,dst,bps table in `CSV`")
	cmd.Flags().Float64Var(&flags.scale, "scale", 1, "multiply the traffic by `X`")
	cmd.Flags().IntVar(&flags.cycles, "cycles", 0, "run `N` cycles as fast as possible; the traffic repeats if it runs out")
	cmd.Flags().StringVar(&flags.objective, "objective", config.Default().Policy.Objective, "balance or latency")
	cmd.Flags().StringVar(&flags.counters, "counters", lab.FlowCounters.String(), "what the simulated devices count: flows, edges (and links) or links; the rest is estimated")
	cmd.Flags().StringVar(&flags.history, "history", "", "keep each cycle's observation in `DIR`, for dataset --history")
	cmd.Flags().StringVar(&flags.samples, "write-samples", "", "at the end, write what the lab measured of every packet to `FILE`, as a data set for eval")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "print plans, and apply none")
	return cmd
}

func (f *demoFlags) read() (options app.DemoOptions, err error) {
	options = app.DemoOptions{Scale: f.scale, DryRun: f.dryRun, Interval: f.space.interval, NoLookahead: f.space.noLookahead, FadeAt: f.space.fadeAt}
	switch {
	case f.network != "":
		options.Network, err = importer.ReadNetwork(f.network)
	case f.space.scenario == leoScenario:
		options.Network, err = app.LEO(time.Duration(max(f.cycles, pacedOrbitCycles)+2)*cmp.Or(f.space.interval, app.TimetableCycle) + time.Minute)
	case f.kernel.on:
		options.Network, err = app.Rings()
	default:
		options.Network, err = app.Backbone()
	}
	switch {
	case err != nil:
	case f.traffic != "":
		options.Traffic, err = importer.ReadTraffic(f.traffic, options.Network)
	case len(options.Network.Flows) == 0:
		err = fmt.Errorf("%s: the network has no flows; --traffic adds them", f.network)
	}
	return options, err
}

// runningDemo is a lab of either kind with its controller.
type runningDemo interface {
	Step(context.Context) (*app.DemoCycle, error)
	Close()
}

// start also says what kind of lab it started.
func (f *demoFlags) start(cmd *cobra.Command, options app.DemoOptions) (demo runningDemo, kind string, err error) {
	if !f.kernel.on {
		demo, err = app.StartDemo(cmd.Context(), options)
		return demo, "simulated network", err
	}
	kernel, err := app.StartKernelDemo(cmd.Context(), options, f.kernel.options(), f.cycleTime)
	if err != nil {
		return nil, "", err
	}
	printNotes(cmd, kernel.Lab)
	return kernel, "network of kernel namespaces", nil
}

func (f *demoFlags) run(cmd *cobra.Command, options app.DemoOptions) error {
	if f.samples != "" {
		if err := textfile.Writable(f.samples); err != nil {
			return err
		}
	}
	ctx := cmd.Context()
	var samples []*sample.Sample
	demo, kind, err := f.start(cmd, options)
	if err != nil {
		return err
	}
	defer demo.Close()
	paced := f.cycles == 0
	if paced {
		cmd.PrintErrf("A %s with %s and %s, and a gNMI server for each node. The demo ends by itself, or with Ctrl-C.\n\n", kind,
			report.Count(len(options.Network.Nodes), "node"), report.Count(len(options.Network.Links), "link"))
	}
	printer := demoPrinter{cyclePrinter: cyclePrinter{cmd: cmd, outputFlags: f.outputFlags}, detailed: paced && !options.Network.HasTimetable()}
	for {
		cycle, err := demo.Step(ctx)
		if err != nil && paced && ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if f.kernel.on {
			warn(cmd, cycle.Measured.Warnings...)
		}
		if err := printer.print(cycle); err != nil {
			return err
		}
		if f.samples != "" {
			samples = append(samples, cycle.Measured.Sample())
		}
		if f.isLast(cycle, options.Traffic) {
			return errors.Join(printer.printSummary(cycle), f.writeSamples(cmd, samples))
		}
		if paced && !f.kernel.on {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(printer.pause()):
			}
		}
	}
}

func (f *demoFlags) writeSamples(cmd *cobra.Command, samples []*sample.Sample) error {
	if len(samples) == 0 {
		return nil
	}
	_, err := writeDataSet(cmd, "writing", f.samples, func(yield func(*sample.Sample, error) bool) {
		for _, s := range samples {
			if !yield(s, nil) {
				return
			}
		}
	}, len(samples))
	return err
}

func (f *demoFlags) isLast(cycle *app.DemoCycle, traffic *importer.Traffic) bool {
	switch {
	case f.cycles > 0:
		return cycle.Number == f.cycles
	case cycle.Handovers != nil:
		return cycle.Number == pacedOrbitCycles
	case traffic != nil && traffic.Len() > 1:
		return cycle.Number == traffic.Len()
	default:
		return !cycle.Applied || cycle.Number == demoPatience
	}
}

type demoJSON struct {
	cycleJSON
	report.Summary
	ECMPPeak float64 `json:"ecmp_peak_utilization"`
	spaceJSON
}

type demoPrinter struct {
	cyclePrinter
	// detailed prints links and plans, and not only a line for each cycle.
	detailed bool

	first twin.Summary
	// These are sums over the cycles.
	peak, ecmpPeak, loss float64
	changes              int
	handovers            lab.Handovers
}

func (p *demoPrinter) pause() time.Duration {
	if p.detailed {
		return demoPause
	}
	return demoPause / 5
}

func (p *demoPrinter) print(cycle *app.DemoCycle) error {
	measured := cycle.Measured.Summary
	if cycle.Number == 1 {
		p.first = measured
	}
	p.peak, p.ecmpPeak, p.loss = p.peak+measured.PeakUtilization, p.ecmpPeak+cycle.ECMPPeak, p.loss+measured.Loss
	p.changes += cycle.Plan.Changes()
	if h := cycle.Handovers; h != nil {
		p.handovers = lab.Handovers{Ended: p.handovers.Ended + h.Ended, Caught: p.handovers.Caught + h.Caught, Looping: max(p.handovers.Looping, h.Looping)}
	}
	warnings := observedWarnings(cycle.Cycle)
	if !p.detailed && !p.json {
		warnings = append(warnings, cycle.Plan.Warnings...)
	}
	p.warn(warnings)
	if p.json {
		line, err := p.cycleJSON(cycle.Cycle)
		if err != nil {
			return err
		}
		return writeLine(p.cmd.OutOrStdout(), demoJSON{line, report.Summary(measured), cycle.ECMPPeak, newSpaceJSON(cycle)})
	}

	var text strings.Builder
	fmt.Fprintf(&text, "Cycle %d, measured: peak utilisation %.1f%% (ECMP %.1f%%), loss %.2f%%, mean delay %v",
		cycle.Number, 100*measured.PeakUtilization, 100*cycle.ECMPPeak, 100*measured.Loss, measured.MeanDelay)
	if measured.Unrouted > 0 {
		fmt.Fprintf(&text, ", %v unrouted", measured.Unrouted)
	}
	text.WriteString(describeSpace(cycle))
	if p.detailed {
		text.WriteString("\n\n")
		writeBusiestLinks(&text, cycle)
		if err := p.writePlan(&text, cycle.Cycle, nil); err != nil {
			return err
		}
		text.WriteString("\n")
	} else {
		fmt.Fprintf(&text, "; %s planned", report.Count(cycle.Plan.Changes(), "change"))
		if cycle.Held {
			text.WriteString(", since " + report.Printable(cycle.Plan.Reason))
		}
		text.WriteString("\n")
		p.writeSets(&text, cycle.Rollout)
	}
	_, err := io.WriteString(p.cmd.OutOrStdout(), text.String())
	return err
}

// writeBusiestLinks draws utilisation as bars, with a mark where a link is full.
func writeBusiestLinks(text *strings.Builder, cycle *app.DemoCycle) {
	const shown, full, overflow = 5, 25, 12
	links := cycle.Measured.Links
	order := make([]int, len(links))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(links[b].Utilization, links[a].Utilization) })
	for _, i := range order[:min(shown, len(order))] {
		cells := int(math.Round(min(links[i].Utilization*full, full+overflow)))
		fmt.Fprintf(text, "  %-*s|%-*s %4.0f%%  %s\n", full, strings.Repeat("#", min(cells, full)), overflow, strings.Repeat("!", max(0, cells-full)),
			100*links[i].Utilization, report.Printable(cycle.Measured.Network.Links[i].Name))
	}
	text.WriteString("\n")
}

func (p *demoPrinter) printSummary(last *app.DemoCycle) error {
	if p.json || last.Number == 1 {
		return nil
	}
	var text strings.Builder
	if cycles := float64(last.Number); !p.detailed {
		fmt.Fprintf(&text, "Mean of %d cycles: peak utilisation %.1f%% (ECMP %.1f%%), loss %.2f%%, %.1f changes\n",
			last.Number, 100*p.peak/cycles, 100*p.ecmpPeak/cycles, 100*p.loss/cycles, float64(p.changes)/cycles)
	} else {
		now := last.Measured.Summary
		fmt.Fprintf(&text, "From the first cycle to the last, as measured: peak utilisation %.1f%% -> %.1f%%, loss %.2f%% -> %.2f%%, mean delay %v -> %v.\n",
			100*p.first.PeakUtilization, 100*now.PeakUtilization, 100*p.first.Loss, 100*now.Loss, p.first.MeanDelay, now.MeanDelay)
	}
	if last.Handovers != nil {
		fmt.Fprintf(&text, "In all, %s.\n", describeHandovers(p.handovers))
	}
	_, err := io.WriteString(p.cmd.OutOrStdout(), text.String())
	return err
}
