package sim

import (
	"math"

	"github.com/twinroute/twinroute/twin"
)

// source makes the arrivals of one flow, or of all Poisson flows together.
type source struct {
	flow *twin.Flow
	// index is the flow's position, or none for the merged Poisson source.
	index int32
	// meanGap is the long-run mean time between packets.
	meanGap float64
	// gap is the mean gap until periodEnd, for OnOff and Modulated.
	gap, periodEnd float64
	// gaussian is the state of Autocorrelated.
	gaussian float64
}

// first returns the time of the first packet, starting from the steady state.
func (s *source) first(r random) float64 {
	if s.index == none {
		return s.next(r, 0)
	}
	switch s.flow.Arrivals {
	case twin.CBR:
		return r.unit() * s.meanGap
	case twin.OnOff:
		on, off := float64(s.flow.On), float64(s.flow.Off)
		s.gap = s.meanGap * on / (on + off)
		if r.unit() < on/(on+off) {
			s.periodEnd = r.ExpFloat64() * on
		}
	case twin.Autocorrelated:
		s.gaussian = r.NormFloat64()
	}
	return s.next(r, 0)
}

// next returns the time of the packet after one sent now.
func (s *source) next(r random, now float64) float64 {
	if s.index == none {
		return now + r.ExpFloat64()*s.meanGap
	}
	switch s.flow.Arrivals {
	case twin.CBR:
		return now + s.meanGap
	case twin.Autocorrelated:
		// A Gaussian copula keeps each gap exactly exponential.
		a := s.flow.Correlation
		s.gaussian = a*s.gaussian + math.Sqrt(1-a*a)*r.NormFloat64()
		return now - s.meanGap*math.Log(math.Erfc(s.gaussian/math.Sqrt2)/2)
	default:
		return s.nextInPeriods(r, now)
	}
}

// shortestPeriod, relative to the mean gap, is where periods stop mattering: a
// flow that switches this much faster than it sends is Poisson.
const shortestPeriod = 1e-3

func (s *source) nextInPeriods(r random, now float64) float64 {
	for {
		if at := now + r.ExpFloat64()*s.gap; at < s.periodEnd {
			return at
		}
		now = s.periodEnd
		if s.flow.Arrivals == twin.OnOff {
			now += r.ExpFloat64() * float64(s.flow.Off)
			s.periodEnd = now + r.ExpFloat64()*float64(s.flow.On)
			continue
		}
		variance := math.Log1p(s.flow.Variation * s.flow.Variation)
		s.gap = s.meanGap / math.Exp(math.Sqrt(variance)*r.NormFloat64()-variance/2)
		s.periodEnd = now + r.ExpFloat64()*float64(s.flow.Period)
	}
}

// burstPeriod is the time over which a flow's rate changes, or zero if it has none.
func burstPeriod(flow *twin.Flow) twin.Seconds {
	switch flow.Arrivals {
	case twin.OnOff:
		return flow.On + flow.Off
	case twin.Modulated:
		return flow.Period
	default:
		return 0
	}
}

func isPoisson(flow *twin.Flow) bool {
	if flow.Arrivals == twin.OnOff || flow.Arrivals == twin.Modulated {
		return float64(burstPeriod(flow))*flow.PacketRate() < shortestPeriod
	}
	return flow.Arrivals == twin.Poisson
}

// addSources merges the Poisson flows into one source, whose packets are dealt
// out by rate, and gives every other flow its own.
func (e *engine) addSources(s *twin.Snapshot) {
	var rates []float64
	total := 0.0
	for i := range s.Flows {
		flow := &s.Flows[i]
		switch rate := flow.PacketRate(); {
		case rate <= 0:
		case isPoisson(flow):
			e.poissonFlows = append(e.poissonFlows, int32(i))
			rates = append(rates, rate)
			total += rate
		default:
			e.sources = append(e.sources, source{flow: flow, index: int32(i), meanGap: 1 / rate})
		}
	}
	if total > 0 {
		e.poissonShares = newAliasTable(rates)
		e.sources = append(e.sources, source{index: none, meanGap: 1 / total})
	}
}

// sizer draws a flow's packet sizes, in bits.
type sizer struct {
	mean float64
	// list is empty for exponential sizes.
	list []twin.SizeShare
}

func (s *sizer) draw(r random) float64 {
	switch len(s.list) {
	case 0:
		return r.ExpFloat64() * s.mean
	case 1:
		return s.mean
	}
	x, last := r.unit(), len(s.list)-1
	for _, size := range s.list[:last] {
		if x -= size.Share; x < 0 {
			return size.Bytes.Bits()
		}
	}
	return s.list[last].Bytes.Bits()
}
