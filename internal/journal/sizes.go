package journal

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Sized is a store that knows how many bytes its decisions take. Only one may write to the store below it.
// It is not safe for concurrent use.
type Sized struct {
	Store
	// bytes is by key, and total is their sum.
	bytes map[string]int
	total int64
	// held has every decision once listed is set. unread has those from before this process that are still to be measured, oldest first.
	held   map[DecisionID]bool
	unread []DecisionID
	listed bool
}

// NewSized wraps a store. What that already holds is measured by Trim, a part at a time.
func NewSized(store Store) *Sized {
	return &Sized{Store: store, bytes: make(map[string]int), held: make(map[DecisionID]bool)}
}

// Write implements Store.
func (s *Sized) Write(ctx context.Context, entries ...Entry) error {
	err := s.Store.Write(ctx, entries...)
	for _, entry := range entries {
		// A write that fails may land all the same, so only a deletion must be sure.
		if err == nil || entry.Value != nil {
			s.note(entry.Key, entry.Value)
		}
	}
	return err
}

func (s *Sized) note(key string, value []byte) {
	_, number, _ := strings.Cut(key, "/")
	id, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return
	}
	s.total += int64(len(value) - s.bytes[key])
	if value != nil {
		s.bytes[key], s.held[DecisionID(id)] = len(value), true
		return
	}
	delete(s.bytes, key)
	if key == decisionKey(DecisionID(id)) {
		delete(s.held, DecisionID(id))
	}
}

// Trim drops the oldest decisions, but none that is needed, until all take at most so many bytes.
// It does at least one step, and begins no other once the time is spent. The next call goes on from there.
func (s *Sized) Trim(ctx context.Context, most int64, needed func(DecisionID) bool, spend time.Duration) error {
	began := time.Now()
	if err := s.list(ctx); err != nil {
		return err
	}
	for more := true; more; {
		var err error
		if old := s.excess(most, needed); len(old) > 0 {
			err = Journal{s}.drop(ctx, old)
		} else if len(s.unread) > 0 {
			err = s.measureNewestUnread(ctx)
		} else {
			return nil
		}
		if err != nil {
			return err
		}
		more = time.Since(began) < spend
	}
	return nil
}

func (s *Sized) list(ctx context.Context) error {
	if s.listed {
		return nil
	}
	ids, err := Journal{s.Store}.ids(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		s.held[id] = true
	}
	s.unread, s.listed = ids, true
	return nil
}

// excess returns the next decisions to drop. Those not yet measured are the oldest, so they go without being read.
func (s *Sized) excess(most int64, needed func(DecisionID) bool) (old []DecisionID) {
	over := s.total - most
	if over <= 0 {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(s.held)) {
		if over <= 0 || len(old) == prunedAtOnce {
			break
		}
		if needed(id) {
			continue
		}
		old = append(old, id)
		for _, key := range keysOf(id) {
			over -= int64(s.bytes[key])
		}
	}
	return old
}

func (s *Sized) measureNewestUnread(ctx context.Context) error {
	last := len(s.unread) - 1
	if id := s.unread[last]; s.held[id] {
		for _, key := range keysOf(id) {
			value, err := s.Get(ctx, key)
			if err != nil && !errors.Is(err, ErrDamaged) {
				return err
			}
			if value != nil {
				s.note(key, value)
			}
		}
	}
	s.unread = s.unread[:last]
	return nil
}
