package predictor

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// allowForSpacing shortens the long waits of traffic that has queued for a link like this one already.
//
// In a tree of equal links, a link holds the backlog that its whole load would make if it came at random, less what
// each feeder has made of its own part (Morrison). The network learns that where waits are some packets long.
// Behind a full link, though, the formula would give half of a buffer of milliseconds, and the truth is a few packets.
func (e *encoder) allowForSpacing(s *twin.Snapshot) {
	for _, l := range e.encoded {
		first := e.formula.First(l)
		for i := range s.Links[l].Queues {
			q := first + i
			t, o := &e.formula.Traffic[q], &e.formula.Outcomes[q]
			hold := e.formula.HoldOf(q)
			spaced := e.spacedShare(s, l, t.Room) * (1 - hold.Full)
			// Small packets still wait behind large ones.
			left := e.links[l].service * (2 + 12*math.Sqrt(e.links[l].sizeSCV))
			factor := 1 - spaced + spaced*left/math.Hypot(left, o.Wait)
			o.Wait *= factor
			o.WaitVariance *= factor * factor
			o.Loss = max(0, o.Loss-spaced*hold.BurstLoss)
			e.spaced[q] = spaced
		}
	}
}

// precision is about how right the loads are after thinning by upstream loss.
const precision = 1e-3

func (e *encoder) feedersOf(l twin.LinkID) []feeder {
	return e.feeders.of(int32(e.formula.First(l)))[1:]
}

// leastSpareTo is the least spare capacity of a link, and of those before it that carry just the same traffic.
func (e *encoder) leastSpareTo(s *twin.Snapshot, l twin.LinkID) float64 {
	const nearlyAll, furthest = 0.98, 64
	least, bits := math.Inf(1), e.links[l].carried*float64(s.Links[l].Capacity)
	for range furthest {
		capacity := float64(s.Links[l].Capacity)
		if nearlyAll*e.links[l].carried*capacity > bits {
			break
		}
		least = min(least, capacity*max(0, 1-e.links[l].load))
		only := slices.IndexFunc(e.feedersOf(l), func(f feeder) bool { return f.ofLink > nearlyAll })
		if only < 0 {
			break
		}
		l = e.feedersOf(l)[only].link
	}
	return least
}

// spacedShare is how much of a link's backlog its feeders have taken off it.
func (e *encoder) spacedShare(s *twin.Snapshot, l twin.LinkID, room float64) (spaced float64) {
	capacity, load := float64(s.Links[l].Capacity), e.links[l].load
	leastSpare := capacity * max(1/room, 2*precision)
	for _, cell := range e.feedersOf(l) {
		if cell.ofLink == 0 {
			continue
		}
		up, upCapacity := &e.links[cell.link], float64(s.Links[cell.link].Capacity)
		// A sample of paths may credit a feeder with more than it carries.
		bits := min(float64(cell.ofLink)*load*capacity, up.carried*upCapacity)
		share, ofFeeder := bits/(load*capacity), bits/(up.carried*upCapacity+1e-300)
		spare := (capacity*max(0, 1-load) + leastSpare) / (e.leastSpareTo(s, cell.link) + leastSpare)
		spaced += share * ofFeeder * min(1, share*spare)
	}
	return min(1, spaced/(1-precision)) * math.Exp(-max(0, load-1-precision)*room)
}
