package api

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// twinRoutes only read. None of them reaches a device.
func twinRoutes(o Operator, board *view.Board) []route {
	return []route{
		{"GET " + prefix + "/twin", framed(board, func(f *view.Frame, _ url.Values) (*view.Twin, error) { return f.Twin() })},
		{"GET " + prefix + "/twin/link", framed(board, func(f *view.Frame, query url.Values) (*view.LinkDetail, error) { return f.Link(query.Get("name")) })},
		{"GET " + prefix + "/twin/paths", framed(board, func(f *view.Frame, query url.Values) (*view.Pair, error) {
			return f.Pair(query.Get("from"), query.Get("to"))
		})},
		{"GET " + prefix + "/twin/snapshot", framed(board, func(f *view.Frame, _ url.Values) (json.RawMessage, error) {
			return twin.Encode("snapshot.json", f.Snapshot())
		})},
		{"GET " + prefix + "/twin/coming", patient(func(w http.ResponseWriter, r *http.Request) {
			var coming *view.Coming
			when, err := readWhen(r.URL.Query()["at"])
			if err == nil {
				coming, err = board.Coming(r.Context(), when.Time)
			}
			answer(w, coming, err)
		})},
		{"GET " + prefix + "/twin/forecast.csv", patient(func(w http.ResponseWriter, r *http.Request) {
			table, err := forecastTable(r, board)
			if err != nil {
				writeProblem(w, statusOf(err), err.Error())
				return
			}
			w.Header().Set("Content-Type", "text/csv; charset=utf-8")
			w.Header().Set("Content-Disposition", `attachment; filename="forecast.csv"`)
			_, _ = table.WriteTo(w)
		})},
		{"GET " + prefix + "/twin/trend", func(w http.ResponseWriter, _ *http.Request) { answer(w, board.Trend(), nil) }},
		{"GET " + prefix + "/decisions/{id}/picture", reading(func(ctx context.Context, id controller.DecisionID) (*view.Picture, error) {
			d, err := o.Decision(ctx, id)
			if err != nil {
				return nil, err
			}
			s, err := o.Snapshot(ctx, id)
			if err != nil {
				return nil, err
			}
			return board.Picture(d, s)
		})},
	}
}

func forecastTable(r *http.Request, board *view.Board) (*bytes.Buffer, error) {
	when, err := readWhen(r.URL.Query()["at"])
	if err != nil {
		return nil, err
	}
	s, forecast, err := board.ForecastFor(r.Context(), when)
	if err != nil {
		return nil, err
	}
	table := new(bytes.Buffer)
	return table, report.Forecast(table, report.FormatCSV, s, forecast)
}

// framed answers from the latest frame, unless the client has that already.
func framed[T any](board *view.Board, read func(*view.Frame, url.Values) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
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
	}
}
