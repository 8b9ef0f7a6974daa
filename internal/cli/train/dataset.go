package train

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon/history"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/internal/training/corpus"
	"github.com/twinroute/twinroute/internal/training/steered"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

// NewDatasetCommand returns "twinroute dataset".
func NewDatasetCommand() *cobra.Command {
	var (
		spec                        synth.Spec
		schedulers, arrivals, sizes []string
		out, past                   string
		samples, minProbes          int
		seed                        uint64
		asJSON, isSteered           bool
	)
	cmd := &cobra.Command{
		Use:   "dataset -o FILE",
		Short: "Make labelled samples, by simulating random networks or from the twin's history",
		Long: "Draw topologies, routings, schedulers, traffic and speeds from 10 kbit/s to 400 Gbit/s, and simulate\n" +
			"each on all cores. The same flags give the same file. Ctrl-C keeps the samples made so far.\n" +
			"With --history, take what a controller has observed instead, to fine-tune the predictor on its own network.",
		Example: "  twinroute dataset -o train.jsonl.gz --samples 1000 --seed 1\n" +
			"  twinroute dataset -o fifo.jsonl.gz --scheduler fifo --arrivals poisson --sizes fixed\n" +
			"  twinroute dataset -o space.jsonl.gz --constellations\n" +
			"  twinroute dataset -o own.jsonl.gz --history history/",
		Args:    command.Arguments(),
		PreRunE: command.NeedOutput,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if spec.Constellations && !cmd.Flags().Changed("min-nodes") && !cmd.Flags().Changed("max-nodes") {
				spec.MinNodes, spec.MaxNodes = 16, 120
			}
			if isSteered && !cmd.Flags().Changed("min-nodes") && !cmd.Flags().Changed("max-nodes") {
				spec.MinNodes, spec.MaxNodes = 6, 14
			}
			var errs [5]error
			spec.Schedulers, errs[0] = command.Choices("scheduler", schedulers, twin.LeastServed)
			spec.Arrivals, errs[1] = command.Choices("arrivals", arrivals, twin.Modulated)
			spec.Sizes, errs[2] = command.Choices("sizes", sizes, twin.Listed)
			errs[3] = spec.Validate()
			if isSteered {
				errs[4] = checkSteeredFlags(cmd, spec)
			}
			if err := errors.Join(errs[:]...); err != nil {
				return command.UsageError{Err: err}
			} else if samples < 1 {
				return command.Usagef("--samples must be at least 1")
			}
			stream, total, activity := corpus.Generate(cmd.Context(), spec, seed, samples), samples, "simulating"
			if isSteered {
				stream = corpus.GenerateWith(cmd.Context(), steered.Sample, spec, seed, samples)
			}
			err := checkHistoryFlags(cmd, minProbes)
			if err == nil && cmd.Flags().Changed("history") {
				activity = "reading"
				stream, total, err = history.Samples(past, minProbes)
			}
			if err != nil {
				return err
			}
			made, err := command.WriteDataSet(cmd, activity, out, stream, total)
			if err != nil {
				return err
			}
			if asJSON {
				return report.JSON(cmd.OutOrStdout(), made)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s with %s to %s\n", report.Count(made.Samples, "sample"), report.Count(made.Flows, "flow"), out)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&out, "output", "o", "", "write the data set to `FILE`, by convention a .jsonl.gz")
	flags.IntVar(&samples, "samples", 100, "make `N` samples")
	flags.Uint64Var(&seed, "seed", 1, "draw from seed `N`; other seeds give other networks")
	flags.IntVar(&spec.MinNodes, "min-nodes", 5, "the fewest nodes of a network")
	flags.IntVar(&spec.MaxNodes, "max-nodes", 24, "the most nodes of a network")
	flags.BoolVar(&spec.Constellations, "constellations", false, "draw satellites, gateways and a backbone, of 16 to 120 nodes unless told otherwise")
	flags.BoolVar(&spec.DeepBuffers, "deep-buffers", false, "draw chains and small meshes of fast links, with deep buffers and packets of very different sizes")
	flags.BoolVar(&spec.TCP, "tcp", false, "draw chains and small meshes that carry TCP")
	flags.BoolVar(&isSteered, "steered", false, "draw backbones as a plan for latency leaves them, with on/off traffic or with --tcp")
	flags.IntVar(&spec.PacketsPerFlow, "packets-per-flow", 2500, "simulate about `N` packets for each flow")
	flags.StringSliceVar(&schedulers, "scheduler", nil, "use only these schedulers: "+strings.Join(command.NamesUpTo(twin.LeastServed), ", "))
	flags.StringSliceVar(&arrivals, "arrivals", nil, "use only these arrival processes: "+strings.Join(command.NamesUpTo(twin.Modulated), ", "))
	flags.StringSliceVar(&sizes, "sizes", nil, "use only these size distributions: "+strings.Join(command.NamesUpTo(twin.Listed), ", "))
	flags.StringVar(&past, "history", "", "take the observations that run or demo kept in `DIR`")
	flags.IntVar(&minProbes, "min-probes", 50, "with --history, take a flow's delay and jitter only from at least `N` probes")
	flags.BoolVar(&asJSON, "json", false, "print the counts as JSON")
	return cmd
}

func checkSteeredFlags(cmd *cobra.Command, spec synth.Spec) error {
	for _, name := range []string{"constellations", "deep-buffers", "scheduler", "arrivals", "sizes"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s does not go with --steered", name)
		}
	}
	if spec.MaxNodes > steered.MaxNodes {
		return fmt.Errorf("--steered draws networks of at most %d nodes", steered.MaxNodes)
	}
	return nil
}

func checkHistoryFlags(cmd *cobra.Command, minProbes int) error {
	flags := cmd.Flags()
	if !flags.Changed("history") {
		if flags.Changed("min-probes") {
			return command.Usagef("--min-probes needs --history")
		}
		return nil
	}
	for _, name := range []string{
		"samples", "seed", "min-nodes", "max-nodes", "constellations", "deep-buffers", "tcp", "steered",
		"packets-per-flow", "scheduler", "arrivals", "sizes",
	} {
		if flags.Changed(name) {
			return command.Usagef("--%s is for simulated samples, and does not go with --history", name)
		}
	}
	if minProbes < 1 {
		return command.Usagef("--min-probes must be at least 1")
	}
	return nil
}
