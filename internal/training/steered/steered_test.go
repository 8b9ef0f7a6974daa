package steered

import (
	"reflect"
	"slices"
	"testing"

	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

func TestSamplesAreSteeredValidAndRepeat(t *testing.T) {
	for _, tcp := range []bool{false, true} {
		draw := func() *twin.Snapshot {
			s, err := Sample(t.Context(), synth.Spec{MinNodes: 6, MaxNodes: 6, TCP: tcp}, 1, 0)
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
		s := draw()
		if err := s.Validate(); err != nil {
			t.Fatal(err)
		}
		if hasTCP := slices.ContainsFunc(s.Flows, func(f twin.Flow) bool { return f.IsTCP() }); hasTCP != tcp || len(s.Detours) == 0 {
			t.Errorf("asked for TCP: %t; has TCP: %t, and %d detours", tcp, hasTCP, len(s.Detours))
		}
		if again := draw(); !reflect.DeepEqual(s.Flows, again.Flows) || twin.Diff(s, again).Changes() > 0 {
			t.Errorf("with TCP %t, one seed gave two networks", tcp)
		}
	}
}
