package daemon

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/store"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/southbound"
)

// Withdraw takes everything back while no controller runs. It is recorded if the store allows, and goes ahead with a warning if not.
// The rollout is nil unless it was sent; what it had to leave is not an error.
func (a *App) Withdraw(ctx context.Context, warn func(string)) (*southbound.Rollout, error) {
	var err error
	a.checked, err = a.Discover(ctx)
	if err != nil {
		return nil, err
	}
	loop := &controller.Controller{Southbound: a.writer}
	t, err := Stopped{Config: a.config}.takeCharge(ctx, identityOf(a.config, a.checked))
	switch {
	case err == nil:
		defer t.resign()
		ctx = t.ctx
		a.writer.ElectionID, a.writer.Leading = t.electionID, t.held
		loop.Store = t.store
	case errors.Is(err, errLed):
		return nil, err
	case errors.Is(err, journal.ErrOtherNetwork):
		warn("the withdrawal is not recorded: " + err.Error())
	case errors.Is(err, store.ErrInUse):
		warn("a controller has the store, and will install its detours and routes again unless it is stopped")
		fallthrough
	default:
		warn(notRecorded + err.Error())
	}
	if err := a.recallDevices(ctx, loop.Store); err != nil {
		return nil, err
	}
	if err := a.hearOfLinks(ctx); err != nil {
		return nil, err
	}
	loop.Network = identityOf(a.config, a.checked)
	loop.Telemetry = a.collector
	return withdrawOnce(ctx, loop, warn)
}

const notRecorded = "the withdrawal is not recorded, so withdraw again before the journal is next used, " +
	"or its detours and routes will be put back: "

// hearOfLinks starts telemetry, and gives it a moment. News of a link that has long been down would cut a rollout short.
func (a *App) hearOfLinks(ctx context.Context) error {
	const patience = 3 * time.Second
	if err := a.subscribe(context.WithoutCancel(ctx), slog.New(slog.DiscardHandler)); err != nil {
		return err
	}
	hearing, stop := context.WithTimeout(ctx, patience)
	defer stop()
	_ = a.collector.Ready(hearing)
	return ctx.Err()
}

func withdrawOnce(ctx context.Context, loop *controller.Controller, warn func(string)) (*southbound.Rollout, error) {
	before, unread := loop.Journal().State(ctx)
	cycle, err := loop.Obey(ctx, controller.Order{Verb: controller.VerbWithdraw, By: api.LocalUser()})
	// Only a running controller needs holding back. Whoever starts the next one means it to work.
	if unread == nil && !before.Paused && before.Withdrawn == "" {
		const reason = "no controller was running at the withdrawal, so the next one starts in its own mode"
		_, _ = loop.Obey(context.WithoutCancel(ctx), controller.Order{Verb: controller.VerbResume, By: api.LocalUser(), Reason: reason})
	}
	if failure := loop.Status().JournalError; failure != "" {
		warn(notRecorded + failure)
	}
	if d := cycle.Decision; d != nil && d.Outcome == controller.Applied || errors.Is(err, controller.ErrIncomplete) {
		return cycle.Rollout, nil
	}
	return nil, err
}
