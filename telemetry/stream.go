package telemetry

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/dialect"
	"github.com/twinroute/twinroute/internal/fleet"
)

const firstRetry, slowestRetry = 100 * time.Millisecond, 10 * time.Second

var errSilent = errors.New("its counters did not arrive in time, or their timestamps stand still")

// stream is one subscription to one device, and what has come over it.
type stream struct {
	member        *fleet.Member
	subscriptions []*gnmi.Subscription
	optional      bool
	// counters picks out what must have a new sample for the stream to be fresh.
	counters func(*datatree.Node) readings
	// linkChanged is nil for a stream that carries no link state.
	linkChanged chan<- struct{}
	// news wakes await.
	news chan struct{}

	mu sync.Mutex
	// tree is nil until the device has sent everything once, and failure then says why, if there is a reason.
	tree    *datatree.Node
	failure error
	meter   meter
	up      map[string]bool
	heard   time.Time
	hangUp  context.CancelCauseFunc
}

func newMainStream(m *fleet.Member, interval time.Duration, linkChanged chan<- struct{}) *stream {
	return &stream{
		member: m, news: make(chan struct{}, 1), linkChanged: linkChanged,
		subscriptions: slices.Concat(
			subscriptions(m.Dialect.ForwardingPaths(m.Interfaces()), gnmi.SubscriptionMode_ON_CHANGE, 0),
			subscriptions(m.Dialect.TrafficPaths(m.Interfaces()), gnmi.SubscriptionMode_SAMPLE, interval)),
		counters: func(tree *datatree.Node) readings { return trafficReadings(m.Dialect.Traffic(tree)) },
	}
}

func newQueueStream(m *fleet.Member, interval time.Duration) *stream {
	return &stream{
		member: m, news: make(chan struct{}, 1), optional: true,
		subscriptions: subscriptions(m.Dialect.QueuePaths(), gnmi.SubscriptionMode_SAMPLE, interval),
		counters:      func(tree *datatree.Node) readings { return queueReadings(m.Dialect.Queues(tree)) },
	}
}

func subscriptions(paths []datatree.Path, mode gnmi.SubscriptionMode, interval time.Duration) []*gnmi.Subscription {
	var list []*gnmi.Subscription
	for _, path := range paths {
		list = append(list, &gnmi.Subscription{Path: path.Proto(), Mode: mode, SampleInterval: uint64(interval)})
	}
	return list
}

// run keeps the stream open until the context ends.
func (s *stream) run(ctx context.Context, log *slog.Logger) {
	retry := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstRetry), backoff.WithMaxInterval(slowestRetry), backoff.WithMaxElapsedTime(0))
	for {
		started := time.Now()
		err := s.receive(ctx)
		s.mu.Lock()
		wasUp := s.tree != nil
		s.tree, s.failure = nil, err
		s.mu.Unlock()
		signal(s.news)
		if ctx.Err() != nil || s.optional && status.Code(err) == codes.Unimplemented {
			return
		}
		if wasUp && !s.optional {
			log.Warn("telemetry stream broke; reconnecting", "node", s.member.Node, "error", err)
		}
		if time.Since(started) > slowestRetry {
			retry.Reset()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retry.NextBackOff()):
		}
	}
}

// receive runs one Subscribe call to its end. Each starts from nothing, since the device may have rebooted.
func (s *stream) receive(ctx context.Context) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	s.mu.Lock()
	s.hangUp = hangUp
	s.mu.Unlock()

	call, err := s.member.Client().Subscribe(ctx, fleet.LargeMessages)
	if err != nil {
		return fleet.Plain(err)
	}
	// If Send fails, Recv says why.
	_ = call.Send(&gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: &gnmi.SubscriptionList{
		Prefix: s.member.Dialect.Prefix(), Subscription: s.subscriptions,
		Mode: gnmi.SubscriptionList_STREAM, Encoding: gnmi.Encoding_JSON_IETF,
	}}})
	tree := new(datatree.Node)
	for {
		response, err := call.Recv()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, io.EOF):
			return errors.New("it ended the subscription")
		case err != nil:
			return fleet.Plain(err)
		}
		if err := s.absorb(tree, response); err != nil {
			return err
		}
		signal(s.news)
	}
}

func (s *stream) absorb(tree *datatree.Node, response *gnmi.SubscribeResponse) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = time.Now()
	if err := tree.Apply(response.GetUpdate()); err != nil {
		return err
	}
	if response.GetSyncResponse() && s.tree == nil {
		s.tree, s.failure, s.meter = tree, nil, meter{}
		s.meter.restart(s.counters(tree))
	}
	if s.linkChanged != nil && s.tree != nil {
		up := s.member.Dialect.Up(tree)
		if s.up != nil && !maps.Equal(up, s.up) {
			signal(s.linkChanged)
		}
		s.up = up
	}
	return nil
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// await waits until the stream is in sync and ready, which is called under its lock.
// A stream that has failed is not waited for, and a silent one is made to reconnect.
func (s *stream) await(ctx context.Context, ready func(*stream) bool) error {
	for {
		s.mu.Lock()
		ok, failure, hangUp := s.tree != nil && ready(s), s.failure, s.hangUp
		s.mu.Unlock()
		if ok || failure != nil {
			return failure
		}
		if ctx.Err() != nil {
			if hangUp != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				hangUp(errSilent)
			}
			return errSilent
		}
		select {
		case <-s.news:
		case <-ctx.Done():
		}
	}
}

func (s *stream) fresh(staleAfter time.Duration) bool {
	now := s.counters(s.tree)
	_, ok := s.meter.rates(now)
	return ok && (len(now) == 0 || time.Since(s.heard) <= staleAfter)
}

// take hands over the tree and the rates, if all are known, and measures the next rates from here.
func (s *stream) take(read func(dialect.Dialect, *datatree.Node, rates)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tree == nil {
		return false
	}
	now := s.counters(s.tree)
	measured, ok := s.meter.rates(now)
	if ok {
		read(s.member.Dialect, s.tree, measured)
		s.meter.restart(now)
	}
	return ok
}
