package view

import (
	"cmp"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// LinkDetail is a link with its queues, and the flows that put most on it.
type LinkDetail struct {
	Link
	Delay     twin.Seconds `json:"delay_s"`
	Metric    uint32       `json:"metric"`
	Scheduler string       `json:"scheduler"`
	Queues    []Queue      `json:"queues"`
	Flows     []Crossing   `json:"flows"`
	// FlowCount includes those that are past the limit.
	FlowCount int `json:"flow_count"`
}

// Queue is a queue with its forecast, which leaves out propagation.
type Queue struct {
	Name    string   `json:"name,omitzero"`
	Classes []string `json:"classes"`
	Strict  bool     `json:"strict"`
	// Weight is 0 where the scheduler does not use it.
	Weight      float64            `json:"weight,omitzero"`
	SizePackets int                `json:"size_packets,omitzero"`
	SizeBytes   twin.Bytes         `json:"size_bytes,omitzero"`
	Offered     twin.BitsPerSecond `json:"offered_bps"`
	Fate
	CountedLoss *float64    `json:"counted_loss,omitzero"`
	Occupancy   *twin.Bytes `json:"occupancy_bytes,omitzero"`
}

// Crossing is a flow, and how much of it takes a link.
type Crossing struct {
	Flow
	OnLink twin.BitsPerSecond `json:"on_link_bps"`
}

// Link describes a link by its name, with up to limit flows.
func (f *Frame) Link(name string, limit int) (*LinkDetail, error) {
	s := f.snapshot()
	id, err := linkNamed(s, name)
	if err != nil {
		return nil, err
	}
	forecast, err := f.forecast()
	if err != nil {
		return nil, err
	}
	link := &s.Links[id]
	detail := &LinkDetail{
		Link: f.link(id, forecast), Delay: link.Delay, Metric: link.Metric, Scheduler: link.Scheduler.String(), Flows: []Crossing{},
	}
	for i, queue := range link.Queues {
		fares := forecast.Links[id].Queues[i]
		shown := Queue{
			Name: queue.Name, Classes: []string{}, Strict: link.Scheduler != twin.FIFO && i < link.StrictQueues(),
			SizePackets: queue.SizePackets, SizeBytes: queue.SizeBytes,
			Fate: newFate(true, fares.Delay, fares.Jitter, fares.Loss), CountedLoss: queue.Loss, Occupancy: queue.Occupancy,
		}
		if link.Scheduler.Weighted() && !shown.Strict {
			shown.Weight = queue.Weight
		}
		detail.Queues = append(detail.Queues, shown)
	}
	for class, load := range s.Loads().Classes(id) {
		queue := &detail.Queues[link.QueueOf(twin.ClassID(class))]
		queue.Classes, queue.Offered = append(queue.Classes, s.Classes[class].Name), queue.Offered+load
	}
	for i, share := range sharesOn(s, id) {
		if share > 0 {
			detail.Flows = append(detail.Flows, Crossing{flow(s, i, forecast), twin.BitsPerSecond(share) * s.Flows[i].Rate})
		}
	}
	slices.SortStableFunc(detail.Flows, func(a, b Crossing) int { return cmp.Compare(b.OnLink, a.OnLink) })
	detail.FlowCount = len(detail.Flows)
	detail.Flows = detail.Flows[:min(limit, len(detail.Flows))]
	return detail, nil
}

// sharesOn gives the part of each flow that crosses a link.
func sharesOn(s *twin.Snapshot, link twin.LinkID) []float64 {
	forwarding, shares := s.Forwarding(), make([]float64, len(s.Flows))
	byDestination := make([][]float64, len(s.Nodes))
	for i := range s.Flows {
		f := &s.Flows[i]
		for _, path := range f.Paths {
			if slices.Contains(path.Links, link) {
				shares[i] += path.Share
			}
		}
		if forwarding.DetourOf(f) != nil {
			shares[i] = shareOn(forwarding, forwarding.Ways(f), link)
		} else if len(f.Paths) == 0 {
			if byDestination[f.To] == nil {
				byDestination[f.To] = sharesToward(s, forwarding, f.To, link)
			}
			shares[i] = byDestination[f.To][f.From]
		}
	}
	return shares
}

func shareOn(forwarding *twin.Forwarding, ways []twin.Way, link twin.LinkID) (sum float64) {
	forwarding.Spread(ways, func(visited twin.LinkID, share float64) {
		if visited == link {
			sum += share
		}
	})
	return sum
}

// sharesToward gives the part of each node's traffic to one destination that crosses a link.
func sharesToward(s *twin.Snapshot, forwarding *twin.Forwarding, to twin.NodeID, link twin.LinkID) []float64 {
	shares := make([]float64, len(s.Nodes))
	for _, node := range forwarding.Order(to) {
		hops := forwarding.NextHops(node, to)
		for _, hop := range hops {
			onward := shares[s.Links[hop.Link].To]
			if hop.Link == link {
				onward = 1
			}
			shares[node] += onward * float64(hop.Weight) / float64(twin.TotalWeight(hops))
		}
	}
	return shares
}
