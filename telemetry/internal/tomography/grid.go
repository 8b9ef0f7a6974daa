package tomography

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// grid numbers the cells of a traffic matrix, for some pairs of nodes and all classes. Those of one destination and class lie together.
type grid struct {
	nodes, classes int
	// sources has those of each destination, in order, and starts the number of its first cell.
	sources [][]twin.NodeID
	starts  []int
}

// newGrid takes the sources in any order, and more than once.
func newGrid(s *twin.Snapshot, sources [][]twin.NodeID) grid {
	g := grid{nodes: len(s.Nodes), classes: len(s.Classes), sources: sources, starts: make([]int, len(s.Nodes)+1)}
	for to := range sources {
		slices.Sort(sources[to])
		sources[to] = slices.Compact(sources[to])
		g.starts[to+1] = g.starts[to] + g.classes*len(sources[to])
	}
	return g
}

func sourcesOf(s *twin.Snapshot) [][]twin.NodeID {
	sources := make([][]twin.NodeID, len(s.Nodes))
	for i := range s.Flows {
		sources[s.Flows[i].To] = append(sources[s.Flows[i].To], s.Flows[i].From)
	}
	return sources
}

const (
	// mostCells is the most that a matrix may have and still be estimated whole.
	mostCells = 1 << 20
	// sampledCells is how many stand for the traffic of which nothing is known, in a larger one.
	sampledCells = 100_000
)

// gridFor returns the cells to estimate. Past mostCells those are the pairs that anything is known of, and the others
// that may have traffic. If those are too many, it takes a sample of them, the same in each interval, and says so.
func gridFor(s *twin.Snapshot, hints []twin.Flow, c *Counters) (_ grid, sampled bool) {
	nodes, sources := twin.NodeID(len(s.Nodes)), sourcesOf(s)
	if len(s.Nodes)*len(s.Nodes)*len(s.Classes) <= mostCells {
		var all []twin.NodeID
		for node := range nodes {
			all = append(all, node)
		}
		return newGrid(s, slices.Repeat([][]twin.NodeID{all}, len(all))), false
	}
	add := func(p Pair) { sources[p.To] = append(sources[p.To], p.From) }
	for i := range hints {
		add(pairOf(&hints[i]))
	}
	for _, sample := range c.Samples {
		add(sample.Pair)
	}
	for _, sum := range c.Sums {
		for _, pair := range sum.Pairs {
			add(pair)
		}
	}
	senders, receivers := c.ends(s)
	share := sampledCells / float64(len(senders)*len(receivers)*len(s.Classes))
	for _, to := range receivers {
		for _, from := range senders {
			if lot(from, to) < share {
				add(Pair{From: from, To: to})
			}
		}
	}
	return newGrid(s, sources), share < 1
}

// ends lists the nodes where traffic may start, and those where it may end.
func (c *Counters) ends(s *twin.Snapshot) (senders, receivers []twin.NodeID) {
	idle := func(rate *twin.BitsPerSecond) bool { return rate != nil && *rate == 0 }
	for node := range twin.NodeID(len(s.Nodes)) {
		var edge Node
		if int(node) < len(c.Nodes) {
			edge = c.Nodes[node]
		}
		if !idle(edge.Entering) {
			senders = append(senders, node)
		}
		if !idle(edge.Leaving) {
			receivers = append(receivers, node)
		}
	}
	return senders, receivers
}

// lot gives a pair a number from 0 to 1 that seems random. It is the finaliser of SplitMix64.
func lot(from, to twin.NodeID) float64 {
	x := uint64(from)<<32 | uint64(to)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return float64((x^x>>31)>>11) / (1 << 53)
}

func (g *grid) cells() int { return g.starts[g.nodes] }

// find reports whether the grid has a pair.
func (g *grid) find(p Pair) (cell int, found bool) {
	sources := g.sources[p.To]
	at, found := int(p.From), true
	if len(sources) < g.nodes {
		at, found = slices.BinarySearch(sources, p.From)
	}
	return g.starts[p.To] + int(p.Class)*len(sources) + at, found
}

// cell is for a pair that the grid has.
func (g *grid) cell(p Pair) int {
	cell, _ := g.find(p)
	return cell
}

// each yields the cells in order.
func (g *grid) each(yield func(int, Pair) bool) {
	cell := 0
	for to, sources := range g.sources {
		for class := range twin.ClassID(g.classes) {
			for _, from := range sources {
				if !yield(cell, Pair{from, twin.NodeID(to), class}) {
					return
				}
				cell++
			}
		}
	}
}

// column returns the cells of one destination and class, in the order of its sources.
func (g *grid) column(matrix []float64, to, class int) []float64 {
	count := len(g.sources[to])
	return matrix[g.starts[to]+class*count:][:count]
}
