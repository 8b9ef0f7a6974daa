package failure

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/twin"
)

// Worst finds the single failure that leaves the highest peak. Of equals it takes the first.
// Its error is ErrTooLarge or the context's.
func Worst(ctx context.Context, s *twin.Snapshot, most Effort) (twin.WorstFailure, error) {
	return WorstOf(ctx, s, Singles, most)
}

// WorstOf is Worst among the failures that list gives.
func WorstOf(ctx context.Context, s *twin.Snapshot, list func(*twin.Snapshot) []Failure, most Effort) (twin.WorstFailure, error) {
	if surelyTooLarge(s, most) {
		return twin.WorstFailure{}, ErrTooLarge
	}
	failures := list(s)
	loads, err := newLoads(ctx, s, failures, most)
	if err != nil {
		return twin.WorstFailure{}, err
	}
	peaks, err := loads.highestPeaks(ctx)
	if err != nil {
		return twin.WorstFailure{}, err
	}
	return Highest(failures, peaks), nil
}

// surelyTooLarge refuses at little cost. The failure of a node affects every destination to which it sends.
func surelyTooLarge(s *twin.Snapshot, most Effort) bool {
	mostPairs := float64(most) / float64(len(s.Nodes)+len(s.Links))
	if float64(len(s.Flows)) <= mostPairs {
		return false
	}
	pairs := make(map[[2]twin.NodeID]bool)
	for i := 0; i < len(s.Flows) && float64(len(pairs)) <= mostPairs; i++ {
		pairs[[2]twin.NodeID{s.Flows[i].From, s.Flows[i].To}] = true
	}
	return float64(len(pairs)) > mostPairs
}

// highestPeaks returns each failure's peak, or zero for one that cannot be the worst.
func (l *Loads) highestPeaks(ctx context.Context) ([]float64, error) {
	ceilings, order, peaks := l.ceilings(), make([]int, len(l.failures)), make([]float64, len(l.failures))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(ceilings[b], ceilings[a]) })
	var turn sync.Mutex
	highest := 0.0
	raise := func(peak float64) float64 {
		turn.Lock()
		defer turn.Unlock()
		highest = max(highest, peak)
		return highest
	}
	return peaks, parallel.Do(ctx, len(order), func() func(int) {
		w := new(workspace)
		return func(job int) {
			const rounding = 1e-6
			if i := order[job]; ceilings[i]*(1+rounding)+rounding >= raise(0) {
				peaks[i] = l.outcome(w, &l.failures[i], l.affected[i]).Peak()
				raise(peaks[i])
			}
		}
	})
}

// Highest picks the failure with the highest of some peaks, one for each. Of equals it takes the first.
func Highest(failures []Failure, peaks []float64) (worst twin.WorstFailure) {
	for i, peak := range peaks {
		// Sums taken in another order differ in their last digits, which must not decide.
		peak = math.Round(peak*1e9) / 1e9
		if i == 0 || peak > worst.PeakUtilization {
			worst = twin.WorstFailure{Kind: string(failures[i].Kind), Name: failures[i].Name, PeakUtilization: peak}
		}
	}
	return worst
}

// AddWorst gives a plan its worst failure before and after. With an error it gives neither.
func AddWorst(ctx context.Context, s *twin.Snapshot, plan *twin.Plan, most Effort) error {
	before, err := Worst(ctx, s, most)
	after := before
	if err == nil && len(plan.Routes)+len(plan.Detours) > 0 {
		after, err = Worst(ctx, plan.Apply(s), most)
	}
	if err == nil {
		plan.Before.WorstFailure = before
		plan.After.WorstFailure = after
	}
	return err
}

// Exposures lists the single failures under which a snapshot's routes would loop or lose traffic.
func Exposures(ctx context.Context, s *twin.Snapshot) (exposures []twin.Exposure, err error) {
	if len(s.Routes) == 0 {
		return nil, nil
	}
	failures := Singles(s)
	hazards, err := Hazards(ctx, s, failures)
	for i, hazard := range hazards {
		if i == 0 || hazards[i-1].Failure != hazard.Failure {
			exposures = append(exposures, failures[hazard.Failure].Exposure())
		}
		last := &exposures[len(exposures)-1]
		last.Destinations = append(last.Destinations, hazard.To)
	}
	return exposures, err
}
