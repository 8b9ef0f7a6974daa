package lookahead

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/twin"
)

// detourHolder gives each path the first link and the waypoints that keep it off the links that will end.
type detourHolder struct {
	*clearance
	// wanted is the baseline over the lasting links, which the paths were planned for.
	wanted     *twin.Forwarding
	firstLinks *failure.FirstLinks
	// along is furthestClear's.
	along []milestone
}

// holdDetours returns the planned detours, with those that traffic needs in order to leave the links that will end.
func (f *future) holdDetours(planned []twin.Detour, routed []bool) (held []twin.Detour) {
	h := &detourHolder{clearance: newClearance(f), wanted: f.lasting.Forwarding(), firstLinks: failure.NewFirstLinks(f.present)}
	unsteered := make([]bool, len(f.present.Nodes))
	for _, to := range f.Unsteered {
		unsteered[to] = true
	}
	caught := f.lasting.WithDetours(planned).Forwarding()
	planned, added := slices.Clone(planned), make(map[twin.DetourKey]bool)
	for i := range f.present.Flows {
		flow := &f.present.Flows[i]
		bare := twin.Detour{Node: flow.From, To: flow.To, Class: twin.AllClasses, Paths: []twin.DetourPath{{Link: twin.NoLink, Weight: 1}}}
		if flow.Rate > 0 && len(flow.Paths) == 0 && caught.DetourOf(flow) == nil && !added[bare.Key()] && f.mayDetour(flow.From) && !routed[flow.To] {
			added[bare.Key()] = true
			planned = append(planned, bare)
		}
	}
	h.wanted.Prepare(legEnds(planned, len(unsteered)))
	for _, detour := range planned {
		if unsteered[detour.To] {
			continue
		}
		detour.Paths = h.hold(&detour)
		// A class's own detour may be the baseline, to exempt it from the one for all classes.
		if detour.Class != twin.AllClasses || len(detour.Paths) > 1 || !detour.Paths[0].IsBaseline() {
			held = append(held, detour)
		}
	}
	for _, detour := range f.present.Detours {
		if unsteered[detour.To] {
			held = append(held, detour)
		}
	}
	return held
}

// legEnds lists the destinations and waypoints of some detours.
func legEnds(detours []twin.Detour, nodes int) (ends []twin.NodeID) {
	listed := make([]bool, nodes)
	add := func(node twin.NodeID) {
		if !listed[node] {
			listed[node], ends = true, append(ends, node)
		}
	}
	for i := range detours {
		add(detours[i].To)
		for _, path := range detours[i].Paths {
			for _, waypoint := range path.Via {
				add(waypoint)
			}
		}
	}
	return ends
}

func (f *future) mayDetour(id twin.NodeID) bool {
	node := &f.present.Nodes[id]
	return !f.RoutesOnly && node.TakesDetours() && node.Kind != twin.Satellite
}

// hold returns a detour's paths, each made clear. One that cannot be is left out, unless none can.
func (h *detourHolder) hold(d *twin.Detour) (paths []twin.DetourPath) {
	for _, path := range d.Paths {
		if _, alive := h.wanted.WayOf(d, path); !alive {
			continue
		}
		if cleared, found := h.cleared(d, path); found {
			paths = h.with(paths, d, cleared)
		}
	}
	if len(paths) > 0 {
		return paths
	}
	baseline := twin.DetourPath{Link: twin.NoLink, Weight: 1}
	if cleared, found := h.cleared(d, baseline); found {
		return []twin.DetourPath{cleared}
	}
	if shortest := h.shortestClear(d); !shortest.IsBaseline() {
		return []twin.DetourPath{shortest}
	}
	return []twin.DetourPath{h.anyClear(d)}
}

func (h *detourHolder) with(paths []twin.DetourPath, d *twin.Detour, path twin.DetourPath) []twin.DetourPath {
	same := slices.IndexFunc(paths, path.SameWay)
	if same < 0 {
		return append(paths, path)
	}
	if h.present.Nodes[d.Node].Split == twin.SplitWeighted {
		paths[same].Weight += path.Weight
	}
	return paths
}

func (h *detourHolder) maxWaypoints(node twin.NodeID) int {
	if h.FirstHopOnly {
		return 0
	}
	return h.present.Nodes[node].MaxWaypoints
}

// cleared returns a path that goes the same way, with as few more waypoints as it takes. Naming the first link may save one.
func (h *detourHolder) cleared(d *twin.Detour, path twin.DetourPath) (best twin.DetourPath, found bool) {
	best, found = h.withWaypoints(d, path)
	if path.Link != twin.NoLink || found && len(best.Via) == len(path.Via) {
		return best, found
	}
	if end := append(slices.Clip(path.Via), d.To)[0]; len(h.wanted.NextHops(d.Node, end)) > 0 {
		path.Link = h.nextLink(d, d.Node, end)
		if named, fits := h.withWaypoints(d, path); fits && (!found || len(named.Via) < len(best.Via)) {
			return named, true
		}
	}
	return best, found
}

func (h *detourHolder) withWaypoints(d *twin.Detour, path twin.DetourPath) (held twin.DetourPath, fits bool) {
	held = twin.DetourPath{Link: path.Link, Weight: path.Weight}
	at := d.Node
	if path.Link != twin.NoLink {
		at = h.present.Links[path.Link].To
	}
	for _, end := range append(slices.Clip(path.Via), d.To) {
		for at != end {
			next := h.furthestClear(d, at, end)
			if next == at {
				return held, false
			}
			held.Via, at = append(held.Via, next), next
		}
	}
	if len(held.Via) > 0 {
		// The last is the destination.
		held.Via = slices.Clip(held.Via[:len(held.Via)-1])
	}
	if len(held.Via) == 0 {
		held.Via = nil
	}
	safe := held.Link == twin.NoLink || len(held.Via) > 0 || h.firstLinks.Safe(held.Link, d.To)
	return held, safe && len(held.Via) <= h.maxWaypoints(d.Node)
}

// furthestClear follows the lasting links from a node to an end, and returns the last node that it has a clear way to.
func (h *detourHolder) furthestClear(d *twin.Detour, from, end twin.NodeID) twin.NodeID {
	if h.wanted.Reach(from, end) < 1 {
		return from
	}
	h.along = h.along[:0]
	for at := (milestone{node: from}); at.node != end; {
		link := &h.present.Links[h.nextLink(d, at.node, end)]
		at = milestone{link.To, at.distance + float64(link.Metric)}
		if h.stated[end] {
			// The way that was read need not be the shortest.
			at.distance = h.lastingFrom(from)[at.node]
		}
		h.along = append(h.along, at)
	}
	for _, at := range slices.Backward(h.along) {
		if h.isClear(from, at.node, at.distance) {
			return at.node
		}
	}
	return from
}

// nextLink picks one of the lasting next hops by a hash of the pair. So the pairs that are held still spread over a grid as ECMP does.
func (h *detourHolder) nextLink(d *twin.Detour, node, end twin.NodeID) twin.LinkID {
	hops := h.wanted.NextHops(node, end)
	pick := rand.NewPCG(uint64(d.Node)<<32|uint64(d.To), uint64(node)).Uint64()
	return hops[pick%uint64(len(hops))].Link
}

// milestone is a node on a way, and its distance from the start.
type milestone struct {
	node     twin.NodeID
	distance float64
}

// shortestClear tries every first link, with every waypoint or none. Where no path is clear, it returns the baseline.
func (h *detourHolder) shortestClear(d *twin.Detour) twin.DetourPath {
	best, least := twin.DetourPath{Link: twin.NoLink, Weight: 1}, math.Inf(1)
	onward := h.lastingTo(d.To)
	for _, first := range h.lastingOut[d.Node] {
		if first.far == d.Node || math.IsInf(onward[first.far], 1) {
			continue
		}
		length := float64(first.metric) + onward[first.far]
		if length < least && h.isClear(first.far, d.To, onward[first.far]) && h.firstLinks.Safe(first.link, d.To) {
			best, least = twin.DetourPath{Link: first.link, Weight: 1}, length
		}
		if h.maxWaypoints(d.Node) == 0 || length >= least {
			continue
		}
		out := h.lastingFrom(first.far)
		for waypoint := range twin.NodeID(len(onward)) {
			length := float64(first.metric) + out[waypoint] + onward[waypoint]
			if length < least && waypoint != d.To && h.isClear(waypoint, d.To, onward[waypoint]) &&
				h.isClear(first.far, waypoint, out[waypoint]) {
				best, least = twin.DetourPath{Link: first.link, Via: []twin.NodeID{waypoint}, Weight: 1}, length
			}
		}
	}
	return best
}
