package manual

import (
	"testing"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

func TestShownOutputMayDifferOnlyInWhatVaries(t *testing.T) {
	for _, c := range []struct {
		name, shown, printed string
		same                 bool
	}{
		{"columns and blank lines", "a  b\nc", "a     b\n\nc\n", true},
		{"a time and a port", "2026-03-02T09:00:00Z 127.0.0.1:9340", "2027-01-01T10:11:12Z 127.0.0.1:41234", true},
		{"a last digit", "4.46 ms, 68%, 0.08%", "4.47 ms, 67.9%, 0.081%", true},
		{"counters' noise", "Cycle 1: queues drop 131 Mbit/s", "Cycle 1: queues drop 128 Mbit/s", true},
		{"lines left out", "a\n...\nc\nd\n...", "a\nc\nb\nc\nd", true},

		{"a word", "Decision 2 (plan): verified.", "Decision 2 (plan): missed.", false},
		{"an id", "Decision 2", "Decision 3", false},
		{"a forecast", "peak 68%", "peak 69%", false},
		{"a unit", "450 Mbit/s", "450 Gbit/s", false},
		{"more than noise", "measured after 67.7%", "measured after 75%", false},
		{"the order", "a\n...\nb", "b\na", false},
		{"a line between", "a\nc", "a\nb\nc", false},
		{"a line before", "b", "a\nb", false},
		{"a line after", "a", "a\nb", false},
		{"a line too few", "a\nb", "a", false},
		{"nothing shown", "...", "a", false},
	} {
		if err := clitest.CompareOutput(c.shown, c.printed); (err == nil) != c.same {
			t.Errorf("%s: same is %v, but got %v", c.name, c.same, err)
		}
	}
}
