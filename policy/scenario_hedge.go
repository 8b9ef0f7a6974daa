package policy

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// hedger moves the shares of many detours at once. A hedge against bursts spreads each flow over the same links,
// so one flow must leave a link as another joins it, which no step at a single spot can do. It is not learned:
// it is gradient descent, by Adam's rule, on the logarithms of the shares.
type hedger struct {
	*detourSearch
	stakes []stake
	// others has the cells without the stakes' traffic.
	others []float64
}

// stake is the traffic that one spot catches.
type stake struct {
	at      spot
	rate    float64
	factors []float64
	options []stakeOption
}

type stakeOption struct {
	*course
	// price is what the course costs besides the peak and the target.
	price                   float64
	logShare, share         float64
	meanSlope, squaredSlope float64
}

// hedge keeps the result if it scores better.
func (s *detourSearch) hedge(ctx context.Context, g *greedy[spot]) {
	if s.scenarios == nil || s.meetsTarget() {
		return
	}
	before, restore := s.score(), s.Mark()
	h := &hedger{detourSearch: s, others: slices.Clone(s.scenarios.cells)}
	h.gather()
	h.descend(ctx)
	for i := range h.stakes {
		at, next := h.stakes[i].at, h.stakes[i].rounded()
		if next.same(s.orFallback(at, nil)) {
			next = nil
		}
		if s.try(at, next) < infinity {
			s.set(at, next)
		}
	}
	g.polish(ctx)
	if s.score() > before || len(s.changedSites()) > g.most {
		restore()
	}
}

// gather takes the spots that the plan changes, and those of the bursty pairs if more changes are allowed.
func (h *hedger) gather() {
	// A course that is not in use starts with this share, from which it can grow.
	const seed = 0.02
	spots := h.changedSites()
	for _, pair := range h.scenarios.bursty {
		if at := (spot{pair, h.classes}); !h.changed(at) && h.options.MaxChanges == 0 {
			spots = append(spots, at)
		}
	}
	for _, at := range spots {
		now := h.splitAt(at)
		quotes := h.quotes(at, now)
		if h.frozen[at.pair] || sum(h.caught) == 0 || h.snapshot.Nodes[h.pairs[at.pair].from].Split == twin.SplitEven {
			continue
		}
		s := stake{at: at, rate: sum(h.caught), factors: slices.Clone(h.scenarios.factors)}
		for _, q := range quotes {
			if share := now.shareOf(q.course); share > 0 || h.allows(at, split{{q.course, 1}}) {
				price := q.price - s.rate*h.scenarios.quote(q.links)
				s.options = append(s.options, stakeOption{course: q.course, price: price, share: share, logShare: math.Log(share + seed)})
			}
		}
		h.load(h.others, &s, -1)
		h.stakes = append(h.stakes, s)
	}
}

func (h *hedger) load(cells []float64, s *stake, sign float64) {
	for _, o := range s.options {
		for _, a := range o.links {
			addScaled(h.scenarios.ofCells(cells, a.link), sign*s.rate*o.share*float64(a.share)*h.perBit[a.link], s.factors)
		}
	}
}

// descend borrows the scenario ledger, and leaves it as it was.
func (h *hedger) descend(ctx context.Context) {
	const steps, firstRate = 80, 0.3
	b := h.scenarios
	kept := b.cells
	b.cells = make([]float64, len(kept))
	for step := 0; step < steps && ctx.Err() == nil; step++ {
		copy(b.cells, h.others)
		for i := range h.stakes {
			h.stakes[i].normalize()
			h.load(b.cells, &h.stakes[i], 1)
		}
		b.measure(h.hashing)
		for i := range h.stakes {
			h.step(&h.stakes[i], step, firstRate*(1-float64(step)/steps))
		}
	}
	b.cells = kept
	h.measure(h.outlook)
}

func (s *stake) normalize() {
	total := 0.0
	for i := range s.options {
		s.options[i].share = math.Exp(s.options[i].logShare)
		total += s.options[i].share
	}
	for i := range s.options {
		s.options[i].share /= total
	}
}

func (h *hedger) step(s *stake, step int, rate float64) {
	const momentum, memory = 0.8, 0.95
	copy(h.scenarios.factors, s.factors)
	var room [maxCourses + maxPaths]float64
	prices, mean := room[:0], 0.0
	for _, o := range s.options {
		price := o.price + s.rate*h.scenarios.quote(o.links)
		prices, mean = append(prices, price), mean+o.share*price
	}
	for i := range s.options {
		o := &s.options[i]
		slope := prices[i] - mean
		o.meanSlope += (1 - momentum) * (slope - o.meanSlope)
		o.squaredSlope += max(1-memory, 1/float64(step+1)) * (slope*slope - o.squaredSlope)
		o.logShare -= rate * o.meanSlope / (math.Sqrt(o.squaredSlope) + leastStep)
	}
}

// rounded returns the largest shares as a split in 64ths.
func (s *stake) rounded() split {
	const fine, least = 1 << 16, 0.7 / twin.MaxWeightSum
	s.normalize()
	slices.SortStableFunc(s.options, func(a, b stakeOption) int { return cmp.Compare(b.share, a.share) })
	var exact split
	for _, o := range s.options[:min(len(s.options), maxPaths)] {
		if o.share > least {
			exact = append(exact, part{o.course, int32(o.share * fine)})
		}
	}
	return slices.DeleteFunc(inSixtyFourths(exact), func(p part) bool { return p.weight == 0 })
}
