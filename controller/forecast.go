package controller

import (
	"fmt"

	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

// forecast fills in what is predicted before and after a plan.
func forecast(model Predictor, s *twin.Snapshot, plan *twin.Plan, what string) {
	plan.Before = predict(model, s, plan, " before the "+what)
	plan.After = predict(model, plan.Apply(s), plan, " after the "+what)
}

// predict falls back on loads alone, and warns in the plan if it does.
func predict(model Predictor, s *twin.Snapshot, plan *twin.Plan, when string) twin.Summary {
	forecast, err := model.Predict(s)
	if err != nil {
		plan.Warnings = append(plan.Warnings, "delay and loss"+when+" are not known: "+err.Error())
		forecast = new(twin.Forecast)
		forecast.Reset(s, s.Loads())
	}
	return withComingPeak(forecast.Summary, s)
}

func withComingPeak(summary twin.Summary, s *twin.Snapshot) twin.Summary {
	summary.ComingPeak = s.ComingPeak()
	return summary
}

// The least changes that are taken for real ones.
const peakSlack, lossSlack, delaySlack = 0.02, 0.002, 0.1

// secondOpinion judges a plan by the loads and the queueing formula if the predictor is unsure of its result, and says
// so in its warnings. It returns a reason to refuse the plan if they show a harm that the plan does not admit to.
func (settings *Settings) secondOpinion(s *twin.Snapshot, plan *twin.Plan) (doubt string) {
	if !settings.Guards.ModelRange {
		return ""
	}
	predicted, err := settings.Predictor.Predict(plan.Apply(s))
	if err != nil {
		return "its result cannot be forecast: " + err.Error()
	}
	if len(predicted.Warnings) == 0 {
		return ""
	}
	judged := *plan
	forecast(predictor.NewFormula(), s, &judged, "plan")
	before, after := judged.Before, judged.After
	figures := fmt.Sprintf("the peak goes from %.0f%% to %.0f%%, loss from %.2f%% to %.2f%% and mean delay from %v to %v",
		100*before.PeakUtilization, 100*after.PeakUtilization, 100*before.Loss, 100*after.Loss, before.MeanDelay, after.MeanDelay)
	plan.Warnings = append(plan.Warnings, "the predictor is unsure, so the plan was judged by the loads and the queueing formula: "+figures)

	losesMore := after.Loss > before.Loss+lossSlack && plan.After.Loss <= plan.Before.Loss+lossSlack
	relieves := after.PeakUtilization < before.PeakUtilization-peakSlack || after.Loss < before.Loss-lossSlack ||
		after.ComingPeak.High < before.ComingPeak.High-peakSlack
	slower := after.MeanDelay > before.MeanDelay*(1+delaySlack) && plan.After.MeanDelay <= plan.Before.MeanDelay
	if plan.ReplacesUnsafe || !losesMore && (relieves || !slower) {
		return ""
	}
	return fmt.Sprintf("the predictor is unsure (%s), and by the queueing formula the plan does harm: %s", predicted.Warnings[0], figures)
}

// quickly has a predictor forecast as it does for the planner, if it can: from a sample of a large network, which must be valid.
func quickly(model Predictor) Predictor {
	if forPlans, can := model.(policy.Predictor); can {
		return quick{forPlans}
	}
	return model
}

type quick struct{ policy.Predictor }

func (q quick) Predict(s *twin.Snapshot) (*twin.Forecast, error) {
	forecast := new(twin.Forecast)
	q.PredictInto(forecast, s)
	return forecast, nil
}
