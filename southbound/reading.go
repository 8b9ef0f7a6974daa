package southbound

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/twin"
)

// reading is what the devices hold. Its fleet has only those that answered.
type reading struct {
	fleet *fleet.Fleet
	state *fleet.State
	// unreachable lists the others that traffic can still reach, and failures says why for each.
	unreachable []twin.NodeID
	failures    []error
	// cutOff says the same for those that it cannot.
	cutOff []error
	// assumed is how the caller's network has the unreachable nodes forward.
	assumed []twin.Route
	// unobserved says that a device holds routes of ours, though the caller's network has it as unmanaged.
	unobserved bool
	// fading says that a table still has a static route that is no longer configured, and so does not show the baseline.
	fading bool
}

// scope says what to read.
type scope struct {
	// destinations limits the forwarding tables to their prefixes. Without any, it is those that have a route of ours.
	destinations []twin.NodeID
	// dead nodes are not waited for, as long as the others confirm that they are cut off.
	dead []twin.NodeID
	// hurried does without the devices that are much slower than the others.
	hurried bool
	// observedOnly does without the devices whose routes the caller knows nothing of.
	observedOnly bool
	// only, unless it is nil, has the nodes whose devices are read, and then without their tables. The network speaks for the rest.
	only []twin.NodeID
}

// mostReadForDetours is the most devices that are all read for a plan without routes. The work grows with devices times
// destinations, and finds only what has changed since the snapshot. No such change can make a detour loop.
const mostReadForDetours = 128

// scopeOf says what to read for a plan, or for going back on one, that changes some nodes.
func (w *Writer) scopeOf(destinations, changed []twin.NodeID, routes bool) scope {
	if routes || len(w.Devices) <= mostReadForDetours {
		return scope{destinations: destinations}
	}
	return scope{only: append([]twin.NodeID{}, changed...)}
}

// readForPlan needs at least half of the devices that traffic can reach.
func (w *Writer) readForPlan(ctx context.Context, network *twin.Snapshot, what scope) (*reading, error) {
	// Telemetry makes a node unmanaged when it plans around it.
	managed := func(node twin.NodeID) bool { return network.Nodes[node].Split != twin.SplitNone }
	what.dead, what.observedOnly = slices.DeleteFunc(fleet.Isolated(network.Links), managed), true
	now, err := w.read(ctx, network, what)
	if err != nil {
		return nil, err
	}
	if err := fleet.CheckQuorum(len(now.unreachable), len(now.unreachable)+len(now.fleet.Members)); err != nil {
		return nil, fmt.Errorf("%w; %w", now.failures[0], err)
	}
	return now, nil
}

// read needs one device at least.
func (w *Writer) read(ctx context.Context, network *twin.Snapshot, what scope) (*reading, error) {
	all, err := w.bind(network)
	if err != nil {
		return nil, err
	}
	if what.only != nil {
		all = all.Only(what.only)
	}
	answers := w.askRoutes(ctx, all, what)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	now := new(reading)
	var unread []twin.NodeID
	var reports []fleet.Report
	for i, m := range all.Members {
		unobserved := len(answers[i].Value.Ours) > 0 && network.Nodes[m.ID].Split == twin.SplitNone
		if unobserved && what.observedOnly {
			answers[i].Err = fmt.Errorf("device %q holds routes that the snapshot does not show", m.Node)
		} else if unobserved {
			now.unobserved = true
			all.Network.Nodes[m.ID].Split = twin.SplitWeighted
		}
		if answers[i].Err != nil {
			unread = append(unread, m.ID)
		} else {
			reports = append(reports, answers[i].Value)
		}
	}
	if len(reports) == 0 && len(answers) > 0 {
		return nil, answers[0].Err
	}
	now.fleet = all.Without(unread)
	if what.only == nil {
		w.readTables(ctx, now.fleet, reports, what.destinations)
	}
	for i, m := range now.fleet.Members {
		now.fading = now.fading || !m.TakesNoRoutes() && showsRemovedRoute(reports[i])
	}
	if now.state, err = now.fleet.State(reports); err != nil {
		return nil, err
	}
	cutOff := fleet.CutOff(now.state.Links, unread)
	for i, m := range all.Members {
		if slices.Contains(cutOff, m.ID) {
			now.cutOff = append(now.cutOff, answers[i].Err)
		} else if answers[i].Err != nil {
			now.unreachable = append(now.unreachable, m.ID)
			now.failures = append(now.failures, answers[i].Err)
		}
	}
	if len(now.unreachable) == 0 {
		return now, nil
	}
	return now, now.endPathsAtUnreachable(network, reports)
}

func showsRemovedRoute(report fleet.Report) bool {
	if report.Table == nil {
		return false
	}
	configured := prefixesOf(slices.Concat(report.Ours, report.Foreign))
	for prefix, entry := range report.Table.All() {
		if entry.Static && !slices.Contains(configured, prefix) {
			return true
		}
	}
	return false
}

func (w *Writer) askRoutes(ctx context.Context, all *fleet.Fleet, what scope) []fleet.Answer[fleet.Report] {
	var health []*fleet.Health
	for _, m := range all.Members {
		health = append(health, m.Health)
	}
	answers := fleet.Ask(ctx, health, what.hurried, func(ctx context.Context, i int) (fleet.Report, error) {
		m := all.Members[i]
		if slices.Contains(what.dead, m.ID) && len(what.dead) < len(all.Members) {
			return fleet.Report{}, errors.New("all its links are down")
		}
		return w.readRoutes(ctx, m)
	})
	for i, m := range all.Members {
		if answers[i].Err != nil {
			answers[i].Err = fmt.Errorf("reading the routes of device %q: %w", m.Node, answers[i].Err)
		}
	}
	return answers
}

func (w *Writer) readRoutes(ctx context.Context, m *fleet.Member) (fleet.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, w.timeout())
	defer cancel()
	var tree datatree.Node
	if err := m.Get(ctx, &tree, m.Dialect.ForwardingPaths(m.Interfaces())); err != nil {
		return fleet.Report{}, err
	}
	return fleet.Report{Forwarding: m.Dialect.Forwarding(&tree), Table: dialect.Table{}, Partial: true}, nil
}

// readTables leaves out a table that cannot be read. That stops a plan, but not a repair or a withdrawal.
func (w *Writer) readTables(ctx context.Context, f *fleet.Fleet, reports []fleet.Report, destinations []twin.NodeID) {
	var prefixes []netip.Prefix
	for _, to := range destinations {
		prefixes = append(prefixes, f.Prefixes(to)...)
	}
	for i := 0; i < len(reports) && len(destinations) == 0; i++ {
		prefixes = append(prefixes, prefixesOf(reports[i].Ours)...)
	}
	slices.SortFunc(prefixes, netip.Prefix.Compare)
	prefixes = slices.Compact(prefixes)
	_ = inParallel(f.Members, func(i int, m *fleet.Member) error {
		// A node has no route to itself, and asking for what is absent takes more calls.
		own := f.Prefixes(m.ID)
		others := slices.DeleteFunc(slices.Clone(prefixes), func(p netip.Prefix) bool { return slices.Contains(own, p) })
		reports[i].Table = nil
		if table, err := w.lookup(ctx, m, others); err == nil {
			reports[i].Table = table
		}
		return nil
	})
}

func (w *Writer) lookup(ctx context.Context, m *fleet.Member, prefixes []netip.Prefix) (dialect.Table, error) {
	ctx, cancel := context.WithTimeout(ctx, w.timeout())
	defer cancel()
	return m.Dialect.Lookup(ctx, m.Get, prefixes)
}
