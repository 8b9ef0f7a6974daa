// Package counting counts the traffic that enters on edge interfaces, by
// destination prefix and class, in an nftables table of its own. It never drops
// or alters a packet.
package counting

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Limits of a Table.
const (
	MaxPrefixes = 4096
	MaxClasses  = 16
	MaxEdges    = 1024
)

// Config says what to count.
type Config struct {
	// Edges names the interfaces whose incoming packets are counted. They need not
	// exist yet.
	Edges []string
	// Classes holds each class's DSCP values. The last class also takes every value
	// that none lists. With no classes, there is one.
	Classes [][]uint8
}

// A Count is the traffic of one class whose longest counted match is Prefix,
// since that prefix was added.
type Count struct {
	Prefix netip.Prefix
	// Class is an index into Config.Classes.
	Class int
	// Octets includes a 14-byte Ethernet header for each packet.
	Packets, Octets uint64
}

// Validate reports what is wrong with the configuration, without asking the kernel.
func (c Config) Validate() error {
	if len(c.Edges) == 0 || len(c.Edges) > MaxEdges {
		return fmt.Errorf("%d edge interfaces: there must be 1 to %d", len(c.Edges), MaxEdges)
	}
	for i, name := range c.Edges {
		if name == "" || len(name) > 15 || strings.ContainsAny(name, "\x00/ ") {
			return fmt.Errorf("edges[%d]: %q cannot be an interface's name", i, name)
		}
	}
	if len(c.Classes) > MaxClasses {
		return fmt.Errorf("%d classes: at most %d can be counted", len(c.Classes), MaxClasses)
	}
	owners := map[uint8]int{}
	for i, class := range c.Classes {
		for _, dscp := range class {
			if dscp > 63 {
				return fmt.Errorf("classes[%d]: DSCP %d is above 63", i, dscp)
			}
			if owner, taken := owners[dscp]; taken && owner != i {
				return fmt.Errorf("classes[%d]: DSCP %d is already in classes[%d]", i, dscp, owner)
			}
			owners[dscp] = i
		}
	}
	return nil
}

// canonical returns the prefixes masked, sorted and without repeats.
func canonical(prefixes []netip.Prefix) ([]netip.Prefix, error) {
	masked := make([]netip.Prefix, len(prefixes))
	for i, prefix := range prefixes {
		if !prefix.IsValid() {
			return nil, errors.New("a prefix to count is not valid")
		}
		masked[i] = prefix.Masked()
	}
	slices.SortFunc(masked, netip.Prefix.Compare)
	masked = slices.Compact(masked)
	if len(masked) > MaxPrefixes {
		return nil, fmt.Errorf("%d prefixes: at most %d can be counted", len(masked), MaxPrefixes)
	}
	return masked, nil
}
