package datatree

import (
	"slices"
	"strings"
	"time"

	"github.com/twinroute/twinroute/internal/base/column"
)

// shelf holds a node's packed children in a tenth of the memory that nodes would take. Every router has an entry for
// every other, so these are most of what a large network costs. Entries share their text with those beside them,
// and may share their ids with other trees. One that is to change is taken off, and becomes a node again.
type shelf struct {
	// ids are in order, and the columns are by entry, as they are. form counts into forms.
	ids              idList
	form, time, seen column.Ints
	forms            []form
	// gone marks the entries that have been taken off, and is nil until one is. held counts the others.
	gone []bool
	held int
	// waiting counts the children that were packed since the shelf was last filled.
	waiting int
	// sharesIDs says that other trees are likely to have the same.
	sharesIDs bool
}

// form is a packed node's text, how many nodes that stands for, and how far the device's clock was ahead of its stamp.
type form struct {
	text  string
	nodes uint64
	lead  int64
}

func formOf(n *Node) form { return form{n.text, n.number, n.clock - n.time} }

func (s *shelf) holds(entry int) bool { return s.gone == nil || !s.gone[entry] }

func (s *shelf) node(entry int) Node {
	f, stamp := &s.forms[s.form.At(entry)], s.time.At(entry)
	return Node{
		id: s.ids.at(entry), holds: packed, text: f.text, number: f.nodes,
		time: stamp, clock: stamp + f.lead, seen: time.Duration(s.seen.At(entry)),
	}
}

// onShelf finds the entry for a child of a node.
func onShelf[T chars](n *Node, id T) (entry int, found bool) {
	if n == nil || n.branch == nil || n.branch.many == nil || n.branch.many.shelf.held == 0 {
		return 0, false
	}
	s := &n.branch.many.shelf
	low, high := 0, s.ids.count
	for low < high {
		if middle := (low + high) / 2; s.ids.at(middle) < string(id) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < s.ids.count && s.holds(low) && s.ids.at(low) == string(id)
}

// takeOff turns an entry of the node's shelf into a child.
func (n *Node) takeOff(entry int) *Node {
	s := &n.branch.many.shelf
	child := new(s.node(entry))
	// The child must not keep all the shelf's ids alive.
	child.id = strings.Clone(child.id)
	if s.gone == nil {
		s.gone = make([]bool, s.ids.count)
	}
	s.gone[entry] = true
	s.held--
	if s.held == 0 {
		*s = shelf{waiting: s.waiting, sharesIDs: s.sharesIDs}
	}
	n.attach(child)
	return child
}

// emptyShelf makes children of all its entries.
func (n *Node) emptyShelf() {
	s := &n.branch.many.shelf
	for entry := 0; s.held > 0; entry++ {
		if s.holds(entry) {
			n.takeOff(entry)
		}
	}
}

// notePacked fills a node's shelf once enough children wait, since that copies all of it.
func (t *tree) notePacked(n *Node, list string) {
	if n.branch == nil || n.branch.many == nil {
		return
	}
	many := n.branch.many
	many.shelf.sharesIDs = slices.Contains(t.rules.Common, list)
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
	t.untidy, t.names = nil, make(map[string]string)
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
	x.byID, x.peak, x.shelf = others, len(others), x.shelf.with(fresh)
	x.sorted.Store(nil)
}

// with returns a shelf that also has some packed nodes, which are sorted.
func (s *shelf) with(fresh []*Node) shelf {
	count := s.held + len(fresh)
	next := shelf{held: count, sharesIDs: s.sharesIDs}
	ids := newIDWriter(count, s.sharesIDs)
	forms, times, seens := make([]int64, 0, count), make([]int64, 0, count), make([]int64, 0, count)
	numbers := make(map[form]int64, len(s.forms)+fewChildren)
	next.forms = make([]form, 0, len(s.forms)+fewChildren)
	put := func(n *Node) {
		own := formOf(n)
		number, known := numbers[own]
		if !known {
			number = int64(len(next.forms))
			numbers[own], next.forms = number, append(next.forms, own)
		}
		forms, times, seens = append(forms, number), append(times, n.time), append(seens, int64(n.seen))
	}
	for entry := range s.ids.count {
		for len(fresh) > 0 && fresh[0].id < s.ids.at(entry) {
			ids.add(fresh[0].id)
			put(fresh[0])
			fresh = fresh[1:]
		}
		if s.holds(entry) {
			old := s.node(entry)
			ids.copy(&s.ids, entry)
			put(&old)
		}
	}
	for _, n := range fresh {
		ids.add(n.id)
		put(n)
	}
	next.ids, next.forms = ids.list(), slices.Clone(next.forms)
	next.form, next.time, next.seen = column.Of(forms), column.Of(times), column.Of(seens)
	return next
}

// among merges copies of the shelf's entries with some sorted nodes.
func (s *shelf) among(sorted []*Node) []*Node {
	all, copies := make([]*Node, 0, len(sorted)+s.held), make([]Node, 0, s.held)
	for entry := range s.ids.count {
		if !s.holds(entry) {
			continue
		}
		for len(sorted) > 0 && sorted[0].id < s.ids.at(entry) {
			all, sorted = append(all, sorted[0]), sorted[1:]
		}
		copies = append(copies, s.node(entry))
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
		for i := range many.shelf.ids.count {
			if many.shelf.holds(i) {
				offer(many.shelf.node(i))
			}
		}
	}
}
