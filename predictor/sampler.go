package predictor

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// effort says when a forecast works from a sample of the flows, and how large that is.
type effort struct {
	// mostListed is the most flows that are all listed.
	mostListed int
	// A sample has about perLink paths for each link that is up, within least and most.
	perLink, least, most int
}

var (
	quick    = effort{mostListed: 5_000, perLink: 4, least: 2_000, most: 5_000}
	thorough = effort{mostListed: 100_000, perLink: 32, least: 16_000, most: 40_000}
)

// sampler draws the paths that stand for all the traffic. Which flows it takes depends on their ends, their classes and
// their rates, and which next hops on the flow and the node. So two forecasts differ by the steering, and not by chance.
type sampler struct {
	// network has only the listed flows, paths has their paths, and flows their positions in the whole network.
	network twin.Snapshot
	paths   twin.PathSet
	flows   []int32
	figures []twin.FlowForecast

	// tcp has the positions of the flows that back off.
	tcp   []int32
	rates []float64
	keys  []uint64
	links []twin.LinkID
}

// draw lists the sample in the tracer's paths. A flow that had one chance in n has a share of n.
func (m *sampler) draw(s *twin.Snapshot, t *tracer, effort effort) {
	total := m.readFlows(s)
	up := 0
	for l := range s.Links {
		if !s.Links[l].Down {
			up++
		}
	}
	// Most of the sample goes by rate. The rest goes evenly, for the links that only small flows use.
	const byRate = 0.7
	wanted := float64(min(max(effort.perLink*up, effort.least), effort.most))
	perBit, perFlow := byRate*wanted/(total+math.SmallestNonzeroFloat32), (1-byRate)*wanted/float64(len(s.Flows))
	t.paths.Reset()
	for i, rate := range m.rates {
		due := rate*perBit + perFlow
		if rate == 0 || fraction(m.keys[i]) >= due {
			continue
		}
		count := min(math.Ceil(due), maxPathsOfFlow)
		for n := range int(count) {
			if m.walk(s, &t.forwarding, &s.Flows[i], dice{m.keys[i], float64(n) / count}) {
				t.paths.Add(i, twin.Path{Share: 1 / count / min(due, 1), Links: m.links})
			}
		}
	}
	m.listTCP(s, t)
}

// readFlows returns the sum of the rates that can be drawn.
func (m *sampler) readFlows(s *twin.Snapshot) (total float64) {
	m.rates, m.keys, m.tcp = reuse.Resized(m.rates, len(s.Flows)), reuse.Resized(m.keys, len(s.Flows)), m.tcp[:0]
	for i := range s.Flows {
		flow := &s.Flows[i]
		m.rates[i] = float64(flow.Rate)
		// The packet size tells apart most flows that have the same ends and class.
		m.keys[i] = scramble(uint64(flow.From)<<40 ^ uint64(flow.To)<<16 ^ uint64(flow.Class) ^ scramble(uint64(flow.PacketBytes)))
		if flow.IsTCP() && flow.Rate > 0 {
			m.tcp, m.rates[i] = append(m.tcp, int32(i)), 0
		}
		total += m.rates[i]
	}
	return total
}

// scramble is a step of SplitMix64.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// fraction turns a scrambled number into one from 0 up to 1.
func fraction(x uint64) float64 { return float64(x>>11) / (1 << 53) }

// dice makes the choices of one path. A flow's paths have offsets that are evenly spaced, so that they spread as it does.
type dice struct {
	key    uint64
	offset float64
}

// roll returns a number from 0 up to 1 for the choice at some place.
func (d dice) roll(place uint64) float64 {
	x := fraction(scramble(d.key+place)) + d.offset
	return x - math.Floor(x)
}

// pick chooses among some options, whose weights sum to total, by a roll.
func pick[T any](options []T, total float64, weight func(T) float64, roll float64) T {
	left := roll * total
	for _, option := range options[:len(options)-1] {
		left -= weight(option)
		if left < 0 {
			return option
		}
	}
	return options[len(options)-1]
}

// walk leaves in links the path of one of a flow's packets, and reports whether it arrives.
func (m *sampler) walk(s *twin.Snapshot, f *twin.Forwarding, flow *twin.Flow, dice dice) bool {
	m.links = m.links[:0]
	if len(flow.Paths) > 0 {
		m.links = append(m.links, pick(flow.Paths, 1, func(p twin.Path) float64 { return p.Share }, dice.roll(0)).Links...)
		return !slices.ContainsFunc(m.links, func(l twin.LinkID) bool { return s.Links[l].Down })
	}
	way := pick(f.Ways(flow), 1, func(w twin.Way) float64 { return w.Share }, dice.roll(0))
	if way.Link != twin.NoLink {
		m.links = append(m.links, way.Link)
	}
	weight := func(hop twin.NextHop) float64 { return float64(hop.Weight) }
	for _, leg := range way.Legs {
		for at := leg.From; at != leg.To; {
			if leg.Tables.Reach(at, leg.To) == 0 {
				return false
			}
			hops := leg.Tables.NextHops(at, leg.To)
			link := pick(hops, float64(twin.TotalWeight(hops)), weight, dice.roll(1+uint64(at))).Link
			m.links, at = append(m.links, link), s.Links[link].To
		}
	}
	return true
}

// listTCP adds the widest paths of every TCP flow, since a sample could not say at what rates they settle.
func (m *sampler) listTCP(s *twin.Snapshot, t *tracer) {
	if len(m.tcp) == 0 {
		return
	}
	only := *s
	only.Flows = make([]twin.Flow, len(m.tcp))
	for i, flow := range m.tcp {
		only.Flows[i] = s.Flows[flow]
	}
	only.Forwarding().Paths(&m.paths, &t.loads, t.pathsOfFlow(s, len(m.tcp)))
	for p := range m.paths.Len() {
		i, path := m.paths.At(p)
		t.paths.Add(int(m.tcp[i]), path)
	}
}

// narrow leaves out the flows that have no path listed, so that the rest of the work follows the sample's size.
func (m *sampler) narrow(s *twin.Snapshot, paths *twin.PathSet) {
	flows := m.network.Flows[:0]
	m.flows = m.flows[:0]
	m.paths.Reset()
	for p := range paths.Len() {
		i, path := paths.At(p)
		if len(m.flows) == 0 || m.flows[len(m.flows)-1] != int32(i) {
			m.flows, flows = append(m.flows, int32(i)), append(flows, s.Flows[i])
		}
		m.paths.Add(len(flows)-1, path)
	}
	m.network = twin.Snapshot{Nodes: s.Nodes, Classes: s.Classes, Links: s.Links, Flows: flows}
	m.figures = reuse.Resized(m.figures, len(flows))
}
