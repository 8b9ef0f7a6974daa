package api

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/daemon/web"
	"github.com/twinroute/twinroute/twin"
)

const (
	prefix         = "/api/v1"
	defaultHistory = 50
	keyHeader      = "Idempotency-Key"
)

var validKey = regexp.MustCompile(`^[\w-]{0,64}$`)

var errBadRequest = errors.New("bad request")

//go:embed openapi.yaml
var description []byte

// Parts are what is served.
type Parts struct {
	Operator Operator
	Board    *view.Board
	Metrics  http.Handler
	About    About
}

// About tells the page what it is talking to.
type About struct {
	Demo bool `json:"demo"`
	// Operator and ReadOnly are about the token that asks.
	Operator string `json:"operator,omitzero"`
	ReadOnly bool   `json:"read_only,omitzero"`
}

type route struct {
	pattern string
	handle  http.HandlerFunc
}

// Handler serves the API and the page. It has no guard of its own: see Access.
func Handler(p Parts) http.Handler {
	mux, page := http.NewServeMux(), web.Handler()
	for _, r := range p.routes() {
		mux.Handle(r.pattern, r.handle)
	}
	mux.Handle("GET /{$}", page)
	mux.Handle("GET /page/", page)
	return mux
}

// routes are all that openapi.yaml describes.
func (p Parts) routes() []route {
	o, questions := p.Operator, make(queue, maxQuestions)
	routes := []route{
		{"GET /metrics", p.Metrics.ServeHTTP},
		{"GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }},
		{"GET /readyz", func(w http.ResponseWriter, r *http.Request) {
			if status, err := o.Status(r.Context()); err != nil || !status.Ready {
				writeProblem(w, http.StatusServiceUnavailable, "not ready")
				return
			}
			_, _ = io.WriteString(w, "ok\n")
		}},
		{"GET " + prefix + "/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = w.Write(description)
		}},
		{"GET " + prefix + "/about", func(w http.ResponseWriter, r *http.Request) {
			about, caller := p.About, callerIn(r.Context())
			about.Operator, about.ReadOnly = caller.Name, caller.ReadOnly
			answer(w, about, nil)
		}},
		{"GET " + prefix + "/status", reading(func(ctx context.Context, _ controller.DecisionID) (*Status, error) { return o.Status(ctx) })},
		{"GET " + prefix + "/history", func(w http.ResponseWriter, r *http.Request) {
			list, err := readHistory(r, o)
			answer(w, list, err)
		}},
		{"GET " + prefix + "/decisions/{id}", reading(o.Decision)},
		{"GET " + prefix + "/decisions/{id}/replay", questions.admit(reading(o.Replay))},
		{"GET " + prefix + "/decisions/{id}/snapshot", reading(func(ctx context.Context, id controller.DecisionID) (json.RawMessage, error) {
			s, err := o.Snapshot(ctx, id)
			if err != nil {
				return nil, err
			}
			return twin.Encode("snapshot.json", s)
		})},
	}
	for _, verb := range []Verb{Approve, Reject, Rollback, Resume} {
		routes = append(routes, route{"POST " + prefix + "/decisions/{id}/" + string(verb), patient(ordering(o, verb))})
	}
	for _, verb := range []Verb{Rollback, Withdraw, Pause, Resume} {
		routes = append(routes, route{"POST " + prefix + "/" + string(verb), patient(ordering(o, verb))})
	}
	return slices.Concat(routes, twinRoutes(o, p.Board, questions), planningRoutes(p.Board, questions))
}

func readHistoryQuery(rawQuery string) (limit int, brief bool, _ error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return 0, false, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	limit = defaultHistory
	for key := range query {
		switch key {
		case "limit":
			if limit, err = strconv.Atoi(query.Get(key)); err != nil || limit < 1 || limit > MaxHistory {
				return 0, false, fmt.Errorf("%w: limit must be a whole number from 1 to %d", errBadRequest, MaxHistory)
			}
		case "brief":
			if brief, err = strconv.ParseBool(query.Get(key)); err != nil {
				return 0, false, fmt.Errorf("%w: brief must be true or false", errBadRequest)
			}
		default:
			return 0, false, fmt.Errorf("%w: the history takes limit and brief, not %q", errBadRequest, key)
		}
	}
	return limit, brief, nil
}

func readHistory(r *http.Request, o Operator) (list History, _ error) {
	limit, brief, err := readHistoryQuery(r.URL.RawQuery)
	if err != nil {
		return list, err
	}
	decisions, err := o.History(r.Context(), limit)
	if brief {
		for i, d := range decisions {
			list.Changes, decisions[i] = append(list.Changes, len(d.Changes)), new(*d)
			decisions[i].Undo = nil
			decisions[i].Changes, decisions[i].Exposures, decisions[i].Waves, decisions[i].Down = nil, nil, nil, nil
		}
	}
	list.Decisions = append([]*controller.Decision{}, decisions...)
	return list, err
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
		key := r.Header.Get(keyHeader)
		if err == nil && !validKey.MatchString(key) {
			err = fmt.Errorf(`%w: %s may have up to 64 letters, digits, "-" and "_"`, errBadRequest, keyHeader)
		}
		if err == nil {
			d, err = o.Order(r.Context(), Order{Verb: verb, ID: id, Key: key, By: callerIn(r.Context()).Name})
		}
		if err != nil {
			writeJSON(w, statusOf(err), problem{err.Error(), d})
			return
		}
		writeJSON(w, http.StatusOK, d)
	}
}

// patient is for what has to wait for a planner or for devices.
func patient(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(actionTimeout + writeTimeout))
		ctx, cancel := context.WithTimeout(r.Context(), actionTimeout)
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errBadRequest), errors.Is(err, whatif.ErrScenario), errors.Is(err, controller.ErrKeyReused):
		return http.StatusBadRequest
	case errors.Is(err, controller.ErrNoDecision), errors.Is(err, view.ErrUnknown):
		return http.StatusNotFound
	case errors.Is(err, controller.ErrNotNow), errors.Is(err, controller.ErrNoForecast):
		return http.StatusConflict
	case errors.Is(err, ErrNotLeading), errors.Is(err, view.ErrNoTwin):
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
