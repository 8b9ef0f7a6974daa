package metricsearch

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/importer"
)

var figures = flag.Bool("figures", false, "measure the figures of docs/reference/benchmarks.md, which takes a minute")

var repetita = filepath.Join("..", "..", "..", "..", "shared", "data", "repetita")

// readColumn returns the figures of one column of a table, by the text of another.
func readColumn(t *testing.T, file, key, column string) map[string]float64 {
	text, err := os.ReadFile(filepath.Join(repetita, file))
	if err != nil {
		t.Skipf("the public data is not beside the repository: %v", err)
	}
	lines := strings.Split(strings.TrimRight(string(text), "\n"), "\n")
	titles, values := strings.Split(lines[0], "\t"), make(map[string]float64)
	for _, line := range lines[1:] {
		cells := strings.Split(line, "\t")
		if value, err := strconv.ParseFloat(cells[slices.Index(titles, column)], 64); err == nil {
			values[cells[slices.Index(titles, key)]] = value
		}
	}
	return values
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func TestAsGoodAsAnotherLocalSearchOnRepetita(t *testing.T) {
	if !*figures {
		t.Skip("run with -figures")
	}
	reference, optimum := readColumn(t, "steering.tsv", "network", "metrics"), readColumn(t, "optimum.tsv", "demands_file", "opt_mlu")
	var ours, theirs, ecmp, changes []float64
	for _, name := range slices.Sorted(maps.Keys(reference)) {
		demands := name + ".0000.demands"
		s, err := importer.ReadNetwork(filepath.Join(repetita, name+".graph"))
		if err == nil {
			s, err = importer.ReadDemands(filepath.Join(repetita, demands), s)
		}
		if err != nil {
			t.Fatal(err)
		}
		a := advise(t, s, Options{MinGain: 0.015})
		before, after := a.Before.PeakUtilization/optimum[demands], a.After.PeakUtilization/optimum[demands]
		t.Logf("%-12s %.3f to %.3f with %2d changes, beside %.3f", name, before, after, len(a.Changes), reference[name])
		ours, theirs, ecmp = append(ours, after), append(theirs, reference[name]), append(ecmp, before)
		changes = append(changes, float64(len(a.Changes)))
	}
	t.Logf("%d networks, median and worst: ours %.3f, %.3f; the other's %.3f, %.3f; ECMP's %.3f, %.3f; our changes %g, %g", len(ours),
		median(ours), slices.Max(ours), median(theirs), slices.Max(theirs), median(ecmp), slices.Max(ecmp), median(changes), slices.Max(changes))
	if median(ours) > median(theirs) {
		t.Error("want a median of at most the other search's")
	}
}
