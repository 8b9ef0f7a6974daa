package policy

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/twin"
)

// segments is the baseline's forwarding towards some nodes, laid out to price and to load every way to them at once.
type segments struct {
	*problem
	// ends lists those nodes. The other lists are by node, and empty for one that is not an end.
	ends  []twin.NodeID
	isEnd []bool
	// hops has the next hops towards an end, those of a node after those that they lead to.
	hops [][]hop
	// cutOff lists the nodes from which the baseline does not deliver.
	cutOff [][]twin.NodeID
	// carriers has one for each part of the work. Their number is fixed by the problem, so a plan is the same on any number of cores.
	carriers []carrier
}

// hop is small, since a pass over all of them is bound by memory. A network has fewer than 65,536 nodes.
type hop struct {
	arc
	tail, head uint16
}

type arc struct {
	link  twin.LinkID
	share float32
}

// carrier is the working memory of one part of the loading.
type carrier struct{ loads, through []float64 }

// priceTable has the price of following the baseline, by end and then by the node that it starts from.
type priceTable struct {
	ofLink []float32
	to     [][]float32
}

var unaffordable = float32(math.Inf(1))

func newSegments(p *problem, baseline *twin.Forwarding, ends []twin.NodeID) *segments {
	const workWorthSharing, parts = 30_000, 4
	nodes := len(p.into)
	g := &segments{
		problem: p, ends: ends, isEnd: make([]bool, nodes), hops: make([][]hop, nodes), cutOff: make([][]twin.NodeID, nodes),
		carriers: make([]carrier, 1),
	}
	if len(ends)*nodes > workWorthSharing {
		g.carriers = make([]carrier, parts)
	}
	g.inParts(len(ends), func(_, first, last int) {
		var hops []hop
		for _, end := range ends[first:last] {
			hops = g.appendHops(hops[:0], baseline, end)
			g.isEnd[end], g.hops[end] = true, slices.Clone(hops)
		}
	})
	return g
}

func (g *segments) appendHops(hops []hop, baseline *twin.Forwarding, end twin.NodeID) []hop {
	for _, node := range baseline.Order(end) {
		if baseline.Reach(node, end) < 1 {
			g.cutOff[end] = append(g.cutOff[end], node)
			continue
		}
		next := baseline.NextHops(node, end)
		total := float32(twin.TotalWeight(next))
		for _, n := range next {
			hops = append(hops, hop{arc{n.Link, float32(n.Weight) / total}, uint16(node), uint16(g.head[n.Link])})
		}
	}
	return hops
}

// inParts divides the numbers below a count among the parts of the work, which run side by side.
func (g *segments) inParts(count int, work func(part, first, last int)) {
	parts := len(g.carriers)
	if parts == 1 {
		work(0, 0, count)
		return
	}
	parallel.Each(parts, func(part int) { work(part, part*count/parts, (part+1)*count/parts) })
}

// price fills a table from each link's price, in one pass for each end.
func (g *segments) price(table *priceTable, ofLink func(twin.LinkID) float64) {
	if table.to == nil {
		table.ofLink, table.to = make([]float32, len(g.head)), make([][]float32, len(g.into))
	}
	for _, l := range g.live {
		table.ofLink[l] = float32(ofLink(l))
	}
	g.inParts(len(g.ends), func(_, first, last int) {
		for _, end := range g.ends[first:last] {
			row, prices := reuse.Zeroed(table.to[end], len(g.into)), table.ofLink
			for _, node := range g.cutOff[end] {
				row[node] = unaffordable
			}
			for _, h := range g.hops[end] {
				row[h.tail] += h.share * (prices[h.link] + row[h.head])
			}
			table.to[end] = row
		}
	})
}

// priceOf returns the price of one path of a detour, whose waypoints must be ends.
func (g *segments) priceOf(table *priceTable, from, to twin.NodeID, path twin.DetourPath) (price float32) {
	if path.Link != twin.NoLink {
		price, from = table.ofLink[path.Link], g.head[path.Link]
	}
	for _, waypoint := range path.Via {
		price += table.to[waypoint][from]
		from = waypoint
	}
	return price + table.to[to][from]
}

// dispatch lists traffic that waits to be loaded. It goes by numbers that mean something only to whoever sends and loads it.
type dispatch struct {
	// entering is by end, and has nodes. leaving has links.
	entering [][]entry[twin.NodeID]
	leaving  []entry[twin.LinkID]
}

type entry[Place any] struct {
	at      Place
	traffic int32
}

func (d *dispatch) reset(nodes int) {
	d.entering, d.leaving = reuse.Resized(d.entering, nodes), d.leaving[:0]
	for end := range d.entering {
		d.entering[end] = d.entering[end][:0]
	}
}

// send puts some traffic on one path of a detour, whose waypoints must be ends.
func (g *segments) send(d *dispatch, from, to twin.NodeID, path twin.DetourPath, traffic int) {
	if path.Link != twin.NoLink {
		d.leaving = append(d.leaving, entry[twin.LinkID]{path.Link, int32(traffic)})
		from = g.head[path.Link]
	}
	for _, waypoint := range path.Via {
		d.entering[waypoint] = append(d.entering[waypoint], entry[twin.NodeID]{from, int32(traffic)})
		from = waypoint
	}
	d.entering[to] = append(d.entering[to], entry[twin.NodeID]{from, int32(traffic)})
}

// carry adds all that was sent to some loads, in one pass for each end. The loads have so many columns for each link,
// and add puts the rates of some traffic into such columns.
func (g *segments) carry(loads []float64, columns int, add func(into []float64, traffic int32), sent ...dispatch) {
	g.inParts(len(g.ends), func(part, first, last int) {
		c := &g.carriers[part]
		c.loads = reuse.Zeroed(c.loads, len(loads))
		for _, end := range g.ends[first:last] {
			if !slices.ContainsFunc(sent, func(d dispatch) bool { return len(d.entering[end]) > 0 }) {
				continue
			}
			c.through = reuse.Zeroed(c.through, len(g.into)*columns)
			for i := range sent {
				for _, e := range sent[i].entering[end] {
					add(ofLink(c.through, e.at, columns), e.traffic)
				}
			}
			c.follow(g.hops[end], columns)
		}
	})
	for i := range sent {
		for _, e := range sent[i].leaving {
			add(ofLink(loads, e.at, columns), e.traffic)
		}
	}
	for _, c := range g.carriers {
		addScaled(loads, 1, c.loads)
	}
}

func (c *carrier) follow(hops []hop, columns int) {
	loads, through := c.loads, c.through
	if columns == 1 {
		for i := len(hops) - 1; i >= 0; i-- {
			h := &hops[i]
			rate := float64(h.share) * through[h.tail]
			loads[h.link] += rate
			through[h.head] += rate
		}
		return
	}
	for _, h := range slices.Backward(hops) {
		onLink, next := ofLink(loads, h.link, columns), through[int(h.head)*columns:][:columns]
		for column, rate := range through[int(h.tail)*columns:][:columns] {
			rate *= float64(h.share)
			onLink[column] += rate
			next[column] += rate
		}
	}
}

func addScaled(into []float64, scale float64, values []float64) {
	for i, value := range values[:len(into)] {
		into[i] += scale * value
	}
}
