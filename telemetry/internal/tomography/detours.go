package tomography

import (
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// detoured is a cell that a detour catches. It has a graph of its own, because its traffic
// parts from the transit traffic at its source, and may pass a node twice.
type detoured struct {
	Pair
	cell int
	// hops are upstream first. They join places, of which the first is the source and the second the destination.
	hops   []hop
	places int32
}

const (
	source, destination = 0, 1
	// noLink marks a hop that only hands traffic from one place to another.
	noLink = -1
)

func (r *routing) addDetours(down *descent) {
	for i := range r.snapshot.Detours {
		detour := &r.snapshot.Detours[i]
		var graph detoured
		for class := range twin.ClassID(r.classes) {
			flow := twin.Flow{From: detour.Node, To: detour.To, Class: class}
			cell, found := r.find(pairOf(&flow))
			if !found || r.forwarding.DetourOf(&flow) != detour {
				continue
			}
			if graph.places == 0 {
				graph = graphOf(r.forwarding.DetourWays(detour), down)
			}
			graph.Pair, graph.cell = pairOf(&flow), cell
			r.detoured = append(r.detoured, graph)
		}
	}
}

func graphOf(ways []twin.Way, down *descent) detoured {
	d := detoured{places: destination + 1}
	for _, way := range ways {
		at := d.newPlace()
		d.hops = append(d.hops, hop{source, at, int32(way.Link), float32(way.Share)})
		for _, leg := range way.Legs {
			at = d.addLeg(down, leg, at)
		}
		d.hops = append(d.hops, hop{at, destination, noLink, 1})
	}
	return d
}

func (d *detoured) newPlace() int32 {
	d.places++
	return d.places - 1
}

// addLeg returns the place where the leg ends.
func (d *detoured) addLeg(down *descent, leg twin.Leg, start int32) int32 {
	places := map[twin.NodeID]int32{leg.From: start}
	placeOf := func(node twin.NodeID) int32 {
		if _, known := places[node]; !known {
			places[node] = d.newPlace()
		}
		return places[node]
	}
	for _, h := range down.from([]twin.NodeID{leg.From}, leg.To, leg.Tables) {
		d.hops = append(d.hops, hop{placeOf(twin.NodeID(h.from)), placeOf(twin.NodeID(h.next)), h.link, h.share})
	}
	return placeOf(leg.To)
}

// forwardDetoured takes the detoured cells out of what is still to be carried, and adds them to a tally.
func (r *routing) forwardDetoured(tally []float64) {
	var carried []float64
	for _, d := range r.detoured {
		carried = reuse.Zeroed(carried, int(d.places))
		carried[source], r.carried[d.cell] = r.carried[d.cell], 0
		for _, h := range d.hops {
			rate := carried[h.from] * float64(h.share)
			if h.link != noLink {
				at := r.onLink(int(h.link), int(d.Class))
				tally[at] += rate
				rate *= r.survival[at]
			}
			carried[h.next] += rate
		}
		tally[r.leaving(int(d.To))] += carried[destination]
	}
}

// backwardDetoured is forwardDetoured's transpose.
func (r *routing) backwardDetoured(cells, prices []float64) {
	var ahead []float64
	for _, d := range r.detoured {
		ahead = reuse.Zeroed(ahead, int(d.places))
		ahead[destination] = prices[r.leaving(int(d.To))]
		for _, h := range slices.Backward(d.hops) {
			price := ahead[h.next]
			if h.link != noLink {
				at := r.onLink(int(h.link), int(d.Class))
				price = prices[at] + r.survival[at]*price
			}
			ahead[h.from] += float64(h.share) * price
		}
		cells[d.cell] = ahead[source]
	}
}
