package tomography

import (
	"cmp"

	"github.com/twinroute/twinroute/twin"
)

// hints are the stated flows of the pairs that are not measured.
type hints struct {
	flows []twin.Flow
	// of has the positions of each cell's flows.
	of map[int][]int
}

func groupHints(g *grid, stated []twin.Flow, measured func(Pair) bool) hints {
	h := hints{of: make(map[int][]int)}
	for i := range stated {
		if pair := pairOf(&stated[i]); stated[i].Rate > 0 && (measured == nil || !measured(pair)) {
			h.of[g.cell(pair)] = append(h.of[g.cell(pair)], len(h.flows))
			h.flows = append(h.flows, stated[i])
		}
	}
	return h
}

func (h hints) rate(cell int) (total float64) {
	for _, i := range h.of[cell] {
		total += float64(h.flows[i].Rate)
	}
	return total
}

// flows returns a matrix's flows, ordered by source, destination and class.
func (p *problem) flows(rates []float64) []twin.Flow {
	count := 0
	for _, rate := range rates {
		if rate > 0 {
			count++
		}
	}
	flows, sizes := make([]twin.Flow, 0, count), p.packetSizes()
	for pair := range p.bySource {
		cell := p.cell(pair)
		stated := p.hints.of[cell]
		if rates[cell] == 0 && !p.unseen[cell] {
			continue
		}
		if stated == nil && rates[cell] > 0 {
			flows = append(flows, twin.Flow{
				From: pair.From, To: pair.To, Class: pair.Class,
				Estimated: true, Rate: twin.BitsPerSecond(rates[cell]), PacketBytes: sizes(cell),
			})
		}
		for _, i := range stated {
			flow := p.hints.flows[i]
			if flow.Estimated = !p.unseen[cell]; flow.Estimated {
				growth := twin.BitsPerSecond(rates[cell] / p.hints.rate(cell))
				flow.Rate, flow.RateDeviation = growth*flow.Rate, growth*flow.RateDeviation
			}
			flows = append(flows, flow)
		}
	}
	return flows
}

// bySource yields the pairs, ordered by source, destination and class.
func (g *grid) bySource(yield func(Pair) bool) {
	destinations := make([][]twin.NodeID, g.nodes)
	for to, sources := range g.sources {
		for _, from := range sources {
			destinations[from] = append(destinations[from], twin.NodeID(to))
		}
	}
	for from := range twin.NodeID(g.nodes) {
		for _, to := range destinations[from] {
			for class := range twin.ClassID(g.classes) {
				if !yield(Pair{from, to, class}) {
					return
				}
			}
		}
	}
}

// packetSizes gives a cell the mean of the sizes counted along its way.
func (p *problem) packetSizes() func(cell int) twin.Bytes {
	sizes, counted := p.newTally(), p.newTally()
	for l, c := range p.counters.Links[:min(len(p.counters.Links), len(p.readings))] {
		for class := range p.classes {
			if c.PacketBytes >= 1 && c.PacketBytes <= 1<<16 {
				sizes[p.onLink(l, class)], counted[p.onLink(l, class)] = float64(c.PacketBytes), 1
			}
		}
	}
	total, links := make([]float64, p.cells()), make([]float64, p.cells())
	p.backward(total, sizes, nil)
	p.backward(links, counted, nil)
	return func(cell int) twin.Bytes {
		return cmp.Or(twin.Bytes(total[cell]/cmp.Or(links[cell], 1)), twin.DefaultPacketBytes)
	}
}
