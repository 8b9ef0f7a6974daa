package policy

import (
	"context"
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// failureWalk is an episode under several outages at once. The actor sees each link at its worst, and gives it one price.
// The outages in which the link is fullest share that price, and a path costs the sum of its prices in them all.
type failureWalk struct {
	*detourWalk
	book   *failureLedger
	pricer pricer
	// chosen lists the episode's outages. under and shares are by those, and then by link.
	chosen        []int
	under, shares [][]float64
	prices        outagePrices
	// scale brings the worst cases to the loads that the actor was trained on.
	scale float64
	// last is by pair: the course of the last step.
	last []*course
}

// exploreFailures is explore for the worst cases.
func (s *detourSearch) exploreFailures(ctx context.Context, a actors, firstStep int, levelled bool) (reached float64) {
	const shownPeak = 0.9
	b := s.failures
	if b.peak() == 0 {
		return 0
	}
	w := &failureWalk{detourWalk: s.newWalk(), book: b, chosen: b.weightiest(), scale: shownPeak / b.peak()}
	for _, k := range w.chosen {
		utilizations := make([]float64, len(s.head))
		for l := range twin.LinkID(len(s.head)) {
			utilizations[l] = max(0, b.loads[b.cell(l, k)]*b.cellPerBit[b.cell(l, k)])
		}
		w.under, w.shares = append(w.under, utilizations), append(w.shares, make([]float64, len(s.head)))
	}
	for i := range s.pairs {
		w.last = append(w.last, s.pairs[i].courses[0])
	}
	w.showWorst()
	// The actor is the one for Balance, and is shown that objective's cost.
	balanced, options := *s.problem, *s.options
	options.Objective, options.TargetUtilization = Balance, w.scale*s.target()
	balanced.options = &options
	w.pricer = newPricer(newOutlook(&balanced, s.outlook.predictor, w), firstStep, episodeSteps)
	w.pricer.levelled = levelled
	reached = b.peak()
	w.pricer.run(ctx, actors{prices: a.prices}, nil, w, func() { reached = s.peakOf(w.loads) / w.scale })
	return reached
}

// weightiest lists the outages of an episode: no failure, and as many others as there is time for. Those come first
// that are the worst for a busy link.
func (b *failureLedger) weightiest() []int {
	const mostPaths, least = 30_000, 12
	weights, peak := make([]float64, len(b.outages)), b.peak()
	for _, l := range b.live {
		loads, perBit := b.ofCells(b.loads, l), b.ofCells(b.cellPerBit, l)
		for k := range b.column {
			b.column[k] = squared(loads[k]*perBit[k]/(b.worst[l]+slight), 5)
		}
		total := sum(b.column) + slight
		for k, share := range b.column {
			weights[k] += squared(b.worst[l]/peak, 2) * share / total
		}
	}
	weights[0] = infinity
	return highestFirst(weights)[:min(max(mostPaths/(len(b.into)*len(b.into)), least), len(weights))]
}

// show turns a utilisation for each link into the loads that the actor sees.
func (w *failureWalk) show(loads []float64, utilization func(twin.LinkID) float64) {
	for _, l := range w.live {
		w.showAs(loads, l, w.scale*utilization(l))
	}
}

func (w *failureWalk) showWorst() { w.show(w.loads, w.worstOf) }

func (w *failureWalk) worstOf(l twin.LinkID) (worst float64) {
	for _, utilizations := range w.under {
		worst = max(worst, utilizations[l])
	}
	return worst
}

func (w *failureWalk) move(prices []float64, share float64) []float64 {
	w.sharePrices()
	w.prices.reprice(w.book.failureProblem, w.chosen, func(l twin.LinkID, i int) float64 { return prices[l] * w.shares[i][l] })
	w.sumTables()
	w.kept *= 1 - share
	for i := range w.pairs {
		w.last[i] = w.choose(i, float32(share/w.kept))
	}
	drawn := make([]float64, len(w.head))
	for i, k := range w.chosen {
		for l, load := range w.book.loadsIn(k, func(pair int) twin.DetourPath { return w.last[pair].DetourPath }) {
			utilization := load * w.book.cellPerBit[w.book.cell(twin.LinkID(l), k)]
			w.under[i][l] += share * (utilization - w.under[i][l])
			drawn[l] += w.shares[i][l] * utilization
		}
	}
	w.showWorst()
	w.drawn = make([]float64, len(w.loads))
	w.show(w.drawn, func(l twin.LinkID) float64 { return drawn[l] })
	return w.drawn
}

// sharePrices gives each outage its part in each link's soft worst case, which sharpens as the actor's soft peak does.
func (w *failureWalk) sharePrices() {
	for _, l := range w.live {
		worst, total := w.worstOf(l), 0.0
		for i := range w.chosen {
			w.shares[i][l] = math.Exp(max(w.pricer.norm()*((w.under[i][l]+slight)/(worst+slight)-1), -30))
			total += w.shares[i][l]
		}
		for i := range w.chosen {
			w.shares[i][l] /= total
		}
	}
}

// sumTables gives the finder one table for all the outages. A dead path's traffic follows the baseline, which no such table
// can say. So a dead leg is dear in one step and cheap in the next, and choose has the last word on what the finder offers.
func (w *failureWalk) sumTables() {
	w.price(w.table, func(twin.LinkID) float64 { return 0 })
	for _, table := range w.prices.tables[:len(w.chosen)] {
		dead := float32(0)
		for _, l := range w.live {
			if table.ofLink[l] < unaffordable {
				dead = max(dead, table.ofLink[l])
			}
		}
		if w.pricer.step%2 == 1 {
			dead /= 4
		}
		add := func(sums, prices []float32) {
			for i, price := range prices {
				if price == unaffordable {
					price = dead
				}
				sums[i] += price
			}
		}
		add(w.table.ofLink, table.ofLink)
		for _, end := range w.ends {
			add(w.table.to[end], table.to[end])
		}
	}
	w.takeTable()
}

// choose returns a pair's course for this step, and favours it. All its classes go together, within the limit of the largest.
func (w *failureWalk) choose(pair int, favour float32) *course {
	p := &w.pairs[pair]
	best := p.courses[0].DetourPath
	least := simpler * w.prices.of(p, best)
	limit := w.limitOf(p, slices.Index(p.rates, slices.Max(p.rates)))
	for _, path := range [...]twin.DetourPath{w.last[pair].DetourPath, w.scouts[0].cheapest(p, limit)} {
		if path.IsBaseline() || path.SameWay(best) {
			continue
		}
		if price := w.prices.of(p, path); price < least {
			best, least = path, simpler*price
		}
	}
	chosen := p.courseOf(best)
	p.favour(chosen, favour)
	return chosen
}
