package twin

func (v *validator) leaves(place string, id LinkID, node NodeID) bool {
	if v.exists(place, "link", int32(id), len(v.Links)) && v.Links[id].From != node {
		link := &v.Links[id]
		v.fail(place, "link %q leaves %q, not %q", link.Name, v.Nodes[link.From].Name, v.Nodes[node].Name)
	}
	return v.fault == nil
}

// pairSet has, for each destination that has any, a bit for each node.
type pairSet [][]uint64

// add reports whether the pair is new.
func (p pairSet) add(node, to NodeID) bool {
	if p[to] == nil {
		p[to] = make([]uint64, len(p)/64+1)
	}
	word, bit := &p[to][node/64], uint64(1)<<(node%64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

func (v *validator) route(r *Route, seen pairSet) {
	if !v.isNode("node", r.Node) || !v.isNode("to", r.To) {
		return
	}
	if r.Node == r.To {
		v.fail("to", "the route is from %q to itself", v.Nodes[r.To].Name)
	} else if !seen.add(r.Node, r.To) {
		v.fail("", "there is already an entry for %q to %q", v.Nodes[r.Node].Name, v.Nodes[r.To].Name)
	}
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

func (v *validator) hasOneNextHop(id LinkID) {
	if v.fault == nil && v.LeadsToLAN(id) {
		v.fail("link", "link %q leads to a LAN, so it names no one next hop", v.Links[id].Name)
	}
}

// fitsNode checks one of our routes against what its node can hold.
func (v *validator) fitsNode(r *Route) {
	if len(r.NextHops) == 0 {
		v.fail("next_hops", "a route needs at least one next hop")
	}
	each(v, "next_hops", r.NextHops, func(hop *NextHop) { v.hasOneNextHop(hop.Link) })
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
