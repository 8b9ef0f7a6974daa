package constellation

import (
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

const (
	// review is how often a gateway that follows the highest satellites looks for a higher one.
	review second = 15
	// leastHold is how long such a gateway keeps a link before it gives it up by choice.
	leastHold second = 60
)

// pass is a time in which a gateway sees a satellite.
type pass struct {
	interval
	satellite twin.NodeID
}

// antenna follows one pass at a time.
type antenna struct {
	busy bool
	pass
	// locked is when its link starts to carry traffic.
	locked second
}

type gateway struct {
	station
	id       twin.NodeID
	antennas []antenna
	// coming are the passes that have not begun, in order, and visible those under way.
	coming, visible []pass
}

// tracker points every gateway's antennas, second by second.
type tracker struct {
	*Constellation
	options          *Options
	end, acquisition second
	// served counts the antennas that point at each satellite.
	served   []int
	contacts map[pair][]interval
}

// feeders returns the times of the links from gateways to satellites.
func (c *Constellation) feeders(gateways []*gateway, o *Options) map[pair][]interval {
	k := &tracker{
		Constellation: c, options: o, end: second(o.Span / time.Second), acquisition: o.acquisition(),
		served: make([]int, len(c.Satellites)), contacts: make(map[pair][]interval),
	}
	k.findPasses(gateways)
	mostAntennas := 0
	for _, g := range gateways {
		mostAntennas = max(mostAntennas, len(g.antennas))
	}
	for now := range k.end {
		for _, g := range gateways {
			k.advance(g, now)
		}
		// Every gateway gets a first satellite before any gets a second.
		for turn := range mostAntennas {
			for _, g := range gateways {
				if turn < len(g.antennas) && g.busy() == turn {
					k.takeUp(g, now)
				}
			}
		}
		if o.Choice == Highest && now%review == 0 {
			for _, g := range gateways {
				k.climb(g, now)
			}
		}
	}
	for _, g := range gateways {
		for i := range g.antennas {
			k.release(g, &g.antennas[i], k.end)
		}
	}
	return k.contacts
}

func (k *tracker) findPasses(gateways []*gateway) {
	// Passes are followed beyond the span, so that its end does not sway the choice among them.
	const beyond = 30 * 60
	satellites := k.inService()
	// passes is by satellite, and then by gateway.
	passes := make([][][]interval, len(satellites))
	parallel.Each(len(satellites), func(i int) {
		satellite := k.craft(satellites[i])
		until := satellite.until(k.end + beyond)
		path := newTrack(satellite, until)
		for _, g := range gateways {
			passes[i] = append(passes[i], slices.Collect(g.aboveMaskOn(path).intervals(until)))
		}
	})
	for i, id := range satellites {
		for at, g := range gateways {
			for _, seen := range passes[i][at] {
				g.coming = append(g.coming, pass{seen, id})
			}
		}
	}
	for _, g := range gateways {
		sortBy(g.coming, func(p pass) float64 { return float64(p.start) })
	}
}

func (g *gateway) busy() (n int) {
	for i := range g.antennas {
		if g.antennas[i].busy {
			n++
		}
	}
	return n
}

// advance lets satellites rise and set.
func (k *tracker) advance(g *gateway, now second) {
	for len(g.coming) > 0 && g.coming[0].start <= now {
		g.visible, g.coming = append(g.visible, g.coming[0]), g.coming[1:]
	}
	g.visible = slices.DeleteFunc(g.visible, func(p pass) bool { return p.end <= now })
	for i := range g.antennas {
		if g.antennas[i].end <= now {
			k.release(g, &g.antennas[i], now)
		}
	}
}

func (k *tracker) release(g *gateway, a *antenna, now second) {
	if !a.busy {
		return
	}
	a.busy = false
	k.served[a.satellite]--
	if ends := (pair{g.id, a.satellite}); now > a.locked {
		k.contacts[ends] = append(k.contacts[ends], interval{a.locked, now})
	}
}

// lockedFrom says when a link that is begun now carries traffic. The timetable starts with its antennas locked.
func (k *tracker) lockedFrom(now second) second {
	if now == 0 {
		return 0
	}
	return now + k.acquisition
}

// choose returns the best pass that a gateway does not follow yet, and could.
func (k *tracker) choose(g *gateway, now second) (best pass, found bool) {
	var bestScore float64
	for _, p := range g.visible {
		full := k.options.GatewaysPerSatellite > 0 && k.served[p.satellite] >= k.options.GatewaysPerSatellite
		if full || p.end <= k.lockedFrom(now) || slices.ContainsFunc(g.antennas, func(a antenna) bool { return a.busy && a.satellite == p.satellite }) {
			continue
		}
		score := float64(p.end)
		if k.options.Choice == Highest {
			score = g.sinElevation(k.craft(p.satellite), now)
		}
		if !found || score > bestScore {
			best, bestScore, found = p, score, true
		}
	}
	return best, found
}

// takeUp points a free antenna, if there is a satellite for it.
func (k *tracker) takeUp(g *gateway, now second) {
	if p, found := k.choose(g, now); found {
		free := slices.IndexFunc(g.antennas, func(a antenna) bool { return !a.busy })
		g.antennas[free] = antenna{busy: true, pass: p, locked: k.lockedFrom(now)}
		k.served[p.satellite]++
	}
}

// climb turns the antenna with the lowest satellite to a higher one. A gateway with several does so only
// while another holds its link.
func (k *tracker) climb(g *gateway, now second) {
	higher, found := k.choose(g, now)
	if !found || g.busy() < len(g.antennas) {
		return
	}
	var lowest *antenna
	least := g.sinElevation(k.craft(higher.satellite), now)
	for i := range g.antennas {
		if height := g.sinElevation(k.craft(g.antennas[i].satellite), now); height < least {
			lowest, least = &g.antennas[i], height
		}
	}
	if lowest == nil || now < lowest.locked+leastHold {
		return
	}
	covers := func(a antenna) bool {
		return a.satellite != lowest.satellite && a.locked <= now && a.end >= k.lockedFrom(now)
	}
	if len(g.antennas) == 1 || slices.ContainsFunc(g.antennas, covers) {
		k.release(g, lowest, now)
		k.takeUp(g, now)
	}
}

// nextPass returns when a station first sees a satellite in service, within a day.
func (c *Constellation) nextPass(s station) (first pass, found bool) {
	end := second(PassHorizon / time.Second)
	for _, id := range c.inService() {
		satellite := c.craft(id)
		for seen := range s.aboveMask(satellite).intervals(satellite.until(end)) {
			first, found, end = pass{seen, id}, true, seen.start
			break
		}
	}
	return first, found
}
