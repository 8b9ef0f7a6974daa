package telemetry

import (
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/telemetry/internal/tomography"
	"github.com/twinroute/twinroute/twin"
)

// addDetours shows the detours that the devices hold, and takes a node's right to any away once the operator has claimed an edge port.
func (s *forwarding) addDetours(reports []fleet.Report) {
	var outdated []string
	s.snapshot.Nodes = slices.Clone(s.snapshot.Nodes)
	for i, m := range s.fleet.Members {
		held := reports[i].Detours
		detours := s.fleet.DetoursOf(m, held)
		s.snapshot.Detours = append(s.snapshot.Detours, detours...)
		claimed := m.ForeignEdge(held) != ""
		if claimed && len(detours) == 0 {
			s.snapshot.Nodes[m.ID].NoDetours = true
		}
		if len(held.Parts) > 0 && (claimed || s.fleet.Outdated(m, held)) {
			s.outdated, outdated = append(s.outdated, m.ID), append(outdated, m.Node)
		}
	}
	slices.SortFunc(s.snapshot.Detours, func(a, b twin.Detour) int { return a.Key().Compare(b.Key()) })
	if len(outdated) > 0 {
		s.warnf("the detours on %s were written for other prefixes, ports or limits than it has now", suggest.Some("device", outdated))
	}
}

// detourRule gives the counters of a detour's rule the form of a rule that only counts.
func detourRule(sequence uint32, matched dialect.Matched) dialect.Rule {
	return dialect.Rule{ID: fmt.Sprint("detour ", sequence), Octets: matched.Octets, Packets: matched.Packets}
}

// countedRules joins the rules in force to their counters. Those of a rule that is gone may linger in a tree, and are left out.
func countedRules(held *dialect.Detours, counters map[uint32]dialect.Matched) (counted []dialect.Rule) {
	if held == nil {
		// The rules are yet to be looked at, and these first readings are what rates are measured from.
		for sequence, matched := range counters {
			counted = append(counted, detourRule(sequence, matched))
		}
		return counted
	}
	for _, rule := range held.Rules {
		if len(rule.Paths) > 0 && len(held.Ports) > 0 {
			joined := detourRule(rule.Sequence, counters[rule.Sequence])
			joined.Destination, joined.DSCP = rule.Prefix, rule.DSCP
			counted = append(counted, joined)
		}
	}
	return counted
}

// catch is what the rules of one detour have counted, and how many of them have a rate.
type catch struct {
	volume
	rules int
}

func catches(f *fleet.Fleet, reports []report) map[twin.DetourKey]catch {
	all := make(map[twin.DetourKey]catch)
	for i, m := range f.Members {
		r := &reports[i]
		for _, rule := range r.detourRules {
			key, known := f.KeyOf(m, dialect.DetourRule{Prefix: rule.Destination, DSCP: rule.DSCP})
			if _, counted := r.rates[counterID{kind: ruleOctets, owner: rule.ID}]; known && counted {
				all[key] = catch{all[key].plus(rule, r.rates), all[key].rules + 1}
			}
		}
	}
	return all
}

// measureByDetours adds the cells that a detour counts and no other rule does. Where a detour
// catches several such cells, only their sum is known. It returns the cells that it added, and those sums.
func measureByDetours(
	s *twin.Snapshot, f *fleet.Fleet, reports []report, measured map[cell]volume,
) (added map[cell]bool, sums []tomography.Sum) {
	added = make(map[cell]bool)
	own := make(map[twin.DetourKey]bool)
	for i := range s.Detours {
		own[s.Detours[i].Key()] = true
	}
	counted := catches(f, reports)
	for i := range s.Detours {
		detour := &s.Detours[i]
		total := counted[detour.Key()]
		if total.rules != len(f.Prefixes(detour.To)) {
			continue
		}
		var caught []cell
		for class := range twin.ClassID(len(s.Classes)) {
			if detour.Class == class || detour.Class == twin.AllClasses && !own[twin.DetourKey{Node: detour.Node, To: detour.To, Class: class}] {
				caught = append(caught, cell{From: detour.Node, To: detour.To, Class: class})
			}
		}
		unknown := slices.ContainsFunc(caught, func(c cell) bool { _, known := measured[c]; return !known })
		if unknown && len(caught) == 1 {
			measured[caught[0]] = total.volume
			added[caught[0]] = true
		} else if unknown {
			sums = append(sums, tomography.Sum{Pairs: caught, Rate: twin.BitsPerSecond(8 * total.octets)})
		}
	}
	return added, sums
}

// pinDetoured fixes to their paths the flows that some detours catch, for a snapshot that cannot show those detours.
func pinDetoured(s *twin.Snapshot, detours []twin.Detour) {
	const widest = 16
	if len(detours) == 0 {
		return
	}
	forwarding := s.WithDetours(detours).Forwarding()
	for i := range s.Flows {
		flow := &s.Flows[i]
		if forwarding.DetourOf(flow) != nil && forwarding.FlowReach(flow) == 1 {
			flow.Paths = forwarding.WidestPaths(forwarding.Ways(flow), widest)
		}
	}
}
