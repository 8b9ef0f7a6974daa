package policy

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// tally sums shares of traffic by link. It is used again for each change, so it clears only what it touched.
type tally struct {
	snapshot *twin.Snapshot
	// shares is by link, and links lists those that may have one, some of them twice.
	shares []float64
	links  []twin.LinkID
	// reaching and seen are by node, and order lists those seen, each after its next hops.
	reaching []float64
	seen     []bool
	order    []twin.NodeID
}

func newTally(s *twin.Snapshot) *tally {
	return &tally{snapshot: s, shares: make([]float64, len(s.Links)), reaching: make([]float64, len(s.Nodes)), seen: make([]bool, len(s.Nodes))}
}

// add adds how a node's traffic to a destination divides over the links.
func (t *tally) add(f *twin.Forwarding, from, to twin.NodeID, sign float64) {
	t.order = t.order[:0]
	t.descend(f, from, to)
	t.reaching[from] = sign
	for _, node := range slices.Backward(t.order) {
		hops := f.NextHops(node, to)
		for _, hop := range hops {
			share := t.reaching[node] * float64(hop.Weight) / float64(twin.TotalWeight(hops))
			t.shares[hop.Link], t.links = t.shares[hop.Link]+share, append(t.links, hop.Link)
			t.reaching[t.snapshot.Links[hop.Link].To] += share
		}
		t.seen[node] = false
	}
}

func (t *tally) descend(f *twin.Forwarding, node, to twin.NodeID) {
	if t.seen[node] {
		return
	}
	t.seen[node], t.reaching[node] = true, 0
	for _, hop := range f.NextHops(node, to) {
		t.descend(f, t.snapshot.Links[hop.Link].To, to)
	}
	t.order = append(t.order, node)
}

// take visits the links that have a share, and empties the tally.
func (t *tally) take(visit func(l twin.LinkID, share float64)) {
	for _, l := range t.links {
		if share := t.shares[l]; share != 0 {
			t.shares[l] = 0
			visit(l, share)
		}
	}
	t.links = t.links[:0]
}
