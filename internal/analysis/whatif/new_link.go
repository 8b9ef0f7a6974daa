package whatif

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// newConnection returns the two directions of a new connection, which are made like the links that the network has.
func newConnection(s *twin.Snapshot, a, b twin.NodeID, rate twin.BitsPerSecond) []twin.Link {
	forth := newLink(s, a, b, rate)
	return []twin.Link{forth, newLink(withLinks(s, []twin.Link{forth}), b, a, rate)}
}

// AddedLinks lists those that a scenario has given a network. It is never nil.
func AddedLinks(before, after *twin.Snapshot) []AddedLink {
	links := []AddedLink{}
	for _, link := range after.Links[len(before.Links):] {
		links = append(links, AddedLink{link.Name, after.Nodes[link.From].Name, after.Nodes[link.To].Name})
	}
	return links
}

func newLink(s *twin.Snapshot, from, to twin.NodeID, rate twin.BitsPerSecond) twin.Link {
	link := twin.Link{
		Name: freeName(s, s.Nodes[from].Name+"-"+s.Nodes[to].Name), From: from, To: to, Capacity: rate,
		Metric: 1, Queues: []twin.Queue{twin.DefaultQueue(rate)},
		Delay: twin.DelayBetween(&s.Nodes[from], &s.Nodes[to]),
	}
	if len(s.Links) == 0 {
		return link
	}
	alongside := slices.IndexFunc(s.Links, func(l twin.Link) bool { return l.From == from && l.To == to })
	if alongside < 0 {
		alongside = slices.IndexFunc(s.Links, func(l twin.Link) bool { return l.From == to && l.To == from })
	}
	if alongside >= 0 {
		link.Metric, link.Delay = s.Links[alongside].Metric, s.Links[alongside].Delay
	} else {
		link.Metric = median(s.Links, func(l *twin.Link) uint32 { return l.Metric })
		link.Delay = cmp.Or(link.Delay, median(s.Links, func(l *twin.Link) twin.Seconds { return l.Delay }))
	}
	sibling := max(0, slices.IndexFunc(s.Links, func(l twin.Link) bool { return l.From == from }))
	copyQueues(&link, &s.Links[sibling])
	return link
}

// copyQueues gives a link the queues of another, to hold as much time at its own rate.
func copyQueues(link, model *twin.Link) {
	link.Scheduler, link.RoundBytes, link.Queues = model.Scheduler, model.RoundBytes, slices.Clone(model.Queues)
	for i := range link.Queues {
		queue := &link.Queues[i]
		queue.Occupancy, queue.Loss = nil, nil
		queue.SizeBytes = twin.Bytes(math.Ceil(float64(queue.SizeBytes) * float64(link.Capacity/model.Capacity)))
	}
}

func freeName(s *twin.Snapshot, wanted string) string {
	name := wanted
	for n := 2; ; n++ {
		if _, taken := s.LinkNamed(name); !taken {
			return name
		}
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
}

func median[T cmp.Ordered](links []twin.Link, of func(*twin.Link) T) T {
	values := make([]T, len(links))
	for i := range links {
		values[i] = of(&links[i])
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
