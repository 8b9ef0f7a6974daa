package main

import (
	"math"
	"testing"

	"github.com/twinroute/twinroute/internal/lab/labtest"
)

func TestTheDemosFiguresLagItsPlansByACycle(t *testing.T) {
	t.Parallel()
	traffic := saved(t, "traffic.csv", "time,src,dst,bps\n2026-01-01T00:00:00Z,A,D,6e8\n2026-01-01T00:05:00Z,A,D,7.2e8\n")
	args := []string{"--network", saved(t, "square.yaml", labtest.SquareFile), "--traffic", traffic, "--scale", "2", "--cycles", "3", "--json"}
	lines := jsonLines[demoJSON](t, outputOf(t, newDemoCommand(squareModels), args...))
	for i, want := range []struct {
		changes          int
		peak, ecmp, loss float64
	}{{1, 1.2, 1.2, 1 - 1/1.2}, {0, 0.84, 1.44, 0}, {0, 0.7, 1.2, 0}} {
		got := lines[i]
		if got.Cycle != i+1 || got.Changes != want.changes || got.MeanDelay <= 0 || got.Unrouted != 0 ||
			math.Abs(got.PeakUtilization-want.peak) > 1e-9 || math.Abs(got.ECMPPeak-want.ecmp) > 1e-9 || math.Abs(got.Loss-want.loss) > 0.01 {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	for _, line := range jsonLines[demoJSON](t, outputOf(t, newDemoCommand(squareModels), append(args, "--dry-run")...)) {
		if line.Applied || line.PeakUtilization != line.ECMPPeak {
			t.Errorf("in a dry run: %+v", line)
		}
	}
}

func TestThePacedDemoEndsByItself(t *testing.T) {
	t.Parallel()
	expectText(t, outputOf(t, newDemoCommand(squareModels), "--network", saved(t, "square.yaml", labtest.SquareFile)),
		"#|!!!!!         120%  A-B", "Applied: 1 gNMI Set in 1 wave", "No changes", "peak utilisation 120.0% -> 70.0%")
}
