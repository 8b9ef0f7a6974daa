package telemetry

import (
	"slices"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/telemetry/internal/tomography"
	"github.com/twinroute/twinroute/twin"
)

// explained is the share of a link's capacity that measured flows may leave unaccounted for, before others are looked for.
const explained = 0.02

// trafficModel completes the traffic matrix, observation after observation, and holds it against the counters.
type trafficModel struct {
	tolerance float64
	estimator tomography.Estimator
	// last has the flows of the observation before. It and the rest stand in while counters cannot be used.
	last, estimated []twin.Flow
	disagreements   []Disagreement
	skews           []Skew
	earlyExits      []earlyExit
	started         bool
	// known has the flows of the last observation that had every device. fitted is how the unreachable ones were found to forward.
	known  []twin.Flow
	fitted []twin.Route
	// caught has the flows of the observation before that only a detour counted.
	caught []twin.Flow
	// hidden has the detours that unreachable devices are taken to hold still. lapsed says that the counters have shown otherwise.
	hidden []twin.Detour
	lapsed bool
}

// assumeDetours lets the unreachable nodes steer as they last did, unless the counters have shown that they no longer do.
func (t *trafficModel) assumeDetours(unreachable []twin.NodeID, held []twin.Detour) {
	t.hidden = slices.DeleteFunc(slices.Clone(held), func(d twin.Detour) bool { return !slices.Contains(unreachable, d.Node) })
	t.lapsed = t.lapsed && len(t.hidden) > 0
	if t.lapsed {
		t.hidden = nil
	}
}

// withHidden adds the hidden detours to a snapshot, which is then not valid, since their nodes are unmanaged.
func (t *trafficModel) withHidden(s *twin.Snapshot) *twin.Snapshot {
	return s.WithDetours(slices.Concat(s.Detours, t.hidden))
}

// assumeSplits lets the unreachable nodes forward as was last fitted, or else by what they last held.
func (t *trafficModel) assumeSplits(s *twin.Snapshot, unreachable []twin.NodeID, held []twin.Route) {
	reachable := func(route twin.Route) bool { return !slices.Contains(unreachable, route.Node) }
	t.fitted = slices.DeleteFunc(t.fitted, reachable)
	if routes := slices.DeleteFunc(slices.Concat(t.fitted, held), reachable); len(routes) > 0 {
		assume(s, routes)
	}
}

func (t *trafficModel) fill(
	o *Observation, f *fleet.Fleet, reports []report, unreachable []twin.NodeID, samples []tomography.Sample,
) error {
	s := o.Snapshot
	measured := measureByRules(s, f, reports)
	byRules := len(measured)
	caught, sums := measureByDetours(s, f, reports, measured)
	hints := o.takeExits(o.addMeasuredFlows(f, measured))
	s.Flows = o.takeExits(s.Flows)
	if err := s.Validate(); err != nil {
		return err
	}
	isMeasured := func(at cell) bool { _, ok := measured[at]; return ok }
	if len(hints) == 0 && len(unreachable) > 0 {
		hints = slices.DeleteFunc(slices.Clone(t.known), func(flow twin.Flow) bool { return isMeasured(cellOf(&flow)) })
		for i := range hints {
			hints[i].Estimated = false
		}
	}
	transit := transitNodes(f, measured)
	counters := o.counters(f, reports, transit)
	counters.Unreachable, counters.Sums, counters.Samples = unreachable, sums, samples
	switch {
	case o.Mixed && t.started:
		// A flow whose detour has just changed or gone has no count for now, and must not vanish.
		t.estimated = slices.DeleteFunc(slices.Concat(t.estimated, t.caught), func(flow twin.Flow) bool { return isMeasured(cellOf(&flow)) })
	case coversAll(measured, transit, len(s.Classes)) ||
		byRules > 0 && len(hints) == 0 && len(tomography.Disagreements(t.withHidden(s), counters, explained)) == 0:
		t.estimated = nil
	default:
		t.estimated = t.estimate(o, isMeasured, hints, &counters)
	}
	if len(unreachable) > 0 && !o.Mixed {
		estimate := func(e *tomography.Estimator, s *twin.Snapshot) []twin.Flow {
			return e.Estimate(s, isMeasured, hints, counters)
		}
		t.testHidden(s, counters, estimate)
		steered := t.withHidden(s)
		t.fit(steered, counters, estimate)
		s.Baseline = steered.Baseline
	}
	t.caught = nil
	for _, flow := range s.Flows {
		if caught[cellOf(&flow)] {
			flow.Estimated = true
			t.caught = append(t.caught, flow)
		}
	}
	o.addEstimatedFlows(t.estimated, len(counters.Samples) > 0)
	if len(t.estimated) > 0 && t.estimator.Sampled {
		o.warnf("there are too many pairs of nodes to estimate each, so a sample of them stands for all; flow counters or records avoid that")
	}
	if err := s.Validate(); err != nil {
		return err
	}
	if !o.Mixed {
		t.disagreements = nil
		for _, d := range tomography.Disagreements(t.withHidden(s), counters, t.tolerance) {
			t.disagreements = append(t.disagreements, Disagreement(d))
		}
	}
	t.findSkews(o, counters)
	t.findEarlyExits(o, counters)
	o.Disagreements, t.last, t.started = t.disagreements, slices.Clone(s.Flows), true
	if len(o.Unreachable) == 0 {
		t.known = t.last
	}
	o.takeEarlyExits(t.earlyExits)
	pinDetoured(s, t.hidden)
	return nil
}

// transitNodes marks where no traffic starts or ends: devices that say so, and satellites, unless something says otherwise.
func transitNodes(f *fleet.Fleet, measured map[cell]volume) []bool {
	transit := make([]bool, len(f.Network.Nodes))
	for id, node := range f.Network.Nodes {
		transit[id] = node.Kind == twin.Satellite
	}
	for _, m := range f.Members {
		transit[m.ID] = m.Transit || transit[m.ID] && len(m.Edges) == 0
	}
	for _, flow := range f.Network.Flows {
		transit[flow.From], transit[flow.To] = false, false
		for _, exit := range flow.Exits {
			transit[exit] = false
		}
	}
	for at, volume := range measured {
		if volume.octets > 0 && (f.Network.Nodes[at.From].Kind == twin.Satellite || f.Network.Nodes[at.To].Kind == twin.Satellite) {
			transit[at.From], transit[at.To] = false, false
		}
	}
	return transit
}

func coversAll(measured map[cell]volume, transit []bool, classes int) bool {
	ends, cells := 0, 0
	for _, relays := range transit {
		if !relays {
			ends++
		}
	}
	for at := range measured {
		if !transit[at.From] && !transit[at.To] {
			cells++
		}
	}
	return cells > 0 && cells == ends*(ends-1)*classes
}

func (o *Observation) addEstimatedFlows(flows []twin.Flow, sampled bool) {
	s := o.Snapshot
	sources, assumed := make([]bool, len(s.Nodes)), 0
	for _, flow := range flows {
		if flow.Estimated {
			sources[flow.From] = true
		} else {
			assumed++
		}
		flow.Estimated = true
		s.Flows = append(s.Flows, flow)
	}
	if slices.Contains(sources, true) && sampled {
		o.warnf("traffic that no rule counts is estimated from flow records, and from link and edge counters")
	} else if slices.Contains(sources, true) {
		o.warnf("traffic that no rule counts is estimated from link and edge counters")
	}
	if assumed > 0 {
		o.warnf("flows taken from the network file, because they pass no counter: %d", assumed)
	}
}

func (o *Observation) counters(f *fleet.Fleet, reports []report, transit []bool) tomography.Counters {
	c := tomography.Counters{Links: make([]tomography.Link, len(o.Links)), Nodes: make([]tomography.Node, len(o.Snapshot.Nodes))}
	for i, link := range o.Links {
		c.Links[i] = tomography.Link{
			Sent: link.Sent, Dropped: link.Dropped, Uncounted: link.uncounted, PacketBytes: link.packetBytes, Queues: link.queues,
		}
	}
	var uncounted []string
	for i, m := range f.Members {
		node := tomography.Node{Entering: reports[i].sumOver(m.Edges, portReceived), Leaving: reports[i].sumOver(m.Edges, portOctets)}
		c.Nodes[m.ID] = node
		if len(m.Edges) > 0 && (node.Entering == nil || node.Leaving == nil) {
			uncounted = append(uncounted, m.Node)
		}
	}
	for id := range c.Nodes {
		if transit[id] {
			c.Nodes[id] = tomography.Node{Entering: new(twin.BitsPerSecond), Leaving: new(twin.BitsPerSecond)}
		}
	}
	if len(uncounted) > 0 {
		o.warnf("an edge interface of %s has no counters", suggest.Some("node", uncounted))
	}
	return c
}

// sumOver is nil unless every one of some interfaces is counted.
func (r *report) sumOver(interfaces []string, kind counterKind) *twin.BitsPerSecond {
	if len(interfaces) == 0 {
		return nil
	}
	var sum twin.BitsPerSecond
	for _, name := range interfaces {
		rate := r.rates.bits(counterID{kind: kind, owner: name})
		if rate == nil {
			return nil
		}
		sum += *rate
	}
	return &sum
}
