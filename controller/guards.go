package controller

import (
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// Guard names a reason to refuse a plan.
type Guard string

// The guards.
const (
	GuardTelemetry    Guard = "telemetry"
	GuardTopology     Guard = "topology"
	GuardDisagreement Guard = "disagreement"
	GuardModelRange   Guard = "model-range"
	GuardRate         Guard = "changes-per-hour"
	GuardFreeze       Guard = "freeze"
	GuardCanary       Guard = "canary"
	GuardPaused       Guard = "paused"
	// GuardCheck is the last look at the devices before a plan is sent.
	GuardCheck Guard = "check"
)

// Guards hold back plans. None holds back a repair, a scheduled drain, a rollback or a withdrawal. The zero value has none that can be turned off.
type Guards struct {
	// MaxChangesPerHour is 0 for no limit.
	MaxChangesPerHour int
	Freezes           []Freeze
	// Canary, if it is not empty, names the only destinations that plans may steer. Queue weights are then left alone.
	Canary []string
	// ModelRange refuses a plan if the predictor warns about its forecast of the result.
	ModelRange bool
}

// refusal is a guard and its reason. The zero value is none.
type refusal struct {
	guard  Guard
	reason string
}

// doubt says why the twin cannot be trusted, if it cannot.
func (c *Controller) doubt(cycle *Cycle) refusal {
	o := cycle.Observation
	if c.undiscovered != nil {
		return refusal{GuardTopology, c.undiscovered.Error()}
	} else if len(o.Disagreements) == 0 {
		return refusal{}
	}
	worst := o.Disagreements[0]
	text := fmt.Sprintf("the twin disagrees with the counters: it puts %v on link %q, which is offered %v", worst.Expected, o.Snapshot.Links[worst.Link].Name, worst.Counted)
	if others := len(o.Disagreements) - 1; others > 0 {
		text += fmt.Sprintf(" (links besides: %d)", others)
	}
	return refusal{GuardDisagreement, text}
}

func (c *Controller) screen(s *twin.Snapshot, plan *twin.Plan) refusal {
	now, l := c.now(), &c.ledger
	if c.pausing.Load() {
		return refusal{GuardPaused, "the controller is paused"}
	}
	for _, freeze := range c.Guards.Freezes {
		if freeze.Contains(now) {
			return refusal{GuardFreeze, fmt.Sprintf("changes are frozen for %v", freeze)}
		}
	}
	l.Changes = slices.DeleteFunc(l.Changes, func(t tally) bool { return now.Sub(t.Time) >= time.Hour })
	made := 0
	for _, tally := range l.Changes {
		made += tally.Changes
	}
	if limit := c.Guards.MaxChangesPerHour; limit > 0 && made+plan.Changes() > limit {
		text := fmt.Sprintf("its %d changes and the %d of the last hour would pass the limit of %d", plan.Changes(), made, limit)
		if plan.Changes() > limit {
			text += "; bound the size of a plan, or it never fits"
		}
		return refusal{GuardRate, text}
	}
	for _, change := range plan.Routes {
		if to := s.Nodes[change.To].Name; len(c.Guards.Canary) > 0 && !slices.Contains(c.Guards.Canary, to) {
			return refusal{GuardCanary, fmt.Sprintf("it steers traffic to %q, which is not a canary", to)}
		}
	}
	if c.Guards.ModelRange {
		if forecast, err := c.Predictor.Predict(plan.Apply(s)); err != nil {
			return refusal{GuardModelRange, "its result cannot be forecast: " + err.Error()}
		} else if len(forecast.Warnings) > 0 {
			return refusal{GuardModelRange, "its forecast cannot be trusted: " + forecast.Warnings[0]}
		}
	}
	return refusal{}
}

// confine keeps a planner to the canaries, by showing it the other traffic as pinned and all weights as fixed. It returns the destinations to leave alone.
func (g *Guards) confine(s *twin.Snapshot, unsteered []twin.NodeID) (*twin.Snapshot, []twin.NodeID) {
	if len(g.Canary) == 0 {
		return s, unsteered
	}
	unsteered = slices.Clone(unsteered)
	for id, node := range s.Nodes {
		if !slices.Contains(g.Canary, node.Name) {
			unsteered = append(unsteered, twin.NodeID(id))
		}
	}
	confined := s.WithPinned(unsteered)
	confined.Links = slices.Clone(s.Links)
	for i := range confined.Links {
		confined.Links[i].FixedWeights = true
	}
	return confined, unsteered
}
