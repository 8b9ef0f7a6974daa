package predictor

import (
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/queueing"
	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/twin"
)

// encoder turns a snapshot into the model's input, reusing its memory.
type encoder struct {
	input
	// If formula is Plain, so is the rest: there is no allowance for spacing, and no loss by size.
	formula queueing.Network
	tcp     queueing.TCP
	// spaced is by queue: see allowForSpacing.
	spaced []float64

	// onlyCrossed leaves out the links that no listed path crosses. They have the formula's figures either way,
	// and then have no part in the pooled states.
	onlyCrossed bool
	encoded     []twin.LinkID
	crossed     []bool

	// linkOrder and pathOrder list links and paths by row. linkRow and queueRow
	// go the other way, the latter from the formula's numbering, with -1 for a queue that is left out.
	linkOrder, pathOrder []int32
	linkRow, queueRow    []int32
	counts               []int
	arriving             []float64

	links   []linkTraffic
	perHop  []queueTraffic
	feeders feeders
}

// settleTCP returns a snapshot, with all its paths and its loads, as it is once its TCP flows have found their rates.
func (e *encoder) settleTCP(s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet) (*twin.Snapshot, *twin.Loads, *twin.PathSet) {
	e.formula.Holds = nil
	if !queueing.HasTCP(s) {
		return s, loads, paths
	}
	e.tcp.Solve(s, paths)
	e.formula.Holds = e.tcp.Holds
	return &e.tcp.Network, &e.tcp.Loads, &e.tcp.Paths
}

// encode lays out a snapshot whose formula has been solved. Features are left unscaled.
func (e *encoder) encode(s *twin.Snapshot, paths *twin.PathSet) {
	e.reset()
	e.elastic = e.formula.Holds != nil
	e.flows = len(s.Flows)
	e.chooseLinks(s, paths)
	e.layOutQueues(s)
	e.layOutPaths(paths)
	e.sumLinks(s)
	e.feeders.measure(s, e.encoded, paths, &e.formula)
	e.spaced = reuse.Zeroed(e.spaced, len(e.queueRow))
	if !e.formula.Plain {
		e.allowForSpacing(s)
	}
	e.describeQueues(s)
	e.describePaths(s, paths)
	e.pool(s)
}

func (e *encoder) chooseLinks(s *twin.Snapshot, paths *twin.PathSet) {
	e.encoded = append(e.encoded[:0], e.formula.Links...)
	if !e.onlyCrossed || paths.Hops() == 0 {
		return
	}
	e.crossed = reuse.Zeroed(e.crossed, len(s.Links))
	for p := range paths.Len() {
		_, path := paths.At(p)
		for _, l := range path.Links {
			e.crossed[l] = true
		}
	}
	e.encoded = slices.DeleteFunc(e.encoded, func(l twin.LinkID) bool { return !e.crossed[l] })
}

// longestFirst returns the numbers below n in order of falling length, by counting.
func (e *encoder) longestFirst(order []int32, n int, length func(i int) int) []int32 {
	longest := 0
	for i := range n {
		longest = max(longest, length(i))
	}
	e.counts = reuse.Zeroed(e.counts, longest+2)
	for i := range n {
		e.counts[longest-length(i)+1]++
	}
	for k := 1; k < len(e.counts); k++ {
		e.counts[k] += e.counts[k-1]
	}
	order = reuse.Resized(order, n)
	for i := range n {
		place := &e.counts[longest-length(i)]
		order[*place] = int32(i)
		*place++
	}
	return order
}

// appendScan appends the steps over some sequences, longest first, and returns the row after the last.
func appendScan(steps []nn.Step, order []int32, firstInitial, row int, length func(i int) int) ([]nn.Step, int) {
	step := nn.Step{First: row, Count: len(order), Previous: firstInitial, Opening: true}
	for depth := 0; ; depth++ {
		for step.Count > 0 && length(int(order[step.Count-1])) <= depth {
			step.Count--
		}
		if step.Count == 0 {
			return steps, step.First
		}
		steps = append(steps, step)
		step = nn.Step{First: step.First + step.Count, Count: step.Count, Previous: step.First}
	}
}

func (e *encoder) layOutQueues(s *twin.Snapshot) {
	links := e.encoded
	length := func(i int) int { return len(s.Links[links[i]].Queues) }
	e.linkOrder = e.longestFirst(e.linkOrder, len(links), length)
	var queues int
	e.queueSteps, queues = appendScan(e.queueSteps, e.linkOrder, 0, 0, length)
	e.linkRow, e.queueLink = reuse.Resized(e.linkRow, len(s.Links)), reuse.Resized(e.queueLink, queues)
	e.queueRow = reuse.Resized(e.queueRow, len(e.formula.Traffic))
	for q := range e.queueRow {
		e.queueRow[q] = -1
	}
	e.lastQueue.Reset(len(links))
	for row, place := range e.linkOrder {
		l := links[place]
		e.linkOrder[row] = int32(l)
		link, first := &s.Links[l], e.formula.First(l)
		e.linkRow[l] = int32(row)
		e.linkTail = append(e.linkTail, int32(link.From))
		for i := range link.Queues {
			queueRow := e.queueSteps[i].First + row
			e.queueRow[first+i], e.queueLink[queueRow] = int32(queueRow), int32(row)
		}
		e.lastQueue.Connect(int32(row), e.queueRow[first+len(link.Queues)-1], 1)
	}
}

func (e *encoder) layOutPaths(paths *twin.PathSet) {
	length := func(p int) int {
		_, path := paths.At(p)
		return len(path.Links)
	}
	e.pathOrder = e.longestFirst(e.pathOrder, paths.Len(), length)
	row := 0
	for first := 0; first < paths.Len(); first += blockPaths {
		b := block{firstPath: first, firstStep: len(e.pathSteps)}
		e.pathSteps, row = appendScan(e.pathSteps, e.pathOrder[first:min(first+blockPaths, paths.Len())], first, row, length)
		b.steps = len(e.pathSteps) - b.firstStep
		e.blocks = append(e.blocks, b)
	}
}

// pool weighs links by the traffic that they carry, so that idle ones count for nothing.
func (e *encoder) pool(s *twin.Snapshot) {
	e.arriving = reuse.Zeroed(e.arriving, len(s.Nodes))
	total := 0.0
	for _, l := range e.encoded {
		e.arriving[s.Links[l].To] += e.links[l].carried * float64(s.Links[l].Capacity)
		total += e.links[l].carried
	}
	e.neighbourhoods.Reset(len(s.Nodes))
	e.whole.Reset(1)
	for _, l := range e.encoded {
		if link, carried := &s.Links[l], e.links[l].carried; carried > 0 {
			e.neighbourhoods.Connect(int32(link.To), e.linkRow[l], float32(carried*float64(link.Capacity)/e.arriving[link.To]))
			e.whole.Connect(0, e.linkRow[l], float32(carried/total))
		}
	}
	e.wholeOfQueue.Reset(e.queue.Rows)
	for row := range int32(e.queue.Rows) {
		e.wholeOfQueue.Connect(row, 0, 1)
	}
}
