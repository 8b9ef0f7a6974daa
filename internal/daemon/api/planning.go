package api

import (
	"net/http"

	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/daemon/view"
)

// planningRoutes ask the twin about a network that differs from today's. None of them reaches a device.
func planningRoutes(board *view.Board) []route {
	return []route{
		{"GET " + prefix + "/whatif", patient(func(w http.ResponseWriter, r *http.Request) {
			var outcome *whatif.Answer
			when, scenario, err := readScenario(r.URL.RawQuery)
			if err == nil {
				outcome, err = board.Ask(r.Context(), when, scenario)
			}
			answer(w, outcome, err)
		})},
		{"GET " + prefix + "/whatif/failures", patient(func(w http.ResponseWriter, r *http.Request) {
			var ranking *whatif.Ranking
			when, scenario, err := readScenario(r.URL.RawQuery)
			if err == nil {
				ranking, err = board.Rank(r.Context(), when, scenario)
			}
			answer(w, ranking, err)
		})},
	}
}
