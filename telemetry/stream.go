package telemetry

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

var errNoSample = errors.New("its counters did not arrive in time, or their timestamps stand still")

// roundPause is how long a sample's messages are given to arrive, before all counters are looked at.
const roundPause = 20 * time.Millisecond

// stream is what has come over one subscription to one device.
type stream struct {
	topic
	member *fleet.Member
	agreed *agreement
	config Config
	// turns is nil but for the main streams of a large fleet.
	turns turns
	// news wakes await.
	news chan struct{}
	// messages counts those of the present call that have been taken in.
	messages atomic.Uint64

	mu      sync.Mutex
	offer   offer
	ageing  []datatree.Path
	cancel  context.CancelCauseFunc
	endTurn func()
	tree    *datatree.Node
	// synced says that the device has sent everything once. Until then failure says why not, if there is a reason.
	synced              bool
	failure, skipped    error
	span                span
	settling            bool
	began, heard, taken time.Time
	// disturbedAt is what heard was at the last change of forwarding.
	disturbedAt time.Time
}

func newStream(m *fleet.Member, t topic, agreed *agreement, config Config) *stream {
	t.rules.Keys = m.Dialect.ListKeys()
	return &stream{topic: t, member: m, agreed: agreed, config: config, news: make(chan struct{}, 1), endTurn: func() {}}
}

func (s *stream) begin(o offer, ageing []datatree.Path, cancel context.CancelCauseFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offer, s.ageing = o, ageing
	s.cancel = cancel
	s.tree, s.skipped = datatree.New(s.rules), nil
	s.heard = time.Now()
	s.began = s.heard
}

func (s *stream) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tree, s.synced, s.failure = nil, false, err
	s.announce(0)
}

// announce says that the stream has come or gone, or that its forwarding has changed.
func (s *stream) announce(stamp int64) {
	if s.moved != nil {
		s.moved(stamp)
	}
	signal(s.news)
}

// sync ends the first pass. One that brought nothing means that the encoding does not work, unless the device vouches for an optional topic being empty.
func (s *stream) sync(declared bool) {
	if len(s.tree.Children()) == 0 && (!declared || s.main && len(s.member.Ports) > 0) {
		s.cancel(errEmptyStream)
		return
	}
	s.synced, s.failure = true, nil
	s.endTurn()
	s.tree.Tidy()
	s.span = span{whole: meter{stampsChanges: s.member.Dialect.Traits().StampsChanges, growing: s.growing}}
	s.taken = time.Now()
	s.withCounters(s.span.whole.restart)
	if s.main {
		s.agreed.reach(s.offer)
	}
	if s.main && s.member.TelemetryConn == nil {
		s.member.Health.Set(nil)
	}
	s.announce(0)
}

func (s *stream) absorb(response *gnmi.SubscribeResponse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = time.Now()
	version, update := s.tree.Version(), response.GetUpdate()
	if skipped, ok := errors.AsType[*datatree.SkippedError](s.tree.Apply(update)); ok && !s.full() {
		s.skipped = skipped.Cause
		if s.full() {
			s.announce(0)
		}
	}
	switch {
	case !s.synced && response.GetSyncResponse():
		s.sync(true)
	case !s.synced:
	case s.tree.Version() != version && !onlyCounters(update):
		stamp := update.GetTimestamp()
		if stamp <= 0 {
			stamp = s.span.clock() + 1
		}
		s.announce(stamp)
	default:
		signal(s.news)
	}
	if s.synced && s.span.before != nil && !s.settling {
		s.settling = true
		time.AfterFunc(roundPause, func() {
			s.read(func(*datatree.Node) { s.withCounters(s.span.settle) })
			s.mu.Lock()
			s.settling = false
			s.mu.Unlock()
		})
	}
}

// full says that some update found no room. What was sent on change is not sent again, so that lasts as long as the subscription.
func (s *stream) full() bool { return errors.Is(s.skipped, datatree.ErrFull) }

// onlyCounters spares the watcher most messages. It may err towards false.
func onlyCounters(n *gnmi.Notification) bool {
	counts := func(path *gnmi.Path) bool {
		return slices.ContainsFunc(path.GetElem(), func(e *gnmi.PathElem) bool { return e.GetName() == "counters" || e.GetName() == "statistics" })
	}
	return counts(n.GetPrefix()) || len(n.GetDelete()) == 0 && !n.GetAtomic() &&
		!slices.ContainsFunc(n.GetUpdate(), func(u *gnmi.Update) bool { return !counts(u.GetPath()) })
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// read calls a function under the stream's lock, if it is in sync.
func (s *stream) read(use func(*datatree.Node)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.synced {
		use(s.tree)
	}
	return s.synced
}

var spareReadings = sync.Pool{New: func() any { return new(readings) }}

// withCounters lends a function the present readings, which it must not keep. It needs the stream's lock.
func (s *stream) withCounters(use func(readings)) {
	now := spareReadings.Get().(*readings)
	defer spareReadings.Put(now)
	*now = s.counters((*now)[:0], s.tree).withoutFalseLags()
	use(*now)
}

func (s *stream) disturb() {
	s.read(func(*datatree.Node) {
		// Changes come in bursts, and the readings of the last are good until the stream says more.
		if s.span.before == nil || !s.disturbedAt.Equal(s.heard) {
			s.withCounters(s.span.disturb)
			s.disturbedAt = s.heard
		}
	})
}

// check calls ready under the stream's lock.
func (s *stream) check(ready func(*stream) bool) (ok bool, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.synced && ready(s), s.failure
}

// await waits until the stream is in sync and ready. One that has failed is not
// waited for, and one that sends no sample before the deadline is made to reconnect.
func (s *stream) await(ctx context.Context, ready func(*stream) bool) error {
	for {
		if ok, failure := s.check(ready); ok || failure != nil {
			return failure
		}
		if ctx.Err() != nil {
			if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
				s.stopCall(errNoSample)
			}
			return errNoSample
		}
		select {
		case <-s.news:
		case <-ctx.Done():
		}
	}
}

// stopCall makes a stream that is in sync subscribe again.
func (s *stream) stopCall(cause error) { s.stopCallOlderThan(0, cause) }

func (s *stream) stopCallOlderThan(age time.Duration, cause error) {
	s.read(func(*datatree.Node) {
		if time.Since(s.began) >= age {
			s.cancel(cause)
		}
	})
}

// nextSampleDue allows for one sample that is lost. Where the device chooses its interval, nothing tells when that is.
func (s *stream) nextSampleDue() (due time.Time, synced bool) {
	synced = s.read(func(*datatree.Node) { due = s.heard.Add(cmp.Or(2*s.offer.interval, s.config.StaleAfter) + briefWait) })
	return due, synced
}

func (s *stream) fresh() (ok bool) {
	s.withCounters(func(now readings) {
		ok = s.span.whole.ready(now) && (len(now) == 0 || time.Since(s.heard) <= s.config.StaleAfter)
	})
	return ok
}

// take hands over the tree and the rates, if all are known, and measures the next rates from here.
func (s *stream) take(use func(*datatree.Node, measurement)) (ok bool) {
	s.read(func(tree *datatree.Node) {
		var m measurement
		s.withCounters(func(now readings) { m, ok = s.span.take(now) })
		if !ok {
			return
		}
		m.skipped = s.skipped
		use(tree, m)
		// Everything has been sampled since the last take, so what is much older than that is gone.
		if version := tree.Version(); len(m.rates) > 0 && len(s.ageing) > 0 {
			tree.Expire(s.taken.Add(-s.config.StaleAfter), s.ageing...)
			if tree.Version() != version {
				s.announce(s.span.clock())
			}
		}
		s.taken = time.Now()
		if (s.full() || s.needsTable && !s.offer.table) && time.Since(s.began) > staleAftersPerRetry*s.config.StaleAfter {
			s.cancel(errIncomplete)
		}
	})
	return ok
}
