package twin

import "slices"

// Narrowed is a network without some links, so that work on it does not pay for them. Most links of a long timetable are down.
type Narrowed struct {
	*Snapshot
	// original is each link's position in the whole network.
	original []LinkID
}

// Narrow leaves out each connection whose links are all spare, unless a route, a detour or a pinned path names one.
func (s *Snapshot) Narrow(spare func(*Link) bool) Narrowed {
	kept := make([]bool, len(s.Links))
	s.relinked(func(l LinkID) LinkID {
		kept[l] = true
		return l
	})
	for id := range s.Links {
		kept[id] = kept[id] || !spare(&s.Links[id])
	}
	var original []LinkID
	position := make([]LinkID, len(s.Links))
	for id, connection := range s.Connections() {
		if reverse := connection.Other(LinkID(id)); kept[id] || reverse != NoLink && kept[reverse] {
			position[id], original = LinkID(len(original)), append(original, LinkID(id))
		}
	}
	narrow := s.relinked(func(l LinkID) LinkID { return position[l] })
	narrow.Links = make([]Link, len(original))
	for i, l := range original {
		narrow.Links[i] = s.Links[l]
	}
	return Narrowed{narrow, original}
}

// relinker gives links other numbers, in copies of whatever names them.
type relinker func(LinkID) LinkID

func (s *Snapshot) relinked(r relinker) *Snapshot {
	changed := *s
	changed.Baseline, changed.Routes, changed.Detours = r.routes(s.Baseline), r.routes(s.Routes), slices.Clone(s.Detours)
	for i := range changed.Detours {
		changed.Detours[i].Paths = r.paths(s.Detours[i].Paths)
	}
	if !slices.ContainsFunc(s.Flows, func(f Flow) bool { return len(f.Paths) > 0 }) {
		return &changed
	}
	changed.Flows = slices.Clone(s.Flows)
	for i := range changed.Flows {
		flow := &changed.Flows[i]
		flow.Paths = slices.Clone(flow.Paths)
		for j, path := range flow.Paths {
			flow.Paths[j].Links = converted(path.Links, r)
		}
	}
	return &changed
}

func (r relinker) link(l LinkID) LinkID {
	if l == NoLink {
		return l
	}
	return r(l)
}

func (r relinker) routes(routes []Route) []Route {
	return converted(routes, func(route Route) Route { return Route{route.Node, route.To, r.hops(route.NextHops)} })
}

func (r relinker) hops(hops []NextHop) []NextHop {
	return converted(hops, func(hop NextHop) NextHop { return NextHop{r(hop.Link), hop.Weight} })
}

func (r relinker) paths(paths []DetourPath) []DetourPath {
	return converted(paths, func(path DetourPath) DetourPath { return DetourPath{r.link(path.Link), path.Via, path.Weight} })
}

func (r relinker) why(why Why) Why {
	if why.Relieves != nil {
		why.Relieves = new(*why.Relieves)
		why.Relieves.Link = r(why.Relieves.Link)
	}
	return why
}

// Widen returns a plan for the narrowed network as one for the whole.
func (n Narrowed) Widen(plan *Plan) *Plan {
	r, wide := relinker(func(l LinkID) LinkID { return n.original[l] }), *plan
	wide.Routes = converted(plan.Routes, func(c RouteChange) RouteChange {
		return RouteChange{c.Node, c.To, r.hops(c.Before), r.hops(c.After), r.why(c.Why)}
	})
	wide.Detours = converted(plan.Detours, func(c DetourChange) DetourChange {
		return DetourChange{c.Node, c.To, c.Class, r.paths(c.Before), r.paths(c.After), r.why(c.Why)}
	})
	wide.Queues = converted(plan.Queues, func(c QueueChange) QueueChange { return QueueChange{r(c.Link), c.Before, c.After, r.why(c.Why)} })
	wide.Exposures = converted(plan.Exposures, func(e Exposure) Exposure { return Exposure{r.link(e.Link), e.Node, e.Risk, e.Destinations} })
	wide.Drains = converted(plan.Drains, func(d Drain) Drain { return Drain{r(d.Link), d.End, d.Before, d.After} })
	return &wide
}
