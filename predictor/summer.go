package predictor

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/queueing"
	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// summer gives every flow its figures from the means of its queues, summed over all of its paths at once.
type summer struct {
	formula *queueing.Network
	// queues is by the formula's numbers, and legs by the forwarding's.
	queues, legs []stretch
	// firstHop is what the first hop of a path takes beyond any other.
	firstHop float64
	// usualBits is the mean size of the sample's packets.
	usualBits    float64
	hasIntervals bool
}

// stretch is what a queue, or the ways from one node to another, do to a flow. What turns on the size of its packets is kept apart.
type stretch struct {
	// delay is that of a packet of the usual size, and leaves out how transmission times vary.
	delay moments
	// share is the part of the traffic that has a way through. The rest are sums over the hops, weighted by it.
	share float64
	// send is the seconds that each bit of a packet takes, and sendSpread the same as the jitter sees it.
	send, sendSpread float64
	// dropping is the loss in buffers of bytes, and droppingPerBit that over the size of the packets that it was forecast for.
	dropping, droppingPerBit float64
	// delayError is in seconds, and lossError is weighted by lossWeight.
	delayError, lossError, lossWeight float64
}

var arrived = stretch{delay: moments{1}, share: 1}

// addJoined adds a share of two stretches, one after the other.
func (s *stretch) addJoined(share float64, a, b *stretch) {
	s.delay[0] += share * a.delay[0] * b.delay[0]
	s.delay[1] += share * (a.delay[0]*b.delay[1] + a.delay[1]*b.delay[0])
	s.delay[2] += share * (a.delay[0]*b.delay[2] + 2*a.delay[1]*b.delay[1] + a.delay[2]*b.delay[0])
	ofA, ofB := share*b.share, share*a.share
	s.share += ofA * a.share
	s.send += ofA*a.send + ofB*b.send
	s.sendSpread += ofA*a.sendSpread + ofB*b.sendSpread
	s.dropping += ofA*a.dropping + ofB*b.dropping
	s.droppingPerBit += ofA*a.droppingPerBit + ofB*b.droppingPerBit
	s.delayError += ofA*a.delayError + ofB*b.delayError
	s.lossError += ofA*a.lossError + ofB*b.lossError
	s.lossWeight += ofA*a.lossWeight + ofB*b.lossWeight
}

func (s *stretch) then(next *stretch) (joined stretch) {
	joined.addJoined(1, s, next)
	return joined
}

// describeQueues reads the forecast that a predictor has just made of a sample.
func (m *summer) describeQueues(p *Predictor) {
	e, s := &p.encoder, &p.sampler.network
	var fitted scaling
	if p.model != nil {
		fitted = p.model.header.Scaling
	}
	m.formula, m.firstHop, m.hasIntervals = &e.formula, float64(fitted.FirstHopDelay-fitted.HopDelay), p.hasIntervals()
	m.usualBits = 0
	for i := range s.Flows {
		m.usualBits += s.Flows[i].PacketBytes.Bits() / float64(len(s.Flows))
	}
	m.queues = reuse.Resized(m.queues, len(e.queueRow))
	for _, l := range e.formula.Links {
		for i := range s.Links[l].Queues {
			q := e.formula.First(l) + i
			m.queues[q] = p.stretchOf(q, float64(s.Links[l].FixedDelay())+float64(fitted.HopDelay), 1-float64(fitted.Unsent))
		}
	}
}

// stretchOf describes a queue, with a fixed delay and the share of transmission that packets take.
// It has the formula's figures if no listed path crosses it.
func (p *Predictor) stretchOf(q int, fixed, sent float64) stretch {
	e := &p.encoder
	hop, row := &e.perHop[q], e.queueRow[q]
	wait, survival, varianceFactor := hop.wait, hop.survival, 1.0
	meanOdds := 1 / (1 + e.formula.Traffic[q].SizeSCV)
	sums := &p.inference.workers[0].queues[e.firstOpenSums()+int(row)]
	if sums.weight == 0 {
		sums = &p.inference.workers[0].queues[row]
	}
	if sums.weight > 0 {
		wait, survival, meanOdds = max(0, sums.delay-sums.send)/sums.weight, sums.survival/sums.weight, sums.odds/sums.weight
	}
	if sums.formulaVariance > 0 {
		varianceFactor = sums.variance / sums.formulaVariance
	}
	send := hop.secondsPerBit * hop.sending
	delay := fixed + wait + p.summer.usualBits*send*sent
	s := stretch{
		delay: moments{1}.after(outcome{delay: delay, variance: varianceFactor * hop.waitVariance, survival: survival}),
		share: 1, send: send * sent, sendSpread: send * math.Sqrt(varianceFactor), lossWeight: 1 - survival + doubtFloor/10,
	}
	if hop.perLostBit > 0 {
		s.dropping = 1 - survival
		s.droppingPerBit = s.dropping * hop.perLostBit / meanOdds
	}
	if p.hasIntervals() {
		errors := p.doubter.ofQueues[row]
		s.delayError, s.lossError = errors[0]*float64(p.queues[q].Delay), errors[1]*s.lossWeight
	}
	return s
}

func (m *summer) of(link twin.LinkID, class twin.ClassID) *stretch {
	return &m.queues[m.formula.Queue(link, class)]
}

func (m *summer) sumFlows(into *twin.Forecast, s *twin.Snapshot, f *twin.Forwarding) {
	m.legs = reuse.Resized(m.legs, f.Legs())
	f.EachBatch(func() func(*twin.Batch) {
		onward, summed := make([]stretch, len(s.Nodes)), make([]bool, len(s.Classes))
		return func(b *twin.Batch) {
			clear(summed)
			for i, first := range b.Sources {
				if !summed[first.Class] {
					summed[first.Class] = true
					m.sumOnward(onward, b, first.Class)
					m.hand(into, s, onward, b.Sources[i:])
				}
			}
		}
	})
	legs := m.legs
	f.EachDetoured(func(i int, ways []twin.Way) {
		var sum stretch
		for _, way := range ways {
			along := arrived
			if way.Link != twin.NoLink {
				along = *m.of(way.Link, s.Flows[i].Class)
			}
			for range way.Legs[1:] {
				along, legs = along.then(&legs[0]), legs[1:]
			}
			sum.addJoined(way.Share, &along, &legs[0])
			legs = legs[1:]
		}
		m.describe(&into.Flows[i], &s.Flows[i], &sum)
	})
	for _, i := range f.Pinned() {
		m.describe(&into.Flows[i], &s.Flows[i], m.sumPinned(s, &s.Flows[i]))
	}
}

// sumOnward works out, for each node of a batch, the stretch from there to the end.
func (m *summer) sumOnward(onward []stretch, b *twin.Batch, class twin.ClassID) {
	for _, node := range b.Order {
		sum := &onward[node]
		*sum = stretch{}
		if node == b.To {
			*sum = arrived
		} else if b.Reach(node) > 0 {
			hops := b.NextHops(node)
			perWeight := 1 / float64(twin.TotalWeight(hops))
			for _, hop := range hops {
				sum.addJoined(perWeight*float64(hop.Weight), m.of(hop.Link, class), &onward[b.Head(hop.Link)])
			}
		}
	}
}

// hand gives their stretches to the sources of the first one's class.
func (m *summer) hand(into *twin.Forecast, s *twin.Snapshot, onward []stretch, sources []twin.Source) {
	for _, source := range sources {
		switch {
		case source.Class != sources[0].Class:
		case source.Leg >= 0:
			m.legs[source.Leg] = onward[source.From]
		default:
			m.describe(&into.Flows[source.Flow], &s.Flows[source.Flow], &onward[source.From])
		}
	}
}

func (m *summer) sumPinned(s *twin.Snapshot, flow *twin.Flow) *stretch {
	var sum stretch
	for _, path := range flow.Paths {
		if slices.ContainsFunc(path.Links, func(l twin.LinkID) bool { return s.Links[l].Down }) {
			continue
		}
		along := arrived
		for _, l := range path.Links {
			along = along.then(m.of(l, flow.Class))
		}
		sum.addJoined(path.Share, &along, &arrived)
	}
	return &sum
}

// describe makes a flow's forecast from the stretch between its ends.
func (m *summer) describe(into *twin.FlowForecast, flow *twin.Flow, s *stretch) {
	var o outcome
	perShare := 1 / s.share
	if s.delay[0] > 0 {
		size, sizeSCV := flow.PacketBytes.Bits(), queueing.SizeSCV(flow)
		o = s.delay.outcome()
		o.delay += m.firstHop + (size-m.usualBits)*s.send*perShare
		// A large packet is large on every link, so transmission times vary together.
		spread := size * s.sendSpread * perShare
		o.variance = max(o.variance, 0) + sizeSCV*spread*spread
		o.rate = float64(flow.Rate) * o.survival
		if s.dropping > 0 {
			s.dropBySize(&o, flow, sizeSCV)
		}
	}
	*into = o.forecast()
	if m.hasIntervals {
		into.Intervals = intervals(bounded(s.delayError*perShare/o.delay, s.lossError/s.lossWeight), into)
	}
}

// dropBySize allows for buffers of bytes, which drop a large packet more often than a small one.
func (s *stretch) dropBySize(o *outcome, flow *twin.Flow, sizeSCV float64) {
	survival := min(o.survival/s.share, 1)
	ofBytes := min(s.dropping/s.share/max(1-survival, math.SmallestNonzeroFloat32), 1)
	larger := flow.PacketBytes.Bits() * s.droppingPerBit / s.dropping
	odds := (1/survival - 1) * (1 + ofBytes*(larger-1))
	o.survival = s.share / (1 + odds)
	o.rate = float64(flow.Rate) * s.share / (1 + odds*(1+ofBytes*sizeSCV))
}
