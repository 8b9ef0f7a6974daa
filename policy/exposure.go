package policy

import (
	"cmp"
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

	baseline, failed twin.Forwarding
}

func newFailures(s *twin.Snapshot) *failures {
	f := &failures{network: *s}
	f.network.Flows, f.network.Routes, f.network.Links = nil, nil, slices.Clone(s.Links)
	// Parallel links are paired in the order in which they are listed.
	unpaired := map[[2]twin.NodeID][]twin.LinkID{}
	for l := range twin.LinkID(len(s.Links)) {
		forth, back := [2]twin.NodeID{s.Links[l].From, s.Links[l].To}, [2]twin.NodeID{s.Links[l].To, s.Links[l].From}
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
	// link is the first of the failed connection's two.
	link  twin.LinkID
	to    twin.NodeID
	nodes []twin.NodeID
}

// loops finds the failures that make one destination's routes loop, up to a number of them.
func (f *failures) loops(routes []twin.Route, most int) (found []loop) {
	if len(routes) == 0 {
		return nil
	}
	to := routes[0].To
	f.network.Routes = routes
	for _, l := range f.critical(routes) {
		links := f.network.Links
		wasDown := links[f.reverse[l]].Down
		forthWasDown := links[l].Down
		links[l].Down, links[f.reverse[l]].Down = true, true
		f.failed.Reset(&f.network)
		// Set against itself, a forwarding can fail the check only by a loop.
		unsafe, loops := errors.AsType[*twin.UnsafeError](f.failed.Check(to, &f.failed))
		links[l].Down, links[f.reverse[l]].Down = forthWasDown, wasDown
		if loops {
			if found = append(found, loop{l, to, unsafe.Loop}); len(found) == most {
				break
			}
		}
	}
	return found
}

// critical lists the connections that are some node's only way, by our route or
// by the baseline. Losing any other only narrows a split, which makes no loop.
func (f *failures) critical(routes []twin.Route) (links []twin.LinkID) {
	add := func(hops []twin.NextHop) {
		live := slices.DeleteFunc(slices.Clone(hops), func(h twin.NextHop) bool { return f.network.Links[h.Link].Down })
		if len(live) == 1 {
			links = append(links, min(live[0].Link, f.reverse[live[0].Link]))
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
	loops := f.loops(s.appendRoutes(nil, destination), 1)
	if len(loops) == 0 {
		return false
	}
	best, least := site{node: -1}, infinity
	for _, node := range loops[0].nodes {
		if at := (site{destination, node}); s.changed(at) {
			if cost := s.tryUndo(at); cost < least {
				best, least = at, cost
			}
		}
	}
	return best.node >= 0 && s.undo(best) || s.undoOnWay(site{destination, loops[0].nodes[0]}) || s.undoAll(destination)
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
	workers := min(runtime.GOMAXPROCS(0), destinations)
	found := make([][]loop, workers)
	var group errgroup.Group
	for w := range workers {
		group.Go(func() error {
			f := newFailures(s)
			for to := w; to < len(s.Nodes) && ctx.Err() == nil; to += workers {
				found[w] = append(found[w], f.loops(byDestination[to], len(s.Links))...)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	loops := slices.Concat(found...)
	slices.SortFunc(loops, func(a, b loop) int { return cmp.Or(cmp.Compare(a.link, b.link), cmp.Compare(a.to, b.to)) })
	for i, l := range loops {
		if i == 0 || l.link != loops[i-1].link {
			plan.Exposures = append(plan.Exposures, twin.Exposure{Link: l.link})
		}
		last := &plan.Exposures[len(plan.Exposures)-1]
		last.Destinations = append(last.Destinations, l.to)
	}
	return nil
}
