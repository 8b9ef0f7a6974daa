package datatree

import (
	"slices"
	"strings"
	"time"
	"unique"
)

// shelf holds a node's packed children in a fifth of the memory that nodes would take. Every router has an entry for
// every other, so these are most of what a large network costs. Entries share their ids with those of other trees,
// and their text with those beside them. One that is to change is taken off, and becomes a node again.
type shelf struct {
	// entries are in the order of their ids, and held counts those that have not been taken off.
	entries []shelved
	held    int
	// waiting counts the children that were packed since the shelf was last filled.
	waiting int
}

// shelved is a packed node. Its form is nil once it has been taken off.
type shelved struct {
	id   unique.Handle[string]
	form *form
	time int64
	seen time.Duration
}

// form is a packed node's text, how many nodes that stands for, and how far the device's clock was ahead of its stamp.
type form struct {
	text  string
	nodes uint64
	lead  int64
}

func formOf(n *Node) form { return form{n.text, n.number, n.clock - n.time} }

func (e *shelved) node() Node {
	return Node{
		id: e.id.Value(), holds: packed, text: e.form.text, number: e.form.nodes,
		time: e.time, clock: e.time + e.form.lead, seen: e.seen,
	}
}

// onShelf returns nil if a node has no such child there.
func onShelf[T chars](n *Node, id T) *shelved {
	if n == nil || n.branch == nil || n.branch.many == nil || n.branch.many.shelf.held == 0 {
		return nil
	}
	entries := n.branch.many.shelf.entries
	low, high := 0, len(entries)
	for low < high {
		if middle := (low + high) / 2; entries[middle].id.Value() < string(id) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(entries) || entries[low].form == nil || entries[low].id.Value() != string(id) {
		return nil
	}
	return &entries[low]
}

// takeOff turns an entry of the node's shelf into a child.
func (n *Node) takeOff(entry *shelved) *Node {
	child, s := new(entry.node()), &n.branch.many.shelf
	entry.form = nil
	if s.held--; s.held == 0 {
		s.entries = nil
	}
	n.attach(child)
	return child
}

// emptyShelf makes children of all its entries.
func (n *Node) emptyShelf() {
	entries := n.branch.many.shelf.entries
	for i := range entries {
		if entries[i].form != nil {
			n.takeOff(&entries[i])
		}
	}
}

// notePacked fills a node's shelf once enough children wait, since that copies all of it.
func (t *tree) notePacked(n *Node) {
	if n.branch == nil || n.branch.many == nil {
		return
	}
	many := n.branch.many
	if many.shelf.waiting++; many.shelf.waiting > max(fewChildren, many.shelf.held/3) {
		many.fillShelf()
	}
	const worthTidying = 16
	if len(t.untidy) < worthTidying && !slices.Contains(t.untidy, many) {
		t.untidy = append(t.untidy, many)
	}
}

// Tidy gives back memory, after much has been taken in. It is for the root.
func (n *Node) Tidy() {
	t := n.root()
	for _, many := range t.untidy {
		many.fillShelf()
	}
	t.untidy = nil
}

func (x *index) fillShelf() {
	var fresh []*Node
	others := make(map[string]*Node)
	for id, child := range x.byID {
		if child.holds == packed {
			fresh = append(fresh, child)
		} else {
			others[id] = child
		}
	}
	slices.SortFunc(fresh, compareIDs)
	forms := make(map[form]*form, len(fresh))
	for _, child := range fresh {
		forms[formOf(child)] = nil
	}
	old := slices.DeleteFunc(x.shelf.entries, func(e shelved) bool { return e.form == nil })
	for _, entry := range old {
		if _, wanted := forms[*entry.form]; wanted {
			forms[*entry.form] = entry.form
		}
	}
	entries := make([]shelved, 0, len(old)+len(fresh))
	for _, child := range fresh {
		for len(old) > 0 && old[0].id.Value() < child.id {
			entries, old = append(entries, old[0]), old[1:]
		}
		own := formOf(child)
		if forms[own] == nil {
			forms[own] = new(own)
		}
		entries = append(entries, shelved{unique.Make(child.id), forms[own], child.time, child.seen})
	}
	entries = append(entries, old...)
	x.byID, x.peak, x.shelf = others, len(others), shelf{entries: entries, held: len(entries)}
	x.sorted.Store(nil)
}

// among merges copies of the shelf's entries with some sorted nodes.
func (s *shelf) among(sorted []*Node) []*Node {
	all, copies := make([]*Node, 0, len(sorted)+s.held), make([]Node, 0, s.held)
	for i := range s.entries {
		entry := &s.entries[i]
		if entry.form == nil {
			continue
		}
		for len(sorted) > 0 && sorted[0].id < entry.id.Value() {
			all, sorted = append(all, sorted[0]), sorted[1:]
		}
		copies = append(copies, entry.node())
		all = append(all, &copies[len(copies)-1])
	}
	return append(all, sorted...)
}

func compareIDs(a, b *Node) int { return strings.Compare(a.id, b.id) }

// Listed is an entry of a list that has not been opened.
type Listed struct{ node Node }

// Key is Node.Key.
func (l *Listed) Key(name string) string { return keyOf(l.node.id, name) }

// Likeness is the same for two entries only if they have the same values, but for those that repeat their last key.
// It is empty where that is not known.
func (l *Listed) Likeness() string {
	if l.node.holds != packed {
		return ""
	}
	values, _ := splitPacked(l.node.text)
	return values
}

// Open returns the entry as Entries would.
func (l *Listed) Open() *Node { return new(l.node).opened() }

// EachEntry is Entries for a long list, of which few entries need opening. They come in any order, each valid for its visit.
func (n *Node) EachEntry(list string, visit func(*Listed)) {
	if n == nil || n.branch == nil {
		return
	}
	start, entry := list+separator, new(Listed)
	offer := func(child Node) {
		if strings.HasPrefix(child.id, start) {
			entry.node = child
			visit(entry)
		}
	}
	for _, child := range n.branch.few {
		offer(*child)
	}
	if many := n.branch.many; many != nil {
		for _, child := range many.byID {
			offer(*child)
		}
		for i := range many.shelf.entries {
			if many.shelf.entries[i].form != nil {
				offer(many.shelf.entries[i].node())
			}
		}
	}
}
