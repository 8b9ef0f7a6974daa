package fleet

import (
	"net/netip"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/dialect/catalog"
	"github.com/twinroute/twinroute/twin"
)

// LargeMessages lifts gRPC's limit of 4 MiB, which one notification can pass, to 64 MiB.
var LargeMessages = grpc.MaxCallRecvMsgSize(64 << 20)

// Member is a device that is bound to its node.
type Member struct {
	Device
	ID twin.NodeID
	// Links has the link of each port.
	Links   []twin.LinkID
	Dialect dialect.Dialect
}

// NewMember makes a device readable before its place in a network is known.
func NewMember(device Device) (*Member, error) {
	d, err := catalog.Named(device.Dialect, dialect.Settings{
		Target: device.Target, NetworkInstance: device.NetworkInstance, TrafficPolicy: device.TrafficPolicy,
		CapacityLeaf: device.CapacityLeaf, RouteTag: device.RouteTag, RoutePreference: device.RoutePreference,
		DefaultInstance: device.DefaultInstance, NoStaticRoutes: device.NoStaticRoutes,
		BindingSIDs: device.BindingSIDs, PolicyForwarding: device.PolicyForwarding,
	})
	return &Member{Device: device, Dialect: d}, err
}

// Split is the most that the device can do. SR policies take weights even where static routes do not.
func (m *Member) Split() twin.Split {
	if m.Offer.Colored && m.Offer.Detours {
		return twin.SplitWeighted
	}
	return m.Dialect.Traits().Split
}

// TakesNoRoutes reports whether the device's static routes are neither written nor read. Only its table shows them.
func (m *Member) TakesNoRoutes() bool { return m.Dialect.Traits().Split == twin.SplitNone }

// Subscriber returns the service that takes subscriptions.
func (m *Member) Subscriber() gnmi.GNMIClient {
	if m.TelemetryConn != nil {
		return gnmi.NewGNMIClient(m.TelemetryConn)
	}
	return m.Client()
}

// Client returns the device's gNMI service.
func (m *Member) Client() gnmi.GNMIClient { return gnmi.NewGNMIClient(m.Conn) }

// Interfaces lists the ports' interfaces, each once.
func (m *Member) Interfaces() []string {
	var names []string
	for _, port := range m.Ports {
		names = append(names, port.Interface)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Addressed turns links that leave the member into addresses that can carry a prefix.
func (m *Member) Addressed(prefix netip.Prefix, hops []twin.NextHop) []dialect.NextHop {
	var addressed []dialect.NextHop
	for _, hop := range hops {
		port := m.Ports[slices.Index(m.Links, hop.Link)]
		next := dialect.NextHop{Address: port.nextHop(prefix), Weight: uint64(hop.Weight)}
		if port.Unnumbered || m.Dialect.Traits().NamesInterface {
			next.Interface = port.Interface
		}
		addressed = append(addressed, next)
	}
	return addressed
}

// LinkOf finds a next hop's link by its address, or by its interface where that is link-local or unnumbered.
func (m *Member) LinkOf(hop dialect.NextHop) (twin.LinkID, bool) {
	for i := range m.Ports {
		if port := &m.Ports[i]; slices.Contains(port.NextHops, hop.Address) && (!port.Unnumbered || hop.Interface == "") {
			return m.Links[i], true
		}
	}
	var found []twin.LinkID
	for i, port := range m.Ports {
		if port.Interface == hop.Interface {
			found = append(found, m.Links[i])
		}
	}
	if len(found) != 1 {
		return 0, false
	}
	return found[0], true
}

// linked is the reverse of Addressed. It drops next hops that lead out of the network, and says if there were any.
// It writes over some memory, which may be nil.
func (m *Member) linked(memory []twin.NextHop, hops []dialect.NextHop) (linked []twin.NextHop, astray bool) {
	linked = memory[:0]
	// Others may state weights in bit/s, which an int32 does not hold.
	scale := uint64(1)
	for _, hop := range hops {
		scale = max(scale, hop.Weight>>20)
	}
	for _, hop := range hops {
		link, ok := m.LinkOf(hop)
		weight := int32(max(1, hop.Weight/scale))
		switch at := slices.IndexFunc(linked, func(h twin.NextHop) bool { return h.Link == link }); {
		case !ok:
			astray = true
		case at >= 0:
			linked[at].Weight += weight
		default:
			linked = append(linked, twin.NextHop{Link: link, Weight: weight})
		}
	}
	return linked, astray
}

// RoutesOf turns routes that the member holds into the twin's. Those to no node, or over no link, are left out.
func (f *Fleet) RoutesOf(m *Member, held []dialect.Route) (routes []twin.Route) {
	for _, route := range held {
		to, owned := f.Owner(route.Prefix)
		hops, _ := m.linked(nil, route.NextHops)
		if owned && to != m.ID && len(hops) > 0 {
			routes = append(routes, twin.Route{Node: m.ID, To: to, NextHops: hops})
		}
	}
	return routes
}
