package packetsim

import (
	"fmt"
	"math"

	"github.com/twinroute/twinroute/twin"
)

// Result is what a run measured. A flow that sent no packet in the window is
// not Delivered, and has a loss of zero unless it has no path.
type Result struct {
	twin.Forecast
	// Window is the simulated time in which the measured packets were sent.
	Window twin.Seconds
	// FlowCounts is in the order of the snapshot's flows.
	FlowCounts []FlowCount
	// QueueCounts is by link, then by queue.
	QueueCounts [][]QueueCount
}

// DelayMargin is how far chance may have moved MeanDelay, nine times in ten: 1.645 standard errors.
// It takes packets to be independent, so it is too small for bursty traffic and long queues.
func (r *Result) DelayMargin() twin.Seconds {
	var packets, squares float64
	for i, count := range r.FlowCounts {
		flow := &r.Flows[i]
		off := flow.Delay - r.MeanDelay
		packets += float64(count.Delivered)
		squares += float64(count.Delivered) * float64(off*off+flow.Jitter*flow.Jitter)
	}
	return twin.Seconds(1.645 * math.Sqrt(squares) / max(packets, 1))
}

// FlowCount counts one flow's measured packets.
type FlowCount struct {
	Sent, Delivered int
	SentBytes       twin.Bytes
}

// QueueCount counts the measured packets that reached one queue.
type QueueCount struct {
	Sent, Dropped           int
	SentBytes, DroppedBytes twin.Bytes
	// Occupancy is the backlog's mean over time, with the packet being sent.
	Occupancy twin.Bytes
}

type flowTally struct {
	sent                    int
	sentBits, deliveredBits float64
	delay                   moments
}

type queueTally struct {
	dropped                           int
	sentBits, droppedBits, bitSeconds float64
	delay                             moments
}

// moments sums values about the first one, so that nanoseconds of jitter
// survive beside milliseconds of propagation.
type moments struct {
	count                   int
	origin, sum, sumSquares float64
}

func (m *moments) add(x float64) {
	if m.count == 0 {
		m.origin = x
	}
	x -= m.origin
	m.count++
	m.sum += x
	m.sumSquares += x * x
}

func (m *moments) meanAndDeviation() (mean, deviation twin.Seconds) {
	if m.count == 0 {
		return 0, 0
	}
	n := float64(m.count)
	return twin.Seconds(m.origin + m.sum/n), twin.Seconds(math.Sqrt(max(0, m.sumSquares/n-m.sum*m.sum/(n*n))))
}

func (e *engine) result() *Result {
	r := &Result{Window: twin.Seconds(e.window)}
	r.Reset(e.snapshot, &e.loads)
	e.reportFlows(r)
	r.CountOffTarget(e.snapshot)
	e.reportQueues(r)
	e.warn(r)
	return r
}

func (e *engine) reportFlows(r *Result) {
	var sent, delivered int
	for i := range e.flows {
		tally, flow := &e.flows[i].tally, &r.Flows[i]
		r.FlowCounts = append(r.FlowCounts, FlowCount{tally.sent, tally.delay.count, twin.Bytes(tally.sentBits / 8)})
		flow.Delivered = tally.delay.count > 0
		flow.Delay, flow.Jitter = tally.delay.meanAndDeviation()
		if tally.sent > 0 {
			flow.Throughput = twin.BitsPerSecond(tally.deliveredBits / e.window)
			flow.Loss = 1 - float64(tally.delay.count)/float64(tally.sent)
		} else if e.flows[i].start == lostPlace {
			flow.Loss = 1
		}
		sent += tally.sent
		delivered += tally.delay.count
		r.MeanDelay += flow.Delay * twin.Seconds(tally.delay.count)
	}
	if delivered > 0 {
		r.MeanDelay /= twin.Seconds(delivered)
	}
	if sent > 0 {
		r.Loss = 1 - float64(delivered)/float64(sent)
	}
}

func (e *engine) reportQueues(r *Result) {
	r.QueueCounts = make([][]QueueCount, len(e.ports))
	for l := range e.ports {
		for i := range e.ports[l].queues {
			tally, queue := &e.ports[l].queues[i].tally, &r.Links[l].Queues[i]
			count := QueueCount{
				Sent: tally.delay.count, Dropped: tally.dropped,
				SentBytes: twin.Bytes(tally.sentBits / 8), DroppedBytes: twin.Bytes(tally.droppedBits / 8),
			}
			if e.window > 0 {
				count.Occupancy = twin.Bytes(tally.bitSeconds / 8 / e.window)
			}
			queue.Delay, queue.Jitter = tally.delay.meanAndDeviation()
			if tally.dropped > 0 {
				queue.Loss = float64(count.Dropped) / float64(count.Dropped+count.Sent)
			}
			r.QueueCounts[l] = append(r.QueueCounts[l], count)
		}
	}
}

// warn says when the run was too short for its figures.
func (e *engine) warn(r *Result) {
	const enoughPeriods = 20
	silent, longest := 0, twin.Seconds(0)
	for i := range e.snapshot.Flows {
		flow := &e.snapshot.Flows[i]
		if flow.Rate > 0 {
			longest = max(longest, burstPeriod(flow))
			if r.FlowCounts[i].Sent == 0 {
				silent++
			}
		}
	}
	if e.unsettled > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf(
			"in the %v simulated, the connections of %d of the flows did not settle; simulate more packets", r.Window, e.unsettled))
	}
	if silent > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%d of the flows sent no packet in the %v simulated, so they have no figures; simulate more packets", silent, r.Window))
	}
	for l := range e.snapshot.Links {
		if link := &e.snapshot.Links[l]; e.stillFilling(twin.LinkID(l), r.QueueCounts[l]) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the buffers of overloaded link %q were still filling after the warm-up, so its delay and loss read low; simulate more packets", link.Name))
			break
		}
	}
	if r.Window < enoughPeriods*longest {
		r.Warnings = append(r.Warnings, fmt.Sprintf("only %v was simulated, fewer than %d burst periods of %v, so bursts are poorly sampled; simulate more packets", r.Window, enoughPeriods, longest))
	}
}

// countUnsettled counts the long-lived flows that have neither reached their full rate nor had each window cut a few times.
func (e *engine) countUnsettled() (count int) {
	const cuts, nearlyAll = 2, 0.9
	for i := range e.flows {
		tcp, wanted := e.flows[i].tcp, float64(e.snapshot.Flows[i].Rate)*e.window
		if tcp != nil && tcp.gap > 0 && tcp.reductions < cuts*tcp.most && e.flows[i].tally.sentBits < nearlyAll*wanted {
			count++
		}
	}
	return count
}

// stillFilling says that a link dropped clearly less than it was sent beyond its capacity, and would have taken long to fill.
func (e *engine) stillFilling(l twin.LinkID, counts []QueueCount) bool {
	const clearly = 1.02
	var accepted twin.Bytes
	for _, count := range counts {
		accepted += count.SentBytes
	}
	return accepted.Bits() > clearly*float64(e.snapshot.Links[l].Capacity)*e.window && e.fillTime(l, counts) > 2*warmUpShare*e.window
}

// fillTime is how long a link takes to fill its largest buffer with what it was
// sent beyond its capacity. It is zero for a link that is not clearly overloaded.
func (e *engine) fillTime(l twin.LinkID, counts []QueueCount) float64 {
	const clearly = 1.02
	var offered, room twin.Bytes
	for i, count := range counts {
		queue := e.snapshot.Links[l].Queues[i]
		offered += count.SentBytes + count.DroppedBytes
		room = max(room, queue.SizeBytes, twin.Bytes(queue.SizePackets)*count.SentBytes/twin.Bytes(max(count.Sent, 1)))
	}
	capacity := float64(e.snapshot.Links[l].Capacity)
	if rate := offered.Bits() / e.window; rate > clearly*capacity {
		return room.Bits() / (rate - capacity)
	}
	return 0
}
