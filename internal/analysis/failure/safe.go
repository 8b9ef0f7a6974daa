package failure

import (
	"context"
	"slices"
	"sync"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

// FirstUnsafe says what goes wrong with one destination's routes after the first failure that harms them, or returns nil.
func (c *Checker) FirstUnsafe(routes []twin.Route) *twin.UnsafeError {
	for hazard := range c.Hazards(routes) {
		return c.Explain(&c.failures[hazard.Failure], routes)
	}
	return nil
}

// Safe reports whether no failure harms one destination's routes.
func (c *Checker) Safe(routes []twin.Route) bool {
	for range c.Hazards(routes) {
		return false
	}
	return true
}

// KeepSafe returns the network with only the routes and the detours that survive every single failure.
func KeepSafe(ctx context.Context, s *twin.Snapshot) (*twin.Snapshot, error) {
	routes, routed := byDestination(s, s.Routes), destinations(s.Routes)
	failures := sync.OnceValue(func() []Failure { return Singles(s) })
	err := parallel.Do(ctx, len(routed), func() func(int) {
		checker := NewChecker(s, failures())
		return func(i int) { routes[routed[i]] = checker.keepSafe(routes[routed[i]]) }
	})
	safe, firstLinks := s.WithRoutes(slices.Concat(routes...)), NewFirstLinks(s)
	safe.Detours = slices.DeleteFunc(slices.Clone(s.Detours), func(d twin.Detour) bool {
		return slices.ContainsFunc(d.Paths, func(p twin.DetourPath) bool {
			return p.Link != twin.NoLink && len(p.Via) == 0 && !firstLinks.Safe(p.Link, d.To)
		})
	})
	return safe, err
}

// keepSafe takes out the routes on each loop. What is left may loop at once, or lose traffic, and then all go.
func (c *Checker) keepSafe(routes []twin.Route) []twin.Route {
	for unsafe := c.FirstUnsafe(routes); unsafe != nil; unsafe = c.FirstUnsafe(routes) {
		count := len(routes)
		routes = slices.DeleteFunc(routes, func(r twin.Route) bool { return slices.Contains(unsafe.Loop, r.Node) })
		if len(routes) == count || len(routes) == 0 || c.Explain(new(Failure), routes) != nil {
			return nil
		}
	}
	return routes
}

// FirstLinks judges the links by which detours leave. It is not safe for concurrent use.
//
// A device drops a path whose link is down, but cannot see that the far end has lost its way onward. That is harmless
// where the link has a reverse, since the far end can then go wherever the near end can. So only a one-way link is tried,
// and one to a node that cannot turn a packet back.
type FirstLinks struct {
	network *twin.Snapshot
	// doubtful marks the links that are tried.
	doubtful []bool
	checker  *Checker
	known    map[firstLink]bool
}

type firstLink struct {
	link twin.LinkID
	to   twin.NodeID
}

// NewFirstLinks ignores the snapshot's routes, detours and flows.
func NewFirstLinks(s *twin.Snapshot) *FirstLinks {
	return &FirstLinks{network: s, known: make(map[firstLink]bool)}
}

func (f *FirstLinks) findDoubtful() {
	s := f.network
	f.doubtful = make([]bool, len(s.Links))
	for id, connection := range s.Connections() {
		reverse := connection.Other(twin.LinkID(id))
		link := &s.Links[id]
		f.doubtful[id] = !link.Down && (reverse == twin.NoLink || s.Links[reverse].Down || s.Nodes[link.To].NoHairpin)
	}
}

// Safe reports whether no single failure leaves a link's far end without a way to a node that its near end has a way to.
func (f *FirstLinks) Safe(link twin.LinkID, to twin.NodeID) bool {
	return !f.Doubtful(link) || f.try(link, to)
}

// Doubtful reports whether a link may be unsafe for any node.
func (f *FirstLinks) Doubtful(link twin.LinkID) bool {
	if f.doubtful == nil {
		f.findDoubtful()
	}
	return f.doubtful[link]
}

func (f *FirstLinks) try(link twin.LinkID, to twin.NodeID) bool {
	safe, known := f.known[firstLink{link, to}]
	if known {
		return safe
	}
	if f.checker == nil {
		f.checker = NewChecker(f.network, Singles(f.network))
	}
	safe = true
	// A route over the link loses traffic just when the detour does. Where it would loop, a detour's packet turns back.
	asRoute := twin.Route{Node: f.network.Links[link].From, To: to, NextHops: []twin.NextHop{{Link: link, Weight: 1}}}
	for hazard := range f.checker.Hazards([]twin.Route{asRoute}) {
		safe = safe && hazard.Harm == Loop && !f.network.Nodes[f.network.Links[link].To].NoHairpin
	}
	f.known[firstLink{link, to}] = safe
	return safe
}
