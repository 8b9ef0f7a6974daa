package journal

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// prunedAtOnce keeps one write small.
const prunedAtOnce = 25

// PruneBefore drops some of the decisions that ended before a time, but none that is needed. It reports whether more may be left.
// Large decisions are slow to read, so once the time is spent it drops those that it has found.
func (j Journal) PruneBefore(ctx context.Context, cutoff time.Time, needed func(DecisionID) bool, spend time.Duration) (bool, error) {
	began := time.Now()
	ids, err := j.ids(ctx)
	if err != nil {
		return true, err
	}
	// A damaged entry has no time of its own, so it goes with the next one that does.
	var old, damaged []DecisionID
	for _, id := range ids {
		if needed(id) {
			continue
		}
		d, err := j.stored(ctx, id)
		if errors.Is(err, ErrDamaged) {
			damaged = append(damaged, id)
			continue
		}
		if err != nil {
			return true, errors.Join(err, j.drop(ctx, old))
		}
		if cmp.Or(d.Last, d.Time).After(cutoff) {
			break
		}
		old = append(append(old, damaged...), id)
		damaged = nil
		if len(old) >= prunedAtOnce || time.Since(began) >= spend {
			return true, j.drop(ctx, old[:min(len(old), prunedAtOnce)])
		}
	}
	return false, j.drop(ctx, old)
}

// PruneTo drops all but so many of the latest decisions, and those that the state names.
func (j Journal) PruneTo(ctx context.Context, state *State, kept int) error {
	ids, err := j.ids(ctx)
	var old []DecisionID
	for _, id := range ids[:max(0, len(ids)-kept)] {
		if !state.Names(id) {
			old = append(old, id)
		}
	}
	return errors.Join(err, j.drop(ctx, old))
}

func (j Journal) drop(ctx context.Context, ids []DecisionID) error {
	if len(ids) == 0 {
		return nil
	}
	var entries []Entry
	for _, id := range ids {
		for _, key := range keysOf(id) {
			entries = append(entries, Entry{Key: key})
		}
	}
	return j.Store.Write(ctx, entries...)
}
