package twin

import "github.com/twinroute/twinroute/internal/base/reuse"

// Forecast is how a snapshot's traffic fares, whether predicted or simulated.
// Flows and Links are in the snapshot's order.
type Forecast struct {
	Summary
	Flows []FlowForecast
	Links []LinkForecast
	// Warnings say why the figures may not be trusted, such as an input outside a model's range.
	Warnings []string
}

// Summary holds the figures of a whole network.
type Summary struct {
	// PeakUtilization is the highest offered load over capacity. No loss is
	// taken off upstream, so it can pass 1.
	PeakUtilization float64
	// MeanDelay is a mean over delivered packets.
	MeanDelay Seconds
	// Loss is lost over sent packets.
	Loss float64
	// Unrouted is the traffic that has no path.
	Unrouted BitsPerSecond
	// Intervals are those of MeanDelay and Loss, if the errors of all flows go the same way.
	Intervals
	// FlowsOffTarget counts the flows with traffic that miss a target of their class.
	FlowsOffTarget int
	// WorstFailure is zero unless it was worked out, as it is for a plan. No forecast has it.
	WorstFailure WorstFailure
	// ComingPeak is zero unless it was worked out, as it is for a plan whose snapshot has scenarios.
	ComingPeak PeakRange
}

// WorstFailure is the single failure that leaves the highest peak, once the IGP has settled and with no new plan.
type WorstFailure struct {
	// Kind is "link", "node", "risk" or "member".
	Kind            string  `json:"kind"`
	Name            string  `json:"name"`
	PeakUtilization float64 `json:"peak_utilization"`
}

// FlowForecast is how one flow fares.
type FlowForecast struct {
	// Delivered is false if nothing arrives; Delay and Jitter then have no meaning.
	Delivered bool
	Delay     Seconds
	// Jitter is the standard deviation of packet delay.
	Jitter Seconds
	Loss   float64
	// Throughput is the bits a second that arrive, headers included.
	Throughput BitsPerSecond
	Intervals
}

// Intervals each hold the true figure nine times in ten. They are zero where the forecaster cannot say.
type Intervals struct {
	DelayLow  Seconds `json:"delay_low_s"`
	DelayHigh Seconds `json:"delay_high_s"`
	LossLow   float64 `json:"loss_low"`
	LossHigh  float64 `json:"loss_high"`
}

// LinkForecast is how one link fares.
type LinkForecast struct {
	Utilization float64
	Queues      []QueueForecast
}

// QueueForecast is what one queue does to the packets that reach it.
type QueueForecast struct {
	// Delay is waiting plus transmission, without propagation.
	Delay  Seconds
	Jitter Seconds
	Loss   float64
}

// Reset shapes the forecast for a snapshot and fills in what follows from the
// loads alone. It reuses the forecast's memory.
func (f *Forecast) Reset(s *Snapshot, loads *Loads) {
	f.Summary = Summary{Unrouted: loads.Unrouted}
	f.Warnings = f.Warnings[:0]
	f.Flows = reuse.Zeroed(f.Flows, len(s.Flows))
	f.Links = reuse.Resized(f.Links, len(s.Links))
	missing := 0
	for i := range s.Links {
		if cap(f.Links[i].Queues) < len(s.Links[i].Queues) {
			missing += len(s.Links[i].Queues)
		}
	}
	fresh := make([]QueueForecast, missing)
	for i := range s.Links {
		link := &f.Links[i]
		if queues := len(s.Links[i].Queues); cap(link.Queues) < queues {
			link.Queues, fresh = fresh[:queues:queues], fresh[queues:]
		}
		link.Utilization = float64(loads.Link(LinkID(i)) / s.Links[i].Capacity)
		link.Queues = reuse.Zeroed(link.Queues, len(s.Links[i].Queues))
		f.PeakUtilization = max(f.PeakUtilization, link.Utilization)
	}
}

// CountOffTarget works out FlowsOffTarget from the flows.
func (f *Forecast) CountOffTarget(s *Snapshot) {
	f.FlowsOffTarget = 0
	for i, flow := range f.Flows {
		if s.Flows[i].Rate > 0 && s.Classes[s.Flows[i].Class].Misses(flow) {
			f.FlowsOffTarget++
		}
	}
}

// Summarize works out MeanDelay, Loss and FlowsOffTarget from the flows.
func (f *Forecast) Summarize(s *Snapshot) {
	var sent, lost, delivered, delay, delayLow, delayHigh, lostLow, lostHigh float64
	f.CountOffTarget(s)
	for i, flow := range f.Flows {
		packets := s.Flows[i].PacketRate()
		if s.Flows[i].IsTCP() && flow.Throughput > 0 && flow.Loss < 1 {
			packets = float64(flow.Throughput) / s.Flows[i].PacketBytes.Bits() / (1 - flow.Loss)
		}
		sent += packets
		lost += packets * flow.Loss
		lostLow += packets * flow.LossLow
		lostHigh += packets * flow.LossHigh
		if flow.Delivered {
			arriving := packets * (1 - flow.Loss)
			delivered += arriving
			delay += arriving * float64(flow.Delay)
			delayLow += arriving * float64(flow.DelayLow)
			delayHigh += arriving * float64(flow.DelayHigh)
		}
	}
	f.MeanDelay, f.Loss, f.Intervals = 0, 0, Intervals{}
	if delivered > 0 {
		f.MeanDelay = Seconds(delay / delivered)
		f.DelayLow, f.DelayHigh = Seconds(delayLow/delivered), Seconds(delayHigh/delivered)
	}
	if sent > 0 {
		f.Loss = lost / sent
		f.LossLow, f.LossHigh = lostLow/sent, lostHigh/sent
	}
}
