package tomography

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// The prior is a gravity model in logarithms: a cell's rate is a product of factors,
// each log-normal with one of these variances. Counters set the factors that many
// cells share first, since that is the least change, and a cell's own for what remains.
const (
	// levelVariance is for all cells, and classVariance for those of a class.
	levelVariance, classVariance = 0.5, 0.5
	// nodeVariance is for all that a node sends and receives, and endVariance for either alone.
	nodeVariance, endVariance = 0.25, 0.25
	// pairVariance is for all classes from one node to another, and cellVariance for each alone.
	pairVariance, cellVariance = 0.3, 0.2
)

// retention is how much of the last estimate's departure from the base is carried forward.
const retention = 0.95

// covaryByGravity multiplies by the model's covariance of the cells' logarithms.
func (g *grid) covaryByGravity(into, v []float64) {
	sends, receives, classes := make([]float64, g.nodes), make([]float64, g.nodes), make([]float64, g.classes)
	for to := range g.nodes {
		for class := range g.classes {
			total := 0.0
			for i, value := range g.column(v, to, class) {
				sends[g.sources[to][i]] += value
				total += value
			}
			receives[to] += total
			classes[class] += total
		}
	}
	for node := range g.nodes {
		both := nodeVariance * (sends[node] + receives[node])
		sends[node], receives[node] = both+endVariance*sends[node], both+endVariance*receives[node]
	}
	level, shared := levelVariance*sum(classes), make([]float64, g.nodes)
	for to := range g.nodes {
		for i, from := range g.sources[to] {
			shared[i] = sends[from]
		}
		for class := range g.classes {
			for i, value := range g.column(v, to, class) {
				shared[i] += pairVariance * value
			}
		}
		for class := range g.classes {
			common, column := level+receives[to]+classVariance*classes[class], g.column(into, to, class)
			for i, value := range g.column(v, to, class) {
				column[i] = common + shared[i] + cellVariance*value
			}
		}
	}
}

// base returns the logarithm of each cell's rate before any counter is read, up to a common level.
func (p *problem) base() []float64 {
	// unhinted is the share of traffic that hints are taken to leave out, and transit
	// how much a node without prefixes is taken to send, beside one with them.
	const unhinted, transit = 0.02, 0.05
	other := 1.0
	if len(p.hints.flows) > 0 {
		total := 0.0
		for i := range p.hints.flows {
			total += float64(p.hints.flows[i].Rate)
		}
		other = unhinted * total / float64(p.cells())
	}
	column := slices.Repeat([]float64{math.Log(other)}, p.nodes)
	if addressed(p.snapshot) {
		for from := range twin.NodeID(p.nodes) {
			if p.lacksPrefix(from) {
				column[from] += math.Log(transit)
			}
		}
	}
	base := make([]float64, p.cells())
	for cell, pair := range p.each {
		base[cell] = column[pair.From]
	}
	for cell := range p.hints.of {
		base[cell] = math.Log(p.hints.rate(cell))
	}
	return base
}

func (p *problem) lacksPrefix(node twin.NodeID) bool {
	return len(p.snapshot.Nodes[node].Prefixes) == 0 && !slices.Contains(p.counters.Unreachable, node)
}

// addressed is false for a network that states no prefixes, and so does not say which nodes are only for transit.
func addressed(s *twin.Snapshot) bool {
	return slices.ContainsFunc(s.Nodes, func(n twin.Node) bool { return len(n.Prefixes) > 0 })
}

// memory is how the last estimate's logarithms departed from the base.
// It goes by names, since positions mean nothing across snapshots.
type memory struct {
	nodes     map[string]twin.NodeID
	classes   map[string]twin.ClassID
	grid      grid
	departure []float64
}

func (m *memory) keep(s *twin.Snapshot, g grid, departure []float64) {
	*m = memory{make(map[string]twin.NodeID), make(map[string]twin.ClassID), g, departure}
	for id := range s.Nodes {
		m.nodes[s.Nodes[id].Name] = twin.NodeID(id)
	}
	for id := range s.Classes {
		m.classes[s.Classes[id].Name] = twin.ClassID(id)
	}
}

// recall returns the departure to start from.
func (m *memory) recall(s *twin.Snapshot, now *grid) []float64 {
	// A cell that was remembered as next to nothing could never take up a new flow.
	const lowest = -4
	was := make([]twin.NodeID, now.nodes)
	for id := range was {
		var known bool
		if was[id], known = m.nodes[s.Nodes[id].Name]; !known {
			was[id] = -1
		}
	}
	departure := make([]float64, now.cells())
	for class := range now.classes {
		oldClass, known := m.classes[s.Classes[class].Name]
		for to := 0; known && to < now.nodes; to++ {
			column := now.column(departure, to, class)
			for i, from := range now.sources[to] {
				if was[from] < 0 || was[to] < 0 {
					continue
				}
				if cell, found := m.grid.find(Pair{was[from], was[to], oldClass}); found {
					column[i] = retention * max(lowest, m.departure[cell])
				}
			}
		}
	}
	return departure
}
