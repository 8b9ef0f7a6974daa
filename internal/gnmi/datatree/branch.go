package datatree

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// fewChildren is the most that are kept in a sorted slice, which is far smaller than a map.
const fewChildren = 32

// branch holds a node's children, in few or in many.
type branch struct {
	few  []*Node
	many *index
	tree *tree
	// mostKeys is the most keys that a child has had. A path with as many names one child at most.
	mostKeys int
}

type index struct {
	byID map[string]*Node
	peak int
	// sorted has those of byID. It is made by the first reader after a change.
	sorted atomic.Pointer[[]*Node]
	shelf  shelf
}

type chars interface{ string | []byte }

// position is where an id is, or would be. Unlike the library's search, it compares bytes without copying them.
func position[T chars](sorted []*Node, id T) int {
	low, high := 0, len(sorted)
	for low < high {
		if middle := (low + high) / 2; sorted[middle].id < string(id) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// find is for readers. What it returns may be a copy.
func find[T chars](n *Node, id T) *Node {
	if child := findNode(n, id); child != nil {
		return child
	}
	if entry, found := onShelf(n, id); found {
		return new(n.branch.many.shelf.node(entry))
	}
	return nil
}

// findToChange returns the child itself.
func findToChange(n *Node, id []byte) *Node {
	if child := findNode(n, id); child != nil {
		return child
	}
	if entry, found := onShelf(n, id); found {
		return n.takeOff(entry)
	}
	return nil
}

func findNode[T chars](n *Node, id T) *Node {
	if n == nil || n.branch == nil {
		return nil
	}
	if n.branch.many != nil {
		return n.branch.many.byID[string(id)]
	}
	few := n.branch.few
	if i := position(few, id); i < len(few) && few[i].id == string(id) {
		return few[i]
	}
	return nil
}

func (n *Node) childless() bool {
	return n.branch == nil || n.branch.many == nil && len(n.branch.few) == 0
}

// ordered returns the children in a slice that the caller must not change.
func (n *Node) ordered() []*Node {
	if n == nil || n.branch == nil {
		return nil
	}
	many := n.branch.many
	if many == nil {
		return n.branch.few
	}
	if many.shelf.held > 0 {
		return many.shelf.among(many.nodes())
	}
	return many.nodes()
}

func (x *index) nodes() []*Node {
	if sorted := x.sorted.Load(); sorted != nil {
		return *sorted
	}
	sorted := slices.AppendSeq(make([]*Node, 0, len(x.byID)), maps.Values(x.byID))
	slices.SortFunc(sorted, compareIDs)
	x.sorted.Store(&sorted)
	return sorted
}

// each visits the children in any order. A visit may detach its child.
func (n *Node) each(visit func(*Node)) {
	switch {
	case n.branch == nil:
	case n.branch.many != nil:
		n.emptyShelf()
		for _, child := range slices.Collect(maps.Values(n.branch.many.byID)) {
			visit(child)
		}
	default:
		for _, child := range slices.Backward(n.branch.few) {
			visit(child)
		}
	}
}

func (n *Node) attach(child *Node) {
	if n.branch == nil {
		n.branch = new(branch)
	}
	b := n.branch
	b.mostKeys = max(b.mostKeys, strings.Count(child.id, separator)/2)
	if b.many == nil {
		if b.few = slices.Insert(b.few, position(b.few, child.id), child); len(b.few) > fewChildren {
			b.rebuild(b.few)
		}
		return
	}
	b.many.byID[child.id] = child
	b.many.peak = max(b.many.peak, len(b.many.byID))
	b.many.sorted.Store(nil)
}

func (n *Node) detach(child *Node) {
	b := n.branch
	if b.many == nil {
		i := position(b.few, child.id)
		b.few = slices.Delete(b.few, i, i+1)
		return
	}
	delete(b.many.byID, child.id)
	b.many.sorted.Store(nil)
	// A map never gives memory back by itself.
	if len(b.many.byID) < max(1, b.many.peak/4) && b.many.shelf.held == 0 {
		b.rebuild(n.ordered())
	}
}

func (b *branch) rebuild(sorted []*Node) {
	if len(sorted) <= fewChildren {
		b.few, b.many = sorted, nil
		return
	}
	b.few, b.many = nil, &index{byID: make(map[string]*Node, len(sorted)), peak: len(sorted)}
	for _, child := range sorted {
		b.many.byID[child.id] = child
	}
}
