package lab

import (
	"math"
	"slices"
	"strconv"

	"github.com/twinroute/twinroute/internal/oc"
	"github.com/twinroute/twinroute/twin"
)

// roundRobinSequence puts a port's weighted scheduler after all its strict ones.
const roundRobinSequence = 1000

// boot gives a device its first configuration.
func (d *device) boot() error {
	network := d.lab.network
	d.config = new(oc.Device)
	for _, p := range d.ports {
		configureInterface(d.config, p)
	}
	for _, p := range d.outgoing() {
		configureQueues(d.config.GetOrCreateQos(), p, &network.Links[p.out])
	}
	instance := d.config.GetOrCreateNetworkInstance(NetworkInstance)
	instance.Type = oc.NetworkInstanceTypes_NETWORK_INSTANCE_TYPE_DEFAULT_INSTANCE
	protocol := instance.GetOrCreateProtocol(oc.PolicyTypes_INSTALL_PROTOCOL_TYPE_STATIC, "DEFAULT")
	for _, route := range network.Routes {
		if route.Node == d.id {
			d.configureRoute(protocol, route)
		}
	}
	d.program(d.config, 0)
	d.rules = d.renderRules()
	var err error
	d.settings, err = renderConfig(d.config)
	return err
}

func configureInterface(config *oc.Device, p *port) {
	port := config.GetOrCreateInterface(p.name)
	port.Type = oc.IETFInterfaces_InterfaceType_ethernetCsmacd
	port.Enabled = new(true)
	sub := port.GetOrCreateSubinterface(0)
	sub.GetOrCreateIpv4().GetOrCreateAddress(p.addresses[0].String()).PrefixLength = new(uint8(31))
	sub.GetOrCreateIpv6().GetOrCreateAddress(p.addresses[1].String()).PrefixLength = new(uint8(127))
}

func configureQueues(qos *oc.Qos, p *port, link *twin.Link) {
	port := qos.GetOrCreateInterface(p.name)
	port.GetOrCreateInterfaceRef().Interface = new(p.name)
	port.GetOrCreateOutput().GetOrCreateSchedulerPolicy().Name = new(p.name)
	policy := qos.GetOrCreateSchedulerPolicy(p.name)
	strict := link.StrictQueues()
	scale := wholeScale(link.Queues[strict:])
	for i, name := range p.queues {
		qos.GetOrCreateQueue(name)
		port.Output.GetOrCreateQueue(name)
		var input *oc.Qos_SchedulerPolicy_Scheduler_Input
		if i < strict {
			scheduler := policy.GetOrCreateScheduler(uint32(i))
			scheduler.Priority = oc.Scheduler_Priority_STRICT
			input = scheduler.GetOrCreateInput(name)
		} else {
			input = policy.GetOrCreateScheduler(roundRobinSequence).GetOrCreateInput(name)
			input.Weight = new(uint64(max(1, math.Round(link.Queues[i].Weight*scale))))
		}
		input.InputType, input.Queue = oc.Input_InputType_QUEUE, new(name)
	}
}

// wholeScale finds a power of ten that makes weights whole, as OpenConfig wants them, or nearly so.
func wholeScale(queues []twin.Queue) float64 {
	scale := 1.0
	fractional := func(q twin.Queue) bool {
		return math.Abs(q.Weight*scale-math.Round(q.Weight*scale)) > 1e-4*q.Weight*scale
	}
	for scale < 1e12 && slices.ContainsFunc(queues, fractional) {
		scale *= 10
	}
	return scale
}

func (d *device) configureRoute(protocol *oc.NetworkInstance_Protocol, route twin.Route) {
	network := d.lab.network
	prefix := network.Nodes[route.To].Prefixes[0]
	static := protocol.GetOrCreateStatic(prefix.String())
	static.SetTag = oc.UnionUint32(d.lab.options.RouteTag)
	for i, hop := range route.NextHops {
		entry := static.GetOrCreateNextHop(strconv.Itoa(i))
		entry.NextHop = oc.UnionString(d.portOf(hop.Link).peer.addresses[familyOf(prefix)].String())
		if network.Nodes[d.id].Split == twin.SplitWeighted {
			entry.WecmpWeight = oc.UnionUint64(hop.Weight)
		}
	}
}

func (d *device) portOf(link twin.LinkID) *port {
	return d.ports[slices.IndexFunc(d.ports, func(p *port) bool { return p.out == link })]
}
