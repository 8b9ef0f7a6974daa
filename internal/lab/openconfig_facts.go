package lab

import (
	"strconv"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/target"
	"github.com/twinroute/twinroute/twin"
)

// mirror adds OpenConfig's twin containers.
func (l *listing) mirror(path datatree.Path, leaves ...target.Leaf) {
	l.add(path.To("config"), leaves...)
	l.add(path.To("state"), leaves...)
}

func (d openConfig) renderFacts(network *twin.Snapshot) []target.Container {
	var data listing
	join := func(instance, name string) {
		path := target.Root.To("network-instances").Entry("network-instance", "name", instance).To("interfaces").Entry("interface", "id", name+".0")
		data.mirror(path, target.Text("id", name+".0"), target.Text("interface", name), target.Number("subinterface", 0))
	}
	for _, p := range d.ports {
		join(target.NetworkInstance, p.name)
		capacity := p.link(network).Capacity
		if speed, ok := standardSpeed(capacity); ok {
			data.add(target.InterfacePath(p.name).To("ethernet", "state"), target.Identity("port-speed", "SPEED_"+speed+"B"))
		} else if d.dialect != EOS {
			data.add(target.InterfacePath(p.name).To("state"), target.Counter(target.ShapedRate, float64(capacity)))
		}
	}
	for _, s := range d.stubs(network) {
		kind, instance, path := "ethernetCsmacd", target.NetworkInstance, target.InterfacePath(s.name)
		if s.role == loopback {
			kind = "softwareLoopback"
		} else if s.role == management && d.dialect != EOS {
			instance = "mgmt"
		}
		join(instance, s.name)
		data.mirror(path, target.Text("name", s.name), target.Identity("type", kind))
		data.add(path.To("state"), target.Status("admin-status", true), target.Status("oper-status", true), target.Bool("management", s.role == management))
		for _, address := range s.addresses {
			ip := address.Addr().String()
			data.mirror(path.To("subinterfaces").Entry("subinterface", "index", "0").To(target.Family(address.Addr()), "addresses").Entry("address", "ip", ip),
				target.Text("ip", ip), target.Number("prefix-length", uint64(address.Bits())))
		}
	}
	data.mirror(target.Root.To("lldp"), target.Bool("enabled", !d.lab.options.NoLLDP))
	if !d.lab.options.NoLLDP {
		data.add(target.Root.To("lldp", "state"), target.Text("system-name", d.name), target.Text("chassis-id", d.chassisID()), target.Text("chassis-id-type", "MAC_ADDRESS"))
	}
	data.mirror(systemPath, target.Text("hostname", d.name))
	d.renderClassifiers(&data, network)
	if d.dialect != EOS {
		d.renderBuffers(&data, network)
	}
	return data
}

var systemPath = target.Root.To("system")

func (d openConfig) renderClassifiers(data *listing, network *twin.Snapshot) {
	qos := target.Root.To("qos")
	for id, queue := range d.classQueues(network) {
		class := network.Classes[id]
		data.mirror(qos.To("forwarding-groups").Entry("forwarding-group", "name", class.Name), target.Text("name", class.Name), target.Text("output-queue", queue))
		for _, ip := range []string{"ipv4", "ipv6"} {
			term := qos.To("classifiers").Entry("classifier", "name", ip).To("terms").Entry("term", "id", strconv.Itoa(id))
			data.mirror(term.To("actions"), target.Text("target-group", class.Name))
			if len(class.DSCP) > 0 {
				data.mirror(term.To("conditions", ip), target.Numbers("dscp-set", class.DSCP))
			}
		}
	}
	if len(d.outgoing()) == 0 {
		return
	}
	for _, ip := range [][2]string{{"ipv4", "IPV4"}, {"ipv6", "IPV6"}} {
		about := []target.Leaf{target.Text("name", ip[0]), target.Text("type", ip[1])}
		data.mirror(qos.To("classifiers").Entry("classifier", "name", ip[0]), about...)
		for _, p := range d.outgoing() {
			data.mirror(qos.To("interfaces").Entry("interface", "interface-id", p.name).To("input", "classifiers").Entry("classifier", "type", ip[1]), about...)
		}
	}
}

func (d openConfig) renderBuffers(data *listing, network *twin.Snapshot) {
	qos := target.Root.To("qos")
	for _, p := range d.outgoing() {
		data.mirror(qos.To("interfaces").Entry("interface", "interface-id", p.name).To("output"), target.Text("buffer-allocation-profile", p.name))
		profile := qos.To("buffer-allocation-profiles").Entry("buffer-allocation-profile", "name", p.name)
		for q, size := range p.bufferSizes(network, d.lab.meanPacket) {
			data.mirror(profile.To("queues").Entry("queue", "name", p.queues[q]), target.Text("name", p.queues[q]), target.WideNumber("dedicated-buffer", size))
		}
	}
}
