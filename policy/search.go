package policy

import (
	"context"

	"github.com/twinroute/twinroute/internal/nn"
)

// actors choose actions for a state, one for each row.
type actors struct{ prices, queues func(nn.Matrix) []float32 }

// search is one run of the actors from a routing.
type search struct {
	*routing
	outlook *outlook
	tuner   *tuner
}

func newSearch(p *problem, predictor Predictor) *search {
	r := newRouting(p)
	o := newOutlook(p, predictor, r.mix())
	r.measure(o)
	return &search{r, o, newTuner(o)}
}

// runEpisode returns the best routing that the price actor passes through. The
// queue actor takes a step before each forecast, so routes are priced for the
// weights that they will have.
func (s *search) runEpisode(ctx context.Context, a actors) *mix {
	e := newEpisode(s.outlook, s.mix())
	best := e.mix.clone()
	bestCost := e.costOf(best.loads, peakSquarings)
	for e.step < episodeSteps && ctx.Err() == nil {
		if e.forecastDue() {
			if a.queues != nil && len(s.tuner.ports) > 0 {
				s.tuner.act(a.queues(s.tuner.observe(e.mix.loads)))
			}
			e.refresh(e.mix)
			bestCost = e.costOf(best.loads, peakSquarings)
		}
		e.act(a.prices(e.observe()))
		if cost := e.costOf(e.mix.loads, peakSquarings); cost < bestCost {
			bestCost = cost
			best.copyFrom(e.mix)
		}
	}
	return best
}

// reforecast brings the outlook and the cost up to the routing as it stands.
func (s *search) reforecast() {
	s.outlook.refresh(s.mix())
	s.measure(s.outlook)
}
