package api

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/importer"
)

// readScenario refuses what it does not know, since a misspelt failure would look like a harmless one.
func readScenario(rawQuery string) (when view.When, sc whatif.Scenario, _ error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return when, sc, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	var typed whatif.Typed
	var scale, at []string
	lists := map[string]*[]string{
		"fail_link": &sc.FailLinks, "fail_node": &sc.FailNodes, "fail_risk": &sc.FailRisks, "fail_member": &sc.FailMembers,
		"drain_link": &sc.DrainLinks, "drain_node": &sc.DrainNodes, "cost_out": &sc.CostOutLinks, "cost_out_node": &sc.CostOutNodes,
		"scale": &scale, "capacity": &typed.Capacities, "metric": &typed.Metrics, "add_link": &typed.AddLinks, "at": &at,
	}
	for key, values := range query {
		if lists[key] == nil {
			return when, sc, fmt.Errorf("%w: a what-if takes %s, not %q", errBadRequest, strings.Join(slices.Sorted(maps.Keys(lists)), ", "), key)
		}
		*lists[key] = values
	}
	if scale != nil {
		sc.Scale, err = strconv.ParseFloat(scale[0], 64)
		if err != nil || len(scale) > 1 || !(sc.Scale > 0) {
			return when, sc, fmt.Errorf("%w: scale must be one number above 0", errBadRequest)
		}
	}
	if err := typed.Into(&sc); err != nil {
		return when, sc, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	when, err = readWhen(at)
	return when, sc, err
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
