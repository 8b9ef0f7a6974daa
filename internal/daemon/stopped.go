package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/store"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/twin"
)

// Stopped is the api.Operator of a config whose controller is not running here. It has the store open only during a call.
type Stopped struct {
	Config     *config.Config
	LoadModels ModelLoader
	Log        *slog.Logger
}

func (s Stopped) open(ctx context.Context, n journal.Network, openFile func(string) (*store.File, error)) (journalStore, error) {
	j, err := openStore(ctx, s.Config, n, openFile)
	if errors.Is(err, store.ErrInUse) {
		err = fmt.Errorf("the journal %s: %w, whose API was not reached; if it serves one, give --api", s.Config.Store.Path, store.ErrInUse)
	}
	return j, err
}

// readStopped takes a store that does not exist yet for an empty one.
func readStopped[T any](ctx context.Context, s Stopped, read func(journalStore, controller.Journal) (T, error)) (none T, _ error) {
	j, err := s.open(ctx, identityOf(s.Config, nil), store.OpenFileReadOnly)
	if errors.Is(err, fs.ErrNotExist) && !replicated(s.Config) {
		return read(j, emptyJournal())
	} else if err != nil {
		return none, err
	}
	defer j.close()
	return read(j, controller.Journal{Store: j.store()})
}

func emptyJournal() controller.Journal { return journal.Journal{Store: new(journal.Memory)} }

// Status implements api.Operator.
func (s Stopped) Status(ctx context.Context) (*api.Status, error) {
	return readStopped(ctx, s, func(j journalStore, history journal.Journal) (*api.Status, error) {
		state, err := history.State(ctx)
		if err != nil {
			return nil, err
		}
		status := &api.Status{Role: api.Stopped, Store: s.Config.Store.Path, Status: controller.Status{
			Mode: string(s.Config.Mode), Paused: state.Paused, Withdrawn: state.Withdrawn, Brake: state.Brake,
			Routes: len(state.Routes), Detours: len(state.Detours),
			InForce: state.Latest(), Unfinished: state.Unfinished,
			Waiting: state.Waiting, Verifying: state.Verifying, LastDecision: state.LastID, Rollbacks: len(state.Rollbacks),
		}}
		if j.etcd != nil {
			status.Store = j.describe(s.Config)
			status.Leader, err = j.etcd.Leader(ctx)
		}
		return status, err
	})
}

// History implements api.Operator.
func (s Stopped) History(ctx context.Context, limit int) ([]*controller.Decision, error) {
	return readStopped(ctx, s, func(_ journalStore, j controller.Journal) ([]*controller.Decision, error) {
		return j.Decisions(ctx, limit)
	})
}

// Decision implements api.Operator.
func (s Stopped) Decision(ctx context.Context, id controller.DecisionID) (*controller.Decision, error) {
	return readStopped(ctx, s, func(_ journalStore, j controller.Journal) (*controller.Decision, error) { return j.Decision(ctx, id) })
}

// Snapshot implements api.Operator.
func (s Stopped) Snapshot(ctx context.Context, id controller.DecisionID) (*twin.Snapshot, error) {
	return readStopped(ctx, s, func(_ journalStore, j controller.Journal) (*twin.Snapshot, error) { return j.Snapshot(ctx, id) })
}

// Replay implements api.Operator.
func (s Stopped) Replay(ctx context.Context, id controller.DecisionID) (*api.Replay, error) {
	return readStopped(ctx, s, func(_ journalStore, j controller.Journal) (*api.Replay, error) {
		return replay(ctx, s.Config, s.LoadModels, j, id)
	})
}

// takeCharge returns a term whose end also closes the store.
func (s Stopped) takeCharge(ctx context.Context, n journal.Network) (*term, error) {
	j, err := s.open(ctx, n, store.OpenFile)
	if err != nil {
		return nil, err
	}
	t, err := j.campaignBriefly(ctx, s.Config)
	if err != nil {
		j.close()
		return nil, err
	}
	resign := t.resign
	t.resign = func() { resign(); j.close() }
	return t, nil
}

// Order implements api.Operator. It is the controller for as long as the order takes.
func (s Stopped) Order(ctx context.Context, order api.Order) (*controller.Decision, error) {
	order.By = api.LocalUser()
	t, err := s.takeCharge(ctx, identityOf(s.Config, nil))
	if err != nil {
		return nil, err
	}
	defer t.resign()
	if order.Verb == api.Reject || order.Verb == api.Pause || order.Verb == api.Resume {
		return CarryOut(t.ctx, &controller.Controller{Store: t.store}, order)
	}
	c := new(*s.Config)
	// The plan in question was made by a run whose mode came from a flag.
	if c.Mode == config.DryRun || order.Verb == api.Approve {
		c.Mode = config.Approve
	}
	settings, err := newSettings(c, s.LoadModels)
	if err != nil {
		return nil, err
	}
	a, err := Open(c)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	loop, err := a.enter(t, settings, s.Log)
	if err != nil {
		return nil, err
	}
	return CarryOut(t.ctx, loop, order)
}
