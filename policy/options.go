package policy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/twin"
)

// Objective says what a plan is for.
type Objective uint8

// The objectives. All also serve the classes' targets.
const (
	// Balance puts headroom and loss first, and delay second.
	Balance Objective = iota
	// Latency puts delay and loss first, and minds headroom only on nearly full links.
	Latency
	// Resilient is Balance for the worst single failure, with the same detours in force before it and after.
	Resilient
)

// String returns the name that ParseObjective takes.
func (o Objective) String() string { return [...]string{"balance", "latency", "resilient"}[o] }

// ParseObjective reads "balance", "latency" or "resilient".
func ParseObjective(name string) (Objective, error) {
	for _, o := range []Objective{Balance, Latency, Resilient} {
		if strings.EqualFold(name, o.String()) {
			return o, nil
		}
	}
	return 0, fmt.Errorf("no objective %q: use balance, latency or resilient", name)
}

// Options are the operator's bounds on a plan. Start from DefaultOptions.
type Options struct {
	Objective Objective
	Steer     Steering
	// TargetUtilization is the load at or under which a link needs no relief. Zero seeks the least peak. Latency ignores it,
	// and Resilient holds the links to it under each single failure too.
	TargetUtilization float64
	// MaxChanges bounds the changes of one plan; zero is no bound. It does not hold back a repair or a drain.
	MaxChanges int
	// MinGain is the least fall in cost that is worth a plan. Under Balance,
	// 0.01 is about a point of peak utilisation; under Latency, 1% of mean delay.
	MinGain float64
	// MaxDelayGrowth bounds how much a plan may add to any flow's delay, as a share of it; zero is no bound.
	MaxDelayGrowth float64
	// MaxDelaySpread bounds the difference in delay between the paths of a detour, or the next hops of a route, that a plan sets; zero is no bound.
	MaxDelaySpread twin.Seconds
	// Drain names links to take all traffic off, and LeaveAlone destinations whose steering only a repair may change.
	// A drain outranks every bound but SurviveFailures.
	Drain, LeaveAlone []string
	// Headroom is how many standard deviations of its recent rate are added to each flow.
	Headroom float64
	// HashError is how much more than its share of a split a next hop is taken to get, at most, from uneven hashing.
	HashError float64
	// SurviveFailures forbids routes that the failure of one connection or node would turn into a loop or a black hole.
	SurviveFailures bool
	// KeepQueues leaves all queue weights as they are.
	KeepQueues bool

	// endingLoss marks the search that may push flows over their targets, since nothing else ends a loss.
	endingLoss bool
}

// DefaultOptions returns the bounds that the commands use.
func DefaultOptions() Options {
	return Options{TargetUtilization: 0.7, MinGain: 0.015, Headroom: usualHeadroom, HashError: 0.01, SurviveFailures: true}
}

func (o *Options) target() float64 {
	if o.Objective == Latency {
		return 0
	}
	return o.TargetUtilization
}

func (o *Options) changeLimit() int {
	if o.MaxChanges == 0 {
		return math.MaxInt32
	}
	return o.MaxChanges
}

// Validate says what is wrong with the options, whatever the network.
func (o *Options) Validate() error {
	if o.Objective > Resilient {
		return errors.New("the objective must be balance, latency or resilient")
	}
	if o.Objective == Resilient && o.Steer == SteerRoutes {
		return errors.New("the objective resilient plans detours, so the way to steer must be auto, waypoints or first-hop")
	}
	if o.Steer > SteerRoutes {
		return errors.New("the way to steer must be auto, waypoints, first-hop or routes")
	}
	for _, bound := range []struct {
		what        string
		value, most float64
	}{
		{"the target utilisation", o.TargetUtilization, 1},
		{"the most changes", float64(o.MaxChanges), math.MaxInt32},
		{"the least gain", o.MinGain, 100},
		{"the most growth in delay", o.MaxDelayGrowth, 1e6},
		{"the widest spread of delay", float64(o.MaxDelaySpread), 1e6},
		{"the headroom", o.Headroom, 10},
		{"the hash error", o.HashError, 1},
	} {
		if !(bound.value >= 0 && bound.value <= bound.most) {
			return fmt.Errorf("%s must lie between 0 and %g, not %g", bound.what, bound.most, bound.value)
		}
	}
	return nil
}

// inWords lists the bounds that are set, for the reason of an empty plan.
func (o *Options) inWords() string {
	var set []string
	for _, bound := range []struct {
		name string
		set  bool
	}{
		{"the most changes", o.MaxChanges > 0}, {"growth in delay", o.MaxDelayGrowth > 0}, {"spread of delay", o.MaxDelaySpread > 0},
		{"drains", len(o.Drain) > 0}, {"destinations left alone", len(o.LeaveAlone) > 0},
	} {
		if bound.set {
			set = append(set, bound.name)
		}
	}
	if len(set) == 0 {
		return ""
	}
	return " within the bounds (" + strings.Join(set, ", ") + ")"
}

// named finds the links to drain and the destinations to leave alone.
func (o *Options) named(s *twin.Snapshot) (drained, leftAlone []bool, err error) {
	if drained, err = marked("link to drain", o.Drain, s.Links, func(l twin.Link) string { return l.Name }); err != nil {
		return nil, nil, err
	}
	leftAlone, err = marked("destination to leave alone", o.LeaveAlone, s.Nodes, func(n twin.Node) string { return n.Name })
	return drained, leftAlone, err
}

// marked turns a list of names into a flag for each thing.
func marked[T any](what string, wanted []string, things []T, name func(T) string) ([]bool, error) {
	flags, names := make([]bool, len(things)), make([]string, len(things))
	for i, thing := range things {
		names[i] = name(thing)
	}
	for _, w := range wanted {
		i := slices.Index(names, w)
		if i < 0 {
			return nil, fmt.Errorf("%s: no %q in the network%s", what, w, suggest.Hint(w, names))
		}
		flags[i] = true
	}
	return flags, nil
}
