package tomography

import (
	"math"
	"slices"
)

const (
	// counterError is the relative error taken for every counter.
	counterError = 0.02
	// outlier is how many errors a counter may be off before its pull stops growing (Huber's loss).
	outlier = 3
	// unknownDrops is the relative error of a full link's counter, upwards, where drops are not counted.
	unknownDrops = 0.5
	// maxSteps and maxIterations bound the Gauss-Newton steps, and the conjugate gradients in each.
	maxSteps, maxIterations = 25, 25
	// maxWork bounds iterations times cells, so that on a large network the fit is spread over several intervals.
	maxWork = 1.2e8
	// maxStride is how far one step may move a cell's logarithm, since the linearised equations hold only nearby.
	maxStride = 3
)

// fit is a candidate matrix. Its logarithms are the prior's plus change, which is the covariance times pull.
type fit struct {
	pull, change, rates []float64
	// loads and misses are by row. A miss is the logarithm of counted over modelled.
	loads, misses []float64
	cost          float64
}

// solve finds the likeliest matrix, and how its logarithms depart from the base. It minimises
//
//	changeᵀ K⁻¹ change + Σ (miss/error)²
//
// by Gauss-Newton steps. K is the prior's covariance, and is never inverted.
func (p *problem) solve(base, recalled []float64) (rates, departure []float64) {
	if !slices.Contains(p.open, true) {
		return make([]float64, p.cells()), recalled
	}
	prior := make([]float64, p.cells())
	for cell := range prior {
		prior[cell] = base[cell] + recalled[cell]
	}
	p.level(prior)
	p.adoptSamples(prior, recalled)
	best, trial, next := p.newFit(), p.newFit(), p.newStep()
	p.evaluate(best, prior)
	budget := max(4*maxIterations, maxWork/min(p.nodes*p.nodes*p.classes, mostCells))
	for range maxSteps {
		budget -= p.aim(next, best)
		if !p.descend(trial, best, next, prior) {
			break
		}
		if best, trial = trial, best; next.gain < 2e-3*best.cost+0.01 || budget <= 0 {
			break
		}
	}
	for cell, change := range best.change {
		recalled[cell] += change
	}
	return best.rates, recalled
}

// descend shortens a step until it gains a fair part of what it promised, and says whether it gains at all.
func (p *problem) descend(to, from *fit, s *step, prior []float64) bool {
	for length := min(1, maxStride/largest(s.change)); ; length /= 3 {
		for cell := range prior {
			to.pull[cell] = from.pull[cell] + length*s.pull[cell]
			to.change[cell] = from.change[cell] + length*s.change[cell]
		}
		if p.evaluate(to, prior); from.cost-to.cost > length*s.gain/4 || !(length > 0.005) {
			return to.cost < from.cost
		}
	}
}

func (p *problem) newFit() *fit {
	cells, rows := p.cells(), len(p.rows)
	return &fit{
		pull: make([]float64, cells), change: make([]float64, cells), rates: make([]float64, cells),
		loads: make([]float64, rows), misses: make([]float64, rows),
	}
}

// level shifts the prior until it gives as much traffic as the counters leave unexplained.
func (p *problem) level(prior []float64) {
	rates, tally, known := make([]float64, len(prior)), p.newTally(), p.load(nil)
	for cell, open := range p.open {
		if open {
			rates[cell] = math.Exp(prior[cell])
		}
	}
	p.forward(tally, rates, p.pins)
	var modelled, unexplained float64
	// Rows that no open cell passes have nothing to say, and would only slow the solver.
	p.rows = slices.DeleteFunc(p.rows, func(w row) bool { return w.of(tally) <= 0 })
	for i := range p.rows {
		modelled += p.rows[i].of(tally)
		unexplained += max(p.floor, p.rows[i].counted-p.rows[i].of(known))
	}
	if modelled > 0 {
		shift := math.Log(unexplained / modelled)
		for cell := range prior {
			prior[cell] += shift
		}
	}
}

func (p *problem) evaluate(f *fit, prior []float64) {
	for cell, open := range p.open {
		if open {
			f.rates[cell] = min(maxRate, math.Exp(prior[cell]+f.change[cell]))
		}
	}
	tally := p.load(f.rates)
	f.cost = dot(f.pull, f.change)
	for i := range p.rows {
		w := &p.rows[i]
		f.loads[i] = w.of(tally) + p.floor
		f.misses[i] = math.Log((w.counted + p.floor) / f.loads[i])
		errors := math.Abs(f.misses[i]) / w.error(f.misses[i])
		f.cost += min(errors, outlier) * (2*errors - min(errors, outlier))
	}
}

func (w *row) error(miss float64) float64 {
	if w.atLeast && miss < 0 {
		return unknownDrops
	}
	return counterError
}
