package controller

import (
	"testing"

	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// A link at 150% with a buffer in bytes loses a third of its bits, and far fewer of its packets.
func TestAForecastOfLossIsJudgedByPacketsWhereTheyAreCounted(t *testing.T) {
	v := &Verify{PeakMargin: 0.1, LossMargin: 0.01}
	promised := Figures{PeakUtilization: 1.5, Loss: 0.17}
	for name, c := range map[string]struct {
		packets *float64
		kept    bool
	}{
		"as forecast":  {new(0.17), true},
		"more packets": {new(0.3), false},
		"only bits":    {nil, false},
	} {
		d := &Decision{MeasuredBefore: &Measured{PeakUtilization: 1.2, Loss: 0.17, PacketLoss: new(0.08)}}
		after := &Measured{PeakUtilization: 1.5, Loss: 0.33, PacketLoss: c.packets}
		now := &turn{Cycle: Cycle{Measured: after, Observation: &telemetry.Observation{Snapshot: new(twin.Snapshot)}}}
		findings := v.judgePromise(d, promised, now, nil)
		if _, kept := findings[len(findings)-1].(verified); kept != c.kept {
			t.Errorf("%s: the promise is kept: %v", name, kept)
		}
		if harm := v.harm(d, promised, after, 1.2); (harm == "") != c.kept {
			t.Errorf("%s: the harm is %q", name, harm)
		}
	}
}
