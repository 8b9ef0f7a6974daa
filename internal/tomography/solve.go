package tomography

import (
	"math"
	"slices"
)

const (
	// outlier is how many errors a counter may be off before its pull stops growing (Huber's loss).
	outlier = 3
	// unknownDrops is the relative error of a full link's counter, upwards, where drops are not counted.
	unknownDrops = 0.5
	// maxSteps and maxIterations bound the Gauss-Newton steps, and the conjugate gradients in each.
	maxSteps, maxIterations = 25, 40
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
// by Gauss-Newton steps, each solved for one multiplier a counter.
func (p *problem) solve(base, recalled []float64) (rates, departure []float64) {
	if !slices.Contains(p.open, true) {
		return make([]float64, p.cells()), recalled
	}
	prior := make([]float64, p.cells())
	for cell := range prior {
		prior[cell] = base[cell] + recalled[cell]
	}
	p.level(prior)
	best, trial, target := p.newFit(), p.newFit(), p.newFit()
	p.evaluate(best, prior)
	multipliers := make([]float64, len(p.rows))
	for range maxSteps {
		solved := p.aim(target, best, multipliers)
		before := best.cost
		for step := min(1, 2/distance(target.change, best.change)); ; step /= 3 {
			for cell := range prior {
				trial.pull[cell] = best.pull[cell] + step*(target.pull[cell]-best.pull[cell])
				trial.change[cell] = best.change[cell] + step*(target.change[cell]-best.change[cell])
			}
			if p.evaluate(trial, prior); trial.cost < best.cost {
				best, trial = trial, best
				break
			} else if !(step > 0.02) {
				break
			}
		}
		if gain := before - best.cost; gain < 2e-3*before+0.01 && (solved || gain > 0) {
			break
		}
	}
	for cell, change := range best.change {
		recalled[cell] += change
	}
	return best.rates, recalled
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
			f.rates[cell] = math.Exp(prior[cell] + f.change[cell])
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

// aim sets target to the best fit of the equations as they are linearised about now: it solves
// (J K Jᵀ + R) multipliers = misses + J change, and says whether it got there.
func (p *problem) aim(target, now *fit, multipliers []float64) bool {
	moved := target.rates
	effect := func(into, change []float64) {
		for cell, rate := range now.rates {
			moved[cell] = rate * change[cell]
		}
		tally := p.newTally()
		p.forward(tally, moved, p.pins)
		for i := range p.rows {
			into[i] = p.rows[i].of(tally) / now.loads[i]
		}
	}
	respond := func(multipliers []float64) {
		p.backward(target.pull, p.prices(func(i int) float64 { return multipliers[i] / now.loads[i] }), p.pins)
		for cell, rate := range now.rates {
			target.pull[cell] *= rate
		}
		p.covary(target.change, target.pull)
	}
	wanted, variances := make([]float64, len(p.rows)), make([]float64, len(p.rows))
	effect(wanted, now.change)
	for i, miss := range now.misses {
		wanted[i] += miss
		e := p.rows[i].error(miss)
		variances[i] = e * max(e, math.Abs(miss)/outlier)
	}
	solved := conjugateGradients(multipliers, wanted, func(into, v []float64) {
		respond(v)
		effect(into, target.change)
		for i, variance := range variances {
			into[i] += variance * v[i]
		}
	})
	respond(multipliers)
	return solved
}

// conjugateGradients improves x towards a solution of apply(x) = b, and says whether it got close.
func conjugateGradients(x, b []float64, apply func(into, v []float64)) bool {
	enough := float64(len(b)) * math.Pow(counterError/20, 2)
	residual, applied := make([]float64, len(b)), make([]float64, len(b))
	apply(applied, x)
	for i := range b {
		residual[i] = b[i] - applied[i]
	}
	direction, size := slices.Clone(residual), dot(residual, residual)
	for iteration := 0; iteration < maxIterations && size > enough; iteration++ {
		apply(applied, direction)
		step, before := size/dot(direction, applied), size
		for i := range x {
			x[i] += step * direction[i]
			residual[i] -= step * applied[i]
		}
		size = dot(residual, residual)
		for i := range direction {
			direction[i] = residual[i] + size/before*direction[i]
		}
	}
	return size <= enough
}

func dot(a, b []float64) (total float64) {
	for i, v := range a {
		total += v * b[i]
	}
	return total
}

func distance(a, b []float64) (largest float64) {
	for i, v := range a {
		largest = max(largest, math.Abs(v-b[i]))
	}
	return largest
}
