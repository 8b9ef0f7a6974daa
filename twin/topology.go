package twin

import (
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
)

// topology is all that the IGP knows of a network, packed for inner loops, with the graphs that follow from it.
// Snapshots with the same links and metrics share one. It is safe for concurrent use.
type topology struct {
	// tail, head and metric are by link. The metric of a link that is down is 0.
	tail, head []NodeID
	metric     []uint32
	// alone has each link as a next hop of weight 1.
	alone []NextHop
	// out and in have the links that can carry traffic.
	out, in adjacency
	// step is the logarithm of a distance that no link is shorter than.
	step uint
	// ringSize is a power of two that spans the longest link in such steps, or 0 if the metrics differ too widely for that.
	ringSize int

	// ecmp, stated and routed are by destination. The last two have the latest graph that a stated baseline or routes made.
	ecmp, stated, routed []atomic.Pointer[graph]

	// corridors is by destination too.
	corridors []atomic.Pointer[corridor]

	// forgotten is set once ForgetGraphs has dropped it.
	forgotten atomic.Bool

	findCore sync.Once
	core     []bool
}

// arc is a link as one of its ends sees it.
type arc struct {
	link   LinkID
	far    NodeID
	metric uint32
}

// adjacency lists arcs by node, in the order of their links.
type adjacency struct {
	start []int32
	arcs  []arc
}

func (a *adjacency) of(node NodeID) []arc { return a.arcs[a.start[node]:a.start[node+1]] }

func liveMetric(l *Link) uint32 {
	if l.Down {
		return 0
	}
	return max(l.Metric, 1)
}

func newTopology(s *Snapshot) *topology {
	nodes, links := len(s.Nodes), len(s.Links)
	t := &topology{
		tail: make([]NodeID, links), head: make([]NodeID, links), metric: make([]uint32, links), alone: make([]NextHop, links),
		ecmp:      make([]atomic.Pointer[graph], nodes),
		stated:    make([]atomic.Pointer[graph], nodes),
		corridors: make([]atomic.Pointer[corridor], nodes),
		routed:    make([]atomic.Pointer[graph], nodes),
	}
	shortest, longest := uint32(math.MaxUint32), uint32(0)
	for l := range s.Links {
		link := &s.Links[l]
		t.tail[l], t.head[l], t.metric[l] = link.From, link.To, liveMetric(link)
		t.alone[l] = NextHop{Link: LinkID(l), Weight: 1}
		if !link.Down {
			shortest, longest = min(shortest, t.metric[l]), max(longest, t.metric[l])
		}
	}
	t.step = uint(bits.Len32(shortest) - 1)
	if steps := longest >> t.step; steps <= uint32(nodes) {
		t.ringSize = 1 << bits.Len32(steps+1)
	}
	t.out, t.in = t.adjacency(t.tail, t.head), t.adjacency(t.head, t.tail)
	return t
}

func (t *topology) nodes() int { return len(t.ecmp) }

func (t *topology) isDown(link LinkID) bool { return t.metric[link] == 0 }

func (t *topology) adjacency(near, far []NodeID) adjacency {
	var byNode buckets
	byNode.fill(t.nodes(), len(near), func(l int) int32 {
		if t.metric[l] == 0 || near[l] == far[l] {
			return -1
		}
		return int32(near[l])
	})
	arcs := make([]arc, len(byNode.items))
	for i, l := range byNode.items {
		arcs[i] = arc{LinkID(l), far[l], t.metric[l]}
	}
	return adjacency{byNode.start, arcs}
}

// describes reports whether t is a snapshot's topology.
func (t *topology) describes(s *Snapshot) bool {
	if len(s.Nodes) != t.nodes() || len(s.Links) != len(t.metric) {
		return false
	}
	for l := range s.Links {
		if link := &s.Links[l]; link.From != t.tail[l] || link.To != t.head[l] || liveMetric(link) != t.metric[l] {
			return false
		}
	}
	return true
}

// surelyJoins reports whether both nodes can reach, and be reached from, the node with the most links.
// In most networks that shows, with no graph, that ECMP delivers.
func (t *topology) surelyJoins(a, b NodeID) bool {
	t.findCore.Do(func() {
		hub := NodeID(0)
		for node := range NodeID(t.nodes()) {
			if len(t.out.of(node)) > len(t.out.of(hub)) {
				hub = node
			}
		}
		t.core = t.out.reached(hub, t.nodes())
		for node, reaches := range t.in.reached(hub, t.nodes()) {
			t.core[node] = t.core[node] && reaches
		}
	})
	return t.core[a] && t.core[b]
}

func (a *adjacency) reached(from NodeID, nodes int) []bool {
	seen := make([]bool, nodes)
	seen[from] = true
	queue := append(make([]NodeID, 0, nodes), from)
	for i := 0; i < len(queue); i++ {
		for _, arc := range a.of(queue[i]) {
			if !seen[arc.far] {
				seen[arc.far] = true
				queue = append(queue, arc.far)
			}
		}
	}
	return seen
}
