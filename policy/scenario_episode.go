package policy

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/ml/simd"
	"github.com/twinroute/twinroute/twin"
)

// scenarioWalk is an episode in all the scenarios at once. The actor sees each link about as near the peak as it comes in them,
// and how much it varies, and gives it one price. The scenarios in which the link is fullest share that price.
// So a pair that bursts pays most on the links that its own bursts fill.
type scenarioWalk struct {
	*detourWalk
	layout *scenarioProblem
	pricer *pricer
	// cells has the utilisations, and drawnCells those of the last step alone. peaks is by scenario.
	cells, drawnCells, peaks []float64
	// shares is by link and scenario. factors is by scenario and bursty pair, and markups is their product.
	shares, factors, markups simd.Matrix
	// own finds the paths of the bursty pairs.
	own *finder
}

func newScenarioWalk(w *detourWalk, b *scenarioLedger, p *pricer) *scenarioWalk {
	columns := (len(b.bursty) + simd.Width - 1) / simd.Width * simd.Width
	s := &scenarioWalk{
		detourWalk: w, layout: b.scenarioProblem, pricer: p, cells: slices.Clone(b.cells), drawnCells: make([]float64, len(b.cells)),
		shares: simd.NewMatrix(len(w.head), len(b.weights)), factors: simd.NewMatrix(len(b.weights), columns),
		markups: simd.NewMatrix(len(w.head), columns),
	}
	var rates []float64
	for column, pair := range b.bursty {
		rates = b.ratesOfPair(rates, pair)
		for k, rate := range rates {
			// A price of 0 would send it any way at all.
			const least = 0.02
			s.factors.Row(k)[column] = float32(max(rate/sum(w.pairs[pair].rates), least))
		}
	}
	if columns > 0 {
		s.own = newFinder(w.detourProblem, new(priceTable))
	}
	p.spread, w.drawn = make([]float64, len(w.head)), make([]float64, len(w.loads))
	s.show()
	return s
}

func (w *scenarioWalk) peak() float64 { return w.layout.meanOf(w.peaks) }

// show works out the shares, and what the actor sees: the 16-norm, over the scenarios, of a link's part of the peak.
func (w *scenarioWalk) show() {
	const squarings, whenUnderTarget = 4, 0.05
	w.peaks = w.layout.peaksOf(w.cells)
	weights, perPeak := slices.Clone(w.layout.weights), make([]float64, len(w.peaks))
	for k, peak := range w.peaks {
		perPeak[k] = 1 / (peak + slight)
		if peak < (1-leadIn)*w.target() {
			weights[k] *= whenUnderTarget
		}
	}
	total, meanPeak := sum(weights), 0.0
	for k, peak := range w.peaks {
		weights[k] /= total
		meanPeak += weights[k] * peak
	}
	for _, l := range w.live {
		shares, drawnCells := w.shares.Row(int(l)), w.layout.ofCells(w.drawnCells, l)
		var power, drawn, mean, square float64
		for k, utilization := range w.layout.ofCells(w.cells, l) {
			ofPeak := utilization * perPeak[k]
			share := weights[k] * (squared(ofPeak, squarings) + 1e-21)
			shares[k] = float32(share)
			power += share
			drawn += share * drawnCells[k] * perPeak[k]
			mean += weights[k] * ofPeak
			square += weights[k] * ofPeak * ofPeak
		}
		for k := range shares {
			shares[k] /= float32(power)
		}
		w.pricer.spread[l] = math.Sqrt(max(0, square-mean*mean))
		w.showAs(w.loads, l, meanPeak*rooted(power, squarings))
		w.showAs(w.drawn, l, meanPeak*drawn/power)
	}
}

// showAs gives a link the loads of some utilisation, with the network's mix of classes.
func (p *problem) showAs(loads []float64, l twin.LinkID, utilization float64) {
	load := utilization / p.perBit[l] / max(sum(p.classRate), 1)
	for class, rate := range p.classRate {
		ofLink(loads, l, p.classes)[class] = load * rate
	}
}

func (w *scenarioWalk) move(prices []float64, share float64) []float64 {
	favour := w.sendAll(prices, share, w.layout.isBursty)
	if w.own != nil {
		simd.Mul(w.markups, w.shares, w.factors)
	}
	for column, pair := range w.layout.bursty {
		w.own.reprice(func(l twin.LinkID) float64 { return prices[l] * float64(w.markups.Row(int(l))[column]) })
		w.own.scouts[0].sendPair(&w.sent[0], pair, favour)
	}
	clear(w.drawnCells)
	w.carry(w.drawnCells, len(w.peaks), func(into []float64, traffic int32) { addScaled(into, 1, w.layout.ratesOf(int(traffic))) }, w.sent...)
	for _, l := range w.live {
		cells, drawn, unmoved := w.layout.ofCells(w.cells, l), w.layout.ofCells(w.drawnCells, l), w.layout.ofCells(w.layout.unmovedCells, l)
		for k := range cells {
			drawn[k] = drawn[k]*w.perBit[l] + unmoved[k]
			cells[k] += share * (drawn[k] - cells[k])
		}
	}
	w.show()
	return w.drawn
}
