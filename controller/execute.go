package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/southbound"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// execute is the only path to a device: prepare, write ahead, send and read back. It goes as far as the verdict allows.
func (c *Controller) execute(ctx context.Context, t *turn, a *action, v verdict) error {
	if v.outcome == Refused {
		return c.holdBack(t, a, v)
	}
	rollout, err := c.prepare(ctx, a)
	if err == nil {
		c.state.apply(prepared{a, rollout})
	}
	switch {
	case errors.Is(err, errOvertaken):
		t.take(c.hold(t, err.Error()))
		t.drained = true
		t.obeyed = false
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case t.unobserved != nil && (err != nil || len(rollout.Waves) == 0):
		return c.noLoopFound(t, err)
	case err != nil:
		return c.ruleOut(t, a, err)
	case v.outcome != Applying:
		t.Rollout = rollout
		c.forecastRepair(a)
		return c.holdBack(t, a, v)
	case len(rollout.Waves) == 0 && !a.ordered() && !a.owed && a.of == nil:
		// Telemetry was behind the devices.
		t.drained = true
		return nil
	}
	return c.send(ctx, t, a, rollout)
}

// holdBack records a decision that is not sent.
func (c *Controller) holdBack(t *turn, a *action, v verdict) error {
	if a.Outcome == Waiting {
		// The refusal is an entry of its own, and the plan goes on waiting.
		refusal := c.newDecision(a.Kind, "")
		refusal.Of = a.ID
		c.state.apply(heldBack{action: &action{Decision: refusal, order: a.order}, verdict: v})
		return notNow("%s; decision %d goes on waiting", v.reason, a.ID)
	}
	c.state.apply(heldBack{action: a, verdict: v, expiry: c.settings.approvalExpiry()})
	t.Decision = c.state.last
	if a.ordered() {
		return notNow("%s", v.reason)
	}
	return nil
}

// ruleOut records a decision that the last look at the devices has refused.
func (c *Controller) ruleOut(t *turn, a *action, cause error) error {
	failure := fmt.Errorf("checking the %s: %w", a.noun(), cause)
	c.state.apply(ruledOut{a, failure})
	t.Decision = a.Decision
	if a.ID == 0 {
		t.Decision = c.state.last
	}
	return failure
}

// noLoopFound records that telemetry failed, and that nothing could be repaired without it.
func (c *Controller) noLoopFound(t *turn, err error) error {
	if err != nil {
		err = fmt.Errorf("looking for loops failed too: %w", err)
	}
	refusal := verdict{Refused, objection{GuardTelemetry, joined(t.unobserved, err).Error()}}
	return joined(err, c.holdBack(t, &action{Decision: c.newDecision(KindPlan, "")}, refusal))
}

func (a *action) noun() string {
	if a.plan == nil {
		return string(a.Kind)
	}
	return "plan"
}

var errOvertaken = errors.New("the network changed while the plan was being checked")

// prepare reads the devices, and works out the waves. It sends nothing.
func (c *Controller) prepare(ctx context.Context, a *action) (*southbound.Rollout, error) {
	if a.Kind == KindWithdrawal {
		return c.Southbound.PrepareWithdrawal(ctx, c.Telemetry.Network())
	}
	if a.plan == nil {
		return c.Southbound.PrepareRepair(ctx, c.Telemetry.Network())
	}
	if len(a.outdated) > 0 {
		return c.prepareRefresh(ctx, a)
	}
	if !a.urgent() {
		// A device that has just hung takes a timeout to show it, which a repair must not wait for.
		var stop context.CancelFunc
		ctx, stop = c.Telemetry.UntilChanged(ctx)
		defer stop()
	}
	// A dead node's neighbours report it one by one, so a snapshot may still count on it. Waiting for its answer would hold up the repair.
	known := fleet.Isolated(a.snapshot.Links)
	ctx, stop := watch(ctx, func() error {
		isolated := fleet.Isolated(c.Telemetry.Links())
		if slices.ContainsFunc(isolated, func(node twin.NodeID) bool { return !slices.Contains(known, node) }) {
			return telemetry.ErrChanged
		}
		return nil
	})
	defer stop()
	rollout, err := c.Southbound.Prepare(ctx, a.snapshot, a.plan)
	if errors.Is(context.Cause(ctx), telemetry.ErrChanged) {
		return nil, errOvertaken
	}
	return rollout, err
}

func (c *Controller) prepareRefresh(ctx context.Context, a *action) (*southbound.Rollout, error) {
	rollout, err := c.Southbound.PrepareRefresh(ctx, a.snapshot, a.outdated)
	if err == nil && len(rollout.Waves) == 0 && len(rollout.Left) > 0 {
		return nil, errors.New(strings.Join(rollout.Left, "; "))
	}
	return rollout, err
}

// send has each wave pass the gate and be written down before it goes.
func (c *Controller) send(ctx context.Context, t *turn, a *action, rollout *southbound.Rollout) error {
	// Telemetry may cut the rollout short, since a repair may be due.
	rollout.Links = c.Telemetry.Links
	rollout.BeforeWave = func(ctx context.Context, _ int, wave []southbound.Request) error {
		err := c.beginWave(ctx, t, a, wave)
		if err == nil {
			c.progress.Store(&Progress{Decision: a.ID, Order: a.order, Wave: len(a.Waves), Waves: max(len(a.Waves), len(rollout.Waves))})
		}
		return err
	}
	// Until its first wave, a rollout may be waiting out an earlier Set.
	waiting, stop := watch(ctx, func() error { return c.brakeOn(a) })
	err := rollout.Send(waiting)
	stop()
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(waiting), errBraked) || errors.Is(err, errBraked) {
		err = stoppedError{objection{GuardPaused, errBraked.Error()}}
	}
	stopped, braked := errors.AsType[stoppedError](err)
	if braked && len(a.Waves) == 0 {
		return c.holdBack(t, a, verdict{Refused, stopped.objection})
	}
	if err == nil && a.Kind == KindWithdrawal && len(rollout.Left) > 0 {
		err = fmt.Errorf("%w: %s", ErrIncomplete, strings.Join(rollout.Left, "; "))
	}

	c.forecastRepair(a)
	c.state.apply(rolloutEnded{
		action: a, failure: err, braked: braked, now: c.now(), lateSets: c.Southbound.InDoubt(), verify: c.settings.Verify,
	})
	c.noteOrder(t, a)
	if !t.sent {
		t.Decision = a.Decision
		t.Rollout = rollout
		t.Applied = err == nil && len(rollout.Waves) > 0
		t.sent = true
	}
	if err != nil && !errors.Is(err, ErrIncomplete) {
		return fmt.Errorf("applying the %s: %w", a.noun(), err)
	}
	return err
}

// ErrIncomplete marks a withdrawal that did all that was safe, and had to leave something.
var ErrIncomplete = errors.New("the withdrawal is not complete")

// urgent says that an action is sent whether or not the journal takes it.
func (a *action) urgent() bool {
	return slices.Contains([]Kind{KindRepair, KindDrain, KindRollback, KindWithdrawal}, a.Kind)
}

// brakeOn may be called at any time.
func (c *Controller) brakeOn(a *action) error {
	if a.urgent() {
		return nil
	}
	return c.braked()
}

func (c *Controller) beginWave(ctx context.Context, t *turn, a *action, wave []southbound.Request) error {
	if objection := c.admitWave(t, a); objection.guard != "" {
		return stoppedError{objection}
	}
	var nodes []string
	for _, request := range wave {
		nodes = append(nodes, request.Node)
	}
	c.state.apply(waveBegan{action: a, nodes: nodes, now: c.now(), lateSets: c.Southbound.InDoubt()})
	c.noteOrder(t, a)
	err := c.writeAhead(ctx, a)
	if err != nil {
		c.state.apply(waveNotSent{a})
	}
	return err
}

// writeAhead returns an error if the wave may not go.
func (c *Controller) writeAhead(ctx context.Context, a *action) error {
	switch {
	case !a.urgent():
		return c.flush(ctx, usualWait)
	case c.Replicated && (a.Kind == KindRollback || a.Kind == KindWithdrawal):
		// A store that is silent is about to have another leader, which would put back what it was not told of.
		if err := c.flush(ctx, usualWait); errors.Is(err, journal.ErrNoAnswer) {
			return err
		}
	case c.state.failure == nil:
		_ = c.flush(ctx, urgentWait)
	}
	return nil
}

// forecastRepair comes last, since a repair does not wait for its figures.
func (c *Controller) forecastRepair(a *action) {
	if a.Kind == KindRepair && a.plan != nil {
		forecast(c.Predictor, a.snapshot, a.plan, "repair")
		c.state.apply(forecastRenewed{a.Decision, a.plan, a.MeasuredBefore, nil})
	}
}
