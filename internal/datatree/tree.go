// Package datatree keeps what a device has said over gNMI as a tree, whatever
// the encoding. It needs no schema, so unknown leaves do no harm.
package datatree

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/openconfig/gnmi/proto/gnmi"
)

// Node is a container, a list entry or a leaf. The zero Node is an empty tree,
// and a nil one reads as absent, so lookups can be chained.
type Node struct {
	name     string
	keys     map[string]string
	children map[string]*Node

	// values has one element for a leaf. Numbers stay text, never passing through a float64.
	values  []string
	time    int64
	reports uint64
	falls   uint64
}

// At descends through containers.
func (n *Node) At(names ...string) *Node {
	for _, name := range names {
		if n == nil {
			return nil
		}
		n = n.children[name]
	}
	return n
}

// Entry finds an entry of a list that has one key.
func (n *Node) Entry(list, key, value string) *Node {
	return n.At(childID(list, map[string]string{key: value}))
}

// Children returns all that lies directly under the node, in a fixed order.
func (n *Node) Children() []*Node {
	if n == nil {
		return nil
	}
	children := make([]*Node, 0, len(n.children))
	for _, id := range slices.Sorted(maps.Keys(n.children)) {
		children = append(children, n.children[id])
	}
	return children
}

// Entries returns a list's entries, in a fixed order.
func (n *Node) Entries(list string) []*Node {
	return slices.DeleteFunc(n.Children(), func(child *Node) bool { return child.name != list })
}

// Name returns the node's name, without its module.
func (n *Node) Name() string { return n.name }

// Key returns one of a list entry's keys.
func (n *Node) Key(name string) string { return n.keys[name] }

// Text returns a leaf's value, or "".
func (n *Node) Text() string {
	if n == nil || len(n.values) == 0 {
		return ""
	}
	return n.values[0]
}

// Texts returns a leaf-list's values.
func (n *Node) Texts() []string {
	if n == nil {
		return nil
	}
	return n.values
}

// Uint returns a leaf's value if that is an unsigned integer.
func (n *Node) Uint() (uint64, bool) {
	value, err := strconv.ParseUint(n.Text(), 10, 64)
	return value, err == nil
}

// Counter is one reading of a counter.
type Counter struct {
	Value uint64
	// Time is the device's timestamp, in nanoseconds.
	Time int64
	// Reports counts how often the device has sent the leaf, and Resets how
	// often its value fell. Reports is 0 for a counter that is absent.
	Reports, Resets uint64
}

// Counter reads a leaf as a counter.
func (n *Node) Counter() Counter {
	value, ok := n.Uint()
	if !ok {
		return Counter{}
	}
	return Counter{Value: value, Time: n.time, Reports: n.reports, Resets: n.falls}
}

// Unqualified strips the module from a name or an identity.
func Unqualified(name string) string { return name[strings.IndexByte(name, ':')+1:] }

func childID(name string, keys map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		name += "[" + Unqualified(key) + "=" + strconv.Quote(keys[key]) + "]"
	}
	return name
}

func (n *Node) child(name string, keys map[string]string) *Node {
	name = Unqualified(name)
	id := childID(name, keys)
	child := n.children[id]
	if child == nil {
		if n.children == nil {
			n.children = make(map[string]*Node)
		}
		child = &Node{name: name, keys: keys}
		n.children[id] = child
	}
	return child
}

func (n *Node) set(values []string, time int64) {
	before, wasNumber := n.Uint()
	n.values, n.time = values, time
	n.reports++
	if now, ok := n.Uint(); ok && wasNumber && now < before {
		n.falls++
	}
}

// remove deletes a subtree, and the ancestors that it leaves empty.
func (n *Node) remove(path []*gnmi.PathElem) {
	if len(path) == 0 {
		n.children, n.values = nil, nil
		return
	}
	name := Unqualified(path[0].GetName())
	for id, child := range n.children {
		if child.name == name && KeysMatch(path[0].GetKey(), child.keys) {
			if child.remove(path[1:]); len(child.children) == 0 && child.values == nil {
				delete(n.children, id)
			}
		}
	}
}

// KeysMatch reports whether a pattern selects a list entry. A key that is left out, or is "*", matches any.
func KeysMatch(pattern, keys map[string]string) bool {
	for key, value := range pattern {
		if value != "*" && keys[key] != value {
			return false
		}
	}
	return true
}
