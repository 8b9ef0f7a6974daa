package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/twin"
)

const (
	prefix         = "/api/v1"
	defaultHistory = 50
)

var errBadRequest = errors.New("bad request")

// Routes returns the API, to which a caller may add. It has no guard of its own: see Access.
func Routes(o Operator, metrics http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if status, err := o.Status(r.Context()); err != nil || !status.Ready {
			writeProblem(w, http.StatusServiceUnavailable, "not ready")
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.Handle("GET "+prefix+"/status", reading(func(ctx context.Context, _ controller.DecisionID) (*Status, error) { return o.Status(ctx) }))
	mux.HandleFunc("GET "+prefix+"/history", func(w http.ResponseWriter, r *http.Request) {
		list, err := readHistory(r, o)
		answer(w, list, err)
	})
	mux.Handle("GET "+prefix+"/decisions/{id}", reading(o.Decision))
	mux.Handle("GET "+prefix+"/decisions/{id}/replay", patient(reading(o.Replay)))
	mux.Handle("GET "+prefix+"/decisions/{id}/snapshot", reading(func(ctx context.Context, id controller.DecisionID) (json.RawMessage, error) {
		s, err := o.Snapshot(ctx, id)
		if err != nil {
			return nil, err
		}
		return twin.Encode("snapshot.json", s)
	}))
	for _, verb := range []Verb{Approve, Reject, Rollback} {
		mux.Handle("POST "+prefix+"/decisions/{id}/"+string(verb), patient(ordering(o, verb)))
	}
	for _, verb := range []Verb{Rollback, Withdraw, Pause, Resume} {
		mux.Handle("POST "+prefix+"/"+string(verb), patient(ordering(o, verb)))
	}
	return mux
}

func readHistory(r *http.Request, o Operator) (list History, err error) {
	limit := defaultHistory
	if query := r.URL.Query(); query.Has("limit") {
		if limit, err = strconv.Atoi(query.Get("limit")); err != nil || limit < 1 || limit > MaxHistory {
			return list, fmt.Errorf("%w: limit must be a whole number from 1 to %d", errBadRequest, MaxHistory)
		}
	}
	decisions, err := o.History(r.Context(), limit)
	return History{append([]*controller.Decision{}, decisions...)}, err
}

// pathID is 0 for a path that has none.
func pathID(r *http.Request) (controller.DecisionID, error) {
	text := r.PathValue("id")
	id, err := strconv.ParseUint(text, 10, 64)
	if text != "" && (err != nil || id == 0) {
		return 0, fmt.Errorf("%w: a decision's id is a whole number from 1", errBadRequest)
	}
	return controller.DecisionID(id), nil
}

func reading[T any](read func(context.Context, controller.DecisionID) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var value T
		id, err := pathID(r)
		if err == nil {
			value, err = read(r.Context(), id)
		}
		answer(w, value, err)
	}
}

func ordering(o Operator, verb Verb) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var d *controller.Decision
		id, err := pathID(r)
		// An id in a body that went unread would roll back the wrong plan.
		if err == nil && (r.ContentLength != 0 || r.URL.RawQuery != "") {
			err = fmt.Errorf("%w: an order takes no body and no query", errBadRequest)
		}
		if err == nil {
			d, err = o.Order(r.Context(), Order{verb, id})
		}
		if err != nil {
			writeJSON(w, statusOf(err), problem{err.Error(), d})
			return
		}
		writeJSON(w, http.StatusOK, d)
	}
}

// patient is for what has to wait for a planner or for devices.
func patient(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(actionTimeout + writeTimeout))
		ctx, cancel := context.WithTimeout(r.Context(), actionTimeout)
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errBadRequest):
		return http.StatusBadRequest
	case errors.Is(err, controller.ErrNoDecision):
		return http.StatusNotFound
	case errors.Is(err, controller.ErrNotNow):
		return http.StatusConflict
	case errors.Is(err, ErrNotLeading):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func answer[T any](w http.ResponseWriter, value T, err error) {
	if err != nil {
		writeProblem(w, statusOf(err), err.Error())
		return
	}
	writeJSON(w, http.StatusOK, value)
}

func writeProblem(w http.ResponseWriter, status int, text string) {
	writeJSON(w, status, problem{Error: text})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	body, err := json.Marshal(value)
	if err != nil {
		writeProblem(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n'))
}
