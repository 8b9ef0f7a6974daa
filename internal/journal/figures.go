package journal

import "github.com/twinroute/twinroute/twin"

// Figures are a twin.Summary with its names in JSON. Convert one to the other.
type Figures struct {
	PeakUtilization float64            `json:"peak_utilization"`
	MeanDelay       twin.Seconds       `json:"mean_delay_s"`
	Loss            float64            `json:"loss"`
	Unrouted        twin.BitsPerSecond `json:"unrouted_bps"`
	twin.Intervals  `json:"interval,omitzero"`
	FlowsOffTarget  int               `json:"flows_off_target"`
	WorstFailure    twin.WorstFailure `json:"worst_failure,omitzero"`
	ComingPeak      twin.PeakRange    `json:"coming_peak,omitzero"`
}

// Measured is what the devices counted.
type Measured struct {
	// PeakUtilization counts what a port dropped as offered to it. Loss is a share of all the traffic's bits.
	PeakUtilization float64 `json:"peak_utilization"`
	Loss            float64 `json:"loss"`
	// PacketLoss is a share of its packets, as a forecast's loss is. It is nil if some port's drops are not counted in packets.
	PacketLoss *float64 `json:"packet_loss,omitzero"`
	// Traffic is the sum of the flows, and Estimated the share of it that no rule counted.
	Traffic   twin.BitsPerSecond `json:"traffic_bps,omitzero"`
	Estimated float64            `json:"estimated,omitzero"`
	// ProbeDelay is a mean over the probes, or 0.
	ProbeDelay twin.Seconds `json:"probe_delay_s,omitzero"`
}

// LossLikeForecast is the loss to set beside a forecast's: a share of packets where those are counted, and otherwise of bits.
// The two can differ twofold, since a buffer that is limited in bytes drops the large packets first.
func (m *Measured) LossLikeForecast() float64 {
	if m.PacketLoss != nil {
		return *m.PacketLoss
	}
	return m.Loss
}
