package controller

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

const (
	// usualGrowth serves until a plan on this network has been measured. Real routers with TCP showed 1.22.
	usualGrowth = 1.25
	mostGrowth  = 3.0
	// growthPace is how far one measurement moves the factor.
	growthPace = 0.5
)

// fullLinks names the links that may be holding TCP back. It names none while a link drops more than TCP would cause:
// that traffic is not backing off, and room for a guess would compete with an overload that is certain.
func fullLinks(o *telemetry.Observation) (names []string) {
	const brim, nearlyFull, mostTCPLoss = 0.97, 0.9, 0.08
	for i, link := range o.Links {
		if link.Sent == nil {
			continue
		}
		sent, dropped := *link.Sent, *cmp.Or(link.Dropped, new(twin.BitsPerSecond))
		utilization := sent / o.Snapshot.Links[i].Capacity
		if utilization >= nearlyFull && dropped > mostTCPLoss*(sent+dropped) {
			return nil
		}
		if utilization >= brim || utilization >= nearlyFull && dropped > 0 {
			names = append(names, o.Snapshot.Links[i].Name)
		}
	}
	return names
}

// roomFor is nil if no link is full.
func roomFor(s *twin.Snapshot, full []string, learned float64) *Room {
	held, other := ratesThrough(s, full)
	if held == 0 {
		return nil
	}
	return &Room{Links: full, Factor: cmp.Or(learned, usualGrowth), Held: held, Other: other}
}

// sharesThrough gives the share of each flow that crosses any of some links.
func sharesThrough(s *twin.Snapshot, links []string) []float64 {
	const widest = 8
	shares := make([]float64, len(s.Flows))
	if len(links) == 0 {
		return shares
	}
	marked := make([]bool, len(s.Links))
	for i := range s.Links {
		marked[i] = slices.Contains(links, s.Links[i].Name)
	}
	var paths twin.PathSet
	s.Forwarding().Paths(&paths, s.Loads(), widest)
	for i := range paths.Len() {
		flow, path := paths.At(i)
		if slices.ContainsFunc(path.Links, func(l twin.LinkID) bool { return marked[l] }) {
			shares[flow] += path.Share
		}
	}
	return shares
}

func ratesThrough(s *twin.Snapshot, links []string) (through, other twin.BitsPerSecond) {
	for i, share := range sharesThrough(s, links) {
		through += s.Flows[i].Rate * twin.BitsPerSecond(share)
		other += s.Flows[i].Rate * twin.BitsPerSecond(max(0, 1-share))
	}
	return through, other
}

// grown returns the network with the traffic that a plan should leave room for.
func grown(s *twin.Snapshot, room *Room) *twin.Snapshot {
	if room == nil {
		return s
	}
	faster := *s
	faster.Flows = slices.Clone(s.Flows)
	for i, share := range sharesThrough(s, room.Links) {
		faster.Flows[i].Rate *= twin.BitsPerSecond(1 + share*(room.Factor-1))
	}
	return &faster
}

// showRoom gives a plan that was made for grown traffic the figures of the present as its start, and says what it allows for.
func showRoom(model Predictor, s *twin.Snapshot, plan *twin.Plan, room *Room) error {
	const worthSaying = 1.005
	present, err := model.Predict(s)
	if err != nil {
		return fmt.Errorf("forecasting: %w", err)
	}
	plan.Before = withComingPeak(present.Summary, s)
	if plan.Changes() == 0 {
		plan.After = plan.Before
	}
	for _, why := range reasonsOf(plan) {
		startFromPresent(why, present)
	}
	if room.Factor > worthSaying {
		plan.Reason = strings.TrimPrefix(fmt.Sprintf(
			"%s; to leave room for TCP to speed up, the traffic of full %s is taken to be %.0f%% more than is counted",
			plan.Reason, suggest.Some("link", room.Links), 100*(room.Factor-1)), "; ")
	}
	return nil
}

// startFromPresent has a reason compare the present with what the plan makes of the grown traffic. Where growth alone
// would then turn a relief or a gain into harm, both its figures stay those of the grown traffic.
func startFromPresent(why *twin.Why, present *twin.Forecast) {
	if r := why.Relieves; r != nil && r.Failure == "" {
		now := present.Links[r.Link].Utilization
		if now > r.After || r.Before <= r.After {
			r.Before = now
		}
	}
	for i, effect := range why.Gain {
		if now := present.Flows[effect.Flow]; clearlyBetter(effect.After, now) {
			why.Gain[i].Before = now
		}
	}
	for i, effect := range why.Lose {
		why.Lose[i].Before = present.Flows[effect.Flow]
	}
}

// clearlyBetter reports whether a flow loses less, or else is faster, by enough to show in a report.
func clearlyBetter(is, was twin.FlowForecast) bool {
	const noticedLoss, noticedDelay = 1e-4, 0.01
	if math.Abs(is.Loss-was.Loss) > noticedLoss {
		return is.Loss < was.Loss
	}
	return is.Delay < was.Delay*(1-noticedDelay)
}

func reasonsOf(plan *twin.Plan) (reasons []*twin.Why) {
	for i := range plan.Routes {
		reasons = append(reasons, &plan.Routes[i].Why)
	}
	for i := range plan.Detours {
		reasons = append(reasons, &plan.Detours[i].Why)
	}
	for i := range plan.Queues {
		reasons = append(reasons, &plan.Queues[i].Why)
	}
	return reasons
}

// growthSince says how many times as fast the traffic of a plan's full links has become, beyond what all other traffic did.
// old has today's traffic on the steering from before the plan.
func growthSince(room *Room, old *twin.Snapshot) float64 {
	const enoughToCompare = 0.25
	held, other := ratesThrough(old, room.Links)
	growth := float64(held / room.Held)
	if room.Other > enoughToCompare*room.Held && other > room.Other {
		growth /= float64(other / room.Other)
	}
	return growth
}

// growthMeasured is what the traffic of full links did after a plan.
type growthMeasured struct {
	factor float64
	// atLeast says that a link is still full, so that the traffic may want more.
	atLeast bool
}

func (e growthMeasured) applyTo(s *state) {
	known := cmp.Or(s.Growth, usualGrowth)
	if e.factor > known || !e.atLeast {
		s.Growth = known + growthPace*(min(max(e.factor, 1), mostGrowth)-known)
	}
}
