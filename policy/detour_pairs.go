package policy

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// member is a flow that a detour could steer, or a detour that is installed. Members sort by source, destination and flow.
type member uint64

const (
	flowBits = 30
	nodeBits = 16
	// noFlow marks a detour.
	noFlow = 1<<flowBits - 1
)

func memberOf(from, to twin.NodeID, flow int) member {
	return member(from)<<(flowBits+nodeBits) | member(to)<<flowBits | member(flow)
}

func (m member) from() twin.NodeID { return twin.NodeID(m >> (flowBits + nodeBits)) }
func (m member) to() twin.NodeID   { return twin.NodeID(uint16(m >> flowBits)) }
func (m member) flow() int         { return int(m & noFlow) }

func (d *detourProblem) maySteer(from, to twin.NodeID) bool {
	return d.options.mayDetour(&d.snapshot.Nodes[from]) && !d.leftAlone[to] && d.baseline.Reach(from, to) == 1
}

// listMembers lays out the flows that cannot be steered, and returns the rest.
func (d *detourProblem) listMembers() []member {
	s := d.snapshot
	members := make([]member, 0, len(s.Flows)+len(s.Detours))
	for i := range s.Flows {
		switch flow := &s.Flows[i]; {
		case len(flow.Paths) == 0 && d.maySteer(flow.From, flow.To):
			members = append(members, memberOf(flow.From, flow.To, i))
		case flow.Rate > 0:
			d.unsteerable = append(d.unsteerable, i)
		}
	}
	d.layOutFixed(d.unsteerable)
	for i := range s.Detours {
		if detour := &s.Detours[i]; d.maySteer(detour.Node, detour.To) {
			members = append(members, memberOf(detour.Node, detour.To, noFlow))
		}
	}
	slices.Sort(members)
	return members
}

// crowd is the members of one pair, as their bounds in the list of all.
type crowd struct {
	first, last int32
	// rate is infinite for a pair that has a detour, which is never parked.
	rate float32
}

func (d *detourProblem) crowdsOf(members []member) []crowd {
	crowds := make([]crowd, 0, len(members))
	for i, m := range members {
		if i == 0 || m>>flowBits != members[i-1]>>flowBits {
			crowds = append(crowds, crowd{first: int32(i)})
		}
		c := &crowds[len(crowds)-1]
		c.last = int32(i + 1)
		if m.flow() == noFlow {
			c.rate = unaffordable
		} else {
			c.rate += float32(d.snapshot.Flows[m.flow()].Rate)
		}
	}
	return crowds
}

// layOutPairs makes a pair of each crowd that is not parked.
func (d *detourProblem) layOutPairs(members []member) {
	crowds := d.crowdsOf(members)
	d.steerablePairs = len(crowds)
	var sent dispatch
	parked := d.park(members, crowds, &sent)
	sent.reset(len(d.into))
	kept := crowds[:0]
	d.parked = make([]int32, 0, len(members))
	for i, c := range crowds {
		if !parked[i] {
			kept = append(kept, c)
			continue
		}
		for _, m := range members[c.first:c.last] {
			d.send(&sent, m.from(), m.to(), baselinePath, m.flow())
			d.parked = append(d.parked, int32(m.flow()))
		}
	}
	d.unmoved = d.fixedLoads()
	d.carry(d.unmoved, d.classes, func(into []float64, flow int32) {
		into[d.snapshot.Flows[flow].Class] += float64(d.snapshot.Flows[flow].Rate)
	}, sent)

	d.pairs, d.rates = make([]pair, len(kept)), make([]float64, len(kept)*d.classes)
	flows := make([]int32, 0, len(members)-len(d.parked))
	baselines := slices.Repeat([]course{{DetourPath: baselinePath}}, len(kept))
	for i, c := range kept {
		p, first := &d.pairs[i], len(flows)
		p.from, p.to = members[c.first].from(), members[c.first].to()
		p.rates, p.courses = ofLink(d.rates, int32(i), d.classes), append(make([]*course, 0, 4), &baselines[i])
		for _, m := range members[c.first:c.last] {
			if m.flow() != noFlow {
				flows = append(flows, int32(m.flow()))
				p.rates[d.snapshot.Flows[m.flow()].Class] += float64(d.snapshot.Flows[m.flow()].Rate)
			}
		}
		p.flows = flows[first:]
	}
	d.flows = len(flows) + len(d.parked)
}

// park marks the pairs that a large network leaves on the baseline: those that add least to its busy links.
// It takes fewer from a link that they would fill by themselves.
func (d *detourProblem) park(members []member, crowds []crowd, sent *dispatch) []bool {
	const fewPairs, attempts, ofUsual, dearer = 5000, 4, 0.7, 6
	parked := make([]bool, len(crowds))
	if len(crowds) <= fewPairs || len(d.options.Drain) > 0 || d.options.Objective == Resilient {
		return parked
	}
	prices, usual := d.busyPrices()
	var table priceTable
	scores, least := make([]float32, len(crowds)), float32(0)
	for attempt := range attempts {
		d.price(&table, func(l twin.LinkID) float64 { return prices[l] })
		for i, c := range crowds {
			scores[i] = c.rate * (table.to[members[c.first].to()][members[c.first].from()] + math.SmallestNonzeroFloat32)
		}
		if attempt == 0 {
			least = parkingLimit(scores, fewPairs)
		}
		sent.reset(len(d.into))
		for i, c := range crowds {
			parked[i] = scores[i] < least
			if parked[i] {
				d.send(sent, members[c.first].from(), members[c.first].to(), baselinePath, i)
			}
		}
		loads, crowded := make([]float64, len(d.head)), false
		d.carry(loads, 1, func(into []float64, i int32) { into[0] += float64(crowds[i].rate) }, *sent)
		for _, l := range d.live {
			if loads[l]*d.perBit[l] > ofUsual*max(usual, d.target()) {
				prices[l] *= dearer
				crowded = true
			}
		}
		if !crowded {
			break
		}
	}
	return parked
}

// busyPrices has the square of each link's baseline utilisation, over its capacity. usual is the utilisation that the mean bit meets.
func (d *detourProblem) busyPrices() (prices []float64, usual float64) {
	prices = make([]float64, len(d.head))
	total := slight
	for _, l := range d.live {
		utilization := float64(d.baselineLoads.Link(l)) * d.perBit[l]
		prices[l] = utilization * utilization * d.perBit[l]
		usual += utilization * utilization
		total += utilization
	}
	return prices, usual / total
}

// parkingLimit returns the score under which the pairs together have only a small share of all, and some are still left.
func parkingLimit(scores []float32, left int) float32 {
	// The high bits of a positive float are its logarithm, so they make the bins of a histogram.
	const lowBits, bins = 20, 1 << 11
	const smallShare, mostPairs = 0.1, 120_000
	var sums [bins]float64
	var counts [bins]int
	for _, score := range scores {
		if score < unaffordable {
			sums[math.Float32bits(score)>>lowBits] += float64(score)
			counts[math.Float32bits(score)>>lowBits]++
		}
	}
	spare, others, bin := smallShare*sum(sums[:]), len(scores), 0
	for ; bin < bins-8 && (sums[bin] <= spare || others > mostPairs) && others-counts[bin] >= left; bin++ {
		spare -= sums[bin]
		others -= counts[bin]
	}
	return math.Float32frombits(uint32(bin) << lowBits)
}
