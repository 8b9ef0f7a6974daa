package datatree

import "time"

// Expire removes the leaves that were last received before a time of our own clock, and the nodes that this
// leaves empty. Paths, which may have wildcards, confine it: what is sent only on change must not age.
func (n *Node) Expire(before time.Time, under ...Path) {
	if n == nil {
		return
	}
	if len(under) == 0 {
		under = []Path{nil}
	}
	c := begin(n.root())
	defer c.end()
	for _, path := range under {
		c.route.steps = c.route.steps[:0]
		// A path beyond the limits has nothing under it.
		if c.route.extend(path.Proto()) == nil {
			_ = c.remove(n, before.Sub(c.started))
		}
	}
}

// remove sweeps all that the route selects.
func (c *change) remove(root *Node, before time.Duration) error {
	deep := 0
	for _, s := range c.route.steps {
		if string(s.name) == "..." {
			deep++
		}
	}
	if deep > 1 {
		return errWildcards
	}
	version := c.version
	if c.sweep(root, c.route.steps, before); c.version != version {
		c.removals++
	}
	return nil
}

// sweep removes the values under a pattern that were received before a time.
func (t *tree) sweep(n *Node, pattern []step, before time.Duration) {
	visit := func(child *Node, rest []step) {
		child.unpack()
		t.sweep(child, rest, before)
		t.leave(n, child)
	}
	if len(pattern) == 0 {
		if n.holds != nothing && n.seen < before {
			t.version++
			t.size -= len(n.text) / bytesPerNode
			*n = Node{id: n.id, branch: n.branch}
		}
		n.each(func(child *Node) { visit(child, nil) })
		return
	}
	switch s := pattern[0]; {
	case n.branch == nil && string(s.name) != "...":
	case string(s.name) == "...":
		t.sweep(n, pattern[1:], before)
		if len(pattern) > 1 {
			n.each(func(child *Node) { visit(child, pattern) })
		}
	case s.wildKey || string(s.name) == "*" || s.keys < n.branch.mostKeys:
		n.each(func(child *Node) {
			if s.selects(child) {
				visit(child, pattern[1:])
			}
		})
	default:
		if child := findToChange(n, s.id); child != nil {
			visit(child, pattern[1:])
		}
	}
}
