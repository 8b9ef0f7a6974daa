package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/twin"
)

// Baseline is how the network forwards one prefix without us.
type Baseline struct {
	// Routes has the nodes that do not follow ECMP on the metrics.
	Routes []twin.Route
	// Uncertain says why the forwarding is not established. Routes is then the best guess, which serves a repair.
	Uncertain string
	// Inferred counts the devices where our route hides the baseline, and the metrics stand in for it.
	Inferred int
}

// Visibility says how much a table shows of the route below ours.
type Visibility uint8

// The degrees of visibility.
const (
	// Seen includes that there is no route.
	Seen Visibility = iota
	// Hidden is under a route of ours.
	Hidden
	// Changing is an entry whose next hops are yet to come.
	Changing
	// Unread is a device that shows no table, and Unlisted a prefix that was not looked up or not found.
	Unread
	Unlisted
)

// Below returns the next hops that a device would use for a prefix without our route.
func (r *Report) Below(prefix netip.Prefix) ([]dialect.NextHop, Visibility) {
	return r.below(nil, prefix)
}

// hopMemory has room for the next hops of most entries. Reading every baseline would otherwise make garbage by the square of the nodes.
type hopMemory [16]dialect.NextHop

// below may write the next hops over some memory.
func (r *Report) below(memory []dialect.NextHop, prefix netip.Prefix) ([]dialect.NextHop, Visibility) {
	if r.Table == nil {
		return nil, Unread
	}
	entry, exact := matchIn(r.Table, memory, prefix)
	if hops, recalled := r.Recalled[prefix]; recalled {
		entry.Inactive = new(hops)
	}
	has := func(routes []dialect.Route) bool {
		return slices.ContainsFunc(routes, func(route dialect.Route) bool { return route.Prefix == prefix })
	}
	switch {
	case r.Partial && (!exact || entry.Unresolved):
		return nil, Unlisted
	case entry.Unresolved:
		return nil, Changing
	case exact && entry.Inactive != nil && !has(r.Foreign):
		return *entry.Inactive, Seen
	case exact && entry.Static && has(r.Ours):
		return nil, Hidden
	}
	return entry.NextHops, Seen
}

// Baseline reads a prefix's baseline from the devices' tables. Nodes that show none follow the network's.
func (s *State) Baseline(to twin.NodeID, prefix netip.Prefix) Baseline {
	if b, ok := s.baselines[prefix]; ok {
		return b
	}
	b := baselineReader{State: s, to: to, prefix: prefix}
	b.readAll(new(readerMemory))
	s.baselines[prefix] = b.Baseline
	return b.Baseline
}

func (b *baselineReader) readAll(memory *readerMemory) {
	s, to, prefix := b.State, b.to, b.prefix
	b.readerMemory = memory
	b.hops = reuse.Resized(b.hops, len(s.fleet.Network.Nodes))
	for node := range b.hops {
		b.hops[node] = s.expected.NextHops(twin.NodeID(node), to)
	}
	for i, m := range s.fleet.Members {
		if s.reports[i].Truncated {
			b.uncertainf("%q has sent more than is kept for one device, so some of its routes may be unseen", m.Node)
		}
		if m.ID != to {
			b.read(m, &s.reports[i])
		}
	}
	if b.hidden != nil && b.unexpected != nil {
		b.uncertainf("twinroute's route hides how %q forwards %s, and the metrics cannot tell, since %q does not follow them; withdraw shows it again",
			b.hidden.Node, prefix, b.unexpected.Node)
	}
	b.state()
}

// Prepare reads, on all cores, the baselines of all prefixes that are steered.
func (s *State) Prepare() {
	var readers []baselineReader
	for to := range twin.NodeID(len(s.fleet.Network.Nodes)) {
		for _, prefix := range s.fleet.Prefixes(to) {
			if _, known := s.baselines[prefix]; !known {
				readers = append(readers, baselineReader{State: s, to: to, prefix: prefix})
			}
		}
	}
	_ = parallel.Do(context.Background(), len(readers), func() func(int) {
		memory := new(readerMemory)
		return func(i int) { readers[i].readAll(memory) }
	}) // That context never ends.
	for i := range readers {
		s.baselines[readers[i].prefix] = readers[i].Baseline
	}
}

// KeepsToKnownLinks reports whether every device shows its baseline for a prefix, and none of it leaves the network.
func (s *State) KeepsToKnownLinks(to twin.NodeID, prefix netip.Prefix) bool {
	var memory hopMemory
	for i, m := range s.fleet.Members {
		hops, visibility := s.reports[i].below(memory[:], prefix)
		if _, astray := m.linked(nil, hops); m.ID != to && (visibility != Seen || astray) {
			return false
		}
	}
	return true
}

type baselineReader struct {
	*State
	*readerMemory
	Baseline
	to                 twin.NodeID
	prefix             netip.Prefix
	hidden, unexpected *Member
}

// readerMemory is used again by the next reader.
type readerMemory struct {
	// hops is by node.
	hops      [][]twin.NextHop
	linked    []twin.NextHop
	addressed hopMemory
}

func (b *baselineReader) uncertainf(format string, args ...any) {
	if b.Uncertain == "" {
		b.Uncertain = fmt.Sprintf(format, args...)
	}
}

func (b *baselineReader) read(m *Member, report *Report) {
	addressed, visibility := report.below(b.addressed[:], b.fleet.unsteeredPrefix(m, report.Table, b.to, b.prefix))
	switch visibility {
	case Hidden:
		b.hidden = cmp.Or(b.hidden, m)
		b.Inferred++
		// A lookup has the network's baseline behind it, and not the metrics alone.
		if b.fleet.Unplaced != "" && !report.Partial {
			b.uncertainf("twinroute's route hides how %q forwards %s, and the metrics cannot tell, since the links of %q are not known", m.Node, b.prefix, b.fleet.Unplaced)
		}
	case Changing:
		b.uncertainf("the route of %q to %s is changing, or cannot be read", m.Node, b.prefix)
	case Unread:
		if b.fleet.Network.Nodes[m.ID].Split != twin.SplitNone {
			b.uncertainf("%q does not show its forwarding table", m.Node)
		}
	case Seen:
		b.take(m, addressed)
	}
	if visibility == Seen {
		return
	}
	if static, ok := find(b.foreign[b.prefix], m); ok {
		b.take(m, static)
	}
}

func (b *baselineReader) take(m *Member, addressed []dialect.NextHop) {
	expected := b.hops[m.ID]
	hops, astray := m.linked(b.linked, addressed)
	b.linked = hops
	linked := len(hops)
	live := slices.DeleteFunc(hops, func(h twin.NextHop) bool { return b.Links[h.Link].Down })
	switch connected := len(b.ecmp.NextHops(m.ID, b.to)) > 0; {
	case !connected:
	case len(live) == 0 && linked > 0:
		// The IGP is about to move, and the metrics say best where to.
		b.uncertainf("%q still forwards %s over a link that is down", m.Node, b.prefix)
		return
	case astray:
		b.uncertainf("%q forwards %s to a next hop that is on none of its links", m.Node, b.prefix)
	case linked == 0:
		b.uncertainf("%q has no route to %s", m.Node, b.prefix)
	}
	if slices.Equal(live, expected) {
		return
	}
	b.hops[m.ID] = append([]twin.NextHop(nil), live...)
	for _, hop := range live {
		if !slices.ContainsFunc(expected, func(h twin.NextHop) bool { return h.Link == hop.Link }) {
			b.unexpected = cmp.Or(b.unexpected, m)
		}
	}
}

// state lists what differs from ECMP. Traffic in a loop is lost, so the nodes on one get no route,
// and an IGP's passing loop does not make every repair look unsafe.
func (b *baselineReader) state() {
	for {
		b.Routes = nil
		for node := range twin.NodeID(len(b.hops)) {
			if hops := b.hops[node]; !evenOver(hops, b.ecmp.NextHops(node, b.to)) {
				b.Routes = append(b.Routes, twin.Route{Node: node, To: b.to, NextHops: slices.Clone(hops)})
			}
		}
		if len(b.Routes) == 0 {
			return
		}
		forwarding := b.network(b.Routes).Forwarding()
		unsafe, loops := errors.AsType[*twin.UnsafeError](forwarding.Check(b.to, forwarding))
		if !loops {
			return
		}
		b.uncertainf("without twinroute's routes, %v", unsafe)
		for _, node := range unsafe.Loop {
			b.hops[node] = nil
		}
	}
}

// evenOver reports whether a split is an even one over just some links.
func evenOver(hops, links []twin.NextHop) bool {
	return len(hops) == len(links) && !slices.ContainsFunc(hops, func(h twin.NextHop) bool {
		return h.Weight != hops[0].Weight || !slices.Contains(links, twin.NextHop{Link: h.Link, Weight: 1})
	})
}
