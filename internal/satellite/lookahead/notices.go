package lookahead

import (
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/twin"
)

// enoughWaypoints lets a gateway name the last satellite of a path, and go round some links between satellites too.
const enoughWaypoints = 3

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (f *future) describeLoss(drain twin.Drain) string {
	s := f.present
	link := &s.Links[drain.Link]
	text := fmt.Sprintf("link %q ends at %s with %v on it", link.Name, clock(drain.End), drain.After)
	if drain.End.IsZero() {
		text = fmt.Sprintf("link %q is up outside the timetable, and may end at any time with %v on it", link.Name, drain.After)
	}
	outage, why := f.Convergence, "its traffic cannot be steered"
	switch {
	case f.needed[drain.Link]:
		why = "there is no other way"
		next := nextStart(f.whole, drain.End, link.From, link.To)
		if drain.End.IsZero() || next.IsZero() {
			return text + ", since " + why + "; all of that will be lost"
		}
		outage += next.Sub(drain.End)
	case !f.RoutesOnly && slices.ContainsFunc(s.Nodes, func(n twin.Node) bool { return n.Kind == twin.Gateway && n.MaxWaypoints < enoughWaypoints }):
		why = fmt.Sprintf("a gateway may need up to %d waypoints to lead traffic round it", enoughWaypoints)
	case s.Nodes[link.From].Split == twin.SplitNone:
		why = fmt.Sprintf("%q is unmanaged", s.Nodes[link.From].Name)
	}
	return fmt.Sprintf("%s, since %s; expect to lose %.3g MB in %v", text, why, float64(drain.After)*outage.Seconds()/8e6, outage.Round(time.Millisecond))
}

// nextStart is when a link next starts at the end of a cable that is not a satellite, or else at either. It is zero if none does.
func nextStart(s *twin.Snapshot, after time.Time, ends ...twin.NodeID) (next time.Time) {
	if ground := slices.DeleteFunc(slices.Clone(ends), func(n twin.NodeID) bool { return s.Nodes[n].Kind == twin.Satellite }); len(ground) > 0 {
		ends = ground
	}
	for i := range s.Links {
		for _, w := range s.Links[i].Windows {
			if slices.Contains(ends, s.Links[i].From) && !w.Start.Before(after) && (next.IsZero() || w.Start.Before(next)) {
				next = w.Start
			}
		}
	}
	return next
}

// surprises names where the timetable is wrong by more than the guard.
func (f *future) surprises() (warnings []string) {
	var missing, unscheduled []string
	for i := range f.present.Links {
		link := &f.present.Links[i]
		if len(link.Windows) == 0 {
			continue
		}
		times := []time.Time{f.Now.Add(-f.Guard), f.Now, f.Now.Add(f.Guard)}
		if slices.ContainsFunc(times, func(t time.Time) bool { return link.ExistsAt(t) != link.Down }) {
			continue
		}
		if link.Down {
			missing = append(missing, link.Name)
		} else {
			unscheduled = append(unscheduled, link.Name)
		}
	}
	if len(missing) > 0 {
		warnings = append(warnings, fmt.Sprintf("the timetable has %s, which is down; it is not used until it comes up", suggest.Some("link", missing)))
	}
	if len(unscheduled) > 0 {
		warnings = append(warnings, fmt.Sprintf("the timetable lacks %s, which is up; it is used only where there is no other way", suggest.Some("link", unscheduled)))
	}
	if skew := f.present.Time.Sub(f.Now); !f.present.Time.IsZero() && (skew > f.Guard || -skew > f.Guard+f.Interval) {
		warnings = append(warnings, fmt.Sprintf("the devices' clocks are %v from the controller's, which is more than the guard allows for", skew.Abs().Round(time.Second)))
	}
	return warnings
}

// Blind names each gateway that has links to satellites, none of them up, with the time of its next pass.
func Blind(s *twin.Snapshot, now time.Time) (warnings []string) {
	feeds, sees := make([]bool, len(s.Nodes)), make([]bool, len(s.Nodes))
	for i := range s.Links {
		if link := &s.Links[i]; s.Nodes[link.To].Kind == twin.Satellite {
			feeds[link.From], sees[link.From] = true, sees[link.From] || !link.Down
		}
	}
	for id, node := range s.Nodes {
		if node.Kind != twin.Gateway || !feeds[id] || sees[id] {
			continue
		}
		pass := "the timetable has no further pass"
		if next := nextStart(s, now, twin.NodeID(id)); !next.IsZero() {
			pass = "its next pass is at " + clock(next)
		}
		warnings = append(warnings, fmt.Sprintf("gateway %q sees no satellite; %s", node.Name, pass))
	}
	return warnings
}
