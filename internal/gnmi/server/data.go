package server

import (
	"slices"
	"sync"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// Container is some leaves under one path.
type Container struct {
	Path   datatree.Path
	Leaves []Leaf
}

// Value returns a leaf's value, or nil.
func (c Container) Value(name string) *gnmi.TypedValue {
	for _, l := range c.Leaves {
		if l.Name == name {
			return l.Value
		}
	}
	return nil
}

// Part is a piece of a device's data that changes together. It is never altered,
// so a subscriber looks again only at the parts that were replaced.
type Part struct {
	data func() []Container
	// routes, if it has a table, come after the data.
	routes *routeList
	time   time.Time
	under  []datatree.Path

	sieving sync.Once
	sieve   sieve
}

// Fixed makes a part of data that is at hand.
func Fixed(data []Container) *Part { return &Part{data: func() []Container { return data }} }

// Lazy makes a part that is rendered only if someone asks for something under one
// of the patterns, or for anything if there are none. It is stamped with the given time.
func Lazy(at time.Time, render func() []Container, under ...datatree.Path) *Part {
	return &Part{data: sync.OnceValue(render), time: at, under: under}
}

// Holds reports whether anything lies at or under a pattern.
func (p *Part) Holds(pattern datatree.Path) bool { return len(p.selection(pattern)) > 0 }

// Containers returns all that the part has.
func (p *Part) Containers() []Container { return p.selection(nil) }

// selection returns what lies at or under a pattern.
func (p *Part) selection(pattern datatree.Path) []Container {
	return slices.AppendSeq(p.selectData(pattern), p.routeList().selection(pattern))
}

func (p *Part) routeList() *routeList {
	if p == nil {
		return nil
	}
	return p.routes
}

// selectData is selection without the routes.
func (p *Part) selectData(pattern datatree.Path) []Container {
	if p == nil || p.under != nil && !slices.ContainsFunc(p.under, func(u datatree.Path) bool { return overlap(u, pattern) }) {
		return nil
	}
	var selected []Container
	data := p.data()
	p.sieving.Do(func() { p.sieve = newSieve(data) })
	wanted := p.sieve.markOf(pattern)
	for i := range data {
		if !p.sieve.passes(i, wanted) {
			continue
		}
		if c, ok := data[i].selected(pattern); ok {
			selected = append(selected, c)
		}
	}
	return selected
}

// selected returns the leaves that lie at or under a pattern, if there are any.
func (c Container) selected(pattern datatree.Path) (Container, bool) {
	if len(pattern) > len(c.Path)+1 || !matches(pattern, c.Path) {
		return c, false
	}
	if len(pattern) > len(c.Path) {
		name := pattern[len(c.Path)].GetName()
		c.Leaves = slices.DeleteFunc(slices.Clone(c.Leaves), func(l Leaf) bool { return name != "*" && l.Name != name })
	}
	return c, len(c.Leaves) > 0
}

// overlap compares the names of two patterns as far as both go. Paths mostly differ near their ends.
func overlap(a, b datatree.Path) bool {
	for i := min(len(a), len(b)) - 1; i >= 0; i-- {
		if first, second := a[i].GetName(), b[i].GetName(); first != second && first != "*" && second != "*" {
			return false
		}
	}
	return true
}

// matches compares a pattern and a path as far as both go. Names come first, being cheaper than keys.
func matches(pattern, path datatree.Path) bool {
	if !overlap(pattern, path) {
		return false
	}
	for i := min(len(pattern), len(path)) - 1; i >= 0; i-- {
		if keys := pattern[i].GetKey(); len(keys) > 0 && !datatree.KeysMatch(keys, path[i].GetKey()) {
			return false
		}
	}
	return true
}
