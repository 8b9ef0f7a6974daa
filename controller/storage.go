package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/journal"
)

// How long the controller waits for its store.
const (
	// urgentWait is all that a repair or a brake is ever held up for.
	urgentWait = 500 * time.Millisecond
	// failingWait is for a store that failed the last time, and usualWait for one that did not.
	failingWait = 5 * time.Second
	usualWait   = 30 * time.Second
)

// storage is the controller's way to its store.
type storage struct {
	// journal is over a store that is never waited for past a deadline.
	journal Journal
	// sized is that store.
	sized  *journal.Sized
	pruned time.Time
}

// begin starts a turn. It takes up the fields that a program may have set, and does what no turn has managed yet.
func (c *Controller) begin(ctx context.Context, wait time.Duration) {
	c.settings.Mode, c.settings.Planner, c.settings.Predictor = c.Mode, c.Planner, c.Predictor
	if c.storage.journal.Store == nil {
		c.storage.sized = journal.NewSized(journal.Impatient(c.Journal().Store))
		c.storage.journal.Store = c.storage.sized
	}
	if !c.state.loaded {
		if err := c.load(ctx, wait); err != nil {
			c.state.apply(journalTried{fmt.Errorf("the journal cannot be read, so only repairs are made: %w", err)})
		}
		c.publish(nil, nil)
	}
	c.claimDevices(ctx)
}

var errWanted = errors.New("a failure or an operator's order could not wait")

// storeContext bounds a call to the store. It outlasts its parent, since what has been decided is written down even during a stop.
func (c *Controller) storeContext(ctx context.Context, wait time.Duration) (context.Context, func()) {
	if c.state.failure != nil {
		wait = min(wait, failingWait)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wait)
	began := time.Now()
	ctx, stop := watch(ctx, func() error {
		if time.Since(began) >= urgentWait && (c.braked() != nil || c.Telemetry != nil && c.Telemetry.SawFailure()) {
			return errWanted
		}
		return nil
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

func (c *Controller) load(ctx context.Context, wait time.Duration) error {
	ctx, stop := c.storeContext(ctx, wait)
	defer stop()
	j := c.storage.journal
	match := journal.Match{SameDevices: true}
	stored, err := j.State(ctx)
	if err == nil && !c.Network.Equal(Network{}) {
		match, err = journal.MatchNetwork(ctx, j.Store, c.Network)
	}
	if err != nil {
		return err
	}
	decisions := make(map[DecisionID]*Decision)
	wanted := append(slices.Clone(stored.Sending), stored.Unfinished, stored.Waiting, stored.Verifying)
	for i := 0; i < len(wanted); i++ {
		id := wanted[i]
		if id == 0 || decisions[id] != nil {
			continue
		}
		switch d, err := j.Decision(ctx, id); {
		case err == nil:
			decisions[id] = d
			wanted = append(wanted, d.Of)
		case !errors.Is(err, ErrNoDecision) && !errors.Is(err, journal.ErrDamaged):
			return err
		}
	}
	var calibration []byte
	if stored.Calibration != 0 {
		calibration, err = j.Calibration(ctx)
		if err != nil && !errors.Is(err, journal.ErrDamaged) {
			return err
		}
	}
	c.state.apply(journalLoaded{stored: stored, decisions: decisions, calibration: calibration, sameDevices: match.SameDevices})
	if !c.Network.Equal(match.Stored) {
		c.state.apply(networkFound{c.Network})
	}
	if len(stored.LateSets) > 0 && c.Southbound != nil {
		c.Southbound.ExpectLateSets(stored.LateSetsAt, stored.LateSets...)
	}
	return nil
}

// flush writes the state, with all that has happened since the store last took it.
func (c *Controller) flush(ctx context.Context, wait time.Duration) error {
	if !c.state.loaded {
		return c.state.failure
	}
	ctx, stop := c.storeContext(ctx, wait)
	defer stop()
	if c.Store == nil {
		c.state.writer.DropSnapshots()
	}
	err := c.state.writer.Flush(ctx, c.storage.journal.Store, &c.state.State)
	if err != nil {
		err = fmt.Errorf("the journal cannot be written, so only repairs are made: %w", err)
	}
	c.state.apply(journalTried{err})
	c.publish(nil, nil)
	return err
}

// recall finds a decision wherever its latest form is.
func (c *Controller) recall(ctx context.Context, id DecisionID) (*Decision, error) {
	if d := c.state.decisions[id]; d != nil {
		return d, nil
	}
	for _, d := range c.state.writer.Unwritten() {
		if d.ID == id {
			return d, nil
		}
	}
	ctx, stop := c.storeContext(ctx, usualWait)
	defer stop()
	return c.storage.journal.Decision(ctx, id)
}

// prune drops some of the decisions that are past the store's limits, and goes on in the next cycle if there are more.
func (c *Controller) prune(ctx context.Context) {
	const keptInMemory, pruneEvery, spend = 100, time.Hour, urgentWait / 2
	if c.state.failure != nil || ctx.Err() != nil {
		return
	}
	ctx, stop := c.storeContext(ctx, failingWait)
	defer stop()
	if c.Store == nil {
		_ = c.storage.journal.PruneTo(ctx, &c.state.State, keptInMemory)
		return
	}
	needed := func(id DecisionID) bool { return c.state.Names(id) || c.state.decisions[id] != nil }
	if most := c.settings.MaxStoredBytes; most > 0 {
		if err := c.storage.sized.Trim(ctx, most, needed, spend); err != nil {
			c.log().Warn("keeping the journal within its size will be tried again", "error", err)
			return
		}
	}
	if c.settings.Retention == 0 || c.now().Sub(c.storage.pruned) < pruneEvery {
		return
	}
	more, err := c.storage.journal.PruneBefore(ctx, c.now().Add(-c.settings.Retention), needed, spend)
	if err != nil {
		c.log().Debug("pruning the journal will be tried again", "error", err)
	} else if !more {
		c.storage.pruned = c.now()
	}
}
