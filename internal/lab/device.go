package lab

import (
	"cmp"
	"net/netip"
	"slices"
	"sync"

	"google.golang.org/grpc"

	"github.com/twinroute/twinroute/internal/oc"
	"github.com/twinroute/twinroute/internal/target"
	"github.com/twinroute/twinroute/twin"
)

// igpPreference is OSPF's usual one. A static route must have a lower one to be used.
const igpPreference = 110

// device is one node's gNMI target.
type device struct {
	target  target.Server
	lab     *Lab
	id      twin.NodeID
	name    string
	dialect string
	names   names
	gate    *gate
	server  *grpc.Server
	ports   []*port
	faults  Faults
	absent  bool

	// setting is held through a Set. Either it or the lab's lock is enough to read config and settings.
	setting sync.Mutex
	// config is replaced by each Set, never altered.
	config *oc.Device
	// committed counts Sets that were accepted, and programmed is the last of them in force.
	committed, programmed int
	static                map[netip.Prefix][]twin.NextHop
	routes                []twin.Route
	// offered and probed are by ruleIndex.
	offered   []count
	probed    map[int]probeCounters
	delivered count

	settings []target.Container
	// These parts are the data tree, but for its counters.
	configured, facts, rules, state *target.Part
}

func (d *device) outgoing() []*port {
	return slices.DeleteFunc(slices.Clone(d.ports), func(p *port) bool { return p.out == noLink })
}

// program puts a configuration's static routes in force, unless a later one got there first.
func (d *device) program(config *oc.Device, commit int) {
	if commit < d.programmed {
		return
	}
	d.programmed = commit
	d.static = make(map[netip.Prefix][]twin.NextHop)
	for prefix, candidates := range d.usableNextHops(config) {
		best := slices.MinFunc(candidates, candidate.compare)
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.compare(best) > 0 })
		slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.Link, b.Link) })
		even := slices.ContainsFunc(candidates, func(c candidate) bool { return c.Weight == 0 })
		for _, c := range candidates {
			if even {
				c.Weight = 1
			}
			d.static[prefix] = append(d.static[prefix], c.NextHop)
		}
	}
	d.routes = nil
	for to, node := range d.lab.network.Nodes {
		if hops := d.static[node.Prefixes[0]]; hops != nil && twin.NodeID(to) != d.id {
			d.routes = append(d.routes, twin.Route{Node: d.id, To: twin.NodeID(to), NextHops: hops})
		}
	}
}

// candidate is a static next hop. Its weight is 0 if it states none.
type candidate struct {
	twin.NextHop
	preference, metric uint32
}

func (c candidate) compare(other candidate) int {
	return cmp.Or(cmp.Compare(c.preference, other.preference), cmp.Compare(c.metric, other.metric))
}

// usableNextHops lists the static next hops that are a neighbour's address and beat the IGP.
func (d *device) usableNextHops(config *oc.Device) map[netip.Prefix][]candidate {
	usable := make(map[netip.Prefix][]candidate)
	ports := d.outgoing()
	for _, protocol := range config.GetNetworkInstance(target.NetworkInstance).Protocol {
		for key, static := range protocol.Static {
			prefix, _ := netip.ParsePrefix(key)
			for _, hop := range static.NextHop {
				text, _ := hop.NextHop.(oc.UnionString)
				address, _ := netip.ParseAddr(string(text))
				weight, _ := hop.WecmpWeight.(oc.UnionUint64)
				preference, metric := *cmp.Or(hop.Preference, new(uint32(1))), *cmp.Or(hop.Metric, new(uint32))
				through := *cmp.Or(hop.GetInterfaceRef(), &oc.NetworkInstance_Protocol_Static_NextHop_InterfaceRef{})
				at := slices.IndexFunc(ports, func(p *port) bool { return p.reaches(address, *cmp.Or(through.Interface, new(""))) })
				if at >= 0 && preference < igpPreference {
					usable[prefix] = append(usable[prefix], candidate{twin.NextHop{Link: ports[at].out, Weight: int32(weight)}, preference, metric})
				}
			}
		}
	}
	return usable
}

// weighted returns a link's queues with the weights that are configured.
func (d *device) weighted(p *port, queues []twin.Queue) []twin.Queue {
	queues = slices.Clone(queues)
	for i, weight := range p.qos(d.lab.network.Links).Weights(d.config) {
		if weight > 0 {
			queues[i].Weight = float64(weight)
		}
	}
	return queues
}
