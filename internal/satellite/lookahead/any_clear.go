package lookahead

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/base/minheap"
	"github.com/twinroute/twinroute/twin"
)

// anyClear is the last resort, for when so many links end that the shortest way takes too many waypoints. It searches
// from leg to clear leg over all the nodes, nearest to the destination first. Where it finds no path, it returns the baseline.
func (h *detourHolder) anyClear(d *twin.Detour) twin.DetourPath {
	// Each visit takes a search of the whole network.
	const mostVisits = 200
	onward, most := h.lastingTo(d.To), h.maxWaypoints(d.Node)
	// reached has the path with the fewest waypoints to each node.
	reached := make(map[twin.NodeID]twin.DetourPath)
	var frontier minheap.Heap
	for _, first := range h.lastingOut[d.Node] {
		reached[first.far] = twin.DetourPath{Link: first.link, Weight: 1}
		frontier.Push(onward[first.far], int32(first.far))
	}
	for visits := 0; most > 1 && visits < mostVisits && frontier.Len() > 0; visits++ {
		_, from := frontier.Pop()
		path := reached[twin.NodeID(from)]
		for next, length := range h.lastingFrom(twin.NodeID(from)) {
			next := twin.NodeID(next)
			known, isKnown := reached[next]
			if isKnown && len(known.Via) <= len(path.Via)+1 || next == d.To || math.IsInf(onward[next], 1) || !h.isClear(twin.NodeID(from), next, length) {
				continue
			}
			further := twin.DetourPath{Link: path.Link, Via: append(slices.Clip(path.Via), next), Weight: 1}
			if h.isClear(next, d.To, onward[next]) {
				return further
			}
			reached[next] = further
			if len(further.Via) < most {
				frontier.Push(onward[next], int32(next))
			}
		}
	}
	return twin.DetourPath{Link: twin.NoLink, Weight: 1}
}
