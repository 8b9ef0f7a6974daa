// Package view keeps the twin as the last cycle left it, and describes it for the page and the API.
// All that is costly is worked out when someone asks, and never in the controller's time.
package view

import (
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

var (
	// ErrNoTwin says that there is nothing to show.
	ErrNoTwin = errors.New("there is no twin yet: this controller does not lead, or has not heard from its devices")
	// ErrUnknown marks a name that the twin does not have.
	ErrUnknown = errors.New("not in the twin")
)

// Board is safe for concurrent use.
type Board struct {
	// Foresee must be set before a question about a time to come.
	Foresee Foresee

	// newAsker gives models that nothing else is using.
	newAsker func() (whatif.Asker, error)
	// asking lets one what-if run at a time.
	asking chan struct{}
	layout layoutCache

	mu    sync.Mutex
	frame *Frame
	trend []Point
	// made counts the points that were added since the board was last empty. Any before them come from a store.
	made     int
	promised *controller.Figures
}

// NewBoard returns an empty board.
func NewBoard(newAsker func() (whatif.Asker, error)) *Board {
	return &Board{newAsker: newAsker, asking: make(chan struct{}, 1)}
}

// Frame is the twin after one cycle. It never changes.
type Frame struct {
	// ID differs from that of every other frame, even after a restart.
	ID string

	board       *Board
	cycle       int
	seen        time.Time
	observation *telemetry.Observation
	measured    *controller.Measured
	applied     bool
	warnings    []string
	snapshot    func() *twin.Snapshot
	passes      func() []*Pass
	forecast    func() (*twin.Forecast, error)
}

// Show takes up a cycle. Only a lab has a delay to give with it.
func (b *Board) Show(cycle *controller.Cycle, delay *LabDelay) {
	o, plan := cycle.Observation, cycle.Plan
	if o == nil {
		return
	}
	f := &Frame{
		ID: rand.Text(), board: b, cycle: cycle.Number, seen: time.Now().UTC(), observation: o, measured: cycle.Measured,
		applied: cycle.Applied && plan != nil, warnings: slices.Concat(cycle.Assumed, o.Warnings),
	}
	f.snapshot = sync.OnceValue(func() *twin.Snapshot {
		if f.applied {
			return plan.Apply(o.Snapshot)
		}
		return o.Snapshot
	})
	f.passes = sync.OnceValue(func() []*Pass { return passesOf(o.Snapshot) })
	f.forecast = sync.OnceValues(func() (*twin.Forecast, error) {
		asker, err := b.newAsker()
		if err != nil {
			return nil, err
		}
		return asker.Predictor.Predict(f.snapshot())
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.frame = f
	b.extendTrend(cycle, delay)
}

// Forget is for a controller that no longer leads, and so would show a past that looks like the present.
func (b *Board) Forget() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.frame, b.trend, b.promised, b.made = nil, nil, nil, 0
}

// Latest returns the last frame, or ErrNoTwin.
func (b *Board) Latest() (*Frame, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.frame == nil {
		return nil, ErrNoTwin
	}
	return b.frame, nil
}

// Snapshot is what was observed, with the changes that the cycle applied.
func (f *Frame) Snapshot() *twin.Snapshot { return f.snapshot() }

// Forecast returns the latest snapshot and its forecast.
func (b *Board) Forecast() (*twin.Snapshot, *twin.Forecast, error) {
	f, err := b.Latest()
	if err != nil {
		return nil, nil, err
	}
	forecast, err := f.forecast()
	return f.snapshot(), forecast, err
}
