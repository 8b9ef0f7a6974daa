package southbound

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/dialect"
	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/twin"
)

// reading is what the devices hold. Its fleet has only those that answered.
type reading struct {
	fleet *fleet.Fleet
	state *fleet.State
	// silent lists the nodes of the others, and failures says why for each.
	silent   []twin.NodeID
	failures []error
}

// readAll needs every device, because one unknown route can make any order unsafe.
func (w *Writer) readAll(ctx context.Context, network *twin.Snapshot) (*reading, error) {
	now, err := w.read(ctx, network)
	if err == nil && len(now.failures) > 0 {
		return nil, now.failures[0]
	}
	return now, err
}

// read needs one device at least.
func (w *Writer) read(ctx context.Context, network *twin.Snapshot) (*reading, error) {
	all, err := fleet.Bind(network, w.Devices)
	if err != nil {
		return nil, err
	}
	reports, failures := make([]dialect.Forwarding, len(all.Members)), make([]error, len(all.Members))
	err = inParallel(all.Members, func(i int, m *fleet.Member) error {
		ctx, cancel := context.WithTimeout(ctx, w.timeout())
		defer cancel()
		var tree datatree.Node
		if err := m.Get(ctx, &tree, m.Dialect.ForwardingPaths(m.Interfaces())); err != nil {
			failures[i] = fmt.Errorf("reading the routes of device %q: %w", m.Node, err)
		}
		reports[i] = m.Dialect.Forwarding(&tree)
		return failures[i]
	})
	if err != nil && (ctx.Err() != nil || !slices.Contains(failures, nil)) {
		return nil, cmp.Or(ctx.Err(), failures[0])
	}
	now := &reading{fleet: all}
	var devices []Device
	var answers []dialect.Forwarding
	for i, m := range all.Members {
		if failures[i] != nil {
			now.silent, now.failures = append(now.silent, m.ID), append(now.failures, failures[i])
		} else {
			devices, answers = append(devices, m.Device), append(answers, reports[i])
		}
	}
	if len(now.silent) > 0 {
		if now.fleet, err = fleet.Bind(network, devices); err != nil {
			return nil, err
		}
	}
	now.state, err = now.fleet.State(answers)
	return now, err
}

// towards is the network as one prefix sees it. Paths end at a silent node, since it may send anywhere.
func (r *reading) towards(to twin.NodeID, prefix netip.Prefix) *twin.Snapshot {
	view := r.state.Towards(to, prefix)
	view.Baseline = slices.DeleteFunc(view.Baseline, func(route twin.Route) bool { return slices.Contains(r.silent, route.Node) })
	for _, node := range r.silent {
		if node != to {
			view.Baseline = append(view.Baseline, twin.Route{Node: node, To: to})
		}
	}
	return view
}

// check looks only for loops while a node is silent: traffic that reaches it is not known to be lost.
func (r *reading) check(view *twin.Snapshot, to twin.NodeID) error {
	if len(r.silent) == 0 {
		return twin.Check(view)
	}
	forwarding := view.Forwarding()
	return forwarding.Check(to, forwarding)
}
