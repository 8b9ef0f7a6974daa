package controller

import (
	"testing"

	"github.com/twinroute/twinroute/twin"
)

func TestGrowthDoesNotTurnAReasonIntoHarm(t *testing.T) {
	flow := func(loss float64) twin.FlowForecast {
		return twin.FlowForecast{Delivered: true, Delay: 0.01, Loss: loss}
	}
	present := &twin.Forecast{Links: []twin.LinkForecast{{Utilization: 1}}, Flows: []twin.FlowForecast{flow(0.01)}}
	for _, c := range []struct{ after, loss, wantBefore, wantLoss float64 }{{0.8, 0, 1, 0.01}, {1.05, 0.05, 1.25, 0.2}} {
		gain := []twin.FlowEffect{{Before: flow(0.2), After: flow(c.loss)}}
		why := twin.Why{Relieves: &twin.Relief{Before: 1.25, After: c.after}, Gain: gain}
		startFromPresent(&why, present)
		if why.Relieves.Before != c.wantBefore || why.Gain[0].Before.Loss != c.wantLoss {
			t.Errorf("a link that is left at %g: %+v, %+v", c.after, why.Relieves, why.Gain)
		}
	}
}
