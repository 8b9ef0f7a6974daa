package simulated

import (
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/twin"
)

// Now returns the lab's time.
func (l *Lab) Now() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.now
}

// follow takes the links through each handover up to a time. Subscribers hear only of where that ends.
func (l *Lab) follow(until time.Time) (h Handovers) {
	if !l.network.HasTimetable() {
		return h
	}
	handovers := l.handoversUntil(until)
	if len(handovers) > 0 {
		h = undergo(atRisk(l.network, handovers), handovers)
	}
	moved := *l.network
	moved.Time, moved.Links = until, slices.Clone(moved.Links)
	for id := range moved.Links {
		moved.Links[id].Delay = moved.Links[id].DelayAt(until)
	}
	l.network, l.scheduled = &moved, until
	if len(handovers) > 0 {
		l.convergeAll(false)
	}
	return h
}

// SetCapacity changes what links can carry, as rain does to a radio. Their devices report it.
func (l *Lab) SetCapacity(capacity twin.BitsPerSecond, links ...twin.LinkID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	network := *l.network
	network.Links = slices.Clone(network.Links)
	l.network = &network
	for _, id := range links {
		network.Links[id].Capacity = capacity
		d := l.devices[network.Links[id].From]
		d.portOf(id).adaptive = true
		d.facts = server.Lazy(l.now, d.describe(&network))
		d.publish()
	}
}

// describe returns the rendering of a device's facts, which is put off until someone reads them.
func (d *device) describe(network *twin.Snapshot) func() []server.Container {
	var rates listing
	for _, p := range d.outgoing() {
		if _, standard := standardSpeed(network.Links[p.out].Capacity); p.adaptive && standard && d.dialect == OpenConfig {
			rates.add(server.InterfacePath(p.name).To("state"), server.Counter(server.ShapedRate, float64(network.Links[p.out].Capacity)))
		}
	}
	return func() []server.Container { return append(d.persona.renderFacts(network), rates...) }
}

// relays marks the satellites with no traffic of their own. They need no prefix, have no edge and count no flows.
func relays(network *twin.Snapshot) []bool {
	relay := make([]bool, len(network.Nodes))
	for id, node := range network.Nodes {
		relay[id] = node.Kind == twin.Satellite
	}
	for _, flow := range network.Flows {
		relay[flow.From], relay[flow.To] = false, false
		for _, exit := range flow.Exits {
			relay[exit] = false
		}
	}
	for _, route := range network.Routes {
		relay[route.To] = false
	}
	for _, detour := range network.Detours {
		relay[detour.Node], relay[detour.To] = false, false
	}
	return relay
}
