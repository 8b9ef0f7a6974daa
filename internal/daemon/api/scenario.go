package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/twinroute/twinroute/internal/analysis/capacity"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/importer"
)

// The keys of each kind of question.
var (
	changeKeys   = []string{"scale", "capacity", "metric", "add_link"}
	outageKeys   = []string{"fail_link", "fail_node", "fail_risk", "fail_member", "cost_out", "cost_out_node", "drain_link", "drain_node"}
	whatIfKeys   = slices.Concat(outageKeys, changeKeys, []string{"at"})
	forecastKeys = slices.Concat(whatIfKeys, []string{"brief"})
	hoursKeys    = slices.Concat(outageKeys, changeKeys, []string{"target_utilization", "next_failure"})
	capacityKeys = slices.Concat(changeKeys, []string{"at", "target_utilization", "replan", "search"})
)

// question is a query to one of the planning routes.
type question struct {
	when     view.When
	scenario whatif.Scenario
	// target is 0 for the config's.
	target                     float64
	nextFailure, replan, brief bool
	search                     capacity.Search
}

func (q *question) safety() whatif.Safety {
	return whatif.Safety{Target: q.target, NextFailure: q.nextFailure}
}

func (q *question) study() capacity.Question {
	study := capacity.Question{Scenario: q.scenario, Target: q.target, Steering: capacity.Hold, Search: q.search}
	if q.replan {
		study.Steering = capacity.Replan
	}
	return study
}

// readQuestion refuses the keys that it is not told of, since a misspelt failure would look like a harmless one.
func readQuestion(rawQuery string, keys []string) (*question, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	for _, key := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(keys, key) {
			return nil, fmt.Errorf("%w: this question takes %s, not %.60q", errBadRequest, strings.Join(keys, ", "), key)
		}
	}
	q := &question{search: capacity.FullSearch, scenario: whatif.Scenario{
		FailLinks: query["fail_link"], FailNodes: query["fail_node"], FailRisks: query["fail_risk"], FailMembers: query["fail_member"],
		CostOutLinks: query["cost_out"], CostOutNodes: query["cost_out_node"],
		DrainLinks: query["drain_link"], DrainNodes: query["drain_node"],
	}}
	typed := whatif.Typed{Capacities: query["capacity"], Metrics: query["metric"], AddLinks: query["add_link"]}
	err = cmp.Or(
		typed.Into(&q.scenario),
		readOne(query, "scale", "one number above 0, such as 1.5", &q.scenario.Scale, parseScale),
		readOne(query, "target_utilization", "one number from 0.01 to 1, such as 0.8", &q.target, parseTarget),
		readOne(query, "next_failure", "true or false", &q.nextFailure, parseSwitch),
		readOne(query, "replan", "true or false", &q.replan, parseSwitch),
		readOne(query, "brief", "true or false", &q.brief, parseSwitch),
		readOne(query, "search", "none, quick or full", &q.search, parseSearch),
	)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	q.when, err = readWhen(query["at"])
	return q, err
}

// readOne reads a key that may be given once, or not at all.
func readOne[T any](query url.Values, key, want string, into *T, parse func(string) (T, bool)) error {
	if !query.Has(key) {
		return nil
	}
	value, ok := parse(query.Get(key))
	if !ok || len(query[key]) > 1 {
		return fmt.Errorf("%s must be %s, not %.60q", key, want, strings.Join(query[key], " and "))
	}
	*into = value
	return nil
}

func parseScale(text string) (float64, bool) {
	scale, err := strconv.ParseFloat(text, 64)
	return scale, err == nil && scale > 0
}

func parseTarget(text string) (float64, bool) {
	target, err := strconv.ParseFloat(text, 64)
	return target, err == nil && target >= 0.01 && target <= 1
}

func parseSwitch(text string) (on, ok bool) {
	on, err := strconv.ParseBool(text)
	return on, err == nil
}

func parseSearch(text string) (capacity.Search, bool) {
	search := capacity.Search(text)
	return search, slices.Contains([]capacity.Search{capacity.NoSearch, capacity.QuickSearch, capacity.FullSearch}, search)
}

// readWhen takes the values of the parameter at.
func readWhen(at []string) (view.When, error) {
	if len(at) == 0 {
		return view.When{}, nil
	}
	if len(at) > 1 {
		return view.When{}, fmt.Errorf("%w: at must be one time", errBadRequest)
	}
	t, err := importer.ParseTimeToCome(at[0])
	if err != nil {
		return view.When{}, fmt.Errorf("%w: at: %w", errBadRequest, err)
	}
	return view.When{ToCome: true, Time: t}, nil
}
