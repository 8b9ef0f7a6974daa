package policy

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// maxCourses is how many of a pair's paths are remembered.
const maxCourses = 10

// detourWalk is an episode in which traffic can take only the paths that a detour can name.
// It leaves each pair with the courses that the actor's prices led to.
type detourWalk struct {
	*finder
	loads, drawn []float64
	// sent has the last step's traffic, for each part of the work.
	sent []dispatch
	// kept is the share of the traffic that no step has moved. Favour is counted in that unit, so it needs no fading.
	kept float64
}

// explore runs an episode, and returns the peak of its best step.
func (s *detourSearch) explore(ctx context.Context, a actors, firstStep int, levelled bool) (reached float64) {
	w, pricer := s.startEpisode(firstStep, levelled)
	reached = w.peak()
	pricer.run(ctx, a, s.tuner, w, func() { reached = w.peak() })
	if !s.large() {
		s.reforecast()
	}
	return reached
}

func (s *detourSearch) startEpisode(firstStep int, levelled bool) (walk, *pricer) {
	pricer := newPricer(s.outlook, firstStep, firstStep+s.steps)
	pricer.levelled = levelled
	if s.large() {
		const usualHops = 8
		pricer.boldness = max(1, math.Sqrt(sum(s.loads)/sum(s.classRate)/usualHops))
	} else if firstStep > 0 {
		// What the first pass left is what needs a long way round.
		pricer.boldness = 1.5
	}
	if s.scenarios != nil {
		return newScenarioWalk(s.newWalk(), s.scenarios, &pricer), &pricer
	}
	return s.newWalk(), &pricer
}

// newWalk starts from the detours as they stand.
func (s *detourSearch) newWalk() *detourWalk {
	for i := range s.pairs {
		p := &s.pairs[i]
		for _, c := range p.courses {
			c.favour = 0
		}
		now := s.splitAt(spot{i, s.classes})
		for _, part := range now {
			part.favour = float32(now.shareOf(part.course))
		}
	}
	return &detourWalk{finder: s.finder, loads: slices.Clone(s.loads), sent: make([]dispatch, len(s.carriers)), kept: 1}
}

func (w *detourWalk) linkLoads() []float64 { return w.loads }

func (w *detourWalk) peak() float64 { return w.peakOf(w.loads) }

func (w *detourWalk) move(prices []float64, share float64) []float64 {
	w.sendAll(prices, share, nil)
	w.drawn = append(w.drawn[:0], w.unmoved...)
	w.carry(w.drawn, w.classes, w.addRate, w.sent...)
	for i, drawn := range w.drawn {
		w.loads[i] += share * (drawn - w.loads[i])
	}
	return w.drawn
}

// sendAll sends each pair by its cheapest path, but for any that are marked as left out.
func (w *detourWalk) sendAll(prices []float64, share float64, leftOut []bool) (favour float32) {
	w.reprice(func(l twin.LinkID) float64 { return prices[l] })
	w.kept *= 1 - share
	favour = float32(share / w.kept)
	w.inParts(len(w.pairs), func(part, first, last int) {
		w.sent[part].reset(len(w.into))
		for i := first; i < last; i++ {
			if leftOut == nil || !leftOut[i] {
				w.scouts[part].sendPair(&w.sent[part], i, favour)
			}
		}
	})
	return favour
}

func (s *scout) sendPair(sent *dispatch, pair int, favour float32) {
	p := &s.pairs[pair]
	var chosen *course
	chosenFor := float32(0)
	for class, rate := range p.rates {
		if rate == 0 {
			continue
		}
		limit := s.limitOf(p, class)
		if chosen == nil || limit != chosenFor {
			chosen, chosenFor = s.courseFor(p, limit), limit
			p.favour(chosen, favour)
		}
		s.send(sent, p.from, p.to, chosen.DetourPath, pair*s.classes+class)
	}
}

// courseFor returns the cheapest path as a course. One that the pair knows serves in its place if it costs about the same,
// as it does when they differ only in which node of one way they name.
func (s *scout) courseFor(p *pair, limit float32) *course {
	path := s.cheapest(p, limit)
	if c := p.known(path); c != nil {
		return c
	}
	const aboutTheSame = 1.005
	asGood := aboutTheSame * s.priceOf(s.table, p.from, p.to, path)
	for _, c := range p.courses[1:] {
		if !c.offTable && s.priceCourse(s.table, p, c) <= asGood && (limit == unaffordable || s.priceCourse(&s.delays, p, c) <= limit) {
			return c
		}
	}
	return p.courseOf(path)
}

// limitOf is the longest path that a class is sent by. A path may pass the limit on the mean, since it takes only a share.
func (d *detourProblem) limitOf(p *pair, class int) float32 {
	if p.limits == nil {
		return unaffordable
	}
	const leastShare = 0.5
	usual := d.delays.to[p.to][p.from]
	limit := min(p.limits[class].each, usual+(p.limits[class].mean-usual)/leastShare)
	if d.snapshot.Nodes[p.from].NoClassDetours {
		for _, other := range p.limits {
			limit = min(limit, other.each)
		}
	}
	return limit
}

// favour adds to a course's favour. A new one may take the place of the least favoured.
func (p *pair) favour(c *course, amount float32) {
	c.favour += amount
	if len(p.courses) > maxCourses && p.courses[len(p.courses)-1] == c {
		older := p.courses[1 : len(p.courses)-1]
		least := slices.MinFunc(older, func(a, b *course) int { return cmp.Compare(a.favour, b.favour) })
		p.courses = slices.DeleteFunc(p.courses, func(other *course) bool { return other == least })
	}
}

func (w *detourWalk) sample(paths *twin.PathSet) {
	w.samplePairs(paths, w.loads, func(i int, _ twin.ClassID, steer float64) *course {
		courses, total := w.pairs[i].courses, float32(0)
		for _, c := range courses {
			total += c.favour
		}
		left := float32(steer) * total
		for _, c := range courses {
			left -= c.favour
			if left < 0 {
				return c
			}
		}
		return courses[0]
	})
}

// samplePairs draws paths for some flows. courseAt turns a number from 0 to 1 into one of a pair's courses.
func (d *detourProblem) samplePairs(paths *twin.PathSet, loads []float64, courseAt func(pair int, class twin.ClassID, steer float64) *course) {
	pick := newPicker(d.problem, paths, loads, d.flows)
	var links []twin.LinkID
	draw := func(flow int32, pathAt func(steer float64) twin.DetourPath) {
		if !pick.next() || d.snapshot.Flows[flow].Rate == 0 {
			return
		}
		var drawn []twin.Path
		walks, offset := pick.walks(), pick.random.Float64()
		for walk := range walks {
			links = d.walk(links[:0], &d.snapshot.Flows[flow], pathAt((float64(walk)+offset)/float64(walks)), pick)
			drawn = withPath(drawn, links, 1/float64(walks))
		}
		for _, path := range drawn {
			paths.Add(int(flow), path)
		}
	}
	for i := range d.pairs {
		for _, flow := range d.pairs[i].flows {
			draw(flow, func(steer float64) twin.DetourPath {
				return courseAt(i, d.snapshot.Flows[flow].Class, steer).DetourPath
			})
		}
	}
	for _, flow := range d.parked {
		draw(flow, func(float64) twin.DetourPath { return baselinePath })
	}
}

func withPath(paths []twin.Path, links []twin.LinkID, share float64) []twin.Path {
	for i := range paths {
		if slices.Equal(paths[i].Links, links) {
			paths[i].Share += share
			return paths
		}
	}
	return append(paths, twin.Path{Share: share, Links: slices.Clone(links)})
}

// walk follows a path, by one of the baseline's next hops at each node.
func (d *detourProblem) walk(links []twin.LinkID, flow *twin.Flow, c twin.DetourPath, pick *picker) []twin.LinkID {
	node := flow.From
	if c.Link != twin.NoLink {
		links, node = append(links, c.Link), d.head[c.Link]
	}
	for _, end := range append(slices.Clip(c.Via), flow.To) {
		for node != end && d.baseline.Reach(node, end) > 0 {
			hops := d.baseline.NextHops(node, end)
			left := pick.random.Int64N(twin.TotalWeight(hops))
			for left >= int64(hops[0].Weight) {
				left -= int64(hops[0].Weight)
				hops = hops[1:]
			}
			links, node = append(links, hops[0].Link), d.head[hops[0].Link]
		}
	}
	return links
}
