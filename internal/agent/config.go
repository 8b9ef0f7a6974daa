// Package agent makes a Linux router a gNMI device: it serves the kernel's
// counters and route table, and installs the detours, routes and queue weights that it is given.
package agent

import (
	"net/netip"
	"time"
)

// ConfigVersion is the version of the config file's format.
const ConfigVersion = 1

// DefaultListen is gNMI's port, on loopback.
const DefaultListen = "127.0.0.1:9339"

// ShortestLease is the least that a lease can be, other than none.
const ShortestLease = 100 * time.Millisecond

// DefaultLease is how long routes outlive the last Set, unless the config has a lease.
const DefaultLease = time.Minute

// PasswordVariable names the environment variable that holds the password, if no file does.
const PasswordVariable = "TWINROUTE_AGENT_PASSWORD"

// Config is an agent's settings. It marshals with encoding/json to a file that LoadConfig reads.
// The comments on its fields, and on theirs, are the table of keys in docs/reference/agent.md.
type Config struct {
	// The version of the file's format, which is 1. Default: required.
	Version int `json:"version"`
	// The name that is served at `/agent/state/name`. Default: the host's name.
	Name string `json:"name,omitempty"`
	// The IP address and port of the gNMI server. `:9339` means every address. Default: `127.0.0.1:9339`.
	Listen string `json:"listen,omitempty"`
	// Makes no credentials, and so lets anyone in unless the config gives some. Default: `false`.
	Insecure bool `json:"insecure,omitempty"`
	TLS      TLS  `json:"tls,omitzero"`
	// The login that clients must give.
	Username string `json:"username,omitempty"`
	// A file that holds the password of that login. Without it, the password is `$TWINROUTE_AGENT_PASSWORD`.
	PasswordFile string `json:"password_file,omitempty"`
	// The folder for the certificate and password that the agent [makes itself](#access). Default: `$STATE_DIRECTORY`, or else
	// `/var/lib/twinroute-agent`.
	CredentialsDir string `json:"credentials_dir,omitempty"`
	// The names or numbers of more users who may connect on loopback with no password.
	LocalUsers []string `json:"local_users,omitempty"`
	// How long detours, routes and weights [outlive the last Set](#the-lease). It is at least `100ms`, or `0s` for ever. Default: a
	// minute, for routes only.
	Lease *Duration `json:"lease,omitempty"`
	FRR   FRR       `json:"frr,omitzero"`
	// The interfaces whose incoming traffic is [counted](#edge-counters) by destination and class. Default: the ports without the IGP.
	Edges []string `json:"edges,omitempty"`
	// The destination prefixes to count. Default: those of the route table.
	Counted []netip.Prefix `json:"counted,omitempty"`
	Classes []Class        `json:"classes,omitempty"`
	// The only interfaces whose [queues](#queues) the agent builds and changes.
	Ports          []Port         `json:"ports,omitempty"`
	Probes         Probes         `json:"probes,omitzero"`
	SegmentRouting SegmentRouting `json:"segment_routing,omitzero"`
}

// SegmentRouting is what detours with waypoints need besides FRR's config.
type SegmentRouting struct {
	// This router's [SRv6 SID](#waypoints): an address of its own that the IGP announces. Without it, FRR's SR-MPLS labels are used.
	SRv6SID netip.Addr `json:"srv6_sid,omitzero"`
	// The largest packet that enters the network at any router. This router's own edges count in any case. Default: its edges' MTU, or
	// 1500 with no edge.
	EdgeMTU int `json:"edge_mtu,omitempty"`
}

// TLS names PEM files. With a ClientCAFile, clients must show a certificate that it signed.
type TLS struct {
	// The PEM certificate that the agent shows. TLS is 1.2 or later.
	CertFile string `json:"cert_file,omitempty"`
	// The key of that certificate.
	KeyFile string `json:"key_file,omitempty"`
	// If it is given, clients must show a certificate that this authority signed.
	ClientCAFile string `json:"client_ca_file,omitempty"`
}

// FRR says where the routing daemons' vty sockets are. By default they are looked for in the network namespace.
type FRR struct {
	// The folder of `zebra.vty` and the other daemons' sockets. Default: found in the network namespace.
	SocketDir string `json:"socket_dir,omitempty"`
}

// Class is a kind of traffic. The one with no DSCP takes what no other does.
type Class struct {
	// The class's name.
	Name string `json:"name" need:"true"`
	// Its code points. One class may list none, and then takes all other traffic.
	DSCP []int `json:"dscp,omitempty"`
}

// The schedulers that a Port can have.
const (
	FIFO           = "fifo"
	StrictPriority = "sp"
	WeightedFair   = "wfq"
)

// Port is an interface that the agent shapes.
type Port struct {
	// The interface to shape.
	Interface string `json:"interface" need:"true"`
	// Its rate, counted in Ethernet frames without FCS. Default: required.
	RateBPS float64 `json:"rate_bps"`
	// `fifo`, `wfq`, or `sp` for strict priority in the order of the queues. Default: `fifo` for one queue, or else `wfq`.
	Scheduler string `json:"scheduler,omitempty"`
	// Its queues, in order of priority. Default: one queue for all classes.
	Queues []Queue `json:"queues,omitempty"`
}

// Queue is an output queue. Its size is in packets or in bytes.
type Queue struct {
	// The queue's name.
	Name string `json:"name" need:"true"`
	// The classes that use it. The last queue also takes what no other does.
	Classes []string `json:"classes,omitempty"`
	// Its size in packets. A full queue drops what arrives. Default: `100`.
	SizePackets int64 `json:"size_packets,omitempty"`
	// Its size in bytes, in place of `size_packets`.
	SizeBytes int64 `json:"size_bytes,omitempty"`
	// Its weight under `wfq`. Default: `1`.
	Weight float64 `json:"weight,omitempty"`
	// Serves it before all weighted queues under `wfq`. List strict queues first. Default: `false`.
	Strict bool `json:"strict,omitempty"`
}

// Probes are STAMP sessions.
type Probes struct {
	// The address of the reflector, and the source of the [probes](#probes). The port is 862 unless you give one. Default: no probes.
	Listen netip.AddrPort `json:"listen,omitzero"`
	// The mean time between two probes of one peer, from `1ms` to `1m`. Default: `100ms`.
	Interval Duration `json:"interval,omitempty"`
	// Says that this router's clock agrees with those of its peers. Default: `false`.
	Synchronized bool   `json:"synchronized,omitempty"`
	Peers        []Peer `json:"peers,omitempty"`
}

// Peer is a reflector to probe.
type Peer struct {
	// The reflector to probe.
	Address netip.AddrPort `json:"address" need:"true"`
	// The code point of the probes. Default: `0`.
	DSCP int `json:"dscp,omitempty"`
	// The size of the probes. Default: the smallest possible.
	PacketBytes int `json:"packet_bytes,omitempty"`
}

// Duration is a time.Duration that is written as text, such as "30s".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }
