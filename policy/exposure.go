package policy

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/twinroute/twinroute/twin"
)

// failures works out what single failures do to routes. A static route stays
// when the IGP reconverges under it, and can then loop until it is repaired.
type failures struct {
	// network is the snapshot with no traffic, and links that may be taken down.
	network twin.Snapshot
	// reverse is each link's other direction, or itself if it has none.
	reverse []twin.LinkID
	// degree counts the links into and out of each node.
	degree []int

	baseline, failed twin.Forwarding
}

func newFailures(s *twin.Snapshot) *failures {
	f := &failures{network: *s, degree: make([]int, len(s.Nodes))}
	f.network.Flows, f.network.Routes, f.network.Links = nil, nil, slices.Clone(s.Links)
	// Parallel links are paired in the order in which they are listed.
	unpaired := map[[2]twin.NodeID][]twin.LinkID{}
	for l := range twin.LinkID(len(s.Links)) {
		forth, back := [2]twin.NodeID{s.Links[l].From, s.Links[l].To}, [2]twin.NodeID{s.Links[l].To, s.Links[l].From}
		f.degree[forth[0]]++
		f.degree[forth[1]]++
		f.reverse = append(f.reverse, l)
		if waiting := unpaired[back]; len(waiting) > 0 {
			f.reverse[l], f.reverse[waiting[0]], unpaired[back] = waiting[0], l, waiting[1:]
		} else {
			unpaired[forth] = append(unpaired[forth], l)
		}
	}
	f.baseline.Reset(s.WithRoutes(nil))
	return f
}

// loop is a cycle that one destination's routes form after a failure.
type loop struct {
	to    twin.NodeID
	nodes []twin.NodeID
}

// firstLoop returns the nodes of a loop that some failure makes of one destination's routes, or nil.
func (f *failures) firstLoop(routes []twin.Route) []twin.NodeID {
	if len(routes) == 0 {
		return nil
	}
	f.network.Routes = routes
	for _, l := range f.critical(routes) {
		if loops := f.loopsWithout(l, routes[0].To); len(loops) > 0 {
			return loops[0].nodes
		}
	}
	return nil
}

// loopsWithout fails one connection under the network's routes, and returns the loops of some destinations.
func (f *failures) loopsWithout(l twin.LinkID, destinations ...twin.NodeID) (found []loop) {
	forth, back := &f.network.Links[l], &f.network.Links[f.reverse[l]]
	defer func(forthWas, backWas bool) { forth.Down, back.Down = forthWas, backWas }(forth.Down, back.Down)
	forth.Down, back.Down = true, true
	f.failed.Reset(&f.network)
	for _, to := range destinations {
		// Set against itself, a forwarding can fail the check only by a loop.
		if unsafe, loops := errors.AsType[*twin.UnsafeError](f.failed.Check(to, &f.failed)); loops {
			found = append(found, loop{to, unsafe.Loop})
		}
	}
	return found
}

// critical lists the connections that are some node's only way, by our route or
// by the baseline. Losing any other only narrows a split, which makes no loop.
func (f *failures) critical(routes []twin.Route) (links []twin.LinkID) {
	add := func(hops []twin.NextHop) {
		live, only := 0, twin.LinkID(0)
		for _, hop := range hops {
			if !f.network.Links[hop.Link].Down {
				live, only = live+1, hop.Link
			}
		}
		// A stub that loses its one connection has nowhere to turn, and nothing passes through it.
		if live == 1 && (f.degree[f.network.Links[only].From] > 2 || f.reverse[only] == only) {
			links = append(links, min(only, f.reverse[only]))
		}
	}
	for _, route := range routes {
		add(route.NextHops)
	}
	for node := range twin.NodeID(len(f.network.Nodes)) {
		add(f.baseline.NextHops(node, routes[0].To))
	}
	slices.Sort(links)
	return slices.Compact(links)
}

// endExposure takes out one route of a loop that some failure would cause.
func (s *search) endExposure(destination int, f *failures) (fixed bool) {
	if !s.options.SurviveFailures {
		return false
	}
	// Routes that are installed already are not this plan's to answer for, unless it touches their destination.
	if !slices.ContainsFunc(s.downstreamFirst(destination), func(node twin.NodeID) bool { return s.changed(site{destination, node}) }) {
		return false
	}
	looped := f.firstLoop(s.appendRoutes(nil, destination))
	if looped == nil {
		return false
	}
	best, least := site{node: -1}, infinity
	for _, node := range looped {
		if at := (site{destination, node}); s.changed(at) {
			if cost := s.tryUndo(at); cost < least {
				best, least = at, cost
			}
		}
	}
	return best.node >= 0 && s.undo(best) || s.undoOnWay(site{destination, looped[0]}) || s.undoAll(destination)
}

// quickExposureWork bounds destinations × nodes × links at about a second's work.
const quickExposureWork = 3e7

// findExposures fills in which single failures would make the routes of a snapshot loop.
func findExposures(ctx context.Context, plan *twin.Plan, s *twin.Snapshot, always bool) error {
	byDestination := make([][]twin.Route, len(s.Nodes))
	destinations := 0
	for _, route := range s.Routes {
		if byDestination[route.To] = append(byDestination[route.To], route); len(byDestination[route.To]) == 1 {
			destinations++
		}
	}
	if !always && float64(destinations)*float64(len(s.Nodes))*float64(len(s.Links)) > quickExposureWork {
		plan.Warnings = append(plan.Warnings, "single link failures were not checked for loops, which is slow on a network this large; --check-failures does it")
		return nil
	}
	affected, lister := make([][]twin.NodeID, len(s.Links)), newFailures(s)
	for to, routes := range byDestination {
		if len(routes) > 0 {
			for _, l := range lister.critical(routes) {
				affected[l] = append(affected[l], twin.NodeID(to))
			}
		}
	}
	workers, found := min(runtime.GOMAXPROCS(0), destinations), make([][]loop, len(s.Links))
	var group errgroup.Group
	for w := range workers {
		group.Go(func() error {
			f := newFailures(s)
			f.network.Routes = s.Routes
			for l, turn := 0, 0; l < len(s.Links) && ctx.Err() == nil; l++ {
				if len(affected[l]) > 0 {
					if turn++; turn%workers == w {
						found[l] = f.loopsWithout(twin.LinkID(l), affected[l]...)
					}
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for l, loops := range found {
		exposure := twin.Exposure{Link: twin.LinkID(l)}
		for _, loop := range loops {
			exposure.Destinations = append(exposure.Destinations, loop.to)
		}
		if len(loops) > 0 {
			plan.Exposures = append(plan.Exposures, exposure)
		}
	}
	return nil
}
