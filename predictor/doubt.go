package predictor

import (
	"math"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// doubt says how far off a forecast may be. Each queue has a relative error, whose logarithm is linear in its features and
// its state. A flow's error is the mean of its queues', each weighted by its part in the flow's delay, or in its loss.
type doubt struct {
	// Delay and Loss are the coefficients, and then a constant.
	Delay []float32 `json:"delay"`
	Loss  []float32 `json:"loss"`
}

const (
	doubtTerms = queueFeatures + width + 1
	// coverage is the share of true values that an interval should hold.
	coverage = 0.9
	// A loss's error is relative to itself plus doubtFloor, since it may be zero.
	doubtFloor = 1e-3
	// The errors, as logarithms, lie within these. A loss is never known to better than some packets in a hundred thousand.
	leastDelayError, leastLossError, mostError = 1e-5, 0.02, 5
)

func (d *doubt) valid() bool {
	return d == nil || len(d.Delay) == doubtTerms && len(d.Loss) == doubtTerms
}

// doubter works out the errors of the forecast that an inference has just made.
type doubter struct {
	// ofQueues and ofFlows hold the errors of delay and of loss.
	ofQueues, ofFlows [][2]float64
	// lost is each flow's sum of weights for loss.
	lost []float64
}

func (f *inference) termsOf(queue int, visit func(term int, x float32)) {
	for i, x := range f.in.queue.Row(queue) {
		visit(i, x)
	}
	for i, x := range f.queueState.Row(queue) {
		visit(queueFeatures+i, x)
	}
	visit(doubtTerms-1, 1)
}

func dot(coefficients, features, state []float32) float64 {
	sum := coefficients[doubtTerms-1]
	for i, x := range features {
		sum += coefficients[i] * x
	}
	for i, x := range state {
		sum += coefficients[queueFeatures+i] * x
	}
	return float64(sum)
}

// eachPart visits each hop with its part in its flow's delay, and its weight for loss.
func (f *inference) eachPart(visit func(flow, queue int32, ofDelay, ofLoss float64)) {
	in := f.in
	in.eachHop(func(hop, path int) {
		info, queue := &in.paths[path], in.hopQueue[hop]
		sums, flow := &f.workers[0].queues[queue], &f.flows[info.flow]
		if sums.weight > 0 && flow.delay > 0 {
			visit(info.flow, queue, info.share*sums.delay/sums.weight/flow.delay, info.share*(1-sums.survival/sums.weight+doubtFloor/10))
		}
	})
}

func (w *doubter) measure(f *inference, d *doubt) {
	w.ofQueues = reuse.Resized(w.ofQueues, f.in.queue.Rows)
	for q := range w.ofQueues {
		features, state := f.in.queue.Row(q), f.queueState.Row(q)
		w.ofQueues[q] = [2]float64{math.Exp(min(dot(d.Delay, features, state), 2)), math.Exp(min(dot(d.Loss, features, state), 2))}
	}
	w.ofFlows, w.lost = reuse.Zeroed(w.ofFlows, len(f.flows)), reuse.Zeroed(w.lost, len(f.flows))
	f.eachPart(func(flow, queue int32, ofDelay, ofLoss float64) {
		w.ofFlows[flow][0] += ofDelay * w.ofQueues[queue][0]
		w.ofFlows[flow][1] += ofLoss * w.ofQueues[queue][1]
		w.lost[flow] += ofLoss
	})
	for i := range w.ofFlows {
		w.ofFlows[i] = bounded(w.ofFlows[i][0], w.ofFlows[i][1]/(w.lost[i]+1e-300))
	}
}

// bounded returns a flow's errors, given the means of its queues'.
func bounded(ofDelay, ofLoss float64) [2]float64 {
	return [2]float64{min(ofDelay+leastDelayError, mostError), min(ofLoss+leastLossError, mostError)}
}

func intervals(errors [2]float64, flow *twin.FlowForecast) twin.Intervals {
	if !flow.Delivered {
		return twin.Intervals{LossLow: flow.Loss, LossHigh: flow.Loss}
	}
	ofDelay, ofLoss := twin.Seconds(math.Exp(errors[0])), math.Exp(errors[1])
	return twin.Intervals{
		DelayLow: flow.Delay / ofDelay, DelayHigh: flow.Delay * ofDelay,
		LossLow: max(0, (flow.Loss+doubtFloor)/ofLoss-doubtFloor), LossHigh: min(1, (flow.Loss+doubtFloor)*ofLoss-doubtFloor),
	}
}
