// Package southbound turns a plan into validated gNMI Set calls, in waves
// between and within which no packet loops or meets a dead end. It works from
// what the devices hold, so it is safe to repeat, and it never touches a static
// route that lacks its tag, or a forwarding or scheduler policy that it did not make.
package southbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// Device is a node's gNMI target. It is the same type as telemetry's.
type Device = fleet.Device

// Port says where a link leaves a device.
type Port = fleet.Port

// Writer prepares changes to devices. It remembers the Sets that may still land, so keep one for as long as they are steered.
type Writer struct {
	Devices []Device
	// Timeout bounds each exchange with a device. The default is 10 s.
	Timeout time.Duration
	// InstallTimeout is how long a device may take to apply a route or weights that it has accepted,
	// and to act on a Set that was given up on. The default is 30 s.
	InstallTimeout time.Duration
	// ElectionID, if set, goes on every Set, so that devices refuse this writer once one with a higher id has written.
	ElectionID *ElectionID
	// Leading, if set, is asked before every Set. Once it says no, nothing is sent, even to a device that ignores election ids.
	Leading func() bool
	// CommitConfirmed, if not 0, is how long a device that can do so waits for a wave of a plan to be confirmed before it takes it back.
	CommitConfirmed time.Duration

	mu sync.Mutex
	// pending is by node name.
	pending map[string]*pendingChanges
	// shown has, by node name, the election id that TakeOver last showed to a device.
	shown map[string]ElectionID
	// health is by node name, for the devices that bring none.
	health map[string]*fleet.Health
}

// bind ties the devices to a network, each with a health.
func (w *Writer) bind(network *twin.Snapshot) (*fleet.Fleet, error) {
	f, err := fleet.Bind(network, w.Devices)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.health == nil {
		w.health = make(map[string]*fleet.Health)
	}
	for _, m := range f.Members {
		m.Health = cmp.Or(m.Health, w.health[m.Node], new(fleet.Health))
		w.health[m.Node] = m.Health
	}
	return f, nil
}

// goal is all the routes that we want for one prefix of one node.
type goal struct {
	to     twin.NodeID
	prefix netip.Prefix
	routes []twin.Route
}

// Prepare reads the devices, and works out how to give each destination that a
// plan touches the routes that the plan leaves it, each device its detours, and
// then each link its queue weights. It sends no Set.
//
// A device that does not answer is left as it is. Unless the plan is a repair, it is refused if it changes
// such a device, if traffic would start to pass through one, or if most devices do not answer.
//
// Among more than 128 devices, a plan without routes has only those read that it changes. The snapshot speaks for the others.
func (w *Writer) Prepare(ctx context.Context, s *twin.Snapshot, plan *twin.Plan) (*Rollout, error) {
	if plan.Repair && len(plan.Queues) > 0 {
		return nil, errors.New("a repair cannot change queue weights")
	} else if plan.Repair {
		return w.prepareRepair(ctx, s, plan)
	}
	var destinations []twin.NodeID
	for _, change := range plan.Routes {
		destinations = append(destinations, change.To)
	}
	slices.Sort(destinations)
	destinations = slices.Compact(destinations)
	looked := slices.Clone(destinations)
	var changed []twin.NodeID
	for _, change := range plan.Detours {
		if change.To < 0 || int(change.To) >= len(s.Nodes) {
			return nil, fmt.Errorf("the plan has a detour to node %d, which does not exist", change.To)
		}
		looked = append(looked, change.To)
		if change.Node >= 0 && int(change.Node) < len(s.Nodes) {
			changed = append(changed, change.Node)
		}
	}
	for _, change := range plan.Queues {
		if change.Link >= 0 && int(change.Link) < len(s.Links) {
			changed = append(changed, s.Links[change.Link].From)
		}
	}
	now, err := w.readForPlan(ctx, s, w.scopeOf(looked, changed, len(plan.Routes) > 0))
	if err != nil {
		return nil, err
	}
	if err := now.checkLeavesAlone(s, plan); err != nil {
		return nil, err
	}
	f := now.fleet
	weights, err := tunings(f, plan.Queues)
	if err != nil {
		return nil, err
	}
	after := plan.Apply(s).Routes
	var goals []goal
	for _, to := range destinations {
		if len(f.Prefixes(to)) == 0 {
			return nil, leftAloneError(f, now.state, to)
		}
		routes := slices.DeleteFunc(slices.Clone(after), func(r twin.Route) bool {
			return r.To != to || slices.Contains(now.unreachable, r.Node)
		})
		for _, prefix := range f.Prefixes(to) {
			goals = append(goals, goal{to, prefix, routes})
		}
	}
	rollout, err := w.schedule(now, goals, nil)
	if err != nil {
		return nil, err
	}
	for _, g := range goals {
		if err := now.checkGoal(g); err != nil {
			return nil, err
		}
	}
	// The plan is carried out whole, so nothing is left.
	rollout.Left = nil
	if err := rollout.addPlannedDetours(ctx, s, plan); err != nil {
		return nil, err
	}
	if err := rollout.addTunings(ctx, weights); err != nil {
		return nil, err
	}
	rollout.reversible, rollout.again = true, func(ctx context.Context) (*Rollout, error) { return w.Prepare(ctx, s, plan) }
	return rollout, nil
}

func (w *Writer) timeout() time.Duration { return cmp.Or(w.Timeout, 10*time.Second) }

// inParallel returns the first error. It lets every call finish, since a cancelled Set may still land.
func inParallel[T any](items []T, do func(int, T) error) error {
	var group errgroup.Group
	for i, item := range items {
		group.Go(func() error { return do(i, item) })
	}
	return group.Wait()
}

func leftAloneError(f *fleet.Fleet, state *fleet.State, to twin.NodeID) error {
	return fmt.Errorf("the plan steers traffic to %q, but %s", f.Network.Nodes[to].Name, state.LeftAlone(to))
}
