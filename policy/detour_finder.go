package policy

import (
	"slices"

	"github.com/twinroute/twinroute/internal/ml/simd"
	"github.com/twinroute/twinroute/twin"
)

// simpler is how much cheaper a path must be than one that names less.
const simpler = 0.997

// forHandovers is how many waypoints are left spare where links have a timetable, to lead a path round those that will end.
const forHandovers = 2

// finder finds each pair's cheapest detour path under some prices. The price of a path by a waypoint is that of the way
// there plus that of the way on, so the cheapest is the least sum of two rows, which is a vector kernel.
type finder struct {
	*detourProblem
	table *priceTable
	// onward has a row for each end, with the price to it from each waypoint. It is padded for the kernel.
	onward [][]float32
	// scouts has one for each part of the work.
	scouts []scout
}

// scout takes the pairs of one source together.
type scout struct {
	*finder
	source twin.NodeID
	// stages has the cheapest ways from the source to each waypoint: by no other, by at most one, and so on.
	stages []stage
	via    []twin.NodeID
}

type stage struct {
	prices []float32
	// after is the position of the waypoint before, or -1 for the way of the stage before.
	after []int32
}

func newFinder(d *detourProblem, table *priceTable) *finder {
	f := &finder{detourProblem: d, table: table, onward: make([][]float32, len(d.into)), scouts: make([]scout, len(d.carriers))}
	for _, end := range d.ends {
		f.onward[end] = f.paddedRow()
	}
	for i := range f.scouts {
		f.scouts[i].finder = f
	}
	return f
}

func (f *finder) paddedRow() []float32 {
	blocks := (len(f.waypoints) + simd.Width - 1) / simd.Width
	row := simd.NewMatrix(blocks, simd.Width).Data
	for i := range row {
		row[i] = unaffordable
	}
	return row
}

// reprice takes new prices for the links.
func (f *finder) reprice(ofLink func(twin.LinkID) float64) {
	f.price(f.table, ofLink)
	f.takeTable()
}

// takeTable follows any change of the table.
func (f *finder) takeTable() {
	f.inParts(len(f.ends), func(part, first, last int) {
		f.scouts[part].source = -1
		for _, end := range f.ends[first:last] {
			row, onward := f.table.to[end], f.onward[end]
			for i, waypoint := range f.waypoints {
				onward[i] = row[waypoint]
			}
			if itself, isWaypoint := slices.BinarySearch(f.waypoints, end); isWaypoint {
				onward[itself] = unaffordable
			}
		}
	})
}

// cheapest returns the path with the least price among those with at most some propagation, or else the baseline.
// Its waypoints are valid until the next call.
func (s *scout) cheapest(p *pair, limit float32) twin.DetourPath {
	link, price := s.open(p.from, p.to, limit)
	if s.source != p.from {
		s.turnTo(p.from)
	}
	if len(s.stages) == 0 {
		return twin.DetourPath{Link: link}
	}
	last, toBeat := len(s.stages)-1, simpler*price
	waypoint := simd.LeastSum(s.stages[last].prices, s.onward[p.to], toBeat)
	if waypoint >= 0 && !s.within(p, limit, last, waypoint) {
		last, waypoint = s.cheapestWithin(p, limit, toBeat)
	}
	if waypoint < 0 {
		return twin.DetourPath{Link: link}
	}
	return s.pathBy(last, waypoint)
}

// open returns the cheapest way with no waypoint. Its price is unaffordable if there is none within the limit.
func (f *finder) open(from, to twin.NodeID, limit float32) (link twin.LinkID, price float32) {
	row := f.table.to[to]
	link, price = twin.NoLink, row[from]
	if limit < unaffordable && f.delays.to[to][from] > limit {
		price = unaffordable
	}
	toBeat := simpler * price
	for _, l := range f.out[from] {
		by := f.table.ofLink[l] + row[f.head[l]]
		if by >= toBeat || limit < unaffordable && f.delays.ofLink[l]+f.delays.to[to][f.head[l]] > limit {
			continue
		}
		if !f.risky[l] || f.mayLeaveBy(l, to) {
			link, price, toBeat = l, by, by
		}
	}
	return link, price
}

func (f *finder) mayLeaveBy(l twin.LinkID, to twin.NodeID) bool {
	f.checking.Lock()
	defer f.checking.Unlock()
	return !f.snapshot.LeadsToLAN(l) && !f.baseline.Hairpins(l, to) && (!f.options.SurviveFailures || f.firstLinks.Safe(l, to))
}

func (s *scout) turnTo(source twin.NodeID) {
	s.source = source
	count := s.waypointsOf(source)
	s.stages = s.stages[:min(count, cap(s.stages))]
	for i := range count {
		if i == len(s.stages) {
			s.stages = append(s.stages, stage{})
		}
		if s.stages[i].prices == nil {
			s.stages[i] = stage{s.paddedRow(), make([]int32, len(s.waypoints))}
		}
		if i == 0 {
			s.openAll(s.stages[0].prices)
		} else {
			s.extend(s.stages[i], s.stages[i-1].prices)
		}
	}
}

// waypointsOf is how many a path from a node is given at most.
func (f *finder) waypointsOf(source twin.NodeID) int {
	const whenLarge = 2
	count := min(f.options.maxWaypoints(&f.snapshot.Nodes[source]), len(f.waypoints))
	if f.timetable && count > 1 {
		count = max(1, count-forHandovers)
	}
	if f.large() {
		return min(count, whenLarge)
	}
	return count
}

func (s *scout) openAll(prices []float32) {
	for i, waypoint := range s.waypoints {
		_, prices[i] = s.open(s.source, waypoint, unaffordable)
		if waypoint == s.source {
			prices[i] = unaffordable
		}
	}
}

func (s *scout) extend(next stage, before []float32) {
	for i, waypoint := range s.waypoints {
		next.prices[i], next.after[i] = before[i], -1
		if waypoint == s.source {
			continue
		}
		if after := simd.LeastSum(before, s.onward[waypoint], simpler*before[i]); after >= 0 {
			next.prices[i], next.after[i] = (before[after]+s.onward[waypoint][after])/simpler, int32(after)
		}
	}
}

// pathBy reads a path back from its last waypoint in some stage.
func (s *scout) pathBy(last, waypoint int) twin.DetourPath {
	s.via = append(s.via[:0], s.waypoints[waypoint])
	for _, stage := range slices.Backward(s.stages[1 : last+1]) {
		if after := stage.after[waypoint]; after >= 0 {
			waypoint = int(after)
			s.via = append(s.via, s.waypoints[waypoint])
		}
	}
	slices.Reverse(s.via)
	link, _ := s.open(s.source, s.via[0], unaffordable)
	return twin.DetourPath{Link: link, Via: s.via}
}

// within says whether such a path has at most some propagation.
func (s *scout) within(p *pair, limit float32, last, waypoint int) bool {
	return limit == unaffordable || s.priceOf(&s.delays, p.from, p.to, s.pathBy(last, waypoint)) <= limit
}

// cheapestWithin is the slow way, for a pair whose cheapest path of all is too long.
func (s *scout) cheapestWithin(p *pair, limit, toBeat float32) (last, waypoint int) {
	waypoint = -1
	onward, delays := s.onward[p.to], s.delays.to[p.to]
	for number, stage := range s.stages {
		for i, node := range s.waypoints {
			if price := stage.prices[i] + onward[i]; price < toBeat && delays[node] <= limit && s.within(p, limit, number, i) {
				last, waypoint, toBeat = number, i, price
			}
		}
	}
	return last, waypoint
}
