package tomography

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// routing is the linear map from a matrix to a tally: the traffic offered to each link by
// class, entering and leaving each node, and in each sum. It walks the forwarding graphs, and stores no paths.
type routing struct {
	grid
	snapshot   *twin.Snapshot
	forwarding *twin.Forwarding
	readings   []reading
	// hops has what each destination's sources use of its graph, upstream first.
	hops     [][]hop
	detoured []detoured
	sums     []Sum
	// survival is the share that each link passes on of each class, placed as in a tally.
	survival []float64
	// carried is by cell, and atNodes by node.
	carried, atNodes []float64
}

type hop struct {
	from, next, link int32
	share            float32
}

// pin is a share of a cell's traffic that keeps to one path, whatever the routes.
type pin struct {
	Pair
	cell  int
	share float64
	links []twin.LinkID
}

func newRouting(s *twin.Snapshot, c Counters, g grid) *routing {
	r := &routing{grid: g, snapshot: s, forwarding: s.Forwarding(), readings: c.read(s), sums: c.Sums}
	r.survival = slices.Repeat([]float64{1}, len(s.Links)*r.classes)
	r.carried, r.atNodes = make([]float64, r.cells()), make([]float64, r.nodes)
	r.hops = make([][]hop, r.nodes)
	var destinations []twin.NodeID
	for to, sources := range r.sources {
		if len(sources) > 0 {
			destinations = append(destinations, twin.NodeID(to))
		}
	}
	r.forwarding.Prepare(destinations)
	d := &descent{snapshot: s, rank: make([]int32, r.nodes)}
	for _, to := range destinations {
		r.hops[to] = slices.Clone(d.from(r.sources[to], to, r.forwarding))
	}
	r.addDetours(d)
	return r
}

// The places in a tally.
func (r *routing) onLink(link, class int) int { return class*len(r.snapshot.Links) + link }
func (r *routing) entering(node int) int      { return len(r.survival) + node }
func (r *routing) leaving(node int) int       { return len(r.survival) + r.nodes + node }
func (r *routing) summed(sum int) int         { return len(r.survival) + 2*r.nodes + sum }

func (r *routing) newTally() []float64 { return make([]float64, r.summed(len(r.sums))) }

func (r *routing) linkTotal(tally []float64, link int) (total float64) {
	for class := range r.classes {
		total += tally[r.onLink(link, class)]
	}
	return total
}

// matrix sums flows into their cells.
func (r *routing) matrix(flows []twin.Flow) (rates []float64, pins []pin) {
	rates = make([]float64, r.cells())
	for i := range flows {
		rates[r.cell(pairOf(&flows[i]))] += float64(flows[i].Rate)
	}
	for i := range flows {
		flow := &flows[i]
		for _, path := range flow.Paths {
			if cell := r.cell(pairOf(flow)); flow.Rate > 0 {
				pins = append(pins, pin{pairOf(flow), cell, path.Share * float64(flow.Rate) / rates[cell], path.Links})
			}
		}
	}
	return rates, pins
}

func pairOf(f *twin.Flow) Pair { return Pair{f.From, f.To, f.Class} }

// forward adds a matrix's traffic to a tally.
func (r *routing) forward(tally, rates []float64, pins []pin) {
	copy(r.carried, rates)
	for _, p := range pins {
		rate := p.share * rates[p.cell]
		r.carried[p.cell] -= rate
		for _, l := range p.links {
			if r.snapshot.Links[l].Down {
				rate = 0
			}
			at := r.onLink(int(l), int(p.Class))
			tally[at] += rate
			rate *= r.survival[at]
		}
		tally[r.leaving(int(p.To))] += rate
	}
	r.forwardDetoured(tally)
	for i, sum := range r.sums {
		for _, pair := range sum.Pairs {
			tally[r.summed(i)] += rates[r.cell(pair)]
		}
	}
	entering := tally[r.entering(0):]
	for to, hops := range r.hops {
		for class := 0; class < r.classes && len(r.sources[to]) > 0; class++ {
			carried, offered, survival := r.atNodes, tally[r.onLink(0, class):], r.survival[r.onLink(0, class):]
			clear(carried)
			whole, left := r.column(rates, to, class), r.column(r.carried, to, class)
			for i, from := range r.sources[to] {
				entering[from] += whole[i]
				carried[from] = left[i]
			}
			for _, h := range hops {
				rate := carried[h.from] * float64(h.share)
				offered[h.link] += rate
				carried[h.next] += rate * survival[h.link]
			}
			tally[r.leaving(to)] += carried[to]
		}
	}
}

// backward is forward's transpose: it gives each cell the sum of the prices that a unit of its traffic meets.
func (r *routing) backward(cells, prices []float64, pins []pin) {
	for to, hops := range r.hops {
		for class := 0; class < r.classes && len(r.sources[to]) > 0; class++ {
			ahead, price, survival := r.atNodes, prices[r.onLink(0, class):], r.survival[r.onLink(0, class):]
			clear(ahead)
			ahead[to] = prices[r.leaving(to)]
			for i := len(hops) - 1; i >= 0; i-- {
				h := hops[i]
				ahead[h.from] += float64(h.share) * (price[h.link] + survival[h.link]*ahead[h.next])
			}
			column := r.column(cells, to, class)
			for i, from := range r.sources[to] {
				column[i] = ahead[from]
			}
		}
	}
	r.backwardDetoured(cells, prices)
	corrections := make([]float64, len(pins))
	for i, p := range pins {
		ahead := prices[r.leaving(int(p.To))]
		for _, l := range slices.Backward(p.links) {
			at := r.onLink(int(l), int(p.Class))
			if ahead = prices[at] + r.survival[at]*ahead; r.snapshot.Links[l].Down {
				ahead = 0
			}
		}
		corrections[i] = p.share * (ahead - cells[p.cell])
	}
	for i, p := range pins {
		cells[p.cell] += corrections[i]
	}
	for i, sum := range r.sums {
		for _, pair := range sum.Pairs {
			cells[r.cell(pair)] += prices[r.summed(i)]
		}
	}
	entering := prices[r.entering(0):][:r.nodes]
	for to, sources := range r.sources {
		for class := range r.classes {
			column := r.column(cells, to, class)
			for i, from := range sources {
				column[i] += entering[from]
			}
		}
	}
}
