package lab

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The dialects that a device can play.
const (
	OpenConfig = "openconfig"
	EOS        = "eos"
	SRLinux    = "srlinux"
)

// Dialects lists them.
var Dialects = []string{OpenConfig, EOS, SRLinux}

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
}

func (l *Lab) checkDialects() error {
	for _, node := range slices.Sorted(maps.Keys(l.options.Dialects)) {
		d, err := l.deviceNamed(node)
		if err != nil {
			return err
		}
		if !slices.Contains(Dialects, d.dialect) {
			return fmt.Errorf("no dialect %q; there are %s", d.dialect, strings.Join(Dialects, ", "))
		}
	}
	return nil
}
