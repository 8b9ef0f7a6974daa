package simulated

import (
	"cmp"
	"net/netip"
	"slices"
	"sync"

	"google.golang.org/grpc"

	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/twin"
)

// device is one node's gNMI target.
type device struct {
	target server.Server
	// own serves the configuration that Junos keeps apart from OpenConfig. It is nil on the others.
	own     *server.Server
	lab     *Lab
	id      twin.NodeID
	name    string
	dialect string
	names   names
	persona persona
	gate    *gate
	server  *grpc.Server
	ports   []*port
	faults  Faults
	absent  bool

	// power is held through a Set and through a reboot.
	power sync.Mutex
	// off is closed, and replaced, when the device is switched off.
	off chan struct{}
	// config is replaced by each Set, never altered. blank is what a reboot leaves.
	config, blank configuration
	// committed counts Sets that were accepted, and programmed is the last of them in force.
	committed, programmed int
	static                map[netip.Prefix][]twin.NextHop
	preferences           map[netip.Prefix]uint32
	routes                []twin.Route
	// policy is in force on the edge, and detours are what it does. Both are replaced, never altered.
	policy  []policyRule
	detours []twin.Detour
	matched map[ruleID]count
	// counting has the rules that count flows. It never changes.
	counting []server.Rule
	// counterPaths is for the dialects of OpenConfig.
	counterPaths func() *counterPaths
	// offered and probed are by ruleIndex.
	offered            map[int]count
	probed             map[int]probeCounters
	entered, delivered count

	// These parts are the data tree, but for its counters.
	configured, portState   keptPart
	instances, facts, rules *server.Part
	forwarding              []*server.Part
}

// boot gives a device its first configuration.
func (d *device) boot() (err error) {
	network := d.lab.network
	d.persona = d.newPersona()
	if d.config, err = d.persona.boot(); err != nil {
		return err
	}
	if d.blank, err = d.withoutSteering(); err != nil {
		return err
	}
	d.program(d.config, 0)
	d.target.Checkpoint = d.checkpoint
	d.target.Step, d.target.Commit = d.lab.options.Step, d.set
	d.showConfig()
	d.facts = server.Lazy(d.lab.now, d.describe(network))
	for rule := 0; d.lab.options.Probes && rule < len(network.Nodes)*len(network.Classes); rule++ {
		if to := rule / len(network.Classes); to != int(d.id) && !d.lab.relay[to] {
			d.probed[rule] = probeCounters{}
		}
	}
	return nil
}

// withoutSteering returns the first configuration, less the routes and detours that the network starts with.
func (d *device) withoutSteering() (configuration, error) {
	network := d.lab.network
	if !slices.ContainsFunc(network.Routes, func(r twin.Route) bool { return r.Node == d.id }) && len(d.config.edgePolicy()) == 0 {
		return d.config, nil
	}
	d.lab.network, d.target.Models = network.WithoutSteering(), nil
	defer func() { d.lab.network = network }()
	return d.persona.boot()
}

// publish makes the device's present data visible.
func (d *device) publish() {
	parts := []*server.Part{d.configured.Part, d.instances, d.facts, d.portState.Part, d.rules, d.persona.renderCounters(d.counts())}
	d.target.Publish(d.lab.now, append(parts, d.forwarding...)...)
	if d.own != nil {
		d.own.Publish(d.lab.now, d.lab.part(d.config.(*junosConfig).own.Containers()))
	}
}

func (d *device) portOf(link twin.LinkID) *port { return d.lab.leaving[link] }

func (d *device) outgoing() []*port {
	return slices.DeleteFunc(slices.Clone(d.ports), func(p *port) bool { return p.out == noLink })
}

// program puts a configuration's static routes and forwarding policy in force, unless a later one got there first.
func (d *device) program(config configuration, commit int) {
	if commit < d.programmed {
		return
	}
	d.programmed = commit
	d.programPolicy(config.edgePolicy())
	d.static, d.preferences = make(map[netip.Prefix][]twin.NextHop), make(map[netip.Prefix]uint32)
	for prefix, candidates := range config.usableNextHops() {
		best := slices.MinFunc(candidates, candidate.compare)
		d.preferences[prefix] = best.preference
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.compare(best) > 0 })
		slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.Link, b.Link) })
		even := slices.ContainsFunc(candidates, func(c candidate) bool { return c.Weight == 0 })
		d.lab.tables.Learn(prefix)
		for _, c := range candidates {
			if even {
				c.Weight = 1
			}
			d.static[prefix] = append(d.static[prefix], c.NextHop)
		}
	}
	d.routes = nil
	for _, to := range d.lab.destinations {
		if hops := d.static[d.lab.network.Nodes[to].Prefixes[0]]; hops != nil && to != d.id {
			d.routes = append(d.routes, twin.Route{Node: d.id, To: to, NextHops: hops})
		}
	}
	d.lab.steers[d.id] = len(d.routes)+len(d.detours) > 0
}

// candidate is a static next hop. Its weight is 0 if it states none.
type candidate struct {
	twin.NextHop
	preference, metric uint32
}

func (c candidate) compare(other candidate) int {
	return cmp.Or(cmp.Compare(c.preference, other.preference), cmp.Compare(c.metric, other.metric))
}

// weighted returns a link's queues with the weights that are configured.
func (d *device) weighted(p *port, queues []twin.Queue) []twin.Queue {
	for i, weight := range d.config.weights(p, d.lab.network.Links) {
		if weight > 0 && queues[i].Weight != float64(weight) {
			queues = slices.Clone(queues)
			queues[i].Weight = float64(weight)
		}
	}
	return queues
}

func hasCarrier(link *twin.Link) bool { return !link.Down || link.Silent }

func (d *device) igpRoutes() map[netip.Prefix][]twin.NextHop {
	routes := make(map[netip.Prefix][]twin.NextHop)
	for to, node := range d.lab.network.Nodes {
		if hops := d.lab.igp.NextHops(d.id, twin.NodeID(to)); len(hops) > 0 {
			for _, prefix := range node.Prefixes {
				routes[prefix] = hops
			}
		}
	}
	return routes
}

// liveStatic returns a static route's next hops that have a carrier.
func (d *device) liveStatic(prefix netip.Prefix) []twin.NextHop {
	return slices.DeleteFunc(slices.Clone(d.static[prefix]), func(h twin.NextHop) bool { return !hasCarrier(&d.lab.network.Links[h.Link]) })
}

func (d *device) resetServers() {
	d.target.Reset()
	if d.own != nil {
		d.own.Reset()
	}
}
