package simulated

import (
	"math"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/base/minheap"
	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

// Handovers is what the starts and ends of links in one step did to the traffic, by the routes that were in force.
type Handovers struct {
	// Ended counts the links that ended, and Caught sums what they were carrying then.
	Ended  int
	Caught twin.BitsPerSecond
	// Looping is the most traffic that our routes and detours sent round in circles, or to a dead end, in any topology on the way.
	Looping twin.BitsPerSecond
}

// handover is the links that start and end at one time.
type handover struct{ started, ended []twin.LinkID }

// handoversUntil lists those to come, in order. A link that has failed stays down.
func (l *Lab) handoversUntil(until time.Time) (all []handover) {
	links, down := l.network.Links, make(map[twin.LinkID]bool)
	times := l.network.Handovers(l.now, until)
	var moving []twin.LinkID
	for id := range twin.LinkID(len(links)) {
		link := &links[id]
		moves := func(t time.Time) bool { return link.ExistsAt(t) == link.Down }
		if len(link.Windows) > 0 && !l.failed[id] && !l.muted[id] && slices.ContainsFunc(times, moves) {
			moving, down[id] = append(moving, id), link.Down
		}
	}
	for _, t := range times {
		var h handover
		for _, id := range moving {
			switch exists := links[id].ExistsAt(t); {
			case exists && down[id]:
				h.started, down[id] = append(h.started, id), false
			case !exists && !down[id]:
				h.ended, down[id] = append(h.ended, id), true
			}
		}
		all = append(all, h)
	}
	return all
}

// undergo takes a network's traffic through each handover.
func undergo(s *twin.Snapshot, handovers []handover) (result Handovers) {
	for _, h := range handovers {
		result.Ended += len(h.ended)
		if len(s.Flows) == 0 {
			continue
		}
		loads := s.Loads()
		for _, id := range h.ended {
			result.Caught += loads.Link(id)
		}
		s = s.WithLinkDown(h.ended...)
		for _, id := range h.started {
			s.Links[id].Down, s.Links[id].Silent = false, false
		}
		if len(s.Routes)+len(s.Detours) > 0 {
			result.Looping = max(result.Looping, s.Loads().Unrouted-s.WithoutSteering().Loads().Unrouted)
		}
	}
	return result
}

// atRisk returns a network with only the flows that some handovers might catch. Routing all of a constellation's traffic
// anew at each would take longer than the step. A flow is out of danger if each of its legs is shorter now than any way
// over a link that ends, even with all the links to come. Its present way then lasts, and the IGP finds none better over those.
func atRisk(s *twin.Snapshot, handovers []handover) *twin.Snapshot {
	if len(s.Routes)+len(s.Baseline) > 0 {
		return s
	}
	d := newDanger(s, handovers)
	risky := make([]bool, len(s.Flows))
	const batch = 256
	parallel.Each((len(s.Flows)+batch-1)/batch, func(b int) {
		for i := b * batch; i < min((b+1)*batch, len(s.Flows)); i++ {
			risky[i] = d.threatens(&s.Flows[i])
		}
	})
	few := *s
	few.Flows = nil
	for i := range s.Flows {
		if risky[i] {
			few.Flows = append(few.Flows, s.Flows[i])
		}
	}
	return &few
}

// danger knows the shortest ways over the links that end.
type danger struct {
	*twin.Snapshot
	forwarding *twin.Forwarding
	moves      map[twin.LinkID]bool
	// through has each node's distance to the far end of each such link, by way of it. beyond has those from there to each node.
	through, beyond [][]float64
}

// arc is a link as one of its ends sees it.
type arc struct {
	far    twin.NodeID
	metric uint32
}

func newDanger(s *twin.Snapshot, handovers []handover) *danger {
	d := &danger{Snapshot: s, forwarding: s.Forwarding(), moves: make(map[twin.LinkID]bool)}
	var ending []twin.LinkID
	for _, h := range handovers {
		ending = append(ending, h.ended...)
		for _, id := range slices.Concat(h.started, h.ended) {
			d.moves[id] = true
		}
	}
	out, in := make([][]arc, len(s.Nodes)), make([][]arc, len(s.Nodes))
	for id := range twin.LinkID(len(s.Links)) {
		if link := &s.Links[id]; !link.Down || d.moves[id] {
			out[link.From] = append(out[link.From], arc{link.To, link.Metric})
			in[link.To] = append(in[link.To], arc{link.From, link.Metric})
		}
	}
	for range s.Nodes {
		d.through, d.beyond = append(d.through, make([]float64, len(ending))), append(d.beyond, make([]float64, len(ending)))
	}
	parallel.Each(len(ending), func(i int) {
		link := &s.Links[ending[i]]
		for node, distance := range distances(in, link.From) {
			d.through[node][i] = distance + float64(link.Metric)
		}
		for node, distance := range distances(out, link.To) {
			d.beyond[node][i] = distance
		}
	})
	return d
}

// distances is Dijkstra's algorithm.
func distances(arcs [][]arc, start twin.NodeID) []float64 {
	distance := slices.Repeat([]float64{math.Inf(1)}, len(arcs))
	var frontier minheap.Heap
	distance[start] = 0
	for frontier.Push(0, int32(start)); frontier.Len() > 0; {
		reached, node := frontier.Pop()
		for i := 0; reached == distance[node] && i < len(arcs[node]); i++ {
			if a := arcs[node][i]; reached+float64(a.metric) < distance[a.far] {
				distance[a.far] = reached + float64(a.metric)
				frontier.Push(distance[a.far], int32(a.far))
			}
		}
	}
	return distance
}

func (d *danger) threatens(flow *twin.Flow) bool {
	if len(flow.Paths) > 0 {
		return true
	}
	if detour := d.forwarding.DetourOf(flow); detour != nil {
		for _, path := range detour.Paths {
			// A path that is dead for want of a route may come to life.
			_, alive := d.forwarding.WayOf(detour, path)
			if d.moves[path.Link] || !alive && (path.Link == noLink || !d.Links[path.Link].Down) {
				return true
			}
		}
	}
	for _, way := range d.forwarding.Ways(flow) {
		if slices.ContainsFunc(way.Legs, d.threatensLeg) {
			return true
		}
	}
	return false
}

func (d *danger) threatensLeg(leg twin.Leg) bool {
	length := 0.0
	for node := leg.From; node != leg.To; {
		hops := d.forwarding.NextHops(node, leg.To)
		if len(hops) == 0 {
			return true
		}
		link := &d.Links[hops[0].Link]
		length, node = length+float64(link.Metric), link.To
	}
	beyond := d.beyond[leg.To]
	for i, through := range d.through[leg.From] {
		if through+beyond[i] <= length {
			return true
		}
	}
	return false
}
