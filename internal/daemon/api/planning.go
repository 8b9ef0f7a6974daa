package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/twinroute/twinroute/internal/daemon/view"
)

// planningRoutes ask the twin about a network that differs from today's. None of them reaches a device.
func planningRoutes(board *view.Board, questions queue) []route {
	studies := view.NewStudies(board)
	return []route{
		{"GET " + prefix + "/whatif", asking(questions, forecastKeys, func(ctx context.Context, q *question) (*view.Answer, error) {
			forecast, err := board.Ask(ctx, q.when, q.scenario)
			if err == nil && q.brief {
				forecast.Shorten()
			}
			return forecast, err
		})},
		{"GET " + prefix + "/whatif/failures", asking(questions, whatIfKeys, func(ctx context.Context, q *question) (*view.Ranking, error) {
			return board.Rank(ctx, q.when, q.scenario)
		})},
		{"GET " + prefix + "/whatif/hours", asking(questions, hoursKeys, func(ctx context.Context, q *question) (*view.Hours, error) {
			return board.SafeHours(ctx, q.scenario, q.safety())
		})},
		{"GET " + prefix + "/capacity", asking(questions, capacityKeys, func(ctx context.Context, q *question) (*view.Capacity, error) {
			return studies.Capacity(ctx, q.when, q.study())
		})},
	}
}

// asking answers a question whose query may have some keys.
func asking[T any](questions queue, keys []string, ask func(context.Context, *question) (T, error)) http.HandlerFunc {
	return questions.admit(func(w http.ResponseWriter, r *http.Request) {
		var value T
		q, err := readQuestion(r.URL.RawQuery, keys)
		if err == nil {
			value, err = ask(r.Context(), q)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("there was no answer after %g minutes; ask about less, or give the twin to a command", actionTimeout.Minutes())
		}
		answer(w, value, err)
	})
}
