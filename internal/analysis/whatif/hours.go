package whatif

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/twin"
)

// Series is one network with the traffic of several times, in order.
type Series interface {
	Len() int
	Snapshot(i int, scale float64) *twin.Snapshot
}

// Safety says when work is safe: it cuts no traffic off, and leaves no link over the target.
type Safety struct {
	Target float64 `json:"target_utilization"`
	// NextFailure also asks that no single failure during the work takes a link past its capacity.
	NextFailure bool `json:"next_failure"`
}

// Hours is how a scenario fares in each hour of a series, with no new plan.
type Hours struct {
	Safety
	// Windows are the runs of safe hours. An hour with no traffic in the series ends one.
	Windows  []Window `json:"windows"`
	Hours    []Hour   `json:"hours"`
	Warnings []string `json:"warnings"`
}

// Hour has the worst figures of the matrices within one hour of the clock.
type Hour struct {
	Start time.Time `json:"start"`
	Safe  bool      `json:"safe"`
	Stress
}

// Window is some safe hours in a row, with their worst figures.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Stress
}

// Stress is how hard a network is pressed during some work.
type Stress struct {
	PeakUtilization float64 `json:"peak_utilization"`
	BusiestLink     string  `json:"busiest_link"`
	// CutOff is the traffic that has a path without the work, and none with it. That of failed nodes is left out.
	CutOff twin.BitsPerSecond `json:"cut_off_bps"`
	// WorstFailure is zero unless the next failure was asked for.
	WorstFailure twin.WorstFailure `json:"worst_failure,omitzero"`
}

func (st *Stress) include(other Stress) {
	if other.PeakUtilization > st.PeakUtilization {
		st.PeakUtilization, st.BusiestLink = other.PeakUtilization, other.BusiestLink
	}
	if other.WorstFailure.PeakUtilization > st.WorstFailure.PeakUtilization {
		st.WorstFailure = other.WorstFailure
	}
	st.CutOff = max(st.CutOff, other.CutOff)
}

func (s Safety) allows(st Stress) bool {
	return st.CutOff == 0 && coarse(st.PeakUtilization) <= coarse(s.Target) && coarse(st.WorstFailure.PeakUtilization) <= coarse(1)
}

// SafeHours tries a scenario on each matrix of a series, by exact loads alone. progress may be nil.
func (a Asker) SafeHours(ctx context.Context, series Series, scenario Scenario, safety Safety, progress func(done, total int)) (*Hours, error) {
	matrices := func(yield func(*twin.Snapshot, error) bool) {
		for i := range series.Len() {
			if !yield(series.Snapshot(i, 1), nil) {
				return
			}
			if progress != nil {
				progress(i+1, series.Len())
			}
		}
	}
	return a.safeHours(ctx, series.Snapshot(0, 1), matrices, scenario, safety)
}

// safeHours takes the scenario's names from first. matrices must yield at least once, if only an error.
func (a Asker) safeHours(
	ctx context.Context, first *twin.Snapshot, matrices iter.Seq2[*twin.Snapshot, error], scenario Scenario, safety Safety,
) (*Hours, error) {
	e, err := scenario.resolve(first)
	switch {
	case err != nil:
		return nil, err
	case e.needsPlan():
		return nil, refuse("a drain needs a plan, and safe hours are found with none; cost the link or the node out instead")
	case first.Time.IsZero():
		return nil, refuse(`the traffic has no times; safe hours need a table with a column "time"`)
	}
	h := &Hours{Safety: safety, Windows: []Window{}}
	var fragile []string
	var busiest *twin.Snapshot
	highest := -1.0
	for matrix, err := range matrices {
		if err != nil {
			return nil, err
		}
		s := Unpinned(matrix, a.Unsteered)
		stress, cutting, err := e.stress(ctx, s, safety)
		if err != nil {
			return nil, err
		}
		h.add(s.Time, stress)
		fragile = sortedSet(append(fragile, cutting...))
		if stress.PeakUtilization > highest {
			busiest, highest = s, stress.PeakUtilization
		}
	}
	h.findWindows()
	h.Warnings = merged(e.assumptions(busiest, e.apply(busiest)))
	if len(fragile) > 0 {
		h.Warnings = append(h.Warnings, fmt.Sprintf("during the work, %s would cut traffic off; no choice of hour helps, so that is not counted",
			suggest.Some("failure", fragile)))
	}
	return h, nil
}

// stress also names the next failures that would leave more traffic with no path.
func (e *event) stress(ctx context.Context, s *twin.Snapshot, safety Safety) (st Stress, cutting []string, _ error) {
	after := e.apply(s)
	if err := cmp.Or(ctx.Err(), withinLimits(after.Snapshot)); err != nil {
		return st, nil, err
	}
	loads := after.Loads()
	peak, link := loads.Peak(after.Snapshot)
	if peak > 0 {
		st.PeakUtilization, st.BusiestLink = peak, after.Links[link].Name
	}
	// The same flows without the work, so that traffic which is lost in any case hides none that the work cuts off.
	during, without := e.awaitingFailure(s, after), *s
	without.Flows = during.Flows
	if lost := loads.Unrouted - without.WithExitsTaken().Loads().Unrouted; lost >= leastRate {
		st.CutOff = lost
	}
	if !safety.NextFailure {
		return st, nil, nil
	}
	failures := e.nextFailures(during)
	next, err := newLoads(ctx, during, failures)
	if err != nil {
		return st, nil, err
	}
	peaks := make([]float64, len(failures))
	err = next.Each(ctx, func(i int, o failure.Outcome) {
		peaks[i] = o.Peak()
		if o.Unrouted-loads.Unrouted >= leastRate {
			cutting = append(cutting, Cause{failures[i].Kind, failures[i].Name}.String())
		}
	})
	st.WorstFailure = failure.Highest(failures, peaks)
	return st, cutting, err
}

func (h *Hours) add(at time.Time, stress Stress) {
	start := at.UTC().Truncate(time.Hour)
	if len(h.Hours) == 0 || !h.Hours[len(h.Hours)-1].Start.Equal(start) {
		h.Hours = append(h.Hours, Hour{Start: start})
	}
	hour := &h.Hours[len(h.Hours)-1]
	hour.include(stress)
	hour.Safe = h.allows(hour.Stress)
}

func (h *Hours) findWindows() {
	for _, hour := range h.safe() {
		if len(h.Windows) == 0 || !h.Windows[len(h.Windows)-1].End.Equal(hour.Start) {
			h.Windows = append(h.Windows, Window{Start: hour.Start})
		}
		window := &h.Windows[len(h.Windows)-1]
		window.End = hour.Start.Add(time.Hour)
		window.include(hour.Stress)
	}
}

func (h *Hours) safe() []Hour {
	return slices.DeleteFunc(slices.Clone(h.Hours), func(hour Hour) bool { return !hour.Safe })
}
