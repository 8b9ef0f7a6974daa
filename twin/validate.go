package twin

import (
	"fmt"
	"math"
	"net/netip"
	"time"
	"unicode/utf8"
)

// The limits of a snapshot.
const (
	// maxNodes is set by forwarding, whose memory grows with its square.
	maxNodes        = 20_000
	maxClasses      = 256
	maxQueues       = 64
	maxQueuePackets = 1 << 30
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
	nodes, classes, links := make(map[string]bool), make(map[string]bool), make(map[string]bool)
	each(&v, "nodes", s.Nodes, func(n *Node) { v.name(n.Name, "node", nodes); v.node(n) })
	each(&v, "classes", s.Classes, func(c *Class) { v.name(c.Name, "class", classes); v.class(c) })
	each(&v, "links", s.Links, func(l *Link) { v.name(l.Name, "link", links); v.link(l) })
	each(&v, "flows", s.Flows, v.flow)
	stated, routed := make(map[pair]bool, len(s.Baseline)), make(map[pair]bool, len(s.Routes))
	each(&v, "baseline", s.Baseline, func(r *Route) { v.route(r, stated) })
	each(&v, "routes", s.Routes, func(r *Route) {
		if v.route(r, routed); v.fault == nil {
			v.fitsNode(r)
		}
	})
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
		if check(&entries[i]); v.fault != nil {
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

func (v *validator) text(name string) {
	if len(name) > maxNameBytes {
		v.fail("name", "the name is longer than the limit of %d bytes", maxNameBytes)
	} else if !utf8.ValidString(name) {
		v.fail("name", "%q is not valid UTF-8", name)
	}
}

func (v *validator) name(name, kind string, taken map[string]bool) {
	if v.text(name); name == "" {
		v.fail("name", "the name is empty")
	} else if taken[name] {
		v.fail("name", "there is already a %s named %q", kind, name)
	}
	taken[name] = true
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

func (v *validator) node(n *Node) {
	v.exists("kind", "kind", int32(n.Kind), int(Satellite)+1)
	v.exists("split", "split", int32(n.Split), int(SplitNone)+1)
	seen := make(map[netip.Prefix]bool)
	each(v, "prefixes", n.Prefixes, func(p *netip.Prefix) {
		switch {
		case !p.IsValid():
			v.fail("", "the prefix is not valid")
		case *p != p.Masked():
			v.fail("", "%s has bits set past its length (did you mean %s?)", p, p.Masked())
		case seen[*p]:
			v.fail("", "%s is listed twice", p)
		}
		seen[*p] = true
	})
	if p := n.Position; p != nil {
		v.between("lat", p.Latitude, -90, 90)
		v.between("lon", p.Longitude, -180, 180)
		v.between("altitude_m", p.AltitudeMeters, -2e4, 1e12)
	}
	if v.between("mask_deg", n.MaskDegrees, 0, 90); n.MaskDegrees != 0 && n.Kind != Gateway {
		v.fail("mask_deg", `only a gateway has a mask; add "kind": "gateway" to the node`)
	}
	if n.Orbit != nil {
		if v.orbit(n.Orbit); n.Kind != Satellite {
			v.fail("orbit", `only a satellite has an orbit; add "kind": "satellite" to the node`)
		}
	}
}

func (v *validator) orbit(o *Orbit) {
	if year := o.Epoch.UTC().Year(); year < 1957 || year > 2200 {
		v.fail("orbit.epoch", "the year must be from 1957 to 2200, not %d", year)
	}
	v.between("orbit.inclination_deg", o.InclinationDegrees, 0, 180)
	v.between("orbit.ascending_node_deg", o.AscendingNodeDegrees, -360, 360)
	v.between("orbit.perigee_deg", o.PerigeeDegrees, -360, 360)
	v.between("orbit.mean_anomaly_deg", o.MeanAnomalyDegrees, -360, 360)
	v.between("orbit.eccentricity", o.Eccentricity, 0, 0.9999999)
	v.between("orbit.revolutions_per_day", o.RevolutionsPerDay, 1e-8, 20)
	v.between("orbit.drag_per_earth_radius", o.DragPerEarthRadius, -10, 10)
}

func (v *validator) class(c *Class) {
	each(v, "dscp", c.DSCP, func(dscp *uint8) {
		v.between("", float64(*dscp), 0, maxDSCP)
		if owner, taken := v.dscp[*dscp]; taken {
			v.fail("", "DSCP %d already belongs to class %q", *dscp, owner)
		}
		v.dscp[*dscp] = c.Name
	})
	v.notNegative("max_delay_s", float64(c.MaxDelay))
	v.between("max_loss", c.MaxLoss, 0, 1)
}

func (v *validator) link(l *Link) {
	v.isNode("from", l.From)
	v.isNode("to", l.To)
	v.positive("capacity_bps", float64(l.Capacity))
	v.notNegative("delay_s", float64(l.Delay))
	v.positive("metric", float64(l.Metric))
	v.exists("scheduler", "scheduler", int32(l.Scheduler), int(LeastServed)+1)
	v.notNegative("round_bytes", float64(l.RoundBytes))
	v.count("queues", len(l.Queues), maxQueues)
	if l.Scheduler == FIFO && len(l.Queues) > 1 {
		v.fail("queues", `%d queues need a scheduler to choose among them; add "scheduler": "sp", "wfq" or "drr" to the link`, len(l.Queues))
	}
	var queued [maxClasses]bool
	afterWeighted := false
	each(v, "queues", l.Queues, func(q *Queue) {
		v.queue(q, &queued)
		switch {
		case !l.Scheduler.Weighted():
		case !q.Strict:
			v.positive("weight", q.Weight)
			afterWeighted = true
		case afterWeighted:
			v.fail("strict", "strict queues must come before the weighted ones")
		}
	})
	var before *Window
	each(v, "windows", l.Windows, func(w *Window) {
		v.window(w, before)
		before = w
	})
}

func (v *validator) window(w, before *Window) {
	const century = 100 * 366 * 24 * time.Hour
	switch open := w.Start.IsZero() || w.End.IsZero(); {
	case max(w.Start.UTC().Year(), w.End.UTC().Year()) > 9999 || min(w.Start.UTC().Year(), w.End.UTC().Year()) < 1:
		v.fail("", "the year must be from 1 to 9999")
	case !w.End.IsZero() && !w.End.After(w.Start):
		v.fail("end", "must be after the start")
	case before != nil && (before.End.IsZero() || !w.Start.After(before.End)):
		v.fail("start", "must be after the end of the window before; join windows that touch")
	case len(w.Delays) > 1 && (open || w.End.Sub(w.Start) > century):
		v.fail("delays_s", "several delays need a start and an end, at most a century apart")
	}
	each(v, "delays_s", w.Delays, func(delay *Seconds) { v.notNegative("", float64(*delay)) })
}

func (v *validator) queue(q *Queue, queued *[maxClasses]bool) {
	v.text(q.Name)
	each(v, "classes", q.Classes, func(c *ClassID) {
		if !v.exists("", "class", int32(*c), len(v.Classes)) {
			return
		} else if queued[*c] {
			v.fail("", "class %q already has a queue on this link", v.Classes[*c].Name)
		}
		queued[*c] = true
	})
	switch {
	case q.SizePackets == 0:
		v.positive("size_bytes", float64(q.SizeBytes))
	case q.SizeBytes != 0:
		v.fail("size_bytes", `give "size_packets" or "size_bytes", not both`)
	default:
		v.between("size_packets", float64(q.SizePackets), 1, maxQueuePackets)
	}
	v.notNegative("weight", q.Weight)
	if q.Occupancy != nil {
		v.notNegative("occupancy_bytes", float64(*q.Occupancy))
	}
	if q.Loss != nil && !(*q.Loss >= 0 && *q.Loss <= 1) {
		v.fail("loss", "must lie between 0 and 1, not %v", *q.Loss)
	}
}

func (v *validator) flow(f *Flow) {
	if v.isNode("from", f.From) && v.isNode("to", f.To) && f.From == f.To {
		v.fail("to", "the flow is from %q to itself", v.Nodes[f.To].Name)
	}
	v.exists("class", "class", int32(f.Class), len(v.Classes))
	v.notNegative("rate_bps", float64(f.Rate))
	v.notNegative("rate_deviation_bps", float64(f.RateDeviation))
	v.arrivals(f)
	v.sizes(f)
	if len(f.Paths) > 0 {
		sum := 0.0
		each(v, "paths", f.Paths, func(p *Path) { v.path(f, p); sum += p.Share })
		v.sumsToOne("paths", sum)
	}
}

func (v *validator) arrivals(f *Flow) {
	v.exists("arrivals", "arrival process", int32(f.Arrivals), int(Modulated)+1)
	for _, p := range [...]struct {
		key      string
		value    float64
		owner    Arrivals
		required bool
	}{
		{"on_s", float64(f.On), OnOff, true},
		{"off_s", float64(f.Off), OnOff, true},
		{"correlation", f.Correlation, Autocorrelated, false},
		{"variation", f.Variation, Modulated, false},
		{"period_s", float64(f.Period), Modulated, true},
	} {
		switch {
		case p.value == 0 && p.required && f.Arrivals == p.owner:
			v.fail(p.key, "%q arrivals need a value above 0 here", p.owner)
		case p.value == 0:
		case f.Arrivals != p.owner:
			v.fail(p.key, `this has a meaning only with "arrivals": %q`, p.owner)
		case p.required:
			v.positive(p.key, p.value)
		default:
			v.notNegative(p.key, p.value)
		}
	}
	if f.Correlation >= 1 {
		v.fail("correlation", "must be less than 1, not %g", f.Correlation)
	}
}

func (v *validator) sizes(f *Flow) {
	v.exists("sizes", "size distribution", int32(f.Sizes), int(Listed)+1)
	switch listed := len(f.SizeList) > 0; {
	case listed && f.Sizes != Listed:
		v.fail("size_list", `this has a meaning only with "sizes": %q`, Listed)
	case !listed && f.Sizes == Listed:
		v.fail("sizes", `%q sizes need a "size_list"`, Listed)
	case listed:
		sum := 0.0
		each(v, "size_list", f.SizeList, func(size *SizeShare) {
			v.positive("bytes", float64(size.Bytes))
			v.between("share", size.Share, 0, 1+shareTolerance)
			sum += size.Share
		})
		v.sumsToOne("size_list", sum)
		if mean := f.defaultPacketBytes(); math.Abs(float64(f.PacketBytes/mean)-1) > shareTolerance {
			v.fail("packet_bytes", `%g is not the mean of "size_list", which is %g; leave it out`, f.PacketBytes, mean)
		}
	}
	v.positive("packet_bytes", float64(f.PacketBytes))
}

func (v *validator) sumsToOne(place string, sum float64) {
	if math.Abs(sum-1) > shareTolerance {
		v.fail(place, "the shares must sum to 1, not %.6g", sum)
	}
}

func (v *validator) path(f *Flow, p *Path) {
	v.between("share", p.Share, 0, 1+shareTolerance)
	at := f.From
	each(v, "links", p.Links, func(l *LinkID) {
		if v.leaves("", *l, at) {
			at = v.Links[*l].To
		}
	})
	if at != f.To {
		v.fail("links", "the path ends at %q, not at %q", v.Nodes[at].Name, v.Nodes[f.To].Name)
	}
}

func (v *validator) leaves(place string, id LinkID, node NodeID) bool {
	if v.exists(place, "link", int32(id), len(v.Links)) && v.Links[id].From != node {
		link := &v.Links[id]
		v.fail(place, "link %q leaves %q, not %q", link.Name, v.Nodes[link.From].Name, v.Nodes[node].Name)
	}
	return v.fault == nil
}

func (v *validator) route(r *Route, seen map[pair]bool) {
	if !v.isNode("node", r.Node) || !v.isNode("to", r.To) {
		return
	}
	if r.Node == r.To {
		v.fail("to", "the route is from %q to itself", v.Nodes[r.To].Name)
	} else if seen[pair{r.Node, r.To}] {
		v.fail("", "there is already an entry for %q to %q", v.Nodes[r.Node].Name, v.Nodes[r.To].Name)
	}
	seen[pair{r.Node, r.To}] = true
	used := make(map[LinkID]bool)
	each(v, "next_hops", r.NextHops, func(hop *NextHop) {
		switch {
		case !v.leaves("link", hop.Link, r.Node):
		case v.Links[hop.Link].To == r.Node:
			v.fail("link", "link %q loops straight back to %q", v.Links[hop.Link].Name, v.Nodes[r.Node].Name)
		case used[hop.Link]:
			v.fail("link", "link %q is listed twice", v.Links[hop.Link].Name)
		}
		used[hop.Link] = true
		v.positive("weight", float64(hop.Weight))
	})
}

// fitsNode checks one of our routes against what its node can hold.
func (v *validator) fitsNode(r *Route) {
	if len(r.NextHops) == 0 {
		v.fail("next_hops", "a route needs at least one next hop")
	}
	switch node := &v.Nodes[r.Node]; node.Split {
	case SplitNone:
		v.fail("node", `%q is unmanaged ("split": "none") and holds no routes; say how it forwards under "baseline"`, node.Name)
	case SplitEven:
		each(v, "next_hops", r.NextHops, func(hop *NextHop) {
			if hop.Weight != 1 {
				v.fail("weight", `must be 1, not %d, since %q has "split": "even"`, hop.Weight, node.Name)
			}
		})
	case SplitWeighted:
		if sum := float64(TotalWeight(r.NextHops)); sum > MaxWeightSum {
			v.fail("next_hops", "the weights sum to %.0f, and a node holds at most %d", sum, MaxWeightSum)
		}
	}
}
