package predictor

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/twin"
)

// The features of a path. A Poisson flow's own rate is in none of them, nor in
// a hop's: it only weighs the path's messages, so cutting it in two changes nothing.
const (
	pathSizeSpread = iota
	pathSizeSkew
	pathBurstSize
	pathBurstPackets
	pathArrivals
	firstPathFeatures = pathArrivals + int(twin.Modulated) + 1
)

// The features of a path that TCP takes.
const (
	pathLongLived = firstPathFeatures + iota
	pathTransfers
	pathReno
	pathConnections
	pathWindow
	pathTransferPackets
	pathLoss
	pathOfMost
	pathQueueing
	pathRoundTrip
	pathFeatures
)

// The features of a hop.
const (
	hopFirst = iota
	hopSurviving
	hopFeederOfLink
	hopSpacedOfLink
	hopSpacedOfQueue
	hopSlowdown
	hopUpstreamLoad
	hopUpstreamWait
	hopSizeRatio
	hopOwnSteadyShare
	hopOwnBurst
	hopOwnSlowBurst
	hopFeatures
)

func (e *encoder) describePaths(s *twin.Snapshot, paths *twin.PathSet) {
	hops := paths.Hops()
	e.path.Resize(paths.Len(), pathFeatures)
	e.hop.Resize(hops, hopFeatures)
	e.paths, e.hops = reuse.Resized(e.paths, paths.Len()), reuse.Resized(e.hops, hops)
	e.hopQueue, e.hopWeight = reuse.Resized(e.hopQueue, hops), reuse.Resized(e.hopWeight, hops)
	for _, b := range e.blocks {
		steps := e.stepsOf(b)
		for i := range steps[0].Count {
			row := b.firstPath + i
			flow, path := paths.At(int(e.pathOrder[row]))
			e.describePath(e.path.Row(row), &s.Flows[flow], flow, min(path.Share, 1))
			info := &e.paths[row]
			rate := float64(s.Flows[flow].Rate) * path.Share
			*info = pathInfo{flow: int32(flow), share: path.Share, rate: rate, most: rate}
			e.describeHops(s, info, paths, int(e.pathOrder[row]), steps, i)
			if e.elastic && s.Flows[flow].IsTCP() && rate > 0 {
				sender := &e.tcp.Senders[e.pathOrder[row]]
				describeSender(e.path.Row(row), &s.Flows[flow], sender)
				info.elastic, info.rate, info.most = true, sender.Arriving, sender.Most*(1-sender.Loss)
			}
		}
	}
}

func (e *encoder) describePath(x []float32, flow *twin.Flow, index int, share float64) {
	moments := &e.formula.Flows[index]
	clear(x)
	x[pathSizeSpread] = float32(math.Sqrt(moments.SizeSCV))
	x[pathSizeSkew] = float32(moments.SizeThird / (moments.SizeSCV + 0.05))
	x[pathArrivals+int(flow.Arrivals)] = 1
	if bursts := moments.Bursts; bursts.Variance > 0 {
		x[pathBurstSize] = float32(math.Log1p(bursts.Variance))
		x[pathBurstPackets] = float32(math.Log1p(bursts.Period() * flow.PacketRate() * share))
	}
}

// describeHops fills in the hops of the path at some place in a block.
func (e *encoder) describeHops(s *twin.Snapshot, info *pathInfo, paths *twin.PathSet, index int, steps []nn.Step, place int) {
	_, path := paths.At(index)
	flow, moments := &s.Flows[info.flow], &e.formula.Flows[info.flow]
	// A share above 1 stands for several flows, each with bursts of its own.
	share, copies := min(path.Share, 1), max(path.Share, 1)
	size, offered, period := flow.PacketBytes.Bits(), float64(flow.Rate)*share, moments.Bursts.Period()
	logSize := float32(math.Log(size))
	var upstream *linkTraffic
	var upstreamWait float32
	var slot int32
	surviving, sendSoFar := 1.0, 0.0
	packetOdds, bitOdds := 1e-30, 1e-30
	for depth, l := range path.Links {
		row, q := steps[depth].First+place, e.formula.Queue(l, flow.Class)
		queue, link, feeder := &e.perHop[q], &e.links[l], &e.feeders.cells[e.feeders.first[q]+slot]
		bits, send := offered*surviving, size*queue.secondsPerBit*queue.sending

		x := (*[hopFeatures]float32)(e.hop.Data[row*hopFeatures:])
		*x = [hopFeatures]float32{
			hopFirst: 1, hopSurviving: float32(surviving), hopSizeRatio: logSize - queue.logSize,
			hopSpacedOfLink: 2 * feeder.ofLink * feeder.spaced, hopSpacedOfQueue: 2 * feeder.ofQueue * feeder.spaced,
		}
		if upstream != nil {
			x[hopFirst], x[hopFeederOfLink] = 0, 2*feeder.ofLink
			x[hopSlowdown] = softClip(upstream.logCapacity - link.logCapacity)
			x[hopUpstreamLoad], x[hopUpstreamWait] = float32(2*upstream.carried), 2*upstreamWait
		}
		// The paths of a flow burst together, so a packet meets those of the others wherever they share a link.
		ownShare, ownBits := share, bits
		if flow.Arrivals != twin.Poisson && share < 1 && !e.formula.Plain {
			ownShare = shareOfFlowOn(paths, index, l)
			ownBits = float64(flow.Rate) * ownShare * surviving
		}
		if moments.Pacing > 0 {
			x[hopOwnSteadyShare] = float32(2 * math.Sqrt(min(1, ownBits*queue.inverseLoad)) * ownShare)
		}
		if period > 0 {
			// A bursty flow's packets mostly arrive during its own bursts.
			extra := ownBits * queue.secondsPerBit * moments.Bursts.Variance
			x[hopOwnBurst] = float32(3 * extra / (extra + 0.2))
			x[hopOwnSlowBurst] = x[hopOwnBurst] * float32(period/(period+queue.memory))
		}

		// A large packet is large on every link, so transmission times vary together.
		variance := queue.waitVariance + moments.SizeSCV*send*(send+2*sendSoFar)
		// A buffer of bytes has room for a small packet more often than for a large one.
		ofPackets, ofBits := 1.0, 1.0
		if queue.perLostBit > 0 {
			ofPackets = size * queue.perLostBit
			ofBits = ofPackets * (1 + moments.SizeSCV)
		}
		packetOdds += ofPackets * (1 - queue.survival)
		bitOdds += ofBits * (1 - queue.survival)
		e.hops[row] = hopEstimate{float32(send), float32(math.Sqrt(variance) / (queue.wait + send)), float32(ofPackets)}
		e.hopQueue[row], e.hopWeight[row] = queue.row, float32(copies*bits*queue.weightOfBit)

		info.propagation += float64(s.Links[l].FixedDelay())
		sendSoFar += send
		surviving *= queue.survival
		upstream, upstreamWait, slot = link, queue.relativeWait, e.feeders.slot[l]
	}
	info.bitsLost = bitOdds / packetOdds
}

// shareOfFlowOn is how much of a path's flow crosses a link, by all of its paths. Those are listed in a row.
func shareOfFlowOn(paths *twin.PathSet, index int, l twin.LinkID) (share float64) {
	flow, _ := paths.At(index)
	for ; index > 0; index-- {
		if owner, _ := paths.At(index - 1); owner != flow {
			break
		}
	}
	for ; index < paths.Len(); index++ {
		owner, path := paths.At(index)
		if owner != flow {
			break
		}
		if slices.Contains(path.Links, l) {
			share += path.Share
		}
	}
	return min(share, 1)
}

// softClip is near x for small values and stays within ±3.
func softClip(x float32) float32 { return 3 * x / float32(math.Sqrt(float64(9+x*x))) }
