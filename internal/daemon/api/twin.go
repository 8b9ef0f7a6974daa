package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

const (
	// defaultListed and mostListed bound a list of flows or of detours.
	defaultListed, mostListed = 10, 1000
	// byteOrderMark tells Excel that a CSV file is in UTF-8.
	byteOrderMark = "\ufeff"
)

// twinRoutes only read. None of them reaches a device.
func twinRoutes(o Operator, board *view.Board, questions queue) []route {
	return []route{
		{"GET " + prefix + "/twin", framed(board, readTwin)},
		{"GET " + prefix + "/twin/link", listing(board, func(f *view.Frame, query url.Values, limit int) (*view.LinkDetail, error) {
			return f.Link(query.Get("name"), limit)
		})},
		{"GET " + prefix + "/twin/detours", listing(board, func(f *view.Frame, query url.Values, limit int) (*view.Detours, error) {
			return f.Detours(view.DetourFilter{Class: query.Get("class"), Node: query.Get("node"), Link: query.Get("link"), Limit: limit})
		})},
		{"GET " + prefix + "/twin/flows/largest", listing(board, func(f *view.Frame, query url.Values, limit int) (*view.Flows, error) {
			return f.Largest(query.Get("from"), limit)
		})},
		{"GET " + prefix + "/twin/flows/worst", listing(board, func(f *view.Frame, query url.Values, limit int) (*view.Flows, error) {
			return f.Worst(readFlowFilter(query), limit)
		})},
		{"GET " + prefix + "/twin/matrices", framed(board, func(f *view.Frame, query url.Values) (*view.Matrices, error) {
			return f.Matrices(query.Get("class"), readFlowFilter(query))
		})},
		{"GET " + prefix + "/twin/paths", framed(board, func(f *view.Frame, query url.Values) (*view.Pair, error) {
			return f.Pair(query.Get("from"), query.Get("to"))
		})},
		{"GET " + prefix + "/twin/snapshot", framed(board, func(f *view.Frame, _ url.Values) (json.RawMessage, error) {
			return twin.Encode("snapshot.json", f.Snapshot())
		})},
		{"GET " + prefix + "/twin/coming", questions.admit(func(w http.ResponseWriter, r *http.Request) {
			var coming *view.Coming
			when, err := readWhen(r.URL.Query()["at"])
			if err == nil {
				coming, err = board.Coming(r.Context(), when.Time)
			}
			answer(w, coming, err)
		})},
		{"GET " + prefix + "/twin/forecast.csv", questions.admit(func(w http.ResponseWriter, r *http.Request) {
			table, err := forecastTable(r, board)
			if err != nil {
				writeProblem(w, statusOf(err), err.Error())
				return
			}
			w.Header().Set("Content-Type", "text/csv; charset=utf-8")
			w.Header().Set("Content-Disposition", `attachment; filename="forecast.csv"`)
			_, _ = table.WriteTo(w)
		})},
		{"GET " + prefix + "/twin/trend", compressed(func(w http.ResponseWriter, _ *http.Request) { answer(w, board.Trend(), nil) })},
		{"GET " + prefix + "/decisions/{id}/excerpt", compressed(reading(excerpting(o)))},
		{"GET " + prefix + "/decisions/{id}/picture", compressed(reading(picturing(o, board)))},
	}
}

func excerpting(o Operator) func(context.Context, controller.DecisionID) (*view.Excerpt, error) {
	return func(ctx context.Context, id controller.DecisionID) (*view.Excerpt, error) {
		d, err := o.Decision(ctx, id)
		if err != nil {
			return nil, err
		}
		return view.ExcerptOf(d), nil
	}
}

func picturing(o Operator, board *view.Board) func(context.Context, controller.DecisionID) (*view.Picture, error) {
	return func(ctx context.Context, id controller.DecisionID) (*view.Picture, error) {
		d, err := o.Decision(ctx, id)
		if err != nil {
			return nil, err
		}
		s, err := o.Snapshot(ctx, id)
		if err != nil {
			return nil, err
		}
		return board.Picture(d, s)
	}
}

func readTwin(f *view.Frame, query url.Values) (*view.Twin, error) {
	brief, err := readSwitch(query, "brief")
	if err != nil {
		return nil, err
	}
	if brief {
		return f.Outline()
	}
	return f.Twin()
}

func readSwitch(query url.Values, key string) (bool, error) {
	on, err := strconv.ParseBool(query.Get(key))
	if err != nil && query.Has(key) {
		return false, fmt.Errorf("%w: %s must be true or false", errBadRequest, key)
	}
	return on, nil
}

func readFlowFilter(query url.Values) view.FlowFilter {
	return view.FlowFilter{From: query.Get("from_contains"), To: query.Get("to_contains")}
}

// listing is framed for a list that takes a limit.
func listing[T any](board *view.Board, read func(_ *view.Frame, _ url.Values, limit int) (T, error)) http.HandlerFunc {
	return framed(board, func(f *view.Frame, query url.Values) (none T, _ error) {
		if !query.Has("limit") {
			return read(f, query, defaultListed)
		}
		limit, err := strconv.Atoi(query.Get("limit"))
		if err != nil || limit < 1 || limit > mostListed {
			return none, fmt.Errorf("%w: limit must be a whole number from 1 to %d", errBadRequest, mostListed)
		}
		return read(f, query, limit)
	})
}

func forecastTable(r *http.Request, board *view.Board) (*bytes.Buffer, error) {
	when, err := readWhen(r.URL.Query()["at"])
	if err != nil {
		return nil, err
	}
	marked, err := readSwitch(r.URL.Query(), "bom")
	if err != nil {
		return nil, err
	}
	s, forecast, err := board.ForecastFor(r.Context(), when)
	if err != nil {
		return nil, err
	}
	table := new(bytes.Buffer)
	if marked {
		table.WriteString(byteOrderMark)
	}
	return table, report.Forecast(table, report.FormatCSV, s, forecast)
}

// framed answers from the latest frame, unless the client has that already.
func framed[T any](board *view.Board, read func(*view.Frame, url.Values) (T, error)) http.HandlerFunc {
	return compressed(func(w http.ResponseWriter, r *http.Request) {
		frame, err := board.Latest()
		if err != nil {
			writeProblem(w, statusOf(err), err.Error())
			return
		}
		tag := strconv.Quote(frame.ID)
		if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		value, err := read(frame, r.URL.Query())
		answer(w, value, err)
	})
}
