package simulated

import (
	"math"
	"net/netip"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// policyRule is a rule of the forwarding policy on a device's edge.
type policyRule struct {
	ruleID
	dscp []uint8
	// These name its SR policy, and are zero unless its paths are segment lists.
	color    uint32
	endpoint string
	// binding is the label of a head end's policy, and idle says that no route has its colour.
	binding uint32
	idle    bool
	// paths is empty if it leaves its traffic to the routing table.
	paths []policyPath
}

// ruleID is what a rule must keep to keep its counters.
type ruleID struct {
	policy   string
	sequence uint32
	prefix   netip.Prefix
	// dscpSet has a bit for each DSCP.
	dscpSet uint64
}

// policyPath is a next hop or a segment list.
type policyPath struct {
	// name is that of a list, where lists have names.
	name   string
	weight int32
	// link is noLink unless a next hop or an adjacency segment names one.
	link twin.LinkID
	// towards is the address of a recursive next hop.
	towards netip.Addr
	// labels are a list's, and nodes those that its node segments name.
	labels []uint32
	nodes  []twin.NodeID
	// unknown says that a next hop or a label leads nowhere.
	unknown bool
}

// The labels of the first node, and of a device's first port.
const firstNodeLabel, firstAdjacencyLabel = 16001, 900001

// segmentRouted says that the nodes have SIDs.
func segmentRouted(network *twin.Snapshot) bool {
	return slices.ContainsFunc(network.Nodes, func(n twin.Node) bool { return n.MaxWaypoints > 0 })
}

// markings returns the DSCPs that a class's packets may carry. Any that no class lists is the last one's.
func markings(classes []twin.Class, class twin.ClassID) []uint8 {
	marks := slices.Clone(classes[class].DSCP)
	for dscp := uint8(0); dscp < 64 && int(class) == len(classes)-1; dscp++ {
		if !slices.ContainsFunc(classes, func(c twin.Class) bool { return slices.Contains(c.DSCP, dscp) }) {
			marks = append(marks, dscp)
		}
	}
	return marks
}

// ruleFor returns the first rule that matches the lab's traffic of a class to a node, or nil.
// That goes to the node's first prefix, with the class's first DSCP.
func (d *device) ruleFor(network *twin.Snapshot, to twin.NodeID, class twin.ClassID) *policyRule {
	if len(d.policy) == 0 || len(network.Nodes[to].Prefixes) == 0 {
		return nil
	}
	prefix := network.Nodes[to].Prefixes[0]
	for i := range d.policy {
		rule := &d.policy[i]
		if rule.idle || rule.prefix.Bits() > prefix.Bits() || !rule.prefix.Contains(prefix.Addr()) {
			continue
		}
		if len(rule.dscp) == 0 {
			return rule
		}
		marks := markings(network.Classes, class)
		if len(marks) == 0 {
			marks = markings(network.Classes, twin.ClassID(len(network.Classes)-1))
		}
		if len(marks) > 0 && slices.Contains(rule.dscp, marks[0]) {
			return rule
		}
	}
	return nil
}

// programPolicy puts some rules in force, as the twin's detours.
func (d *device) programPolicy(rules []policyRule) {
	network, counted := d.lab.network, d.matched
	d.policy, d.detours, d.matched = rules, nil, make(map[ruleID]count)
	for _, rule := range rules {
		d.matched[rule.ruleID] = counted[rule.ruleID]
	}
	for _, to := range d.lab.destinations {
		if to != d.id && len(rules) > 0 {
			d.detours = append(d.detours, d.detoursTo(network, to)...)
		}
	}
}

func (d *device) detoursTo(network *twin.Snapshot, to twin.NodeID) (detours []twin.Detour) {
	var general []twin.DetourPath
	classRules := make([]*policyRule, len(network.Classes))
	for class := range twin.ClassID(len(network.Classes)) {
		switch rule := d.ruleFor(network, to, class); {
		case rule == nil:
		case len(rule.dscp) == 0:
			general = rule.pathsTo(to)
		default:
			classRules[class] = rule
		}
	}
	if general != nil {
		detours = append(detours, twin.Detour{Node: d.id, To: to, Class: twin.AllClasses, Paths: general})
	}
	for class, rule := range classRules {
		if rule == nil {
			continue
		}
		paths := rule.pathsTo(to)
		if paths == nil && general != nil {
			paths = []twin.DetourPath{{Link: noLink, Weight: 1}}
		}
		if paths != nil {
			detours = append(detours, twin.Detour{Node: d.id, To: to, Class: twin.ClassID(class), Paths: paths})
		}
	}
	return detours
}

func (r *policyRule) pathsTo(to twin.NodeID) (paths []twin.DetourPath) {
	for _, path := range r.paths {
		via := path.nodes
		if len(via) > 0 && via[len(via)-1] == to {
			via = via[:len(via)-1]
		}
		if len(via) == 0 {
			via = nil
		}
		if !path.unknown {
			paths = append(paths, twin.DetourPath{Link: path.link, Via: via, Weight: path.weight})
		}
	}
	return paths
}

// nextHopsInForce resolves a first-hop rule's paths, and leaves out those that are dead.
func (d *device) nextHopsInForce(rule *policyRule) (hops []twin.NextHop) {
	const resolution = 1 << 12
	links := d.lab.network.Links
	for _, path := range rule.paths {
		resolved := []twin.NextHop{{Link: path.link, Weight: 1}}
		switch {
		case path.towards.IsValid():
			resolved = d.routeTo(path.towards)
		case path.unknown || !hasCarrier(&links[path.link]):
			continue
		}
		for _, hop := range resolved {
			share := float64(hop.Weight) / float64(twin.TotalWeight(resolved))
			weight := int32(math.Ceil(resolution * share * float64(path.weight)))
			if at := slices.IndexFunc(hops, func(h twin.NextHop) bool { return h.Link == hop.Link }); at >= 0 {
				hops[at].Weight += weight
			} else {
				hops = append(hops, twin.NextHop{Link: hop.Link, Weight: weight})
			}
		}
	}
	return hops
}

// routeTo looks an address up in the routing table.
func (d *device) routeTo(address netip.Addr) []twin.NextHop {
	var longest netip.Prefix
	var owner twin.NodeID
	for _, id := range d.lab.destinations {
		for _, prefix := range d.lab.network.Nodes[id].Prefixes {
			if prefix.Contains(address) && prefix.Bits() > longest.Bits() {
				longest, owner = prefix, id
			}
		}
	}
	if static := d.liveStatic(longest); len(static) > 0 || !longest.IsValid() {
		return static
	}
	return d.lab.igp.NextHops(d.id, owner)
}

func (d *device) isValid(list policyPath) bool {
	return list.isValid(d.id, d.lab.network.Links, d.lab.igp)
}

// isValid verifies every segment of a list that starts at a node, and not only the first.
func (list policyPath) isValid(at twin.NodeID, links []twin.Link, igp *twin.Forwarding) bool {
	if list.link != noLink {
		link := &links[list.link]
		if link.Down {
			return false
		}
		at = link.To
	}
	for _, next := range list.nodes {
		if igp.Reach(at, next) == 0 {
			return false
		}
		at = next
	}
	return !list.unknown
}

// countMatched adds a flow to the counters of the rule that catches it.
func (d *device) countMatched(network *twin.Snapshot, flow *twin.Flow, seconds float64) {
	if rule := d.ruleFor(network, flow.To, flow.Class); rule != nil {
		matched := d.matched[rule.ruleID]
		matched.add(twin.Bytes(flow.Rate/8), flow.PacketRate(), seconds)
		d.matched[rule.ruleID] = matched
	}
}
