package failure

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

// byMetrics is a random network with detours, some of which name their first link, and no exits.
func byMetrics(seed int) *twin.Snapshot {
	n, random := randomNaiveNetwork(seed), rand.New(rand.NewPCG(3, uint64(seed)))
	s := n.snapshot()
	s.Detours = nil
	taken := make(map[twin.DetourKey]bool)
	for i := range s.Flows {
		flow := &s.Flows[i]
		flow.Exits = nil
		d := twin.Detour{Node: flow.From, To: flow.To, Class: twin.AllClasses}
		for range random.IntN(3) {
			path := twin.DetourPath{Link: twin.LinkID(random.IntN(len(s.Links))), Weight: 1 + random.Int32N(9)}
			if s.Links[path.Link].From != flow.From {
				path.Link = twin.NoLink
			}
			for range random.IntN(4) {
				path.Via = append(path.Via, twin.NodeID(random.IntN(n.nodes)))
			}
			d.Paths = append(d.Paths, path)
		}
		if len(d.Paths) > 0 && !taken[d.Key()] {
			s.Detours, taken[d.Key()] = append(s.Detours, d), true
		}
	}
	s.Flows = s.Flows[:1+random.IntN(len(s.Flows))]
	return s
}

func TestNoFailurePassesItsCeilingAndTheWorstIsThatOfAll(t *testing.T) {
	passedOver := 0
	for seed := range 500 {
		s := byMetrics(seed)
		failures := Singles(s)
		loads, err := NewLoads(t.Context(), s, failures)
		if err != nil {
			t.Fatal(err)
		}
		peaks, ceilings := make([]float64, len(failures)), loads.ceilings()
		for i := range failures {
			after := failures[i].Apply(s)
			peaks[i], _ = after.Loads().Peak(after.Snapshot)
			if peaks[i] > ceilings[i]+1e-9 {
				t.Fatalf("network %d: %+v leaves a peak of %g, over its ceiling of %g", seed, failures[i], peaks[i], ceilings[i])
			}
		}
		want := Highest(failures, peaks)
		if got, err := Worst(t.Context(), s, Thorough); err != nil || got != want {
			t.Fatalf("network %d: the worst is %+v (%v), want %+v", seed, got, err, want)
		}
		for _, ceiling := range ceilings {
			if ceiling < want.PeakUtilization-1e-6 {
				passedOver++
			}
		}
	}
	if passedOver == 0 {
		t.Error("no ceiling was low enough to save any work")
	}
}

func TestTheQuickRefusalIsOnlyOfWhatIsTooLarge(t *testing.T) {
	for seed := range 50 {
		s := randomNaiveNetwork(seed).snapshot()
		most := Effort(len(s.Flows) * (len(s.Nodes) + len(s.Links)))
		for !surelyTooLarge(s, most) {
			most *= 0.9
		}
		if _, err := newLoads(t.Context(), s, Singles(s), most); !errors.Is(err, ErrTooLarge) {
			t.Errorf("network %d is refused at an effort of %g, yet: %v", seed, most, err)
		}
	}
}
