package simulated

import (
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/twin"
)

// watched plays IOS XR and SONiC, which take no Set here. IOS XR calls its default instance DEFAULT.
// SONiC has neither network instances nor QoS, and shows no carrier.
type watched struct{ openConfig }

var instancesPath = server.Root.To("network-instances")

func (d watched) boot() (configuration, error) {
	d.target.Unmodelled = []datatree.Path{server.AFTsPath, server.OSPFPath, isisPath, tePoliciesPath, systemPath.To("*", "hostname")}
	switch d.dialect {
	case SONiC:
		d.target.Models, d.target.Vendor = []string{"openconfig-interfaces", "openconfig-lldp", "sonic-db"}, "SONiC"
		d.target.Lacking = []datatree.Path{instancesPath, server.Root.To("qos"), server.Root.To("interfaces", "interface", "state", "oper-status")}
	case IOSXR:
		d.target.Models, d.target.Vendor = append(slices.Clone(models), "Cisco-IOS-XR-types"), "Cisco Systems, Inc."
	}
	config, err := d.configure("DEFAULT")
	if err != nil {
		return nil, err
	}
	return &fixedConfig{config, d.shown(config.leaves())}, nil
}

// shown turns the data of a device that has all of OpenConfig into this one's.
func (d watched) shown(data []server.Container) (kept []server.Container) {
	for _, c := range data {
		top := c.Path[0].GetName()
		switch {
		case d.dialect == SONiC && (top == "network-instances" || top == "qos"):
			continue
		case d.dialect == SONiC:
			c.Leaves = slices.DeleteFunc(slices.Clone(c.Leaves), func(l server.Leaf) bool { return l.Name == "oper-status" || l.Name == "type" })
		case top == "network-instances" && c.Path[1].GetKey()["name"] == server.NetworkInstance:
			c.Path = append(instancesPath.Entry("network-instance", "name", "DEFAULT"), c.Path[2:]...)
		}
		kept = append(kept, c)
	}
	return kept
}

func (d watched) renderFacts(network *twin.Snapshot) []server.Container {
	return d.shown(d.openConfig.renderFacts(network))
}

func (d watched) renderPortState() []server.Container { return d.shown(d.openConfig.renderPortState()) }

func (d watched) renderForwarding() []*server.Part {
	parts := d.openConfig.renderForwarding()
	for i, part := range parts {
		parts[i] = d.lab.part(d.shown(part.Containers()))
	}
	return parts
}

func (d watched) renderCounters(counts counts) *server.Part {
	return d.lab.part(d.shown(slices.Concat(d.renderPortCounters(counts), renderPolicyCounters(counts, "in-octets"))))
}

// fixedConfig takes no Set.
type fixedConfig struct {
	configuration
	shown []server.Container
}

func (c *fixedConfig) leaves() []server.Container { return c.shown }

func (*fixedConfig) edited(*gnmi.SetRequest, *twin.Snapshot) (configuration, error) {
	return nil, status.Error(codes.Unimplemented, errUnmanaged.Error())
}
