package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/internal/journal"
)

// writeSteering writes each of a device's detours, and the traffic that each detour or route moves.
func writeSteering(out *strings.Builder, changes []journal.Change) {
	const inner = gutter + gutter
	for _, change := range changes {
		if change.Detour == nil && change.Traffic == nil {
			continue
		}
		out.WriteString(gutter + Printable(steeringTitle(change)) + "\n")
		facts := grid{labels: 2}
		if change.Detour != nil {
			addPaths(&facts, "before", change.Detour.Before)
			addPaths(&facts, "after", change.Detour.After)
		}
		if change.Traffic != nil {
			facts.add("moves", Moved(change.Traffic))
		}
		facts.write(out, inner)
		if change.Traffic != nil {
			wholePaths(change.Traffic).write(out, inner)
		}
	}
}

func steeringTitle(change journal.Change) string {
	title := "traffic to " + change.To
	if change.Detour != nil {
		title = change.Action + " detour to " + change.To
	}
	if prefixes := Prefixes(change); prefixes != "" {
		title += " (" + prefixes + ")"
	}
	if change.Class != "" {
		title += " for class " + change.Class
	}
	switch relief := change.Why.Relieves; {
	case relief == nil || change.Detour == nil:
	case relief.After > relief.Before:
		title += ", to make room on " + relieved(relief)
	default:
		title += ", to relieve " + relieved(relief)
	}
	return title
}

// Prefixes lists the first few of a change's.
func Prefixes(change journal.Change) string {
	const shown = 4
	var names []string
	for _, prefix := range change.Prefixes[:min(shown, len(change.Prefixes))] {
		names = append(names, prefix.String())
	}
	text := strings.Join(names, ", ")
	if rest := len(change.Prefixes) - shown; rest > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	return text
}

func addPaths(g *grid, label string, paths []journal.DescribedPath) {
	if len(paths) == 0 {
		g.add(label, "no detour")
	}
	for _, path := range paths {
		text := fmt.Sprintf("weight %d: %s", path.Weight, Way(path.DetourPath))
		var sent []string
		if path.NextHop != "" {
			sent = append(sent, path.NextHop)
		}
		for _, address := range path.Addresses {
			sent = append(sent, address.String())
		}
		// With no first link, the address is a distant one that the device looks up in its own table.
		if len(sent) > 0 && path.Link == "" {
			text += ", by the route to " + strings.Join(sent, " ")
		} else if len(sent) > 0 {
			text += ", next hop " + strings.Join(sent, " ")
		}
		if len(path.Segments) > 0 {
			text += ", segments " + strings.Join(path.Segments, " ")
		}
		g.add(label, text)
		label = ""
	}
}

// Way says where a detour's path leads.
func Way(path journal.DetourPath) string {
	var words []string
	if path.Link != "" {
		words = append(words, "by "+path.Link)
	}
	if len(path.Via) > 0 {
		words = append(words, "via "+strings.Join(path.Via, ", "))
	}
	if len(words) == 0 {
		return "the baseline"
	}
	return strings.Join(words, " ")
}

// Moved says how much traffic takes another path, and how much longer that is.
func Moved(t *journal.Traffic) string {
	text := fmt.Sprintf("%v of %v", t.Moved, t.Rate)
	switch {
	case t.AddedDelay > 0:
		text += fmt.Sprintf(", which adds %v to its delay", t.AddedDelay)
	case t.AddedDelay < 0:
		text += fmt.Sprintf(", which takes %v off its delay", -t.AddedDelay)
	case t.Moved > 0:
		text += ", with no added delay"
	}
	return text
}

func wholePaths(t *journal.Traffic) *grid {
	g := &grid{labels: 1}
	g.add("path", "before", "after", "propagation")
	all := slices.Concat(t.Before, t.After)
	for i, path := range all {
		same := func(other journal.Path) bool { return slices.Equal(other.Links, path.Links) }
		if slices.IndexFunc(all, same) < i {
			continue
		}
		share := func(paths []journal.Path) string {
			if at := slices.IndexFunc(paths, same); at >= 0 {
				return percent(paths[at].Share)
			}
			return "-"
		}
		name := strings.Join(path.Nodes, " > ")
		if slices.ContainsFunc(all, func(other journal.Path) bool { return !same(other) && slices.Equal(other.Nodes, path.Nodes) }) {
			name += " (" + strings.Join(path.Links, ", ") + ")"
		}
		g.add(name, share(t.Before), share(t.After), path.Delay.String())
	}
	const noticed = 1e-6
	if before, after := unlisted(t.Before), unlisted(t.After); max(before, after) > noticed {
		g.add("not listed", percent(before), percent(after))
	}
	return g
}

func unlisted(paths []journal.Path) float64 {
	rest := 1.0
	for _, path := range paths {
		rest -= path.Share
	}
	if rest < 1e-9 {
		return 0
	}
	return rest
}
