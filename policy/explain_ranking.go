package policy

import (
	"slices"
	"sync"

	"github.com/twinroute/twinroute/twin"
)

// ranked is a flow with how much it gains, or loses.
type ranked struct {
	score float64
	flow  int32
}

func (r ranked) beats(other ranked) bool {
	return r.score > other.score || r.score == other.score && r.flow < other.flow
}

// ranking is the few flows that a change names as gaining, or as losing, best first. An empty place has no score.
type ranking [3]ranked

// offer reports whether a flow is new to the ranking and earns a place.
func (r *ranking) offer(entry ranked) bool {
	place := len(r) - 1
	if entry.score <= 0 || !entry.beats(r[place]) || slices.Contains(r[:], entry) {
		return false
	}
	for ; place > 0 && entry.beats(r[place-1]); place-- {
		r[place] = r[place-1]
	}
	r[place] = entry
	return true
}

func (r *ranking) merge(other *ranking) {
	for _, entry := range other {
		if !entry.beats(r[len(r)-1]) {
			return
		}
		r.offer(entry)
	}
}

// ranker is one goroutine's memory for ranking the flows of batches. onLink may be nil.
type ranker struct {
	atNode, onLink []ranking
	touched        []twin.NodeID
}

// rank hands each node's best flows on to its next hops, so its time grows with the nodes and not with the paths.
func (r *ranker) rank(b *twin.Batch, score func(twin.Source) float64) {
	for _, node := range r.touched {
		r.atNode[node] = ranking{}
	}
	r.touched = append(r.touched[:0], b.Order...)
	for _, source := range b.Sources {
		r.atNode[source.From].offer(ranked{score(source), source.Flow})
	}
	for _, node := range slices.Backward(b.Order) {
		here := &r.atNode[node]
		if here[0].score == 0 || b.Reach(node) == 0 {
			continue
		}
		for _, hop := range b.NextHops(node) {
			r.atNode[b.Head(hop.Link)].merge(here)
			if r.onLink != nil {
				r.onLink[hop.Link].merge(here)
			}
		}
	}
}

// rankByLink returns, for each link, the flows on it that gain most, or with a sign of -1 lose most.
func (e *explainer) rankByLink(f *twin.Forwarding, sign float64) []ranking {
	s, rankings := e.snapshot, make([]ranking, len(e.snapshot.Links))
	var rankers []*ranker
	var joining sync.Mutex
	f.EachBatch(func() func(*twin.Batch) {
		r := &ranker{atNode: make([]ranking, len(s.Nodes)), onLink: make([]ranking, len(s.Links))}
		joining.Lock()
		defer joining.Unlock()
		rankers = append(rankers, r)
		return func(b *twin.Batch) {
			r.rank(b, func(source twin.Source) float64 { return sign * e.benefits[source.Flow] })
		}
	})
	for _, r := range rankers {
		for l := range rankings {
			rankings[l].merge(&r.onLink[l])
		}
	}
	f.EachDetoured(func(flow int, ways []twin.Way) {
		for _, way := range ways {
			if way.Link != twin.NoLink {
				rankings[way.Link].offer(ranked{sign * e.benefits[flow], int32(flow)})
			}
		}
	})
	for _, flow := range f.Pinned() {
		for _, path := range s.Flows[flow].Paths {
			for _, l := range path.Links {
				if path.Share > 0 {
					rankings[l].offer(ranked{sign * e.benefits[flow], flow})
				}
			}
		}
	}
	return rankings
}
