package datatree

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"time"
)

// mostPacked bounds the nodes of a packed entry, and so what an update to it costs.
const mostPacked = 256

// touch notes a node that has been open, if the rules ask for it to be packed.
func (t *tree) touch(parent, n *Node) {
	if len(t.rules.Packed) == 0 || len(t.touched) > 0 && t.touched[len(t.touched)-1].child == n {
		return
	}
	if list, _, keyed := strings.Cut(n.id, separator); keyed && slices.Contains(t.rules.Packed, list) {
		t.touched = append(t.touched, placed{parent, n})
	}
}

// packTouched turns all under each entry into one string. It spares the last, which the next
// notification may well be about, and any that is large or has a number with a history.
func (c *change) packTouched() {
	last := len(c.touched) - 1
	if last < 1 {
		return
	}
	for _, at := range c.touched[:last] {
		if at.child.holds == nothing && c.packer.pack(at.child) {
			c.notePacked(at.parent, at.child.Name())
		}
	}
	c.touched = append(make([]placed, 0, 2), c.touched[last])
}

// pack writes the values apart from their marks, which say how and when they came.
func (p *packer) pack(entry *Node) bool {
	*p = packer{key: lastKey(entry.id), values: p.values[:0], marks: p.marks[:0]}
	if !p.children(entry) {
		return false
	}
	var length [binary.MaxVarintLen64]byte
	*entry = Node{
		id: entry.id, holds: packed, number: uint64(p.nodes),
		text: string(binary.AppendUvarint(length[:0], uint64(len(p.values)))) + string(p.values) + string(p.marks),
		time: p.first.time, clock: p.first.clock, seen: time.Duration(p.first.seen),
	}
	return true
}

func splitPacked(text string) (values, marks string) {
	rest := cursor(text)
	length := rest.number()
	return string(rest[:length]), string(rest[length:])
}

func lastKey(id string) string { return id[strings.LastIndex(id, separator)+1:] }

// opened returns the node, or for a packed one a copy with its children.
func (n *Node) opened() *Node {
	if n == nil || n.holds != packed {
		return n
	}
	entry := &Node{id: n.id}
	values, marks := splitPacked(n.text)
	u := unpacker{key: lastKey(n.id), values: cursor(values), marks: cursor(marks), nodes: make([]Node, n.number), last: timesOf(n)}
	u.children(entry)
	return entry
}

// unpack opens a node in place, so that it can be changed.
func (n *Node) unpack() {
	if n.holds == packed {
		*n = *n.opened()
	}
}

func allOpened(nodes []*Node) []*Node {
	nodes = slices.Clone(nodes)
	for i, n := range nodes {
		nodes[i] = n.opened()
	}
	return nodes
}

// times are written as differences from the leaf before, which mostly came in the same notification.
// The first leaf's are kept in the entry, which has no other use for those fields.
type times struct{ time, clock, seen int64 }

func timesOf(n *Node) times { return times{n.time, n.clock, int64(n.seen)} }

// commonTexts would be half of a forwarding table's bytes. Each is written as its place here.
var commonTexts = [...]string{
	"", "state", "prefix", "next-hop-group", "origin-protocol", "next-hops", "index", "weight", "id",
	"openconfig-policy-types:OSPF", "openconfig-policy-types:ISIS", "openconfig-policy-types:BGP",
}

// The codes of a text that is not one of commonTexts. An entry that does not spell its key out is like many others.
const (
	keyCode = len(commonTexts) + iota
	// memberCode is followed by the number in the id of a group's member.
	memberCode
	firstLengthCode
)

const memberStart = "next-hop" + separator + "index" + separator

// repeatsMember stands in the place of holds for a number that is the key of the last member.
const repeatsMember = uint64(packed) + 1

type packer struct {
	key           string
	member        uint64
	values, marks []byte
	nodes, leaves int
	first, last   times
}

func (p *packer) number(n uint64) { p.values = binary.AppendUvarint(p.values, n) }

func (p *packer) text(s string) {
	digits, isMember := strings.CutPrefix(s, memberStart)
	if isMember {
		if number, plain := parseUnsigned([]byte(digits)); plain {
			p.number(uint64(memberCode))
			p.number(number)
			p.member = number
			return
		}
	}
	switch place := slices.Index(commonTexts[:], s); {
	case place >= 0:
		p.number(uint64(place))
	case s == p.key:
		p.number(uint64(keyCode))
	default:
		p.number(uint64(firstLengthCode + len(s)))
		p.values = append(p.values, s...)
	}
}

func (p *packer) change(last *int64, now int64) {
	p.marks, *last = binary.AppendVarint(p.marks, now-*last), now
}

func (p *packer) children(parent *Node) bool {
	// Text that counts as more than one node is not worth copying at each update.
	const longest = bytesPerNode
	if parent.branch != nil && parent.branch.many != nil {
		return false
	}
	children := parent.ordered()
	p.number(uint64(len(children)))
	for _, n := range children {
		if p.nodes++; p.nodes > mostPacked || n.history != nil || len(n.id) > longest || len(n.text) > longest {
			return false
		}
		p.text(n.id)
		p.value(n)
		if !p.children(n) {
			return false
		}
	}
	return true
}

func (p *packer) value(n *Node) {
	switch {
	case n.holds == nothing:
		p.number(uint64(nothing))
		return
	case n.holds == unsigned && n.number == p.member:
		p.number(repeatsMember)
	default:
		p.number(uint64(n.holds))
		p.text(n.text)
		p.number(n.number)
	}
	marks := uint64(n.born) << 1
	if n.repeated {
		marks |= 1
	}
	if p.leaves++; p.leaves == 1 {
		p.first, p.last = timesOf(n), timesOf(n)
	}
	p.marks = binary.AppendUvarint(binary.AppendUvarint(p.marks, uint64(n.reports)), marks)
	p.change(&p.last.time, n.time)
	p.change(&p.last.clock, n.clock)
	p.change(&p.last.seen, int64(n.seen))
}

// unpacker reads only what a packer wrote. nodes are yet to be used.
type unpacker struct {
	key           string
	member        uint64
	values, marks cursor
	nodes         []Node
	last          times
}

// cursor is what is left to read.
type cursor string

func (c *cursor) head() []byte { return []byte((*c)[:min(len(*c), binary.MaxVarintLen64)]) }

func (c *cursor) number() uint64 {
	n, size := binary.Uvarint(c.head())
	*c = (*c)[size:]
	return n
}

func (u *unpacker) text() (s string) {
	code := int(u.values.number())
	switch {
	case code < len(commonTexts):
		return commonTexts[code]
	case code == keyCode:
		return u.key
	case code == memberCode:
		var space [len(memberStart) + 20]byte
		u.member = u.values.number()
		return string(strconv.AppendUint(append(space[:0], memberStart...), u.member, 10))
	}
	size := code - firstLengthCode
	s, u.values = string(u.values[:size]), u.values[size:]
	return s
}

func (u *unpacker) change(last *int64) int64 {
	difference, size := binary.Varint(u.marks.head())
	u.marks, *last = u.marks[size:], *last+difference
	return *last
}

func (u *unpacker) children(parent *Node) {
	count := u.values.number()
	if count > 0 {
		parent.branch = &branch{few: make([]*Node, 0, count)}
	}
	for range count {
		n := &u.nodes[0]
		u.nodes, n.id = u.nodes[1:], u.text()
		u.value(n)
		parent.attach(n)
		u.children(n)
	}
}

func (u *unpacker) value(n *Node) {
	switch holds := u.values.number(); holds {
	case uint64(nothing):
		return
	case repeatsMember:
		n.holds, n.number = unsigned, u.member
	default:
		n.holds, n.text, n.number = content(holds), u.text(), u.values.number()
	}
	n.reports = uint32(u.marks.number())
	marks := u.marks.number()
	n.born, n.repeated = uint16(marks>>1), marks&1 == 1
	n.time, n.clock, n.seen = u.change(&u.last.time), u.change(&u.last.clock), time.Duration(u.change(&u.last.seen))
}
