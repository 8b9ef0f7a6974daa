package twin

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
)

// PathSet lists paths of a snapshot's flows. One flow's paths are adjacent,
// and their shares sum to the share of the flow that has a way through.
type PathSet struct {
	pathList

	ofLegs     legPaths
	tails      []tail
	tailsOf    [][2]int32
	candidates []tail
	tieKeys    []uint64
}

type pathList struct {
	spans []span
	links []LinkID
}

type span struct {
	flow, start, end int32
	share            float64
}

// Reset empties the set.
func (p *PathSet) Reset() { p.spans, p.links = p.spans[:0], p.links[:0] }

// Len returns the number of paths.
func (p *PathSet) Len() int { return len(p.spans) }

// Hops returns the number of links on all the paths together.
func (p *PathSet) Hops() int { return len(p.links) }

// At returns a path and the position of its flow in Snapshot.Flows.
func (p *PathSet) At(i int) (flow int, path Path) {
	s := p.spans[i]
	return int(s.flow), Path{Share: s.share, Links: p.links[s.start:s.end:s.end]}
}

// Add copies a path of a flow into the set.
func (p *PathSet) Add(flow int, path Path) {
	start := len(p.links)
	p.links = append(p.links, path.Links...)
	p.spans = append(p.spans, span{int32(flow), int32(start), int32(len(p.links)), path.Share})
}

// tail is a path from some node to the destination, stored as its first link
// and the tail that follows.
type tail struct {
	share float64
	tie   uint64
	link  LinkID
	rest  int32
}

func (t tail) before(u tail) bool {
	const sameShare = 1e-9
	if math.Abs(t.share-u.share) > sameShare*t.share {
		return t.share > u.share
	}
	return t.tie < u.tie
}

// Paths lists each flow's pinned paths, or else up to limit of the paths that
// forwarding gives it, widest first. Their number is exponential on a grid, so
// the ones listed stand in for the rest. loads must be f's.
func (f *Forwarding) Paths(into *PathSet, loads *Loads, limit int) {
	s := f.snapshot
	into.Reset()
	into.keyLinks(s, loads)
	f.listLegs()
	t := &f.traffic
	into.ofLegs.reset(len(t.legs))
	for _, r := range f.listGraphs() {
		t.batch = r.demands(t.batch, t.demands, t.legs)
		g := f.open(r, &f.opened)
		into.growTails(g, f.walker.downstream(g, t.batch), limit)
		for _, i := range r.flows {
			from := t.demands[i].from
			into.addTails(&into.pathList, i, from, g.reach(from))
		}
		for _, i := range r.legs {
			into.addLeg(i, t.legs[i].from)
		}
	}
	firstLeg := 0
	f.EachDetoured(func(flow int, ways []Way) { firstLeg = into.addWays(flow, ways, firstLeg) })
	for _, i := range t.pinned {
		for _, path := range s.Flows[i].Paths {
			if path.Share > 0 && s.firstDown(path.Links) < 0 {
				into.Add(int(i), path)
			}
		}
	}
}

// keyLinks gives each link a pseudo-random key for choosing among equally wide
// paths. It is made from the link's utilisation, never its name or position, so
// that relabelling a network selects the same paths.
func (p *PathSet) keyLinks(s *Snapshot, loads *Loads) {
	p.tieKeys = reuse.Resized(p.tieKeys, len(s.Links))
	for l := range LinkID(len(s.Links)) {
		// The offset keeps round numbers away from the edges of the steps.
		const steps, offset = 1 << 16, 0.2718
		p.tieKeys[l] = uint64(min(float64(loads.Link(l)/s.Links[l].Capacity), 1e6)*steps + offset)
	}
}

func mix(a, b uint64) uint64 {
	x := (a*0x9e3779b97f4a7c15 + b + 1) * 0xbf58476d1ce4e5b9
	return x ^ x>>29
}

// growTails finds the widest paths from some nodes, which come each after its next hops.
func (p *PathSet) growTails(g *graph, order []NodeID, limit int) {
	p.tails = append(p.tails[:0], tail{share: 1, link: -1})
	p.tailsOf = reuse.Resized(p.tailsOf, len(g.choice))
	for _, node := range order {
		if node == g.to {
			p.tailsOf[node] = [2]int32{0, 1}
			continue
		}
		if g.reach(node) == 0 {
			p.tailsOf[node] = [2]int32{}
			continue
		}
		hops := g.nextHops(node)
		total := float64(TotalWeight(hops))
		p.candidates = p.candidates[:0]
		for _, hop := range hops {
			next := p.tailsOf[g.topology.head[hop.Link]]
			for rest := next[0]; rest < next[1]; rest++ {
				t := p.tails[rest]
				p.offer(tail{t.share * float64(hop.Weight) / total, mix(t.tie, p.tieKeys[hop.Link]), hop.Link, rest}, limit)
			}
		}
		start := len(p.tails)
		p.tails = append(p.tails, p.candidates...)
		p.tailsOf[node] = [2]int32{int32(start), int32(len(p.tails))}
	}
}

// offer keeps candidates as the widest few, in order.
func (p *PathSet) offer(t tail, limit int) {
	if len(p.candidates) < limit {
		p.candidates = append(p.candidates, t)
	} else if !t.before(p.candidates[limit-1]) {
		return
	}
	i := len(p.candidates) - 1
	for ; i > 0 && t.before(p.candidates[i-1]); i-- {
		p.candidates[i] = p.candidates[i-1]
	}
	p.candidates[i] = t
}

func (p *PathSet) addTails(list *pathList, flow int32, from NodeID, reach float64) {
	tails := p.tails[p.tailsOf[from][0]:p.tailsOf[from][1]]
	listed := 0.0
	for _, t := range tails {
		listed += t.share
	}
	for _, first := range tails {
		start := len(list.links)
		for t := first; t.link >= 0; t = p.tails[t.rest] {
			list.links = append(list.links, t.link)
		}
		list.spans = append(list.spans, span{flow, int32(start), int32(len(list.links)), first.share / listed * reach})
	}
}

// WithPinned returns the same network with the traffic to some destinations fixed to its widest present paths,
// so that a planner works around it. A flow that does not all arrive stays as it is.
func (s *Snapshot) WithPinned(destinations []NodeID) *Snapshot {
	const widest = 16
	pinned, wanted := *s, make([]bool, len(s.Nodes))
	for _, to := range destinations {
		wanted[to] = true
	}
	if !slices.ContainsFunc(s.Flows, func(f Flow) bool { return wanted[f.To] }) {
		return &pinned
	}
	var paths PathSet
	forwarding := s.Forwarding()
	forwarding.Paths(&paths, s.Loads(), widest)
	pinned.Flows = slices.Clone(s.Flows)
	for i := range paths.Len() {
		at, path := paths.At(i)
		if flow := &s.Flows[at]; wanted[flow.To] && len(flow.Paths) == 0 && forwarding.FlowReach(flow) == 1 {
			pinned.Flows[at].Paths = append(pinned.Flows[at].Paths, path)
		}
	}
	return &pinned
}
