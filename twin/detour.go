package twin

import (
	"cmp"
	"slices"
)

// AllClasses is the class of a detour that catches every class with no detour of its own.
const AllClasses ClassID = -1

// MaxWaypoints bounds the waypoints of one path.
const MaxWaypoints = 16

// Detour splits the traffic that enters the network at one node, for one destination, over some paths.
// It leaves transit traffic alone, and no other node holds anything for it, so it cannot loop.
type Detour struct {
	Node, To NodeID
	// Class may be AllClasses.
	Class ClassID
	Paths []DetourPath
}

// DetourPath leaves by a link, and follows the baseline to each waypoint in turn and then to the destination.
type DetourPath struct {
	// Link is NoLink if the baseline chooses the first link too.
	Link   LinkID
	Via    []NodeID
	Weight int32
}

// IsBaseline reports whether the path names neither a link nor a waypoint.
func (p DetourPath) IsBaseline() bool { return p.Link == NoLink && len(p.Via) == 0 }

// SameWay reports whether two paths differ at most in weight.
func (p DetourPath) SameWay(q DetourPath) bool { return p.Link == q.Link && slices.Equal(p.Via, q.Via) }

// SamePaths reports whether two detours have the same paths with the same weights, in any order.
func SamePaths(a, b []DetourPath) bool {
	inB := func(p DetourPath) bool {
		return slices.ContainsFunc(b, func(q DetourPath) bool { return p.SameWay(q) && p.Weight == q.Weight })
	}
	return len(a) == len(b) && !slices.ContainsFunc(a, func(p DetourPath) bool { return !inB(p) })
}

// PathsWeight returns the sum of some paths' weights.
func PathsWeight(paths []DetourPath) (total int64) {
	for _, path := range paths {
		total += int64(path.Weight)
	}
	return total
}

// TakesDetours reports whether a plan may give the node a detour.
func (n *Node) TakesDetours() bool { return n.Split != SplitNone && !n.NoDetours }

// DetourKey says which traffic a detour catches. A snapshot has at most one detour with each key.
type DetourKey struct {
	Node, To NodeID
	Class    ClassID
}

// Key returns the detour's key.
func (d *Detour) Key() DetourKey { return DetourKey{d.Node, d.To, d.Class} }

// Compare orders keys by node, destination and class.
func (k DetourKey) Compare(other DetourKey) int {
	return cmp.Or(cmp.Compare(k.Node, other.Node), cmp.Compare(k.To, other.To), cmp.Compare(k.Class, other.Class))
}

// DetourChange installs, alters or removes one detour.
type DetourChange struct {
	Node, To NodeID
	// Class may be AllClasses.
	Class ClassID
	// Before and After are nil where there is no such detour.
	Before, After []DetourPath
	Why           Why
}

// Key returns the key of the detour that changes.
func (c *DetourChange) Key() DetourKey { return DetourKey{c.Node, c.To, c.Class} }

// DiffDetours returns the changes that turn one set of detours into another, in the order of their keys.
func DiffDetours(before, after []Detour) []DetourChange {
	// There are at least so many.
	changes := slices.Grow([]DetourChange(nil), max(len(after)-len(before), len(before)-len(after)))
	eachKey(sortedByKey(before), sortedByKey(after), func(key DetourKey, was, is *Detour) {
		if !SamePaths(was.paths(), is.paths()) {
			changes = append(changes, DetourChange{Node: key.Node, To: key.To, Class: key.Class, Before: was.paths(), After: is.paths()})
		}
	})
	return changes
}

func (d *Detour) paths() []DetourPath {
	if d == nil {
		return nil
	}
	return d.Paths
}

// sortedByKey returns detours in the order of their keys, as they usually are already.
func sortedByKey(detours []Detour) []Detour {
	byKey := func(a, b Detour) int { return a.Key().Compare(b.Key()) }
	if !slices.IsSortedFunc(detours, byKey) {
		detours = slices.Clone(detours)
		slices.SortStableFunc(detours, byKey)
	}
	return detours
}

// eachKey visits the keys of two sorted lists in order, with the last detour of each list that has it, or nil.
func eachKey(a, b []Detour, visit func(key DetourKey, inA, inB *Detour)) {
	take := func(list *[]Detour, key DetourKey) (last *Detour) {
		for len(*list) > 0 && (*list)[0].Key() == key {
			last, *list = &(*list)[0], (*list)[1:]
		}
		return last
	}
	for len(a)+len(b) > 0 {
		first := a
		if len(a) == 0 || len(b) > 0 && b[0].Key().Compare(a[0].Key()) < 0 {
			first = b
		}
		key := first[0].Key()
		visit(key, take(&a, key), take(&b, key))
	}
}

// changedDetours returns some detours with changes made, in the order of their keys.
func changedDetours(detours []Detour, changes []DetourChange) []Detour {
	wanted := make([]Detour, len(changes))
	for i := range changes {
		change := &changes[i]
		wanted[i] = Detour{Node: change.Node, To: change.To, Class: change.Class, Paths: change.After}
	}
	changed := make([]Detour, 0, max(len(detours), len(changes)))
	eachKey(sortedByKey(detours), sortedByKey(wanted), func(_ DetourKey, was, is *Detour) {
		if detour := cmp.Or(is, was); len(detour.Paths) > 0 {
			changed = append(changed, *detour)
		}
	})
	if len(changed) == 0 {
		return nil
	}
	return changed
}

// WithDetours returns the same network with other detours installed.
func (s *Snapshot) WithDetours(detours []Detour) *Snapshot {
	changed := *s
	changed.Detours = detours
	return &changed
}

// WithoutSteering returns the same network with none of our routes or detours.
func (s *Snapshot) WithoutSteering() *Snapshot {
	changed := *s
	changed.Routes = nil
	changed.Detours = nil
	return &changed
}
