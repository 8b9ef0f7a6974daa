package simulated

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/packetsim"
	"github.com/twinroute/twinroute/twin"
)

// fluid is what one second brings if traffic has no bursts. An overloaded link drops the same share of each queue.
func fluid(network *twin.Snapshot) *packetsim.Result {
	network = backedOff(network)
	loads, size := network.Loads(), meanPacket(network)
	packets := func(octets twin.Bytes) int { return int(math.Round(float64(octets / size))) }
	result := &packetsim.Result{Window: 1, FlowCounts: make([]packetsim.FlowCount, len(network.Flows)), QueueCounts: make([][]packetsim.QueueCount, len(network.Links))}
	result.Reset(network, loads)
	for i := range network.Flows {
		result.FlowCounts[i].SentBytes = twin.Bytes(network.Flows[i].Rate / 8)
	}
	if peak, _ := loads.Peak(network); peak > 1 {
		loads = thinned(network)
	}
	for id := range twin.LinkID(len(network.Links)) {
		link := &network.Links[id]
		queues, passed := make([]packetsim.QueueCount, len(link.Queues)), link.Capacity/max(link.Capacity, loads.Link(id))
		for class, load := range loads.Classes(id) {
			queue := &queues[link.QueueOf(twin.ClassID(class))]
			queue.SentBytes += twin.Bytes(load * passed / 8)
			queue.DroppedBytes += twin.Bytes(load * (1 - passed) / 8)
			queue.Sent, queue.Dropped = packets(queue.SentBytes), packets(queue.DroppedBytes)
		}
		result.QueueCounts[id] = queues
	}
	return result
}

// backedOff slows each TCP flow until the fullest link on its paths is just full.
func backedOff(network *twin.Snapshot) *twin.Snapshot {
	const rounds, widest = 50, 8
	if !slices.ContainsFunc(network.Flows, func(f twin.Flow) bool { return f.IsTCP() }) {
		return network
	}
	var paths twin.PathSet
	network.Forwarding().Paths(&paths, network.Loads(), widest)
	slowed := *network
	slowed.Flows = slices.Clone(network.Flows)
	for range rounds {
		loads, fullest := slowed.Loads(), make([]twin.BitsPerSecond, len(network.Flows))
		for i := range paths.Len() {
			flow, path := paths.At(i)
			for _, link := range path.Links {
				fullest[flow] = max(fullest[flow], loads.Link(link)/network.Links[link].Capacity)
			}
		}
		for i, flow := range network.Flows {
			if flow.IsTCP() && fullest[i] > 0 {
				slowed.Flows[i].Rate = min(flow.Rate, slowed.Flows[i].Rate/fullest[i])
			}
		}
	}
	return &slowed
}
