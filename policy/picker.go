package policy

import (
	"math"
	"math/rand/v2"

	"github.com/twinroute/twinroute/twin"
)

const (
	// sampleHops is about how many hops a forecast within an episode looks at, plus some for each link.
	sampleHops, sampleHopsOfLink = 4000, 2
	// maxWalks is the most paths that are drawn for one flow.
	maxWalks = 4
)

// picker picks the flows whose paths a forecast looks at.
type picker struct {
	// affordable is the number of paths for each flow, and may be under 1.
	affordable, phase float64
	random            *rand.Rand
}

// newPicker starts a sample, with its share of the flows that cannot be steered.
func newPicker(p *problem, paths *twin.PathSet, loads []float64, steeredFlows int) *picker {
	hops := float64(p.fixedPaths.Len()+steeredFlows) * max(1, sum(loads)/sum(p.classRate))
	pick := &picker{affordable: float64(sampleHops+sampleHopsOfLink*len(p.live)) / hops, random: rand.New(rand.NewPCG(1, 1))}
	paths.Reset()
	for i := range p.fixedPaths.Len() {
		if pick.next() {
			paths.Add(p.fixedPaths.At(i))
		}
	}
	return pick
}

// next says whether to take one more flow. Stepping by the golden ratio picks flows evenly, whatever their order.
func (p *picker) next() bool {
	_, p.phase = math.Modf(p.phase + math.Phi)
	return p.phase < p.affordable
}

func (p *picker) walks() int { return int(min(max(p.affordable, 1), maxWalks)) }
