package telemetry

import (
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/twin"
)

// Observation is the network as its devices report it.
type Observation struct {
	Snapshot *twin.Snapshot
	// Stale says that forwarding needs repair now, so that nothing was measured. The flows are those of the observation before.
	Stale bool
	// Mixed says that forwarding changed too lately for the counters to be held against it.
	// Estimated flows and Disagreements are then those of the observation before.
	Mixed bool
	// Links is in the order of the snapshot's links.
	Links []LinkRates
	// Disagreements are the links whose counters the snapshot does not explain, worst first. No plan should be made from such a snapshot.
	Disagreements []Disagreement
	// Skews are the splits that do not hold. If there are any, they explain all of Disagreements: see WithSkews.
	Skews []Skew
	// Unsteered lists the destinations whose routes no plan may change.
	Unsteered []twin.NodeID
	// Unreachable lists the nodes whose devices gave no telemetry. The snapshot shows no routes of ours there, though they
	// may hold some: its baseline has how they seem to forward. The flows that their detours last caught are pinned to those paths.
	Unreachable []twin.NodeID
	// OutdatedDetours lists the nodes whose detours were written for other prefixes, edge ports, SIDs or limits than there are now.
	// The snapshot lacks any that the network has no room for. southbound's PrepareRefresh mends them.
	OutdatedDetours []twin.NodeID
	// BaselineAge is how long ago our routes hid the oldest part of the baseline that is remembered rather than read.
	BaselineAge time.Duration
	Probes      []Probe
	// Warnings say what was assumed instead of measured, and what is not steered.
	Warnings []string
}

// LinkRates is what a link's counters say. A rate that no device counts is nil.
type LinkRates struct {
	Sent, Dropped *twin.BitsPerSecond
	// DroppedPackets is in packets a second.
	DroppedPackets *float64

	packetBytes twin.Bytes
	// uncounted is how much more was dropped, if each packet in Dropped was a full frame.
	uncounted twin.BitsPerSecond
	// queues has what is offered to each, or is nil.
	queues []twin.BitsPerSecond
}

// Disagreement is what a link is offered according to the twin, and to its counters.
type Disagreement struct {
	Link              twin.LinkID
	Expected, Counted twin.BitsPerSecond
}

func (o *Observation) warnf(format string, args ...any) {
	o.Warnings = append(o.Warnings, fmt.Sprintf(format, args...))
}

// observation starts one from forwarding alone.
func (s *forwarding) observation() *Observation {
	snapshot := *s.snapshot
	snapshot.Links = slices.Clone(snapshot.Links)
	o := &Observation{Snapshot: &snapshot, Links: make([]LinkRates, len(snapshot.Links)), Warnings: slices.Clone(s.warnings)}
	o.Unreachable = slices.Clone(s.unread)
	o.OutdatedDetours = slices.Clone(s.outdated)
	if !s.hiddenSince.IsZero() {
		o.BaselineAge = time.Since(s.hiddenSince)
	}
	return o
}

func (c *Collector) unmeasured(now *forwarding) *Observation {
	o := now.observation()
	o.Stale = true
	o.Snapshot.Flows = slices.Clone(c.traffic.last)
	o.Snapshot.Time = c.config.Now()
	return o
}

// measure takes the counters of all devices but those that failed.
func (c *Collector) measure(failed failures) (*Observation, error) {
	now := c.watcher.lookWithout(failed.nodes())
	if now.err != nil {
		return nil, now.err
	}
	o := now.observation()
	var reports []report
	var lost []string
	inUse := c.inUse(failed)
	taken, complete := make([]report, len(c.devices)), make([]bool, len(c.devices))
	parallel.Each(len(c.devices), func(i int) {
		if d := c.devices[i]; failed[d.ID] == nil {
			taken[i], complete[i] = d.take()
		}
	})
	for i, d := range c.devices {
		if failed[d.ID] != nil {
			if inUse[d.ID] == nil {
				lost = append(lost, d.Node)
			}
			continue
		}
		r, members := taken[i], now.fleet.Members
		if !complete[i] || len(reports) >= len(members) || members[len(reports)] != d.Member {
			return nil, fmt.Errorf("device %q lost or reset its counters just now", d.Node)
		}
		if r.time.After(o.Snapshot.Time) {
			o.Snapshot.Time = r.time
		}
		reports, o.Mixed, o.Warnings = append(reports, r), o.Mixed || r.mixed, append(o.Warnings, r.warnings...)
	}
	if len(lost) > 0 {
		o.warnf("telemetry is stale for %s; no link that is up leads there, so plans go round", suggest.Some("node", lost))
	}
	if len(inUse) > 0 {
		o.warnf("%s; plans leave an unreachable device as it is and send no new traffic through it, and its traffic is estimated",
			c.describe(inUse))
	}
	for i, at := 0, c.config.Now(); i < len(o.Snapshot.Links); i++ {
		o.Snapshot.Links[i].Delay = o.Snapshot.Links[i].DelayAt(at)
	}
	o.addLinkState(now.fleet, reports)
	unreachable := inUse.nodes()
	if now.unsafe {
		// The snapshot must go on showing what needs repair.
		unreachable = nil
	}
	c.traffic.assumeSplits(o.Snapshot, unreachable, now.held)
	c.traffic.assumeDetours(unreachable, now.heldDetours)
	samples := c.records.samples(o, now.fleet, reports)
	if err := c.traffic.fill(o, now.fleet, reports, unreachable, samples); err != nil {
		return nil, fmt.Errorf("what the devices report is not a valid network: %w", err)
	}
	o.warnOfIdlePolicies(now.fleet, reports)
	o.addProbes(now.fleet, reports)
	c.watcher.using(func() { o.pinFlows(now.state) })
	if len(unreachable) > 0 {
		o.unsteerDependent(now.snapshot.Baseline)
	}
	if !now.unsafe {
		o.closeGaps(now.gaps)
	}
	return o, nil
}
