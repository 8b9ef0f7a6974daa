// Package southbound turns a plan into validated gNMI Set calls, in waves
// between and within which no packet loops or meets a dead end. It works from
// what the devices hold, so it is safe to repeat, and it never touches a static
// route that lacks its tag.
package southbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/dialect"
	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/twin"
)

// Device is a node's gNMI target. It is the same type as telemetry's.
type Device = fleet.Device

// Port says where a link leaves a device.
type Port = fleet.Port

// Writer prepares changes to devices.
type Writer struct {
	Devices []Device
	// Timeout bounds each exchange with a device. The default is 10 s.
	Timeout time.Duration
	// InstallTimeout is how long a device may take to forward by a route that it has accepted. The default is 30 s.
	InstallTimeout time.Duration
}

// goal is all the routes that we want for one prefix of one node.
type goal struct {
	to     twin.NodeID
	prefix netip.Prefix
	routes []twin.Route
}

// Prepare reads the devices, and works out how to give each destination that a
// plan touches the routes that the plan leaves it. It sends no Set.
func (w *Writer) Prepare(ctx context.Context, s *twin.Snapshot, plan *twin.Plan) (*Rollout, error) {
	if len(plan.Queues) > 0 {
		return nil, errors.New("the plan changes queue weights, and only routes can be sent to devices")
	}
	f, state, err := w.read(ctx, s)
	if err != nil {
		return nil, err
	}
	var destinations []twin.NodeID
	for _, change := range plan.Routes {
		destinations = append(destinations, change.To)
	}
	slices.Sort(destinations)
	after := plan.Apply(s).Routes
	var goals []goal
	for _, to := range slices.Compact(destinations) {
		if len(f.Prefixes(to)) == 0 {
			return nil, leftAloneError(f, state, to)
		}
		routes := slices.DeleteFunc(slices.Clone(after), func(r twin.Route) bool { return r.To != to })
		for _, prefix := range f.Prefixes(to) {
			goals = append(goals, goal{to, prefix, routes})
		}
	}
	rollout, err := w.schedule(f, state, goals, nil)
	if err != nil {
		return nil, err
	}
	rollout.reversible = !plan.Repair
	return rollout, nil
}

// PrepareWithdrawal is Prepare for taking back every route that has our tag.
// It needs no traffic. Routes to prefixes that the network no longer has cannot
// be put in order, and go last.
func (w *Writer) PrepareWithdrawal(ctx context.Context, network *twin.Snapshot) (*Rollout, error) {
	f, state, err := w.read(ctx, network)
	if err != nil {
		return nil, err
	}
	var goals []goal
	var strays []netip.Prefix
	for _, prefix := range state.OurPrefixes() {
		if to, ok := f.Owner(prefix); ok {
			goals = append(goals, goal{to: to, prefix: prefix})
		} else {
			strays = append(strays, prefix)
		}
	}
	return w.schedule(f, state, goals, strays)
}

func (w *Writer) timeout() time.Duration { return cmp.Or(w.Timeout, 10*time.Second) }

// read asks every device, because one unknown route can make any order unsafe.
func (w *Writer) read(ctx context.Context, network *twin.Snapshot) (*fleet.Fleet, *fleet.State, error) {
	f, err := fleet.Bind(network, w.Devices)
	if err != nil {
		return nil, nil, err
	}
	reports := make([]dialect.Forwarding, len(f.Members))
	err = inParallel(f.Members, func(i int, m *fleet.Member) error {
		ctx, cancel := context.WithTimeout(ctx, w.timeout())
		defer cancel()
		var tree datatree.Node
		if err := m.Get(ctx, &tree, m.Dialect.ForwardingPaths(m.Interfaces())); err != nil {
			return fmt.Errorf("reading the routes of device %q: %w", m.Node, err)
		}
		reports[i] = m.Dialect.Forwarding(&tree)
		return nil
	})
	if err != nil {
		return nil, nil, cmp.Or(ctx.Err(), err)
	}
	state, err := f.State(reports)
	return f, state, err
}

// inParallel returns the first error. It lets every call finish, since a cancelled Set may still land.
func inParallel[T any](items []T, do func(int, T) error) error {
	var group errgroup.Group
	for i, item := range items {
		group.Go(func() error { return do(i, item) })
	}
	return group.Wait()
}

func leftAloneError(f *fleet.Fleet, state *fleet.State, to twin.NodeID) error {
	return fmt.Errorf("the plan steers traffic to %q, but %s", f.Network.Nodes[to].Name, state.LeftAlone[to])
}
