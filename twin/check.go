package twin

import (
	"fmt"
	"slices"
	"strings"
)

// UnsafeError says that forwarding to a destination has a loop or a black hole.
type UnsafeError struct {
	To NodeID
	// Loop lists the nodes of a cycle in order. It is empty for a black hole.
	Loop []NodeID
	// Node is a node whose traffic does not all arrive.
	Node NodeID

	message string
}

func (e *UnsafeError) Error() string { return e.message }

// Check is the one test that everything sent to a device must pass. For each
// destination that has a route or a stated baseline, routes and baseline
// together have no cycle, and every node that the baseline delivers from still
// does. No detour loses what the baseline delivers. A network in several pieces is valid. The error is an *UnsafeError.
func Check(s *Snapshot) error {
	routed, baseline := s.Forwarding(), s.WithoutSteering().Forwarding()
	var overridden []NodeID
	for to := range NodeID(len(s.Nodes)) {
		if !routed.followsMetrics(to) {
			overridden = append(overridden, to)
		}
	}
	routed.Prepare(overridden)
	for _, to := range overridden {
		if err := routed.Check(to, baseline); err != nil {
			return err
		}
	}
	for i := range s.Detours {
		if err := routed.CheckDetour(&s.Detours[i], baseline); err != nil {
			return err
		}
	}
	return nil
}

// CheckDetour is the package's Check for one detour. It fails where a path's first link leads to a node that cannot deliver.
func (f *Forwarding) CheckDetour(d *Detour, baseline *Forwarding) error {
	s := f.snapshot
	if f.surelyDelivers(d) || baseline.Reach(d.Node, d.To) < 1 {
		return nil
	}
	leg, loses := firstLoss(f.DetourWays(d))
	if !loses {
		return nil
	}
	lostAt := f.whereLost(leg.Tables.graph(leg.To), leg.From)
	return &UnsafeError{To: d.To, Node: d.Node,
		message: fmt.Sprintf("the detour from %q to %q is black-holed at %q, though the baseline delivers its traffic",
			s.Nodes[d.Node].Name, s.Nodes[d.To].Name, s.Nodes[lostAt].Name)}
}

// surelyDelivers reports whether every path of a detour is alive and loses nothing, where that shows with no graph.
func (f *Forwarding) surelyDelivers(d *Detour) bool {
	t := f.topology
	delivers := func(to NodeID) bool { return f.followsMetrics(to) && t.surelyJoins(d.Node, to) }
	for _, path := range d.Paths {
		if path.Link != NoLink && (t.isDown(path.Link) || !t.surelyJoins(d.Node, t.head[path.Link])) {
			return false
		}
		for _, waypoint := range path.Via {
			if !delivers(waypoint) {
				return false
			}
		}
	}
	return delivers(d.To)
}

// firstLoss finds a leg that does not deliver all that it is given.
func firstLoss(ways []Way) (Leg, bool) {
	for _, way := range ways {
		for _, leg := range way.Legs {
			if leg.Tables.Reach(leg.From, leg.To) < 1 {
				return leg, true
			}
		}
	}
	return Leg{}, false
}

// Check is the package's Check for one destination. baseline is the forwarding
// of the same snapshot with no routes.
func (f *Forwarding) Check(to NodeID, baseline *Forwarding) error {
	s, g := f.snapshot, f.graph(to)
	if first := slices.Index(g.looped, true); first >= 0 {
		loop := f.loopFrom(g, NodeID(first))
		return &UnsafeError{To: to, Loop: loop, Node: loop[0],
			message: fmt.Sprintf("traffic to %q loops: %s", s.Nodes[to].Name, s.describeLoop(loop))}
	}
	for node := range NodeID(len(s.Nodes)) {
		if g.reach(node) < 1 && baseline.Reach(node, to) == 1 {
			return &UnsafeError{To: to, Node: node,
				message: fmt.Sprintf("traffic from %q to %q is black-holed at %q, though the baseline delivers it",
					s.Nodes[node].Name, s.Nodes[to].Name, s.Nodes[f.whereLost(g, node)].Name)}
		}
	}
	return nil
}

// loopFrom follows looped nodes until one repeats.
func (f *Forwarding) loopFrom(g *graph, node NodeID) []NodeID {
	var walk []NodeID
	for !slices.Contains(walk, node) {
		walk = append(walk, node)
		for _, hop := range g.nextHops(node) {
			if next := f.snapshot.Links[hop.Link].To; g.loops(next) {
				node = next
				break
			}
		}
	}
	return walk[slices.Index(walk, node):]
}

// whereLost follows traffic that does not all arrive to a dead end or a loop.
func (f *Forwarding) whereLost(g *graph, node NodeID) NodeID {
	for !g.loops(node) {
		hops := g.nextHops(node)
		i := slices.IndexFunc(hops, func(h NextHop) bool { return g.reach(f.topology.head[h.Link]) < 1 })
		if i < 0 {
			break
		}
		node = f.snapshot.Links[hops[i].Link].To
	}
	return node
}

func (s *Snapshot) describeLoop(loop []NodeID) string {
	var text strings.Builder
	for _, node := range loop {
		fmt.Fprintf(&text, "%q -> ", s.Nodes[node].Name)
	}
	return fmt.Sprintf("%s%q", &text, s.Nodes[loop[0]].Name)
}

// Stranded is a flow of which some or all has no path.
type Stranded struct {
	// Flow is a position in Snapshot.Flows.
	Flow int
	// Message names the flow and the reason.
	Message string
}

// Stranded lists the flows that do not wholly reach their destination.
func (s *Snapshot) Stranded() []Stranded {
	var stranded []Stranded
	f := s.Forwarding()
	for i := range s.Flows {
		flow := &s.Flows[i]
		reach, reason := f.whyStranded(flow)
		if reason == "" {
			continue
		}
		extent := "has no path"
		if reach > 0 {
			extent = fmt.Sprintf("has no path for %.3g%% of its traffic", 100*(1-reach))
		}
		name := fmt.Sprintf("flow %q -> %q", s.Nodes[flow.From].Name, s.Nodes[flow.To].Name)
		if len(s.Classes) > 1 {
			name += fmt.Sprintf(" (class %q)", s.Classes[flow.Class].Name)
		}
		stranded = append(stranded, Stranded{i, fmt.Sprintf("%s %s: %s", name, extent, reason)})
	}
	return stranded
}

func (f *Forwarding) whyStranded(flow *Flow) (reach float64, reason string) {
	s := f.snapshot
	if len(flow.Paths) > 0 {
		for _, path := range flow.Paths {
			if broken := s.firstDown(path.Links); broken < 0 {
				reach += path.Share
			} else if path.Share > 0 {
				reason = fmt.Sprintf("it is pinned to link %q, which is down", s.Links[path.Links[broken]].Name)
			}
		}
		return reach, reason
	}
	reach = f.FlowReach(flow)
	if reach == 1 {
		return reach, ""
	}
	leg, _ := firstLoss(f.Ways(flow))
	g, to := leg.Tables.graph(leg.To), leg.To
	switch end := f.whereLost(g, leg.From); {
	case g.loops(end):
		return reach, "it loops: " + s.describeLoop(f.loopFrom(g, end))
	case len(f.topology.out.of(end)) == 0:
		return reach, fmt.Sprintf("no link that is up leaves %q", s.Nodes[end].Name)
	case len(f.topology.in.of(to)) == 0:
		return reach, fmt.Sprintf("no link that is up enters %q", s.Nodes[to].Name)
	case slices.ContainsFunc(f.baseline.of(to), func(i int32) bool { return s.Baseline[i].Node == end }):
		return reach, fmt.Sprintf("the baseline gives %q no route", s.Nodes[end].Name)
	default:
		return reach, fmt.Sprintf("no chain of links that are up leads from %q to %q", s.Nodes[end].Name, s.Nodes[to].Name)
	}
}
