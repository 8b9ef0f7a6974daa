package predictor

import (
	"github.com/twinroute/twinroute/internal/analysis/queueing"
	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// feeders measures how each queue's traffic divides among the links that feed
// it. Packets that come in over one link were already sent one after another,
// so they queue far less among themselves than the formula assumes.
type feeders struct {
	// slot is each link's place among those that enter its far node, from 1. Slot 0 is local traffic.
	slot []int32
	// entering counts the slots of each node.
	entering []int32
	// first and end bound each queue's slots in cells.
	first, end []int32
	cells      []feeder
}

type feeder struct {
	// bits is the listed traffic, and then ofQueue and ofLink its share of the queue's and the link's load.
	bits            float64
	ofQueue, ofLink float32
	// spaced is how much of a packet's time on this link its feeder needed, at most all.
	spaced float32
	link   twin.LinkID
}

// maxSlots bounds the table at a hub. Links beyond it share slots.
const maxSlots = 256

func (f *feeders) of(queue int32) []feeder { return f.cells[f.first[queue]:f.end[queue]] }

func (f *feeders) measure(s *twin.Snapshot, links []twin.LinkID, paths *twin.PathSet, formula *queueing.Network) {
	f.slot, f.entering = reuse.Resized(f.slot, len(s.Links)), reuse.Zeroed(f.entering, len(s.Nodes))
	f.first, f.end = reuse.Resized(f.first, len(formula.Traffic)), reuse.Resized(f.end, len(formula.Traffic))
	for _, l := range links {
		f.slot[l] = 1 + f.entering[s.Links[l].To]%maxSlots
		f.entering[s.Links[l].To]++
	}
	cells := int32(0)
	for _, l := range links {
		for i := range s.Links[l].Queues {
			q := formula.First(l) + i
			f.first[q] = cells
			cells += 1 + min(f.entering[s.Links[l].From], maxSlots)
			f.end[q] = cells
		}
	}
	f.cells = reuse.Zeroed(f.cells, int(cells))
	f.sumPaths(s, paths, formula)
	for _, l := range links {
		f.share(formula, formula.First(l), len(s.Links[l].Queues), float64(s.Links[l].Capacity))
	}
}

func (f *feeders) sumPaths(s *twin.Snapshot, paths *twin.PathSet, formula *queueing.Network) {
	for p := range paths.Len() {
		i, path := paths.At(p)
		flow := &s.Flows[i]
		bits, slot := float64(flow.Rate)*path.Share, int32(0)
		var upstream twin.BitsPerSecond
		var last twin.LinkID
		for _, l := range path.Links {
			q, capacity := formula.Queue(l, flow.Class), s.Links[l].Capacity
			cell := &f.cells[f.first[q]+slot]
			if cell.bits == 0 && slot > 0 {
				cell.spaced = float32(min(1, capacity/upstream))
				f.cells[f.first[formula.First(l)]+slot].link = last
			}
			cell.bits += bits
			bits *= 1 - formula.Outcomes[q].Loss
			slot, upstream, last = f.slot[l], capacity, l
		}
	}
}

func (f *feeders) share(formula *queueing.Network, firstQueue, queues int, capacity float64) {
	load := 0.0
	for q := firstQueue; q < firstQueue+queues; q++ {
		load += formula.Traffic[q].Load
	}
	for slot := range f.of(int32(firstQueue)) {
		var ofLink, spaced float32
		for q := firstQueue; q < firstQueue+queues; q++ {
			if cell := &f.of(int32(q))[slot]; cell.bits > 0 && load > 0 {
				cell.ofQueue = float32(min(1, cell.bits/capacity/formula.Listed[q]))
				ofLink += cell.ofQueue * float32(formula.Traffic[q].Load/load)
				spaced = cell.spaced
			}
		}
		for q := firstQueue; q < firstQueue+queues; q++ {
			cell := &f.of(int32(q))[slot]
			cell.ofLink, cell.spaced = ofLink, max(cell.spaced, spaced)
		}
	}
}

// sameFeeder returns the chances that another packet of the queue, and of its
// link, came in over the same link as one of the queue's and was spaced by it.
func (f *feeders) sameFeeder(queue int32) (inQueue, inLink float32) {
	for _, cell := range f.of(queue) {
		inQueue += cell.ofQueue * cell.ofQueue * cell.spaced
		inLink += cell.ofQueue * cell.ofLink * cell.spaced
	}
	return inQueue, inLink
}
