package twin_test

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// reference is forwarding to one destination, worked out in the plainest way:
// Bellman-Ford for distances, and a walk along every path.
type reference struct {
	s    *twin.Snapshot
	to   twin.NodeID
	hops [][]twin.NextHop
}

func newReference(s *twin.Snapshot, to twin.NodeID) *reference {
	distance := slices.Repeat([]float64{math.Inf(1)}, len(s.Nodes))
	distance[to] = 0
	for range s.Nodes {
		for _, link := range s.Links {
			if !link.Down {
				distance[link.From] = min(distance[link.From], distance[link.To]+float64(link.Metric))
			}
		}
	}
	live := func(hops []twin.NextHop) []twin.NextHop {
		return slices.DeleteFunc(slices.Clone(hops), func(h twin.NextHop) bool { return s.Links[h.Link].Down })
	}
	reconverged := slices.ContainsFunc(s.Baseline, func(r twin.Route) bool {
		return r.To == to && len(r.NextHops) > 0 && len(live(r.NextHops)) == 0
	})
	r := &reference{s, to, make([][]twin.NextHop, len(s.Nodes))}
	for node := range twin.NodeID(len(s.Nodes)) {
		ours, _ := routeAt(s.Routes, node, to)
		stated, isStated := routeAt(s.Baseline, node, to)
		switch {
		case len(live(ours)) > 0:
			r.hops[node] = live(ours)
		case isStated && !reconverged:
			r.hops[node] = live(stated)
		case !math.IsInf(distance[node], 1):
			for id, link := range s.Links {
				if link.From == node && !link.Down && distance[node] == distance[link.To]+float64(link.Metric) {
					r.hops[node] = append(r.hops[node], twin.NextHop{Link: twin.LinkID(id), Weight: 1})
				}
			}
		}
	}
	return r
}

func (r *reference) onLoop(node twin.NodeID) bool {
	seen := make([]bool, len(r.s.Nodes))
	for queue := []twin.NodeID{node}; len(queue) > 0; queue = queue[1:] {
		for _, hop := range r.hops[queue[0]] {
			if next := r.s.Links[hop.Link].To; !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return seen[node]
}

// walk visits every way that a node's traffic goes, up to where it arrives or is lost.
func (r *reference) walk(node twin.NodeID, path twin.Path, visit func(path twin.Path, arrives bool)) {
	if len(r.hops[node]) == 0 || r.onLoop(node) {
		visit(path, node == r.to)
		return
	}
	total := 0.0
	for _, hop := range r.hops[node] {
		total += float64(hop.Weight)
	}
	for _, hop := range r.hops[node] {
		longer := twin.Path{Share: path.Share * float64(hop.Weight) / total, Links: append(slices.Clone(path.Links), hop.Link)}
		r.walk(r.s.Links[hop.Link].To, longer, visit)
	}
}

func (r *reference) paths(node twin.NodeID) (arriving []twin.Path, reach float64) {
	r.walk(node, twin.Path{Share: 1}, func(path twin.Path, arrives bool) {
		if arrives {
			arriving, reach = append(arriving, path), reach+path.Share
		}
	})
	return arriving, reach
}

func (r *reference) delivers(node twin.NodeID) bool {
	_, reach := r.paths(node)
	return near(reach, 1)
}
