// Package simulated is a simulated network behind one gNMI server for each node, on
// loopback. Its counters come from simulating packets under the routes, detours and
// queue weights that were Set. A controller learns nothing from it except over gNMI.
package simulated

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/internal/lab/wiring"
	"github.com/twinroute/twinroute/twin"
)

// Counters says how much of the traffic matrix devices count.
type Counters uint8

// From most to least.
const (
	// FlowCounters has a rule for each destination and class, beside the others.
	FlowCounters Counters = iota
	// EdgeCounters counts what enters and leaves the network at each node, and on each link.
	EdgeCounters
	LinkCounters
)

// String returns the name that flags use.
func (c Counters) String() string { return [...]string{"flows", "edges", "links"}[c] }

// EdgeInterface is where a node's own traffic enters and leaves.
const EdgeInterface = "edge0"

// Options tune a lab. The zero value works.
type Options struct {
	// Step is how far the clock moves at a time, and so the shortest sample interval. The default is 500 ms.
	Step time.Duration
	// Start is where the clock begins. The default is now. Links that have windows follow it.
	Start time.Time
	// Packets is the length of one simulation. The default is 500,000.
	Packets  int
	Seed     uint64
	Counters Counters
	// OnlyFirstFlows gives a device rules for just the flows that it starts with, and not for every destination and class.
	OnlyFirstFlows bool
	// Fluid takes counters from links' loads, and simulates no packets. They have no noise and no delay.
	Fluid bool
	// Probes serves each flow's delay, jitter and loss, as the Linux agent does.
	Probes bool
	// HideInactive keeps devices from showing the route below a static one, as plain OpenConfig does.
	HideInactive bool
	// Dialects says, by node name, which of Dialects or MoreDialects a device plays. The default is OpenConfig.
	Dialects map[string]string
	// SegmentRouting gives each node's first IPv4 host prefix a node SID, and has BGP carry its other prefixes with that
	// next hop. Devices that play EOS, Junos or SR Linux then take SR policies. Uncolored leaves those routes without a colour.
	SegmentRouting, Uncolored bool
	// PolicyForwarding lets the devices that play SR Linux take forwarding rules.
	PolicyForwarding bool
	// CountsNoOutput has the devices that play EOS count nothing of what they send, as cEOS may.
	CountsNoOutput bool
	// NoLLDP keeps devices from hearing their neighbours.
	NoLLDP bool
	// Unnumbered makes ports borrow a loopback's addresses, so that a static next hop must name its interface.
	Unnumbered bool
	// RouteTag goes on the routes and detours that the network starts with.
	RouteTag uint32
	// Log, if set, gets a line for every Set.
	Log *slog.Logger
	// OnForwarding, if set, sees every state that forwarding passes through. It must not call the lab.
	OnForwarding func(*twin.Snapshot)
	// Listen, if set, gives each device in turn its listener, in place of a port on loopback.
	Listen func() net.Listener
}

func (o *Options) listen() (net.Listener, error) {
	if o.Listen != nil {
		return o.Listen(), nil
	}
	return net.Listen("tcp", "127.0.0.1:0")
}

// Lab is a running lab. Its clock stands still unless Advance or Run moves it.
type Lab struct {
	options Options
	devices []*device
	// leaving has the port of each link.
	leaving []*port
	serving sync.WaitGroup
	// answering makes the Gets of a large lab take turns.
	answering sync.Mutex
	// meanPacket is that of the first traffic.
	meanPacket twin.Bytes

	// mu guards what follows, and every device's state.
	mu  sync.Mutex
	now time.Time
	// scheduled is the time whose timetable is in force. Within a step it is that of the step's end.
	scheduled time.Time
	// relay marks the nodes that have no traffic of their own.
	relay []bool
	// network is replaced, never altered. It holds what is in force.
	network *twin.Snapshot
	// failed has the links that are cut, and muted those that carry nothing though their carrier is up.
	failed, muted []bool
	// igp is the forwarding without static routes.
	igp    *twin.Forwarding
	tables server.Tables
	// steers marks the devices that have routes or detours.
	steers []bool
	// destinations are the nodes that have a prefix.
	destinations []twin.NodeID
	measured     *Measurement
	runs         uint64
	sets         int
	closed       bool
}

// Start serves a valid network until Close.
func Start(network *twin.Snapshot, options Options) (*Lab, error) {
	options.Step = cmp.Or(options.Step, 500*time.Millisecond)
	options.Packets = cmp.Or(options.Packets, 500_000)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	l := &Lab{options: options, now: cmp.Or(options.Start, time.Now()), network: wiring.WithOwnPrefixes(network), meanPacket: meanPacket(network)}
	l.scheduled, l.relay = l.now, relays(network)
	for id, relay := range l.relay {
		if relay {
			l.network.Nodes[id].Prefixes = network.Nodes[id].Prefixes
		}
	}
	for _, link := range network.Links {
		link.Down = link.Down && len(link.Windows) == 0
		l.failed, l.muted = append(l.failed, link.Down && !link.Silent), append(l.muted, link.Down && link.Silent)
	}
	for id, node := range l.network.Nodes {
		for _, prefix := range node.Prefixes {
			l.tables.Learn(prefix)
		}
		if len(node.Prefixes) > 0 {
			l.destinations = append(l.destinations, twin.NodeID(id))
		}
	}
	l.steers = make([]bool, len(network.Nodes))
	l.wire()
	if err := l.checkDialects(); err != nil {
		return nil, err
	}
	for _, d := range l.devices {
		if err := d.boot(); err != nil {
			return nil, fmt.Errorf("configuring lab device %q: %w", d.name, err)
		}
	}
	l.converge(nil)
	for _, d := range l.devices {
		listener, err := options.listen()
		if err != nil {
			l.Close()
			return nil, fmt.Errorf("starting lab device %q: %w", d.name, err)
		}
		d.gate = &gate{Listener: listener, open: make(map[net.Conn]bool)}
		d.server = grpc.NewServer(grpc.WaitForHandlers(true), grpc.UnaryInterceptor(d.intercept), server.QuickResponses())
		gnmi.RegisterGNMIServer(d.server, &d.target)
		// Serve fails only with its listener, which clients see for themselves.
		l.serving.Go(func() { _ = d.server.Serve(d.gate) })
	}
	return l, nil
}

// Close stops the servers.
func (l *Lab) Close() {
	l.mu.Lock()
	l.closed = true
	for _, d := range l.devices {
		d.switchOff()
	}
	l.mu.Unlock()
	for _, d := range l.devices {
		if d.server != nil {
			d.gate.setHung(false)
			d.server.Stop()
		}
		d.resetServers()
	}
	l.serving.Wait()
}

// Network returns the network as it forwards now.
func (l *Lab) Network() *twin.Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.network
}

// Step returns how far the clock moves at a time.
func (l *Lab) Step() time.Duration { return l.options.Step }

// Sets counts the Set calls that devices have received, refused ones too.
func (l *Lab) Sets() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sets
}

// Sent counts the messages of all open subscriptions, and reports whether the devices have nothing more to send.
func (l *Lab) Sent() (messages uint64, all bool) {
	all = true
	for _, d := range l.devices {
		sent, finished := d.target.Sent()
		messages += sent
		all = all && finished
	}
	return messages, all
}

// SetTraffic replaces the offered traffic.
func (l *Lab) SetTraffic(flows []twin.Flow) {
	l.mu.Lock()
	defer l.mu.Unlock()
	network := *l.network
	network.Flows = flows
	l.network = &network
}

func (l *Lab) deviceNamed(node string) (*device, error) {
	var names []string
	for _, d := range l.devices {
		if d.name == node {
			return d, nil
		}
		names = append(names, d.name)
	}
	return nil, fmt.Errorf("no node %q%s", node, suggest.Hint(node, names))
}
