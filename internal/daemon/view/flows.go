package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/twin"
)

// FlowFilter passes the flows whose ends have some text in their names, in any case.
type FlowFilter struct{ From, To string }

// flows returns positions in the snapshot.
func (filter FlowFilter) flows(s *twin.Snapshot) (passed []int) {
	from, to := nodesWith(s, filter.From), nodesWith(s, filter.To)
	for i := range s.Flows {
		if from[s.Flows[i].From] && to[s.Flows[i].To] {
			passed = append(passed, i)
		}
	}
	return passed
}

func nodesWith(s *twin.Snapshot, text string) []bool {
	has := make([]bool, len(s.Nodes))
	for i := range s.Nodes {
		has[i] = strings.Contains(strings.ToLower(s.Nodes[i].Name), strings.ToLower(text))
	}
	return has
}

// Flows is the head of a list of flows.
type Flows struct {
	// Count includes those that are past the limit.
	Count int    `json:"count"`
	Flows []Flow `json:"flows"`
}

func headOf(s *twin.Snapshot, forecast *twin.Forecast, order []int, limit int) *Flows {
	head := &Flows{Count: len(order), Flows: []Flow{}}
	for _, i := range order[:min(limit, len(order))] {
		head.Flows = append(head.Flows, flow(s, i, forecast))
	}
	return head
}

// Largest lists the flows from a node, the largest first.
func (f *Frame) Largest(from string, limit int) (*Flows, error) {
	s := f.snapshot()
	node, err := nodeNamed(s, from)
	if err != nil {
		return nil, err
	}
	forecast, err := f.forecast()
	if err != nil {
		return nil, err
	}
	var order []int
	for i := range s.Flows {
		if s.Flows[i].From == node {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.Flows[b].Rate, s.Flows[a].Rate) })
	return headOf(s, forecast, order, limit), nil
}

// Worst lists the flows of all classes. Those that are off target come first, and then those with most loss, and most delay.
// The classes take turns among those off target, so that a thousand of one cannot hide one of another.
func (f *Frame) Worst(filter FlowFilter, limit int) (*Flows, error) {
	forecast, err := f.forecast()
	if err != nil {
		return nil, err
	}
	s := f.snapshot()
	// A loss that is too small to show should not outweigh delay.
	shownLoss := func(i int) int { return int(forecast.Flows[i].Loss*1e4 + 0.5) }
	worseFirst := func(a, b int) int {
		return cmp.Or(cmp.Compare(shownLoss(b), shownLoss(a)), cmp.Compare(forecast.Flows[b].Delay, forecast.Flows[a].Delay), a-b)
	}
	passed := filter.flows(s)
	var others []int
	missing := make([][]int, len(s.Classes))
	for _, i := range passed {
		list := &others
		if offTarget(s, i, forecast) {
			list = &missing[s.Flows[i].Class]
		}
		*list = keepFirst(*list, i, limit, worseFirst)
	}
	var order []int
	for turn := range limit {
		start := len(order)
		for _, ofClass := range missing {
			if turn < len(ofClass) {
				order = append(order, ofClass[turn])
			}
		}
		slices.SortFunc(order[start:], worseFirst)
	}
	head := headOf(s, forecast, append(order, others...), limit)
	head.Count = len(passed)
	return head, nil
}

// keepFirst adds to a sorted list of bounded length. That is much quicker than sorting half a million flows.
func keepFirst(sorted []int, next, limit int, compare func(a, b int) int) []int {
	if len(sorted) == limit && compare(next, sorted[limit-1]) > 0 {
		return sorted
	}
	at, _ := slices.BinarySearchFunc(sorted, next, compare)
	sorted = slices.Insert(sorted, at, next)
	return sorted[:min(limit, len(sorted))]
}

func offTarget(s *twin.Snapshot, i int, forecast *twin.Forecast) bool {
	return s.Flows[i].Rate > 0 && s.Classes[s.Flows[i].Class].Misses(forecast.Flows[i])
}
