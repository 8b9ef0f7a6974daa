package lab

import (
	"slices"
	"strconv"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/oc"
	"github.com/twinroute/twinroute/internal/target"
	"github.com/twinroute/twinroute/twin"
)

var models = []string{
	"openconfig-interfaces", "openconfig-if-ip", "openconfig-if-ethernet", "openconfig-lldp", "openconfig-qos", "openconfig-network-instance",
	"openconfig-local-routing", "openconfig-policy-forwarding", "openconfig-aft", "openconfig-ospfv2",
}

// boot gives a device its first configuration.
func (d *device) boot() error {
	network := d.lab.network
	d.config = new(oc.Device)
	for _, p := range d.ports {
		configureInterface(d.config, p)
	}
	for _, p := range d.outgoing() {
		var weights []float64
		for _, queue := range network.Links[p.out].Queues {
			weights = append(weights, queue.Weight)
		}
		p.qos(network.Links).Configure(d.config.GetOrCreateQos(), weights)
	}
	instance := d.config.GetOrCreateNetworkInstance(target.NetworkInstance)
	instance.Type = oc.NetworkInstanceTypes_NETWORK_INSTANCE_TYPE_DEFAULT_INSTANCE
	protocol := instance.GetOrCreateProtocol(oc.PolicyTypes_INSTALL_PROTOCOL_TYPE_STATIC, "DEFAULT")
	for _, route := range network.Routes {
		if route.Node == d.id {
			d.configureRoute(protocol, route)
		}
	}
	d.program(d.config, 0)
	d.target.Step, d.target.Commit, d.target.Models = d.lab.options.Step, d.set, models
	d.target.Unmodelled = []datatree.Path{target.AFTsPath, target.OSPFPath, target.ShapedRatePath, systemPath.To("state", "hostname"), systemPath.To("config", "hostname")}
	d.facts = target.Lazy(d.lab.now, func() []target.Container { return d.renderFacts(network) })
	if d.lab.options.Probes {
		d.target.Unmodelled = append(d.target.Unmodelled, probesPath)
		for rule := range d.offered {
			if rule/len(network.Classes) != int(d.id) {
				d.probed[rule] = probeCounters{}
			}
		}
	}
	d.rules = target.Lazy(d.lab.now, func() (data []target.Container) {
		for _, rule := range d.countingRules(network) {
			data = append(data, rule.Describe()...)
		}
		return data
	}, target.RulesPath)
	var err error
	d.settings, err = target.RenderConfig(d.config)
	d.configured = d.lab.part(d.settings)
	return err
}

func configureInterface(config *oc.Device, p *port) {
	port := config.GetOrCreateInterface(p.name)
	port.Type = oc.IETFInterfaces_InterfaceType_ethernetCsmacd
	port.Enabled = new(true)
	sub := port.GetOrCreateSubinterface(0)
	if p.device.lab.options.Unnumbered {
		v4, v6, lender := sub.GetOrCreateIpv4().GetOrCreateUnnumbered(), sub.GetOrCreateIpv6().GetOrCreateUnnumbered(), p.device.names.loopback+"0"
		v4.Enabled, v4.GetOrCreateInterfaceRef().Interface = new(true), new(lender)
		v6.Enabled, v6.GetOrCreateInterfaceRef().Interface = new(true), new(lender)
		return
	}
	sub.GetOrCreateIpv4().GetOrCreateAddress(p.addresses[0].String()).PrefixLength = new(uint8(31))
	sub.GetOrCreateIpv6().GetOrCreateAddress(p.addresses[1].String()).PrefixLength = new(uint8(127))
}

func (d *device) configureRoute(protocol *oc.NetworkInstance_Protocol, route twin.Route) {
	network := d.lab.network
	prefix := network.Nodes[route.To].Prefixes[0]
	static := protocol.GetOrCreateStatic(prefix.String())
	static.SetTag = oc.UnionUint32(d.lab.options.RouteTag)
	for i, hop := range route.NextHops {
		entry := static.GetOrCreateNextHop(strconv.Itoa(i))
		entry.NextHop = oc.UnionString(d.portOf(hop.Link).peer.addresses[familyOf(prefix)].String())
		if d.lab.options.Unnumbered {
			entry.GetOrCreateInterfaceRef().Interface = new(d.portOf(hop.Link).name)
		}
		if network.Nodes[d.id].Split == twin.SplitWeighted {
			entry.WecmpWeight = oc.UnionUint64(hop.Weight)
		}
	}
}

func (d *device) portOf(link twin.LinkID) *port {
	return d.ports[slices.IndexFunc(d.ports, func(p *port) bool { return p.out == link })]
}
