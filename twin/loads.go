package twin

import (
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
)

// Loads is the traffic offered to each link, by class, with no loss taken off upstream.
type Loads struct {
	// Unrouted is the traffic that never reaches its destination.
	Unrouted BitsPerSecond

	classes int
	rates   []BitsPerSecond
}

// Reset empties the loads and shapes them for a snapshot.
func (l *Loads) Reset(s *Snapshot) {
	l.Unrouted = 0
	l.classes = len(s.Classes)
	l.rates = reuse.Zeroed(l.rates, len(s.Links)*l.classes)
}

// Classes returns a link's load for each class. Writing to it changes the loads.
func (l *Loads) Classes(link LinkID) []BitsPerSecond {
	return l.rates[int(link)*l.classes:][:l.classes]
}

// Link returns a link's whole load.
func (l *Loads) Link(link LinkID) BitsPerSecond {
	var sum BitsPerSecond
	for _, rate := range l.Classes(link) {
		sum += rate
	}
	return sum
}

// Peak returns the highest utilisation and the link that has it, which is -1 if there are no links.
func (l *Loads) Peak(s *Snapshot) (float64, LinkID) {
	peak, busiest := 0.0, LinkID(-1)
	for link := range LinkID(len(s.Links)) {
		if u := float64(l.Link(link) / s.Links[link].Capacity); u > peak || busiest < 0 {
			peak, busiest = u, link
		}
	}
	return peak, busiest
}

// Loads returns the snapshot's loads.
func (s *Snapshot) Loads() *Loads {
	loads := new(Loads)
	s.Forwarding().Load(loads)
	return loads
}

// Load works out the exact loads from the forwarding graphs, the detours and the pinned paths.
func (f *Forwarding) Load(into *Loads) {
	into.Reset(f.snapshot)
	f.traffic.hasFlows = false
	f.listLegs()
	for _, first := range f.traffic.firstLinks {
		into.Classes(first.link)[first.class] += first.rate
	}
	f.loadGraphs(into, f.traffic.legs, nil)
	f.loadPinned(into, nil)
}

// passing is the share of its traffic that gets through, by link and class. If it is nil, all does.
type passing []float64

func (p passing) of(rate float64, linkAndClass int) float64 {
	if p == nil {
		return rate
	}
	return rate * p[linkAndClass]
}

func (f *Forwarding) loadGraphs(into *Loads, legs []demand, passing passing) {
	t := &f.traffic
	f.carried = reuse.Zeroed(f.carried, len(f.graphs)*into.classes)
	for _, r := range f.listGraphs() {
		t.batch = r.demands(t.batch, t.demands, legs)
		f.loadGraph(into, f.open(r, &f.opened), t.batch, passing)
	}
}

func (f *Forwarding) loadPinned(into *Loads, passing passing) {
	s := f.snapshot
	for _, i := range f.traffic.pinned {
		flow := &s.Flows[i]
		for _, path := range flow.Paths {
			rate := float64(flow.Rate) * path.Share
			links := path.Links
			if broken := s.firstDown(links); broken >= 0 {
				into.Unrouted += BitsPerSecond(rate)
				links = links[:broken]
			}
			for _, link := range links {
				into.Classes(link)[flow.Class] += BitsPerSecond(rate)
				rate = passing.of(rate, int(link)*into.classes+int(flow.Class))
			}
		}
	}
}

func (s *Snapshot) firstDown(links []LinkID) int {
	return slices.IndexFunc(links, func(l LinkID) bool { return s.Links[l].Down })
}

func (f *Forwarding) loadGraph(into *Loads, g *graph, demands []demand, passing passing) {
	classes, carried, head := into.classes, f.carried, g.topology.head
	for _, d := range demands {
		carried[int(d.from)*classes+int(d.class)] += d.rate
		if reach := g.reach(d.from); reach < 1 {
			into.Unrouted += BitsPerSecond(d.rate * (1 - reach))
		}
	}
	order := f.walker.downstream(g, demands)
	for class := range classes {
		for _, node := range slices.Backward(order) {
			rate := carried[int(node)*classes+class]
			if rate == 0 || g.loops(node) {
				continue
			}
			if link := int(g.choice[node]); link >= 0 {
				into.rates[link*classes+class] += BitsPerSecond(rate)
				carried[int(head[link])*classes+class] += passing.of(rate, link*classes+class)
				continue
			}
			hops := g.nextHops(node)
			total := float64(TotalWeight(hops))
			for _, hop := range hops {
				part := rate * (float64(hop.Weight) / total)
				into.rates[int(hop.Link)*classes+class] += BitsPerSecond(part)
				carried[int(head[hop.Link])*classes+class] += passing.of(part, int(hop.Link)*classes+class)
			}
		}
		for _, node := range order {
			carried[int(node)*classes+class] = 0
		}
	}
}
