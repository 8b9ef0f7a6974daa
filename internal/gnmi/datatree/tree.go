// Package datatree keeps what a device has said over gNMI as a tree, whatever
// the encoding. It needs no schema, so unknown leaves do no harm.
//
// It takes leaves or whole containers, as JSON, JSON_IETF, scalars, ASCII or bytes, with a path that is split
// anywhere between prefix and update. A 64-bit number may be quoted or not, and never passes through a float.
// Names lose their module prefixes. Key values keep theirs, except identities such as a protocol's.
package datatree

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// Node is a container, a list entry or a leaf. The zero Node is an empty tree,
// and a nil one reads as absent, so lookups can be chained. Apply, Expire and
// Version are for the root. Many may read a tree at once, while nobody changes it.
type Node struct {
	// id is the name, then each key's name and value in the order of the names, with a NUL between any two.
	id     string
	branch *branch

	text   string
	number uint64
	// time is the device's stamp, clock its newest by then, and seen our own, which no two notifications share.
	time, clock int64
	seen        time.Duration
	history     *history
	reports     uint32
	// born tells a leaf from an earlier one of the same path.
	born     uint16
	holds    content
	repeated bool
}

type content uint8

const (
	nothing content = iota
	// presence is an empty leaf, leaf-list or container.
	presence
	unsigned
	oneText
	// manyTexts have a NUL between any two.
	manyTexts
	// packed is an entry whose text stands for all under it. Readers see only opened copies.
	packed
)

const separator = "\x00"

// tree is what only a root has.
type tree struct {
	rules   Rules
	size    int
	version uint64
	// removals counts the notifications and expiries that removed something.
	removals uint16
	// received is when the last notification came, counted from started.
	started  time.Time
	received time.Duration
	clock    deviceClock
	// names lets nodes of one name share its bytes.
	names map[string]string
	// touched has the entries that are yet to be packed.
	touched []placed
	// untidy has some long lists whose entries were packed since the last Tidy.
	untidy []*index
}

type placed struct{ parent, child *Node }

// New returns an empty tree.
func New(rules Rules) *Node {
	rules.MaxNodes = cmp.Or(rules.MaxNodes, DefaultMaxNodes)
	return &Node{branch: &branch{tree: &tree{rules: rules, started: time.Now(), names: make(map[string]string)}}}
}

// NameKeys sets Rules.Keys for what a root takes in from now on.
func (n *Node) NameKeys(keys map[string][]string) { n.root().rules.Keys = keys }

func (n *Node) root() *tree {
	if n.branch == nil {
		n.branch = New(Rules{}).branch
	}
	return n.branch.tree
}

// Version rises when a value or the shape of the tree changes, and not when a value is repeated.
func (n *Node) Version() uint64 {
	if n == nil || n.branch == nil || n.branch.tree == nil {
		return 0
	}
	return n.branch.tree.version
}

// At descends through containers.
func (n *Node) At(names ...string) *Node {
	for _, name := range names {
		n = find(n, name).opened()
	}
	return n
}

// Entry finds an entry of a list that has one key.
func (n *Node) Entry(list, key, value string) *Node {
	var space [128]byte
	return find(n, appendKey(append(space[:0], list...), key, value)).opened()
}

// Children returns all that lies directly under the node, in a fixed order.
func (n *Node) Children() []*Node { return allOpened(n.ordered()) }

// Entries returns a list's entries, in a fixed order.
func (n *Node) Entries(list string) []*Node {
	children := n.ordered()
	return allOpened(children[position(children, list+separator):position(children, list+"\x01")])
}

// Name returns the node's name, without its module.
func (n *Node) Name() string {
	if n == nil {
		return ""
	}
	name, _, _ := strings.Cut(n.id, separator)
	return name
}

// Key returns one of a list entry's keys. An identity comes without its module, and an IPv6 address in its usual form.
func (n *Node) Key(name string) string {
	if n == nil {
		return ""
	}
	return keyOf(n.id, name)
}

// Text returns a leaf's value, or "".
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	if n.holds == unsigned {
		return strconv.FormatUint(n.number, 10)
	}
	first, _, _ := strings.Cut(n.text, separator)
	return first
}

// Texts returns a leaf-list's values.
func (n *Node) Texts() []string {
	switch {
	case n == nil || n.holds <= presence:
		return nil
	case n.holds == manyTexts:
		return strings.Split(n.text, separator)
	default:
		return []string{n.Text()}
	}
}

// Uint returns a leaf's value if that is an unsigned integer.
func (n *Node) Uint() (uint64, bool) {
	if n == nil || n.holds <= presence {
		return 0, false
	}
	if n.holds == unsigned {
		return n.number, true
	}
	value, err := strconv.ParseUint(n.Text(), 10, 64)
	if err != nil {
		return 0, false
	}
	return value, true
}

// Unqualified strips the module from a name or an identity.
func Unqualified(name string) string { return name[strings.IndexByte(name, ':')+1:] }
