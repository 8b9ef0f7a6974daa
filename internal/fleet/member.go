package fleet

import (
	"context"
	"net/netip"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/dialect"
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

// Get is a dialect.Getter.
func (m *Member) Get(ctx context.Context, into *datatree.Node, paths []datatree.Path) error {
	if len(paths) == 0 {
		return nil
	}
	request := &gnmi.GetRequest{Prefix: m.Dialect.Prefix(), Encoding: gnmi.Encoding_JSON_IETF}
	for _, path := range paths {
		request.Path = append(request.Path, path.Proto())
	}
	response, err := m.Client().Get(ctx, request, LargeMessages)
	if status.Code(err) == codes.NotFound {
		if len(paths) == 1 {
			return nil
		}
		// One empty path fails a whole Get.
		half := len(paths) / 2
		if err := m.Get(ctx, into, paths[:half]); err != nil {
			return err
		}
		return m.Get(ctx, into, paths[half:])
	}
	if err != nil {
		return Plain(err)
	}
	for _, notification := range response.GetNotification() {
		if err := into.Apply(notification); err != nil {
			return err
		}
	}
	return nil
}

// Addressed turns links that leave the member into addresses that can carry a prefix.
func (m *Member) Addressed(prefix netip.Prefix, hops []twin.NextHop) []dialect.NextHop {
	var addressed []dialect.NextHop
	for _, hop := range hops {
		port := m.Ports[slices.Index(m.Links, hop.Link)]
		addressed = append(addressed, dialect.NextHop{Address: port.nextHop(prefix), Weight: uint64(hop.Weight)})
	}
	return addressed
}

// LinkTo finds the link whose far end has an address.
func (m *Member) LinkTo(address netip.Addr) (twin.LinkID, bool) {
	for i, port := range m.Ports {
		if slices.Contains(port.NextHops, address) {
			return m.Links[i], true
		}
	}
	return 0, false
}

// linked is the reverse of Addressed. It drops next hops that lead out of the network.
func (m *Member) linked(hops []dialect.NextHop) []twin.NextHop {
	// Others may state weights in bit/s, which an int32 does not hold.
	scale := uint64(1)
	for _, hop := range hops {
		scale = max(scale, hop.Weight>>20)
	}
	var linked []twin.NextHop
	for _, hop := range hops {
		if link, ok := m.LinkTo(hop.Address); ok {
			linked = append(linked, twin.NextHop{Link: link, Weight: int32(max(1, hop.Weight/scale))})
		}
	}
	return linked
}
