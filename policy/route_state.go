package policy

import (
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/nexthop"
	"github.com/twinroute/twinroute/twin"
)

// routing is next hops with integer weights for every node and destination,
// with their loads and cost kept up to date. It starts as what is installed,
// and refuses any change that would loop, so it is safe at all times.
type routing struct {
	ledger
	// hops is by destination and node. Its lists are never changed in place.
	hops [][][]twin.NextHop
	// through is each node's traffic, by destination and then node and class.
	through [][]float64
	trial   trial
	// safety is nil unless every single failure must be survived.
	safety *safety
	// undoLog has what each commit replaced, since the first mark.
	undoLog []replacedHops
	logging bool
}

type replacedHops struct {
	site
	hops []twin.NextHop
}

// site is one node's forwarding to one destination, by its position in the problem.
type site struct {
	destination int
	node        twin.NodeID
}

// trial is a change that has been worked out but not made.
type trial struct {
	site
	hops []twin.NextHop
	// nodes lists those downstream, each after its next hops, and through is the change in their traffic.
	nodes   []twin.NodeID
	through []float64
	// seen holds the number of the last trial that reached a node.
	number int32
	seen   []int32
}

func newRouting(p *problem) *routing {
	nodes := len(p.into)
	r := &routing{ledger: newLedger(p, p.fixedLoads()), trial: trial{through: make([]float64, nodes*p.classes), seen: make([]int32, nodes)}}
	for i := range p.destinations {
		d := &p.destinations[i]
		r.hops, r.through = append(r.hops, slices.Clone(d.installed)), append(r.through, slices.Clone(d.demand))
		r.spreadAll(i, 1)
	}
	return r
}

func (r *routing) at(s site) []twin.NextHop { return r.hops[s.destination][s.node] }

func (r *routing) traffic(s site) float64 {
	return sum(ofLink(r.through[s.destination], s.node, r.classes))
}

func (r *routing) changed(s site) bool {
	return !nexthop.SameSplit(r.at(s), r.destinations[s.destination].installed[s.node])
}

// downstreamFirst returns a destination's nodes, each after its next hops. It is valid until the next trial.
func (r *routing) downstreamFirst(destination int) []twin.NodeID {
	r.begin(site{destination, -1})
	for node := range twin.NodeID(len(r.into)) {
		r.descend(node)
	}
	return r.trial.nodes
}

func (r *routing) begin(s site) {
	t := &r.trial
	t.site, t.nodes = s, t.nodes[:0]
	t.number++
	r.beginChange()
}

// descend lists what lies downstream of a node, and reports whether that leads back to the trial's.
func (r *routing) descend(node twin.NodeID) (loops bool) {
	t := &r.trial
	if t.seen[node] == t.number || node == t.node {
		return node == t.node
	}
	t.seen[node] = t.number
	for _, hop := range r.hops[t.destination][node] {
		if r.descend(r.head[hop.Link]) {
			return true
		}
	}
	t.nodes = append(t.nodes, node)
	clear(ofLink(t.through, node, r.classes))
	return false
}

// spreadAll adds all of a destination's traffic to the loads, or with a sign of -1 takes it off.
func (r *routing) spreadAll(destination int, sign float64) {
	t := &r.trial
	order := r.downstreamFirst(destination)
	copy(t.through, r.destinations[destination].demand)
	for _, node := range slices.Backward(order) {
		r.spread(r.hops[destination][node], ofLink(t.through, node, r.classes), 1)
	}
	copy(r.through[destination], t.through)
	r.addChange(sign)
}

// replace sets all of a destination's next hops, which must be free of loops. The cost must then be measured anew.
func (r *routing) replace(destination int, hops [][]twin.NextHop) {
	r.spreadAll(destination, -1)
	copy(r.hops[destination], hops)
	r.spreadAll(destination, 1)
}

// spread adds rates, divided over some next hops, to the trial.
func (r *routing) spread(hops []twin.NextHop, rates []float64, sign float64) {
	t, perWeight := &r.trial, 1/float64(twin.TotalWeight(hops))
	for _, hop := range hops {
		l, share := hop.Link, float64(hop.Weight)*perWeight
		loads, next := r.touch(l), ofLink(t.through, r.head[l], r.classes)
		for c, rate := range rates {
			rate *= sign * share
			loads[c] += rate
			next[c] += rate
			r.change.hashing[l] += rate * (1 - share) * r.options.HashError
		}
	}
}

// delivers begins a trial, and says whether a site's traffic would arrive by other next hops, with no loop.
func (r *routing) delivers(s site, hops []twin.NextHop) bool {
	d := &r.destinations[s.destination]
	r.begin(s)
	for _, hop := range hops {
		if next := r.head[hop.Link]; next != d.to && len(d.installed[next]) == 0 || r.descend(next) {
			return false
		}
	}
	return len(hops) > 0
}

// try returns the cost if a site had other next hops, or infinity if they would
// loop or not deliver. It looks only downstream of the site.
func (r *routing) try(s site, hops []twin.NextHop) float64 {
	t, old := &r.trial, r.at(s)
	t.hops = hops
	if !r.delivers(s, hops) {
		return infinity
	}
	for _, hop := range old {
		r.descend(r.head[hop.Link])
	}
	rates := ofLink(r.through[s.destination], s.node, r.classes)
	r.spread(old, rates, -1)
	r.spread(hops, rates, 1)
	// Where the old and the new way have met again, only rounding is left of the change.
	negligible := 1e-9 * sum(rates)
	for _, node := range slices.Backward(t.nodes) {
		change := ofLink(t.through, node, r.classes)
		if slices.ContainsFunc(change, func(x float64) bool { return x > negligible || x < -negligible }) {
			r.spread(r.hops[s.destination][node], change, 1)
		}
	}
	return r.costWithChange()
}

// commit makes the change that was last tried, which must have had a finite cost.
func (r *routing) commit() {
	t := &r.trial
	if r.logging {
		r.undoLog = append(r.undoLog, replacedHops{t.site, r.at(t.site)})
	}
	r.hops[t.destination][t.node] = slices.Clone(t.hops)
	for _, node := range t.nodes {
		for c, change := range ofLink(t.through, node, r.classes) {
			r.through[t.destination][int(node)*r.classes+c] += change
		}
	}
	r.commitChange()
}

// Mark returns a function that takes back every commit after it.
func (r *routing) Mark() (restore func()) {
	r.logging = true
	length := len(r.undoLog)
	return func() {
		for _, old := range slices.Backward(slices.Clone(r.undoLog[length:])) {
			r.set(old.site, old.hops)
		}
		r.undoLog = r.undoLog[:length]
	}
}

// set makes a change if it is safe, whatever it costs.
func (r *routing) set(s site, hops []twin.NextHop) bool {
	safe := r.try(s, hops) < infinity
	if safe {
		r.commit()
	}
	return safe
}

// mix returns the routing as the start of an episode.
func (r *routing) mix() *mix {
	m := &mix{problem: r.problem, loads: slices.Clone(r.loads)}
	for i := range r.destinations {
		flows := make([]float32, len(r.head))
		for node, hops := range r.hops[i] {
			perWeight := max(0, r.traffic(site{i, twin.NodeID(node)})) / float64(twin.TotalWeight(hops))
			for _, hop := range hops {
				flows[hop.Link] = float32(perWeight * float64(hop.Weight))
			}
		}
		m.flows = append(m.flows, flows)
	}
	return m
}

// changedSites lists where the routing differs from what is installed.
func (r *routing) changedSites() (sites []site) {
	for i := range r.destinations {
		for node := range twin.NodeID(len(r.into)) {
			if s := (site{i, node}); r.changed(s) {
				sites = append(sites, s)
			}
		}
	}
	return sites
}
