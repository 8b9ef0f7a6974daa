package queueing

import (
	"math"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// Network estimates every queue of a snapshot, with each queue's arrivals
// thinned by the loss upstream. A link's queues have numbers in a row, from First.
type Network struct {
	// Links lists, in order, the links with numbers of their own. Idle links that are alike share those of one of them.
	Links []twin.LinkID
	// EveryLink, if the caller sets it, gives every link numbers of its own.
	EveryLink bool
	// Traffic and Outcomes have one entry for each queue.
	Traffic  []Traffic
	Outcomes []Outcome
	// Offered is each queue's load before thinning.
	Offered []float64
	// Listed is the part of each queue's thinned load that the listed paths carry.
	Listed []float64
	// Flows has the moments of each flow.
	Flows []FlowMoments
	// Holds, if the caller sets it, says what TCP does to each queue of every link, in order.
	Holds []Hold
	// Whole, if the caller sets it, is the forwarding of all the traffic of which the paths are a sample.
	// The loss upstream then depends far less on which paths were drawn.
	Whole *twin.Forwarding
	// Plain is LinkSolver's.
	Plain bool

	classes    int
	busy       []bool
	holds      []Hold
	first      []int32
	queueOf    []int32
	offered    []Traffic
	sums       []arrivalSums
	listedBits []float64
	// bias is the share of a queue's whole load that survives upstream, over that of its listed paths.
	bias     []float64
	through  []float64
	arriving twin.Loads
	solver   LinkSolver
	crossed  []int32
	// typical stands in for the sums of a queue that no listed path crosses.
	typical arrivalSums
}

// FlowMoments is what the formulas need to know of a flow.
type FlowMoments struct {
	// SizeSCV and SizeThird are the second and third central moments of packet size, over powers of its mean.
	SizeSCV, SizeThird float64
	Bursts             Bursts
	// Pacing is 1 for a flow whose gaps are constant while it sends, else 0.
	Pacing float64
}

// arrivalSums adds up the listed paths through one queue, in bits and seconds.
type arrivalSums struct {
	bits, packets, squaredSizes, steadyBits, steadySquares float64
	bursts                                                 Bursts
	// flowShare is the share of the flow being added that crosses the queue.
	flowShare float64
}

// First returns the number of a link's first queue.
func (n *Network) First(link twin.LinkID) int { return int(n.first[link]) }

// Queue returns the number of the queue that carries a class on a link.
func (n *Network) Queue(link twin.LinkID, class twin.ClassID) int32 {
	return n.queueOf[int(link)*n.classes+int(class)]
}

// Solve estimates the network. The loads are taken as exact; the paths, which
// may be only a sample, say what kind of traffic makes them up and where it has been.
// A path whose share is above 1 stands for so many flows like its own.
func (n *Network) Solve(s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet) {
	n.solver.Plain = n.Plain
	n.numberQueues(s, loads, paths)
	n.measureFlows(s)
	n.sumPaths(s, paths)
	n.describeOffered(s, loads)
	copy(n.Traffic, n.offered)
	for _, l := range n.Links {
		n.solveLink(s, l)
	}
	n.settleLoss(s, paths)
}

func (n *Network) solveLink(s *twin.Snapshot, l twin.LinkID) {
	first, end := n.queuesOf(s, l)
	n.solver.Solve(&s.Links[l], n.Traffic[first:end], n.Outcomes[first:end])
	for q := first; q < end; q++ {
		if n.Holds != nil {
			n.holds[q].apply(&n.Outcomes[q])
		}
		// TCP fills the buffer behind the bucket, and that is what its hold measures.
		if link := &s.Links[l]; link.BurstBytes > 0 {
			takeOffBurst(&n.Outcomes[q], &n.Traffic[q], (1-n.HoldOf(q).Full+1e-9)*link.BurstBytes.Bits()/float64(link.Capacity))
		}
	}
}

// HoldOf returns what TCP does to a queue, which is nothing if there is none.
func (n *Network) HoldOf(queue int) Hold {
	if n.Holds == nil {
		return Hold{}
	}
	return n.holds[queue]
}

func (n *Network) measureFlows(s *twin.Snapshot) {
	n.Flows = reuse.Zeroed(n.Flows, len(s.Flows))
	for i := range s.Flows {
		n.Flows[i] = momentsOf(&s.Flows[i])
	}
}

// SizeSCV is the squared coefficient of variation of a flow's packet size.
func SizeSCV(flow *twin.Flow) float64 {
	if flow.Sizes == twin.Exponential {
		return 1
	}
	return momentsOf(flow).SizeSCV
}

func momentsOf(flow *twin.Flow) FlowMoments {
	moments := FlowMoments{Bursts: BurstsOf(flow)}
	if flow.Arrivals == twin.CBR || flow.Arrivals == twin.OnOff {
		moments.Pacing = 1
	}
	var few [3]twin.SizeShare
	sizes := flow.SizeList
	switch flow.Sizes {
	case twin.Exponential:
		moments.SizeSCV, moments.SizeThird = 1, 2
		return moments
	case twin.Listed:
	default:
		sizes = flow.AppendSizes(few[:0])
	}
	for _, size := range sizes {
		off := float64(size.Bytes/flow.PacketBytes) - 1
		moments.SizeSCV += size.Share * off * off
		moments.SizeThird += size.Share * off * off * off
	}
	return moments
}

// sumPaths adds each flow to the queues that it crosses. Paths of one flow that
// share a queue burst together, so their shares are joined first.
func (n *Network) sumPaths(s *twin.Snapshot, paths *twin.PathSet) {
	for p := 0; p < paths.Len(); {
		i, _ := paths.At(p)
		flow := &s.Flows[i]
		n.crossed = n.crossed[:0]
		copies := 1.0
		for ; p < paths.Len(); p++ {
			owner, path := paths.At(p)
			if owner != i {
				break
			}
			copies = max(path.Share, 1)
			for _, link := range path.Links {
				q := n.Queue(link, flow.Class)
				if n.sums[q].flowShare == 0 {
					n.crossed = append(n.crossed, q)
				}
				n.sums[q].flowShare += min(path.Share, 1)
			}
		}
		for _, q := range n.crossed {
			n.sums[q].addFlow(flow, &n.Flows[i], copies)
		}
	}
}

func (a *arrivalSums) addFlow(flow *twin.Flow, moments *FlowMoments, copies float64) {
	bits, size := float64(flow.Rate)*a.flowShare, flow.PacketBytes.Bits()
	a.bits += copies * bits
	a.packets += copies * bits / size
	a.squaredSizes += copies * bits * size * (1 + moments.SizeSCV)
	if flow.Arrivals != twin.Poisson {
		// A random split makes a paced flow more like Poisson.
		steady := copies * bits * min(a.flowShare, 1) * moments.Pacing
		a.steadyBits += steady
		a.steadySquares += steady * bits * (1 + moments.Bursts.Variance)
		a.bursts.add(moments.Bursts.scaled(bits), copies)
	}
	a.flowShare = 0
}

func (n *Network) describeOffered(s *twin.Snapshot, loads *twin.Loads) {
	n.typical = arrivalSums{}
	for i := range n.sums {
		n.typical.bits += n.sums[i].bits
		n.typical.packets += n.sums[i].packets
		n.typical.squaredSizes += n.sums[i].squaredSizes
		n.typical.steadyBits += n.sums[i].steadyBits
		n.typical.steadySquares += n.sums[i].steadySquares
		n.typical.bursts.add(n.sums[i].bursts, 1)
	}
	if n.typical.packets == 0 {
		size := twin.DefaultPacketBytes.Bits()
		n.typical = arrivalSums{bits: size, packets: 1, squaredSizes: 2 * size * size}
	}
	for _, l := range n.Links {
		link := &s.Links[l]
		capacity := float64(link.Capacity)
		for class, rate := range loads.Classes(l) {
			n.Offered[n.Queue(l, twin.ClassID(class))] += float64(rate) / capacity
		}
		for i := range link.Queues {
			q := n.First(l) + i
			n.Listed[q] = n.sums[q].bits / capacity
			n.offered[q] = n.kindOf(q).traffic(link, i, n.Offered[q])
		}
	}
}

func (n *Network) kindOf(q int) *arrivalSums {
	if n.sums[q].packets == 0 {
		return &n.typical
	}
	return &n.sums[q]
}

// TrafficAt returns what would arrive at a link's queue if it were offered
// another load of the same kind of flows, with the same loss upstream.
func (n *Network) TrafficAt(s *twin.Snapshot, link twin.LinkID, queue int, load float64) Traffic {
	q, l := n.First(link)+queue, &s.Links[link]
	t := n.kindOf(q).traffic(l, queue, load)
	if n.Offered[q] > 0 {
		t.thin(n.Traffic[q].Load / n.Offered[q])
	}
	return t
}

func (t *Traffic) thin(surviving float64) {
	t.Load *= surviving
	t.SteadyGrain *= surviving
	t.Bursts = t.Bursts.scaled(surviving)
}

func (a *arrivalSums) traffic(link *twin.Link, i int, load float64) Traffic {
	queue, capacity := &link.Queues[i], float64(link.Capacity)
	size := a.bits / a.packets
	t := Traffic{Load: load, Service: size / capacity, SizeSCV: max(0, a.squaredSizes/a.packets/(size*size)-1), Room: float64(queue.SizePackets)}
	if a.steadyBits > 0 {
		t.SteadyShare, t.SteadyGrain = a.steadyBits/a.bits, a.steadySquares/a.steadyBits/capacity
	}
	// The flows that are not listed are taken to be like those that are.
	t.Bursts.add(a.bursts.scaled(1/capacity), load*capacity/a.bits)
	if queue.SizeBytes > 0 {
		// Packets of one size leave the remainder unused; mixed ones, about half a packet.
		room := queue.SizeBytes.Bits() / size
		mixed := min(1, 4*math.Sqrt(max(0, t.SizeSCV-1e-6)))
		t.Room = max(1, mixed*(room-0.5)+(1-mixed)*math.Floor(room+1e-6))
	}
	t.Room = codelRoom(queue, &t) + link.BurstBytes.Bits()/size
	return t
}
