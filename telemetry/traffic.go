package telemetry

import (
	"slices"

	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/internal/tomography"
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
	started         bool
}

func (t *trafficModel) fill(o *Observation, f *fleet.Fleet, reports []report) error {
	s := o.Snapshot
	measured, hints := o.addMeasuredFlows(f, reports)
	if err := s.Validate(); err != nil {
		return err
	}
	isMeasured := func(at cell) bool { _, ok := measured[at]; return ok }
	counters := o.counters(f, reports)
	complete := len(measured) == len(s.Nodes)*(len(s.Nodes)-1)*len(s.Classes)
	switch {
	case o.Mixed && t.started:
		t.estimated = slices.DeleteFunc(t.estimated, func(flow twin.Flow) bool { return isMeasured(cellOf(&flow)) })
	case complete || len(measured) > 0 && len(hints) == 0 && len(tomography.Disagreements(s, counters, explained)) == 0:
		t.estimated = nil
	default:
		t.estimated = t.estimator.Estimate(s, isMeasured, hints, counters)
	}
	o.addEstimatedFlows(t.estimated)
	if err := s.Validate(); err != nil {
		return err
	}
	if !o.Mixed {
		t.disagreements = nil
		for _, d := range tomography.Disagreements(s, counters, t.tolerance) {
			t.disagreements = append(t.disagreements, Disagreement(d))
		}
	}
	o.Disagreements, t.last, t.started = t.disagreements, slices.Clone(s.Flows), true
	return nil
}

func (o *Observation) addEstimatedFlows(flows []twin.Flow) {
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
	if slices.Contains(sources, true) {
		o.warnf("traffic that no rule counts is estimated from link and edge counters")
	}
	if assumed > 0 {
		o.warnf("flows taken from the network file, because they pass no counter: %d", assumed)
	}
}

func (o *Observation) counters(f *fleet.Fleet, reports []report) tomography.Counters {
	c := tomography.Counters{Links: make([]tomography.Link, len(o.Links)), Nodes: make([]tomography.Node, len(o.Snapshot.Nodes))}
	for i, link := range o.Links {
		c.Links[i] = tomography.Link{Sent: link.Sent, Dropped: link.Dropped, PacketBytes: link.packetBytes, Queues: link.queues}
	}
	var uncounted []string
	for i, m := range f.Members {
		node := tomography.Node{Entering: reports[i].sumOver(m.Edges, portReceived), Leaving: reports[i].sumOver(m.Edges, portOctets)}
		if m.Transit {
			node = tomography.Node{Entering: new(twin.BitsPerSecond), Leaving: new(twin.BitsPerSecond)}
		}
		if c.Nodes[m.ID] = node; len(m.Edges) > 0 && (node.Entering == nil || node.Leaving == nil) {
			uncounted = append(uncounted, m.Node)
		}
	}
	if len(uncounted) > 0 {
		o.warnf("an edge interface of %s has no counters", some("node", uncounted))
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
