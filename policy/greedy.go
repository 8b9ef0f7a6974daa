package policy

import (
	"cmp"
	"context"
	"slices"
)

// moves is a kind of steering that can be changed one site at a time. Every cost is the ledger's.
// Its moves have capitals because staticcheck cannot see other methods being called through a generic interface.
type moves[Site any] interface {
	books() *ledger
	changedSites() []Site
	changed(Site) bool
	// Promising lists unchanged sites with the most that each could gain, by the cost's slopes.
	Promising() []offer[Site]
	// BestFirstMove returns the least cost of one step at a site, without taking it.
	BestFirstMove(Site) float64
	// Improve takes steps at a site while each gains enough.
	Improve(at Site, enough float64)
	// TryUndo returns the cost with a site as it is installed, and UndoAlone makes it so. Either may refuse.
	TryUndo(Site) float64
	UndoAlone(Site) bool
	// Mark returns a function that takes back every change made after it.
	Mark() (restore func())
}

type offer[Site any] struct {
	at   Site
	gain float64
}

func mostGainFirst[Site any](a, b offer[Site]) int { return cmp.Compare(b.gain, a.gain) }

// greedy picks few changes that gain much: it adds the best until they are enough, and takes out those that are then not needed.
type greedy[Site any] struct {
	moves[Site]
	*ledger
	// budget is how much of the gain may be given back for fewer changes.
	budget float64
	// slight is the gain of a round at which it is time to stop.
	slight float64
	// price is what a change must earn while the target is out of reach.
	price float64
	// most bounds the changed sites.
	most int
}

func newGreedy[Site any](m moves[Site], budget float64) *greedy[Site] {
	b := m.books()
	g := &greedy[Site]{moves: m, ledger: b, budget: budget, slight: budget / 50, most: b.options.changeLimit()}
	if b.scenarios != nil {
		// Single steps only crawl there, and hedge does the rest.
		g.slight = budget / 2
	}
	return g
}

// leastStep is the least gain of one step, and leastOffer of one more change.
const leastStep, leastOffer = 1e-7, 2e-6

// A level lies under its aim, since a square leaves some excess.
const underReach, underTarget = 0.975, 0.99

// settle grows towards a peak that the actor has shown to be within reach, and then for the cost itself.
func (g *greedy[Site]) settle(ctx context.Context, reachable float64) {
	if g.options.Objective != Latency && g.scenarios == nil {
		g.press(ctx, max(underReach*reachable, underTarget*g.target()))
	}
	g.grow(ctx)
}

// closeIn presses on a target that is nearly met. The cost itself would rather leave room on the other links.
func (g *greedy[Site]) closeIn(ctx context.Context) {
	const nearly = 1.06
	for _, share := range []float64{0.99, 0.997} {
		if !g.meetsTarget() && g.highestPeak() < nearly*g.target() {
			g.press(ctx, share*g.target())
		}
	}
}

// press grows under the cost of a level, and keeps the result if it scores better.
func (g *greedy[Site]) press(ctx context.Context, level float64) {
	before, restore := g.score(), g.Mark()
	g.pressDownTo(level)
	g.grow(ctx)
	g.pressDownTo(0)
	g.polish(ctx)
	if g.score() > before {
		restore()
	}
}

// grow adds changes, a few of the best at a time, until the target is met or they stop gaining.
func (g *greedy[Site]) grow(ctx context.Context) {
	const patience = 4
	for slow := 0; slow < patience && !g.meetsTarget() && ctx.Err() == nil; {
		before, count := g.meter.cost, len(g.changedSites())
		offers := g.bestOffers(min(1+count/8, g.most-count))
		for _, o := range offers {
			// An earlier offer may have taken the same gain.
			if !g.meetsTarget() && g.meter.cost-g.BestFirstMove(o.at) > o.gain/2 {
				g.Improve(o.at, leastStep)
			}
		}
		if g.meetsTarget() {
			return
		}
		g.sweep()
		slow++
		if len(offers) == 0 {
			slow++
		}
		if before-g.meter.cost > g.slight {
			slow = 0
		}
	}
}

// bestOffers tries sites in the order of their promise, until none is left that could beat the few in hand.
func (g *greedy[Site]) bestOffers(few int) (offers []offer[Site]) {
	// A convex cost never falls by more than its slopes promise, but it often falls by far less.
	const triesForEach, leastTries, mostTries = 12, 60, 2000
	if few <= 0 {
		return nil
	}
	bounds := g.Promising()
	slices.SortStableFunc(bounds, mostGainFirst)
	toBeat := leastOffer
	for tried, bound := range bounds {
		enoughTried := tried > leastTries+triesForEach*few && (len(offers) > 0 || tried > mostTries)
		if bound.gain <= toBeat || enoughTried {
			break
		}
		o := offer[Site]{bound.at, g.meter.cost - g.BestFirstMove(bound.at)}
		if o.gain <= toBeat {
			continue
		}
		place, _ := slices.BinarySearchFunc(offers, o, mostGainFirst)
		offers = slices.Insert(offers, place, o)
		if len(offers) >= few {
			offers = offers[:few]
			toBeat = offers[few-1].gain
		}
	}
	return offers
}

// sweep improves each change once, and returns the gain.
func (g *greedy[Site]) sweep() float64 {
	before := g.meter.cost
	for _, at := range g.changedSites() {
		g.Improve(at, leastStep)
	}
	return before - g.meter.cost
}

// polish improves the changes that there are, and adds none. It never trades the target away for room elsewhere.
func (g *greedy[Site]) polish(ctx context.Context) {
	const maxSweeps = 8
	met, restore := g.meetsTarget(), g.Mark()
	for range maxSweeps {
		if g.sweep() < g.slight || ctx.Err() != nil {
			break
		}
	}
	if met && !g.meetsTarget() {
		restore()
	}
}

// prune undoes the changes that earn least, and lets the others make up for them, while the score stays within the budget.
// Beyond that, it undoes those that do not earn their price.
func (g *greedy[Site]) prune(ctx context.Context) {
	const maxRefusals = 6
	g.polish(ctx)
	ceiling := g.score() + g.budget
	for batch, refused := 1+len(g.changedSites())/6, 0; refused < maxRefusals && ctx.Err() == nil; {
		cheapest := g.cheapestToUndo()
		if len(cheapest) <= refused {
			return
		}
		before, met, restore := g.score(), g.meetsTarget(), g.Mark()
		undone := 0.0
		for _, o := range cheapest[refused:min(refused+batch, len(cheapest))] {
			if g.UndoAlone(o.at) {
				undone++
			}
		}
		if g.score() > ceiling {
			g.polish(ctx)
		}
		rise := g.score() - before
		if undone > 0 && g.score() <= ceiling {
			continue
		} else if !met && rise < undone*g.price {
			ceiling += rise
			continue
		}
		restore()
		if batch == 1 {
			refused++
		}
		batch = max(1, batch/2)
	}
}

// merge puts one change in the place of two, where the score hardly minds. It is for a short plan, in which each one is read.
func (g *greedy[Site]) merge(ctx context.Context) {
	const few, tried = 24, 10
	ceiling := g.score() + g.budget/2
	for merged := true; merged && len(g.changedSites()) <= few && ctx.Err() == nil; {
		merged = false
		cheapest := g.cheapestToUndo()
		for j := 1; j < min(tried, len(cheapest)) && !merged; j++ {
			for i := 0; i < j && !merged; i++ {
				limit := ceiling
				if !g.meetsTarget() {
					limit = max(limit, g.score()+g.price)
				}
				merged = g.replace(ctx, cheapest[i].at, cheapest[j].at, limit)
			}
		}
	}
}

// replace undoes two changes and makes the best other one, if the score then stays within a limit.
func (g *greedy[Site]) replace(ctx context.Context, a, b Site, limit float64) bool {
	restore := g.Mark()
	if g.UndoAlone(a) && g.UndoAlone(b) {
		for _, o := range g.bestOffers(1) {
			g.Improve(o.at, leastStep)
		}
		g.polish(ctx)
		if g.score() <= limit {
			return true
		}
	}
	restore()
	return false
}

func (g *greedy[Site]) cheapestToUndo() (offers []offer[Site]) {
	for _, at := range g.changedSites() {
		if cost := g.TryUndo(at); cost < infinity {
			offers = append(offers, offer[Site]{at, g.meter.cost - cost})
		}
	}
	slices.SortStableFunc(offers, mostGainFirst)
	return offers
}

// undoIdle undoes each change that the score does not miss.
func (g *greedy[Site]) undoIdle() {
	for _, o := range g.cheapestToUndo() {
		before, restore := g.score(), g.Mark()
		if g.UndoAlone(o.at) && g.score() > before+g.budget/100 {
			restore()
		}
	}
}
