package predictor

import (
	"math"

	"github.com/twinroute/twinroute/internal/analysis/queueing"
	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// No feature has a unit: one model serves 10 kbit/s and 400 Gbit/s. Their
// order is part of the model file's format.

// The features of a queue. Loads are after the formula's loss upstream.
const (
	queueLoad = iota
	queueLoadLog
	queueSurviving
	queueLinkLoad
	queueLoadAbove
	queueShare
	queuePressure
	queueMargin
	queueMarginInRoom
	queueMarginInBursts
	queueWeight
	queueStrict
	queueFairPressure
	queueLighterSharp
	queueLighterSoft
	queueLeastServed
	queueTurn
	queueRoundInRoom
	queueCount
	queueRoom
	queueRoomInverse
	queueInBytes
	queueSizeSpread
	queueSizeRatio
	queueGaps
	queueSteadyShare
	queueSteadyGrain
	queueBurstSize
	queueBurstRelative
	queueBurstSkew
	queueBurstKurtosis
	queueBurstSlowness
	queueBurstPeriod
	queueSameFeeder
	queueSameLinkFeeder
	queueWait
	queueFill
	queueWaitSpread
	queueLoss
	queueLossOdds
	queueOccupancyKnown
	queueOccupancy
	firstQueueFeatures
)

// The features of a queue's feeders, of its discipline and of the TCP in it.
const (
	queueSpaced = firstQueueFeatures + iota
	queueBucket
	queueCoDel
	queueAcks
	queueTCP
	queueReno
	queueTransfers
	queueHeld
	queueSwing
	queueConnections
	queueTransferFill
	queueFeatures
)

// The features of a link. The scheduler is one-hot.
const (
	linkLoad = iota
	linkMargin
	linkCarried
	linkBurstSize
	linkSizeSpread
	linkScheduler
	linkFeatures = linkScheduler + int(twin.LeastServed) + 1
)

const (
	// leastOdds is where the formula's odds of a drop stop falling, so that the network can still raise them.
	leastOdds = 1e-5
	// maxLogRatio bounds features that are the logarithm of a ratio.
	maxLogRatio = 4
)

// linkTraffic sums a link's queues.
type linkTraffic struct {
	load, carried, variance, service, sizeSCV float64
	logCapacity                               float32
}

// queueTraffic is what describing a hop needs of its queue.
type queueTraffic struct {
	// weightOfBit turns a listed path's rate into its weight in the queue's sum.
	weightOfBit, secondsPerBit float64
	survival, memory           float64
	// sending is 0 for a token bucket, whose wait is the whole delay, and else 1.
	sending float64
	// perLostBit is one over the mean size of the packet that a bit is in, for a buffer of bytes.
	perLostBit float64
	// inverseLoad is one over the link's load in bits a second.
	inverseLoad           float64
	wait, waitVariance    float64
	logSize, relativeWait float32
	row                   int32
}

func (e *encoder) sumLinks(s *twin.Snapshot) {
	e.links = reuse.Resized(e.links, len(s.Links))
	for _, l := range e.encoded {
		link, first := &e.links[l], e.formula.First(l)
		*link = linkTraffic{logCapacity: float32(math.Log(float64(s.Links[l].Capacity / s.Links[0].Capacity)))}
		var packets, squares float64
		for q := first; q < first+len(s.Links[l].Queues); q++ {
			t := &e.formula.Traffic[q]
			link.load += t.Load
			link.carried += t.Load * (1 - e.formula.Outcomes[q].Loss)
			link.variance += t.Bursts.Variance
			packets += t.Load / t.Service
			squares += t.Load * t.Service * (1 + t.SizeSCV)
		}
		link.service, link.sizeSCV = e.formula.Traffic[first].Service, e.formula.Traffic[first].SizeSCV
		if packets > 0 {
			link.service = link.load / packets
			link.sizeSCV = max(0, squares/packets/(link.service*link.service)-1)
		}
	}
}

func (e *encoder) describeQueues(s *twin.Snapshot) {
	queues := len(e.queueLink)
	e.queue.Resize(queues, queueFeatures)
	e.link.Resize(len(e.encoded), linkFeatures)
	e.queues, e.perHop = reuse.Resized(e.queues, queues), reuse.Resized(e.perHop, len(e.queueRow))
	for _, l := range e.encoded {
		link, traffic := &s.Links[l], &e.links[l]
		x := e.link.Row(int(e.linkRow[l]))
		clear(x)
		x[linkLoad] = float32(math.Log1p(traffic.load))
		x[linkMargin] = margin(traffic.load)
		x[linkCarried] = float32(traffic.carried)
		x[linkBurstSize] = float32(math.Log1p(math.Sqrt(traffic.variance)))
		x[linkSizeSpread] = float32(math.Sqrt(traffic.sizeSCV))
		x[linkScheduler+int(link.Scheduler)] = 1

		for i := range link.Queues {
			q := int32(e.formula.First(l) + i)
			e.estimateQueue(q, link, i, traffic)
			x := e.queue.Row(int(e.queueRow[q]))
			clear(x)
			e.describeService(x, q, link, i, traffic)
			e.describeArrivals(x, q, traffic)
			e.describeEstimate(x, q, link, i)
			e.describeDiscipline(x, q, link, i)
		}
	}
}

// margin spreads out the loads near 1, where everything changes.
func margin(load float64) float32 { return float32(math.Asinh(10 * (load - 1))) }

// logPackets hardly grows beyond a thousand, since one deep buffer behaves like another.
func (e *encoder) logPackets(packets float64) float32 {
	const deep, further = 1000, 0.1
	if packets <= deep || e.formula.Plain {
		return float32(math.Log(packets))
	}
	return float32(math.Log(deep) + further*math.Log(min(packets/deep, 100)))
}

func logRatio(ratio float64) float32 {
	return float32(min(max(math.Log(ratio), -maxLogRatio), maxLogRatio))
}

func (e *encoder) estimateQueue(q int32, link *twin.Link, i int, traffic *linkTraffic) {
	t, o, capacity := &e.formula.Traffic[q], &e.formula.Outcomes[q], float64(link.Capacity)
	e.queues[e.queueRow[q]] = queueEstimate{float32(o.Wait), float32(o.Loss/(1-o.Loss+1e-9) + leastOdds*min(1, traffic.load)), e.trustIn(q)}
	hop := queueTraffic{
		sending: 1, secondsPerBit: 1 / capacity, survival: 1 - o.Loss, memory: t.Memory(traffic.load, traffic.variance),
		wait: o.Wait, waitVariance: o.WaitVariance, row: e.queueRow[q],
		logSize: float32(math.Log(t.Service * capacity)), relativeWait: float32(o.Wait / (o.Wait + 2*t.Service)),
	}
	if link.BurstBytes > 0 {
		hop.sending = 0
	}
	if link.Queues[i].SizeBytes > 0 && !e.formula.Plain {
		hop.perLostBit = 1 / (t.Service * capacity * (1 + t.SizeSCV))
	}
	if listed := e.formula.Listed[q]; listed > 0 && traffic.load > 0 {
		// The listed paths stand in for the whole load, and an overload is summed as a full link.
		hop.weightOfBit = t.Load / listed / capacity / max(1, traffic.load)
		hop.inverseLoad = 1 / (traffic.load * capacity)
	}
	e.perHop[q] = hop
}

func (e *encoder) describeService(x []float32, q int32, link *twin.Link, i int, traffic *linkTraffic) {
	t, share := &e.formula.Traffic[q], e.formula.Outcomes[q].Share
	pressure := t.Load / share
	x[queueLinkLoad] = float32(math.Log1p(traffic.load))
	x[queueLoadAbove] = float32(e.formula.Outcomes[q].Above)
	x[queueShare] = float32(math.Log(share))
	x[queuePressure] = float32(min(pressure, 2))
	x[queueMargin] = margin(pressure)
	x[queueMarginInRoom] = float32(math.Tanh((pressure - 1) * t.Room / 8))
	x[queueMarginInBursts] = float32(math.Tanh((t.Load - share) / (2*math.Sqrt(traffic.variance) + 0.05)))
	x[queueCount] = float32(math.Log(float64(len(link.Queues))))
	x[queueRoom] = e.logPackets(t.Room)
	x[queueRoomInverse] = float32(8 / (t.Room + 4))
	if link.Queues[i].SizeBytes > 0 {
		x[queueInBytes] = 1
	}
	if i < link.StrictQueues() {
		x[queueStrict] = 1
	} else {
		describeWeights(x, link, i, e.formula.Traffic[int(q)-i:][:len(link.Queues)], traffic.service)
	}
}

// describeWeights sets a weighted queue beside its siblings. Those that are lighter for their weight tend to go first.
func describeWeights(x []float32, link *twin.Link, i int, traffic []queueing.Traffic, service float64) {
	share := queueing.WeightShare(link, i)
	x[queueWeight] = logRatio(share)
	x[queueFairPressure] = logRatio((traffic[i].Load + 0.01) / share)
	for j := link.StrictQueues(); j < len(link.Queues); j++ {
		if own, other := traffic[i].Load/link.Queues[i].Weight, traffic[j].Load/link.Queues[j].Weight; j != i && other > 0 {
			heavier, load := (own-other)/(own+other), min(traffic[j].Load, 1)
			x[queueLighterSharp] += float32(load * (1 + math.Tanh(40*heavier)) / 2)
			x[queueLighterSoft] += float32(load * (1 + math.Tanh(5*heavier)) / 2)
		}
	}
	if link.Scheduler == twin.LeastServed {
		x[queueLeastServed] = 1
	}
	if link.Scheduler == twin.DRR {
		turn := queueing.Turn(link, i, service)
		x[queueTurn] = float32(math.Log1p(turn / service))
		x[queueRoundInRoom] = float32(math.Log1p(turn / share * (1 - share) / (traffic[i].Service * traffic[i].Room)))
	}
}

func (e *encoder) describeArrivals(x []float32, q int32, traffic *linkTraffic) {
	t, memory := &e.formula.Traffic[q], e.perHop[q].memory
	x[queueLoad] = float32(math.Log1p(t.Load))
	x[queueLoadLog] = float32(math.Log(t.Load + 0.01))
	x[queueSurviving] = 1
	if offered := e.formula.Offered[q]; offered > 0 {
		x[queueSurviving] = float32(t.Load / offered)
	}
	x[queueSizeSpread] = float32(math.Sqrt(t.SizeSCV))
	x[queueSizeRatio] = logRatio(t.Service / traffic.service)
	x[queueGaps] = logRatio(t.GapSCV(memory) + 0.1)
	x[queueSteadyShare] = float32(t.SteadyShare)
	x[queueSteadyGrain] = float32(math.Sqrt(min(1, t.SteadyShare*t.SteadyGrain)))
	x[queueSameFeeder], x[queueSameLinkFeeder] = e.feeders.sameFeeder(q)
	describeBursts(x, t, memory)
}

func describeBursts(x []float32, t *queueing.Traffic, memory float64) {
	if t.Bursts.Variance <= 0 {
		return
	}
	deviation := math.Sqrt(t.Bursts.Variance)
	// Faint bursts have a shape and a period too, but those do not matter.
	presence := deviation / (deviation + 0.01)
	x[queueBurstSize] = float32(math.Log1p(deviation))
	x[queueBurstRelative] = float32(math.Log1p(deviation / (t.Load + 0.01)))
	x[queueBurstSkew] = float32(presence * math.Asinh(t.Bursts.Skew()))
	x[queueBurstKurtosis] = float32(presence * math.Asinh(t.Bursts.Kurtosis()-3))
	x[queueBurstSlowness] = float32(presence * t.Bursts.SlowShare(memory))
	x[queueBurstPeriod] = float32(min(math.Log1p(deviation*t.Bursts.Period()/(t.Service*t.Room)), maxLogRatio))
}

func (e *encoder) describeEstimate(x []float32, q int32, link *twin.Link, i int) {
	t, o := &e.formula.Traffic[q], &e.formula.Outcomes[q]
	x[queueWait] = e.logPackets(o.Wait/t.Service + 0.1)
	x[queueFill] = float32(min(o.Wait*o.Share/(t.Service*t.Room), 2))
	x[queueWaitSpread] = logRatio((math.Sqrt(o.WaitVariance) + 0.1*t.Service) / (o.Wait + 0.1*t.Service))
	x[queueLoss] = float32(math.Sqrt(o.Loss))
	x[queueLossOdds] = float32(math.Log(o.Loss/(1-o.Loss+1e-3) + leastOdds))
	if measured := link.Queues[i].Occupancy; measured != nil {
		// Little's law gives the backlog that the formula expects, here in seconds of sending.
		expected, slack := t.Load*(1-o.Loss)*(o.Wait+t.Service*(1+t.SizeSCV)), 0.01*t.Service
		x[queueOccupancyKnown] = 1
		x[queueOccupancy] = logRatio((measured.Bits()/float64(link.Capacity) + slack) / (expected + slack))
	}
}

// maskOccupancy hides the measured occupancy of some rows of queues.
func (in *input) maskOccupancy(firstRow int) {
	for row := firstRow; row < in.queue.Rows; row++ {
		x := in.queue.Row(row)
		x[queueOccupancyKnown], x[queueOccupancy] = 0, 0
	}
}
