package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/twinroute/twinroute/internal/base/sleep"
	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

const (
	firstRetry, slowestRetry = 100 * time.Millisecond, 10 * time.Second
	// refusedRetry is for an optional path, which a device may serve after an upgrade.
	refusedRetry = 10 * time.Minute
	// staleAftersPerRetry is for a stream that works but is incomplete. By default that is as long.
	staleAftersPerRetry = 20
)

var (
	errEmptyStream = errors.New("it accepts a subscription and sends nothing, in any encoding")
	errIncomplete  = errors.New("it is being asked again, since part of its state is missing")
	errNoPaths     = errors.New("its dialect has no such data")
)

// syncTimeout is how long a new subscription may say nothing.
func (s *stream) syncTimeout() time.Duration { return max(s.config.StaleAfter/4, 250*time.Millisecond) }

// run keeps the stream open until the context ends, or the device refuses an optional topic. It then says when to ask again.
func (s *stream) run(ctx context.Context) (again time.Duration) {
	if len(s.watched)+len(s.sampled) == 0 {
		s.fail(errNoPaths)
		return never
	}
	retry := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstRetry), backoff.WithMaxInterval(slowestRetry), backoff.WithMaxElapsedTime(0))
	for {
		started := time.Now()
		wasUp, err := s.negotiate(ctx)
		s.fail(err)
		if wasUp && s.main && ctx.Err() == nil {
			s.config.Log.Warn("telemetry stream broke; reconnecting", "node", s.member.Node, "error", err)
		}
		if wasUp && time.Since(started) > slowestRetry {
			retry.Reset()
		}
		if !s.main && !wasUp && dialect.Refused(err) {
			// A fleet refuses all at once, and should not be asked all at once again.
			return refusedRetry - rand.N(refusedRetry/2)
		}
		if !sleep.For(ctx, retry.NextBackOff()) {
			return never
		}
	}
}

// negotiate makes offers until one is taken, and runs that to its end. If none is, it returns the most telling refusal.
func (s *stream) negotiate(ctx context.Context) (wasUp bool, err error) {
	var refusal, tableRefusal error
	var empty []gnmi.Encoding
	for _, o := range s.offers(ctx) {
		if slices.Contains(empty, o.encoding) {
			continue
		}
		wasUp, err = s.receive(ctx, o)
		switch {
		case wasUp:
			return true, err
		case errors.Is(err, errEmptyStream):
			empty, refusal = append(empty, o.encoding), err
		case !dialect.Refused(err) && status.Code(err) != codes.NotFound:
			return false, err
		case o.table:
			// The device may lack only the table, which is no fault.
			tableRefusal = cmp.Or(tableRefusal, err)
		default:
			refusal = cmp.Or(refusal, err)
		}
	}
	return false, cmp.Or(refusal, tableRefusal, ctx.Err())
}

// receive runs one Subscribe call. Each starts from nothing, since the device may have rebooted.
func (s *stream) receive(ctx context.Context, o offer) (wasUp bool, err error) {
	var supervising sync.WaitGroup
	ctx, cancel := context.WithCancelCause(ctx)
	defer func() {
		cancel(nil)
		supervising.Wait()
		s.messages.Store(0)
		wasUp = s.read(func(*datatree.Node) {})
	}()
	request, ageing := s.request(s.member.Dialect.Prefix(), o)
	s.begin(o, ageing, cancel)
	call, err := s.member.Subscriber().Subscribe(ctx, fleet.LargeMessages, fleet.RawMessages)
	if err != nil {
		return false, fleet.Plain(err)
	}
	endTurn := s.turns.take(ctx)
	defer endTurn()
	s.mu.Lock()
	s.heard, s.endTurn = time.Now(), endTurn
	s.mu.Unlock()
	// If Send fails, Recv says why.
	_ = call.Send(request)
	supervising.Go(func() { s.supervise(ctx) })
	// To an empty message every field is unknown, so it keeps the bytes as they came.
	var wire emptypb.Empty
	for {
		err := call.RecvMsg(&wire)
		switch {
		case ctx.Err() != nil:
			return false, context.Cause(ctx)
		case errors.Is(err, io.EOF):
			return false, errors.New("it ended the subscription")
		case err != nil:
			return false, fleet.Plain(err)
		}
		if err := datatree.Unmarshal(wire.ProtoReflect().GetUnknown(), s.absorb); err != nil {
			return false, fmt.Errorf("it sent a message that is not gNMI: %w", err)
		}
		s.messages.Add(1)
	}
}

// supervise stands in for a sync_response that does not come. The first pass is over once a counter repeats, or the device goes quiet.
func (s *stream) supervise(ctx context.Context) {
	const checks = 8
	started := time.Now()
	for synced := false; !synced && sleep.For(ctx, s.syncTimeout()/checks); {
		s.mu.Lock()
		repeats := false
		s.withCounters(func(now readings) { repeats = slices.ContainsFunc(now, func(r reading) bool { return r.Reports > 1 }) })
		if !s.synced && (repeats || time.Since(s.heard) >= s.syncTimeout()) {
			s.sync(false)
		}
		if time.Since(s.heard) >= s.syncTimeout()/checks || time.Since(started) >= s.syncTimeout() {
			// A device that is silent, or has a huge table, must not hold up the others.
			s.endTurn()
		}
		synced = s.synced
		s.mu.Unlock()
	}
}
