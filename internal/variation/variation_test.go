package variation

import (
	"math/rand/v2"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

func TestFindsNoiseAndIsNotFooledByASurge(t *testing.T) {
	var tracker Tracker
	observe := func(rate float64) twin.BitsPerSecond {
		half := twin.Flow{To: 1, Rate: twin.BitsPerSecond(rate / 2)}
		s := &twin.Snapshot{Nodes: []twin.Node{{Name: "A"}, {Name: "B"}}, Classes: []twin.Class{{}}, Flows: []twin.Flow{half, half}}
		seen := tracker.Observe(s)
		if s.Flows[0].RateDeviation != 0 {
			t.Fatal("the snapshot was changed in place")
		}
		return seen.Flows[0].RateDeviation + seen.Flows[1].RateDeviation
	}
	if first := observe(100); first != 0 {
		t.Errorf("one sample has a deviation of %v", first)
	}
	random, mean := rand.New(rand.NewPCG(1, 1)), twin.BitsPerSecond(0)
	for range 2000 {
		mean += observe(100+5*random.NormFloat64()) / 2000
	}
	if mean < 4.7 || mean > 5.3 {
		t.Errorf("noise of 5 reads as %v", mean)
	}
	if surge := observe(400); surge > 12 {
		t.Errorf("a surge reads as noise of %v", surge)
	}
}
