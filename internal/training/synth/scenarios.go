package synth

import "github.com/twinroute/twinroute/twin"

// ToSteer says what a generated network's nodes can do, and now and then gives its traffic scenarios. It changes the network.
func ToSteer(s *twin.Snapshot, seed uint64, index int) *twin.Snapshot {
	const manyFlows = 400
	d := newDice(^seed, index)
	waypoints := pick(d, 0, 1, 1, 1, 1, 1, 1, 2)
	for i := range s.Nodes {
		node := &s.Nodes[i]
		node.MaxWaypoints = waypoints
		if node.Kind == twin.Gateway {
			node.MaxWaypoints *= 2
		}
	}
	if len(s.Flows) < manyFlows && d.chance(0.2) {
		d.addScenarios(s)
	}
	return s
}

// addScenarios has every flow vary a little, and some burst to several times their rate.
func (d dice) addScenarios(s *twin.Snapshot) {
	for range d.spreadInt(8, 24) {
		s.Scenarios = append(s.Scenarios, twin.Scenario{Weight: 1})
	}
	noise, bursty := d.between(0.03, 0.4), d.between(0, 0.5)
	for i := range s.Flows {
		bursts := d.chance(bursty)
		for range s.Scenarios {
			factor := d.logNormal(noise)
			if bursts && d.chance(0.1) {
				factor *= d.between(2, 6)
			}
			s.Flows[i].Factors = append(s.Flows[i].Factors, float32(factor))
		}
	}
}
