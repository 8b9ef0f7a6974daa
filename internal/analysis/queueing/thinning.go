package queueing

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// negligible is a loss, or a change of load, that is not worth another round.
const negligible = 2e-4

// settleLoss finds the loads and the losses that follow from each other.
func (n *Network) settleLoss(s *twin.Snapshot, paths *twin.PathSet) {
	n.bias = reuse.Resized(n.bias, len(n.Traffic))
	for q := range n.bias {
		n.bias[q] = 1
	}
	if !n.loses() {
		return
	}
	n.thinUntilSettled(s, paths)
	if n.Whole != nil {
		n.measureBias(s, paths)
		n.thinUntilSettled(s, paths)
	}
}

func (n *Network) loses() bool {
	return slices.ContainsFunc(n.Outcomes, func(o Outcome) bool { return o.Loss > negligible })
}

func (n *Network) thinUntilSettled(s *twin.Snapshot, paths *twin.PathSet) {
	const rounds = 12
	for range rounds {
		if !n.loses() || !n.thin(s, paths) {
			break
		}
	}
}

// sumSurviving leaves in listedBits what the listed paths bring to each queue, under the present losses.
func (n *Network) sumSurviving(s *twin.Snapshot, paths *twin.PathSet) {
	clear(n.listedBits)
	for p := range paths.Len() {
		i, path := paths.At(p)
		flow := &s.Flows[i]
		bits := float64(flow.Rate) * path.Share
		for _, link := range path.Links {
			q := n.Queue(link, flow.Class)
			n.listedBits[q] += bits
			bits *= 1 - n.Outcomes[q].Loss
		}
	}
}

// measureBias sets the sample beside all the traffic, under the same losses.
func (n *Network) measureBias(s *twin.Snapshot, paths *twin.PathSet) {
	n.through = reuse.Resized(n.through, len(n.queueOf))
	for i, q := range n.queueOf {
		n.through[i] = 1 - n.Outcomes[q].Loss
	}
	n.Whole.LoadWithLoss(&n.arriving, n.through)
	n.sumSurviving(s, paths)
	clear(n.bias)
	for _, l := range n.Links {
		for class, rate := range n.arriving.Classes(l) {
			if q := n.Queue(l, twin.ClassID(class)); n.Offered[q] > 0 {
				n.bias[q] += float64(rate/s.Links[l].Capacity) / n.Offered[q]
			}
		}
	}
	for q, bits := range n.listedBits {
		if bits > 0 {
			n.bias[q] *= n.sums[q].bits / bits
		}
	}
}

// thin takes the loss upstream off each queue's arrivals, solves the links
// that this alters, and reports whether there were any.
func (n *Network) thin(s *twin.Snapshot, paths *twin.PathSet) bool {
	n.sumSurviving(s, paths)
	altered := false
	for _, l := range n.Links {
		moved, capacity := false, float64(s.Links[l].Capacity)
		for q, end := n.queuesOf(s, l); q < end; q++ {
			surviving := n.bias[q]
			if n.sums[q].bits > 0 {
				// Going only part of the way keeps long, overloaded paths from swinging between too much and too little.
				const stride = 0.75
				n.Listed[q] += stride * (n.listedBits[q]/capacity - n.Listed[q])
				surviving *= n.Listed[q] / (n.sums[q].bits / capacity)
			}
			surviving = min(surviving, 1)
			if n.offered[q].Load*surviving == n.Traffic[q].Load {
				continue
			}
			t := n.offered[q]
			t.thin(surviving)
			moved = moved || math.Abs(t.Load-n.Traffic[q].Load) > negligible
			n.Traffic[q] = t
		}
		if moved {
			n.solveLink(s, l)
			altered = true
		}
	}
	return altered
}
