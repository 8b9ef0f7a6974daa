package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/twin"
)

// maxAttempts is how many cycles a recovery or a verification may hold back new plans.
const maxAttempts = 3

// keepsUp reports whether the journal speaks for the devices. In a dry run another controller may be at work on them.
func (c *Controller) keepsUp() bool { return c.Mode != DryRun && c.state.loaded }

// adoptDevices believes the devices while the journal cannot know what they hold, or wants nothing of them.
func (c *Controller) adoptDevices(_ context.Context, t *turn) proposal {
	if !c.keepsUp() || c.state.Known && c.state.Withdrawn == "" {
		return proposal{}
	}
	return proposal{findings: []event{devicesRead{t.snapshot, len(c.Southbound.InDoubt()) == 0}}}
}

// proposeRecovery takes an interrupted rollout further. Every wave left forwarding safe, so there is time to look first.
func (c *Controller) proposeRecovery(_ context.Context, t *turn) proposal {
	if !c.keepsUp() {
		return proposal{}
	}
	d := c.state.decisions[c.state.Unfinished]
	if c.state.Withdrawn != "" && (d != nil || holdsOurs(t.snapshot)) {
		p := c.hold(t, "the withdrawal is not complete")
		p.action = &action{Decision: c.newDecision(KindWithdrawal, c.state.Withdrawn), owed: d != nil}
		return p
	}
	switch {
	case d == nil:
		return proposal{}
	case c.state.attempts >= maxAttempts:
		return proposal{findings: []event{abandoned{d, "the devices ruled that out each time"}}}
	case d.Kind == KindRollback:
		return c.finishRollback(t, d)
	}
	return c.finishOrUndo(t, d)
}

// holdsOurs reports whether a device that answers has a detour or a route of ours.
func holdsOurs(s *twin.Snapshot) bool {
	answers := func(route twin.Route) bool { return s.Nodes[route.Node].Split != twin.SplitNone }
	return len(s.Detours) > 0 || slices.ContainsFunc(s.Routes, answers)
}

func (c *Controller) finishRollback(t *turn, d *Decision) proposal {
	of := c.state.decisions[d.Of]
	if of == nil {
		return proposal{findings: []event{abandoned{d, "the plan that it was to undo is no longer in the journal"}}}
	}
	p, err := c.proposeUndo(t, KindRollback, of, fmt.Sprintf("to finish decision %d, which was to roll back decision %d", d.ID, of.ID))
	if err != nil {
		return proposal{findings: []event{abandoned{d, err.Error()}}}
	}
	if of.ID == c.state.Verifying {
		p.judged = of
		p.action.harm = d.Reason
	}
	return p
}

func (c *Controller) finishOrUndo(t *turn, d *Decision) proposal {
	plan, stale := c.stillGood(t, d)
	if stale == nil && c.now().Sub(d.Began()) > c.settings.approvalExpiry() {
		stale = errors.New("it is too old")
	}
	if stale == nil {
		plan.Reason = fmt.Sprintf("to finish decision %d, which was interrupted", d.ID)
		p := c.propose(t, KindRecovery, plan)
		p.action.Of = d.ID
		p.action.of = d
		p.action.Room = t.room
		return p
	}
	if d.ReplacesUnsafe {
		// Undoing it would bring back what is unsafe. The next plan goes on from here.
		return proposal{findings: []event{abandoned{d, stale.Error()}}}
	}
	p, err := c.proposeUndo(t, KindRecovery, d, fmt.Sprintf("to undo decision %d, which was interrupted: %v", d.ID, stale))
	if err != nil {
		return proposal{findings: []event{abandoned{d, stale.Error()}}}
	}
	return p
}

// stillGood returns a decision's changes as a plan for a fresh snapshot, or says why they no longer suit it.
func (c *Controller) stillGood(t *turn, d *Decision) (*twin.Plan, error) {
	s := t.snapshot
	if !slices.Equal(d.Down, journal.DownLinks(s)) {
		return nil, errors.New("links have gone down or come up")
	}
	plan, err := d.Plan(s)
	if err != nil {
		return nil, err
	}
	diverted := dropDiversions(s, plan, t.Observation.Unreachable)
	if diverted {
		return nil, errors.New("it would send new traffic through a device that does not answer")
	}
	plan.Reason = d.Reason
	plan.ReplacesUnsafe = d.ReplacesUnsafe
	present := evened(s, d.EvenSplits)
	plan.Before = predict(c.Predictor, present, plan, " before the plan")
	plan.After = predict(c.Predictor, plan.Apply(grown(present, t.room)), plan, " after the plan")
	if d.Before != nil && d.After != nil {
		plan.Before.WorstFailure = d.Before.WorstFailure
		plan.After.WorstFailure = d.After.WorstFailure
	}
	if d.After != nil && worsens(plan, twin.Summary(*d.After)) {
		return nil, fmt.Errorf("the traffic has changed, and it would now raise the peak to %.0f%% and loss to %.2f%%",
			100*plan.After.PeakUtilization, 100*plan.After.Loss)
	}
	return plan, nil
}

// worsens reports whether a plan's result is clearly worse than both the present and what was promised.
func worsens(plan *twin.Plan, promised twin.Summary) bool {
	before, after := plan.Before, plan.After
	higher := after.PeakUtilization > max(before.PeakUtilization, promised.PeakUtilization)+peakSlack
	if after.ComingPeak.Known() {
		// A plan for many matrices may well be worse on the one that is expected.
		higher = after.ComingPeak.Mean > max(before.ComingPeak.Mean, promised.ComingPeak.Mean, promised.PeakUtilization)+peakSlack &&
			after.ComingPeak.High > before.ComingPeak.High-peakSlack
	}
	return higher || after.Loss > max(before.Loss, promised.Loss)+lossSlack
}

// proposeRestoration puts back what the devices have lost or gained behind our back, as after a reboot, if that is safe and does no harm.
func (c *Controller) proposeRestoration(_ context.Context, t *turn) proposal {
	if !c.keepsUp() || !c.state.Known {
		return proposal{}
	}
	s := t.snapshot
	plan := c.state.Restoration(s, t.Observation.Unsteered)
	if plan.Changes() == 0 {
		return proposal{}
	}
	plan.Reason = fmt.Sprintf("device %q no longer holds what was installed", s.Nodes[firstChanged(s, plan)].Name)
	dropDiversions(s, plan, t.Observation.Unreachable)
	after := plan.Apply(s)
	if plan.Changes() > 0 && after.Validate() == nil && twin.Repair(after) == nil && !s.HasTimetable() {
		forecast(c.Predictor, s, plan, "repair")
		if !worsens(plan, plan.Before) {
			return c.propose(t, KindDrift, plan)
		}
	}
	return proposal{findings: []event{driftAccepted{c.newDecision(KindDrift, plan.Reason), s}}}
}

func firstChanged(s *twin.Snapshot, plan *twin.Plan) twin.NodeID {
	if len(plan.Routes) > 0 {
		return plan.Routes[0].Node
	}
	if len(plan.Detours) > 0 {
		return plan.Detours[0].Node
	}
	return s.Links[plan.Queues[0].Link].From
}

// refreshEvery is the cycles between two tries, so that a device which cannot be mended does not hold back all plans.
const refreshEvery = 10

// proposeRefresh writes detours again that were made for other prefixes, ports or limits than their device has now.
func (c *Controller) proposeRefresh(_ context.Context, t *turn) proposal {
	outdated := t.Observation.OutdatedDetours
	if !c.keepsUp() || len(outdated) == 0 || t.Number < c.state.nextRefresh || t.order.Verb != "" {
		return proposal{}
	}
	held := c.hold(t, fmt.Sprintf("the detours on %s are out of date", suggest.Some("device", nodeNames(t.snapshot, outdated))))
	p := c.propose(t, KindDrift, held.plan)
	p.held = true
	p.action.outdated = outdated
	p.findings = []event{refreshTried{t.Number}}
	return p
}
