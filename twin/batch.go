package twin

import (
	"context"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/internal/base/reuse"
)

// Batch is the traffic that follows one graph to one node. A sum over all of its paths takes one pass over Order.
type Batch struct {
	To      NodeID
	Sources []Source
	// Order has at least the nodes that the traffic passes, each after its next hops.
	Order []NodeID

	graph   *graph
	opened  graph
	walker  walker
	demands []demand
}

// Source is where a flow, or one leg of its detour, joins a batch.
type Source struct {
	From  NodeID
	Class ClassID
	// Flow is a position in Snapshot.Flows.
	Flow int32
	// Leg counts the legs in the order of EachDetoured. It is -1 for a flow with no detour.
	Leg int32
}

// NextHops is Forwarding's, from a node of Order.
func (b *Batch) NextHops(node NodeID) []NextHop { return b.graph.nextHops(node) }

// Reach is Forwarding's, from a node of Order.
func (b *Batch) Reach(node NodeID) float64 { return b.graph.reach(node) }

// Head returns the node that a link leads to.
func (b *Batch) Head(link LinkID) NodeID { return b.graph.topology.head[link] }

// EachBatch visits, on all cores, the batches of all the flows that are not pinned. Each goroutine makes a visitor, which
// may keep memory between batches. A batch is valid only during its visit. Like Load, it uses f's working memory.
func (f *Forwarding) EachBatch(newVisitor func() func(*Batch)) {
	f.listLegs()
	t, routes := &f.traffic, f.listGraphs()
	_ = parallel.Do(context.Background(), len(routes), func() func(int) { // That context never ends.
		b, visit := new(Batch), newVisitor()
		return func(i int) {
			r := routes[i]
			b.demands = r.demands(b.demands, t.demands, t.legs)
			b.To, b.graph = r.to, f.open(r, &b.opened)
			b.Order = b.walker.downstream(b.graph, b.demands)
			b.Sources = reuse.Resized(b.Sources, len(b.demands))
			for at, flow := range r.flows {
				b.Sources[at] = Source{b.demands[at].from, b.demands[at].class, flow, -1}
			}
			for at, leg := range r.legs {
				b.Sources[len(r.flows)+at] = Source{t.legs[leg].from, t.legs[leg].class, t.legFlows[leg], leg}
			}
			visit(b)
		}
	})
}

// EachDetoured visits the flows that detours catch, in order, with their ways. Those are valid only during the visit.
// Like Load, it uses f's working memory.
func (f *Forwarding) EachDetoured(visit func(flow int, ways []Way)) {
	t := f.gathered()
	for _, caught := range t.detoured {
		visit(int(caught.flow), t.ways.of(f, &f.snapshot.Detours[caught.detour]))
	}
}

// Pinned returns the positions of the flows that have paths of their own. Like Load, it uses f's working memory.
func (f *Forwarding) Pinned() []int32 { return f.gathered().pinned }

// Legs counts the legs of all the flows that detours catch. Like Load, it uses f's working memory.
func (f *Forwarding) Legs() int {
	f.listLegs()
	return len(f.traffic.legs)
}
