package predictor

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/twinroute/twinroute/internal/training/corpus"
	"github.com/twinroute/twinroute/twin"
)

func TestAccuracyOnThePublishedTestSets(t *testing.T) {
	for set, delayMAPE := range map[string]float64{"2020-gbn": 1.68, "2021-long-paths": 1.12, "2022-mixed": 1.35} {
		t.Run(set, func(t *testing.T) {
			folder := filepath.Join("..", "..", "shared", "data", "omnet", "test", set)
			if _, err := os.Stat(folder); err != nil {
				t.Skip("the published data sets are not part of the repository:", err)
			}
			p := New(must(Shipped()))
			var scorer Scorer
			for s, err := range corpus.Read(folder) {
				scorer.MinJitter = must(s, err).MinJitter
				scorer.Add(s.Labels, must(p.Predict(s.Network)).Flows)
			}
			if m := scorer.Metrics(); !(m.Delay.MAPE <= delayMAPE && m.Jitter.MAPE <= 12 && m.Loss.R2 >= 0.98) {
				t.Errorf("got %+v", m)
			}
		})
	}
}

// BenchmarkQuickOnThePublishedSets reports the errors of the planner's forecast beside those of Predict, where the two differ.
func BenchmarkQuickOnThePublishedSets(b *testing.B) {
	for _, set := range []string{"2021-long-paths/100", "2022-mixed/100", "2022-mixed/200", "2022-mixed/300"} {
		b.Run(set, func(b *testing.B) {
			folder := filepath.Join("..", "..", "shared", "data", "omnet", "test", set)
			if _, err := os.Stat(folder); err != nil {
				b.Skip("the published data sets are not part of the repository:", err)
			}
			p := New(must(Shipped()))
			var exact, sampled Scorer
			var forecast twin.Forecast
			for s, err := range corpus.Read(folder) {
				exact.MinJitter, sampled.MinJitter = must(s, err).MinJitter, s.MinJitter
				exact.Add(s.Labels, must(p.Predict(s.Network)).Flows)
				p.PredictInto(&forecast, s.Network)
				sampled.Add(s.Labels, forecast.Flows)
			}
			b.ReportMetric(0, "ns/op")
			for name, m := range map[string]Metrics{"exact": exact.Metrics(), "quick": sampled.Metrics()} {
				b.ReportMetric(m.Delay.MAPE, "%delay-"+name)
				b.ReportMetric(m.Jitter.MAPE, "%jitter-"+name)
				b.ReportMetric(m.Loss.R2, "loss-R2-"+name)
			}
		})
	}
}
