package telemetry

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/dialect"
	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/twin"
)

// Observation is the network as its devices report it.
type Observation struct {
	Snapshot *twin.Snapshot
	// Links is in the order of the snapshot's links.
	Links []LinkRates
	// Warnings say what was assumed instead of measured, and what is not steered.
	Warnings []string
}

// LinkRates is what a link's counters say. A rate that no device counts is nil.
type LinkRates struct {
	Sent, Dropped *twin.BitsPerSecond
}

// report is what one device says.
type report struct {
	forwarding dialect.Forwarding
	traffic    dialect.Traffic
	rates      rates
	queues     map[dialect.QueueID]dialect.Queue
	schedulers map[string]dialect.Scheduler
	drops      rates
}

func (r *report) readMain(d dialect.Dialect, tree *datatree.Node, measured rates) {
	r.forwarding, r.traffic, r.rates = d.Forwarding(tree), d.Traffic(tree), measured
}

func (r *report) readQueues(d dialect.Dialect, tree *datatree.Node, measured rates) {
	r.queues, r.schedulers, r.drops = d.Queues(tree), d.Schedulers(tree), measured
}

func assemble(f *fleet.Fleet, reports []report) (*Observation, error) {
	forwarding := make([]dialect.Forwarding, len(reports))
	for i := range reports {
		forwarding[i] = reports[i].forwarding
	}
	state, err := f.State(forwarding)
	if err != nil {
		return nil, err
	}
	s := &twin.Snapshot{Nodes: f.Network.Nodes, Classes: f.Network.Classes, Links: state.Links}
	o := &Observation{Snapshot: s, Links: make([]LinkRates, len(s.Links))}
	o.addRoutes(f, state)
	o.addLinkState(f, reports)
	o.addFlows(f, reports)
	if err := s.Validate(); err != nil {
		return nil, fmt.Errorf("what the devices report is not a valid network: %w", err)
	}
	o.pinFlows(state.LeftAlone)
	return o, nil
}

func (o *Observation) warnf(format string, args ...any) {
	o.Warnings = append(o.Warnings, fmt.Sprintf(format, args...))
}

// addRoutes lets a node's first prefix stand for all of them.
func (o *Observation) addRoutes(f *fleet.Fleet, state *fleet.State) {
	s := o.Snapshot
	for to := range twin.NodeID(len(s.Nodes)) {
		prefixes := f.Prefixes(to)
		if len(prefixes) == 0 {
			s.Baseline = append(s.Baseline, slices.DeleteFunc(slices.Clone(f.Network.Baseline), func(r twin.Route) bool { return r.To != to })...)
			continue
		}
		first := state.Towards(to, prefixes[0])
		s.Routes, s.Baseline = append(s.Routes, first.Routes...), append(s.Baseline, first.Baseline...)
		for _, prefix := range prefixes[1:] {
			if len(twin.DiffRoutes(first.Routes, state.Towards(to, prefix).Routes)) > 0 {
				o.warnf("the routes to %s and %s, both of %q, differ; only the first are modelled", prefixes[0], prefix, s.Nodes[to].Name)
			}
		}
	}
}

func (o *Observation) addLinkState(f *fleet.Fleet, reports []report) {
	s := o.Snapshot
	for i := range s.Links {
		// No plan may count on other weights, unless a device turns out to take them.
		s.Links[i].FixedWeights = true
		s.Links[i].Queues = slices.Clone(s.Links[i].Queues)
		for q := range s.Links[i].Queues {
			s.Links[i].Queues[q].Occupancy = nil
		}
	}
	var unreported, untunable []string
	var obstacle error
	for i, m := range f.Members {
		for p, port := range m.Ports {
			link, measured := &s.Links[m.Links[p]], &o.Links[m.Links[p]]
			if octets, ok := reports[i].rates[counterID{kind: portOctets, owner: port.Interface}]; ok {
				measured.Sent = new(twin.BitsPerSecond(8 * octets))
				if sampled := time.Unix(0, reports[i].traffic.SentOctets[port.Interface].Time).UTC(); sampled.After(s.Time) {
					s.Time = sampled
				}
			}
			if len(port.Queues) > 0 && !reports[i].fillQueues(port, link, measured) {
				unreported = append(unreported, link.Name)
			} else if f.Offered(m, port, &f.Network.Links[m.Links[p]]) == nil {
				err := fleet.Tunable(port, link, reports[i].schedulers[port.Interface])
				if link.FixedWeights = err != nil; link.FixedWeights {
					untunable, obstacle = append(untunable, link.Name), cmp.Or(obstacle, err)
				}
			}
		}
	}
	if len(untunable) > 0 {
		o.warnf("queue weights are not tuned on %s: %v", some("link", untunable), obstacle)
	}
	if len(unreported) > 0 {
		o.warnf("no queue state for %s; the network file's weights are assumed", some("link", unreported))
	}
}

// fillQueues takes a link's queues all or not at all, since weights mean something only together.
func (r *report) fillQueues(port Port, link *twin.Link, measured *LinkRates) bool {
	queues := slices.Clone(link.Queues)
	dropped, counted := 0.0, true
	for q, name := range port.Queues {
		state, ok := r.queues[dialect.QueueID{Interface: port.Interface, Name: name}]
		weighted, weight := q >= link.StrictQueues(), r.schedulers[port.Interface].Weights[name]
		if !ok || weighted && weight == 0 {
			return false
		}
		if weighted {
			queues[q].Weight = float64(weight)
		}
		if state.MeanBytes != nil {
			queues[q].Occupancy = new(twin.Bytes(*state.MeanBytes))
		}
		octets, ok := r.drops[counterID{queueDrops, port.Interface, name}]
		dropped, counted = dropped+8*octets, counted && ok
	}
	link.Queues = queues
	if counted {
		measured.Dropped = new(twin.BitsPerSecond(dropped))
	}
	return true
}

// some names the first of several things, and counts the rest.
func some(kind string, names []string) string {
	if len(names) == 1 {
		return fmt.Sprintf("%s %q", kind, names[0])
	}
	return fmt.Sprintf("%s %q and %d more", kind, names[0], len(names)-1)
}
