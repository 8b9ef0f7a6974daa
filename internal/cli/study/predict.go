package study

import (
	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

// NewPredictCommand returns "twinroute predict".
func NewPredictCommand() *cobra.Command {
	var (
		network   = command.NetworkFlags{KeepScenarios: true}
		output    forecastFlags
		modelPath string
		occupancy bool
	)
	cmd := &cobra.Command{
		Use:     "predict NETWORK",
		Short:   "Forecast each flow's delay, jitter and loss with the graph network",
		Long:    "Forecast each flow's delay, jitter and loss with the graph network, and list the busiest links.\n\n" + command.NetworkHelp,
		Example: "  twinroute predict examples/network.yaml\n  twinroute predict examples/network.yaml --format csv > flows.csv",
		Args:    command.Arguments("NETWORK"),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := network.Read(cmd, args[0])
			if err != nil {
				return err
			}
			s = s.WithExitsTaken()
			p, err := openPredictor(modelPath)
			if err != nil {
				return err
			}
			predict := p.Predict
			if occupancy {
				predict = p.EstimatePresent
			}
			forecast, err := command.Compute(cmd, "forecasting", func() (*twin.Forecast, error) { return predict(s) })
			if err != nil {
				return err
			}
			forecast.ComingPeak = s.ComingPeak()
			return output.print(cmd, s, *forecast)
		},
	}
	network.Register(cmd)
	output.register(cmd)
	cmd.Flags().StringVar(&modelPath, "model", "", "use the predictor in `FILE` instead of the built-in one")
	cmd.Flags().BoolVar(&occupancy, "occupancy", false, "estimate the present, using the queues' measured occupancy_bytes too")
	return cmd
}

func openPredictor(path string) (*predictor.Predictor, error) {
	model, err := daemon.LoadPredictor(path)
	if err != nil {
		return nil, err
	}
	return predictor.New(model), nil
}
