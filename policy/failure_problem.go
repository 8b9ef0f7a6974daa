package policy

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// failureProblem is a detour problem under each of some outages. A cell is one link in one outage; lists by cell go by link first.
type failureProblem struct {
	*detourProblem
	outages []*outage
	// cellPerBit is one over each cell's capacity.
	cellPerBit []float64
	// mostPerBit is the highest of those, by link.
	mostPerBit []float64
	// unsteered is by outage and then link: the loads of the flows that are in no pair.
	unsteered [][]float64
	// otherRates is by pair. It has the outages that end some of its traffic, or move other traffic to it as an exit.
	otherRates [][]outageRates
	// downIn is by link: the outages that take it down.
	downIn [][]int32
	sent   dispatch
	// shares is by link, and all zero between uses.
	shares []float64
}

type outageRates struct {
	outage int32
	rates  []float64
}

// footprint is how a course differs, in the outages, from the links that trace gave it.
type footprint struct {
	// deadIn lists the outages in which a device leaves it out. Its differences there are the baseline's, which serves for a price.
	deadIn      []int32
	differences []cellShare
}

type cellShare struct {
	link   twin.LinkID
	outage int32
	share  float32
}

func newFailureProblem(d *detourProblem, outages []*outage) *failureProblem {
	f := &failureProblem{
		detourProblem: d, outages: outages, cellPerBit: make([]float64, len(d.head)*len(outages)),
		otherRates: make([][]outageRates, len(d.pairs)), downIn: make([][]int32, len(d.head)), shares: make([]float64, len(d.head)),
	}
	nodes := len(d.into)
	pairAt := slices.Repeat([]int32{-1}, nodes*nodes)
	for i := range d.pairs {
		pairAt[int(d.pairs[i].from)*nodes+int(d.pairs[i].to)] = int32(i)
	}
	for k, o := range outages {
		for l := range twin.LinkID(len(d.head)) {
			f.cellPerBit[f.cell(l, k)] = o.segments.perBit[l]
		}
		for _, l := range o.Links {
			f.downIn[l] = append(f.downIn[l], int32(k))
		}
		f.layOutTraffic(k, pairAt)
	}
	for l := range twin.LinkID(len(d.head)) {
		f.mostPerBit = append(f.mostPerBit, highest(f.ofCells(f.cellPerBit, l)))
	}
	return f
}

func (f *failureProblem) cell(l twin.LinkID, outage int) int { return int(l)*len(f.outages) + outage }

func (f *failureProblem) layOutTraffic(outage int, pairAt []int32) {
	after := f.outages[outage].Apply(f.snapshot).Snapshot
	rates, rest := make([]float64, len(f.pairs)*f.classes), after.Flows[:0]
	for i := range after.Flows {
		flow := &after.Flows[i]
		if pair := pairAt[int(flow.From)*len(f.into)+int(flow.To)]; pair >= 0 && len(flow.Paths) == 0 {
			ofLink(rates, pair, f.classes)[flow.Class] += float64(flow.Rate)
		} else {
			rest = append(rest, *flow)
		}
	}
	for i := range f.pairs {
		if now := ofLink(rates, int32(i), f.classes); !slices.Equal(now, f.pairs[i].rates) {
			f.otherRates[i] = append(f.otherRates[i], outageRates{int32(outage), slices.Clone(now)})
		}
	}
	after.Flows = rest
	loads, unsteered := after.Loads(), make([]float64, len(f.head))
	for l := range unsteered {
		unsteered[l] = float64(loads.Link(twin.LinkID(l)))
	}
	f.unsteered = append(f.unsteered, unsteered)
}

// ratesIn returns a pair's rates in an outage, by class.
func (f *failureProblem) ratesIn(pair, outage int) []float64 {
	for _, other := range f.otherRates[pair] {
		if int(other.outage) == outage {
			return other.rates
		}
	}
	return f.pairs[pair].rates
}

// loadsIn returns an outage's loads, by link, if all of each pair's traffic takes one path, or the baseline where that is dead.
func (f *failureProblem) loadsIn(outage int, pathOf func(pair int) twin.DetourPath) []float64 {
	o, loads := f.outages[outage], slices.Clone(f.unsteered[outage])
	f.sent.reset(len(f.into))
	for i := range f.pairs {
		p, path := &f.pairs[i], pathOf(i)
		if !o.isAlive(p.from, p.to, path) {
			path = baselinePath
		}
		o.segments.send(&f.sent, p.from, p.to, path, i)
	}
	o.segments.carry(loads, 1, func(into []float64, pair int32) { into[0] += sum(f.ratesIn(int(pair), outage)) }, f.sent)
	return loads
}

// footprintOf works out a course's footprint, when it is first needed.
func (f *failureProblem) footprintOf(p *pair, c *course) *footprint {
	if c.footprint != nil {
		return c.footprint
	}
	c.footprint = new(footprint)
	for _, k := range f.outagesOn(f.trace(p, c)) {
		o, path := f.outages[k], c.DetourPath
		if !o.isAlive(p.from, p.to, path) {
			c.footprint.deadIn, path = append(c.footprint.deadIn, k), p.courses[0].DetourPath
		}
		way, _ := o.baseline.WayOf(&twin.Detour{Node: p.from, To: p.to}, path)
		way.Share = 1
		var touched []twin.LinkID
		add := func(l twin.LinkID, share float64) {
			touched = append(touched, l)
			f.shares[l] += share
		}
		o.baseline.Spread([]twin.Way{way}, add)
		for _, a := range c.links {
			add(a.link, -float64(a.share))
		}
		for _, l := range touched {
			// What is less is left by rounding a share to 32 bits.
			const least = 2e-7
			if share := f.shares[l]; share > least || share < -least {
				c.footprint.differences = append(c.footprint.differences, cellShare{l, k, float32(share)})
			}
			f.shares[l] = 0
		}
	}
	return c.footprint
}

// outagesOn lists the outages that can change a way over some links. Shortest paths change only if they lose a link,
// but a stated baseline gives way as a whole, wherever it breaks.
func (f *failureProblem) outagesOn(links []arc) (outages []int32) {
	if len(f.snapshot.Baseline) > 0 {
		for k := range int32(len(f.outages)) {
			outages = append(outages, k)
		}
		return outages
	}
	for _, a := range links {
		outages = append(outages, f.downIn[a.link]...)
	}
	slices.Sort(outages)
	return slices.Compact(outages)
}
