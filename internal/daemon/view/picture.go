package view

import (
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/twin"
)

// Picture is the network that a decision was made for, without its changes and with them.
type Picture struct {
	// Time is by the devices' clocks.
	Time time.Time `json:"time"`
	Chart
	Links   []Shift  `json:"links"`
	Classes []string `json:"classes"`
}

// Shift is a link's utilisation on both sides of a decision.
type Shift struct {
	Ends
	Before float64 `json:"utilization_before"`
	After  float64 `json:"utilization_after"`
}

// Picture draws a decision on its own snapshot.
func (b *Board) Picture(d *controller.Decision, s *twin.Snapshot) (*Picture, error) {
	plan, err := d.Plan(s)
	if err != nil {
		return nil, err
	}
	before, after := s.Loads(), plan.Apply(s).Loads()
	picture := &Picture{Time: s.Time.UTC(), Chart: b.chart(s), Links: []Shift{}}
	passes := passesOf(s)
	for _, id := range shownLinks(s, passes) {
		capacity := s.Links[id].Capacity
		shift := Shift{ends(s, id, passes[id]), float64(before.Link(id) / capacity), float64(after.Link(id) / capacity)}
		picture.Links = append(picture.Links, shift)
	}
	for _, class := range s.Classes {
		picture.Classes = append(picture.Classes, class.Name)
	}
	return picture, nil
}
