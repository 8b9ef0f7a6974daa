package southbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// steering is all the detour rules that we want on one device, and what it held when that was worked out.
type steering struct {
	held  dialect.Detours
	rules []dialect.DetourRule
	ports []string
}

// chooseRules says which rules a device should have, given what it holds.
type chooseRules func(m *fleet.Member, held dialect.Detours) ([]dialect.DetourRule, error)

// errAsItIs is the choice to send a device nothing, even if what it holds is outdated.
var errAsItIs = errors.New("leave it as it is")

// detourWave has a request for each device at some nodes whose rules are not the chosen ones, and the failures of the others.
// Detours need no order among themselves, since no device's depend on another's.
func (r *Rollout) detourWave(ctx context.Context, at func(twin.NodeID) bool, choose chooseRules) (wave []Request, failures []error) {
	wave, failures = make([]Request, len(r.fleet.Members)), make([]error, len(r.fleet.Members))
	_ = inParallel(r.fleet.Members, func(i int, m *fleet.Member) error {
		if at(m.ID) {
			wave[i], failures[i] = r.detourRequest(ctx, m, choose)
		}
		return nil
	})
	wave = slices.DeleteFunc(wave, func(q Request) bool { return q.Set == nil })
	return wave, slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

func (r *Rollout) detourRequest(ctx context.Context, m *fleet.Member, choose chooseRules) (Request, error) {
	held, err := r.writer.readDetours(ctx, m)
	if err != nil {
		return Request{}, err
	}
	wanted := &steering{held: held, ports: m.FreeEdges(held)}
	wanted.rules, err = choose(m, held)
	if errors.Is(err, errAsItIs) || err == nil && held.Are(wanted.rules, wanted.ports) {
		return Request{}, nil
	}
	if err != nil {
		return Request{}, err
	}
	set, err := m.Dialect.SetDetours(held, wanted.rules, wanted.ports)
	if err != nil {
		return Request{}, fmt.Errorf("device %q: %w", m.Node, err)
	}
	return Request{Node: m.Node, Set: set, Detours: describeDetours(r.fleet, m, wanted), member: m, steering: wanted}, nil
}

func (w *Writer) readDetours(ctx context.Context, m *fleet.Member) (dialect.Detours, error) {
	ctx, cancel := context.WithTimeout(ctx, w.timeout())
	defer cancel()
	held, err := m.ReadDetours(ctx)
	if err != nil {
		return held, fmt.Errorf("reading the detours of device %q: %w", m.Node, err)
	}
	return held, nil
}

// changedBy tells the nodes of some changes.
func changedBy(changes []twin.DetourChange) func(twin.NodeID) bool {
	own := byNode(changes)
	return func(node twin.NodeID) bool { return len(own[node]) > 0 }
}

func byNode(changes []twin.DetourChange) map[twin.NodeID][]twin.DetourChange {
	own := make(map[twin.NodeID][]twin.DetourChange)
	for _, change := range changes {
		own[change.Node] = append(own[change.Node], change)
	}
	return own
}

// addPlannedDetours puts a plan's detours before its routes, so that traffic has its new way before it loses the old one.
// No state between two waves of routes has a loop, and a detour adds none. They go last only if one needs the new routes.
func (r *Rollout) addPlannedDetours(ctx context.Context, s *twin.Snapshot, plan *twin.Plan) error {
	answered := make(map[twin.NodeID]bool)
	for _, m := range r.fleet.Members {
		answered[m.ID] = true
	}
	for _, change := range plan.Detours {
		if !answered[change.Node] {
			return fmt.Errorf("the plan changes a detour to %q at a node that has no device, or whose device is cut off", s.Nodes[change.To].Name)
		}
	}
	after := plan.Apply(s)
	if err := r.checkDetours(after, plan.Detours); err != nil {
		return err
	}
	changes := byNode(plan.Detours)
	wave, failures := r.detourWave(ctx, changedBy(plan.Detours), func(m *fleet.Member, held dialect.Detours) ([]dialect.DetourRule, error) {
		own := twin.Plan{Detours: changes[m.ID]}
		installs := slices.ContainsFunc(own.Detours, func(c twin.DetourChange) bool { return len(c.After) > 0 })
		if edge := m.ForeignEdge(held); edge != "" && installs {
			return nil, fmt.Errorf("device %q takes no detours, since its edge port %q has a forwarding policy that is not twinroute's",
				m.Node, edge)
		}
		return r.fleet.DetourRules(m, own.Apply(&twin.Snapshot{Detours: r.fleet.DetoursOf(m, held)}).Detours, held.Rules)
	})
	if len(failures) > 0 {
		return failures[0]
	}
	switch {
	case len(wave) == 0:
	case len(plan.Routes) == 0 || r.checkDetours(after.WithRoutes(s.Routes), plan.Detours) == nil:
		r.Waves = slices.Insert(r.Waves, 0, wave)
	default:
		r.addWave(wave)
	}
	return nil
}

// checkDetours holds the detours that a plan installs against the devices, and against a snapshot's routes over the links that are up now.
func (r *Rollout) checkDetours(s *twin.Snapshot, changes []twin.DetourChange) error {
	view := (&twin.Plan{Detours: changes}).Apply(r.view(s.Baseline)).WithRoutes(s.Routes)
	if len(view.Detours) == 0 {
		return nil
	}
	if err := view.WithRoutes(nil).Validate(); err != nil {
		return fmt.Errorf("the detours do not fit the devices: %w", err)
	}
	forwarding, baseline := view.Forwarding(), view.WithoutSteering().Forwarding()
	for i, detour := range view.Detours {
		if r.state.LeftAlone(detour.To) != "" {
			return leftAloneError(r.fleet, r.state, detour.To)
		}
		if err := forwarding.CheckDetour(&view.Detours[i], baseline); err != nil {
			return fmt.Errorf("the result would be unsafe: %w", err)
		}
	}
	return nil
}

// view is the network with its links as they were read, and with no steering and no traffic.
func (r *reading) view(baseline []twin.Route) *twin.Snapshot {
	return &twin.Snapshot{Nodes: r.fleet.Network.Nodes, Classes: r.fleet.Network.Classes, Links: r.state.Links, Baseline: baseline}
}

// addDetoursBestEffort adds a last wave. What stands in its way goes in Left, since it must not hold back the routes.
func (r *Rollout) addDetoursBestEffort(ctx context.Context, at func(twin.NodeID) bool, choose chooseRules) {
	wave, failures := r.detourWave(ctx, at, choose)
	r.addWave(wave)
	for _, failure := range failures {
		r.Left = append(r.Left, failure.Error())
	}
}

// addDetourRepair takes out the paths that a repair's changes take out. With no plan, it finds those that lose traffic.
func (r *Rollout) addDetourRepair(ctx context.Context, network *twin.Snapshot, plan *twin.Plan) {
	at := func(node twin.NodeID) bool { return r.fleet.Network.Nodes[node].TakesDetours() }
	if plan != nil {
		at = changedBy(plan.Detours)
	}
	r.addDetoursBestEffort(ctx, at, func(m *fleet.Member, held dialect.Detours) ([]dialect.DetourRule, error) {
		view := r.view(network.Baseline).WithDetours(r.fleet.DetoursOf(m, held))
		if len(view.Detours) == 0 {
			return nil, errAsItIs
		}
		repair := plan
		if plan == nil {
			repair = cmp.Or(twin.Repair(view), new(twin.Plan))
		}
		kept := withoutRepaired(view.Detours, repair.Detours)
		if len(twin.DiffDetours(view.Detours, kept)) == 0 {
			return nil, errAsItIs
		}
		return r.fleet.DetourRules(m, kept, held.Rules)
	})
}

// withoutRepaired never adds a path, whatever the changes say.
func withoutRepaired(detours []twin.Detour, changes []twin.DetourChange) (kept []twin.Detour) {
	for _, detour := range detours {
		if at := slices.IndexFunc(changes, func(c twin.DetourChange) bool { return c.Key() == detour.Key() }); at >= 0 {
			dropped := func(path twin.DetourPath) bool { return !slices.ContainsFunc(changes[at].After, path.SameWay) }
			detour.Paths = slices.DeleteFunc(slices.Clone(detour.Paths), dropped)
		}
		if len(detour.Paths) > 0 {
			kept = append(kept, detour)
		}
	}
	return kept
}

// addDetourUndo gives the devices of another rollout's requests the rules that they held before.
func (r *Rollout) addDetourUndo(ctx context.Context, sent []Request) error {
	before := make(map[twin.NodeID]*steering)
	for _, request := range sent {
		if request.steering != nil {
			before[request.member.ID] = request.steering
		}
	}
	at := func(node twin.NodeID) bool { return before[node] != nil }
	wave, failures := r.detourWave(ctx, at, func(m *fleet.Member, _ dialect.Detours) ([]dialect.DetourRule, error) {
		if !before[m.ID].held.Applied() {
			// Rules that were applied nowhere must not come into force now.
			return nil, nil
		}
		return before[m.ID].held.Rules, nil
	})
	r.addWave(wave)
	return errors.Join(failures...)
}

// PrepareRefresh is Prepare for the devices at some nodes whose detours are outdated, as an observation lists them. Each detour is
// written again for its destination's present prefixes and the present edge ports, or removed if the network has no room for it any more.
func (w *Writer) PrepareRefresh(ctx context.Context, network *twin.Snapshot, nodes []twin.NodeID) (*Rollout, error) {
	now, err := w.read(ctx, network, scope{})
	if err != nil {
		return nil, err
	}
	r := &Rollout{writer: w, reading: now}
	r.again = func(ctx context.Context) (*Rollout, error) { return w.PrepareRefresh(ctx, network, nodes) }
	for i, node := range now.unreachable {
		if slices.Contains(nodes, node) {
			r.Left = append(r.Left, now.failures[i].Error())
		}
	}
	at := func(node twin.NodeID) bool { return slices.Contains(nodes, node) }
	r.addDetoursBestEffort(ctx, at, func(m *fleet.Member, held dialect.Detours) ([]dialect.DetourRule, error) {
		if m.ForeignEdge(held) != "" {
			return nil, nil
		}
		return r.fleet.DetourRules(m, r.fleet.DetoursOf(m, held), held.Rules)
	})
	return r, ctx.Err()
}
