package twin

import (
	"fmt"
	"unicode/utf8"
)

// The limits of a snapshot.
const (
	// maxNodes is set by forwarding, whose memory grows with its square where there is traffic to every node.
	maxNodes        = 20_000
	maxClasses      = 256
	maxQueues       = 64
	maxQueuePackets = 1 << 30
	maxMembers      = 1024
	maxNameBytes    = 256
	maxDSCP         = 63
	// Quantities lie between these, so that no sum or ratio of them overflows.
	leastQuantity, mostQuantity = 1e-15, 1e18
	// shareTolerance allows for shares such as 1/3 written in decimals.
	shareTolerance = 1e-5
)

// invalidError is a fault at a place that is spelt as in the network file.
type invalidError struct{ place, cause string }

func (e *invalidError) Error() string { return e.place + ": " + e.cause }

func invalid(place, format string, args ...any) *invalidError {
	return &invalidError{place, fmt.Sprintf(format, args...)}
}

// Validate checks what the comments on Snapshot and its parts promise, which
// the rest of twinroute relies on. The error names the first fault's place as
// the network file spells it. Loops are a matter for Check.
func (s *Snapshot) Validate() error {
	v := validator{Snapshot: s, dscp: make(map[uint8]string)}
	v.count("nodes", len(s.Nodes), maxNodes)
	v.count("classes", len(s.Classes), maxClasses)
	if year := s.Time.UTC().Year(); year < 0 || year > 9999 {
		v.fail("time", "the year must be from 0 to 9999, not %d", year)
	}
	nodes, classes, links := make(map[string]bool, len(s.Nodes)), make(map[string]bool), make(map[string]bool, len(s.Links))
	each(&v, "nodes", s.Nodes, func(n *Node) { v.name(n.Name, "node", nodes); v.node(n) })
	each(&v, "classes", s.Classes, func(c *Class) { v.name(c.Name, "class", classes); v.class(c) })
	each(&v, "links", s.Links, func(l *Link) { v.name(l.Name, "link", links); v.link(l) })
	if len(s.Scenarios) > 0 {
		v.count("scenarios", len(s.Scenarios), MaxScenarios)
	}
	each(&v, "scenarios", s.Scenarios, v.scenario)
	each(&v, "flows", s.Flows, v.flow)
	stated, routed := make(pairSet, len(s.Nodes)), make(pairSet, len(s.Nodes))
	each(&v, "baseline", s.Baseline, func(r *Route) { v.route(r, stated) })
	each(&v, "routes", s.Routes, func(r *Route) {
		v.route(r, routed)
		if v.fault == nil {
			v.fitsNode(r)
		}
	})
	caught := make(map[DetourKey]bool, len(s.Detours))
	each(&v, "detours", s.Detours, func(d *Detour) { v.detour(d, caught) })
	if v.fault != nil {
		return v.fault
	}
	return nil
}

// validator keeps the first fault. Places are relative, and each prefixes them
// on the way out, so that a valid snapshot costs no formatting.
type validator struct {
	*Snapshot
	fault *invalidError
	dscp  map[uint8]string
}

func (v *validator) fail(place, format string, args ...any) {
	if v.fault == nil {
		v.fault = invalid(place, format, args...)
	}
}

func each[T any](v *validator, key string, entries []T, check func(*T)) {
	for i := 0; i < len(entries) && v.fault == nil; i++ {
		check(&entries[i])
		if v.fault != nil {
			if v.fault.place != "" {
				v.fault.place = "." + v.fault.place
			}
			v.fault.place = fmt.Sprintf("%s[%d]%s", key, i, v.fault.place)
		}
	}
}

func (v *validator) count(place string, n, most int) {
	if n == 0 {
		v.fail(place, "there must be at least one")
	} else if n > most {
		v.fail(place, "%d are more than the limit of %d", n, most)
	}
}

func (v *validator) text(place, name string) {
	if len(name) > maxNameBytes {
		v.fail(place, "the name is longer than the limit of %d bytes", maxNameBytes)
	} else if !utf8.ValidString(name) {
		v.fail(place, "%q is not valid UTF-8", name)
	}
}

func (v *validator) name(name, kind string, taken map[string]bool) {
	v.text("name", name)
	known := len(taken)
	taken[name] = true
	if name == "" {
		v.fail("name", "the name is empty")
	} else if len(taken) == known {
		v.fail("name", "there is already a %s named %q", kind, name)
	}
}

func (v *validator) between(place string, x, least, most float64) {
	if !(x >= least && x <= most) {
		v.fail(place, "must be from %g to %g, not %g", least, most, x)
	}
}

func (v *validator) notNegative(place string, x float64) {
	if x < 0 {
		v.fail(place, "must not be negative, but is %g", x)
	}
	v.between(place, x, 0, mostQuantity)
}

func (v *validator) positive(place string, x float64) {
	if x <= 0 {
		v.fail(place, "must be more than 0, not %g", x)
	}
	v.between(place, x, leastQuantity, mostQuantity)
}

// exists checks a position in a list, or a member of an enumeration, of n entries.
func (v *validator) exists(place, kind string, id int32, n int) bool {
	if id < 0 || int(id) >= n {
		v.fail(place, "there is no %s number %d", kind, id)
	}
	return v.fault == nil
}

func (v *validator) isNode(place string, id NodeID) bool {
	return v.exists(place, "node", int32(id), len(v.Nodes))
}
