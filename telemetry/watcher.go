package telemetry

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/internal/base/sleep"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// settlePause lets the notifications of one event arrive together.
const settlePause = 5 * time.Millisecond

// costlyLook is how long a look must take to be worth putting off.
const costlyLook = 100 * time.Millisecond

// watcher follows forwarding between observations, so that a repair waits for no sample.
type watcher struct {
	fleet   *fleet.Fleet
	devices []*device
	// now is the timetable's clock, and built its time when latest was made.
	now   func() time.Time
	built time.Time
	// news says that some device's forwarding may have changed, and changed that the controller should look.
	news, changed chan struct{}

	// links are those of latest, unless that has none. They can be read while the next is being made.
	links atomic.Pointer[[]twin.Link]

	mu     sync.Mutex
	hidden memory
	latest *forwarding
	// unread lists the nodes that latest does without.
	unread []twin.NodeID
	// alarmed says that latest is unsafe, and has not been observed.
	alarmed bool
	// failed says that a link has gone down, or our routes have become unsafe, since the last observation.
	failed    bool
	interrupt context.CancelCauseFunc
}

func newWatcher(f *fleet.Fleet, devices []*device, now func() time.Time, news, changed chan struct{}) *watcher {
	return &watcher{fleet: f, devices: devices, now: now, news: news, changed: changed}
}

// run spends at most half of its time looking, however much the devices say.
func (w *watcher) run(ctx context.Context) {
	for took := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-w.news:
		}
		if !w.settle(ctx, took) {
			return
		}
		if took >= costlyLook && w.manyStarting() {
			// Each of them will bring news.
			continue
		}
		start := time.Now()
		w.look()
		took = time.Since(start)
	}
}

// settle waits for as long as the last look took. In a large network the reports of one event take longer than that
// to come, and a look between them is wasted. So it waits a few times more, while the news goes on.
func (w *watcher) settle(ctx context.Context, took time.Duration) bool {
	const mostWaits = 4
	for range mostWaits {
		if !sleep.For(ctx, max(settlePause, took)) {
			return false
		} else if took < costlyLook {
			return true
		}
		select {
		case <-w.news:
		default:
			return true
		}
	}
	return true
}

// manyStarting reports whether more devices have yet to be heard for the first time than can send their tables at once.
func (w *watcher) manyStarting() bool {
	starting := 0
	for _, d := range w.devices {
		if synced, failure := d.main.check(always); !synced && failure == nil {
			starting++
		}
	}
	return starting > tablesAtOnce
}

// using runs a function that asks the latest state, which works things out as it is asked.
func (w *watcher) using(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *watcher) look() *forwarding {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.update()
	return w.latest
}

// lookWithout is for an observation, so whatever it sees is no longer news.
func (w *watcher) lookWithout(dead []twin.NodeID) *forwarding {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.update()
	w.acknowledge()
	if !slices.ContainsFunc(dead, func(node twin.NodeID) bool { return !slices.Contains(w.unread, node) }) {
		return w.latest
	}
	// Its links differ from the watcher's own, which must not make the memory lapse.
	return w.build(slices.Concat(dead, w.unread), new(memory))
}

// takeAlarm returns the present forwarding if it is unsafe, once.
func (w *watcher) takeAlarm() *forwarding {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.update()
	if !w.alarmed {
		return nil
	}
	w.acknowledge()
	return w.latest
}

func (w *watcher) acknowledge() {
	w.alarmed, w.failed = false, false
	select {
	case <-w.changed:
	default:
	}
}

func (w *watcher) untilChanged(ctx context.Context) (context.Context, context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	w.interrupt = cancel
	return ctx, func() { cancel(nil) }
}

func (w *watcher) update() {
	now := w.now()
	changed := w.latest == nil || len(w.fleet.Members) < len(w.fleet.Network.Nodes) && len(w.fleet.Network.Handovers(w.built, now)) > 0
	w.unread = nil
	moved := slices.DeleteFunc(slices.Clone(w.devices), func(d *device) bool { return !d.hasMoved() })
	differs, sinceSample := make([]bool, len(moved)), make([]bool, len(moved))
	parallel.Each(len(moved), func(i int) { differs[i], sinceSample[i] = moved[i].refresh() })
	changed = changed || slices.Contains(differs, true)
	for _, d := range w.devices {
		if d.forwarding == nil {
			w.unread = append(w.unread, d.ID)
		}
	}
	if !changed {
		return
	}
	if slices.Contains(sinceSample, true) {
		parallel.Each(len(w.devices), func(i int) {
			for _, s := range w.devices[i].streams() {
				s.disturb()
			}
		})
	}
	before := w.latest
	w.built = now
	w.latest = w.build(w.unread, &w.hidden)
	if w.latest.err == nil {
		w.links.Store(&w.latest.snapshot.Links)
	} else {
		w.links.Store(nil)
	}
	w.alarmed = w.latest.unsafe && w.canDoWithoutUnread()
	linksMoved := before != nil && before.err == nil && w.latest.err == nil &&
		!fleet.SameLinksDown(before.snapshot.Links, w.latest.snapshot.Links)
	w.failed = w.failed || w.latest.unsafe || linksMoved && !slices.EqualFunc(before.snapshot.Links, w.latest.snapshot.Links, func(was, is twin.Link) bool {
		return was.Down || !is.Down
	})
	if w.latest.unsafe || linksMoved {
		signal(w.changed)
		// In a large constellation some link is always coming or going, and no plan would ever be finished.
		if w.interrupt != nil && (w.latest.unsafe || !onlyHandovers(before.snapshot.Links, w.latest.snapshot.Links)) {
			w.interrupt(ErrChanged)
		}
	}
}

// canDoWithoutUnread is false while a device that traffic can reach is still starting, or most are unreachable.
func (w *watcher) canDoWithoutUnread() bool {
	cutOff := fleet.CutOff(w.latest.snapshot.Links, w.unread)
	starting := slices.ContainsFunc(w.devices, func(d *device) bool {
		_, failure := d.main.check(always)
		return d.forwarding == nil && failure == nil && !slices.Contains(cutOff, d.ID)
	})
	return !starting && fleet.CheckQuorum(len(w.unread)-len(cutOff), len(w.devices)-len(cutOff)) == nil
}

func (w *watcher) build(without []twin.NodeID, hidden *memory) *forwarding {
	var reports []fleet.Report
	var held []twin.Route
	var heldDetours []twin.Detour
	var before *fleet.State
	if w.latest != nil {
		before = w.latest.state
	}
	unread := make([]bool, len(w.fleet.Network.Nodes))
	for _, node := range without {
		unread[node] = true
	}
	for _, d := range w.devices {
		if unread[d.ID] {
			held = append(held, w.fleet.RoutesOf(d.Member, d.held)...)
			if last := d.heldDetours.Load(); last != nil {
				heldDetours = append(heldDetours, w.fleet.DetoursOf(d.Member, *last)...)
			}
		} else {
			reports = append(reports, *d.forwarding)
		}
	}
	built := newForwarding(w.fleet.At(w.built).Without(without), reports, hidden, before)
	if built.err == nil {
		built.addUnread(without, held)
		built.heldDetours = heldDetours
	}
	return built
}

func onlyHandovers(before, now []twin.Link) bool {
	return slices.EqualFunc(before, now, func(was, is twin.Link) bool { return was.Down == is.Down || len(is.Windows) > 0 })
}
