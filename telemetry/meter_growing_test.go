package telemetry

import (
	"testing"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

func TestARuleThatTakesAnothersNumberDoesNotHoldUpAnObservation(t *testing.T) {
	id := counterID{kind: ruleOctets, owner: "detour 1"}
	m := meter{growing: true}
	m.restart(readings{{id, datatree.Counter{Value: 900, Time: 1e9, Reports: 2}}})
	if _, ready := m.rates(readings{{id, datatree.Counter{Value: 900, Time: 1e9, Reports: 2}}}); ready {
		t.Error("it is ready with no new sample")
	}
	unsettled := readings{{id, datatree.Counter{Value: 900, Time: 2e9, Reports: 3, Unsettled: true}}}
	if measured, ready := m.rates(unsettled); !ready || len(measured) > 0 {
		t.Errorf("ready: %v, with %v", ready, measured)
	}
}
