package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"time"
)

const (
	// standInMetric ranks a route below every protocol's, both for the kernel and
	// for zebra, which reads a metric's top byte as the distance.
	standInMetric = 254 << 24
	// standInLife bounds the wait for zebra.
	standInLife = 2 * time.Second
)

// statics are the routes that the agent was told to hold. Their hops have no link index.
type statics map[netip.Prefix]route

// router keeps the kernel's routes in step with the statics and the links. It is for one goroutine at a time.
type router struct {
	kernel kernel
	log    *slog.Logger
	wanted statics
	now    snapshot
	// installed is what the kernel held of ours when the agent last left it.
	installed map[netip.Prefix]route
	// hidden has zebra's answer for each prefix that it was asked about.
	hidden map[netip.Prefix]hiddenRoute
	// standIns carry a prefix from when our route goes until zebra has put its own back.
	standIns map[netip.Prefix]standIn
	// daemonSeen says that the table has held a routing daemon's route.
	daemonSeen bool
	// adjacent names the interfaces that have an OSPF neighbour, and deserted those that have lost their last.
	adjacent, deserted map[string]bool
}

// hiddenRoute is the best that a routing daemon offers for exactly one prefix.
type hiddenRoute struct {
	offered  bool
	protocol uint8
	distance uint32
	hops     []hop
}

type standIn struct {
	protocol uint8
	expires  time.Time
}

// step is one change to the kernel. A side that has no protocol is absent.
type step struct{ before, after route }

// conflictError is a route that cannot be installed without touching someone else's.
type conflictError struct{ foreign route }

func (e conflictError) Error() string {
	return fmt.Sprintf("route %s: the kernel has one with metric %d that is not the agent's (proto %d): choose another preference",
		e.foreign.prefix, e.foreign.metric, e.foreign.protocol)
}

func (r *router) refresh() error {
	now, err := r.kernel.read()
	if err != nil {
		return err
	}
	for _, protocol := range now.omitted[len(r.now.omitted):] {
		r.log.Warn("leaving a protocol's routes out of the AFTs, as there are too many", "proto", protocol, "limit", maxProtocolRoutes)
	}
	r.now = now
	for _, routes := range now.routes {
		r.daemonSeen = r.daemonSeen || slices.ContainsFunc(routes, route.fromDaemon)
	}
	return nil
}

// commit installs a new set of statics, or leaves the kernel as it was.
func (r *router) commit(wanted statics) error {
	if err := r.refresh(); err != nil {
		return err
	}
	changed := func(prefix netip.Prefix) bool {
		before, after := r.wanted[prefix], wanted[prefix]
		return before.metric != after.metric || !slices.Equal(before.hops, after.hops)
	}
	for prefix, static := range wanted {
		if foreign, ok := r.rival(static); ok && changed(prefix) {
			return conflictError{foreign}
		}
	}
	// A route that the kernel has stopped taking must not block changes to the others.
	steps := slices.DeleteFunc(r.plan(wanted), func(s step) bool { return !changed(s.prefix()) })
	for i, s := range steps {
		if err := r.take(s); err != nil {
			for _, done := range slices.Backward(steps[:i]) {
				if failure := r.take(step{done.after, done.before}); failure != nil {
					r.log.Error("could not roll back, and will keep trying", "error", failure)
				}
			}
			return err
		}
	}
	r.wanted = wanted
	return nil
}

// settle repairs whatever differs from what is wanted, as far as it can.
func (r *router) settle() error {
	if err := r.refresh(); err != nil {
		return err
	}
	steps := r.plan(r.wanted)
	var failures []error
	for _, s := range steps {
		if was, ok := r.installed[s.prefix()]; ok && s.after.ours() && slices.Equal(was.hops, s.after.hops) && was.metric == s.after.metric {
			r.log.Warn("something else deleted or changed a route, so it is put back", "prefix", s.prefix())
		}
		err := r.take(s)
		if err != nil && s.before.ours() && s.after.ours() {
			// The old route may lead into a dead link, so the IGP's is the safer one.
			err = errors.Join(err, r.take(step{before: s.before}))
		}
		failures = append(failures, err)
	}
	if len(steps) > 0 {
		failures = append(failures, r.refresh())
	}
	if spent := r.spentStandIns(); len(spent) > 0 {
		for _, standIn := range spent {
			failures = append(failures, r.kernel.remove(standIn))
		}
		failures = append(failures, r.refresh())
	}
	r.installed = r.held()
	return errors.Join(failures...)
}

func (s step) prefix() netip.Prefix {
	if s.after.ours() {
		return s.after.prefix
	}
	return s.before.prefix
}

// steers reports whether a route is ours, and more than a stand-in.
func steers(r route) bool { return r.ours() && r.metric != standInMetric }

// held returns our routes in the kernel.
func (r *router) held() map[netip.Prefix]route {
	held := make(map[netip.Prefix]route)
	for prefix := range r.now.routes {
		if ours, ok := r.now.find(prefix, steers); ok {
			held[prefix] = ours
		}
	}
	return held
}

// rival finds a route that the kernel might replace in place of ours.
func (r *router) rival(static route) (route, bool) {
	return r.now.find(static.prefix, func(other route) bool { return !other.ours() && other.metric == static.metric })
}

// resolve returns a static with the hops that can be used now, if the kernel should hold it.
func (r *router) resolve(static route) (route, bool) {
	_, contested := r.rival(static)
	if _, onLink := r.now.find(static.prefix, r.now.connected); contested || onLink {
		return route{}, false
	}
	var live []hop
	for _, h := range static.hops {
		if h, ok := r.now.placed(h); ok && !r.deserted[r.now.links[h.link].name] {
			live = append(live, h)
		}
	}
	static.hops = canonical(live)
	return static, len(live) > 0
}

// plan lists the changes that the kernel needs. Removals come last, so that a prefix whose metric changes always has a route.
func (r *router) plan(wanted statics) []step {
	var steps, removals []step
	keep := make(map[netip.Prefix]uint32)
	for _, prefix := range slices.SortedFunc(maps.Keys(wanted), netip.Prefix.Compare) {
		after, ok := r.resolve(wanted[prefix])
		if !ok {
			continue
		}
		keep[prefix] = after.metric
		before, _ := r.now.find(prefix, func(have route) bool { return have.ours() && have.metric == after.metric })
		if before.deadHops > 0 || !slices.Equal(before.hops, after.hops) {
			steps = append(steps, step{before, after})
		}
	}
	for prefix, routes := range r.now.routes {
		for _, have := range routes {
			if metric, kept := keep[prefix]; steers(have) && (!kept || have.metric != metric) {
				removals = append(removals, step{before: have})
			}
		}
	}
	return append(steps, removals...)
}

func (r *router) take(s step) (err error) {
	switch {
	case !s.after.ours():
		r.standInFor(s.before.prefix)
		err = r.kernel.remove(s.before)
	case s.before.ours():
		err = r.kernel.replace(s.after)
	default:
		err = r.kernel.add(s.after)
	}
	if err != nil {
		return fmt.Errorf("route %s: the kernel refused the change: %w", s.prefix(), err)
	}
	delete(r.installed, s.prefix())
	return nil
}

// standInFor installs the route that zebra holds back, before ours goes. Without it the prefix has none until zebra notices.
func (r *router) standInFor(prefix netip.Prefix) {
	hidden := r.hidden[prefix]
	live := slices.DeleteFunc(slices.Clone(hidden.hops), func(h hop) bool { return !r.now.links[h.link].live })
	if _, exists := r.standIns[prefix]; exists || len(live) == 0 {
		return
	}
	if err := r.kernel.add(route{prefix: prefix, metric: standInMetric, protocol: RouteProtocol, hops: live}); err != nil {
		r.log.Warn("the prefix may have no route until FRR puts its own back", "prefix", prefix, "error", err)
		return
	}
	r.standIns[prefix] = standIn{hidden.protocol, time.Now().Add(standInLife)}
}

// spentStandIns forgets the stand-ins that another route has relieved or that are too old, and returns those that the kernel holds.
func (r *router) spentStandIns() []route {
	isStandIn := func(have route) bool { return have.ours() && have.metric == standInMetric }
	maps.DeleteFunc(r.standIns, func(prefix netip.Prefix, s standIn) bool {
		best, _ := r.now.find(prefix, route.usable)
		return !isStandIn(best) || time.Now().After(s.expires)
	})
	var spent []route
	for prefix := range r.now.routes {
		if have, ok := r.now.find(prefix, isStandIn); ok && r.standIns[prefix] == (standIn{}) {
			spent = append(spent, have)
		}
	}
	return spent
}
