package view

import (
	"math"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// matrixSide bounds a heat map's rows and columns. More would be smaller than a pointer can choose.
const matrixSide = 100

// Matrices are the heat maps of one class.
type Matrices struct {
	Sources      []string `json:"sources"`
	Destinations []string `json:"destinations"`
	// A row stands for so many sources, and a column for so many destinations. A cell has the worst of their flows.
	PerRow    int   `json:"sources_per_row"`
	PerColumn int   `json:"destinations_per_column"`
	Delay     Cells `json:"delay_s"`
	Jitter    Cells `json:"jitter_s"`
	Loss      Cells `json:"loss"`
}

// Cells has the cells that hold a flow, in lists of one length.
type Cells struct {
	// From and To are positions in Sources and Destinations.
	From []int `json:"from"`
	To   []int `json:"to"`
	// A value is nil where nothing arrives.
	Values []*float64 `json:"values"`
}

// Matrices gives the forecast from each source to each destination.
func (f *Frame) Matrices(className string, filter FlowFilter) (*Matrices, error) {
	s := f.snapshot()
	class, err := classNamed(s, className)
	if err != nil {
		return nil, err
	}
	forecast, err := f.forecast()
	if err != nil {
		return nil, err
	}
	flows := slices.DeleteFunc(filter.flows(s), func(i int) bool { return s.Flows[i].Class != class })
	rows := newAxis(s, flows, func(flow *twin.Flow) twin.NodeID { return flow.From })
	columns := newAxis(s, flows, func(flow *twin.Flow) twin.NodeID { return flow.To })
	cellsOf := func(figure func(*twin.FlowForecast) float64) Cells {
		return worstCells(s, flows, rows, columns, func(i int) float64 { return figure(&forecast.Flows[i]) })
	}
	return &Matrices{
		Sources: rows.names, Destinations: columns.names, PerRow: rows.perCell, PerColumn: columns.perCell,
		Delay:  cellsOf(func(fares *twin.FlowForecast) float64 { return ifDelivered(fares, fares.Delay) }),
		Jitter: cellsOf(func(fares *twin.FlowForecast) float64 { return ifDelivered(fares, fares.Jitter) }),
		Loss:   cellsOf(func(fares *twin.FlowForecast) float64 { return fares.Loss }),
	}, nil
}

func ifDelivered(fares *twin.FlowForecast, time twin.Seconds) float64 {
	if !fares.Delivered {
		return math.Inf(1)
	}
	return float64(time)
}

// axis has the nodes at one end of some flows, in the network's order.
type axis struct {
	names []string
	// position is by node.
	position []int
	perCell  int
}

func newAxis(s *twin.Snapshot, flows []int, end func(*twin.Flow) twin.NodeID) axis {
	used := make([]bool, len(s.Nodes))
	for _, i := range flows {
		used[end(&s.Flows[i])] = true
	}
	a := axis{names: []string{}, position: make([]int, len(s.Nodes))}
	for node := range s.Nodes {
		if used[node] {
			a.position[node] = len(a.names)
			a.names = append(a.names, s.Nodes[node].Name)
		}
	}
	a.perCell = max(1, (len(a.names)+matrixSide-1)/matrixSide)
	return a
}

func worstCells(s *twin.Snapshot, flows []int, rows, columns axis, value func(flow int) float64) Cells {
	ends := func(i int) (from, to int) { return rows.position[s.Flows[i].From], columns.position[s.Flows[i].To] }
	worst := slices.Repeat([]int{-1}, matrixSide*matrixSide)
	for _, i := range flows {
		from, to := ends(i)
		cell := &worst[from/rows.perCell*matrixSide+to/columns.perCell]
		if *cell < 0 || value(i) > value(*cell) {
			*cell = i
		}
	}
	cells := Cells{From: []int{}, To: []int{}, Values: []*float64{}}
	for _, i := range worst {
		if i < 0 {
			continue
		}
		from, to := ends(i)
		var known *float64
		if !math.IsInf(value(i), 1) {
			known = new(value(i))
		}
		cells.From, cells.To, cells.Values = append(cells.From, from), append(cells.To, to), append(cells.Values, known)
	}
	return cells
}
