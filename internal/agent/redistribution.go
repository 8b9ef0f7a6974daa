package agent

import (
	"context"
	"slices"

	"github.com/twinroute/twinroute/internal/frr"
	"github.com/twinroute/twinroute/internal/sleep"
	"github.com/twinroute/twinroute/internal/target"
)

var connectionsPath = target.InstancePath.To("table-connections")

// followRedistribution publishes where FRR announces the kernel's routes, and so ours.
func (a *agent) followRedistribution(ctx context.Context) {
	var shown []frr.Redistribution
	failing := false
	for ok := true; ok; ok = sleep.For(ctx, rereadInterval) {
		found, err := frr.KernelRedistributions(a.config.FRR.SocketDir)
		if err != nil && !failing {
			a.log.Warn("cannot read a config of FRR's, so whether it redistributes the agent's routes is unknown", "error", err)
		}
		if failing = err != nil; !slices.Equal(found, shown) {
			shown = found
			a.publish(func(p *parts) { p.connections = target.Fixed(renderConnections(found)) })
		}
	}
}

var connectedProtocols = map[string]string{"ospf": "OSPF", "ospf6": "OSPF3", "isis": "ISIS", "bgp": "BGP"}

func renderConnections(found []frr.Redistribution) (data []target.Container) {
	for _, r := range found {
		into, family := connectedProtocols[r.Protocol], "IPV4"
		if r.IPv6 {
			family = "IPV6"
		}
		leaves := []target.Leaf{target.Identity("src-protocol", "STATIC"), target.Identity("dst-protocol", into), target.Text("default-import-policy", "ACCEPT_ROUTE")}
		if r.RouteMap != "" {
			leaves[2] = target.Texts("import-policy", r.RouteMap)
		}
		path := connectionsPath.Entry("table-connection", "src-protocol", "STATIC", "dst-protocol", into, "address-family", family)
		data = append(data, container(path.To("state"), leaves...))
	}
	return data
}
