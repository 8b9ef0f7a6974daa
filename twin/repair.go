package twin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Repair returns the plan that ends every loop and black hole which our routes and detours
// cause, as they can once a link has changed under them, or nil if there is
// none. It only takes routes and paths out, and needs no model, so it is quick and safe.
// Its forecasts are left empty.
func Repair(s *Snapshot) *Plan {
	plan := &Plan{Repair: true}
	baseline, routes := s.WithoutSteering().Forwarding(), slices.Clone(s.Routes)
	routes = slices.DeleteFunc(routes, func(r Route) bool {
		link, silent := s.SilentHop(r)
		if silent && plan.Reason == "" {
			plan.Reason = s.describeSilence(r.To, link)
		}
		return silent
	})
	topology, forwarding := *s, new(Forwarding)
	topology.Flows = nil
	for before := -1; before != len(routes); {
		before, topology.Routes = len(routes), slices.Clone(routes)
		forwarding.Reset(&topology)
		for to := range NodeID(len(s.Nodes)) {
			if len(forwarding.routes.of(to)) == 0 {
				continue
			}
			unsafe, found := errors.AsType[*UnsafeError](forwarding.Check(to, baseline))
			if !found {
				continue
			}
			if plan.Reason == "" {
				plan.Reason = unsafe.Error()
			}
			routes = slices.DeleteFunc(routes, func(r Route) bool {
				return r.To == to && (unsafe.Loop == nil || slices.Contains(unsafe.Loop, r.Node))
			})
		}
	}
	plan.Routes = DiffRoutes(s.Routes, routes)
	topology.Routes = routes
	forwarding.Reset(&topology)
	plan.repairDetours(forwarding, baseline)
	if plan.Changes() == 0 {
		return nil
	}
	return plan
}

// repairDetours takes out each path that drops what it is sent without its device knowing.
func (p *Plan) repairDetours(f, baseline *Forwarding) {
	s := f.snapshot
	for _, detour := range s.Detours {
		if f.surelyDelivers(&detour) {
			continue
		}
		harmful := func(path DetourPath) bool {
			reason := f.harmOf(detour, path, baseline)
			p.Reason = cmp.Or(p.Reason, reason)
			return reason != ""
		}
		if !slices.ContainsFunc(detour.Paths, harmful) {
			continue
		}
		change := DetourChange{Node: detour.Node, To: detour.To, Class: detour.Class, Before: detour.Paths}
		if kept := slices.DeleteFunc(slices.Clone(detour.Paths), harmful); len(kept) > 0 {
			change.After = kept
		}
		p.Detours = append(p.Detours, change)
	}
}

// harmOf says how one of a detour's paths loses traffic, if it does.
func (f *Forwarding) harmOf(d Detour, path DetourPath, baseline *Forwarding) string {
	s := f.snapshot
	if path.Link != NoLink && s.Links[path.Link].Down && s.Links[path.Link].Silent {
		return s.describeSilence(d.To, path.Link)
	}
	d.Paths = []DetourPath{path}
	if err := f.CheckDetour(&d, baseline); err != nil {
		return err.Error()
	}
	if f.seemsAlive(&d, path) && baseline.Reach(d.Node, d.To) == 1 {
		return fmt.Sprintf("the detour from %q to %q has a path by waypoints that is black-holed, though the baseline delivers its traffic",
			s.Nodes[d.Node].Name, s.Nodes[d.To].Name)
	}
	return ""
}

// seemsAlive reports whether a path delivers nothing while its device, which has a route to each waypoint, goes on using it.
func (f *Forwarding) seemsAlive(d *Detour, path DetourPath) bool {
	way, alive := f.WayOf(d, path)
	unrouted := func(leg Leg) bool { return leg.To != d.Node && len(leg.Tables.NextHops(d.Node, leg.To)) == 0 }
	return !alive && len(way.Legs) > 0 && !slices.ContainsFunc(way.Legs, unrouted)
}

func (s *Snapshot) describeSilence(to NodeID, link LinkID) string {
	return fmt.Sprintf("traffic to %q is sent into link %q, which has lost its routing adjacency", s.Nodes[to].Name, s.Links[link].Name)
}

// SilentHop finds a next hop of a route that drops what it is sent, without its device knowing.
func (s *Snapshot) SilentHop(route Route) (LinkID, bool) {
	for _, hop := range route.NextHops {
		if link := &s.Links[hop.Link]; link.Down && link.Silent {
			return hop.Link, true
		}
	}
	return 0, false
}
