package policy

import "github.com/twinroute/twinroute/twin"

// episode is a walk whose steps route all traffic on the cheapest paths, hop by hop.
type episode struct {
	pricer
	mix   *mix
	mover *mover
}

func newEpisode(o *outlook, start *mix) *episode {
	return &episode{pricer: newPricer(o, 0, episodeSteps), mix: start, mover: newMover(o.problem)}
}

func (e *episode) linkLoads() []float64 { return e.mix.loads }

func (e *episode) peak() float64 { return e.peakOf(e.mix.loads) }

func (e *episode) sample(paths *twin.PathSet) { e.mix.sample(paths) }

func (e *episode) move(prices []float64, share float64) []float64 {
	e.mover.move(e.mix, prices, share)
	return e.mover.target
}
