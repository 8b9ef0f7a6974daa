package simulated

import (
	"testing"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// Two ticks can fall in one instant. The link back is idle, which once made its counters not a number.
func TestAStepOfNoTimeCountsNothing(t *testing.T) {
	network, err := twin.Decode("pair.json", []byte(`{
		"version": 2, "nodes": [{"name": "A"}, {"name": "B"}],
		"links": [
			{"name": "out", "from": "A", "to": "B", "capacity_bps": 1e9},
			{"name": "back", "from": "B", "to": "A", "capacity_bps": 1e9}],
		"flows": [{"from": "A", "to": "B", "rate_bps": 1e8}]}`))
	if err != nil {
		t.Fatal(err)
	}
	lab, err := Start(network, Options{Packets: 1000})
	if err != nil {
		t.Fatal(err)
	}
	defer lab.Close()
	if _, err := lab.advance(t.Context(), func(now time.Time) time.Time { return now }); err != nil {
		t.Fatal(err)
	}
	for _, d := range lab.devices {
		if counted := d.counts().port(0); counted != (interfaceCounts{}) {
			t.Errorf("%s counts %+v", d.name, counted)
		}
	}
}
