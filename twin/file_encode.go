package twin

import (
	"net/netip"
	"reflect"
	"strconv"
	"time"

	"github.com/twinroute/twinroute/internal/format/document"
)

// encoder writes a snapshot, leaving out most of what the decoder would fill in.
type encoder struct {
	*document.Writer
	s       *Snapshot
	version int
}

func (e encoder) numberUnless(key string, x, usual float64) {
	if x != usual {
		e.Key(key).Number(x)
	}
}

func (e encoder) textUnless(key, text, usual string) {
	if text != usual {
		e.Key(key).Text(text)
	}
}

func (e encoder) boolUnless(key string, b, usual bool) {
	if b != usual {
		e.Key(key).Bool(b)
	}
}

func (e encoder) timeUnlessZero(key string, t time.Time) {
	if !t.IsZero() {
		e.Key(key).Text(t.UTC().Format(time.RFC3339Nano))
	}
}

// objects writes a list of objects.
func objects[T any](e encoder, key string, entries []T, members func(*T)) {
	document.WriteList(e.Writer, key, entries, func(entry *T) { e.Object(func() { members(entry) }) })
}

// versionFor is 1, which older releases read too, unless some link has a default of the second version.
func versionFor(s *Snapshot) int {
	for i := range s.Links {
		link := &s.Links[i]
		delay, queue := defaultsIn(fileVersion, s.Nodes, link)
		if queue.SizeBytes > 0 && link.Queues[0].SizeBytes == queue.SizeBytes || delay > 0 && link.Delay == delay {
			return fileVersion
		}
	}
	return 1
}

func (e encoder) snapshot() {
	s := e.s
	e.version = versionFor(s)
	e.Key("version").Number(float64(e.version))
	e.timeUnlessZero("time", s.Time)
	objects(e, "nodes", s.Nodes, e.node)
	if !reflect.DeepEqual(s.Classes, []Class{{Name: defaultClass}}) {
		objects(e, "classes", s.Classes, e.class)
	}
	objects(e, "links", s.Links, e.link)
	objects(e, "scenarios", s.Scenarios, e.scenario)
	objects(e, "flows", s.Flows, e.flow)
	objects(e, "baseline", s.Baseline, e.route)
	objects(e, "routes", s.Routes, e.route)
	objects(e, "detours", s.Detours, e.detour)
}

func (e encoder) node(n *Node) {
	e.Key("name").Text(n.Name)
	e.textUnless("kind", n.Kind.String(), Switch.String())
	e.textUnless("split", n.Split.String(), SplitWeighted.String())
	e.boolUnless("detours", !n.NoDetours, true)
	e.boolUnless("class_detours", !n.NoClassDetours, true)
	e.boolUnless("routes", !n.NoRoutes, true)
	e.boolUnless("hairpin", !n.NoHairpin, true)
	e.boolUnless("lan", n.LAN, false)
	e.numberUnless("max_waypoints", float64(n.MaxWaypoints), 0)
	document.WriteList(e.Writer, "prefixes", n.Prefixes, func(p *netip.Prefix) { e.Text(p.String()) })
	if p := n.Position; p != nil {
		e.Key("lat").Number(p.Latitude)
		e.Key("lon").Number(p.Longitude)
		e.numberUnless("altitude_m", p.AltitudeMeters, 0)
	}
	e.numberUnless("mask_deg", n.MaskDegrees, 0)
	if n.Orbit != nil {
		e.Key("orbit").Object(func() { e.orbit(n.Orbit) })
	}
}

func (e encoder) orbit(o *Orbit) {
	e.timeUnlessZero("epoch", o.Epoch)
	e.Key("inclination_deg").Number(o.InclinationDegrees)
	e.Key("ascending_node_deg").Number(o.AscendingNodeDegrees)
	e.numberUnless("perigee_deg", o.PerigeeDegrees, 0)
	e.Key("mean_anomaly_deg").Number(o.MeanAnomalyDegrees)
	e.numberUnless("eccentricity", o.Eccentricity, 0)
	e.Key("revolutions_per_day").Number(o.RevolutionsPerDay)
	e.numberUnless("drag_per_earth_radius", o.DragPerEarthRadius, 0)
}

func (e encoder) class(c *Class) {
	e.Key("name").Text(c.Name)
	document.WriteList(e.Writer, "dscp", c.DSCP, func(dscp *uint8) { e.Number(float64(*dscp)) })
	e.numberUnless("max_delay_s", float64(c.MaxDelay), 0)
	e.numberUnless("max_loss", c.MaxLoss, 0)
}

func (e encoder) link(l *Link) {
	e.Key("name").Text(l.Name)
	e.Key("from").Text(e.s.Nodes[l.From].Name)
	e.Key("to").Text(e.s.Nodes[l.To].Name)
	e.Key("capacity_bps").Number(float64(l.Capacity))
	e.numberUnless("members", float64(l.Members), 0)
	document.WriteList(e.Writer, "risks", l.Risks, func(risk *string) { e.Text(*risk) })
	delay, queue := defaultsIn(e.version, e.s.Nodes, l)
	// A delay that follows from positions is written all the same, since another processor may round it differently.
	if l.Delay != 0 || delay != 0 {
		e.Key("delay_s").Number(float64(l.Delay))
	}
	e.numberUnless("processing_s", float64(l.Processing), 0)
	e.numberUnless("burst_bytes", float64(l.BurstBytes), 0)
	e.numberUnless("metric", float64(l.Metric), 1)
	e.boolUnless("up", !l.Down, e.s.Time.IsZero() || l.ExistsAt(e.s.Time))
	e.boolUnless("silent", l.Silent, false)
	e.textUnless("scheduler", l.Scheduler.String(), FIFO.String())
	e.numberUnless("round_bytes", float64(l.RoundBytes), 0)
	e.boolUnless("fixed_weights", l.FixedWeights, false)
	if !reflect.DeepEqual(l.Queues, []Queue{queue}) {
		objects(e, "queues", l.Queues, func(q *Queue) { e.queue(l, q) })
	}
	objects(e, "windows", l.Windows, func(w *Window) {
		e.timeUnlessZero("start", w.Start)
		e.timeUnlessZero("end", w.End)
		document.WriteList(e.Writer, "delays_s", w.Delays, func(delay *Seconds) { e.Number(float64(*delay)) })
	})
}

func (e encoder) queue(l *Link, q *Queue) {
	e.textUnless("name", q.Name, "")
	document.WriteList(e.Writer, "classes", q.Classes, func(c *ClassID) { e.Text(e.s.Classes[*c].Name) })
	e.numberUnless("size_packets", float64(q.SizePackets), 0)
	e.numberUnless("size_bytes", float64(q.SizeBytes), 0)
	if q.Weight != 1 || l.Scheduler.Weighted() && !q.Strict {
		e.Key("weight").Number(q.Weight)
	}
	e.boolUnless("strict", q.Strict, false)
	e.numberUnless("codel_target_s", float64(q.CoDelTarget), 0)
	if q.Occupancy != nil {
		e.Key("occupancy_bytes").Number(float64(*q.Occupancy))
	}
	if q.Loss != nil {
		e.Key("loss").Number(*q.Loss)
	}
}

func (e encoder) scenario(s *Scenario) {
	e.Key("weight").Number(s.Weight)
	e.numberUnless("lead_s", float64(s.Lead), 0)
}

// factor writes the fewest digits that read back as the same 32 bits.
func (e encoder) factor(factor *float32) {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(float64(*factor), 'g', -1, 32), 64)
	e.Number(short)
}

func (e encoder) flow(f *Flow) {
	e.Key("from").Text(e.s.Nodes[f.From].Name)
	e.Key("to").Text(e.s.Nodes[f.To].Name)
	if len(e.s.Classes) > 1 {
		e.Key("class").Text(e.s.Classes[f.Class].Name)
	}
	e.Key("rate_bps").Number(float64(f.Rate))
	document.WriteList(e.Writer, "exits", f.Exits, func(exit *NodeID) { e.Text(e.s.Nodes[*exit].Name) })
	e.numberUnless("rate_deviation_bps", float64(f.RateDeviation), 0)
	if len(e.s.Scenarios) > 0 {
		document.WriteList(e.Writer, "factors", f.Factors, e.factor)
	}
	e.boolUnless("estimated", f.Estimated, false)
	e.numberUnless("connections", float64(f.Connections), 0)
	e.numberUnless("transfer_bytes", float64(f.TransferBytes), 0)
	e.textUnless("congestion_control", f.CongestionControl.String(), CUBIC.String())
	e.numberUnless("packet_bytes", float64(f.PacketBytes), float64(f.defaultPacketBytes()))
	e.textUnless("arrivals", f.Arrivals.String(), Poisson.String())
	e.numberUnless("on_s", float64(f.On), 0)
	e.numberUnless("off_s", float64(f.Off), 0)
	e.numberUnless("correlation", f.Correlation, 0)
	e.numberUnless("variation", f.Variation, 0)
	e.numberUnless("period_s", float64(f.Period), 0)
	e.textUnless("sizes", f.Sizes.String(), Exponential.String())
	objects(e, "size_list", f.SizeList, func(size *SizeShare) {
		e.Key("bytes").Number(float64(size.Bytes))
		e.Key("share").Number(size.Share)
	})
	objects(e, "paths", f.Paths, func(path *Path) {
		e.Key("share").Number(path.Share)
		document.WriteList(e.Writer, "links", path.Links, func(l *LinkID) { e.Text(e.s.Links[*l].Name) })
	})
}

func (e encoder) route(r *Route) {
	e.Key("node").Text(e.s.Nodes[r.Node].Name)
	e.Key("to").Text(e.s.Nodes[r.To].Name)
	objects(e, "next_hops", r.NextHops, func(hop *NextHop) {
		e.Key("link").Text(e.s.Links[hop.Link].Name)
		e.Key("weight").Number(float64(hop.Weight))
	})
}

func (e encoder) detour(d *Detour) {
	e.Key("node").Text(e.s.Nodes[d.Node].Name)
	e.Key("to").Text(e.s.Nodes[d.To].Name)
	if d.Class != AllClasses {
		e.Key("class").Text(e.s.Classes[d.Class].Name)
	}
	objects(e, "paths", d.Paths, func(path *DetourPath) {
		if path.Link != NoLink {
			e.Key("link").Text(e.s.Links[path.Link].Name)
		}
		document.WriteList(e.Writer, "via", path.Via, func(node *NodeID) { e.Text(e.s.Nodes[*node].Name) })
		e.Key("weight").Number(float64(path.Weight))
	})
}
