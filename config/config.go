// Package config reads the controller's settings from a file, the environment
// and flags into one typed, validated value. A flag beats the environment,
// which beats the file.
package config

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// Version is the version of the config file that this package reads.
const Version = 1

// Config holds every setting. docs/reference/configuration.md describes them.
type Config struct {
	// File is where the config was read from.
	File string
	// Network is the path of the network file.
	Network string
	// Clab is the path of a containerlab topology.
	Clab      string
	ONOS      ONOS
	Discovery Discovery
	Mode      Mode
	Interval  time.Duration
	Predictor Predictor
	Policy    Policy
	GNMI      GNMI
	Telemetry Telemetry
	History   History
	Schedule  Schedule
	Routes    Routes
	Queues    Queues
	Approval  Approval
	Guards    Guards
	Verify    Verify
	Store     Store
	API       API
	Log       Log
	Devices   []Device

	sources map[string]string
	// texts holds each value as it was given, but for secrets.
	texts map[string]string
	// overridden is for Overridden.
	overridden []string
}

// Discovers reports whether the topology is read from the devices. It is, unless a network file and its devices' ports describe it.
func (c *Config) Discovers() bool {
	described := slices.ContainsFunc(c.Devices, func(d Device) bool {
		return slices.ContainsFunc(d.Ports, func(p Port) bool { return p.Link != "" })
	})
	return c.Network == "" || c.Clab != "" || c.ONOS.URL != "" || !described
}

// ONOS says how to reach an ONOS controller, if URL is set.
type ONOS struct {
	URL, Username string
	Password      Secret
	CAFile        string
	// Steer lets flow rules and groups be installed through it, under AppID.
	Steer bool
	AppID string
}

// Discovery says what to believe of the devices.
type Discovery struct {
	// CapacityBPS, unless it is 0, takes the place of the speeds that ports report.
	CapacityBPS float64
}

// Source starts an error about a list of names, such as policy.drain, that only
// the network can check. It names the flag, the variable, or the file and line.
func (c *Config) Source(key string) string { return cmp.Or(c.sources[key], key) }

// Overridden lists the keys of the file that a flag or a variable overrides, such as "mode (by --mode)".
func (c *Config) Overridden() []string { return c.overridden }

// Mode says what happens to a plan.
type Mode string

// The modes.
const (
	DryRun  Mode = "dry-run"
	Approve Mode = "approve"
	Auto    Mode = "auto"
)

// Predictor chooses the model that forecasts.
type Predictor struct {
	// Model is a path, or empty for the model that is built in.
	Model string
	// Calibrate has the twin learn from probes while it runs.
	Calibrate bool
}

// Policy chooses and bounds the model that plans.
type Policy struct {
	// Model is a path, or empty for the model that is built in.
	Model     string
	Objective string
	// CheckFailures has each plan's worst failure worked out even on a large network, where that is slow.
	CheckFailures bool
	// Foresee has plans made for many matrices, from the traffic's history. Without it they only react.
	Foresee bool
	// The rest are package policy's options.
	Steer                       string
	TargetUtilization           float64
	MaxChanges                  int
	MinGain, MaxDelayGrowth     float64
	MaxDelaySpread              time.Duration
	Drain, LeaveAlone           []string
	Headroom, HashError         float64
	SurviveFailures, KeepQueues bool
}

// GNMI says how to reach every device.
type GNMI struct {
	// Plaintext turns TLS off.
	Plaintext bool
	// CAFile replaces the system's certificate authorities.
	CAFile string
	// CertFile and KeyFile hold the certificate that the controller shows.
	CertFile, KeyFile string
	Username          string
	Password          Secret
	Timeout           time.Duration
	NetworkInstance   string
	// Proxy, if set, is the one address of all devices, which are told apart by target.
	Proxy string
	// Dialect is Detect or a dialect's name.
	Dialect string
	// Arbitration puts the term of leadership on every Set.
	Arbitration bool
}

// Detect is the dialect that asks each device.
const Detect = "auto"

// Telemetry says what to subscribe to.
type Telemetry struct {
	SampleInterval, StaleAfter time.Duration
	TrafficPolicy              string
	// CapacityLeaf is the path, below an interface, of the rate that it can carry now.
	CapacityLeaf string
	// FlowListen, if set, is the UDP address that takes flow records.
	FlowListen string
	// Proxy, if set, takes all subscriptions, by target.
	Proxy string
	// Tolerance is how far the twin's load of a link may be from its counters, as a share of its capacity or its load.
	Tolerance float64
}

// Schedule says how to plan for links that have a timetable.
type Schedule struct {
	Lookahead bool
	// Guard is how long before its end a link is drained, and ClockSkew is added to that.
	Guard, ClockSkew time.Duration
	// Convergence is how long the IGP keeps sending into a link that has ended.
	Convergence time.Duration
}

// History says where observations are kept, and how many.
type History struct {
	// Dir is empty if none are.
	Dir          string
	Retention    time.Duration
	MaxMegabytes int
}

// Routes says how routes are installed.
type Routes struct {
	Tag, Preference uint32
	InstallTimeout  time.Duration
	// CommitConfirmed, unless it is 0, is how long a device keeps a Set that is not confirmed.
	CommitConfirmed time.Duration
}

// Queues says whether queue weights may be set.
type Queues struct {
	// TakeOver lets a port's scheduler policy be replaced by a clone with other weights.
	TakeOver bool
}

// Device is one node's gNMI target, with the settings of its group.
type Device struct {
	Node, Address string
	// Target names the device to a proxy. The default there is Node.
	Target string
	// Identity, if set, is the host name or chassis id that the device must give, or "any".
	Identity string
	// These, where they are set, take the place of GNMI's.
	Dialect            string
	Plaintext          *bool
	CAFile, ServerName string
	CertFile, KeyFile  string
	Username           string
	Password           Secret
	NetworkInstance    string
	// Split, if set, is the most that may be asked of it: "weighted", "even" or "none".
	Split string
	// BindingSIDs are the first and last of the labels that are set aside for SR policies. Giving them turns those on.
	BindingSIDs [2]uint32
	// PolicyForwarding turns on SR Linux's detours by forwarding rules.
	PolicyForwarding bool
	// Prefixes, if there are any, replace the node's in the network file.
	Prefixes []netip.Prefix
	Ports    []Port
	// Edges are the interfaces where traffic enters and leaves the network.
	Edges []string

	// Where Password came from, if not from the config itself.
	passwordFile, passwordVariable string
}

// Port says where a link leaves a device. Under discovery it needs only Interface, and what it gives overrides what is found.
type Port struct {
	Link, Interface string
	NextHops        []netip.Addr
	// Unnumbered says that the next hops are on no subnet of the port.
	Unnumbered bool
	Queues     []string
	// The rest is only for discovery. PeerNode and PeerInterface are the far end of the port's cable.
	PeerNode, PeerInterface   string
	CapacityBPS, DelaySeconds float64
	Metric                    uint32
}
