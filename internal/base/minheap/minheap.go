// Package minheap is a binary heap of small integers by float key. It stands in
// for container/heap on hot paths, where that one's interface calls cost most of the time.
package minheap

type entry struct {
	key  float64
	item int32
}

// Heap gives back the item with the least key first. Its zero value is empty.
type Heap struct{ entries []entry }

// Len returns the number of items.
func (h *Heap) Len() int { return len(h.entries) }

// Clear removes all items.
func (h *Heap) Clear() { h.entries = h.entries[:0] }

// Push adds an item.
func (h *Heap) Push(key float64, item int32) {
	i := len(h.entries)
	h.entries = append(h.entries, entry{})
	for i > 0 && key < h.entries[(i-1)/2].key {
		h.entries[i] = h.entries[(i-1)/2]
		i = (i - 1) / 2
	}
	h.entries[i] = entry{key, item}
}

// Pop removes and returns the least item.
func (h *Heap) Pop() (key float64, item int32) {
	least, n := h.entries[0], len(h.entries)-1
	last, entries := h.entries[n], h.entries[:n]
	h.entries = entries
	if n == 0 {
		return least.key, least.item
	}
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && entries[child+1].key < entries[child].key {
			child++
		}
		if last.key <= entries[child].key {
			break
		}
		entries[i] = entries[child]
		i = child
	}
	entries[i] = last
	return least.key, least.item
}
