package whatif

import (
	"cmp"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/twin"
)

// Outcome is how the network fares in one state.
type Outcome struct {
	journal.Figures
	// Traffic is all that the figures are about. Own is that from and to failed nodes, which is lost besides.
	Traffic twin.BitsPerSecond `json:"traffic_bps"`
	Own     twin.BitsPerSecond `json:"own_bps"`
	// Loops names the destinations whose traffic would loop under our routes.
	Loops []string `json:"loops"`
	// Links leaves out those that are outside their timetable.
	Links []Link `json:"links"`
	// Hurt has the flows that fare worst against now, worst first. FlowsHurt counts all that fare worse.
	Hurt      []Hurt `json:"hurt"`
	FlowsHurt int    `json:"flows_hurt"`

	state state
}

// Link is one direction's load.
type Link struct {
	Name        string  `json:"name"`
	Utilization float64 `json:"utilization"`
	Up          bool    `json:"up"`
}

// Hurt is a flow that fares worse than it does now.
type Hurt struct {
	From        string       `json:"from"`
	To          string       `json:"to"`
	Class       string       `json:"class"`
	DelayBefore twin.Seconds `json:"delay_before_s"`
	// Delay is nil if nothing arrives.
	Delay      *twin.Seconds `json:"delay_s"`
	LossBefore float64       `json:"loss_before"`
	Loss       float64       `json:"loss"`
}

const (
	mostHurt = 10
	// A flow is hurt by this much more loss, or by this share more delay.
	noticedLoss, noticedDelay = 1e-4, 0.01
)

// state is a network with its forecast.
type state struct {
	*twin.Forecast
	network *twin.Snapshot
	// was is each flow's position in the present network.
	was []int
	// own is the traffic that went with failed nodes.
	own twin.BitsPerSecond
}

func (st state) outcome(now state) Outcome {
	s := st.network
	o := Outcome{
		Figures: journal.Figures(st.Summary), Loops: nodeNames(s, failure.Looping(s, s.Forwarding())),
		Links: make([]Link, 0, len(s.Links)), Own: st.own, state: st,
	}
	o.Hurt, o.FlowsHurt = st.hurt(now)
	for i := range s.Flows {
		o.Traffic += s.Flows[i].Rate
	}
	for l := range s.Links {
		if link := &now.network.Links[l]; !link.Down || link.ExistsAt(s.Time) {
			o.Links = append(o.Links, Link{link.Name, st.Links[l].Utilization, !s.Links[l].Down})
		}
	}
	return o
}

// hurt orders flows by the loss that they gain, and then by the delay. It returns the first of them, and counts all.
func (st state) hurt(now state) (worst []Hurt, all int) {
	type harm struct {
		flow  int
		loss  float64
		delay twin.Seconds
	}
	var harms []harm
	for i, after := range st.Flows {
		h, before := harm{flow: i}, now.Flows[st.was[i]]
		if after.Loss-before.Loss >= noticedLoss {
			h.loss = after.Loss - before.Loss
		}
		if after.Delivered && after.Delay > before.Delay*(1+noticedDelay) {
			h.delay = after.Delay - before.Delay
		}
		if st.network.Flows[i].Rate > 0 && before.Delivered && (h.loss > 0 || h.delay > 0) {
			harms = append(harms, h)
		}
	}
	slices.SortStableFunc(harms, func(a, b harm) int { return cmp.Or(cmp.Compare(b.loss, a.loss), cmp.Compare(b.delay, a.delay)) })
	s, list := st.network, make([]Hurt, min(mostHurt, len(harms)))
	for n := range list {
		i := harms[n].flow
		flow, before, after := &s.Flows[i], now.Flows[st.was[i]], st.Flows[i]
		list[n] = Hurt{
			From: s.Nodes[flow.From].Name, To: s.Nodes[flow.To].Name, Class: s.Classes[flow.Class].Name,
			DelayBefore: before.Delay, LossBefore: before.Loss, Loss: after.Loss,
		}
		if after.Delivered {
			list[n].Delay = &after.Delay
		}
	}
	return list, len(harms)
}
