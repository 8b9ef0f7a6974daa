package view

import (
	"slices"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// handoverSlack is how long after its start, or before its end, a link may be down without having failed.
// Telemetry takes a few seconds to tell of a new link, and the clocks differ.
const handoverSlack = 10 * time.Second

// Phase is where a link stands in its timetable.
type Phase string

// The phases. A link that is down has failed only if it is Open.
const (
	// Due is before its first window, and Ended after one.
	Due      Phase = "due"
	Starting Phase = "starting"
	Open     Phase = "open"
	Ended    Phase = "ended"
)

// Pass is the window that a link is in, or else its last one, or else its first.
type Pass struct {
	Phase Phase     `json:"phase"`
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Successor is nil if the timetable has none.
	Successor *Successor `json:"successor,omitzero"`
}

// Successor is the link that takes another's place. Between a site and a satellite, it is the site's link that starts
// nearest to the other's end. Any other link succeeds itself, in its next window.
type Successor struct {
	Name  string    `json:"name"`
	From  string    `json:"from"`
	To    string    `json:"to"`
	Start time.Time `json:"start"`
}

// contact is one window of one link.
type contact struct {
	link twin.LinkID
	*twin.Window
}

// passesOf has an entry for each link, which is nil if that has no windows.
func passesOf(s *twin.Snapshot) []*Pass {
	passes := make([]*Pass, len(s.Links))
	passIn := make(map[contact]*Pass)
	relays := make(map[relay][]contact)
	for id := range twin.LinkID(len(s.Links)) {
		link := &s.Links[id]
		if len(link.Windows) == 0 {
			continue
		}
		window, phase := phaseOf(link, s.Time)
		passes[id] = &Pass{Phase: phase, Start: window.Start.UTC(), End: window.End.UTC()}
		passIn[contact{id, window}] = passes[id]
		key := relayOf(s, id)
		for i := range link.Windows {
			relays[key] = append(relays[key], contact{id, &link.Windows[i]})
		}
	}
	for _, contacts := range relays {
		pairOff(contacts, func(ending, next contact) {
			if pass := passIn[ending]; pass != nil {
				link := &s.Links[next.link]
				pass.Successor = &Successor{link.Name, s.Nodes[link.From].Name, s.Nodes[link.To].Name, next.Start.UTC()}
			}
		})
	}
	return passes
}

func phaseOf(link *twin.Link, now time.Time) (*twin.Window, Phase) {
	begun := 0
	for begun < len(link.Windows) && !link.Windows[begun].Start.After(now) {
		begun++
	}
	if begun == 0 {
		return &link.Windows[0], Due
	}
	window := &link.Windows[begun-1]
	overBy := func(t time.Time) bool { return !window.End.IsZero() && !t.Before(window.End) }
	switch {
	case overBy(now), link.Down && overBy(now.Add(handoverSlack)):
		return window, Ended
	case link.Down && now.Before(window.Start.Add(handoverSlack)):
		return window, Starting
	}
	return window, Open
}

// relay stands for links that take turns: a site's uplinks, its downlinks, or one link alone.
type relay struct {
	site   twin.NodeID
	uplink bool
	alone  twin.LinkID
}

func relayOf(s *twin.Snapshot, id twin.LinkID) relay {
	link := &s.Links[id]
	fromSpace, toSpace := s.Nodes[link.From].Kind == twin.Satellite, s.Nodes[link.To].Kind == twin.Satellite
	switch {
	case fromSpace == toSpace:
		return relay{alone: id}
	case toSpace:
		return relay{site: link.From, uplink: true, alone: twin.NoLink}
	}
	return relay{site: link.To, alone: twin.NoLink}
}

// pairOff gives each contact, in the order of their ends, the one that starts nearest to its end and outlasts it.
// None succeeds two others.
func pairOff(contacts []contact, found func(ending, next contact)) {
	byStart := func(a, b contact) int { return a.Start.Compare(b.Start) }
	free := slices.SortedStableFunc(slices.Values(contacts), byStart)
	slices.SortStableFunc(contacts, func(a, b contact) int { return a.End.Compare(b.End) })
	for _, ending := range contacts {
		if ending.End.IsZero() {
			continue
		}
		best := -1
		for i, next := range free {
			fits := next.Start.After(ending.Start) && (next.End.IsZero() || next.End.After(ending.End))
			if fits && (best < 0 || next.Start.Sub(ending.End).Abs() < free[best].Start.Sub(ending.End).Abs()) {
				best = i
			}
			if fits && next.Start.After(ending.End) {
				break
			}
		}
		if best >= 0 {
			found(ending, free[best])
			// Closing the gap from the front moves only the few that were passed over.
			copy(free[1:], free[:best])
			free = free[1:]
		}
	}
}
