package server

import (
	"maps"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/proto"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// Placed is a leaf with its whole path.
type Placed struct {
	Path datatree.Path
	Leaf
}

// Difference returns the leaves that are new or have changed, and those that are gone.
func Difference(before, after []Container) (changed, gone []Placed) {
	// Most of the data is the same and in the same order, and is spared the naming of its paths.
	for len(before) > 0 && len(after) > 0 && same(before[0], after[0]) {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && same(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	// Several containers may have one path. Its leaves are taken out of old as they are met again.
	var names pathNames
	places, old := make(map[string]int, len(before)), make([]Container, 0, len(before))
	for _, c := range before {
		if at, known := places[string(names.of(c.Path))]; known {
			old[at].Leaves = append(old[at].Leaves, c.Leaves...)
		} else {
			places[string(names.text)] = len(old)
			old = append(old, Container{c.Path, slices.Clip(c.Leaves)})
		}
	}
	for _, c := range after {
		was := new(Container)
		if at, known := places[string(names.of(c.Path))]; known {
			was = &old[at]
		}
		for _, l := range c.Leaves {
			if !sameValue(was.Value(l.Name), l.Value) {
				changed = append(changed, Placed{c.Path.To(l.Name), l})
			}
		}
		was.Leaves = without(was.Leaves, c)
	}
	for _, c := range old {
		for _, l := range c.Leaves {
			gone = append(gone, Placed{c.Path.To(l.Name), l})
		}
	}
	return changed, gone
}

// without returns the leaves that a container lacks.
func without(leaves []Leaf, c Container) (rest []Leaf) {
	for _, l := range leaves {
		if c.Value(l.Name) == nil {
			rest = append(rest, l)
		}
	}
	return rest
}

// pathNames spells paths so that no two are alike. It goes on from the elements that one shares with the path before.
type pathNames struct {
	text []byte
	last datatree.Path
	ends []int
}

func (n *pathNames) of(path datatree.Path) []byte {
	shared, end := 0, 0
	for shared < min(len(path), len(n.last)) && path[shared] == n.last[shared] {
		end = n.ends[shared]
		shared++
	}
	n.text, n.last, n.ends = n.text[:end], path, n.ends[:shared]
	for _, elem := range path[shared:] {
		n.text = append(append(n.text, '/'), elem.GetName()...)
		var space [4]string
		keys := space[:0]
		for key := range elem.GetKey() {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		for _, key := range keys {
			n.text = append(append(append(append(append(n.text, 0), datatree.Unqualified(key)...), 0), elem.GetKey()[key]...), 0)
		}
		n.ends = append(n.ends, len(n.text))
	}
	return n.text
}

// Same reports whether two lists have the same containers in the same order.
func Same(a, b []Container) bool { return slices.EqualFunc(a, b, same) }

func same(a, b Container) bool {
	return slices.EqualFunc(a.Leaves, b.Leaves, func(x, y Leaf) bool { return x.Name == y.Name && sameValue(x.Value, y.Value) }) &&
		slices.EqualFunc(a.Path, b.Path, func(x, y *gnmi.PathElem) bool {
			return x == y || x.GetName() == y.GetName() && maps.Equal(x.GetKey(), y.GetKey())
		})
}

func sameValue(a, b *gnmi.TypedValue) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	switch x := a.GetValue().(type) {
	case *gnmi.TypedValue_UintVal:
		y, ok := b.GetValue().(*gnmi.TypedValue_UintVal)
		return ok && x.UintVal == y.UintVal
	case *gnmi.TypedValue_StringVal:
		y, ok := b.GetValue().(*gnmi.TypedValue_StringVal)
		return ok && x.StringVal == y.StringVal
	}
	return proto.Equal(a, b)
}
