// Package variation follows how much each flow's rate moves from one snapshot to the next.
package variation

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// Tracker remembers recent rates. Its zero value has seen none.
type Tracker struct {
	flows map[key]history
}

// key is by name, since positions mean nothing across snapshots.
type key struct{ from, to, class string }

type history struct {
	rate twin.BitsPerSecond
	// step is a fading mean of the size of the rate's steps.
	step  float64
	steps int
}

const (
	// memory is about how many steps the mean covers.
	memory = 12
	// maxSurprise bounds one step against the mean, so that a real surge is not then taken for noise.
	maxSurprise = 3
)

// Observe returns the snapshot with each flow's RateDeviation filled in.
func (t *Tracker) Observe(s *twin.Snapshot) *twin.Snapshot {
	keyOf := func(f *twin.Flow) key { return key{s.Nodes[f.From].Name, s.Nodes[f.To].Name, s.Classes[f.Class].Name} }
	now := make(map[key]history, len(s.Flows))
	for i := range s.Flows {
		k := keyOf(&s.Flows[i])
		now[k] = history{rate: now[k].rate + s.Flows[i].Rate}
	}
	for k, h := range now {
		if old, known := t.flows[k]; known {
			now[k] = old.next(h.rate)
		}
	}
	t.flows = now

	observed := *s
	observed.Flows = slices.Clone(s.Flows)
	for i := range observed.Flows {
		flow := &observed.Flows[i]
		if h := now[keyOf(flow)]; h.rate > 0 {
			// For white noise, the mean step is 2/√π standard deviations.
			flow.RateDeviation = twin.BitsPerSecond(h.step*math.Sqrt(math.Pi)/2) * flow.Rate / h.rate
		}
	}
	return &observed
}

func (h history) next(rate twin.BitsPerSecond) history {
	step := min(math.Abs(float64(rate-h.rate)), maxSurprise*h.step+0.05*float64(max(rate, h.rate)))
	h.steps = min(h.steps+1, memory)
	h.step += (step - h.step) / float64(h.steps)
	h.rate = rate
	return h
}
