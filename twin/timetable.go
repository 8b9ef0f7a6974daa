package twin

import (
	"slices"
	"time"
)

// Window is a time in which a link exists, from Start and until End. A zero time leaves that side open.
type Window struct {
	Start, End time.Time
	// Delays, if there are any, are the link's propagation delay at even steps from Start to End.
	Delays []Seconds
}

// contains reports whether a time lies in the window.
func (w *Window) contains(t time.Time) bool {
	return !t.Before(w.Start) && (w.End.IsZero() || t.Before(w.End))
}

// WindowAt returns the window that a time lies in, or nil.
func (l *Link) WindowAt(t time.Time) *Window {
	for i := range l.Windows {
		if l.Windows[i].contains(t) {
			return &l.Windows[i]
		}
	}
	return nil
}

// ExistsAt reports whether the timetable has the link at a time. A link with no windows always exists.
func (l *Link) ExistsAt(t time.Time) bool { return len(l.Windows) == 0 || l.WindowAt(t) != nil }

// DelayAt returns the link's propagation delay at a time.
func (l *Link) DelayAt(t time.Time) Seconds {
	w := l.WindowAt(t)
	switch {
	case w == nil || len(w.Delays) == 0:
		return l.Delay
	case len(w.Delays) == 1:
		return w.Delays[0]
	}
	position := float64(len(w.Delays)-1) * float64(t.Sub(w.Start)) / float64(w.End.Sub(w.Start))
	i := min(int(position), len(w.Delays)-2)
	return w.Delays[i] + Seconds(position-float64(i))*(w.Delays[i+1]-w.Delays[i])
}

// HasTimetable reports whether any link has windows.
func (s *Snapshot) HasTimetable() bool {
	return slices.ContainsFunc(s.Links, func(l Link) bool { return len(l.Windows) > 0 })
}

// At returns the network as its timetable has it at a time. Links with no windows, and the nodes' positions, stay as they are.
func (s *Snapshot) At(t time.Time) *Snapshot {
	then := *s
	then.Time, then.Links = t, slices.Clone(s.Links)
	for i := range then.Links {
		if link := &then.Links[i]; len(link.Windows) > 0 {
			link.Down, link.Silent, link.Delay = !link.ExistsAt(t), false, link.DelayAt(t)
		}
	}
	return &then
}

// Handovers lists the times after one, and up to another, at which some link starts or ends, in order.
func (s *Snapshot) Handovers(after, until time.Time) []time.Time {
	var times []time.Time
	for i := range s.Links {
		for _, w := range s.Links[i].Windows {
			for _, t := range [...]time.Time{w.Start, w.End} {
				if t.After(after) && !t.After(until) {
					times = append(times, t)
				}
			}
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal)
}
