package twin

import (
	"math/bits"

	"github.com/twinroute/twinroute/internal/base/reuse"
)

// detourIndex finds the detour that catches some traffic. It is a hash table by the pair of nodes, with linear
// probing: one short probe covers both a class and AllClasses, where a map would take two slower lookups for every flow.
type detourIndex struct {
	slots []detourSlot
	shift uint
}

type detourSlot struct {
	key DetourKey
	// place is the detour's position plus one, and zero in an empty slot.
	place int32
}

func (x *detourIndex) fill(detours []Detour) {
	size := bits.Len(uint(3 * len(detours)))
	x.slots, x.shift = reuse.Zeroed(x.slots, 1<<size), uint(64-size)
	for i := range detours {
		key := detours[i].Key()
		at := x.home(key.Node, key.To)
		for x.slots[at].place != 0 && x.slots[at].key != key {
			at = (at + 1) & (len(x.slots) - 1)
		}
		x.slots[at] = detourSlot{key, int32(i + 1)}
	}
}

func (x *detourIndex) home(node, to NodeID) int {
	return int(mix(uint64(node), uint64(to)) >> x.shift)
}

// find returns the position of the detour for a class, or else of that for all classes, or else -1.
func (x *detourIndex) find(node, to NodeID, class ClassID) int32 {
	found := int32(-1)
	for at := x.home(node, to); x.slots[at].place != 0; at = (at + 1) & (len(x.slots) - 1) {
		switch slot := &x.slots[at]; slot.key {
		case DetourKey{node, to, class}:
			return slot.place - 1
		case DetourKey{node, to, AllClasses}:
			found = slot.place - 1
		}
	}
	return found
}
