package importer

import (
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/format/table"
	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/twin"
)

// The columns of a traffic table.
const (
	trafficTime = iota
	trafficFrom
	trafficTo
	trafficRate
	trafficClass
	trafficDSCP
)

var trafficColumns = []table.Column{
	trafficTime: {
		Names: []string{"time", "timestamp", "datetime", "date", "time_utc"}, Holds: table.Times, Optional: true,
		Aliases: []string{"timestamp_utc", "datetime_utc", "start time", "interval start", "period start", "stamp_inserted"},
	},
	trafficFrom: sourceColumn,
	trafficTo:   destinationColumn,
	trafficRate: {
		Names: []string{"bps", "rate_bps"}, Aliases: []string{"", "rate", "traffic", "demand"},
		Quantity: textfile.Rate, AnyName: true, Holds: table.Numbers,
	},
	trafficClass: classColumn,
	trafficDSCP:  {Names: []string{"dscp"}, Aliases: []string{"ip dscp", "dscp value", "dscp name"}, Optional: true},
}

// parseTraffic reads a table with a row for each flow, or else a square matrix.
func parseTraffic(name string, text []byte, s *twin.Snapshot) (*Traffic, error) {
	keys := newKeyReader(s)
	t, err := table.Open(name, text, trafficColumns)
	if err != nil {
		if grid := table.OpenGrid(name, text, headsSquare(&keys.nodes)); grid != nil {
			return parseSquare(name, grid, s, &keys.nodes)
		}
		return nil, err
	}
	r := &trafficReader{
		Table: t, keys: keys, marks: newMarkReader(s),
		matrixAt: make(map[time.Time]int), untimed: make(map[markedKey]bool),
	}
	for t.Next() {
		r.readRow()
	}
	if err := rowsOrError(name, t, len(r.matrices)); err != nil {
		return nil, err
	}
	if t.Has(trafficDSCP) {
		for i := range r.matrices {
			r.matrices[i].demands = summed(r.matrices[i].demands)
		}
	}
	slices.SortFunc(r.matrices, func(a, b matrix) int { return a.time.Compare(b.time) })
	traffic := newTraffic(s, r.matrices)
	traffic.Assumed = append(t.Notes(), r.marks.notes(name)...)
	traffic.noteRepeats(name)
	traffic.joinPolls(name)
	return traffic, traffic.check(name)
}

type trafficReader struct {
	*table.Table
	keys     *keyReader
	marks    *markReader
	matrices []matrix
	matrixAt map[time.Time]int
	untimed  map[markedKey]bool
}

// markedKey tells apart the rows of a class that differ in DSCP.
type markedKey struct {
	flowKey
	dscp string
}

func (r *trafficReader) readRow() {
	var at time.Time
	if r.Has(trafficTime) {
		at = r.Time(trafficTime)
	}
	key := r.keys.read(r.Table, trafficFrom, trafficTo, trafficClass)
	if r.Text(trafficDSCP) != "" {
		key.class = r.marks.read(r.Table, key.class)
	}
	rate := numberWithin(r.Table, trafficRate, 0, maxRate)
	if !r.Has(trafficTime) {
		// Summing a series whose time column went unrecognised would be far off.
		marked := markedKey{key, r.Text(trafficDSCP)}
		if r.untimed[marked] {
			r.Failf(trafficTo, `%q to %q is given twice; rows of different times need a column "time", and of different classes one "class"`,
				r.Text(trafficFrom), r.Text(trafficTo))
		}
		r.untimed[marked] = true
	}
	i, known := r.matrixAt[at]
	if !known {
		i = len(r.matrices)
		r.matrixAt[at] = i
		r.matrices = append(r.matrices, matrix{time: at})
	}
	r.matrices[i].add(key, twin.BitsPerSecond(rate))
}

// summed returns one demand for each key, in the order of their first.
func summed(demands []demand) (sums []demand) {
	position := make(map[flowKey]int, len(demands))
	for _, d := range demands {
		if i, seen := position[d.flowKey]; seen {
			sums[i].rate += d.rate
			continue
		}
		position[d.flowKey] = len(sums)
		sums = append(sums, d)
	}
	return sums
}

// check refuses the rates that sums or units have made too large.
func (t *Traffic) check(name string) error {
	for _, m := range t.matrices {
		for _, d := range m.demands {
			if d.rate > maxRate {
				return fmt.Errorf("%s: the traffic from %q to %q is more than %g bit/s",
					name, t.network.Nodes[d.from].Name, t.network.Nodes[d.to].Name, maxRate)
			}
		}
	}
	return nil
}
