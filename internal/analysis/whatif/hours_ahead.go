package whatif

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/internal/analysis/trend"
	"github.com/twinroute/twinroute/twin"
)

// TrafficAt returns a network with the traffic that is expected at a time to come, or trend.ErrUnknown.
type TrafficAt func(time.Time) (*twin.Snapshot, error)

const (
	hoursAhead = 24
	// leastHoursKnown keeps a controller that has only just started from calling its present traffic a day's.
	leastHoursKnown = 12
	// dayStep is as fine as the daily cycle is remembered.
	dayStep = 15 * time.Minute
)

// SafeHoursAhead is SafeHours for the day that begins at the next full hour after a network's time.
// It leaves out the hours of which any part cannot be forecast.
func (a Asker) SafeHoursAhead(ctx context.Context, s *twin.Snapshot, at TrafficAt, scenario Scenario, safety Safety) (*Hours, error) {
	unknown := 0
	matrices := func(yield func(*twin.Snapshot, error) bool) {
		for hour := range time.Duration(hoursAhead) {
			parts, err := wholeHour(at, s.Time.Truncate(time.Hour).Add((1+hour)*time.Hour))
			if errors.Is(err, trend.ErrUnknown) {
				unknown++
				continue
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, part := range parts {
				if !yield(part, nil) {
					return
				}
			}
		}
		if hoursAhead-unknown < leastHoursKnown {
			yield(nil, fmt.Errorf("%w: safe hours need at least %d hours of the day's traffic, "+
				"and the controller has not seen so many yet; until it has, give a table of traffic to twinroute whatif --safe-hours",
				trend.ErrUnknown, leastHoursKnown))
		}
	}
	hours, err := a.safeHours(ctx, s, matrices, scenario, safety)
	if err != nil {
		return nil, err
	}
	hours.Warnings = append(hours.Warnings,
		"each hour has the traffic that is usual at that time, with weekdays and weekends alike, and without its bursts",
		"the links and the steering are taken to stay as they are now")
	if unknown > 0 {
		hours.Warnings = append(hours.Warnings, fmt.Sprintf(
			"the controller has not seen the traffic of %d of the %d hours, so they are left out", unknown, hoursAhead))
	}
	return hours, nil
}

func wholeHour(at TrafficAt, start time.Time) (parts []*twin.Snapshot, _ error) {
	for into := time.Duration(0); into < time.Hour; into += dayStep {
		part, err := at(start.Add(into))
		if err != nil {
			return nil, err
		}
		parts = append(parts, part.WithoutScenarios())
	}
	return parts, nil
}
