package evolution

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func miss(params []float32) (total float64) {
	for i, p := range params {
		off := float64(p) - float64(i%3-1)/2
		total += off * off
	}
	return total
}

func learned(t *testing.T, trials int) []float32 {
	search, random := New(make([]float32, 30), Settings{Noise: 0.05, Trials: 8, Rate: 0.02, Slight: 0.1}), rand.New(rand.NewPCG(1, 1))
	for range trials {
		// Only differences count, so a return that varies by episode does no harm.
		luck := 100 * random.Float64()
		if err := search.Try(random, 1, func(params []float32) float64 { return luck - miss(params) }); err != nil {
			t.Fatal(err)
		}
	}
	return search.Learned()
}

func TestFindsAKnownBestAndRepeats(t *testing.T) {
	if before, after := miss(make([]float32, 30)), miss(learned(t, 3000)); after > before/100 {
		t.Errorf("the error goes from %g to %g", before, after)
	}
	if !slices.Equal(learned(t, 50), learned(t, 50)) {
		t.Error("one seed gave two results")
	}
}
