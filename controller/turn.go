package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// turn is a cycle in the making.
type turn struct {
	Cycle
	// order is what an operator asked for, if anything. A rollback's target is the decision that it names.
	order  Order
	target *Decision
	// given is the order as the journal records it.
	given *GivenOrder
	// hurried says that there is no time for discovery.
	hurried bool
	began   time.Time

	// snapshot has the traffic to plan for. If it is nil, unobserved says why.
	snapshot   *twin.Snapshot
	unobserved error
	// unsteered has the destinations that plans leave alone, and room the growth that they allow for, if any.
	unsteered []twin.NodeID
	room      *Room

	// sent says that a rollout was tried, and drained that the timetable needs nothing more in this cycle.
	sent, drained bool
	// obeyed says that the order had its turn, and nothing more urgent came first.
	obeyed bool
}

// observe brings the topology, the journal and the twin up to date.
func (c *Controller) observe(ctx context.Context, t *turn) {
	t.began = time.Now()
	t.hurried = t.hurried || c.Telemetry.SawFailure()
	if t.hurried {
		c.begin(ctx, urgentWait)
	} else {
		c.discover(ctx)
		c.begin(ctx, usualWait)
	}
	c.calibrate(t)
	c.restoreTraffic(ctx, t)
	c.cycles++
	t.Number = c.cycles
	t.Assumed = c.topology.assumed

	observation, err := c.Telemetry.Observe(ctx)
	if err != nil {
		t.unobserved = cmp.Or(c.topology.failure, err)
		return
	}
	if !observation.Stale {
		c.learnFrom(observation)
	}
	observation.Snapshot = c.calibrator.inUse.Links.Apply(observation.Snapshot.WithoutScenarios())
	t.Observation = observation
	t.snapshot = observation.Snapshot
	t.unsteered = observation.Unsteered
	if observation.Stale {
		c.foresight.disturbed = true
		return
	}
	if !t.hurried || t.order.Verb != "" {
		c.claimLatecomers(ctx)
	}
	t.Measured = measure(observation)
	t.snapshot = c.foresee(t)
	c.allowForSkews(t)
	t.room = roomFor(observation.Snapshot, fullLinks(observation), c.state.Growth)
	if c.state.failure != nil {
		// Plans may go on in this very cycle if the store is back.
		_ = c.flush(ctx, urgentWait)
	}
}

// take notes what a proposal means for the cycle's record.
func (t *turn) take(p proposal) {
	t.Plan = cmp.Or(p.plan, t.Plan)
	t.Decision = cmp.Or(p.waiting, t.Decision)
	t.Judged = cmp.Or(p.judged, t.Judged)
	t.Planning += p.planning
	t.Held = t.Held || p.held
	t.drained = t.drained || p.drained
	t.obeyed = t.obeyed || p.obeys
}

// record writes down what is left of a turn, and shows it to the world.
func (c *Controller) record(ctx context.Context, t *turn, failure error) result {
	repaired := t.Applied && t.Plan != nil && t.Plan.Repair
	wait := usualWait
	if repaired {
		wait = urgentWait
	}
	failure = cmp.Or(failure, c.flush(ctx, wait), c.state.takeFault())
	if t.Number > 0 && !t.hurried {
		c.prune(ctx)
	}
	c.forecastPresent(t)
	if !repaired {
		c.saveTrafficIfDue(ctx, t)
	}
	if t.Measured != nil && c.Observed != nil {
		c.Observed(t.Observation)
	}
	if t.Number > 0 && !t.hurried {
		t.Took = time.Since(t.began)
	}
	// The caller outlasts the turn, in which alone a decision may change.
	t.Decision, t.Judged = cloned(t.Decision), cloned(t.Judged)
	t.Calibrated = cloned(t.Calibrated)
	c.state.MarkInForce(t.Decision, t.Judged)
	c.publish(&t.Cycle, failure)
	c.progress.Store(nil)
	return result{cycle: &t.Cycle, err: failure, again: repaired}
}

func cloned(d *Decision) *Decision {
	if d == nil {
		return nil
	}
	return new(*d)
}

// joined is errors.Join on one line.
func joined(first, second error) error {
	if first != nil && second != nil {
		return fmt.Errorf("%w; %w", first, second)
	}
	return cmp.Or(first, second)
}
