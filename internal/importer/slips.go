package importer

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/twinroute/twinroute/twin"
)

// Slips warns of what a network may have, but what is likelier to be a slip of the hand that would make every answer wrong.
func Slips(s *twin.Snapshot) []string {
	return append(cablesWrittenOnce(s), risksSpeltTwoWays(s)...)
}

// cablesWrittenOnce lets a few one-way links pass, since a broadcast from a satellite is one.
func cablesWrittenOnce(s *twin.Snapshot) []string {
	oneWay := 0
	for _, connection := range s.Connections() {
		if len(connection.Links()) == 1 {
			oneWay++
		}
	}
	// With no more links than a tree has, no failure leaves another way, whichever was meant.
	if 2*oneWay <= len(s.Links) || len(s.Links) < len(s.Nodes) {
		return nil
	}
	return []string{fmt.Sprintf("%d of the %d links have no reverse; a link is one direction, so list each cable once in each direction",
		oneWay, len(s.Links))}
}

func risksSpeltTwoWays(s *twin.Snapshot) (warnings []string) {
	firstSpelling, seen := make(map[string]string), make(map[string]bool)
	for i := range s.Links {
		for _, risk := range s.Links[i].Risks {
			if seen[risk] {
				continue
			}
			seen[risk] = true
			key := strings.Map(plainSpelling, risk)
			if first, has := firstSpelling[key]; has {
				warnings = append(warnings, fmt.Sprintf("the risks %q and %q are spelt differently, so they are taken to fail apart", first, risk))
				continue
			}
			firstSpelling[key] = risk
		}
	}
	return warnings
}

// plainSpelling keeps the place of a separator, since duct-1-12 is not duct-11-2.
func plainSpelling(r rune) rune {
	if r == '_' || unicode.IsSpace(r) {
		return '-'
	}
	return unicode.ToLower(r)
}
