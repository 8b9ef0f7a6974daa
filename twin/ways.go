package twin

import "slices"

// Way is how a share of a flow travels: over a first link, unless that is NoLink, and then leg by leg.
type Way struct {
	Share float64
	Link  LinkID
	Legs  []Leg
}

// Leg is forwarding hop by hop from one node to another.
type Leg struct {
	From, To NodeID
	// Tables is the forwarding that the leg follows. Segments to and from a waypoint ignore our routes.
	Tables *Forwarding
}

// reach returns the share of the way's traffic that arrives.
func (w Way) reach() float64 {
	reach := 1.0
	for _, leg := range w.Legs {
		reach *= leg.Tables.Reach(leg.From, leg.To)
	}
	return reach
}

// DetourOf returns the detour that catches a flow, or nil. None catches a pinned flow.
func (f *Forwarding) DetourOf(flow *Flow) *Detour {
	if len(f.snapshot.Detours) == 0 || len(flow.Paths) > 0 {
		return nil
	}
	i := f.detours.find(flow.From, flow.To, flow.Class)
	if i < 0 {
		return nil
	}
	return &f.snapshot.Detours[i]
}

// Ways returns how a flow that is not pinned travels. The shares sum to 1.
func (f *Forwarding) Ways(flow *Flow) []Way {
	if detour := f.DetourOf(flow); detour != nil {
		return f.DetourWays(detour)
	}
	return f.DetourWays(&Detour{Node: flow.From, To: flow.To})
}

// DetourWays returns a way for each of a detour's paths that is alive, or else the one way that the tables give.
func (f *Forwarding) DetourWays(d *Detour) []Way {
	legs := 1
	for _, path := range d.Paths {
		legs += len(path.Via) + 1
	}
	list := wayList{make([]Way, 0, max(len(d.Paths), 1)), make([]Leg, 0, legs)}
	return list.of(f, d)
}

// wayList is memory for the ways of one detour at a time.
type wayList struct {
	ways []Way
	legs []Leg
}

// of is DetourWays. The ways are valid until the next call.
func (l *wayList) of(f *Forwarding, d *Detour) []Way {
	l.ways, l.legs = l.ways[:0], l.legs[:0]
	total := 0.0
	for _, path := range d.Paths {
		if way, alive := l.wayOf(f, d, path); alive {
			l.ways = append(l.ways, way)
			total += way.Share
		}
	}
	if len(l.ways) == 0 {
		l.legs = append(l.legs[:0], Leg{d.Node, d.To, f})
		l.ways = append(l.ways, Way{Share: 1, Link: NoLink, Legs: l.legs})
		return l.ways
	}
	for i := range l.ways {
		l.ways[i].Share /= total
	}
	return l.ways
}

// WayOf returns the way of one of a detour's paths, with its weight for a share. A path is not alive
// if its link is down, or if it cannot reach a waypoint or go on from one.
func (f *Forwarding) WayOf(d *Detour, path DetourPath) (way Way, alive bool) {
	list := wayList{legs: make([]Leg, 0, len(path.Via)+1)}
	return list.wayOf(f, d, path)
}

func (l *wayList) wayOf(f *Forwarding, d *Detour, path DetourPath) (way Way, alive bool) {
	way = Way{Share: float64(path.Weight), Link: path.Link}
	at, first := d.Node, len(l.legs)
	if path.Link != NoLink {
		if f.topology.isDown(path.Link) {
			return way, false
		}
		at = f.topology.head[path.Link]
	}
	last := f
	for _, next := range path.Via {
		l.legs = append(l.legs, Leg{at, next, f.baselineTo(next)})
		at, last = next, f.baselineTo(d.To)
	}
	l.legs = append(l.legs, Leg{at, d.To, last})
	way.Legs = slices.Clip(l.legs[first:])
	return way, len(path.Via) == 0 || way.reach() > 0
}

// Hairpins reports whether a link's far end would send some traffic to a node straight back, and cannot.
func (f *Forwarding) Hairpins(link LinkID, to NodeID) bool {
	s := f.snapshot
	l := &s.Links[link]
	return s.Nodes[l.To].NoHairpin && slices.ContainsFunc(f.NextHops(l.To, to), func(hop NextHop) bool { return s.Links[hop.Link].To == l.From })
}

// baselineTo returns forwarding in which no route of ours leads to a node.
func (f *Forwarding) baselineTo(to NodeID) *Forwarding {
	if f.routes.isEmpty(to) {
		return f
	}
	if f.unrouted.Load() == nil {
		f.unrouted.CompareAndSwap(nil, f.snapshot.WithoutSteering().Forwarding())
	}
	return f.unrouted.Load()
}

// FlowReach returns the share of a flow that arrives, if it is not pinned. It is exactly 1 if none is lost.
func (f *Forwarding) FlowReach(flow *Flow) float64 {
	switch detour := f.DetourOf(flow); {
	case detour == nil:
		return f.Reach(flow.From, flow.To)
	case f.surelyDelivers(detour):
		return 1
	default:
		return reachOf(f.DetourWays(detour))
	}
}

func reachOf(ways []Way) float64 {
	lost := 0.0
	for _, way := range ways {
		lost += way.Share * (1 - way.reach())
	}
	return max(0, 1-lost)
}

// Spread visits each link that some ways use, with the share of their traffic that it takes. A link may come several times.
// Its time grows with the links visited, not with the network.
func (f *Forwarding) Spread(ways []Way, visit func(link LinkID, share float64)) {
	for _, way := range ways {
		share := way.Share
		if way.Link != NoLink {
			visit(way.Link, share)
		}
		for _, leg := range way.Legs {
			g := f.graphOf(leg)
			f.spread(g, leg.From, share, visit)
			share *= g.reach(leg.From)
		}
	}
}

// graphOf returns a graph that holds for a leg's paths. It is valid until f's working memory is next used.
func (f *Forwarding) graphOf(leg Leg) *graph {
	if t := leg.Tables.topology; leg.Tables.mayUseCorridor(leg.To) {
		if c := t.corridors[leg.To].Load(); c.covers([]demand{{from: leg.From}}) {
			return c.open(&f.opened, t, leg.To)
		}
	}
	return leg.Tables.graph(leg.To)
}

// spread follows one node's traffic through a graph.
func (f *Forwarding) spread(g *graph, from NodeID, share float64, visit func(LinkID, float64)) {
	head := g.topology.head
	for g.choice[from] >= 0 && !g.loops(from) {
		link := LinkID(g.choice[from])
		visit(link, share)
		from = head[link]
	}
	if from == g.to {
		return
	}
	if len(f.carried) < len(g.choice) {
		f.carried = make([]float64, len(g.choice))
	}
	order := f.walker.downstream(g, []demand{{from: from}})
	f.carried[from] = share
	for _, node := range slices.Backward(order) {
		if g.loops(node) {
			continue
		}
		hops := g.nextHops(node)
		perWeight := f.carried[node] / float64(TotalWeight(hops))
		for _, hop := range hops {
			part := perWeight * float64(hop.Weight)
			f.carried[head[hop.Link]] += part
			visit(hop.Link, part)
		}
	}
	for _, node := range order {
		f.carried[node] = 0
	}
}
