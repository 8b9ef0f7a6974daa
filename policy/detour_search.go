package policy

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// detourSearch is one run of the actors from the detours that are installed.
type detourSearch struct {
	*detouring
	outlook *outlook
	tuner   *tuner
	// ceilings, by link, and frozen, by pair, keep the search from doing again what a full forecast found harmful.
	// ceilings is nil until a link has one.
	ceilings []float64
	frozen   []bool
	// failureCeiling keeps a resilient search from raising the worst failure's peak for the sake of other links.
	failureCeiling float64
	budget         float64
	// steps is the length of an episode.
	steps int

	table     priceTable
	finder    *finder
	candidate split
	quoted    []quote
	listed    [2]*course
	promised  []float64
	offered   []offer[spot]
}

func newDetourSearch(p *detourProblem, predictor Predictor) *detourSearch {
	d := newDetouring(p)
	o := newOutlook(p.problem, predictor, d)
	if len(p.snapshot.Scenarios) > 0 {
		d.scenarios = newScenarioLedger(p, &o.weights)
	}
	d.measure(o)
	s := &detourSearch{
		detouring: d, outlook: o, tuner: newTuner(o), failureCeiling: infinity, steps: detourSteps,
		frozen: make([]bool, len(p.pairs)),
	}
	if p.large() {
		s.steps = bulkSteps
	}
	s.finder = newFinder(p, &s.table)
	return s
}

// choose has the actor find paths, and then picks the few detours over them that do the work.
func (s *detourSearch) choose(ctx context.Context, a actors, threshold float64) {
	s.budget = trimShare * threshold
	g := newGreedy(s, s.budget)
	installed := s.score()
	s.leaveDrained()
	if s.inBulk() {
		s.chooseInBulk(ctx, a)
	} else {
		s.chooseOneByOne(ctx, a, g)
	}
	if s.target() == 0 && len(s.options.Drain)+len(s.tuner.ports) == 0 && installed-s.score() < threshold/2 {
		// Trimming gains nothing, so this will not be a plan.
		return
	}
	s.trim(ctx, g)
	s.tidy(threshold, eagerly)
	if len(s.tuner.ports) > 0 {
		tuneWithin(s.tuner, a.queues, s, g)
		s.reforecast()
	}
}

func (s *detourSearch) chooseOneByOne(ctx context.Context, a actors, g *greedy[spot]) {
	explore := s.explore
	if s.failures != nil {
		explore = s.exploreFailures
		// A link that is too full today may be far from the worst of any failure.
		if s.peakOf(s.loads) > cmp.Or(s.target(), lossFree) {
			s.explore(ctx, a, 0, false)
			g.grow(ctx)
		}
	}
	for pass := 0; pass < maxPasses && !s.meetsTarget() && ctx.Err() == nil; pass++ {
		before, levelled := s.score(), pass == 1 && s.target() > 0
		firstStep := laterFirstStep
		if pass == 0 || levelled {
			firstStep = 0
		}
		reached := explore(ctx, a, firstStep, levelled)
		if levelled {
			g.grow(ctx)
		} else {
			g.settle(ctx, reached)
		}
		s.hedge(ctx, g)
		g.closeIn(ctx)
		s.reforecast()
		if before-s.score() < s.budget && (s.target() == 0 || pass > 1) || s.large() && s.target() == 0 {
			break
		}
	}
}

// cap keeps the search from filling a link past some utilisation.
func (s *detourSearch) cap(l twin.LinkID, ceiling float64) {
	if s.ceilings == nil {
		s.ceilings = slices.Repeat([]float64{infinity}, len(s.head))
	}
	s.ceilings[l] = ceiling
}

// priceOfChange is half of what the mean pair's traffic adds to the link that the baseline fills most. It does
// not depend on what is installed, so the next plan does not make the changes that this one found too slight.
func (s *detourSearch) priceOfChange() float64 {
	// A change that brings a link under the target always earns it.
	const ofMeanPair, most = 0.5, 0.9 * missedTarget
	_, busiest := s.baselineLoads.Peak(s.snapshot)
	if s.target() == 0 || busiest < 0 || s.options.endingLoss {
		return 0
	}
	perBit := s.perBit[busiest]
	if s.inBulk() {
		perBit = min(perBit, s.usualPerBit())
	}
	return min(most, ofMeanPair*sum(s.classRate)/float64(s.steerablePairs)*perBit)
}

// usualPerBit is the mean over the baseline's traffic on links over the target. One thin link must not set the price for thousands.
func (p *problem) usualPerBit() float64 {
	utilizations, loads := 0.0, 1.0
	for _, l := range p.live {
		if load := float64(p.baselineLoads.Link(l)); p.isOver(load * p.perBit[l]) {
			utilizations, loads = utilizations+load*p.perBit[l], loads+load
		}
	}
	return utilizations / loads
}

func (s *detourSearch) trim(ctx context.Context, g *greedy[spot]) {
	g.price = s.priceOfChange()
	if s.inBulk() {
		s.pruneInBulk(ctx, g.price)
		return
	}
	g.undoIdle()
	g.prune(ctx)
	if s.target() > 0 && !s.large() {
		g.merge(ctx)
	}
	g.polish(ctx)
	s.dropSlightPaths()
}

// dropSlightPaths makes detours easier to read: it folds each one's lightest path into another while the score hardly minds.
func (s *detourSearch) dropSlightPaths() {
	ceiling := s.score() + s.budget/10
	for _, at := range s.changedSites() {
		for s.foldLightest(at, ceiling) {
		}
	}
}

func (s *detourSearch) foldLightest(at spot, ceiling float64) (folded bool) {
	now := s.own(at)
	if len(now) < 3 || s.snapshot.Nodes[s.pairs[at.pair].from].Split == twin.SplitEven {
		return false
	}
	lightest := slices.Index(now, slices.MinFunc(now, func(a, b part) int { return cmp.Compare(a.weight, b.weight) }))
	for i, onto := range now {
		next := shifted(nil, now, lightest, onto.course, now[lightest].weight)
		if i == lightest || s.try(at, next) == infinity {
			continue
		}
		restore := s.Mark()
		s.set(at, next)
		if s.score() <= ceiling {
			return true
		}
		restore()
	}
	return false
}

// leaveDrained moves each pair off the drained links, as far as a detour can, and by the shortest way.
func (s *detourSearch) leaveDrained() {
	if !slices.Contains(s.drained, true) {
		return
	}
	s.finder.reprice(func(l twin.LinkID) float64 {
		if s.drained[l] {
			return math.MaxUint32 * float64(len(s.into))
		}
		return float64(s.snapshot.Links[l].Metric)
	})
	for i := range s.pairs {
		p := &s.pairs[i]
		for slot := s.classes; slot >= 0; slot-- {
			if at := (spot{i, slot}); slot == s.classes || s.own(at) != nil {
				s.leaveDrainedBy(at, p)
			}
		}
	}
}

func (s *detourSearch) leaveDrainedBy(at spot, p *pair) {
	now := s.splitAt(at)
	for _, part := range now {
		s.trace(p, part.course)
	}
	drained := now.mean(func(c *course) float32 { return c.drained })
	if drained == 0 {
		return
	}
	clearest := p.courseOf(s.finder.scouts[0].cheapest(p, unaffordable))
	s.trace(p, clearest)
	if clearest.drained < drained-1e-6 {
		s.set(at, split{{clearest, 1}})
	}
}

// reforecast brings the outlook and the cost up to the detours as they stand.
func (s *detourSearch) reforecast() {
	s.outlook.refresh(s)
	s.measure(s.outlook)
}

// plan returns the changes that the detours and the queue weights amount to.
func (s *detourSearch) plan() *twin.Plan {
	stored := make(map[twin.DetourKey][]twin.DetourPath)
	for i := range s.snapshot.Detours {
		stored[s.snapshot.Detours[i].Key()] = s.snapshot.Detours[i].Paths
	}
	plan, changed := &twin.Plan{Queues: s.tuner.changes()}, s.changedSites()
	plan.Detours = slices.Grow(plan.Detours, len(changed))
	for _, at := range changed {
		p := &s.pairs[at.pair]
		change := twin.DetourChange{Node: p.from, To: p.to, Class: twin.ClassID(at.slot), After: s.own(at).paths()}
		if at.slot == s.classes {
			change.Class = twin.AllClasses
		}
		change.Before = stored[change.Key()]
		plan.Detours = append(plan.Detours, change)
	}
	return plan
}

// paths returns a split in its lowest terms, with the baseline first.
func (s split) paths() (paths []twin.DetourPath) {
	var divisor int32
	for _, part := range s {
		divisor = commonDivisor(divisor, part.weight)
	}
	for _, part := range s {
		paths = append(paths, twin.DetourPath{Link: part.Link, Via: part.Via, Weight: part.weight / divisor})
	}
	slices.SortFunc(paths, func(a, b twin.DetourPath) int {
		return cmp.Or(slices.Compare(a.Via, b.Via), cmp.Compare(a.Link, b.Link))
	})
	return paths
}

func commonDivisor(a, b int32) int32 {
	for b > 0 {
		a, b = b, a%b
	}
	return a
}
