package lookahead

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/nexthop"
	"github.com/twinroute/twinroute/twin"
)

// mostTopologies bounds the handovers that are checked one by one. The first and the last always are.
const mostTopologies = 32

// future is a network over one interval.
type future struct {
	*Options
	// present has only the links that matter in the interval, and whole the later ones too.
	present, whole *twin.Snapshot
	connections    []twin.Connection
	// ends has the links that are up and will not last, each with its end, which is zero if that has passed.
	ends map[twin.LinkID]time.Time
	// needed has those of them without which the network falls apart.
	needed map[twin.LinkID]bool
	// lasting is what the planner works on, with nothing of ours.
	lasting *twin.Snapshot
	// now is the present baseline.
	now func() *twin.Forwarding
}

func newFuture(s, whole *twin.Snapshot, o *Options) *future {
	f := &future{
		Options: o, present: s, whole: whole, connections: s.Connections(),
		ends: make(map[twin.LinkID]time.Time), needed: make(map[twin.LinkID]bool),
	}
	f.now = sync.OnceValue(s.WithoutSteering().Forwarding)
	f.findEnds()
	f.findNeeded()
	f.lasting = f.with(func(id twin.LinkID, link *twin.Link) bool {
		// No route turns an unmanaged node away from a link, though a detour can lead round it.
		return link.Down || f.ending(id) && !f.needed[id] && (!o.RoutesOnly || s.Nodes[link.From].Split != twin.SplitNone)
	})
	return f
}

// coming says whether a link exists at some time in the interval, by its timetable.
func (o *Options) coming(link *twin.Link) bool {
	return slices.ContainsFunc(link.Windows, func(w twin.Window) bool {
		return !w.Start.After(o.horizon()) && (w.End.IsZero() || w.End.After(o.Now))
	})
}

func (f *future) ending(id twin.LinkID) bool {
	_, ends := f.ends[id]
	return ends
}

// topologies lists all that routes will meet, the present first. None has anything of ours.
func (f *future) topologies() []*twin.Snapshot {
	s, o := f.present, f.Options
	topologies := []*twin.Snapshot{s.WithoutSteering()}
	add := func(down func(twin.LinkID, *twin.Link) bool) {
		next := f.with(down)
		same := func(other *twin.Snapshot) bool {
			return slices.EqualFunc(next.Links, other.Links, func(a, b twin.Link) bool { return a.Down == b.Down })
		}
		if !slices.ContainsFunc(topologies, same) {
			topologies = append(topologies, next)
		}
	}
	// Clocks differ, so handovers may come in another order: all starts first, or all ends.
	add(func(_ twin.LinkID, link *twin.Link) bool { return link.Down && !f.coming(link) })
	add(func(id twin.LinkID, link *twin.Link) bool { return link.Down || f.ending(id) })
	add(func(id twin.LinkID, link *twin.Link) bool { return link.Down && !f.coming(link) || f.ending(id) })
	times := s.Handovers(o.Now, o.horizon())
	for i := range min(len(times), mostTopologies) {
		t := times[i*(len(times)-1)/max(1, min(len(times), mostTopologies)-1)]
		add(func(id twin.LinkID, link *twin.Link) bool {
			if end, ends := f.ends[id]; ends && !end.IsZero() && len(link.Windows) == 0 {
				return !end.After(t)
			} else if link.ExistsAt(t) != link.ExistsAt(o.Now) {
				return !link.ExistsAt(t)
			}
			return link.Down
		})
	}
	return topologies
}

// findEnds counts in a link that is up outside its windows, since nothing says for how long, and the link the other way, which an IGP needs too.
func (f *future) findEnds() {
	links := f.present.Links
	for id := range twin.LinkID(len(links)) {
		link := &links[id]
		if link.Down {
			continue
		}
		window := link.WindowAt(f.Now)
		if window == nil {
			// It may be early by as much as the clocks differ.
			window = link.WindowAt(f.Now.Add(f.Guard))
		}
		if window == nil && len(link.Windows) > 0 {
			f.ends[id] = time.Time{}
		} else if window != nil && !window.End.IsZero() && !window.End.After(f.horizon()) {
			f.ends[id] = window.End
		}
	}
	for id := range twin.LinkID(len(links)) {
		back := f.connections[id].Other(id)
		end, ends := f.ends[id]
		_, backEnds := f.ends[back]
		if ends && !backEnds && back != twin.NoLink && !links[back].Down {
			f.ends[back] = end
		}
	}
}

// findNeeded keeps the network in one piece with the links that end last, as for a gateway with one antenna.
func (f *future) findNeeded() {
	links := f.present.Links
	piece := make([]twin.NodeID, len(f.present.Nodes))
	for node := range piece {
		piece[node] = twin.NodeID(node)
	}
	find := func(node twin.NodeID) twin.NodeID {
		for piece[node] != node {
			node, piece[node] = piece[node], piece[piece[node]]
		}
		return node
	}
	var ending []twin.LinkID
	for id := range twin.LinkID(len(links)) {
		if _, ends := f.ends[id]; ends {
			ending = append(ending, id)
		} else if !links[id].Down {
			piece[find(links[id].From)] = find(links[id].To)
		}
	}
	slices.SortStableFunc(ending, func(a, b twin.LinkID) int { return f.ends[b].Compare(f.ends[a]) })
	for _, id := range ending {
		link := &links[id]
		if find(link.From) == find(link.To) {
			continue
		}
		piece[find(link.From)] = find(link.To)
		for _, direction := range f.connections[id].Links() {
			if _, ends := f.ends[direction]; ends {
				f.needed[direction] = true
			}
		}
	}
}

// with returns the network with other links down. A baseline that was read stays, as long as it does not loop there.
func (f *future) with(down func(twin.LinkID, *twin.Link) bool) *twin.Snapshot {
	s := f.present.WithoutSteering()
	s.Links = slices.Clone(s.Links)
	for id := range s.Links {
		link := &s.Links[id]
		link.Down = down(twin.LinkID(id), &f.present.Links[id])
		link.Silent = link.Silent && link.Down
	}
	if len(s.Baseline) > 0 {
		forwarding, loops := s.Forwarding(), make(map[twin.NodeID]bool)
		kept := slices.DeleteFunc(slices.Clone(s.Baseline), func(r twin.Route) bool {
			if _, known := loops[r.To]; !known {
				_, loops[r.To] = errors.AsType[*twin.UnsafeError](forwarding.Check(r.To, forwarding))
			}
			return loops[r.To]
		})
		s.Baseline = kept
	}
	return s
}

// start returns the lasting links, with what is still of use of the installed routes and detours.
func (f *future) start() *twin.Snapshot {
	var routes []twin.Route
	baseline := f.lasting.Forwarding()
	for _, route := range f.present.Routes {
		route.NextHops = slices.DeleteFunc(slices.Clone(route.NextHops), func(h twin.NextHop) bool { return f.lasting.Links[h.Link].Down })
		if len(route.NextHops) > 0 && !nexthop.SameSplit(route.NextHops, baseline.NextHops(route.Node, route.To)) {
			routes = append(routes, route)
		}
	}
	s := f.lasting.WithRoutes(routes).WithDetours(f.present.Detours)
	if repair := twin.Repair(s); repair != nil {
		return repair.Apply(s)
	}
	return s
}
