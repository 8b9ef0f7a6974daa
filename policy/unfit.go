package policy

import (
	"context"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/twin"
)

// withoutUnsafe takes out the routes and the detours that would not survive a single failure, if that is asked for.
func withoutUnsafe(ctx context.Context, s *twin.Snapshot, o *Options) (*twin.Snapshot, error) {
	if !o.SurviveFailures || len(s.Routes)+len(s.Detours) == 0 {
		return s, nil
	}
	safe, err := failure.KeepSafe(ctx, s)
	if err != nil {
		return nil, err
	}
	return removeWithinBounds(s, s, safe, o), nil
}

// withoutSuperseded takes out what the way of steering has no place for: routes where a detour
// could be, anything on a satellite, or detours that it forbids. It returns sound itself if there is none.
func withoutSuperseded(installed, sound *twin.Snapshot, o *Options) *twin.Snapshot {
	if len(sound.Routes)+len(sound.Detours) == 0 {
		return sound
	}
	fit := *sound
	fit.Routes = slices.DeleteFunc(slices.Clone(sound.Routes), func(r twin.Route) bool { return !o.mayRoute(&sound.Nodes[r.Node]) })
	fit.Detours = slices.DeleteFunc(slices.Clone(sound.Detours), func(d twin.Detour) bool {
		node := &sound.Nodes[d.Node]
		tooLong := func(path twin.DetourPath) bool { return len(path.Via) > o.maxWaypoints(node) }
		return !o.mayDetour(node) || slices.ContainsFunc(d.Paths, tooLong)
	})
	// A route may be safe only beside another, so a destination's go together.
	cleared := make([]bool, len(sound.Nodes))
	for _, change := range twin.DiffRoutes(sound.Routes, fit.Routes) {
		cleared[change.To] = true
	}
	fit.Routes = slices.DeleteFunc(fit.Routes, func(r twin.Route) bool { return cleared[r.To] })
	return removeWithinBounds(installed, sound, &fit, o)
}

// removeWithinBounds makes those of the removals from one network to another that the options allow, or returns the first.
// It spends at most half of the changes of a plan, which leaves the rest for what takes their place, and later plans go on.
func removeWithinBounds(installed, from, to *twin.Snapshot, o *Options) *twin.Snapshot {
	if len(to.Routes) == len(from.Routes) && len(to.Detours) == len(from.Detours) {
		return from
	}
	_, leftAlone, _ := o.named(from)
	wanted, made := twin.Diff(from, to), new(twin.Plan)
	spare := o.changeLimit()/2 + o.changeLimit()%2 - twin.Diff(installed, from).Changes()
	for _, change := range wanted.Detours {
		if !leftAlone[change.To] && made.Changes() < spare {
			made.Detours = append(made.Detours, change)
		}
	}
	routes := slices.DeleteFunc(wanted.Routes, func(change twin.RouteChange) bool { return leftAlone[change.To] })
	if made.Changes()+len(routes) <= spare {
		made.Routes, routes = routes, nil
	}
	slices.SortStableFunc(routes, func(a, b twin.RouteChange) int { return int(a.To - b.To) })
	baseline := from.WithoutSteering().Forwarding()
	for made.Changes() < spare {
		// Some route can always go without a loop: the one nearest the destination, by the baseline.
		i := slices.IndexFunc(routes, func(change twin.RouteChange) bool {
			trial := twin.Plan{Routes: append(slices.Clip(made.Routes), change)}
			after := trial.Apply(from.WithDetours(nil)).Forwarding()
			return after.Check(change.To, baseline) == nil
		})
		if i < 0 {
			break
		}
		made.Routes = append(made.Routes, routes[i])
		routes = slices.Delete(routes, i, i+1)
	}
	if made.Changes() == 0 {
		return from
	}
	return made.Apply(from)
}
