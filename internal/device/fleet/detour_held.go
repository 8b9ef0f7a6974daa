package fleet

import (
	"context"
	"slices"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/twin"
)

// ReadDetours asks the member what it holds. One that lacks the models holds nothing.
func (m *Member) ReadDetours(ctx context.Context) (dialect.Detours, error) {
	held, err := m.Dialect.ReadDetours(ctx, m.Get)
	if dialect.Refused(err) && !m.Offer.Detours {
		return dialect.Detours{}, nil
	}
	return held, err
}

// DetoursOf turns the rules that a member holds into the twin's detours, in the order of their keys.
// It leaves out those that the network no longer has room for, such as one to a node that is gone.
func (f *Fleet) DetoursOf(m *Member, held dialect.Detours) (detours []twin.Detour) {
	if !held.Colored && !slices.ContainsFunc(m.Edges, func(edge string) bool { return slices.Contains(held.Ports, edge) }) {
		return nil
	}
	seen := make(map[twin.DetourKey]bool)
	for _, rule := range held.Rules {
		detour, ok := f.DetourOf(m, rule)
		if ok && !seen[detour.Key()] && fits(&f.Network.Nodes[m.ID], &detour) {
			seen[detour.Key()] = true
			detours = append(detours, detour)
		}
	}
	slices.SortFunc(detours, func(a, b twin.Detour) int { return a.Key().Compare(b.Key()) })
	return detours
}

// fits is the twin's test of a detour against its node.
func fits(node *twin.Node, d *twin.Detour) bool {
	for i, path := range d.Paths {
		uneven := node.Split == twin.SplitEven && path.Weight != 1
		if uneven || len(path.Via) > node.MaxWaypoints || slices.ContainsFunc(d.Paths[:i], path.SameWay) {
			return false
		}
	}
	return node.TakesDetours() && (d.Class == twin.AllClasses || !node.NoClassDetours) && twin.PathsWeight(d.Paths) <= twin.MaxWeightSum
}

// Outdated reports whether a member holds other rules than those that its detours would be given now, or on other ports.
func (f *Fleet) Outdated(m *Member, held dialect.Detours) bool {
	rules, err := f.DetourRules(m, f.DetoursOf(m, held), held.Rules)
	return err != nil || !held.Are(rules, m.FreeEdges(held))
}

// DetourOf returns the detour of which a rule is a part, with the paths in the rule's order.
func (f *Fleet) DetourOf(m *Member, rule dialect.DetourRule) (d twin.Detour, ok bool) {
	key, ok := f.KeyOf(m, rule)
	if !ok || len(rule.Paths) == 0 {
		return d, false
	}
	d = twin.Detour{Node: key.Node, To: key.To, Class: key.Class}
	for _, addressed := range rule.Paths {
		path, ok := f.pathOf(m, addressed, d.To)
		if !ok {
			return d, false
		}
		d.Paths = append(d.Paths, path)
	}
	return d, true
}

// KeyOf says which of the network's traffic a rule matches.
func (f *Fleet) KeyOf(m *Member, rule dialect.DetourRule) (twin.DetourKey, bool) {
	to, owned := f.owners[rule.Prefix]
	class, known := f.classOf(rule.DSCP)
	return twin.DetourKey{Node: m.ID, To: to, Class: class}, owned && to != shared && to != m.ID && known
}

func (f *Fleet) classOf(dscp []uint8) (twin.ClassID, bool) {
	for class := twin.AllClasses; int(class) < len(f.Network.Classes); class++ {
		if slices.Equal(dscp, codePoints(f.Network.Classes, class)) {
			return class, true
		}
	}
	return 0, false
}

func (f *Fleet) pathOf(m *Member, addressed dialect.DetourPath, to twin.NodeID) (path twin.DetourPath, ok bool) {
	path = twin.DetourPath{Link: twin.NoLink, Weight: int32(min(addressed.Weight, twin.MaxWeightSum+1))}
	switch {
	case len(addressed.SIDs) > 0 && m.Offer.Colored:
		path.Link, ok = f.linkOfList(m, addressed.SIDs, to)
	case len(addressed.SIDs) > 0:
		path.Link, path.Via, ok = f.wayOf(m, addressed.SIDs, to)
	case addressed.Recursive:
		owner, owned := f.ownerOf(addressed.Address)
		ok = owned && owner == to
	default:
		path.Link, ok = m.LinkOf(addressed.NextHop)
	}
	return path, ok
}

// wayOf is the reverse of segments.
func (f *Fleet) wayOf(m *Member, sids []dialect.SID, to twin.NodeID) (link twin.LinkID, via []twin.NodeID, ok bool) {
	if slices.Contains(sids, "") || sids[len(sids)-1] != f.nodeSIDs[to] {
		return twin.NoLink, nil, false
	}
	link, sids = twin.NoLink, sids[:len(sids)-1]
	adjacent := func(port Port) bool { return len(sids) > 0 && m.SIDs.Adjacencies[port.Interface] == sids[0] }
	if at := slices.IndexFunc(m.Ports, adjacent); at >= 0 {
		link, sids = m.Links[at], sids[1:]
	}
	for _, sid := range sids {
		node, known := f.sidOwners[sid]
		if !known {
			return twin.NoLink, nil, false
		}
		via = append(via, node)
	}
	return link, via, true
}
