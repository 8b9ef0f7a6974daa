package view

import (
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/twin"
)

// trendLength is how many cycles are remembered.
const trendLength = 720

// Trend is predicted against measured, the oldest first.
type Trend struct {
	Points []Point `json:"points"`
}

// Point is one cycle, before its plan.
type Point struct {
	Cycle int       `json:"cycle"`
	Time  time.Time `json:"time"`
	// Predicted is the twin's forecast for the routes and the traffic that were measured.
	Predicted controller.Figures  `json:"predicted"`
	Measured  controller.Measured `json:"measured"`
	// PacketDelay is the mean over all packets, which only a lab can know.
	PacketDelay twin.Seconds `json:"packet_delay_s,omitzero"`
	// Promised is what a plan that was applied since the point before said of its result.
	Promised *controller.Figures `json:"promised,omitzero"`
}

func (b *Board) extendTrend(cycle *controller.Cycle, packets *twin.Summary) {
	plan := cycle.Plan
	if plan == nil {
		return
	}
	if cycle.Measured != nil {
		point := Point{
			Cycle: cycle.Number, Time: cycle.Observation.Snapshot.Time.UTC(),
			Predicted: controller.Figures(cycle.Present()), Measured: *cycle.Measured, Promised: b.promised,
		}
		if packets != nil {
			point.PacketDelay = packets.MeanDelay
		}
		b.trend, b.promised = append(b.trend[max(0, len(b.trend)-trendLength+1):], point), nil
	}
	if cycle.Applied {
		b.promised = new(controller.Figures(plan.After))
	}
}

// Promise notes what was forecast of changes that were made outside the cycles that the board is shown.
func (b *Board) Promise(after *controller.Figures) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.promised = after
}

// Trend returns the cycles that were measured.
func (b *Board) Trend() Trend {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Trend{append([]Point{}, b.trend...)}
}
