package twin

import (
	"net/netip"
	"slices"
	"time"
)

// NodeID is a position in Snapshot.Nodes. Like LinkID and ClassID, it has
// meaning only within one snapshot; names identify things across snapshots.
type NodeID int32

// LinkID is a position in Snapshot.Links.
type LinkID int32

// ClassID is a position in Snapshot.Classes.
type ClassID int32

// Snapshot is a network and its traffic at one time. Treat it as immutable: to
// vary one, copy the struct and replace the slices that differ.
type Snapshot struct {
	// Time is when the snapshot was taken, or zero.
	Time  time.Time
	Nodes []Node
	// Classes has at least one entry.
	Classes []Class
	Links   []Link
	Flows   []Flow
	// Baseline says how nodes forward without us, where that is not ECMP on
	// the metrics. An entry with no next hops means that the node has no route.
	Baseline []Route
	// Routes take the baseline's place.
	Routes []Route
	// Detours steer traffic where it enters the network.
	Detours []Detour
	// Scenarios, if there are any, are the traffic that a plan should be good for. The flows' rates are then what is expected.
	Scenarios []Scenario
}

// NodeKind says what a node is.
type NodeKind uint8

// The kinds of node.
const (
	Switch NodeKind = iota
	Gateway
	Satellite
)

// String returns the kind's name in the network file.
func (k NodeKind) String() string { return [...]string{"switch", "gateway", "satellite"}[k] }

// Split says what weights a node's routes and detours can have.
type Split uint8

// The ways to split traffic over next hops.
const (
	// SplitWeighted takes integer weights that sum to at most MaxWeightSum.
	SplitWeighted Split = iota
	// SplitEven takes only weights of 1.
	SplitEven
	// SplitNone marks an unmanaged node, which no plan may change.
	SplitNone
)

// String returns the split's name in the network file.
func (s Split) String() string { return [...]string{"weighted", "even", "none"}[s] }

// MaxWeightSum bounds the sum of one route's or detour's weights.
const MaxWeightSum = 64

// Node is a switch, gateway or satellite.
type Node struct {
	Name  string
	Kind  NodeKind
	Split Split
	// NoDetours marks a node that holds only routes, and NoClassDetours one whose detours cannot tell classes apart.
	NoDetours, NoClassDetours bool
	// NoRoutes marks a node that no plan may give a route.
	NoRoutes bool
	// NoHairpin marks a node that drops a packet which it would send back by the link that it came in on, as OpenFlow does.
	NoHairpin bool
	// LAN marks a subnet that joins several routers. A link to it has no one next hop, so no route or detour may name that link.
	LAN bool
	// MaxWaypoints bounds those of its detours' paths. With none, a path may name only its first link.
	MaxWaypoints int
	Prefixes     []netip.Prefix
	// Position is nil where it is not known. A satellite's is where it was when the network was made.
	Position *Position
	// Orbit is how a satellite moves. It is nil where that is not known, and for other kinds.
	Orbit *Orbit
	// MaskDegrees is the least elevation at which a gateway uses a satellite. It is zero for other kinds.
	MaskDegrees float64
}

// Position is a geodetic position.
type Position struct {
	// Latitude and Longitude are in degrees.
	Latitude, Longitude float64
	AltitudeMeters      float64
}

// Class is a kind of traffic, told apart by DSCP.
type Class struct {
	Name string
	DSCP []uint8
	// MaxDelay and MaxLoss are the class's targets; zero means none.
	MaxDelay Seconds
	MaxLoss  float64
}

// Misses reports whether a flow of the class is off one of its targets.
func (c *Class) Misses(f FlowForecast) bool {
	return c.MaxDelay > 0 && (!f.Delivered || f.Delay > c.MaxDelay) || c.MaxLoss > 0 && f.Loss > c.MaxLoss
}

// Route is how one node forwards to one destination.
type Route struct {
	Node, To NodeID
	NextHops []NextHop
}

// NextHop is an outgoing link and its weight in a split.
type NextHop struct {
	Link   LinkID
	Weight int32
}

// TotalWeight returns the sum of a split's weights.
func TotalWeight(hops []NextHop) (total int64) {
	for _, hop := range hops {
		total += int64(hop.Weight)
	}
	return total
}

// NodeNamed finds a node by its name.
func (s *Snapshot) NodeNamed(name string) (NodeID, bool) {
	i := slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Name == name })
	return NodeID(i), i >= 0
}

// LinkNamed finds a link by its name.
func (s *Snapshot) LinkNamed(name string) (LinkID, bool) {
	i := slices.IndexFunc(s.Links, func(l Link) bool { return l.Name == name })
	return LinkID(i), i >= 0
}

// LeadsToLAN reports whether only the baseline may use a link.
func (s *Snapshot) LeadsToLAN(link LinkID) bool { return s.Nodes[s.Links[link].To].LAN }

// WithRoutes returns the same network with other routes installed.
func (s *Snapshot) WithRoutes(routes []Route) *Snapshot {
	changed := *s
	changed.Routes = routes
	return &changed
}

// WithLinkDown returns the same network with the given links out of service.
func (s *Snapshot) WithLinkDown(links ...LinkID) *Snapshot {
	changed := *s
	changed.Links = slices.Clone(s.Links)
	for _, l := range links {
		changed.Links[l].Down = true
	}
	return &changed
}
