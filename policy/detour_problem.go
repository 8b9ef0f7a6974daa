package policy

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/twin"
)

// detourProblem is a problem whose traffic is laid out by the pairs of nodes that a detour could join.
type detourProblem struct {
	*segments
	baseline *twin.Forwarding
	// pairs is in the order of their sources, and then of their destinations. rates is by pair and class.
	pairs []pair
	rates []float64
	// The flows in no pair are unsteerable, or parked on the baseline. unmoved has their loads.
	unsteerable []int
	parked      []int32
	unmoved     []float64
	// flows and steerablePairs count the parked ones too.
	flows, steerablePairs int
	// waypoints lists the nodes that a new path may pass, in order.
	waypoints []twin.NodeID
	timetable bool

	// risky marks the links that a path may not always leave by. checking guards firstLinks.
	risky      []bool
	firstLinks *failure.FirstLinks
	checking   sync.Mutex
	// delays is a table of propagation. It is empty if no flow has a limit.
	delays priceTable

	// tracers has one for each part of the work.
	tracers []tracer
}

var baselinePath = twin.DetourPath{Link: twin.NoLink}

// pair is the traffic from one node to another.
type pair struct {
	from, to twin.NodeID
	// flows are positions in the snapshot, and rates is by class.
	flows []int32
	rates []float64
	// limits is by class, or nil if there are none.
	limits []delayLimit
	// courses has the baseline, and then those that the actor's prices led to.
	courses []*course
	// installed and splits have the pair's detours before the plan and in it, by class and then the one for all classes.
	// They are nil until it has any.
	installed, splits []split
}

// delayLimit bounds the propagation of each of a class's paths, and their mean.
type delayLimit struct{ each, mean float32 }

var noLimit = delayLimit{unaffordable, unaffordable}

// course is a path that a detour may have.
type course struct {
	twin.DetourPath
	// favour is how much of the pair's traffic the last episode left on it, in any unit.
	favour float32
	// offTable marks an installed one with a waypoint that is not an end.
	offTable bool
	// The rest is worked out by trace. drained sums its shares of drained links.
	links          []arc
	delay, drained float32
	// Only a resilient search works these out: see footprintOf and roughQuotes.
	failurePrice float32
	footprint    *footprint
}

// newDetourProblem leaves alone the destinations that have routes. The forecast is the snapshot's.
func newDetourProblem(s *twin.Snapshot, options *Options, before *twin.Forecast) *detourProblem {
	d := &detourProblem{
		baseline: new(twin.Forwarding), firstLinks: failure.NewFirstLinks(s), timetable: s.HasTimetable(),
	}
	if options.Objective == Latency && before != nil {
		s = withTCPSettled(s, before)
	}
	pad := withHeadroom
	if options.Objective == Balance && !options.endingLoss && len(s.Scenarios) > 0 {
		pad = withHeadroomInScenarios
	}
	p := newProblem(pad(s, options.Headroom), options, d.baseline)
	for _, route := range s.Routes {
		p.leftAlone[route.To] = true
	}
	for l := range twin.LinkID(len(s.Links)) {
		d.risky = append(d.risky, s.LeadsToLAN(l) || s.Nodes[p.head[l]].NoHairpin || d.firstLinks.Doubtful(l))
	}
	d.segments = &segments{problem: p}
	members := d.listMembers()
	d.segments = newSegments(p, d.baseline, d.findEnds(members))
	d.tracers = d.newTracers()
	d.layOutPairs(members)
	for i := range s.Detours {
		if detour := &s.Detours[i]; d.maySteer(detour.Node, detour.To) {
			d.install(detour)
		}
	}
	d.findLimits(before)
	return d
}

func (d *detourProblem) findPair(from, to twin.NodeID) (int, bool) {
	return sort.Find(len(d.pairs), func(i int) int { return cmp.Or(cmp.Compare(from, d.pairs[i].from), cmp.Compare(to, d.pairs[i].to)) })
}

// install takes in a detour's live paths.
func (d *detourProblem) install(detour *twin.Detour) {
	i, _ := d.findPair(detour.Node, detour.To)
	p := &d.pairs[i]
	var live split
	for _, path := range detour.Paths {
		if _, alive := d.baseline.WayOf(detour, path); alive {
			c := p.courseOf(path)
			c.offTable = slices.ContainsFunc(c.Via, func(waypoint twin.NodeID) bool { return !d.isEnd[waypoint] })
			live = append(live, part{c, path.Weight})
		}
	}
	if live == nil {
		live = p.bare()
	}
	p.makeRoom(d.classes)
	slot := d.slotOf(detour.Class)
	p.installed[slot], p.splits[slot] = live, live
}

// slotOf returns the position of a class's detour among a pair's.
func (p *problem) slotOf(class twin.ClassID) int {
	if class == twin.AllClasses {
		return p.classes
	}
	return int(class)
}

// findLimits keeps each flow to paths that leave room for its class's target, if the baseline does, and within the bound on growth.
func (d *detourProblem) findLimits(before *twin.Forecast) {
	// forQueues is the part of a target that propagation may not use.
	const forQueues = 0.02
	s, growth := d.snapshot, d.options.MaxDelayGrowth
	targets := !d.options.endingLoss && slices.ContainsFunc(s.Classes, func(c twin.Class) bool { return c.MaxDelay > 0 })
	if !targets && growth == 0 {
		return
	}
	d.price(&d.delays, func(l twin.LinkID) float64 { return float64(s.Links[l].Delay) })
	for i := range d.pairs {
		p := &d.pairs[i]
		p.limits = slices.Repeat([]delayLimit{noLimit}, d.classes)
		usual := d.delays.to[p.to][p.from]
		for _, f := range p.flows {
			class := s.Flows[f].Class
			limit, target := &p.limits[class], float32(s.Classes[class].MaxDelay)
			if targets && target > 0 && usual <= target {
				limit.each = max(usual, (1-forQueues)*target)
			}
			if growth > 0 && s.Flows[f].Rate > 0 {
				limit.mean = min(limit.mean, float32(float64(before.Flows[f].Delay)*(1+growthMargin*growth)))
			}
		}
	}
}

// courseOf finds a path among the pair's courses, or adds it.
func (p *pair) courseOf(path twin.DetourPath) *course {
	if c := p.known(path); c != nil {
		return c
	}
	c := &course{DetourPath: twin.DetourPath{Link: path.Link, Via: slices.Clone(path.Via)}}
	p.courses = append(p.courses, c)
	return c
}

func (p *pair) known(path twin.DetourPath) *course {
	for _, c := range p.courses {
		if c.SameWay(path) {
			return c
		}
	}
	return nil
}

// priceCourse returns a course's price by a table.
func (d *detourProblem) priceCourse(table *priceTable, p *pair, c *course) (price float32) {
	if !c.offTable {
		return d.priceOf(table, p.from, p.to, c.DetourPath)
	}
	// It is installed, so it has been traced.
	for _, a := range c.links {
		price += a.share * table.ofLink[a.link]
	}
	return price
}

// bare is the split of a pair that has no detour.
func (p *pair) bare() split { return split{{p.courses[0], 1}} }

func (p *pair) makeRoom(classes int) {
	if p.splits == nil {
		p.installed, p.splits = make([]split, classes+1), make([]split, classes+1)
	}
}
