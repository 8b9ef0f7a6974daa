package twin

import (
	"context"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/internal/base/reuse"
)

// demand is traffic that follows one graph from a node: a flow, or one leg of a flow's detour.
type demand struct {
	rate  float64
	from  NodeID
	class ClassID
}

// traffic is a snapshot's flows, packed and sorted by how they travel.
type traffic struct {
	hasFlows, hasLegs bool
	// demands and ends are by flow. The end of a flow that is pinned or detoured is negative.
	demands []demand
	ends    []int32
	// plain has the other flows, by destination.
	plain    buckets
	pinned   []int32
	detoured []caught

	// legs, legFlows and legEnds are by leg. A leg that ignores our routes has the count of nodes added to its end.
	legs              []demand
	legFlows, legEnds []int32
	byEnd             buckets
	// firstLinks has the traffic on the links that detours name.
	firstLinks []firstLink

	ways         wayList
	batch        []demand
	destinations []NodeID
	followed     []followed
}

// caught is a flow and its detour, by their positions.
type caught struct{ flow, detour int32 }

type firstLink struct {
	link  LinkID
	class ClassID
	rate  BitsPerSecond
}

// followed is a graph, or else a corridor of it, with the flows and the legs that follow it.
type followed struct {
	to          NodeID
	graph       *graph
	corridor    *corridor
	flows, legs []int32
}

// gathered reads the flows in one pass, since they are far larger than what is needed of them.
func (f *Forwarding) gathered() *traffic {
	s, t := f.snapshot, &f.traffic
	if t.hasFlows {
		return t
	}
	t.demands, t.ends = reuse.Resized(t.demands, len(s.Flows)), reuse.Resized(t.ends, len(s.Flows))
	t.pinned, t.detoured = t.pinned[:0], t.detoured[:0]
	for i := range s.Flows {
		flow := &s.Flows[i]
		t.demands[i], t.ends[i] = demand{float64(flow.Rate), flow.From, flow.Class}, int32(flow.To)
		if len(flow.Paths) > 0 {
			t.pinned, t.ends[i] = append(t.pinned, int32(i)), -1
		}
	}
	for i := 0; i < len(t.ends) && len(s.Detours) > 0; i++ {
		if t.ends[i] < 0 {
			continue
		}
		if detour := f.detours.find(t.demands[i].from, NodeID(t.ends[i]), t.demands[i].class); detour >= 0 {
			t.detoured, t.ends[i] = append(t.detoured, caught{int32(i), detour}), -1
		}
	}
	t.plain.group(len(s.Nodes), t.ends)
	t.hasFlows, t.hasLegs = true, false
	return t
}

// listLegs cuts the detoured flows into their first links and their legs.
func (f *Forwarding) listLegs() {
	t := f.gathered()
	if t.hasLegs {
		return
	}
	t.legs, t.legFlows, t.legEnds, t.firstLinks = t.legs[:0], t.legFlows[:0], t.legEnds[:0], t.firstLinks[:0]
	f.EachDetoured(func(flow int, ways []Way) {
		whole := t.demands[flow]
		for _, way := range ways {
			rate := whole.rate * way.Share
			if way.Link != NoLink {
				t.firstLinks = append(t.firstLinks, firstLink{way.Link, whole.class, BitsPerSecond(rate)})
			}
			for _, leg := range way.Legs {
				end := int32(leg.To)
				if leg.Tables != f {
					end += int32(len(f.graphs))
				}
				t.legs = append(t.legs, demand{rate, leg.From, whole.class})
				t.legFlows, t.legEnds = append(t.legFlows, int32(flow)), append(t.legEnds, end)
				rate *= leg.Tables.Reach(leg.From, leg.To)
			}
		}
	})
	t.byEnd.group(2*len(f.graphs), t.legEnds)
	t.hasLegs = true
}

// listGraphs returns every graph that the plain flows or the listed legs follow. The list is valid until the next call.
func (f *Forwarding) listGraphs() []followed {
	t, nodes := &f.traffic, NodeID(len(f.graphs))
	t.destinations, t.followed = t.destinations[:0], t.followed[:0]
	var narrow []NodeID
	for to := range nodes {
		switch {
		case t.plain.isEmpty(to) && t.byEnd.isEmpty(to) && t.byEnd.isEmpty(nodes+to):
		case t.plain.isEmpty(to) && f.mayUseCorridor(to) && isSparse(len(t.byEnd.of(to)), int(nodes)):
			narrow = append(narrow, to)
		default:
			t.destinations = append(t.destinations, to)
		}
	}
	f.Prepare(t.destinations)
	corridors := f.corridorsOfLegs(narrow)
	// The order of the sums must not depend on which graphs happen to be ready.
	for to := range nodes {
		switch {
		case len(narrow) > 0 && narrow[0] == to:
			t.followed = append(t.followed, followed{to: to, corridor: corridors[0], legs: t.byEnd.of(to)})
			narrow, corridors = narrow[1:], corridors[1:]
		case !t.plain.isEmpty(to) || !t.byEnd.isEmpty(to):
			t.followed = append(t.followed, followed{to: to, graph: f.graph(to), flows: t.plain.of(to), legs: t.byEnd.of(to)})
		}
		if !t.byEnd.isEmpty(nodes + to) {
			t.followed = append(t.followed, followed{to: to, graph: f.baselineTo(to).graph(to), legs: t.byEnd.of(nodes + to)})
		}
	}
	return t.followed
}

func (f *Forwarding) corridorsOfLegs(ends []NodeID) []*corridor {
	if len(ends) == 0 {
		return nil
	}
	t, corridors := &f.traffic, make([]*corridor, len(ends))
	_ = parallel.Do(context.Background(), len(ends), func() func(int) { // That context never ends.
		var demands []demand
		return func(i int) {
			demands = followed{legs: t.byEnd.of(ends[i])}.demands(demands, nil, t.legs)
			corridors[i] = f.topology.corridorTo(ends[i], demands)
		}
	})
	return corridors
}

// open returns the graph, which for a corridor is in some memory.
func (f *Forwarding) open(r followed, memory *graph) *graph {
	if r.corridor != nil {
		return r.corridor.open(memory, f.topology, r.to)
	}
	return r.graph
}

// demands picks, into some memory, the graph's own from the demands of all flows, and then from those of all legs.
func (r followed) demands(memory, flows, legs []demand) []demand {
	demands := reuse.Resized(memory, len(r.flows)+len(r.legs))
	for at, i := range r.flows {
		demands[at] = flows[i]
	}
	for at, i := range r.legs {
		demands[len(r.flows)+at] = legs[i]
	}
	return demands
}
