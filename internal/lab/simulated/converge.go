package simulated

import (
	"slices"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/twin"
)

// converge works out what is in force after a change to one device, or to any
// if that is nil, and tells subscribers. The IGP converges at once.
func (l *Lab) converge(changed *device) {
	if changed == nil {
		l.convergeAll(true)
		return
	}
	if slices.ContainsFunc(changed.ports, l.changesLink) {
		l.convergeAll(false, changed)
		return
	}
	l.adoptLinks(l.network.Links)
	changed.renderPorts()
	changed.forwarding = changed.persona.renderForwarding()
	changed.publish()
	l.announce()
}

// changesLink reports whether a port's links are no longer as the network has them.
func (l *Lab) changesLink(p *port) bool {
	return slices.ContainsFunc([]*port{p, p.peer}, func(end *port) bool {
		if end.out == noLink {
			return false
		}
		was, is := &l.network.Links[end.out], l.linkOf(end)
		return is.Down != was.Down || is.Silent != was.Silent || !slices.Equal(is.Weights(), was.Weights())
	})
}

// linkOf returns the link that leaves by a port, as it should be now.
func (l *Lab) linkOf(p *port) twin.Link {
	link := l.network.Links[p.out]
	cut := l.failed[p.out] || !link.ExistsAt(l.scheduled) || !p.live() || !p.peer.live()
	link.Down, link.Silent = cut || l.muted[p.out], !cut && l.muted[p.out]
	link.Queues = p.device.weighted(p, link.Queues)
	return link
}

// convergeAll looks at every link. Unless anything may have changed, only some devices and the state of links have.
func (l *Lab) convergeAll(anything bool, changed ...*device) {
	links, touched := slices.Clone(l.network.Links), make([]bool, len(l.devices))
	linksMoved := anything
	for _, d := range l.devices {
		for _, p := range d.outgoing() {
			link := l.linkOf(p)
			if was := &links[p.out]; link.Down != was.Down || link.Silent != was.Silent {
				linksMoved, touched[link.From], touched[link.To] = true, true, true
			}
			links[p.out] = link
		}
	}
	l.adoptLinks(links)
	for _, d := range changed {
		touched[d.id] = true
	}
	if linksMoved {
		l.igp = l.network.WithoutSteering().Forwarding()
		l.igp.Prepare(l.destinations)
		changed = l.devices
	}
	parallel.Each(len(changed), func(i int) {
		d := changed[i]
		if anything || touched[d.id] {
			d.renderPorts()
		}
		d.forwarding = d.persona.renderForwarding()
	})
	for _, d := range changed {
		d.publish()
	}
	l.announce()
}

// adoptLinks replaces the network by one with some links, and with the routes and detours that the devices have now.
func (l *Lab) adoptLinks(links []twin.Link) {
	network := *l.network
	network.Links, network.Routes, network.Detours = links, nil, nil
	for id, steers := range l.steers {
		if !steers {
			continue
		}
		routes, detours := l.devices[id].steering()
		if network.Detours == nil && len(detours) > 0 {
			network.Detours = make([]twin.Detour, 0, len(l.network.Detours)+len(l.destinations))
		}
		network.Routes = append(network.Routes, routes...)
		network.Detours = append(network.Detours, detours...)
	}
	l.network = &network
}

func (l *Lab) announce() {
	if l.options.OnForwarding != nil {
		l.options.OnForwarding(l.network)
	}
}

// part stamps data with the lab's time, which a slow subscriber must not see move.
func (l *Lab) part(data []server.Container) *server.Part {
	return server.Lazy(l.now, func() []server.Container { return data })
}

// keptPart is a part that is replaced only when its data changes, since every subscription looks through a new one.
type keptPart struct {
	*server.Part
	data []server.Container
}

func (l *Lab) keep(s *keptPart, data []server.Container) {
	if s.Part == nil || !server.Same(s.data, data) {
		*s = keptPart{l.part(data), data}
	}
}

func (d *device) renderPorts() { d.lab.keep(&d.portState, d.persona.renderPortState()) }

// showConfig keeps the network instances apart from the rest, since most Sets change only those.
func (d *device) showConfig() {
	var instances []server.Container
	rest := make([]server.Container, 0, len(d.configured.data))
	for _, c := range d.config.leaves() {
		if c.Path[0].GetName() == "network-instances" {
			instances = append(instances, c)
		} else {
			rest = append(rest, c)
		}
	}
	d.instances = server.Lazy(d.lab.now, func() []server.Container { return instances }, instancesPath)
	d.lab.keep(&d.configured, rest)
}
