package api

import (
	"fmt"
	"net/http"
)

// maxQuestions is well below maxConnections, since each question holds a connection while it waits, and an order needs one.
const maxQuestions = 32

// queue has an item for each question that is being answered, or that waits for its turn.
type queue chan struct{}

// admit is patient for a question. It refuses at once if the queue is full.
func (q queue) admit(next http.HandlerFunc) http.HandlerFunc {
	return patient(func(w http.ResponseWriter, r *http.Request) {
		select {
		case q <- struct{}{}:
			defer func() { <-q }()
			next(w, r)
		default:
			w.Header().Set("Connection", "close")
			writeProblem(w, http.StatusTooManyRequests, fmt.Sprintf("%d questions are waiting for an answer already; ask again later", cap(q)))
		}
	})
}
