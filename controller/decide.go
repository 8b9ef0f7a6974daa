package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/twin"
)

// A proposer looks at a turn and at the state, and writes to neither.
type proposer func(*Controller, context.Context, *turn) proposal

// proposers are asked in this order: what keeps the network safe, what is owed from before, and only then something new.
var proposers = []proposer{
	(*Controller).proposeRepair,
	(*Controller).adoptDevices,
	(*Controller).proposeOrderedRollback,
	(*Controller).proposeRecovery,
	(*Controller).proposeRestoration,
	(*Controller).verifyLastPlan,
	(*Controller).proposeRefresh,
	(*Controller).holdUnrecorded,
	(*Controller).proposeApproved,
	(*Controller).proposePlan,
}

// proposal is a proposer's answer. With no plan, action or error, the next one is asked.
type proposal struct {
	// findings are about earlier decisions, and hold whatever comes of the action.
	findings []event
	action   *action
	// plan is what the cycle shows. held says that it is empty because none could be made now.
	plan *twin.Plan
	held bool
	err  error

	// waiting is the plan that goes on waiting for approval, and judged the one that was held against the counters.
	waiting, judged *Decision
	// drained says that the timetable needs nothing more, and obeys that this is the answer to the turn's order.
	drained, obeys bool
	planning       time.Duration
}

func (p proposal) final() bool { return p.plan != nil || p.action != nil || p.err != nil }

// action is something to send.
type action struct {
	*Decision
	// snapshot and plan are nil for a withdrawal, and for a repair that telemetry cannot inform: both work from the devices alone.
	snapshot *twin.Snapshot
	plan     *twin.Plan
	// of is the plan that a rollback or a recovery deals with, and undoes says that it takes that back.
	of     *Decision
	undoes bool
	// harm is what verification held against that plan.
	harm string
	// doubt is what the queueing formula holds against a plan of which the predictor is unsure.
	doubt string
	// echoes is an earlier proposal that does as well as this plan, so that a dry run need not record both.
	echoes *Decision
	// outdated lists the nodes whose detours are to be written again, in place of a plan.
	outdated []twin.NodeID
	// order is nil unless an operator asked for this very action, and has waited for its answer.
	order *GivenOrder
	// brakes says that the order also holds plans back, until a resume.
	brakes bool
	// owed says that its end is recorded even if it turns out to need no Set.
	owed bool
}

func (a *action) ordered() bool { return a.order != nil }

// isPlan reports whether the action's changes are verified, and can be rolled back.
func (a *action) isPlan() bool { return a.Kind == KindPlan || a.Kind == KindRecovery && !a.undoes }

// newDecision returns one that the state does not know of yet.
func (c *Controller) newDecision(kind Kind, reason string) *Decision {
	return &Decision{Version: journal.Version, Time: c.now(), Kind: kind, Reason: reason}
}

// propose makes a new decision of a plan.
func (c *Controller) propose(t *turn, kind Kind, plan *twin.Plan) proposal {
	s := t.snapshot
	d := c.newDecision(kind, plan.Reason)
	d.SetChanges(journal.Changes(s, plan))
	d.ReplacesUnsafe = plan.ReplacesUnsafe
	d.Exposures = journal.Exposures(s, plan)
	d.Warnings = plan.Warnings
	d.Before, d.After = new(Figures(plan.Before)), new(Figures(plan.After))
	d.MeasuredBefore = t.Measured
	d.Down = journal.DownLinks(s)
	d.Unsteered = nodeNames(s, t.unsteered)
	d.Unreachable = nodeNames(s, t.Observation.Unreachable)
	return proposal{plan: plan, action: &action{Decision: d, snapshot: s, plan: plan}}
}

// proposeUndo takes back what is in force of an earlier plan.
func (c *Controller) proposeUndo(t *turn, kind Kind, of *Decision, reason string) (proposal, error) {
	plan, err := journal.PlanFor(t.snapshot, journal.Reversed(c.state.InForce()[of.ID]))
	if err != nil {
		return proposal{}, err
	}
	plan.Reason = reason
	forecast(c.Predictor, t.snapshot, plan, string(kind))
	p := c.propose(t, kind, plan)
	p.action.Of = of.ID
	p.action.of = of
	p.action.undoes = true
	return p, nil
}

// hold answers that no plan can be made now.
func (c *Controller) hold(t *turn, reason string) proposal {
	plan := &twin.Plan{Reason: reason}
	plan.Before = predict(c.Predictor, t.snapshot, plan, "")
	plan.After = plan.Before
	return proposal{plan: plan, held: true}
}

// proposeRepair ends a loop or a black hole. Without an observation it has the devices that answer
// looked at, since a router that dies takes its telemetry with it just as its failure makes loops.
func (c *Controller) proposeRepair(ctx context.Context, t *turn) proposal {
	if t.snapshot == nil {
		p := proposal{err: t.unobserved, drained: true}
		if ctx.Err() == nil {
			p.action = &action{Decision: c.newDecision(KindRepair, "telemetry failed, and the devices that answer hold routes that loop")}
		}
		return p
	}
	if plan := twin.Repair(t.snapshot); plan != nil {
		p := c.propose(t, KindRepair, plan)
		p.drained = true
		return p
	}
	return proposal{}
}

// proposeOrderedRollback also pauses in Auto, or the next cycle would make the plan again.
func (c *Controller) proposeOrderedRollback(_ context.Context, t *turn) proposal {
	if t.order.Verb != VerbRollback {
		return proposal{}
	}
	id := t.target.ID
	if c.state.InForce()[id] == nil && id != c.state.Unfinished {
		return proposal{obeys: true, err: notNow("decision %d, which is %s, has no changes in force", id, t.target.Outcome)}
	}
	reason := fmt.Sprintf("to roll back decision %d", id)
	var findings []event
	if c.Mode == Auto {
		reason += ", and pause"
		findings = append(findings, paused{})
	}
	p, err := c.proposeUndo(t, KindRollback, t.target, reason)
	if err != nil {
		return proposal{obeys: true, err: notNow("with decision %d undone, %v; withdraw is always safe", id, err)}
	}
	p.findings = findings
	p.obeys = true
	p.action.order = t.given
	p.action.brakes = c.Mode == Auto
	return p
}

// holdUnrecorded spares the planner while no plan could be written down.
func (c *Controller) holdUnrecorded(_ context.Context, t *turn) proposal {
	if c.state.failure == nil {
		return proposal{}
	}
	p := c.hold(t, c.state.failure.Error())
	p.err = c.state.failure
	return p
}
