package tomography

import (
	"math"

	"github.com/twinroute/twinroute/twin"
)

// problem is one interval's equations, and the cells that they may set.
type problem struct {
	*routing
	counters Counters
	hints    hints
	rows     []row
	// floor is a rate too small to matter on any link.
	floor float64

	measuredRates      []float64
	measuredPins, pins []pin
	// A cell is open if it is to be estimated, silent if the counters say that it is
	// empty, and unseen if it passes no counter.
	open, silent, unseen []bool
	// variances is nil without samples, and 0 for a cell that has none.
	variances []float64
}

// row is one counter: a sum of places in the tally.
type row struct {
	places  []int
	counted float64
	atLeast bool
}

func (w *row) of(tally []float64) (total float64) {
	for _, at := range w.places {
		total += tally[at]
	}
	return total
}

func newProblem(r *routing, c Counters, stated hints, measured func(Pair) bool) *problem {
	p := &problem{routing: r, counters: c, hints: stated, floor: math.MaxFloat32}
	for l := range r.snapshot.Links {
		p.floor = min(p.floor, 1e-5*float64(r.snapshot.Links[l].Capacity))
	}
	p.measuredRates, p.measuredPins = r.matrix(r.snapshot.Flows)
	_, p.pins = r.matrix(stated.flows)
	p.addLinkRows()
	p.addEdgeRows()
	for i := range c.Sums {
		if rate, ok := usable(&c.Sums[i].Rate); ok {
			p.rows = append(p.rows, row{places: []int{p.summed(i)}, counted: rate})
		}
	}
	p.chooseCells(measured)
	return p
}

func (p *problem) addLinkRows() {
	for l, read := range p.readings {
		if !read.counted {
			continue
		}
		rows := []row{{counted: read.offered, atLeast: read.atLeast}}
		if read.queues != nil {
			rows = nil
			for _, rate := range read.queues {
				rows = append(rows, row{counted: rate, atLeast: read.atLeast})
			}
		}
		for class := range p.classes {
			w := &rows[min(p.snapshot.Links[l].QueueOf(twin.ClassID(class)), len(rows)-1)]
			w.places = append(w.places, p.onLink(l, class))
		}
		p.rows = append(p.rows, rows...)
	}
}

func (p *problem) addEdgeRows() {
	out, in := make([]float64, p.nodes), make([]float64, p.nodes)
	for l, read := range p.readings {
		offered, sent := read.offered, read.sent
		if !read.counted {
			sent = math.Inf(1)
		}
		if !read.counted || read.atLeast {
			offered = math.Inf(1)
		}
		out[p.snapshot.Links[l].From] += offered
		in[p.snapshot.Links[l].To] += sent
	}
	for node, c := range p.counters.Nodes[:min(p.nodes, len(p.counters.Nodes))] {
		entering, hasEntering := usable(c.Entering)
		leaving, hasLeaving := usable(c.Leaving)
		// What the node's links cannot have carried went from one of its edge ports to another.
		local := 0.0
		if hasEntering && hasLeaving {
			local = max(0, min(entering-out[node], leaving-in[node]))
		}
		if hasEntering {
			p.rows = append(p.rows, row{places: []int{p.entering(node)}, counted: entering - local})
		}
		if hasLeaving {
			p.rows = append(p.rows, row{places: []int{p.leaving(node)}, counted: leaving - local})
		}
	}
}

func (p *problem) chooseCells(measured func(Pair) bool) {
	// A next hop with a small share may get no packets by chance, so only a large share of a pair can show it silent.
	const telling = 0.2
	counters := p.crossings(func(int) float64 { return 1 })
	known := p.load(nil)
	silence := p.crossings(func(i int) float64 {
		if w := &p.rows[i]; !w.atLeast && w.counted <= p.floor {
			return 1
		}
		return 0
	})
	// Noise can hide a small flow behind the measured ones at one counter, but hardly at all that it passes.
	spare := p.crossings(func(i int) float64 {
		if w := &p.rows[i]; w.atLeast || w.counted > p.floor+(1+counterError)*w.of(known) {
			return 1
		}
		return 0
	})

	addressed := addressed(p.snapshot)
	p.open, p.silent, p.unseen = make([]bool, p.cells()), make([]bool, p.cells()), make([]bool, p.cells())
	for cell, pair := range p.each {
		switch {
		case pair.From == pair.To, measured != nil && measured(pair):
		case counters[cell] < 1e-9:
			p.unseen[cell] = true
		case addressed && p.lacksPrefix(pair.To):
		case p.forwarding.Reach(pair.From, pair.To) == 0 && p.hints.of[cell] == nil:
		case silence[cell] >= telling, spare[cell] < 1e-9:
			p.silent[cell] = true
		default:
			p.open[cell] = true
		}
	}
}

// load returns the tally of the measured flows and the given rates, and brings survival up to date.
func (p *problem) load(rates []float64) []float64 {
	return p.settle(func(tally []float64) {
		if len(p.snapshot.Flows) > 0 {
			p.forward(tally, p.measuredRates, p.measuredPins)
		}
		if rates != nil {
			p.forward(tally, rates, p.pins)
		}
	})
}

// crossings gives each cell the sum of the prices of the rows that a unit of its traffic passes.
func (p *problem) crossings(price func(row int) float64) []float64 {
	cells := make([]float64, p.cells())
	p.backward(cells, p.prices(price), p.pins)
	return cells
}

func (p *problem) prices(price func(row int) float64) []float64 {
	prices := p.newTally()
	for i := range p.rows {
		for _, at := range p.rows[i].places {
			prices[at] = price(i)
		}
	}
	return prices
}

// prune empties the cells that are far below the mean flow at every counter they pass.
// Together they are less than the error of any of those counters.
func (p *problem) prune(rates []float64) {
	ones, flows := make([]float64, len(rates)), p.newTally()
	for cell, rate := range rates {
		if rate > 0 {
			ones[cell] = 1
		}
	}
	p.forward(flows, ones, p.pins)
	weights := p.crossings(func(i int) float64 { return p.rows[i].of(flows) / (p.rows[i].counted + p.floor) })
	for cell, weight := range weights {
		if rates[cell]*weight < counterError {
			rates[cell] = 0
		}
	}
}
