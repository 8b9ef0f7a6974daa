package synth

import (
	"math"

	"github.com/twinroute/twinroute/twin"
)

// TCPBackbone draws a network for the policy to steer whose flows are long-lived TCP connections. Most would send more
// than they can. It is slow, with windows of some tens of packets, so that a short simulation settles.
func TCPBackbone(seed uint64, index, minNodes, maxNodes int) *twin.Snapshot {
	const packetBytes = 1500
	d := newDice(seed, index)
	s := d.backbone(d.spreadInt(minNodes, maxNodes), 1)
	d.Shuffle(len(s.Flows), func(i, j int) { s.Flows[i], s.Flows[j] = s.Flows[j], s.Flows[i] })
	s.Flows = s.Flows[:min(len(s.Flows), 2*len(s.Nodes))]
	roundTrip, capacity := d.spread(0.01, 0.08), 0.0
	for i := range s.Flows {
		flow := &s.Flows[i]
		flow.Connections, flow.Sizes, flow.PacketBytes = 8+d.IntN(25), twin.Fixed, packetBytes
		flow.Rate = twin.BitsPerSecond(float64(flow.Connections) * d.spread(8, 30) * 8 * packetBytes / roundTrip)
		capacity += float64(flow.Rate) / float64(len(s.Flows))
	}
	capacity *= d.between(0.8, 2)
	for l := 0; l < len(s.Links); l += 2 {
		speed, delay := capacity*pick(d, 0.5, 1, 1, 2), roundTrip/6*d.spread(0.3, 2)
		packets := int(math.Max(8, d.spread(0.15, 1.5)*roundTrip*speed/8/packetBytes))
		for _, link := range []*twin.Link{&s.Links[l], &s.Links[l+1]} {
			link.Capacity, link.Delay = twin.BitsPerSecond(speed), twin.Seconds(delay)
			link.Queues = []twin.Queue{{SizePackets: packets, Weight: 1}}
		}
	}
	return s
}
