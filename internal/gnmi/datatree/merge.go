package datatree

import (
	"bytes"
	"slices"
)

const maxSharedNames = 1024

// weight is how many nodes a node with so long an id counts as, less its value.
func weight(idBytes int) int { return 1 + idBytes/bytesPerNode }

// enter finds or makes a child, unless the rules refuse it. While measuring, a child that is missing is nil.
func (c *change) enter(parent *Node, id []byte) (child *Node, kept bool) {
	if child = findToChange(parent, id); child != nil {
		child.unpack()
		return child, true
	}
	name, _, keyed := bytes.Cut(id, []byte(separator))
	if keyed && c.refuses(name, id) {
		return nil, false
	}
	if c.measuring {
		c.needed += weight(len(id))
		return nil, true
	}
	shared, ok := c.names[string(id)]
	if !ok {
		if shared = string(id); !keyed && len(c.names) < maxSharedNames {
			c.names[shared] = shared
		}
	}
	child = &Node{id: shared}
	parent.attach(child)
	c.size += weight(len(id))
	return child, true
}

func (c *change) refuses(list, id []byte) bool {
	i := slices.IndexFunc(c.rules.Filtered, func(name string) bool { return name == string(list) })
	if i < 0 || c.rules.Keep == nil {
		return false
	}
	keys := string(id)
	return !c.rules.Keep(c.rules.Filtered[i], func(name string) string { return keyOf(keys, name) })
}

// leave drops a child that holds nothing.
func (t *tree) leave(parent, child *Node) {
	if child != nil && child.holds == nothing && child.childless() {
		parent.detach(child)
		t.size -= weight(len(child.id))
	} else if child != nil {
		t.touch(parent, child)
	}
}

// descend follows steps from a node, whose name is given, and merges the value in at their end.
func (c *change) descend(n *Node, name []byte, steps []step) {
	switch len(steps) {
	case 0:
		c.mergeMembers(n, nil, whole)
	case 1:
		c.arrive(n, name, steps[0])
	default:
		if child, kept := c.enter(n, steps[0].id); kept {
			c.descend(child, steps[0].name, steps[1:])
			c.leave(n, child)
		}
	}
}

func (c *change) arrive(parent *Node, parentName []byte, last step) {
	v, i := &c.value, whole
	if only := v.only(i); only != 0 && v.items[i].shape == object && bytes.Equal(v.name(only), last.name) {
		// The value is wrapped in its own name, unless that is a leaf of what must be a container.
		container := last.keys > 0 || string(last.name) == "state" || string(last.name) == "config"
		if !container || v.items[only].shape >= object {
			i = only
		}
	}
	if last.keys > 0 && v.items[i].shape == array {
		if only := v.only(i); only != 0 && v.items[only].shape == object {
			i = only
		}
	}
	if last.keys == 0 || v.items[i].shape == array {
		c.merge(parent, parentName, last.name, i)
	} else {
		c.mergeInto(parent, last.id, last.name, i)
	}
}

// merge takes in an item as the child, or the list, of a name.
func (c *change) merge(parent *Node, parentName, name []byte, i int32) {
	v := &c.value
	switch v.items[i].shape {
	case array:
		entries := c.mergeEntries(parent, name, i)
		emptyList := v.items[i].last == 0 && (openConfigKeys[string(name)] != nil || c.rules.Keys[string(name)] != nil)
		if entries || emptyList {
			return
		}
	case object:
		if c.mergeListInObject(parent, parentName, name, i) {
			return
		}
	}
	c.mergeInto(parent, name, name, i)
}

func (c *change) mergeInto(parent *Node, id, name []byte, i int32) {
	child, kept := c.enter(parent, id)
	if !kept {
		return
	}
	switch v := &c.value; {
	case v.items[i].shape == scalar:
		c.store(parent, child, oneText, v.text(i))
	case v.items[i].shape == array:
		var count int
		c.scratch, count = v.appendScalars(c.scratch[:0], 0, i)
		c.store(parent, child, [...]content{presence, oneText, manyTexts}[min(count, 2)], c.scratch)
	case v.items[i].last == 0:
		c.store(parent, child, presence, nil)
	default:
		c.mergeMembers(child, name, i)
	}
	c.leave(parent, child)
}

func (c *change) mergeMembers(n *Node, name []byte, i int32) {
	v := &c.value
	for member := v.items[i].last; member != 0; member = v.items[member].previous {
		// A name that starts with @ is an annotation (RFC 7952).
		if memberName := v.name(member); memberName[0] != '@' {
			c.merge(n, name, memberName, member)
		}
	}
}

// only returns an item's member if it has just one.
func (v *value) only(i int32) int32 {
	if last := v.items[i].last; last != 0 && v.items[last].previous == 0 {
		return last
	}
	return 0
}

// appendScalars joins the scalars of an array, and of the arrays in it, to the count that are in the text already.
func (v *value) appendScalars(text []byte, count int, i int32) ([]byte, int) {
	members := make([]int32, 0, 64)
	for member := v.items[i].last; member != 0; member = v.items[member].previous {
		members = append(members, member)
	}
	for _, member := range slices.Backward(members) {
		switch v.items[member].shape {
		case array:
			text, count = v.appendScalars(text, count, member)
		case scalar:
			if count++; count > 1 {
				text = append(text, 0)
			}
			text = append(text, v.text(member)...)
		}
	}
	return text, count
}

// store gives a leaf its value, unless a later update of this notification has.
func (c *change) store(parent, leaf *Node, holds content, text []byte) {
	if c.measuring {
		if c.needed += len(text) / bytesPerNode; leaf != nil {
			c.needed -= min(len(text), len(leaf.text)) / bytesPerNode
		}
		return
	}
	if leaf.seen == c.received {
		return
	}
	number, isNumber := parseUnsigned(text)
	if isNumber {
		holds, text = unsigned, nil
	}
	if c.stamp != leaf.time && c.stamp != 0 {
		c.clock.read(c.stamp, leaf.time, c.received)
	}
	if holds == unsigned && leaf.holds == unsigned {
		leaf.follow(number, c.stamp, c.received, wentBack(leaf.time, c.stamp) || leaf.seen < c.clock.jumped)
	} else if holds != leaf.holds {
		if leaf.holds != nothing {
			c.removals++
		}
		leaf.born, leaf.history = c.removals, nil
	}
	changed := holds != leaf.holds || number != leaf.number || string(text) != leaf.text
	if changed {
		if leaf.id == "last-clear" {
			c.cleared(parent, leaf)
		}
		c.version++
		c.size += len(text)/bytesPerNode - len(leaf.text)/bytesPerNode
		leaf.holds, leaf.number, leaf.text = holds, number, string(text)
	}
	leaf.repeated = !changed && c.stamp == leaf.time
	leaf.time, leaf.clock, leaf.seen = c.stamp, c.clock.newest, c.received
	leaf.reports = max(1, leaf.reports+1)
}
