package queueing

import (
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// numberQueues sizes the network by its traffic. In a constellation, most links are down or idle, and of a few kinds.
func (n *Network) numberQueues(s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet) {
	n.findBusy(s, loads, paths)
	n.classes, n.Links, n.holds = len(s.Classes), n.Links[:0], n.holds[:0]
	n.first, n.queueOf = reuse.Resized(n.first, len(s.Links)), reuse.Resized(n.queueOf, len(s.Links)*n.classes)
	var idle idleKinds
	queues, passed := 0, 0
	for l := range twin.LinkID(len(s.Links)) {
		link, like := &s.Links[l], l
		if !n.busy[l] {
			like = idle.like(s, l)
		}
		if like == l {
			n.Links, n.first[l] = append(n.Links, l), int32(queues)
			queues += len(link.Queues)
		}
		if like == l && n.Holds != nil {
			n.holds = append(n.holds, n.Holds[passed:][:len(link.Queues)]...)
		}
		passed += len(link.Queues)
		n.first[l] = n.first[like]
		for class := range n.classes {
			n.queueOf[int(l)*n.classes+class] = n.first[l] + int32(link.QueueOf(twin.ClassID(class)))
		}
	}
	n.Traffic, n.offered = reuse.Zeroed(n.Traffic, queues), reuse.Zeroed(n.offered, queues)
	n.Offered, n.Listed = reuse.Zeroed(n.Offered, queues), reuse.Zeroed(n.Listed, queues)
	n.Outcomes, n.listedBits, n.sums = reuse.Zeroed(n.Outcomes, queues), reuse.Zeroed(n.listedBits, queues), reuse.Zeroed(n.sums, queues)
}

func (n *Network) findBusy(s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet) {
	n.busy = reuse.Resized(n.busy, len(s.Links))
	for l := range n.busy {
		n.busy[l] = n.EveryLink || loads.Link(twin.LinkID(l)) != 0
	}
	for p := range paths.Len() {
		_, path := paths.At(p)
		for _, l := range path.Links {
			n.busy[l] = true
		}
	}
}

func (n *Network) queuesOf(s *twin.Snapshot, l twin.LinkID) (first, end int) {
	return n.First(l), n.First(l) + len(s.Links[l].Queues)
}

// idleKinds remembers the latest few idle links that were unlike those before them.
type idleKinds struct {
	links [8]twin.LinkID
	found int
}

// like returns an earlier idle link that fares as l does, or else l.
func (k *idleKinds) like(s *twin.Snapshot, l twin.LinkID) twin.LinkID {
	for _, other := range k.links[:min(k.found, len(k.links))] {
		if serveAlike(&s.Links[l], &s.Links[other]) {
			return other
		}
	}
	k.links[k.found%len(k.links)] = l
	k.found++
	return l
}

func serveAlike(a, b *twin.Link) bool {
	return a.Capacity == b.Capacity && a.Scheduler == b.Scheduler && a.BurstBytes == b.BurstBytes && a.RoundBytes == b.RoundBytes &&
		slices.EqualFunc(a.Queues, b.Queues, func(p, q twin.Queue) bool {
			return p.SizePackets == q.SizePackets && p.SizeBytes == q.SizeBytes && p.Weight == q.Weight &&
				p.Strict == q.Strict && p.CoDelTarget == q.CoDelTarget
		})
}
