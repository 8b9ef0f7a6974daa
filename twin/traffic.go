package twin

import "github.com/twinroute/twinroute/internal/base/reuse"

// demand is traffic that follows one graph from a node: a flow, or one leg of a flow's detour.
type demand struct {
	rate  float64
	from  NodeID
	class ClassID
}

// traffic is a snapshot's flows, packed and sorted by how they travel.
type traffic struct {
	gathered bool
	// demands and ends are by flow. The end of a flow that is pinned or detoured is negative.
	demands []demand
	ends    []int32
	// plain has the other flows, by destination.
	plain            buckets
	pinned, detoured []int32

	// legs and legEnds list the legs of the detoured flows. A leg that ignores our routes has the count of nodes added to its end.
	legs    []demand
	legEnds []int32
	byEnd   buckets

	ways         wayList
	batch        []demand
	destinations []NodeID
}

// gather reads the flows in one pass, since they are far larger than what is needed of them.
func (f *Forwarding) gather() {
	s, t := f.snapshot, &f.traffic
	t.demands, t.ends = reuse.Resized(t.demands, len(s.Flows)), reuse.Resized(t.ends, len(s.Flows))
	t.pinned, t.detoured = t.pinned[:0], t.detoured[:0]
	for i := range s.Flows {
		flow := &s.Flows[i]
		t.demands[i], t.ends[i] = demand{float64(flow.Rate), flow.From, flow.Class}, -1
		switch {
		case len(flow.Paths) > 0:
			t.pinned = append(t.pinned, int32(i))
		case f.DetourOf(flow) != nil:
			t.detoured = append(t.detoured, int32(i))
		default:
			t.ends[i] = int32(flow.To)
		}
	}
	t.plain.group(len(s.Nodes), t.ends)
	t.gathered = true
}

// addLeg lists one leg of a detoured flow.
func (f *Forwarding) addLeg(leg Leg, class ClassID, rate float64) {
	t, end := &f.traffic, int32(leg.To)
	if leg.Tables != f {
		end += int32(len(f.graphs))
	}
	t.legs, t.legEnds = append(t.legs, demand{rate, leg.From, class}), append(t.legEnds, end)
}

// eachGraph visits every graph that the plain flows or the listed legs follow, with their positions.
func (f *Forwarding) eachGraph(visit func(g *graph, flows, legs []int32)) {
	t, nodes := &f.traffic, NodeID(len(f.graphs))
	t.byEnd.group(2*int(nodes), t.legEnds)
	t.destinations = t.destinations[:0]
	for to := range nodes {
		if !t.plain.isEmpty(to) || !t.byEnd.isEmpty(to) || !t.byEnd.isEmpty(nodes+to) {
			t.destinations = append(t.destinations, to)
		}
	}
	f.Prepare(t.destinations)
	for _, to := range t.destinations {
		if !t.plain.isEmpty(to) || !t.byEnd.isEmpty(to) {
			visit(f.graph(to), t.plain.of(to), t.byEnd.of(to))
		}
		if !t.byEnd.isEmpty(nodes + to) {
			visit(f.baselineTo(to).graph(to), nil, t.byEnd.of(nodes+to))
		}
	}
}

// batchOf returns the demands of some flows, and then of some legs. They are valid until the next call.
func (t *traffic) batchOf(flows, legs []int32) []demand {
	t.batch = reuse.Resized(t.batch, len(flows)+len(legs))
	for at, i := range flows {
		t.batch[at] = t.demands[i]
	}
	for at, i := range legs {
		t.batch[len(flows)+at] = t.legs[i]
	}
	return t.batch
}
