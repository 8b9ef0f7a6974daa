package view

import (
	"slices"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// Twin is a whole frame.
type Twin struct {
	Cycle int `json:"cycle"`
	// Time is by the devices' clocks, and Seen by the controller's.
	Time time.Time `json:"time"`
	Seen time.Time `json:"seen"`
	// Applied says that the forecast includes changes that were made after the counters were read.
	Applied   bool                 `json:"applied"`
	Predicted journal.Figures      `json:"predicted"`
	Measured  *controller.Measured `json:"measured,omitzero"`
	Warnings  []string             `json:"warnings"`
	// Timetable says that some links exist only at certain times.
	Timetable bool `json:"timetable,omitzero"`
	Chart
	Classes []Class `json:"classes"`
	Links   []Link  `json:"links"`
	// Flows is empty in an outline. FlowCount counts them all the same.
	Flows          []Flow `json:"flows"`
	FlowCount      int    `json:"flow_count"`
	EstimatedFlows int    `json:"estimated_flows"`
}

// Class is a class with its targets.
type Class struct {
	Name     string       `json:"name"`
	MaxDelay twin.Seconds `json:"max_delay_s,omitzero"`
	MaxLoss  float64      `json:"max_loss,omitzero"`
	// Flows counts its flows, and OffTarget those that miss a target.
	Flows     int `json:"flow_count"`
	OffTarget int `json:"flows_off_target"`
}

// Ends is what a map needs of a link.
type Ends struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
	Up   bool   `json:"up"`
	// Members counts those of a bundle that are up.
	Members int      `json:"members,omitzero"`
	Risks   []string `json:"risks,omitempty"`
	// CostedOut says that its metric is the highest that the IGP has, as during maintenance.
	CostedOut bool  `json:"costed_out,omitzero"`
	Pass      *Pass `json:"pass,omitzero"`
}

// Link is a link with its load.
type Link struct {
	Ends
	Capacity    twin.BitsPerSecond `json:"capacity_bps"`
	Utilization float64            `json:"utilization"`
	// Counted is the utilisation by the link's own counters, if it has any.
	Counted *float64 `json:"counted_utilization,omitzero"`
}

// Flow is a flow with its forecast.
type Flow struct {
	From      string             `json:"from"`
	To        string             `json:"to"`
	Class     string             `json:"class"`
	Rate      twin.BitsPerSecond `json:"rate_bps"`
	Estimated bool               `json:"estimated,omitzero"`
	Fate
	Interval  twin.Intervals `json:"interval,omitzero"`
	OffTarget bool           `json:"off_target,omitzero"`
}

// Fate is how packets fare. Delay and Jitter are nil if they are not known, as when nothing arrives.
type Fate struct {
	Delay  *twin.Seconds `json:"delay_s"`
	Jitter *twin.Seconds `json:"jitter_s"`
	Loss   float64       `json:"loss"`
}

func newFate(timed bool, delay, jitter twin.Seconds, loss float64) Fate {
	if !timed {
		return Fate{Loss: loss}
	}
	return Fate{&delay, &jitter, loss}
}

// Twin describes the frame.
func (f *Frame) Twin() (*Twin, error) {
	t, err := f.Outline()
	if err != nil {
		return nil, err
	}
	s := f.snapshot()
	forecast, err := f.forecast()
	if err != nil {
		return nil, err
	}
	t.Flows = make([]Flow, len(s.Flows))
	for i := range s.Flows {
		t.Flows[i] = flow(s, i, forecast)
	}
	return t, nil
}

// Outline is Twin without the flows, whose number grows with the square of the nodes.
func (f *Frame) Outline() (*Twin, error) {
	forecast, err := f.forecast()
	if err != nil {
		return nil, err
	}
	s := f.snapshot()
	t := &Twin{
		Cycle: f.cycle, Time: s.Time.UTC(), Seen: f.seen, Applied: f.applied,
		Predicted: journal.Figures(forecast.Summary), Measured: f.measured, Timetable: s.HasTimetable(),
		Warnings: append([]string{}, slices.Concat(f.warnings, report.Stranded(s), forecast.Warnings)...),
		Chart:    f.board.chart(s), Links: []Link{}, Flows: []Flow{}, FlowCount: len(s.Flows),
	}
	for _, class := range s.Classes {
		t.Classes = append(t.Classes, Class{Name: class.Name, MaxDelay: class.MaxDelay, MaxLoss: class.MaxLoss})
	}
	for _, id := range shownLinks(s, f.passes()) {
		t.Links = append(t.Links, f.link(id, forecast))
	}
	for i := range s.Flows {
		class := &t.Classes[s.Flows[i].Class]
		class.Flows++
		if offTarget(s, i, forecast) {
			class.OffTarget++
		}
		if s.Flows[i].Estimated {
			t.EstimatedFlows++
		}
	}
	return t, nil
}

// shownLinks leaves out those that are down by their timetable, which in a constellation are most.
func shownLinks(s *twin.Snapshot, passes []*Pass) (links []twin.LinkID) {
	for id, pass := range passes {
		if !s.Links[id].Down || pass == nil || pass.Phase == Starting || pass.Phase == Open {
			links = append(links, twin.LinkID(id))
		}
	}
	return links
}

func ends(s *twin.Snapshot, id twin.LinkID, pass *Pass) Ends {
	// The highest metrics of OSPF and of IS-IS's wide form.
	const narrowMetric, wideMetric = 1<<16 - 1, 1<<24 - 2
	link := &s.Links[id]
	return Ends{
		Name: link.Name, From: s.Nodes[link.From].Name, To: s.Nodes[link.To].Name, Up: !link.Down,
		Members: link.Members, Risks: link.Risks, CostedOut: link.Metric == narrowMetric || link.Metric >= wideMetric, Pass: pass,
	}
}

func (f *Frame) link(id twin.LinkID, forecast *twin.Forecast) Link {
	s := f.snapshot()
	link := Link{Ends: ends(s, id, f.passes()[id]), Capacity: s.Links[id].Capacity, Utilization: forecast.Links[id].Utilization}
	if rates := f.observation.Links[id]; rates.Sent != nil {
		offered := *rates.Sent
		if rates.Dropped != nil {
			offered += *rates.Dropped
		}
		link.Counted = new(float64(offered / link.Capacity))
	}
	return link
}

func flow(s *twin.Snapshot, i int, forecast *twin.Forecast) Flow {
	f, fares := &s.Flows[i], forecast.Flows[i]
	return Flow{
		From: s.Nodes[f.From].Name, To: s.Nodes[f.To].Name, Class: s.Classes[f.Class].Name, Rate: f.Rate, Estimated: f.Estimated,
		Fate: newFate(fares.Delivered, fares.Delay, fares.Jitter, fares.Loss), Interval: fares.Intervals, OffTarget: offTarget(s, i, forecast),
	}
}
