package view

import (
	"slices"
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
	// First marks the first point since a controller started or took the lead.
	First bool `json:"first,omitzero"`
	// Predicted is the twin's forecast for the routes and the traffic that were measured.
	Predicted controller.Figures  `json:"predicted"`
	Measured  controller.Measured `json:"measured"`
	// PacketDelay is the mean over all packets, which only a lab can know.
	PacketDelay twin.Seconds `json:"packet_delay_s,omitzero"`
	// PacketDelayMargin is how far chance may have moved that mean, nine times in ten. It is 0 if that is not known.
	PacketDelayMargin twin.Seconds `json:"packet_delay_margin_s,omitzero"`
	// Promised is what a plan that was applied since the point before said of its result.
	Promised *controller.Figures `json:"promised,omitzero"`
}

// LabDelay is a point's PacketDelay and PacketDelayMargin.
type LabDelay struct{ Mean, Margin twin.Seconds }

func (b *Board) extendTrend(cycle *controller.Cycle, delay *LabDelay) {
	plan := cycle.Plan
	if plan == nil {
		return
	}
	if cycle.Measured != nil {
		point := Point{
			Cycle: cycle.Number, Time: cycle.Observation.Snapshot.Time.UTC(), First: b.made == 0,
			Predicted: controller.Figures(cycle.Present()), Measured: *cycle.Measured, Promised: b.promised,
		}
		if delay != nil {
			point.PacketDelay, point.PacketDelayMargin = delay.Mean, delay.Margin
		}
		b.trend = latest(append(b.trend, point), trendLength)
		b.promised = nil
		b.made++
	}
	if cycle.Applied {
		b.promised = new(controller.Figures(plan.After))
	}
}

func latest(points []Point, n int) []Point { return points[max(0, len(points)-n):] }

// recall puts the points of earlier runs before the board's own.
func (b *Board) recall(past []Point) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.trend = latest(slices.Concat(past, b.trend), trendLength)
}

// pointsAfter returns the board's own points but for the first few, and how many it has made.
func (b *Board) pointsAfter(few int) (points []Point, made int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(latest(b.trend, b.made-few)), b.made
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
