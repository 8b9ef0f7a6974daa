package predictor

import (
	"fmt"
	"math"

	"github.com/twinroute/twinroute/internal/analysis/queueing"
	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// Predictor makes forecasts. It reuses its memory from one to the next, so it
// is not safe for concurrent use; each forecast uses all cores.
type Predictor struct {
	// model is nil for a baseline.
	model    *Model
	textbook bool

	tracer     tracer
	encoder    encoder
	inference  inference
	doubter    doubter
	throughput []float64
	// queues is by the formula's numbers.
	queues []twin.QueueForecast

	sampler sampler
	summer  summer
	// thorough makes PredictInto as exact as Predict.
	thorough bool
}

// New returns a predictor that runs a model.
func New(model *Model) *Predictor {
	return &Predictor{model: model, encoder: encoder{formula: queueing.Network{Plain: !model.header.Refined}}}
}

// NewFormula returns a baseline with no network in it: the queueing formula
// that the network starts from, which knows schedulers, bursts, upstream loss and TCP.
func NewFormula() *Predictor { return &Predictor{} }

// NewMM1K returns the textbook baseline, in which every link is one M/M/1/K queue.
func NewMM1K() *Predictor {
	return &Predictor{textbook: true, encoder: encoder{formula: queueing.Network{Plain: true}}}
}

// Predict forecasts a snapshot. It ignores measured occupancy, which describes
// only the routing under which it was measured. Past 100,000 flows it works from a sample of them.
func (p *Predictor) Predict(s *twin.Snapshot) (*twin.Forecast, error) { return p.checked(s, false) }

// EstimatePresent is Predict for the network as it stands: it also uses the measured occupancy of queues.
func (p *Predictor) EstimatePresent(s *twin.Snapshot) (*twin.Forecast, error) {
	return p.checked(s, true)
}

func (p *Predictor) checked(s *twin.Snapshot, occupancy bool) (*twin.Forecast, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	forecast := new(twin.Forecast)
	p.forecastWhole(forecast, s, thorough, occupancy)
	return forecast, nil
}

// PredictInto is a quicker Predict, for planning on a snapshot that is known to be valid. Up to 5,000 flows it gives
// the same, and allocates nothing once warm. Past that it works from a sample of the flows, which no steering changes.
func (p *Predictor) PredictInto(into *twin.Forecast, s *twin.Snapshot) {
	if p.thorough {
		p.forecastWhole(into, s, thorough, false)
	} else {
		p.forecastWhole(into, s, quick, false)
	}
}

func (p *Predictor) forecastWhole(into *twin.Forecast, s *twin.Snapshot, effort effort, occupancy bool) {
	if len(s.Flows) > effort.mostListed {
		p.forecastBySample(into, s, effort, occupancy)
		return
	}
	p.tracer.trace(s)
	into.Reset(s, &p.tracer.loads)
	settled, loads, paths := p.encoder.settleTCP(s, &p.tracer.loads, &p.tracer.paths)
	p.encoder.formula.Whole = nil
	if settled == s && len(s.Flows) > quick.mostListed && len(p.tracer.forwarding.Pinned()) < len(s.Flows) {
		// So many flows have few paths each, which say little of the loss upstream.
		p.encoder.formula.Whole = &p.tracer.forwarding
	}
	p.forecast(into, settled, loads, paths, occupancy)
	p.tracer.complete(into, s)
	if p.hasIntervals() {
		p.doubter.measure(&p.inference, p.model.header.Doubt)
		for i := range into.Flows {
			into.Flows[i].Intervals = intervals(p.doubter.ofFlows[i], &into.Flows[i])
		}
	}
	into.Summarize(s)
}

func (p *Predictor) hasIntervals() bool { return p.model != nil && p.model.header.Doubt != nil }

// forecastBySample runs the network on a sample of the flows under the exact loads, and sums the queues' figures for all the flows.
func (p *Predictor) forecastBySample(into *twin.Forecast, s *twin.Snapshot, effort effort, occupancy bool) {
	t, sample := &p.tracer, &p.sampler
	t.load(s)
	into.Reset(s, &t.loads)
	sample.draw(s, t, effort)
	settled, loads, paths := s, &t.loads, &t.paths
	p.encoder.formula.Holds, p.encoder.formula.Whole = nil, &t.forwarding
	if len(sample.tcp) > 0 {
		settled, loads, paths = p.encoder.settleTCP(s, loads, paths)
		p.encoder.formula.Whole = nil
	}
	sample.narrow(settled, paths)
	listed := twin.Forecast{Links: into.Links, Warnings: into.Warnings, Flows: sample.figures}
	p.forecast(&listed, &sample.network, loads, &sample.paths, occupancy)
	into.Warnings = listed.Warnings
	if p.hasIntervals() {
		p.doubter.measure(&p.inference, p.model.header.Doubt)
	}
	p.summer.describeQueues(p)
	p.summer.sumFlows(into, s, &t.forwarding)
	// TCP's throughput is no sum over queues, so all its flows are listed, and keep their own figures.
	for i, flow := range sample.flows {
		if s.Flows[flow].IsTCP() && s.Flows[flow].Rate > 0 {
			into.Flows[flow] = listed.Flows[i]
			if p.hasIntervals() {
				into.Flows[flow].Intervals = intervals(p.doubter.ofFlows[i], &listed.Flows[i])
			}
		}
	}
	into.Summarize(s)
}

// PredictPaths is PredictInto for given loads and paths; the snapshot's routes
// are not read. The paths may be a sample, in which case the figures of queues
// still stand for all the traffic, but those of flows and the summary do not.
// A path whose share is above 1 stands for so many flows like its own.
// TCP is taken to send all that it would, and there are no intervals.
func (p *Predictor) PredictPaths(into *twin.Forecast, s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet) {
	into.Reset(s, loads)
	p.encoder.formula.Holds, p.encoder.formula.Whole = nil, nil
	p.encoder.onlyCrossed = true
	defer func() { p.encoder.onlyCrossed = false }()
	p.forecast(into, s, loads, paths, false)
	into.Summarize(s)
}

func (p *Predictor) forecast(into *twin.Forecast, s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet, occupancy bool) {
	e := &p.encoder
	if p.textbook {
		e.formula.SolveMM1K(s, loads, paths)
	} else {
		e.formula.Solve(s, loads, paths)
	}
	e.encode(s, paths)
	if p.model == nil {
		p.inference.run(&e.input, nil, false)
	} else {
		if !occupancy {
			e.maskOccupancy(0)
		}
		scaling := &p.model.header.Scaling
		if p.model.header.Doubt == nil {
			into.Warnings = scaling.outOfRange(into.Warnings, &e.input, func(row int) string { return s.Links[e.linkOrder[e.queueLink[row]]].Name })
		}
		into.Warnings = scaling.unseenKinds(into.Warnings, &e.input)
		scaling.apply(&e.input)
		p.inference.run(&e.input, p.model.params, p.model.header.Attention)
	}
	overflowed, throughput := 0, p.holdToCapacity(s, paths)
	for i, flow := range p.inference.flows {
		flow.rate = throughput[i]
		into.Flows[i] = flow.forecast()
		if !flow.finite() {
			overflowed++
		}
	}
	if overflowed > 0 {
		into.Warnings = append(into.Warnings, fmt.Sprintf(
			"%d of the flows cross links whose rates, sizes or periods are too extreme to work with, and are shown as lost; check the units", overflowed))
	}
	p.reportQueues(into)
	p.warnOfTinyBuffers(into, s)
}

func (o outcome) finite() bool { return o.delay+o.variance+o.survival+o.rate <= math.MaxFloat64 }

func (o outcome) forecast() twin.FlowForecast {
	if !o.finite() {
		return twin.FlowForecast{Loss: 1}
	}
	return twin.FlowForecast{
		Delivered: o.survival > 0, Delay: twin.Seconds(o.delay),
		Jitter: twin.Seconds(math.Sqrt(o.variance)), Loss: max(0, 1-o.survival), Throughput: twin.BitsPerSecond(o.rate),
	}
}

// reportQueues gives each queue the mean of its hops, or the formula's figures if no listed path crosses it.
func (p *Predictor) reportQueues(into *twin.Forecast) {
	e, queues := &p.encoder, p.inference.workers[0].queues
	p.queues = reuse.Resized(p.queues, len(e.queueRow))
	for q := range p.queues {
		t, o := &e.formula.Traffic[q], &e.formula.Outcomes[q]
		mean := outcome{delay: o.Wait + t.Service, variance: o.WaitVariance + t.SizeSCV*t.Service*t.Service, survival: 1 - o.Loss}
		if row := e.queueRow[q]; row >= 0 && queues[row].weight > 0 {
			sums := &queues[row]
			mean = outcome{delay: sums.delay / sums.weight, variance: sums.variance / sums.weight, survival: sums.survival / sums.weight}
		}
		figures := mean.forecast()
		p.queues[q] = twin.QueueForecast{Delay: figures.Delay, Jitter: figures.Jitter, Loss: figures.Loss}
	}
	for l, link := range into.Links {
		for i := range link.Queues {
			link.Queues[i] = p.queues[e.formula.First(twin.LinkID(l))+i]
		}
	}
}

// warnOfTinyBuffers names the first queue that a mean packet does not fit in, since the formula gives every queue room for one.
func (p *Predictor) warnOfTinyBuffers(into *twin.Forecast, s *twin.Snapshot) {
	formula := &p.encoder.formula
	for _, l := range formula.Links {
		link := &s.Links[l]
		for i := range link.Queues {
			const rounding = 1e-9
			t, size := &formula.Traffic[formula.First(l)+i], link.Queues[i].SizeBytes
			if packet := t.Service * float64(link.Capacity); t.Load > 0 && size > 0 && size.Bits() < packet*(1-rounding) {
				into.Warnings = append(into.Warnings, fmt.Sprintf(
					"link %q has a buffer of %g bytes for packets of %.0f, and will lose more than is forecast", link.Name, size, packet/8))
				return
			}
		}
	}
}
