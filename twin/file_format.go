package twin

import (
	"net/netip"
	"time"

	"github.com/twinroute/twinroute/internal/format/document"
)

// These structs are the keys of the network file. To add a key, add its field
// here, copy it in file_decode.go and write it in file_encode.go. A field is a
// pointer where its absence differs from its zero. A field of type NodeID,
// LinkID or ClassID is a name in the file; decoder.spellings lists all such types.

// networkFile leaves its lists to be decoded entry by entry, each after those whose names it uses.
type networkFile struct {
	Version   document.Value `json:"version"`
	Time      time.Time      `json:"time"`
	Nodes     document.Value `json:"nodes" need:"true"`
	Classes   document.Value `json:"classes"`
	Links     document.Value `json:"links"`
	Flows     document.Value `json:"flows"`
	Baseline  document.Value `json:"baseline"`
	Routes    document.Value `json:"routes"`
	Detours   document.Value `json:"detours"`
	Scenarios document.Value `json:"scenarios"`
}

// Whole numbers, each with its own bounds.
type (
	fileDSCP        uint8
	fileMetric      uint32
	filePackets     int
	fileWeight      int32
	fileWaypoints   int
	fileConnections int
	fileMembers     int
)

type nodeEntry struct {
	Name         *string        `json:"name" need:"true"`
	Kind         NodeKind       `json:"kind"`
	Split        Split          `json:"split"`
	Detours      *bool          `json:"detours"`
	ClassDetours *bool          `json:"class_detours"`
	Routes       *bool          `json:"routes"`
	Hairpin      *bool          `json:"hairpin"`
	LAN          bool           `json:"lan"`
	MaxWaypoints fileWaypoints  `json:"max_waypoints"`
	Prefixes     []netip.Prefix `json:"prefixes"`
	Latitude     *float64       `json:"lat"`
	Longitude    *float64       `json:"lon"`
	Altitude     *float64       `json:"altitude_m"`
	Mask         float64        `json:"mask_deg"`
	Orbit        *orbitEntry    `json:"orbit"`
}

type orbitEntry struct {
	Epoch             *time.Time `json:"epoch" need:"true"`
	Inclination       *float64   `json:"inclination_deg" need:"true"`
	AscendingNode     *float64   `json:"ascending_node_deg" need:"true"`
	Perigee           float64    `json:"perigee_deg"`
	MeanAnomaly       *float64   `json:"mean_anomaly_deg" need:"true"`
	Eccentricity      float64    `json:"eccentricity"`
	RevolutionsPerDay *float64   `json:"revolutions_per_day" need:"true"`
	Drag              float64    `json:"drag_per_earth_radius"`
}

type classEntry struct {
	Name     *string    `json:"name" need:"true"`
	DSCP     []fileDSCP `json:"dscp"`
	MaxDelay Seconds    `json:"max_delay_s"`
	MaxLoss  float64    `json:"max_loss"`
}

type linkEntry struct {
	Name         *string        `json:"name" need:"true"`
	From         *NodeID        `json:"from" need:"true"`
	To           *NodeID        `json:"to" need:"true"`
	Capacity     *BitsPerSecond `json:"capacity_bps" need:"true"`
	Members      fileMembers    `json:"members"`
	Risks        []string       `json:"risks"`
	Delay        *Seconds       `json:"delay_s"`
	Processing   Seconds        `json:"processing_s"`
	BurstBytes   Bytes          `json:"burst_bytes"`
	Metric       *fileMetric    `json:"metric"`
	Up           *bool          `json:"up"`
	Silent       bool           `json:"silent"`
	Scheduler    Scheduler      `json:"scheduler"`
	Queues       []queueEntry   `json:"queues"`
	RoundBytes   Bytes          `json:"round_bytes"`
	FixedWeights bool           `json:"fixed_weights"`
	Windows      []windowEntry  `json:"windows"`
}

type queueEntry struct {
	Name        string      `json:"name"`
	Classes     []ClassID   `json:"classes"`
	SizePackets filePackets `json:"size_packets"`
	SizeBytes   *Bytes      `json:"size_bytes"`
	Weight      *float64    `json:"weight"`
	Strict      bool        `json:"strict"`
	CoDelTarget Seconds     `json:"codel_target_s"`
	Occupancy   *Bytes      `json:"occupancy_bytes"`
	Loss        *float64    `json:"loss"`
}

type windowEntry struct {
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	Delays []Seconds `json:"delays_s"`
}

type flowEntry struct {
	From          *NodeID           `json:"from" need:"true"`
	To            *NodeID           `json:"to" need:"true"`
	Rate          *BitsPerSecond    `json:"rate_bps" need:"true"`
	Class         *ClassID          `json:"class"`
	RateDeviation BitsPerSecond     `json:"rate_deviation_bps"`
	Factors       []float64         `json:"factors"`
	Estimated     bool              `json:"estimated"`
	Connections   fileConnections   `json:"connections"`
	TransferBytes Bytes             `json:"transfer_bytes"`
	Control       CongestionControl `json:"congestion_control"`
	PacketBytes   *Bytes            `json:"packet_bytes"`
	Arrivals      Arrivals          `json:"arrivals"`
	Sizes         *Sizes            `json:"sizes"`
	SizeList      []sizeEntry       `json:"size_list"`
	On            Seconds           `json:"on_s"`
	Off           Seconds           `json:"off_s"`
	Correlation   float64           `json:"correlation"`
	Variation     float64           `json:"variation"`
	Period        Seconds           `json:"period_s"`
	Paths         []pathEntry       `json:"paths"`
	Exits         []NodeID          `json:"exits"`
}

type scenarioEntry struct {
	Weight *float64 `json:"weight"`
	Lead   Seconds  `json:"lead_s"`
}

type sizeEntry struct {
	Bytes *Bytes   `json:"bytes" need:"true"`
	Share *float64 `json:"share" need:"true"`
}

type pathEntry struct {
	Links []LinkID `json:"links" need:"true"`
	Share *float64 `json:"share"`
}

type routeEntry struct {
	Node     *NodeID        `json:"node" need:"true"`
	To       *NodeID        `json:"to" need:"true"`
	NextHops []nextHopEntry `json:"next_hops"`
}

type nextHopEntry struct {
	Link   *LinkID     `json:"link" need:"true"`
	Weight *fileWeight `json:"weight"`
}

type detourEntry struct {
	Node  *NodeID           `json:"node" need:"true"`
	To    *NodeID           `json:"to" need:"true"`
	Class *ClassID          `json:"class"`
	Paths []detourPathEntry `json:"paths" need:"true"`
}

type detourPathEntry struct {
	Link   *LinkID     `json:"link"`
	Via    []NodeID    `json:"via"`
	Weight *fileWeight `json:"weight"`
}
