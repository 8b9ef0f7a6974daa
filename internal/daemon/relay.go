package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/store"
)

// Orders pass between replicas through etcd. So no replica needs another's address, no token
// leaves the replica that checked it, and an order outlasts both its sender and its leader.

// causes are the errors that keep their meaning on the way back.
var causes = map[string]error{"not-now": controller.ErrNotNow, "no-decision": controller.ErrNoDecision, "key-reused": controller.ErrKeyReused}

// relayedError is the leader's error.
type relayedError struct{ store.Answer }

func (e relayedError) Error() string { return e.Answer.Error }
func (e relayedError) Unwrap() error { return causes[e.Cause] }

func answerOf(d *controller.Decision, err error) (answer store.Answer) {
	if d != nil {
		answer.Decision = d.ID
	}
	if err != nil {
		answer.Error, answer.Cause = err.Error(), causeOf(err)
	}
	return answer
}

// causeOf is empty for an order that failed, and was not refused.
func causeOf(err error) string {
	for name, cause := range causes {
		if errors.Is(err, cause) {
			return name
		}
	}
	return ""
}

// orderPatience allows for a handover or two. An order that no leader has taken by then would come as a surprise.
func (s *Service) orderPatience() time.Duration {
	return max(30*time.Second, 3*s.config().Store.Etcd.Lease)
}

// passOn leaves an order in etcd, and waits for a leader's answer.
func (s *Service) passOn(ctx context.Context, order api.Order) (*controller.Decision, error) {
	etcd := s.journal.etcd
	candidates, err := etcd.Candidates(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w, and cannot pass the order on, so give it to another replica: %w", api.ErrNotLeading, err)
	}
	if len(candidates) > 0 && !candidates[0].TakesOrders {
		return nil, fmt.Errorf("%w: replica %q leads, and is too old to take an order from another", api.ErrNotLeading, candidates[0].Name)
	}
	posted := store.Order{Key: order.Key, Verb: string(order.Verb), ID: order.ID, By: order.By, Expires: time.Now().Add(s.orderPatience())}
	answer, err := s.awaitAnswer(ctx, posted)
	if errors.Is(err, controller.ErrKeyReused) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w, and passed the order on: %w", api.ErrNotLeading, err)
	}
	var d *controller.Decision
	if answer.Decision != 0 {
		d, err = s.Decision(ctx, answer.Decision)
	}
	if answer.Error != "" {
		return d, relayedError{*answer}
	} else if err != nil {
		return nil, fmt.Errorf("%w; the leader carried the order out as decision %d, which cannot be read: %w", api.ErrNotLeading, answer.Decision, err)
	}
	return d, nil
}

func (s *Service) awaitAnswer(ctx context.Context, posted store.Order) (*store.Answer, error) {
	const unsure = "history says whether it was carried out"
	etcd := s.journal.etcd
	changed, stop := etcd.WatchAnswer(ctx, posted.Key)
	defer stop()
	for {
		late := time.Now().After(posted.Expires)
		o, err := etcd.Order(ctx, posted.Key)
		switch {
		case err != nil:
		case o == nil && late:
			return nil, fmt.Errorf("no leader took it in %v, so it was dropped", s.orderPatience())
		case o == nil:
			err = etcd.Post(ctx, posted)
		case o.Verb != posted.Verb || o.ID != posted.ID:
			return nil, controller.ErrKeyReused
		case o.Answer != nil:
			return o.Answer, nil
		case late && !o.Taken:
			err = etcd.Drop(ctx, o)
		case late:
			var leader string
			leader, err = etcd.Leader(ctx)
			if err == nil && leader == "" {
				err = errors.New("the leader that took it has gone, and there is no other")
			}
		}
		if err != nil && (late || errors.Is(err, store.ErrFull)) {
			return nil, fmt.Errorf("%w; %s", err, unsure)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("%w; %s", ctx.Err(), unsure)
		}
	}
}

// takeOrders carries out what the replicas pass on, in the order that it came. But a brake never waits behind a plan's rollout.
func (s *Service) takeOrders(ctx context.Context, l *leadership) {
	changed, stop := s.journal.etcd.WatchOrders(ctx)
	defer stop()
	var working sync.WaitGroup
	defer working.Wait()
	var begun sync.Map
	// Each of these is closed once the last order of its kind has been answered.
	var lastAboutAPlan, lastOther chan struct{}
	for {
		// What fails here is tried again in a second.
		orders, _ := s.journal.etcd.Orders(ctx)
		for _, o := range orders {
			if _, known := begun.Load(o.Key); known {
				continue
			}
			if !s.take(ctx, l, o) {
				break
			}
			last := &lastOther
			if verb := api.Verb(o.Verb); verb == api.Approve || verb == api.Reject || verb == api.Rollback {
				last = &lastAboutAPlan
			}
			before, done := *last, make(chan struct{})
			*last = done
			begun.Store(o.Key, true)
			// It may have to wait for a resume, which waits for the rollout.
			release := l.loop.Anticipate(controller.Verb(o.Verb))
			working.Go(func() {
				defer close(done)
				defer begun.Delete(o.Key)
				if before != nil {
					<-before
				}
				release()
				s.answer(ctx, l, o)
			})
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// take drops an order that has come too late, unless an earlier leader began it and so owes an answer.
func (s *Service) take(ctx context.Context, l *leadership, o *store.Order) bool {
	if time.Now().After(o.Expires) {
		state, err := s.history().State(ctx)
		if err != nil {
			return false
		}
		if _, begun := state.Receipts.Find(o.Key); !begun {
			s.options.Log.Warn("an operator's order came too late, and is dropped", "order", o.Verb, "id", o.ID, "expired", o.Expires)
			_ = s.journal.etcd.Drop(ctx, o)
			return false
		}
	}
	taken, _ := l.elected.Take(ctx, o)
	return taken
}

func (s *Service) answer(ctx context.Context, l *leadership, o *store.Order) {
	d, err := s.obey(ctx, api.Order{Verb: api.Verb(o.Verb), ID: o.ID, Key: o.Key, By: o.By})
	if errors.Is(err, errNoTerm) || err != nil && ctx.Err() != nil {
		return
	}
	if err := l.elected.Answer(o, answerOf(d, err)); err != nil && !l.over() {
		s.options.Log.Warn("the answer to an operator's order was not passed back", "order", o.Verb, "error", err)
	}
}
