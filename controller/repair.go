package controller

import "github.com/twinroute/twinroute/twin"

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
