package predictor

import (
	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/internal/ml/simd"
)

// worker scans its share of the blocks of paths, on one core.
type worker struct {
	inference *inference
	index     int
	// task is made once, since a go statement with arguments allocates.
	task func()

	// messages and queues are this worker's sums for each queue. Where there is TCP, queues goes on with those of the other traffic.
	messages nn.Matrix
	queues   []queueSums

	first, second nn.Matrix
	factors       [heads]nn.Matrix
	rates         nn.Matrix
	cell          nn.Cell
	identity      identity
}

// queueSums adds up the hops through a queue, by their weights.
type queueSums struct {
	weight float64
	outcome
	// send, formulaVariance and odds are what the hops' own estimates had.
	send, formulaVariance, odds float64
}

func (q *queueSums) add(other queueSums) {
	q.weight += other.weight
	q.delay += other.delay
	q.variance += other.variance
	q.survival += other.survival
	q.send += other.send
	q.formulaVariance += other.formulaVariance
	q.odds += other.odds
}

func (q *queueSums) addHop(in *input, row int, hop *outcome) {
	weight, estimate := float64(in.hopWeight[row]), &in.hops[row]
	deviation := float64(in.queues[in.hopQueue[row]].wait+estimate.send) * float64(estimate.spread)
	q.weight += weight
	q.delay += weight * hop.delay
	q.variance += weight * hop.variance
	q.survival += weight * hop.survival
	q.send += weight * float64(estimate.send)
	q.formulaVariance += weight * deviation * deviation
	q.odds += weight * float64(estimate.odds)
}

func (w *worker) scanBlocks() {
	f := w.inference
	if f.round == rounds-1 {
		w.queues = reuse.Zeroed(w.queues, f.in.queue.Rows+f.in.firstOpenSums())
	} else {
		w.messages.Resize(f.in.queue.Rows, width)
		clear(w.messages.Data)
	}
	for b := w.index; b < len(f.in.blocks); b += f.busy {
		w.scanBlock(f.in.blocks[b])
	}
}

func (w *worker) scanBlock(b block) {
	f, in := w.inference, w.inference.in
	steps := in.stepsOf(b)
	count := steps[0].Count
	switch f.round {
	case 0:
		state := f.pathState.Slice(b.firstPath, count)
		f.embed(&state, &w.first, layers.embedPath, in.path.Slice(b.firstPath, count))
	case rounds - 1:
		for p := b.firstPath; p < b.firstPath+count; p++ {
			f.paths[p] = in.startOf(p)
		}
	}
	for _, step := range steps {
		if f.params == nil {
			w.leaveFormula(step.Count)
			w.extendPaths(b.firstPath, step)
			continue
		}
		state, queues := f.pathState.Slice(b.firstPath, step.Count), in.hopQueue[step.First:][:step.Count]
		features := in.hop.Slice(step.First, step.Count)
		w.cell.Attend(state, f.layer(layers.pathCell), &f.attention, queues, features)
		if f.round < rounds-1 {
			toQueues := w.identity.scatter(queues, in.hopWeight[step.First:][:step.Count], in.queue.Rows)
			toQueues.Add(w.messages, state)
			continue
		}
		w.readOut(state, features, queues)
		w.extendPaths(b.firstPath, step)
		if in.elastic {
			w.apply(&w.rates, &layers.rate, f.rateTerms, state, features, queues)
			for i, readout := range w.rates.Data[:step.Count] {
				in.correctRate(&f.paths[b.firstPath+i], b.firstPath+i, readout)
			}
		}
	}
}

func (w *worker) readOut(state, features nn.Matrix, queues []int32) {
	for h := range layers.readouts {
		w.apply(&w.factors[h], &layers.readouts[h], w.inference.queueTerms[h], state, features, queues)
		toFactors(w.factors[h].Data, h)
	}
}

func (w *worker) apply(out *nn.Matrix, readout *readout, queueTerms, state, features nn.Matrix, queues []int32) {
	f, ofQueue := w.inference, w.identity.gather(queues)
	nn.Linear(&w.first, f.layer(readout.firstOfHop), state, features)
	ofQueue.Add(w.first, queueTerms)
	simd.Squareplus(w.first.Data)
	nn.Hidden(&w.second, f.layer(readout.second), w.first)
	nn.Linear(out, f.layer(readout.last), w.second)
}

func (w *worker) leaveFormula(count int) {
	w.identity.grow(count)
	for h := range w.factors {
		w.factors[h].Resize(count, 1)
		copy(w.factors[h].Data, w.identity.ones)
	}
}

// firstOpenSums is where a worker's sums for the traffic that does not back off begin.
func (in *input) firstOpenSums() int {
	if in.elastic {
		return in.queue.Rows
	}
	return 0
}

func (w *worker) extendPaths(firstPath int, step nn.Step) {
	in, paths := w.inference.in, w.inference.paths[firstPath:]
	wait, jitter, odds := w.factors[waitHead].Data, w.factors[jitterHead].Data, w.factors[lossHead].Data
	for i := range step.Count {
		row := step.First + i
		hop, queue := in.hopOutcome(row, wait[i], jitter[i], odds[i]), int(in.hopQueue[row])
		paths[i].extend(hop)
		w.queues[queue].addHop(in, row, &hop)
		if in.elastic && !in.paths[firstPath+i].elastic {
			w.queues[in.firstOpenSums()+queue].addHop(in, row, &hop)
		}
	}
}
