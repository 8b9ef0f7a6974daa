package simulated

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/twin"
)

// The dialects that a device can play.
const (
	OpenConfig = "openconfig"
	EOS        = "eos"
	SRLinux    = "srlinux"
	EOSLegacy  = "eos-legacy"
	Junos      = "junos"
	IOSXR      = "iosxr"
	SONiC      = "sonic"
)

// Dialects lists those that a mixed lab plays, and MoreDialects the rest.
var (
	Dialects     = []string{OpenConfig, EOS, SRLinux}
	MoreDialects = []string{EOSLegacy, Junos, IOSXR, SONiC}
)

// persona is how a kind of device shows itself. Unless it says otherwise, a method needs the lab's lock.
type persona interface {
	// boot sets up the device's server, and returns its first configuration.
	boot() (configuration, error)
	// renderFacts needs no lock. It lists what never changes, and is kept out of the configuration to keep Sets quick.
	renderFacts(*twin.Snapshot) []server.Container
	// renderPortState lists what follows from the device's own links: port status and neighbours.
	renderPortState() []server.Container
	// renderForwarding has what follows from all links: the forwarding table, and the policies in force.
	// Several devices may run it, or renderPortState, at once.
	renderForwarding() []*server.Part
	renderCounters(counts) *server.Part
}

// configuration is what Sets have made of a device. It is never altered.
type configuration interface {
	leaves() []server.Container
	enabled(*port) bool
	// weights has 0 for a strict queue.
	weights(*port, []twin.Link) []uint64
	// usableNextHops lists the static next hops that lead to a neighbour and beat the IGP.
	usableNextHops() map[netip.Prefix][]candidate
	// edgePolicy lists, in order, the rules that traffic meets where it enters the network.
	edgePolicy() []policyRule
	// edited returns a changed copy, or a gRPC status.
	edited(*gnmi.SetRequest, *twin.Snapshot) (configuration, error)
}

func (d *device) newPersona() persona {
	switch d.dialect {
	case SRLinux:
		return srLinux{d}
	case EOS, EOSLegacy:
		return &eos{openConfig: openConfig{d}}
	case Junos:
		return junos{watched{openConfig{d}}}
	case IOSXR, SONiC:
		return watched{openConfig{d}}
	}
	return openConfig{d}
}

func (d *device) playsEOS() bool { return d.dialect == EOS || d.dialect == EOSLegacy }

// limit lowers what a node can do to what its dialect can.
func (d *device) limit(node *twin.Node) {
	if d.dialect == OpenConfig {
		return
	}
	node.MaxWaypoints = 0
	switch {
	case d.isHeadEnd():
		node.NoClassDetours = node.TakesDetours()
		return
	case d.dialect == SRLinux && d.lab.options.PolicyForwarding:
		node.Split = max(node.Split, twin.SplitEven)
		return
	case d.dialect == Junos || d.dialect == IOSXR || d.dialect == SONiC:
		node.Split = twin.SplitNone
	}
	node.Split = max(node.Split, twin.SplitEven)
	node.NoDetours, node.NoClassDetours = true, false
}

// listing gathers containers.
type listing []server.Container

func (l *listing) add(path datatree.Path, leaves ...server.Leaf) {
	*l = append(*l, server.Container{Path: path, Leaves: leaves})
}

// names is what a kind of device calls its interfaces.
type names struct {
	// port and loopback are followed by a number.
	port, loopback, management string
	// ownEdge is empty where the edge is the next free port.
	ownEdge string
}

func (n names) edge(ports int) string {
	if n.ownEdge != "" {
		return n.ownEdge
	}
	return fmt.Sprint(n.port, ports+1)
}

var namesOf = map[string]names{
	OpenConfig: {"eth", "lo", "mgmt0", EdgeInterface},
	EOS:        {"Ethernet", "Loopback", "Management0", ""},
	SRLinux:    {"ethernet-1/", "lo", "mgmt0", ""},
	EOSLegacy:  {"Ethernet", "Loopback", "Management0", ""},
	Junos:      {"et-0/0/", "lo", "fxp0", ""},
	IOSXR:      {"HundredGigE0/0/0/", "Loopback", "MgmtEth0/RP0/CPU0/0", ""},
	SONiC:      {"Ethernet", "Loopback", "eth0", ""},
}

func (l *Lab) checkDialects() error {
	for _, node := range slices.Sorted(maps.Keys(l.options.Dialects)) {
		d, err := l.deviceNamed(node)
		if err == nil {
			err = checkDialect(d.dialect)
		}
		if err != nil {
			return err
		}
	}
	for _, detour := range l.network.Detours {
		if d := l.devices[detour.Node]; d.dialect != OpenConfig {
			return fmt.Errorf("node %q has a detour, and a device of dialect %s takes none", d.name, d.dialect)
		}
	}
	return nil
}

func checkDialect(name string) error {
	if all := slices.Concat(Dialects, MoreDialects); !slices.Contains(all, name) {
		return fmt.Errorf("no dialect %q; there are %s", name, strings.Join(all, ", "))
	}
	return nil
}

// AssignDialects makes Options.Dialects. Each choice is a dialect for all nodes,
// "mixed" to give them each dialect in turn, or NODE=DIALECT, which wins over those.
func AssignDialects(network *twin.Snapshot, choices []string) (map[string]string, error) {
	var nodes []string
	for _, node := range network.Nodes {
		nodes = append(nodes, node.Name)
	}
	assigned, named := make(map[string]string), make(map[string]string)
	for _, choice := range choices {
		at, turns := strings.LastIndexByte(choice, '='), Dialects
		if name := choice[at+1:]; choice != "mixed" {
			if err := checkDialect(name); err != nil {
				return nil, err
			}
			turns = []string{name}
		}
		if at < 0 {
			for i, node := range nodes {
				assigned[node] = turns[i%len(turns)]
			}
		} else if node := choice[:at]; slices.Contains(nodes, node) {
			named[node] = turns[0]
		} else {
			return nil, fmt.Errorf("no node %q%s", node, suggest.Hint(node, nodes))
		}
	}
	maps.Copy(assigned, named)
	return assigned, nil
}
