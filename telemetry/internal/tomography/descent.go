package tomography

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// descent lists the part of a forwarding graph that some nodes' traffic passes.
type descent struct {
	snapshot *twin.Snapshot
	// rank is by node: 0 if it has not been seen, and then its place in order from 1. Between uses all are 0.
	rank  []int32
	order []twin.NodeID
	hops  []hop
}

// from returns the hops, upstream first. They are valid until the next call.
func (d *descent) from(sources []twin.NodeID, to twin.NodeID, tables *twin.Forwarding) []hop {
	d.order, d.hops = d.order[:0], d.hops[:0]
	for _, source := range sources {
		d.visit(source, to, tables)
	}
	for _, node := range slices.Backward(d.order) {
		hops := tables.NextHops(node, to)
		total := float32(twin.TotalWeight(hops))
		for _, h := range hops {
			// A hop back closes a loop, where traffic is lost.
			if next := d.snapshot.Links[h.Link].To; d.rank[next] < d.rank[node] {
				d.hops = append(d.hops, hop{int32(node), int32(next), int32(h.Link), float32(h.Weight) / total})
			}
		}
	}
	for _, node := range d.order {
		d.rank[node] = 0
	}
	return d.hops
}

func (d *descent) visit(node, to twin.NodeID, tables *twin.Forwarding) {
	const open = -1
	if d.rank[node] != 0 {
		return
	}
	d.rank[node] = open
	for _, h := range tables.NextHops(node, to) {
		d.visit(d.snapshot.Links[h.Link].To, to, tables)
	}
	d.order = append(d.order, node)
	d.rank[node] = int32(len(d.order))
}
