package twin

import (
	"cmp"
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
)

// legPaths holds the widest paths of some numbered legs. Each leg's shares sum to 1.
type legPaths struct {
	pathList
	// bounds says which spans are a leg's.
	bounds [][2]int32
	// cursors is addWay's place in each leg.
	cursors []legCursor
}

type legCursor struct {
	span int32
	left float64
}

func (l *legPaths) reset(legs int) {
	l.spans, l.links, l.bounds = l.spans[:0], l.links[:0], reuse.Resized(l.bounds, legs)
}

// addLeg takes a leg's paths from the tails that were last grown.
func (p *PathSet) addLeg(leg int32, from NodeID) {
	first := len(p.ofLegs.spans)
	p.addTails(&p.ofLegs.pathList, leg, from, 1)
	p.ofLegs.bounds[leg] = [2]int32{int32(first), int32(len(p.ofLegs.spans))}
}

// addWays lists the paths of some ways whose legs are numbered from firstLeg, and returns the next number.
func (p *PathSet) addWays(flow int, ways []Way, firstLeg int) int {
	for _, way := range ways {
		if reach := way.reach(); reach > 0 {
			p.addWay(flow, way.Link, p.ofLegs.bounds[firstLeg:][:len(way.Legs)], way.Share*reach)
		}
		firstLeg += len(way.Legs)
	}
	return firstLeg
}

// addWay joins its legs' paths. It pairs them off in order, not each with each, which
// keeps every link's share with a number of paths that is their sum and not their product.
func (p *PathSet) addWay(flow int, first LinkID, legs [][2]int32, share float64) {
	const rounding = 1e-9
	known := &p.ofLegs
	known.cursors = known.cursors[:0]
	for _, bounds := range legs {
		known.cursors = append(known.cursors, legCursor{bounds[0], known.spans[bounds[0]].share})
	}
	for ended := false; !ended; {
		part := slices.MinFunc(known.cursors, func(a, b legCursor) int { return cmp.Compare(a.left, b.left) }).left
		start := len(p.links)
		if first != NoLink {
			p.links = append(p.links, first)
		}
		for i, bounds := range legs {
			at := &known.cursors[i]
			path := known.spans[at.span]
			p.links = append(p.links, known.links[path.start:path.end]...)
			at.left -= part
			switch {
			case at.left > rounding*part:
			case at.span == bounds[1]-1:
				ended = true
			default:
				*at = legCursor{at.span + 1, known.spans[at.span+1].share}
			}
		}
		p.spans = append(p.spans, span{int32(flow), int32(start), int32(len(p.links)), share * part})
	}
}

// WidestPaths returns the paths that some ways take, widest first: up to about limit for each way.
func (f *Forwarding) WidestPaths(ways []Way, limit int) []Path {
	set := PathSet{tieKeys: make([]uint64, len(f.snapshot.Links))}
	var legs []Leg
	for _, way := range ways {
		legs = append(legs, way.Legs...)
	}
	set.ofLegs.reset(len(legs))
	var walker walker
	for i, leg := range legs {
		g := leg.Tables.graph(leg.To)
		set.growTails(g, walker.downstream(g, []demand{{from: leg.From}}), limit)
		set.addLeg(int32(i), leg.From)
	}
	set.addWays(0, ways, 0)
	var paths []Path
	for i := range set.Len() {
		_, path := set.At(i)
		same := slices.IndexFunc(paths, func(other Path) bool { return slices.Equal(other.Links, path.Links) })
		if same >= 0 {
			paths[same].Share += path.Share
		} else {
			paths = append(paths, path)
		}
	}
	slices.SortStableFunc(paths, func(a, b Path) int { return cmp.Compare(b.Share, a.Share) })
	return paths
}
