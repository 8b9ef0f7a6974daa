// Package fleet ties devices to a network: it turns interfaces, addresses and
// prefixes into links and nodes, and back. Telemetry and southbound share it,
// so they cannot disagree on what a device's state means.
package fleet

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/twin"
)

// Device is a node's gNMI target.
type Device struct {
	// Node is the node's name.
	Node string
	Conn grpc.ClientConnInterface
	// Address, if set, is the host:port that Conn leads to. Flow records are taken from that host, as from the device's interfaces.
	Address string
	// TelemetryConn, if set, takes the subscriptions, as a collector's cache can.
	TelemetryConn grpc.ClientConnInterface
	// Health, if set, lets all who use the device learn from each other that it is unreachable.
	Health *Health
	// Target, if set, names the device to a proxy.
	Target string
	// Dialect is one of those in docs/reference/devices.md. The default is "openconfig".
	Dialect string
	// NoStaticRoutes says that it has no model of them, and so is only watched.
	NoStaticRoutes bool
	// Ports has one entry for each link that leaves the node.
	Ports []Port
	// PortsUnknown says that it may have links that the network lacks, since it has never answered.
	PortsUnknown bool
	// Edges are the interfaces where traffic enters and leaves the network. Their counters help to estimate the traffic matrix.
	Edges []string
	// Transit says that the device has no edges, so that no traffic starts or ends there.
	Transit bool
	// NetworkInstance holds the routes.
	NetworkInstance string
	// DefaultInstance says that NetworkInstance is the default one, whatever its name.
	DefaultInstance bool
	// TrafficPolicy names the policy whose rules count traffic where it enters the network.
	TrafficPolicy string
	// CapacityLeaf is the path, below an interface, of the rate that it can carry now. The default is the agent's.
	CapacityLeaf string
	// RouteTag marks our routes, and RoutePreference ranks them against other protocols'. Neither may be 0.
	RouteTag, RoutePreference uint32
	// TakeOverSchedulers lets plans set queue weights, in a clone of each port's scheduler policy.
	TakeOverSchedulers bool
	// BindingSIDs and PolicyForwarding turn on a vendor's detours, as in the config.
	BindingSIDs      dialect.Labels
	PolicyForwarding bool
	// Offer says which detours it takes, on its edges. With the zero value it holds only routes.
	Offer dialect.Offer
	// SIDs are needed of every device for any to have a detour with a waypoint.
	SIDs dialect.SIDs
}

// Same reports whether two devices are reached and wired in the same way.
func (d Device) Same(other Device) bool {
	if d.Conn != other.Conn || d.TelemetryConn != other.TelemetryConn {
		return false
	}
	d.Conn, d.TelemetryConn, d.Health = nil, nil, nil
	other.Conn, other.TelemetryConn, other.Health = nil, nil, nil
	return reflect.DeepEqual(d, other)
}

// Port says where a link leaves a device.
type Port struct {
	Link, Interface string
	// NextHops are the far end's addresses, one for each IP version in use.
	NextHops []netip.Addr
	// Unnumbered says that they are on no subnet of the port, so that a route has to name the interface.
	Unnumbered bool
	// Queues are the device's names for the link's queues, in order. Without them, queue state is not read.
	Queues []string
}

// Fleet is a network and its devices.
type Fleet struct {
	// Network has no routes or detours. Its nodes can do what their devices can, and without one are unmanaged.
	Network *twin.Snapshot
	Members []*Member
	// Unplaced, if set, names a device that is done without and whose links are not all known. Any baseline may lead through it.
	Unplaced string

	// owners holds shared for a prefix of several nodes.
	owners   map[netip.Prefix]twin.NodeID
	covering func() *Covering
	nested   func() map[netip.Prefix][]netip.Prefix
	// nodeSIDs is by node, and sidOwners has the first node with each.
	nodeSIDs  []dialect.SID
	sidOwners map[dialect.SID]twin.NodeID
}

const shared twin.NodeID = -1

// Bind checks that the devices fit the network.
func Bind(network *twin.Snapshot, devices []Device) (*Fleet, error) {
	f := &Fleet{Network: network.WithoutSteering(), owners: make(map[netip.Prefix]twin.NodeID)}
	f.Network.Nodes, f.covering = slices.Clone(network.Nodes), sync.OnceValue(f.listCovering)
	f.nested = sync.OnceValue(f.listNested)
	f.nodeSIDs = make([]dialect.SID, len(network.Nodes))
	var names []string
	ids, bound := make(map[string]twin.NodeID, len(network.Nodes)), make([]bool, len(network.Nodes))
	for id, node := range network.Nodes {
		names = append(names, node.Name)
		ids[node.Name] = twin.NodeID(id)
		f.Network.Nodes[id].Split = twin.SplitNone
		for _, prefix := range node.Prefixes {
			if _, taken := f.owners[prefix]; taken {
				f.owners[prefix] = shared
			} else {
				f.owners[prefix] = twin.NodeID(id)
			}
		}
	}
	ports := newPortBinder(f)
	for i, device := range devices {
		id, ok := ids[device.Node]
		if !ok {
			return nil, fmt.Errorf("devices[%d].node: no node %q%s", i, device.Node, suggest.Hint(device.Node, names))
		}
		if bound[id] {
			return nil, fmt.Errorf("devices[%d].node: %q has a device already", i, device.Node)
		}
		if device.RouteTag == 0 || device.RoutePreference == 0 {
			return nil, fmt.Errorf("devices[%d]: routes need a tag and a preference", i)
		}
		member, err := NewMember(device)
		if err != nil {
			return nil, fmt.Errorf("devices[%d].dialect: %w", i, err)
		}
		member.ID, f.Network.Nodes[id].Split = id, max(network.Nodes[id].Split, member.Split())
		LimitDetours(&f.Network.Nodes[id], &device, network.Classes)
		bound[id], f.nodeSIDs[id] = true, device.SIDs.Node
		if err := ports.bind(member); err != nil {
			return nil, fmt.Errorf("devices[%d].%w", i, err)
		}
		f.Members = append(f.Members, member)
	}
	f.sidOwners = make(map[dialect.SID]twin.NodeID, len(devices))
	for id, sid := range slices.Backward(f.nodeSIDs) {
		f.sidOwners[sid] = twin.NodeID(id)
	}
	return f, nil
}

func (p Port) nextHop(prefix netip.Prefix) netip.Addr {
	for _, address := range p.NextHops {
		if address.Is4() == prefix.Addr().Is4() {
			return address
		}
	}
	return netip.Addr{}
}

// Prefixes returns the prefixes that are steered towards a node: those that no other node has too.
func (f *Fleet) Prefixes(to twin.NodeID) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(f.Network.Nodes[to].Prefixes), func(p netip.Prefix) bool { return f.owners[p] != to })
}

// Owner finds the one node that has the longest prefix that contains another.
func (f *Fleet) Owner(prefix netip.Prefix) (twin.NodeID, bool) {
	for bits := prefix.Bits(); bits >= 0; bits-- {
		if owner, ok := f.owners[netip.PrefixFrom(prefix.Addr(), bits).Masked()]; ok {
			return owner, owner != shared
		}
	}
	return 0, false
}

// At returns the fleet with its links as the timetable has them. That is all there is to go by where no device reports.
func (f *Fleet) At(now time.Time) *Fleet {
	then := *f
	then.Network = f.Network.At(now)
	return &then
}

// Without returns the fleet as if some nodes had no device.
func (f *Fleet) Without(nodes []twin.NodeID) *Fleet {
	if len(nodes) == 0 {
		return f
	}
	rest, network := *f, *f.Network
	rest.Network, network.Nodes = &network, slices.Clone(network.Nodes)
	without := marked(nodes)
	rest.Members = slices.DeleteFunc(slices.Clone(f.Members), func(m *Member) bool { return without.has(m.ID) })
	for _, node := range nodes {
		network.Nodes[node].Split = twin.SplitNone
	}
	unplaced := func(m *Member) bool { return (len(m.Ports) == 0 || m.PortsUnknown) && without.has(m.ID) }
	if i := slices.IndexFunc(f.Members, unplaced); i >= 0 {
		rest.Unplaced = f.Members[i].Node
	}
	return &rest
}

// Only returns the fleet with just some members. The other nodes keep what they can do, and their links stay as the network has them.
func (f *Fleet) Only(nodes []twin.NodeID) *Fleet {
	few, kept := *f, marked(nodes)
	few.Members = slices.DeleteFunc(slices.Clone(f.Members), func(m *Member) bool { return !kept.has(m.ID) })
	return &few
}

// nodeSet is by node, and ends with its last member.
type nodeSet []bool

func marked(nodes []twin.NodeID) (set nodeSet) {
	for _, node := range nodes {
		set.add(node)
	}
	return set
}

func (s *nodeSet) add(node twin.NodeID) {
	if missing := int(node) + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]bool, missing)...)
	}
	(*s)[node] = true
}

func (s *nodeSet) has(node twin.NodeID) bool { return int(node) < len(*s) && (*s)[node] }

// CutOff returns those of some nodes that no traffic can reach from the others, so that how they forward does not matter.
func CutOff(links []twin.Link, nodes []twin.NodeID) []twin.NodeID {
	cut := marked(nodes)
	for shrank := len(nodes) > 0; shrank; {
		shrank = false
		for i := range links {
			if link := &links[i]; !link.Down && cut.has(link.To) && !cut.has(link.From) {
				cut[link.To], shrank = false, true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(node twin.NodeID) bool { return !cut.has(node) })
}

// Isolated lists the nodes whose incoming links are all down. A dead router answers only with a timeout, so they are not waited for.
func Isolated(links []twin.Link) (isolated []twin.NodeID) {
	var linked, live nodeSet
	for i := range links {
		linked.add(links[i].To)
		if !links[i].Down {
			live.add(links[i].To)
		}
	}
	for node := range twin.NodeID(len(linked)) {
		if linked[node] && !live.has(node) {
			isolated = append(isolated, node)
		}
	}
	return isolated
}
