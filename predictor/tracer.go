package predictor

import (
	"math"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// tracer derives a snapshot's loads and paths, and makes up for the paths that it leaves out.
type tracer struct {
	forwarding twin.Forwarding
	loads      twin.Loads
	paths      twin.PathSet
	// hops is by link and class, and onward by node and class.
	hops   []outcome
	onward []moments
	// legs remembers the parts of detours that have been summed.
	legs map[classLeg]moments
}

type classLeg struct {
	twin.Leg
	class twin.ClassID
}

const (
	// maxPathsOfFlow is how many of its widest paths stand for a flow.
	maxPathsOfFlow = 8
	// hopBudget is about where fewer paths are listed, down to one a flow.
	hopBudget = 300e3
)

func (t *tracer) load(s *twin.Snapshot) {
	t.forwarding.Reset(s)
	t.forwarding.Load(&t.loads)
}

func (t *tracer) trace(s *twin.Snapshot) {
	t.load(s)
	t.forwarding.Paths(&t.paths, &t.loads, t.pathsOfFlow(s, len(s.Flows)))
}

// pathsOfFlow is how many paths to list for each of so many flows.
func (t *tracer) pathsOfFlow(s *twin.Snapshot, flows int) int {
	var sent, carried twin.BitsPerSecond
	for i := range s.Flows {
		sent += s.Flows[i].Rate
	}
	for l := range twin.LinkID(len(s.Links)) {
		carried += t.loads.Link(l)
	}
	limit := float64(maxPathsOfFlow)
	if carried > 0 {
		limit = min(limit, max(1, hopBudget/(float64(carried/sent)*float64(flows))))
	}
	return int(limit)
}

// moments sums delay's zeroth, first and second powers over the packets that arrive.
type moments [3]float64

// after returns the moments with one more hop in front.
func (m moments) after(hop outcome) moments {
	d := hop.delay
	return moments{hop.survival * m[0], hop.survival * (m[1] + d*m[0]), hop.survival * (m[2] + 2*d*m[1] + (d*d+hop.variance)*m[0])}
}

// then returns the moments of two stretches of a path, one after the other.
func (m moments) then(n moments) moments {
	return moments{m[0] * n[0], m[0]*n[1] + m[1]*n[0], m[0]*n[2] + 2*m[1]*n[1] + m[2]*n[0]}
}

func (m *moments) add(share float64, other moments) {
	for i := range m {
		m[i] += share * other[i]
	}
}

func (m moments) outcome() outcome {
	mean := m[1] / m[0]
	return outcome{delay: mean, variance: m[2]/m[0] - mean*mean, survival: m[0]}
}

// complete allows for the paths that were not listed. The queues' mean figures
// can be summed over all of a flow's paths, however many, and over the listed
// ones alone; the flow's forecast moves by the difference.
func (t *tracer) complete(f *twin.Forecast, s *twin.Snapshot) {
	classes, to := len(s.Classes), twin.NodeID(-1)
	t.hops = t.hops[:0]
	if t.legs == nil {
		t.legs = make(map[classLeg]moments)
	}
	clear(t.legs)
	for l := range s.Links {
		for class := range twin.ClassID(classes) {
			queue := f.Links[l].Queues[s.Links[l].QueueOf(class)]
			t.hops = append(t.hops, outcome{
				delay: float64(s.Links[l].FixedDelay() + queue.Delay), variance: float64(queue.Jitter * queue.Jitter), survival: 1 - queue.Loss,
			})
		}
	}
	for p := 0; p < t.paths.Len(); {
		i, _ := t.paths.At(p)
		flow := &s.Flows[i]
		if len(flow.Paths) > 0 {
			// Pinned paths come last, and are all listed.
			break
		}
		var listed moments
		for ; p < t.paths.Len(); p++ {
			owner, path := t.paths.At(p)
			if owner != i {
				break
			}
			along := moments{1}
			for _, l := range path.Links {
				along = along.after(t.hops[int(l)*classes+int(flow.Class)])
			}
			listed.add(path.Share, along)
		}
		if flow.IsTCP() {
			// Its connections were shared among the listed paths alone.
			continue
		}
		if t.forwarding.DetourOf(flow) != nil {
			shift(&f.Flows[i], listed.outcome(), t.sumDetoured(s, flow).outcome())
			continue
		}
		if flow.To != to {
			to = flow.To
			t.sumOnward(s, to)
		}
		shift(&f.Flows[i], listed.outcome(), t.onward[int(flow.From)*classes+int(flow.Class)].outcome())
	}
}

func (t *tracer) sumOnward(s *twin.Snapshot, to twin.NodeID) {
	classes := len(s.Classes)
	t.onward = reuse.Zeroed(t.onward, len(s.Nodes)*classes)
	for class := range classes {
		t.onward[int(to)*classes+class][0] = 1
	}
	for _, node := range t.forwarding.Order(to) {
		if t.forwarding.Reach(node, to) == 0 {
			continue
		}
		hops := t.forwarding.NextHops(node, to)
		total := float64(twin.TotalWeight(hops))
		for _, hop := range hops {
			for class := range classes {
				next := t.onward[int(s.Links[hop.Link].To)*classes+class]
				t.onward[int(node)*classes+class].add(float64(hop.Weight)/total, next.after(t.hops[int(hop.Link)*classes+class]))
			}
		}
	}
}

func (t *tracer) sumDetoured(s *twin.Snapshot, flow *twin.Flow) (sum moments) {
	for _, way := range t.forwarding.Ways(flow) {
		along := moments{1}
		if way.Link != twin.NoLink {
			along = along.after(t.hops[int(way.Link)*len(s.Classes)+int(flow.Class)])
		}
		for _, leg := range way.Legs {
			along = along.then(t.sumLeg(s, classLeg{leg, flow.Class}))
		}
		sum.add(way.Share, along)
	}
	return sum
}

func (t *tracer) sumLeg(s *twin.Snapshot, leg classLeg) moments {
	if leg.From == leg.To {
		return moments{1}
	}
	sum, known := t.legs[leg]
	if known || leg.Tables.Reach(leg.From, leg.To) == 0 {
		return sum
	}
	hops := leg.Tables.NextHops(leg.From, leg.To)
	total := float64(twin.TotalWeight(hops))
	for _, hop := range hops {
		rest := leg
		rest.From = s.Links[hop.Link].To
		sum.add(float64(hop.Weight)/total, t.sumLeg(s, rest).after(t.hops[int(hop.Link)*len(s.Classes)+int(leg.class)]))
	}
	t.legs[leg] = sum
	return sum
}

func shift(flow *twin.FlowForecast, listed, all outcome) {
	const rounding = 1e-9
	delay, variance, survival := all.delay-listed.delay, all.variance-listed.variance, all.survival/listed.survival
	same := math.Abs(delay) < rounding*all.delay && math.Abs(variance) < rounding*all.delay*all.delay && math.Abs(survival-1) < rounding
	if sum := delay + variance + survival; same || !flow.Delivered || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return
	}
	flow.Delay = twin.Seconds(max(float64(flow.Delay)+delay, all.delay/10))
	flow.Jitter = twin.Seconds(math.Sqrt(max(float64(flow.Jitter*flow.Jitter)+variance, all.variance/10, 0)))
	flow.Throughput *= twin.BitsPerSecond(survival)
	flow.Loss = min(max(1-(1-flow.Loss)*survival, 0), 1)
}
