package predictor

import (
	"fmt"
	"math"

	"github.com/twinroute/twinroute/twin"
)

// Predictor makes forecasts. It reuses its memory from one to the next, so it
// is not safe for concurrent use; each forecast uses all cores.
type Predictor struct {
	// model is nil for a baseline.
	model    *Model
	textbook bool

	tracer    tracer
	encoder   encoder
	inference inference
}

// New returns a predictor that runs a model.
func New(model *Model) *Predictor { return &Predictor{model: model} }

// NewFormula returns a baseline with no network in it: the queueing formula
// that the network starts from, which knows schedulers, bursts and upstream loss.
func NewFormula() *Predictor { return &Predictor{} }

// NewMM1K returns the textbook baseline, in which every link is one M/M/1/K queue.
func NewMM1K() *Predictor { return &Predictor{textbook: true} }

// Predict forecasts a snapshot. It ignores measured occupancy, which describes
// only the routing under which it was measured.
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
	p.forecastWhole(forecast, s, occupancy)
	return forecast, nil
}

// PredictInto is Predict for a snapshot that is known to be valid. Once warm, it allocates nothing.
func (p *Predictor) PredictInto(into *twin.Forecast, s *twin.Snapshot) {
	p.forecastWhole(into, s, false)
}

func (p *Predictor) forecastWhole(into *twin.Forecast, s *twin.Snapshot, occupancy bool) {
	p.tracer.trace(s)
	p.forecast(into, s, &p.tracer.loads, &p.tracer.paths, occupancy)
	p.tracer.complete(into, s)
	into.Summarize(s)
}

// PredictPaths is PredictInto for given loads and paths; the snapshot's routes
// are not read. The paths may be a sample, in which case the figures of queues
// still stand for all the traffic, but those of flows and the summary do not.
func (p *Predictor) PredictPaths(into *twin.Forecast, s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet) {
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
	into.Reset(s, loads)
	if p.model == nil {
		p.inference.run(&e.input, nil, false)
	} else {
		if !occupancy {
			e.maskOccupancy(0)
		}
		scaling := &p.model.header.Scaling
		into.Warnings = scaling.outOfRange(into.Warnings, &e.input, func(row int) string { return s.Links[e.linkOrder[e.queueLink[row]]].Name })
		scaling.apply(&e.input)
		p.inference.run(&e.input, p.model.params, p.model.header.Attention)
	}
	overflowed := 0
	for i, flow := range p.inference.flows {
		if into.Flows[i] = flow.forecast(); !flow.finite() {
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

func (o outcome) finite() bool { return o.delay+o.variance+o.survival <= math.MaxFloat64 }

func (o outcome) forecast() twin.FlowForecast {
	if !o.finite() {
		return twin.FlowForecast{Loss: 1}
	}
	return twin.FlowForecast{
		Delivered: o.survival > 0, Delay: twin.Seconds(o.delay),
		Jitter: twin.Seconds(math.Sqrt(o.variance)), Loss: max(0, 1-o.survival),
	}
}

// reportQueues gives each queue the mean of its hops, or the formula's figures if no listed path crosses it.
func (p *Predictor) reportQueues(into *twin.Forecast) {
	e, q := &p.encoder, 0
	for _, link := range into.Links {
		for i := range link.Queues {
			t, o := &e.formula.Traffic[q], &e.formula.Outcomes[q]
			mean := outcome{o.Wait + t.Service, o.WaitVariance + t.SizeSCV*t.Service*t.Service, 1 - o.Loss}
			if sums := p.inference.workers[0].queues[e.queueRow[q]]; sums.weight > 0 {
				mean = outcome{sums.delay / sums.weight, sums.variance / sums.weight, sums.survival / sums.weight}
			}
			figures := mean.forecast()
			link.Queues[i] = twin.QueueForecast{Delay: figures.Delay, Jitter: figures.Jitter, Loss: figures.Loss}
			q++
		}
	}
}

// warnOfTinyBuffers names the first queue that a mean packet does not fit in, since the formula gives every queue room for one.
func (p *Predictor) warnOfTinyBuffers(into *twin.Forecast, s *twin.Snapshot) {
	formula := &p.encoder.formula
	for l := range s.Links {
		link := &s.Links[l]
		for i := range link.Queues {
			const rounding = 1e-9
			t, size := &formula.Traffic[formula.First(twin.LinkID(l))+i], link.Queues[i].SizeBytes
			if packet := t.Service * float64(link.Capacity); t.Load > 0 && size > 0 && size.Bits() < packet*(1-rounding) {
				into.Warnings = append(into.Warnings, fmt.Sprintf(
					"link %q has a buffer of %g bytes for packets of %.0f, and will lose more than is forecast", link.Name, size, packet/8))
				return
			}
		}
	}
}
