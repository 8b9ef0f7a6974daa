package controller

import (
	"context"
	"time"

	"github.com/twinroute/twinroute/internal/satellite/lookahead"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/twin"
)

// Lookahead makes plans that hold until the next one, in a network whose links have a timetable.
type Lookahead struct {
	// Interval is the time between cycles.
	Interval time.Duration
	// Guard is how long before its end a link must be empty. It has to cover planning, the rollout and the clocks' skew.
	Guard time.Duration
	// Convergence is how long an IGP keeps sending into a link that has ended. It serves only to say what loss to expect.
	Convergence time.Duration
	// Steer and AllowUnsafe bound a drain as the planner's options bound a plan.
	Steer       policy.Steering
	AllowUnsafe bool
	// Now is the timetable's clock. The default is time.Now.
	Now func() time.Time
}

// Plan has a planner work on the links that will last, drains the others, and keeps every topology until the
// next plan free of loops. Without a planner it does only the last two. Some destinations may be left as they are.
func (l *Lookahead) Plan(ctx context.Context, planner Planner, predictor Predictor, s *twin.Snapshot, unsteered []twin.NodeID) (*twin.Plan, error) {
	now := time.Now
	if l.Now != nil {
		now = l.Now
	}
	return lookahead.Plan(ctx, planner, s, lookahead.Options{
		Now: now(), Interval: l.Interval, Guard: l.Guard, Convergence: l.Convergence, Unsteered: unsteered,
		RoutesOnly: l.Steer == policy.SteerRoutes, FirstHopOnly: l.Steer == policy.SteerFirstHop, AllowUnsafe: l.AllowUnsafe,
		Forecast: func(s *twin.Snapshot, plan *twin.Plan) {
			before, after := plan.Before.ComingPeak, plan.After.ComingPeak
			plan.Before = predict(quickly(predictor), s, plan, " before the plan")
			plan.After = plan.Before
			if plan.Changes() > 0 {
				plan.After = predict(quickly(predictor), plan.Apply(s), plan, " after the plan")
			}
			plan.Before.ComingPeak, plan.After.ComingPeak = before, after
		},
	})
}
