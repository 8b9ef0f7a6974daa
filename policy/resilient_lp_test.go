package policy

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/twinroute/twinroute/internal/analysis/failure"
	"github.com/twinroute/twinroute/twin"
)

// failureLP is the least peak under any single failure, over all detours with a first link and one waypoint. It shares
// no code with the planner. A device shares out a dead path's traffic by weight, which is not linear, so here that traffic
// may take any path that is alive. No detours can do better than this program, and they may be unable to do as well.
//
// It is solved by column generation, with a row for a link under a failure only once that has been too full.
type failureLP struct {
	network *twin.Snapshot
	cases   []lpCase
	// columns is by flow.
	columns [][]lpColumn
	rows    []lpRow
}

// lpCase is the network under one failure, or none.
type lpCase struct {
	failure.Failure
	links []twin.Link
	// shares is by two nodes and then by link. It is nil for two with no path between them.
	shares [][][]float64
}

// lpPath has -1 for no link, and for no waypoint.
type lpPath struct {
	link twin.LinkID
	via  twin.NodeID
}

var lpBaseline = lpPath{twin.NoLink, -1}

// lpColumn is a path, and those that take its place in the cases where it is dead. The baseline does by default.
type lpColumn struct {
	path    lpPath
	instead map[int]lpPath
}

type lpRow struct {
	failure int
	link    twin.LinkID
}

func newFailureLP(s *twin.Snapshot) *failureLP {
	lp := &failureLP{network: s}
	for _, f := range append(failure.Singles(s), failure.Failure{}) {
		after := f.Apply(s)
		c, forwarding := lpCase{Failure: f, links: after.Links}, after.Forwarding()
		for from := range twin.NodeID(len(s.Nodes)) {
			c.shares = append(c.shares, make([][]float64, len(s.Nodes)))
			for to := range twin.NodeID(len(s.Nodes)) {
				if forwarding.Reach(from, to) > 0 {
					shares := make([]float64, len(s.Links))
					forwarding.Spread(forwarding.Ways(&twin.Flow{From: from, To: to}), func(l twin.LinkID, share float64) { shares[l] += share })
					c.shares[from][to] = shares
				}
			}
		}
		lp.cases = append(lp.cases, c)
	}
	for range s.Flows {
		lp.columns = append(lp.columns, []lpColumn{{path: lpBaseline}})
	}
	return lp
}

// along sums a figure of the first link and of each leg of a path. A path is dead if it does not lead to the destination.
func (c *lpCase) along(flow *twin.Flow, path lpPath, ofLink func(twin.LinkID) float64, ofLeg func(from, to twin.NodeID) float64) (float64, bool) {
	total, at := 0.0, flow.From
	if path.link != twin.NoLink {
		if c.links[path.link].Down {
			return 0, false
		}
		total, at = ofLink(path.link), c.links[path.link].To
	}
	for _, next := range [...]twin.NodeID{path.via, flow.To} {
		if next < 0 {
			continue
		}
		if c.shares[at][next] == nil {
			return 0, false
		}
		total, at = total+ofLeg(at, next), next
	}
	return total, true
}

// share is the utilisation that a column adds to a row.
func (lp *failureLP) share(flow *twin.Flow, column lpColumn, row lpRow) float64 {
	c := &lp.cases[row.failure]
	ofLink := func(l twin.LinkID) float64 {
		if l == row.link {
			return 1
		}
		return 0
	}
	ofLeg := func(from, to twin.NodeID) float64 { return c.shares[from][to][row.link] }
	share, alive := c.along(flow, column.path, ofLink, ofLeg)
	if !alive {
		path, chosen := column.instead[row.failure]
		if !chosen {
			path = lpBaseline
		}
		share, _ = c.along(flow, path, ofLink, ofLeg)
	}
	return share * float64(flow.Rate/c.links[row.link].Capacity)
}

// addFullest adds rows for the fullest links over a peak, under some weights of the columns. It returns the highest utilisation.
func (lp *failureLP) addFullest(weight func(flow, column int) float64, peak float64) float64 {
	const most = 40
	links := len(lp.network.Links)
	rowAt := func(i int) lpRow { return lpRow{i / links, twin.LinkID(i % links)} }
	utilizations := make([]float64, len(lp.cases)*links)
	for f, columns := range lp.columns {
		for j, column := range columns {
			w := weight(f, j)
			for i := 0; w > 0 && i < len(utilizations); i++ {
				utilizations[i] += w * lp.share(&lp.network.Flows[f], column, rowAt(i))
			}
		}
	}
	added := make(map[twin.LinkID]int)
	for count, order := 0, highestFirst(utilizations); count < most && len(order) > 0; order = order[1:] {
		if row := rowAt(order[0]); utilizations[order[0]] > peak*(1+1e-6) && added[row.link] < 3 && !slices.Contains(lp.rows, row) {
			lp.rows = append(lp.rows, row)
			added[row.link]++
			count++
		}
	}
	return highest(utilizations)
}

func (lp *failureLP) write() []byte {
	text := bytes.NewBufferString("min\n peak\nst\n")
	for i, row := range lp.rows {
		fmt.Fprintf(text, " link%d:", i)
		for f, columns := range lp.columns {
			for j, column := range columns {
				if utilization := lp.share(&lp.network.Flows[f], column, row); utilization > 0 {
					fmt.Fprintf(text, " + %.9g x%d_%d", utilization, f, j)
				}
			}
		}
		text.WriteString(" - peak <= 0\n")
	}
	for f, columns := range lp.columns {
		for j := range columns {
			fmt.Fprintf(text, " + x%d_%d", f, j)
		}
		text.WriteString(" = 1\n")
	}
	text.WriteString("end\n")
	return text.Bytes()
}

// addCheapest gives each flow its cheapest column under some weights of the rows, which sum to 1.
// It returns the sum of their prices, which is a lower bound on the peak whatever the weights are.
func (lp *failureLP) addCheapest(weights []float64) (bound float64) {
	s, prices := lp.network, make(map[int][]float64)
	for i, row := range lp.rows {
		if weights[i] == 0 {
			continue
		}
		if prices[row.failure] == nil {
			prices[row.failure] = make([]float64, len(s.Links))
		}
		prices[row.failure][row.link] = weights[i] / float64(lp.cases[row.failure].links[row.link].Capacity)
	}
	legPrices := make(map[int][]float64)
	for k, ofLinks := range prices {
		for _, shares := range slices.Concat(lp.cases[k].shares...) {
			price := 0.0
			for l, share := range shares {
				price += share * ofLinks[l]
			}
			legPrices[k] = append(legPrices[k], price)
		}
	}
	for f := range s.Flows {
		column, price := lp.cheapest(&s.Flows[f], prices, legPrices)
		bound += float64(s.Flows[f].Rate) * price
		same := func(other lpColumn) bool {
			return other.path == column.path && maps.Equal(other.instead, column.instead)
		}
		if !slices.ContainsFunc(lp.columns[f], same) {
			lp.columns[f] = append(lp.columns[f], column)
		}
	}
	return bound
}

func (lp *failureLP) cheapest(flow *twin.Flow, prices, legPrices map[int][]float64) (lpColumn, float64) {
	s, paths := lp.network, []lpPath(nil)
	for via := twin.NodeID(-1); int(via) < len(s.Nodes); via++ {
		for l := twin.NoLink; int(l) < len(s.Links); l++ {
			if l == twin.NoLink || s.Links[l].From == flow.From {
				paths = append(paths, lpPath{l, via})
			}
		}
	}
	totals, instead := make([]float64, len(paths)), make(map[int]lpPath)
	for _, k := range slices.Sorted(maps.Keys(prices)) {
		c, ofLinks, ofLegs, here := &lp.cases[k], prices[k], legPrices[k], make([]float64, len(paths))
		if c.shares[flow.From][flow.To] == nil {
			continue
		}
		ofLink := func(l twin.LinkID) float64 { return ofLinks[l] }
		ofLeg := func(from, to twin.NodeID) float64 { return ofLegs[int(from)*len(s.Nodes)+int(to)] }
		for i, path := range paths {
			price, alive := c.along(flow, path, ofLink, ofLeg)
			here[i] = price
			if !alive {
				here[i] = infinity
			}
		}
		least := slices.Min(here)
		instead[k] = paths[slices.Index(here, least)]
		for i, price := range here {
			if price == infinity {
				price = least
			}
			totals[i] += price
		}
	}
	least := slices.Min(totals)
	column := lpColumn{paths[slices.Index(totals, least)], instead}
	maps.DeleteFunc(instead, func(k int, _ lpPath) bool {
		_, alive := lp.cases[k].along(flow, column.path, func(twin.LinkID) float64 { return 0 }, func(_, _ twin.NodeID) float64 { return 0 })
		return alive
	})
	return column, least
}

// leastWorstByLP returns a lower bound on the program's peak, which is within half a percent of it.
func leastWorstByLP(t *testing.T, s *twin.Snapshot) (bound float64) {
	lp := newFailureLP(s)
	reached := lp.addFullest(func(int, int) float64 { return 1 }, 0)
	for round := 0; reached > 1.005*bound; round++ {
		if round == 200 {
			t.Fatalf("the program's peak still lies between %g and %g", bound, reached)
		}
		primal, dual, _ := runHiGHS(t, lp.write())
		values, duals, weights := valuesIn(primal), valuesIn(dual), make([]float64, len(lp.rows))
		total := 0.0
		for i := range weights {
			weights[i] = math.Abs(duals[fmt.Sprint("link", i)])
			total += weights[i]
		}
		for i := range weights {
			weights[i] /= total
		}
		bound = max(bound, lp.addCheapest(weights))
		reached = min(reached, lp.addFullest(func(f, j int) float64 { return values[fmt.Sprintf("x%d_%d", f, j)] }, values["peak"]))
	}
	return bound
}

// valuesIn reads a part of HiGHS's solution, by name.
func valuesIn(part []byte) map[string]float64 {
	values := make(map[string]float64)
	for _, line := range regexp.MustCompile(`(?m)^(\w+) (\S+)$`).FindAllSubmatch(part, -1) {
		values[string(line[1])], _ = strconv.ParseFloat(string(line[2]), 64)
	}
	return values
}

func worstOf(t testing.TB, s *twin.Snapshot) float64 {
	t.Helper()
	worst, err := failure.Worst(t.Context(), s, failure.Thorough)
	if err != nil {
		t.Fatal(err)
	}
	return max(worst.PeakUtilization, peakOf(s))
}

func resilientLeastPeak(o *Options) { o.Objective, o.TargetUtilization = Resilient, 0 }

func TestResilientComesNearALinearProgramOnRepetita(t *testing.T) {
	if !*figures {
		t.Skip("run with -figures")
	}
	cases, _ := steeringCases(t, "waypoints")
	cases = slices.DeleteFunc(cases, func(c repetitaCase) bool { return len(c.network.Nodes) > 40 })
	untrained, handSet := plannerWith(t, resilientLeastPeak), plannerWith(t, resilientLeastPeak)
	untrained.actors.prices = testModel(t).untrained().prices(Balance)
	handSet.actors.prices = exponentialRule(8)
	planners := map[string]*Planner{
		"balance": plannerWith(t, leastPeakOnly), "resilient": plannerWith(t, resilientLeastPeak), "untrained": untrained, "hand-set": handSet,
	}
	ratios := make(map[string][]float64)
	for _, c := range cases {
		s := SteerWaypoints.Assumed(c.network)
		bound, worst := leastWorstByLP(t, s), map[string]float64{"ECMP": worstOf(t, s)}
		for name, planner := range planners {
			worst[name] = worstOf(t, planWith(t, planner, s).Apply(s))
		}
		t.Logf("%s: LP %.3f, %v", c.name, bound, worst)
		for name, peak := range worst {
			ratios[name] = append(ratios[name], peak/bound)
			if peak < bound*(1-1e-6) {
				t.Errorf("%s: %s beats the lower bound", c.name, name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ratios)) {
		t.Logf("%d networks, %s: %s", len(cases), name, describeRatios(ratios[name]))
	}
	if median(ratios["resilient"]) > 1.05 {
		t.Error("want a median of at most 1.05")
	}
}
