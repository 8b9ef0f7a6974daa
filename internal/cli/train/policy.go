package train

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/training/chart"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

// constellationEvery makes every third network a constellation. It is odd, since the queue actor's objective alternates.
const constellationEvery = 3

type trainPolicyFlags struct {
	trainFlags
	training           policy.Training
	network            command.NetworkFlags
	networkPath, model string
	validation         int
	groundOnly         bool
}

func newTrainPolicyCommand() *cobra.Command {
	var f trainPolicyFlags
	cmd := &cobra.Command{
		Use:   "policy -o FILE",
		Short: "Train the actors that price links and weigh queues",
		Long: "Train the actors by reinforcement learning on generated backbones and constellations, with the predictor as their\n" +
			"reward, and keep each as it was when it did best on validation networks. With --network, fine-tune\n" +
			"the built-in model on variations of that network's traffic and failures. No device is ever touched.",
		Example: "  twinroute train policy -o my.model --curve curve.png\n" +
			"  twinroute train policy --network examples/network.yaml --rounds 5 -o tuned.model",
		Args: command.Arguments(),
		RunE: f.run,
	}
	f.register(cmd)
	f.network.Register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.networkPath, "network", "", "fine-tune for the network in `FILE`")
	flags.StringVar(&f.model, "model", "", "take rewards from the predictor in `FILE` instead of the built-in one")
	flags.BoolVar(&f.groundOnly, "ground-only", false, "leave constellations out of the generated networks")
	flags.StringSliceVar(&f.training.Only, "only", nil, "train only these `ACTORS`: balance, latency or queues")
	flags.IntVar(&f.training.Rounds, "rounds", 12, "train for `N` rounds, validating after each")
	flags.IntVar(&f.training.StepsInRound, "steps", 2500, "take `N` steps with each actor in a round")
	flags.IntVar(&f.validation, "validation-networks", 40, "choose the actors on `N` networks that are never trained on")
	return cmd
}

func (f *trainPolicyFlags) run(cmd *cobra.Command, _ []string) error {
	t := &f.training
	if t.Rounds < 1 || t.StepsInRound < 1 || f.validation < 1 {
		return command.Usagef("--rounds, --steps and --validation-networks must be at least 1")
	}
	if err := f.prepare(cmd); err != nil {
		return err
	}
	bar := command.NewProgress(cmd, "training", t.Rounds)
	// A round can take a minute, so each episode moves the bar's clock.
	rounds, network := 0, t.Network
	t.Network = func(i int) *twin.Snapshot { bar.Set(rounds, t.Rounds); return network(i) }
	t.OnReport = func(r policy.Report) {
		rounds = r.Round
		bar.Clear()
		line := fmt.Sprintf("round %d, gain on validation networks:", r.Round)
		for _, actor := range r.Actors {
			line += fmt.Sprintf("  %s %.4f", actor.Name, actor.Gain)
			if actor.Best {
				line += " (kept)"
			}
		}
		fmt.Fprintln(cmd.OutOrStdout(), line)
		bar.Set(r.Round, t.Rounds)
	}
	model, reports, err := policy.Train(cmd.Context(), *t)
	bar.Finish()
	if err := f.finish(cmd, err, model.Save); err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), "wrote", f.out)
	if f.curve == "" {
		return nil
	}
	curves := make([]chart.Series, len(reports[0].Actors))
	for _, r := range reports {
		for i, actor := range r.Actors {
			curves[i].Name = actor.Name
			curves[i].Add(float64(r.Round), actor.Gain)
		}
	}
	return chart.Curves(f.curve, "round", "gain on validation networks", curves...)
}

func (f *trainPolicyFlags) prepare(cmd *cobra.Command) error {
	if err := command.KeepInputs("output", f.out, f.networkPath, f.network.Demands, f.model); err != nil {
		return err
	}
	t := &f.training
	forecaster, err := daemon.LoadPredictor(f.model)
	if err := errors.Join(err, f.check()); err != nil {
		return err
	}
	t.Seed, t.Checkpoint, t.Resume = f.seed, f.checkpoint(), f.resume
	t.NewPredictor = func() policy.Predictor { return predictor.New(forecaster) }
	// Episodes count up from 0, and validation networks down from -1.
	t.Network = func(i int) *twin.Snapshot { return synth.ToSteer(f.generated(i), f.seed, i) }
	if f.networkPath != "" {
		own, err := f.network.Read(cmd, f.networkPath)
		if err != nil {
			return err
		} else if len(own.Flows) == 0 {
			return fmt.Errorf("%s: there is no traffic to train on", f.networkPath)
		}
		t.Network = func(i int) *twin.Snapshot { return synth.Vary(own, f.seed, i) }
	}
	for i := range f.validation {
		t.Validation = append(t.Validation, t.Network(-1-i))
	}
	if f.from != "" || f.networkPath != "" {
		t.From, err = daemon.LoadPolicy(f.startFrom())
	}
	return err
}

func (f *trainPolicyFlags) generated(i int) *twin.Snapshot {
	switch inSpace := !f.groundOnly && i%constellationEvery == 0; {
	case inSpace && i < 0:
		return synth.Constellation(f.seed, i, 40, 400)
	case inSpace:
		return synth.Constellation(f.seed, i, 20, 110)
	case i < 0:
		return synth.Backbone(f.seed, i, 6, 60)
	default:
		return synth.Backbone(f.seed, i, 4, 48)
	}
}
