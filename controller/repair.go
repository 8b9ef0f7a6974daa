package controller

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// repair withdraws our routes to every destination that has a loop or a black
// hole, as it can once a link has changed under them. It is nil if none has.
func repair(s *twin.Snapshot) *twin.Plan {
	routed, baseline := s.Forwarding(), s.WithRoutes(nil).Forwarding()
	plan := &twin.Plan{Repair: true}
	unsafe := make(map[twin.NodeID]bool)
	for _, route := range s.Routes {
		if _, checked := unsafe[route.To]; checked {
			continue
		}
		err := routed.Check(route.To, baseline)
		if unsafe[route.To] = err != nil; err != nil && plan.Reason == "" {
			plan.Reason = err.Error()
		}
	}
	plan.Routes = twin.DiffRoutes(s.Routes, slices.DeleteFunc(slices.Clone(s.Routes), func(r twin.Route) bool { return unsafe[r.To] }))
	if plan.Changes() == 0 {
		return nil
	}
	return plan
}

// forecast fills in what is predicted before and after a plan.
func (c *Controller) forecast(s *twin.Snapshot, plan *twin.Plan) {
	predict := func(when string, s *twin.Snapshot) twin.Summary {
		forecast, err := c.Predictor.Predict(s)
		if err != nil {
			plan.Warnings = append(plan.Warnings, "delay and loss "+when+" the repair are not known: "+err.Error())
			forecast = new(twin.Forecast)
			forecast.Reset(s, s.Loads())
		}
		return forecast.Summary
	}
	plan.Before, plan.After = predict("before", s), predict("after", plan.Apply(s))
}
