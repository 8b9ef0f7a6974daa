// Package queueing estimates delay and loss from queueing theory. The graph
// network takes its results as features and has to beat them; the policy uses
// them to carry a forecast from one step to the next.
package queueing

import (
	"math"

	"github.com/twinroute/twinroute/twin"
)

// Traffic is what arrives at one queue. Loads are shares of the link's capacity.
type Traffic struct {
	Load float64
	// Service is the time to send a packet of the mean size, in seconds.
	Service float64
	// SizeSCV is the squared coefficient of variation of packet size.
	SizeSCV float64
	// SteadyShare is the share of the load that is CBR, and SteadyGrain the mean load of one such flow.
	SteadyShare, SteadyGrain float64
	Bursts                   Bursts
	// Room is the buffer in mean packets, with the one being sent.
	Room float64
}

// Outcome is how the packets that a queue accepts fare, and the share that it does not.
type Outcome struct {
	// Wait leaves out transmission.
	Wait, WaitVariance float64
	Loss               float64
	// Share is how much of the link the queue gets when it is backlogged.
	Share float64
}

// leastShare keeps a starved queue's figures finite.
const leastShare = 1e-3

// LinkSolver estimates the queues of one link at a time. It holds scratch memory only.
type LinkSolver struct {
	loads, gapSCVs, served, accepted []float64
	steady                           []Outcome
}

// Solve fills in one Outcome for each of the link's queues. Bursts that outlast
// the queue's memory are averaged over, as a few steady loads; faster ones
// count as more variable gaps.
func (s *LinkSolver) Solve(link *twin.Link, traffic []Traffic, out []Outcome) {
	s.loads, s.gapSCVs, s.served, s.accepted, s.steady = s.loads[:0], s.gapSCVs[:0], s.served[:0], s.accepted[:0], s.steady[:0]
	var load, variance float64
	for i := range traffic {
		load += traffic[i].Load
		variance += traffic[i].Bursts.Variance
	}
	var slow Bursts
	for i := range traffic {
		t := &traffic[i]
		memory := t.Memory(load, variance)
		slow.add(t.Bursts.scaled(math.Sqrt(t.Bursts.SlowShare(memory))), 1)
		s.gapSCVs = append(s.gapSCVs, t.GapSCV(memory))
		s.loads, s.served, s.accepted, s.steady = append(s.loads, 0), append(s.served, 0), append(s.accepted, 0), append(s.steady, Outcome{})
		out[i] = Outcome{}
	}
	for _, level := range slow.levels() {
		if level.chance > 0 {
			s.addLevel(link, traffic, out, level, variance)
		}
	}
	for i := range out {
		// Until here Loss held the offered load, and the waits were sums.
		o, accepted := &out[i], s.accepted[i]
		o.Wait /= accepted
		o.WaitVariance = max(0, o.WaitVariance/accepted-o.Wait*o.Wait)
		o.Loss = max(0, 1-accepted/o.Loss)
	}
}

func (s *LinkSolver) addLevel(link *twin.Link, traffic []Traffic, out []Outcome, level level, variance float64) {
	const leastLoad = 1e-12
	for i := range traffic {
		s.loads[i] = traffic[i].Load
		if variance > 0 {
			s.loads[i] += level.offset * traffic[i].Bursts.Variance / variance
		}
		s.loads[i] = max(s.loads[i], leastLoad)
	}
	s.solveSteady(link, traffic)
	for i, o := range s.steady {
		offered := level.chance * s.loads[i]
		accepted := offered * (1 - o.Loss)
		s.accepted[i] += accepted
		out[i].Loss += offered
		out[i].Wait += accepted * o.Wait
		out[i].WaitVariance += accepted * (o.WaitVariance + o.Wait*o.Wait)
		out[i].Share += level.chance * o.Share
	}
}

// solveSteady treats each queue as a finite one of its own, served at its share
// of the link and held up by the others. With endless buffers and Poisson
// arrivals, this is Pollaczek-Khinchine for FIFO and Cobham for strict priority.
func (s *LinkSolver) solveSteady(link *twin.Link, traffic []Traffic) {
	strict := link.StrictQueues()
	var busy, residual float64
	left := 1.0
	for i := range traffic {
		if i < strict {
			s.served[i] = min(s.loads[i], left)
			left -= s.served[i]
		} else {
			s.served[i] = min(s.loads[i], s.fairShare(link, i, strict, left))
		}
		busy += s.served[i]
		residual += s.served[i] * traffic[i].residual()
	}
	left = 1
	backlogAbove := 0.0
	for i := range traffic {
		t := &traffic[i]
		share := left
		if i >= strict {
			share = s.fairShare(link, i, strict, left)
		}
		share = max(share, leastShare)
		heldUp := (max(0, residual-s.served[i]*t.residual()) + backlogAbove) / share
		s.steady[i] = t.alone(s.loads[i], s.gapSCVs[i], share, heldUp, busy-s.served[i])
		if i < strict {
			carried := s.loads[i] * (1 - s.steady[i].Loss)
			left -= carried
			backlogAbove += carried * s.steady[i].Wait
		}
	}
}

// fairShare is what weighted queue i gets of the capacity left if it is always
// backlogged: the root of c + Σ min(load_j, c·w_j/w_i) = left, by Newton's method.
func (s *LinkSolver) fairShare(link *twin.Link, i, strict int, left float64) float64 {
	share := 0.0
	for range len(s.loads) - strict {
		rest, claims := left, 1.0
		for j := strict; j < len(s.loads); j++ {
			if ratio := link.Queues[j].Weight / link.Queues[i].Weight; j == i {
				continue
			} else if s.loads[j] <= share*ratio {
				rest -= s.loads[j]
			} else {
				claims += ratio
			}
		}
		share = rest / claims
	}
	return share
}
