package lookahead

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/base/minheap"
	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

// clearance says between which nodes the baseline keeps off the links that will end, whatever the order of the handovers.
//
// That holds if the shortest way over the links that last is shorter than any way over a link that ends,
// even with the help of every link that is to come. Few links end, so it searches from those and not from each destination.
type clearance struct {
	*future
	// shunned marks the links to keep off.
	shunned []bool
	// crossings are those links. toTails and fromHeads have a row for each node, with its distances to and from their ends.
	crossings          []crossing
	toTails, fromHeads [][]float64
	// stated marks the destinations whose tables, as they were read, differ from the metrics.
	stated []bool

	// The rest is filled in as it is needed, by the node that it is for.
	lastingOut, lastingIn arcs
	distancesFrom         map[twin.NodeID][]float64
	distancesTo           map[twin.NodeID][]float64
	clearAsRead           map[twin.NodeID][]bool
}

// crossing has the places of a link's ends in the rows of distances.
type crossing struct {
	tail, head int32
	metric     float64
}

func newClearance(f *future) *clearance {
	s := f.present
	c := &clearance{
		future: f, shunned: make([]bool, len(s.Links)), stated: make([]bool, len(s.Nodes)), clearAsRead: make(map[twin.NodeID][]bool),
		distancesFrom: make(map[twin.NodeID][]float64), distancesTo: make(map[twin.NodeID][]float64),
	}
	for _, route := range s.Baseline {
		c.stated[route.To] = true
	}
	var tails, heads ends
	for id := range s.Links {
		link := &s.Links[id]
		brief := link.Down && slices.ContainsFunc(link.Windows, func(w twin.Window) bool { return w.End.After(f.Now) && !w.End.After(f.horizon()) })
		c.shunned[id] = f.lasting.Links[id].Down && (!link.Down || brief)
		if c.shunned[id] {
			c.crossings = append(c.crossings, crossing{tails.placeOf(link.From), heads.placeOf(link.To), float64(link.Metric)})
		}
	}
	out, in := arcsOf(s, func(link *twin.Link) bool { return !link.Down || f.coming(link) })
	c.toTails, c.fromHeads = in.table(tails.nodes), out.table(heads.nodes)
	c.lastingOut, c.lastingIn = arcsOf(f.lasting, func(link *twin.Link) bool { return !link.Down })
	return c
}

// ends numbers some nodes.
type ends struct {
	nodes  []twin.NodeID
	places map[twin.NodeID]int32
}

func (e *ends) placeOf(node twin.NodeID) int32 {
	if _, known := e.places[node]; !known {
		if e.places == nil {
			e.places = make(map[twin.NodeID]int32)
		}
		e.places[node] = int32(len(e.nodes))
		e.nodes = append(e.nodes, node)
	}
	return e.places[node]
}

// isClear takes the length of the shortest way between the nodes over the links that last.
func (c *clearance) isClear(from, to twin.NodeID, length float64) bool {
	if c.stated[to] {
		return c.readAsClear(to)[from]
	}
	return c.beatsShunned(from, to, length)
}

func (c *clearance) beatsShunned(from, to twin.NodeID, length float64) bool {
	toTails, fromHeads := c.toTails[from], c.fromHeads[to]
	for _, link := range c.crossings {
		if toTails[link.tail]+link.metric+fromHeads[link.head] <= length {
			return false
		}
	}
	return !math.IsInf(length, 1)
}

// readAsClear marks the nodes whose way to a destination is clear both by the metrics and by the tables.
func (c *clearance) readAsClear(to twin.NodeID) []bool {
	if marks, known := c.clearAsRead[to]; known {
		return marks
	}
	marks, lengths, now := make([]bool, len(c.stated)), c.lastingTo(to), c.now()
	strays := func(hop twin.NextHop) bool { return c.shunned[hop.Link] || !marks[c.present.Links[hop.Link].To] }
	for _, node := range now.Order(to) {
		marks[node] = !slices.ContainsFunc(now.NextHops(node, to), strays) && c.beatsShunned(node, to, lengths[node])
	}
	c.clearAsRead[to] = marks
	return marks
}

func (c *clearance) lastingTo(node twin.NodeID) []float64 {
	if c.distancesTo[node] == nil {
		c.distancesTo[node] = c.lastingIn.distances(node)
	}
	return c.distancesTo[node]
}

func (c *clearance) lastingFrom(node twin.NodeID) []float64 {
	if c.distancesFrom[node] == nil {
		c.distancesFrom[node] = c.lastingOut.distances(node)
	}
	return c.distancesFrom[node]
}

// arcs has some links, by the node at one of their ends.
type arcs [][]arc

type arc struct {
	link   twin.LinkID
	far    twin.NodeID
	metric uint32
}

func arcsOf(s *twin.Snapshot, usable func(*twin.Link) bool) (out, in arcs) {
	out, in = make(arcs, len(s.Nodes)), make(arcs, len(s.Nodes))
	for id := range twin.LinkID(len(s.Links)) {
		if link := &s.Links[id]; usable(link) {
			out[link.From] = append(out[link.From], arc{id, link.To, link.Metric})
			in[link.To] = append(in[link.To], arc{id, link.From, link.Metric})
		}
	}
	return out, in
}

// table has a row for each node, with a distance for each of some starts.
func (a arcs) table(starts []twin.NodeID) [][]float64 {
	rows, cells := make([][]float64, len(a)), make([]float64, len(a)*len(starts))
	for node := range rows {
		rows[node] = cells[node*len(starts):][:len(starts)]
	}
	// Neighbouring cells share a line of the cache, so one core fills them.
	const together = 8
	parallel.Each((len(starts)+together-1)/together, func(job int) {
		for i := job * together; i < min((job+1)*together, len(starts)); i++ {
			for node, distance := range a.distances(starts[i]) {
				rows[node][i] = distance
			}
		}
	})
	return rows
}

// distances is Dijkstra's algorithm.
func (a arcs) distances(start twin.NodeID) []float64 {
	distance := slices.Repeat([]float64{math.Inf(1)}, len(a))
	distance[start] = 0
	var frontier minheap.Heap
	frontier.Push(0, int32(start))
	for frontier.Len() > 0 {
		reached, node := frontier.Pop()
		if reached > distance[node] {
			continue
		}
		for _, arc := range a[node] {
			if through := reached + float64(arc.metric); through < distance[arc.far] {
				distance[arc.far] = through
				frontier.Push(through, int32(arc.far))
			}
		}
	}
	return distance
}
