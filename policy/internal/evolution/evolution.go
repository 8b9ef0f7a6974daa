// Package evolution is policy search by evolution strategies (Salimans, Ho, Chen, Sidor and Sutskever, 2017). It plays
// each episode twice, with the parameters nudged both ways, and moves them towards whichever did better. It needs only
// the return of a whole episode, so it learns what pays off many steps later.
package evolution

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/twinroute/twinroute/internal/ml/nn"
)

// Settings are a search's hyperparameters.
type Settings struct {
	// Noise is the deviation of each parameter's nudge.
	Noise float64
	// Trials is how many come before each update.
	Trials int
	Rate   float64
	// Slight is a usual difference between two returns. Much larger ones count by their logarithm.
	Slight float64
}

// Search improves some parameters.
type Search struct {
	settings Settings
	solver   *nn.Solver
	// slow follows params, and is the steadier of the two.
	params, slow           []float32
	nudge, tried, gradient []float32
	trials                 int
}

// New starts from some parameters, which it copies.
func New(params []float32, settings Settings) *Search {
	s := &Search{
		settings: settings, params: slices.Clone(params), slow: slices.Clone(params),
		nudge: make([]float32, len(params)), tried: make([]float32, len(params)), gradient: make([]float32, len(params)),
	}
	s.solver = nn.NewSolver(s.params)
	return s
}

// Params returns all the search's parameters, in place, for a checkpoint to store or restore.
func (s *Search) Params() [][]float32 { return [][]float32{s.params, s.slow} }

// Learned returns a copy of the running mean of the parameters.
func (s *Search) Learned() []float32 { return slices.Clone(s.slow) }

// Try has one episode played twice, and learns from the two returns. The pace scales the learning rate.
func (s *Search) Try(random *rand.Rand, pace float64, play func(params []float32) float64) error {
	for i := range s.nudge {
		s.nudge[i] = float32(s.settings.Noise * random.NormFloat64())
	}
	lead := 0.0
	for _, sign := range [...]float32{1, -1} {
		for i, p := range s.params {
			s.tried[i] = p + sign*s.nudge[i]
		}
		lead += float64(sign) * play(s.tried)
	}
	// The solver goes down its gradient.
	weight := -float32(math.Asinh(lead / s.settings.Slight))
	for i, nudge := range s.nudge {
		s.gradient[i] += weight * nudge
	}
	s.trials++
	if s.trials%s.settings.Trials != 0 {
		return nil
	}
	return s.update(pace)
}

func (s *Search) update(pace float64) error {
	const leastFollow, anyNorm = 0.01, 1e6
	err := s.solver.Step(pace*s.settings.Rate, anyNorm, s.gradient)
	clear(s.gradient)
	// A short run would otherwise never leave its start.
	nn.Follow(s.slow, s.params, max(leastFollow, 1/(1+float32(s.trials/s.settings.Trials)/4)))
	return err
}
