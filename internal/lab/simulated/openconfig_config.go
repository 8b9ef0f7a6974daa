package simulated

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/gnmi/openconfig"
	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/twin"
)

// igpPreference is OSPF's usual one. A static route must have a lower one to be used.
const igpPreference = 110

const maxWeight = 1 << 20

var enabledPath = server.Root.To("interfaces", "interface", "config", "enabled")

type ocConfig struct {
	device   *device
	root     *openconfig.Device
	settings []server.Container
	policy   []policyRule
}

func (c *ocConfig) edgePolicy() []policyRule { return c.policy }

func (c *ocConfig) leaves() []server.Container { return c.settings }

func (c *ocConfig) enabled(p *port) bool {
	enabled := c.root.GetInterface(p.name).Enabled
	return enabled == nil || *enabled
}

func (c *ocConfig) weights(p *port, links []twin.Link) []uint64 { return p.qos(links).Weights(c.root) }

func (c *ocConfig) usableNextHops() map[netip.Prefix][]candidate {
	usable := make(map[netip.Prefix][]candidate)
	ports := c.device.outgoing()
	for _, protocol := range c.root.GetNetworkInstance(server.NetworkInstance).Protocol {
		for key, static := range protocol.Static {
			prefix, _ := netip.ParsePrefix(key)
			for _, hop := range static.NextHop {
				text, _ := hop.NextHop.(openconfig.UnionString)
				address, _ := netip.ParseAddr(string(text))
				weight, _ := hop.WecmpWeight.(openconfig.UnionUint64)
				preference, metric := *cmp.Or(hop.Preference, new(uint32(1))), *cmp.Or(hop.Metric, new(uint32))
				through := *cmp.Or(hop.GetInterfaceRef(), &openconfig.NetworkInstance_Protocol_Static_NextHop_InterfaceRef{})
				at := slices.IndexFunc(ports, func(p *port) bool { return p.reaches(address, *cmp.Or(through.Interface, new(""))) })
				if at >= 0 && preference < igpPreference {
					usable[prefix] = append(usable[prefix], candidate{twin.NextHop{Link: ports[at].out, Weight: int32(weight)}, preference, metric})
				}
			}
		}
	}
	return usable
}

func (c *ocConfig) edited(edits *gnmi.SetRequest, network *twin.Snapshot) (configuration, error) {
	d := c.device
	config, settings, err := server.EditRoutes(c.root, c.settings, edits)
	if err != nil {
		return nil, err
	}
	var forDetours []datatree.Path
	if network.Nodes[d.id].TakesDetours() {
		forDetours = []datatree.Path{policyForwardingPath, nextHopGroupsPath}
	}
	if !server.Within(edits, forDetours...) {
		writable := append([]datatree.Path{server.StaticPath, enabledPath, server.PoliciesPath, server.BindingPath}, forDetours...)
		if err := server.OnlyUnder(c.settings, settings, onlySimulated, writable...); err != nil {
			return nil, err
		}
		for _, p := range d.outgoing() {
			if err := p.qos(network.Links).Check(config); err != nil {
				return nil, err
			}
		}
	}
	policy, err := d.edgePolicy(config.GetNetworkInstance(server.NetworkInstance), network)
	split := network.Nodes[d.id].Split
	if d.playsEOS() {
		split = max(split, twin.SplitEven)
	}
	if err := cmp.Or(err, c.checkProtocols(config), checkRoutes(config, split)); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return &ocConfig{d, config, settings, policy}, nil
}

func (c *ocConfig) checkProtocols(config *openconfig.Device) error {
	for key, protocol := range config.GetNetworkInstance(server.NetworkInstance).Protocol {
		if err := c.device.checkLegacyRoutes(protocol); err != nil {
			return err
		}
		if c.device.playsEOS() && key.Name != eosStaticName {
			return fmt.Errorf("the static protocol is named %s, not %q", eosStaticName, key.Name)
		}
	}
	return nil
}

// checkRoutes holds static routes to what the node can do.
func checkRoutes(config *openconfig.Device, split twin.Split) error {
	for _, protocol := range config.GetNetworkInstance(server.NetworkInstance).Protocol {
		for key, static := range protocol.Static {
			if split == twin.SplitNone {
				return errUnmanaged
			}
			if prefix, err := netip.ParsePrefix(key); err != nil || prefix != prefix.Masked() {
				return fmt.Errorf("%q is not a prefix with its host bits clear", key)
			}
			for index, hop := range static.NextHop {
				if err := checkNextHop(hop, split); err != nil {
					return fmt.Errorf("route %s, next hop %q: %w", key, index, err)
				}
			}
		}
	}
	return nil
}

func checkNextHop(hop *openconfig.NetworkInstance_Protocol_Static_NextHop, split twin.Split) error {
	if _, isAddress := hop.NextHop.(openconfig.UnionString); !isAddress || hop.Recurse != nil && *hop.Recurse {
		return errors.New("the lab takes only IP addresses that are not recursive")
	}
	if hop.WecmpWeight == nil {
		return nil
	}
	if split == twin.SplitEven {
		return errors.New("this node splits evenly, and takes no wecmp-weight")
	}
	if weight, _ := hop.WecmpWeight.(openconfig.UnionUint64); weight < 1 || weight > maxWeight {
		return fmt.Errorf("wecmp-weight must be from 1 to %d", maxWeight)
	}
	return nil
}
