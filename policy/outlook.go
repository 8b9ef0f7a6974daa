package policy

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/queueing"
	"github.com/twinroute/twinroute/twin"
)

// Predictor is what the policy needs of a forecaster.
type Predictor interface {
	// PredictInto forecasts a whole snapshot.
	PredictInto(into *twin.Forecast, s *twin.Snapshot)
	// PredictPaths forecasts a snapshot's queues under given loads, from a sample of paths.
	PredictPaths(into *twin.Forecast, s *twin.Snapshot, loads *twin.Loads, paths *twin.PathSet)
}

// outlook is the latest forecast, carried to other loads. For each link it
// holds a curve of cost against load: the queueing formula's, scaled to pass
// through the forecast.
type outlook struct {
	*problem
	pricing
	predictor Predictor
	// view is the snapshot with the queue weights that are being tried, and only the flows of the sample.
	view twin.Snapshot

	loads        twin.Loads
	drawn, paths twin.PathSet
	forecast     twin.Forecast
	formula      queueing.Network

	// points has one for each class at each knot that has been needed. placeOf is by link and knot: where those end, or 0.
	points  []point
	placeOf []int32
	// pieces is by link and class: the piece of the curve that was last read, which is mostly the next one too.
	pieces []piece

	// graph is made for the first episode.
	graph *linkGraph

	solver   queueing.LinkSolver
	offered  []queueing.Traffic
	outcomes []queueing.Outcome
}

// point is how one class fares on a link at some load.
type point struct {
	unit
	queue twin.QueueForecast
}

// piece is a curve from one knot to the next.
type piece struct {
	// upTo is that next knot, or 0 for none.
	upTo        int
	start, rise unit
}

// Knots lie close together up to a little over full load, and then ever further apart.
const (
	knotsInFull = 40
	evenKnots   = 48
	knots       = evenKnots + 10
)

func knotLoad(knot int) float64 {
	if knot <= evenKnots {
		return float64(knot) / knotsInFull
	}
	return float64(evenKnots) / knotsInFull * math.Exp(float64(knot-evenKnots)/4)
}

// knotBelow returns the knot under a utilisation, and how far that lies towards the next.
func knotBelow(utilization float64) (knot int, part float64) {
	place := utilization * knotsInFull
	if place < 0 {
		return 0, 0
	} else if place > evenKnots {
		place = min(evenKnots+4*math.Log(place/evenKnots), knots-1.001)
	}
	return int(place), place - float64(int(place))
}

func newOutlook(p *problem, predictor Predictor, start traffic) *outlook {
	o := &outlook{
		problem: p, pricing: newPricing(p), predictor: predictor, view: *p.snapshot,
		placeOf: make([]int32, len(p.head)*knots), pieces: make([]piece, len(p.head)*p.classes),
	}
	o.view.Links, o.view.Flows = slices.Clone(o.view.Links), nil
	o.refresh(start)
	return o
}

// traffic is what a forecast needs to know of some steering.
type traffic interface {
	// linkLoads is by link and class.
	linkLoads() []float64
	// sample replaces some paths by a few of its own. It draws the same numbers each time,
	// so that two forecasts differ by the steering and not by chance.
	sample(*twin.PathSet)
}

// refresh makes a new forecast.
func (o *outlook) refresh(t traffic) {
	o.loads.Reset(&o.view)
	for l := range twin.LinkID(len(o.head)) {
		for c, rate := range ofLink(t.linkLoads(), l, o.classes) {
			o.loads.Classes(l)[c] = twin.BitsPerSecond(max(rate, 0))
		}
	}
	t.sample(&o.drawn)
	o.paths.Reset()
	o.view.Flows = o.view.Flows[:0]
	last := -1
	for i := range o.drawn.Len() {
		flow, path := o.drawn.At(i)
		if flow != last {
			o.view.Flows, last = append(o.view.Flows, o.snapshot.Flows[flow]), flow
		}
		o.paths.Add(len(o.view.Flows)-1, path)
	}
	o.reforecast()
}

// reforecast makes a new forecast of the same traffic, after queue weights have changed.
func (o *outlook) reforecast() {
	o.predictor.PredictPaths(&o.forecast, &o.view, &o.loads, &o.paths)
	o.formula.Solve(&o.view, &o.loads, &o.paths)
	o.points = o.points[:0]
	clear(o.placeOf)
	clear(o.pieces)
}

// knot returns a link's points, one for each class.
func (o *outlook) knot(l twin.LinkID, knot int) []point {
	end := int(o.placeOf[int(l)*knots+knot])
	if end == 0 {
		end = o.addKnot(l, knot)
	}
	return o.points[end-o.classes : end]
}

func (o *outlook) addKnot(l twin.LinkID, knot int) (end int) {
	end = len(o.points) + o.classes
	o.points = slices.Grow(o.points, o.classes)[:end]
	o.solveKnot(o.points[end-o.classes:], l, knotLoad(knot))
	o.placeOf[int(l)*knots+knot] = int32(end)
	return end
}

func (o *outlook) solveKnot(points []point, l twin.LinkID, load float64) {
	link, first := &o.view.Links[l], o.formula.First(l)
	// The load keeps the link's present mix of classes, leaning on the network's where the link is nearly idle.
	const lean = 0.02
	now := o.forecast.Links[l].Utilization
	o.offered, o.outcomes = o.offered[:0], o.outcomes[:0]
	for i := range link.Queues {
		part := o.formula.Offered[first+i]
		for c, rate := range o.classRate {
			if link.QueueOf(twin.ClassID(c)) == i {
				part += lean * rate / o.total
			}
		}
		o.offered, o.outcomes = append(o.offered, o.formula.TrafficAt(&o.view, l, i, load*part/(now+lean))), append(o.outcomes, queueing.Outcome{})
	}
	o.solver.Solve(link, o.offered, o.outcomes)
	for c := range points {
		i := link.QueueOf(twin.ClassID(c))
		queue := carry(o.forecast.Links[l].Queues[i], &o.formula.Traffic[first+i], o.formula.Outcomes[first+i], o.outcomes[i], math.Abs(load-now))
		points[c] = point{o.unit(c, link, queue), queue}
		if o.drained[l] {
			points[c].penalty += drainWeight / o.total
		}
	}
}

// carry moves a queue's forecast to another load: it scales the formula's
// figures there by how the forecast differs from the formula here. That
// difference fades with distance, since a full link is the same to both.
func carry(forecast twin.QueueForecast, traffic *queueing.Traffic, here, there queueing.Outcome, distance float64) twin.QueueForecast {
	const reach, leastOdds, heavyLoss = 0.4, 1e-5, 0.02
	trust := 1 / (1 + distance*distance/(reach*reach))
	scale := func(predicted, formula, slack float64) float64 {
		return math.Pow((predicted+slack)/(formula+slack), trust)
	}
	odds := func(loss float64) float64 { return loss / (1 - loss + 1e-9) }
	send := traffic.Service
	jitter := func(o queueing.Outcome) float64 { return math.Sqrt(o.WaitVariance + traffic.SizeSCV*send*send) }

	// Nor does a difference in rare drops say anything about an overload.
	alike := (here.Loss + heavyLoss) / (max(here.Loss, there.Loss) + heavyLoss)
	lossOdds := max(0, (odds(there.Loss)+leastOdds)*math.Pow(scale(odds(forecast.Loss), odds(here.Loss), leastOdds), alike)-leastOdds)
	return twin.QueueForecast{
		Delay:  twin.Seconds(send + there.Wait*scale(max(0, float64(forecast.Delay)-send), here.Wait, 0.2*send)),
		Jitter: twin.Seconds(jitter(there) * scale(float64(forecast.Jitter), jitter(here), 0.2*send)),
		Loss:   lossOdds / (1 + lossOdds),
	}
}

// sums returns a link's part of the mean delay and of the penalties, under some loads by class.
func (o *outlook) sums(l twin.LinkID, loads []float64) (total unit) {
	knot, part := knotBelow(sum(loads) * o.perBit[l])
	pieces := ofLink(o.pieces, l, len(loads))
	if pieces[0].upTo != knot+1 {
		below, above := o.knot(l, knot), o.knot(l, knot+1)
		for c := range pieces {
			pieces[c] = piece{knot + 1, below[c].unit, unit{above[c].delay - below[c].delay, above[c].penalty - below[c].penalty}}
		}
	}
	for c, rate := range loads {
		total.delay += rate * (pieces[c].start.delay + part*pieces[c].rise.delay)
		total.penalty += rate * (pieces[c].start.penalty + part*pieces[c].rise.penalty)
	}
	return total
}

// queue returns what a link does to a class at some utilisation.
func (o *outlook) queue(l twin.LinkID, class int, utilization float64) twin.QueueForecast {
	knot, part := knotBelow(utilization)
	below, above := o.knot(l, knot)[class].queue, o.knot(l, knot+1)[class].queue
	return twin.QueueForecast{
		Delay:  below.Delay + twin.Seconds(part)*(above.Delay-below.Delay),
		Jitter: below.Jitter + twin.Seconds(part)*(above.Jitter-below.Jitter),
		Loss:   below.Loss + part*(above.Loss-below.Loss),
	}
}

// costParts is the parts of the cost of some loads.
type costParts struct {
	peak, softPeak float64
	sums           unit
}

// costPartsOf works out the cost's parts from scratch, with a soft peak that is a norm of some order.
func (o *outlook) costPartsOf(loads []float64, norm float64) (s costParts) {
	for _, l := range o.live {
		onLink := ofLink(loads, l, o.classes)
		s.peak = max(s.peak, sum(onLink)*o.perBit[l])
		part := o.sums(l, onLink)
		s.sums.delay += part.delay
		s.sums.penalty += part.penalty + o.overTarget(sum(onLink)*o.perBit[l])
	}
	const negligibleExponent = 16
	power := 0.0
	for _, l := range o.live {
		if ofPeak := sum(ofLink(loads, l, o.classes)) * o.perBit[l] / (s.peak + 1e-12); norm*(1-ofPeak) < negligibleExponent && ofPeak > 0 {
			power += math.Exp(norm * math.Log(ofPeak))
		}
	}
	s.softPeak = s.peak * math.Pow(power, 1/norm)
	return s
}

func (o *outlook) costOf(loads []float64, norm float64) float64 {
	s := o.costPartsOf(loads, norm)
	return o.cost(s.softPeak, s.sums)
}

// forecastSums is sums with a forecast's own figures in place of the curves.
func (o *outlook) forecastSums(f *twin.Forecast, l twin.LinkID, loads []float64) (total unit) {
	link := &o.view.Links[l]
	for c, rate := range loads {
		u := o.unit(c, link, f.Links[l].Queues[link.QueueOf(twin.ClassID(c))])
		total.delay += rate * u.delay
		total.penalty += rate * u.penalty
	}
	return total
}
