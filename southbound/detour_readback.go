package southbound

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"sync"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// confirmDetours waits until a device forwards by the rules that it has accepted, and no longer by those that went.
func (r *Rollout) confirmDetours(ctx context.Context, m *fleet.Member, s *steering) error {
	written, removed := s.changed()
	var pending netip.Prefix
	err := r.poll(ctx, func() (_ bool, err error) {
		pending, err = r.firstPending(ctx, m, written, removed)
		if err != nil {
			return false, fmt.Errorf("reading how device %q forwards its detours: %w", m.Node, err)
		}
		return !pending.IsValid(), nil
	})
	if err == nil && pending.IsValid() {
		return fmt.Errorf("device %q accepted the change of its detour for %s, but did not install it within %v",
			m.Node, pending, r.writer.installTimeout())
	}
	return err
}

// firstPending returns the prefix of a rule that is not in force as it should be, or an invalid one.
func (r *Rollout) firstPending(ctx context.Context, m *fleet.Member, written, removed []dialect.DetourRule) (netip.Prefix, error) {
	ctx, cancel := context.WithTimeout(ctx, r.writer.timeout())
	defer cancel()
	found, err := m.Dialect.InForce(ctx, m.Get, slices.Concat(written, removed))
	if err != nil {
		return netip.Prefix{}, err
	}
	for i, rule := range removed {
		if left := found[len(written)+i]; len(left.NextHops)+len(left.Lists) > 0 {
			return rule.Prefix, nil
		}
	}
	table, err := m.Dialect.Lookup(ctx, m.Get, r.recursedPrefixes(written))
	if err != nil {
		return netip.Prefix{}, err
	}
	// It is needed only for a path that is not in force.
	forwarding := sync.OnceValue(r.view(r.fleet.Network.Baseline).Forwarding)
	for i, rule := range written {
		if rule.Segmented() && !r.listsAgree(m, rule, found[i].Lists, forwarding) {
			return rule.Prefix, nil
		}
		if !rule.Segmented() && !nearSplit(r.resolved(m, rule, table), r.live(m, found[i].NextHops)) {
			return rule.Prefix, nil
		}
	}
	return netip.Prefix{}, nil
}

// recursedPrefixes lists the nodes' prefixes that hold the address of a recursive next hop.
func (r *Rollout) recursedPrefixes(rules []dialect.DetourRule) (prefixes []netip.Prefix) {
	for _, rule := range rules {
		to, owned := r.fleet.Owner(rule.Prefix)
		if owned && slices.ContainsFunc(rule.Paths, func(p dialect.DetourPath) bool { return p.Recursive }) {
			prefixes = append(prefixes, slices.DeleteFunc(r.fleet.Prefixes(to), func(p netip.Prefix) bool { return !p.Contains(rule.Endpoint) })...)
		}
	}
	return prefixes
}

// resolved is how a first-hop rule should split its traffic, given the device's routing table.
func (r *Rollout) resolved(m *fleet.Member, rule dialect.DetourRule, table dialect.Table) shares {
	byLink, total := make(shares), 0.0
	for _, path := range rule.Paths {
		hops := []dialect.NextHop{path.NextHop}
		if path.Recursive {
			entry, _ := table.Match(netip.PrefixFrom(path.Address, path.Address.BitLen()))
			hops = entry.NextHops
		}
		for link, share := range r.live(m, hops) {
			byLink[link] += share * float64(path.Weight)
			total += share * float64(path.Weight)
		}
	}
	for link := range byLink {
		byLink[link] /= total
	}
	return byLink
}

// nearSplit allows more than sameSplit, because a device has to fit two levels of weights into one.
func nearSplit(want, have shares) bool {
	return maps.EqualFunc(want, have, func(a, b float64) bool { return math.Abs(a-b) <= 0.02 })
}

// listsAgree wants each path that is alive to be in force, and nothing that the rule lacks.
func (r *Rollout) listsAgree(
	m *fleet.Member, rule dialect.DetourRule, inForce []dialect.DetourPath, forwarding func() *twin.Forwarding,
) bool {
	// An undo may restore a rule that cannot be placed in the network. Nothing then says which of its paths are alive.
	detour, placed := r.fleet.DetourOf(m, rule)
	for i := 0; placed && i < len(rule.Paths); i++ {
		if slices.ContainsFunc(inForce, rule.Paths[i].Same) {
			continue
		}
		way, alive := forwarding().WayOf(&detour, detour.Paths[i])
		if alive && forwarding().Reach(way.Legs[0].From, way.Legs[0].To) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(inForce, func(list dialect.DetourPath) bool { return !slices.ContainsFunc(rule.Paths, list.Same) })
}
