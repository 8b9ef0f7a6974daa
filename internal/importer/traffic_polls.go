package importer

import (
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// joinPolls makes one matrix of the rows that a collector stamped a few seconds apart, as it went from router to router.
// Each would otherwise be a matrix in which all other flows are 0.
func (t *Traffic) joinPolls(name string) {
	const longestPoll, pollsInAStep = time.Minute, 4
	if !t.hasTimesWithin(longestPoll) {
		return
	}
	window := min(longestPoll, t.stepOfAFlow()/pollsInAStep)
	var polls []matrix
	listed := make(map[flowKey]bool)
	for _, m := range t.matrices {
		last := len(polls) - 1
		repeats := slices.ContainsFunc(m.demands, func(d demand) bool { return listed[d.flowKey] })
		if last >= 0 && m.time.Sub(polls[last].time) < window && !repeats {
			polls[last].demands = append(polls[last].demands, m.demands...)
		} else {
			polls = append(polls, m)
			clear(listed)
		}
		for _, d := range m.demands {
			listed[d.flowKey] = true
		}
	}
	if len(polls) < t.Len() {
		const note = "%s: rows of different flows that are less than %v apart are taken as one matrix, so %d times make %d matrices"
		t.Assumed = append(t.Assumed, fmt.Sprintf(note, name, window, t.Len(), len(polls)))
		t.matrices = polls
	}
}

func (t *Traffic) hasTimesWithin(span time.Duration) bool {
	for i := 1; i < t.Len(); i++ {
		if t.matrices[i].time.Sub(t.matrices[i-1].time) < span {
			return true
		}
	}
	return false
}

// stepOfAFlow is the usual time between two rows of one flow, or 0 if no flow has two.
func (t *Traffic) stepOfAFlow() time.Duration {
	var steps []time.Duration
	last := make(map[flowKey]time.Time)
	for _, m := range t.matrices {
		for _, d := range m.demands {
			if before, seen := last[d.flowKey]; seen && m.time.After(before) {
				steps = append(steps, m.time.Sub(before))
			}
			last[d.flowKey] = m.time
		}
	}
	if len(steps) == 0 {
		return 0
	}
	slices.Sort(steps)
	return steps[len(steps)/2]
}

// noteRepeats warns of rows that add up, since two exports that overlap look just the same.
func (t *Traffic) noteRepeats(name string) {
	count, first := 0, ""
	listedIn := make(map[flowKey]int)
	for i, m := range t.matrices {
		for _, d := range m.demands {
			if listedIn[d.flowKey] == i+1 {
				if count++; count == 1 {
					first = fmt.Sprintf("%q to %q at %s", t.network.Nodes[d.from].Name, t.network.Nodes[d.to].Name, stamp(m.time))
				}
			}
			listedIn[d.flowKey] = i + 1
		}
	}
	if count > 0 {
		const note = "%s: rows of the same flow and time are added up (%d, the first %s); " +
			"remove any that are copies, and give local times their zone, since an hour repeats when summer time ends"
		t.Assumed = append(t.Assumed, fmt.Sprintf(note, name, count, first))
	}
}

// withoutGaps returns the matrices with rows for a source that usually has some, where it has none: its router did not report.
// They are those of a day before, or else of the matrix before. It also says how many matrices had such a gap.
func (t *Traffic) withoutGaps() (matrices []matrix, gaps int) {
	reports, first := t.reportingSources()
	matrices = slices.Clone(t.matrices)
	for i := 1; i < len(matrices); i++ {
		m := &matrices[i]
		silent := make([]bool, len(reports))
		for node := range silent {
			silent[node] = reports[node] && first[node] < i
		}
		for _, d := range m.demands {
			silent[d.from] = false
		}
		if !slices.Contains(silent, true) {
			continue
		}
		gaps++
		dayBefore, found := slices.BinarySearchFunc(matrices, m.time.Add(-24*time.Hour), compareTime)
		m.demands = slices.Clip(m.demands)
		for node, isSilent := range silent {
			switch {
			case isSilent && found && dayBefore >= first[node]:
				m.copyFrom(matrices[dayBefore], twin.NodeID(node))
			case isSilent:
				m.copyFrom(matrices[i-1], twin.NodeID(node))
			}
		}
	}
	return matrices, gaps
}

// reportingSources says, by node, whether it is a source in nearly every matrix since the first in which it is one.
func (t *Traffic) reportingSources() (reports []bool, first []int) {
	const nearlyEvery = 0.8
	nodes := len(t.network.Nodes)
	reports, first = make([]bool, nodes), make([]int, nodes)
	count, last := make([]int, nodes), make([]int, nodes)
	for i, m := range t.matrices {
		for _, d := range m.demands {
			if count[d.from] == 0 {
				first[d.from] = i
			} else if last[d.from] == i {
				continue
			}
			count[d.from]++
			last[d.from] = i
		}
	}
	for node := range reports {
		reports[node] = float64(count[node]) >= nearlyEvery*float64(t.Len()-first[node])
	}
	return reports, first
}

func (m *matrix) copyFrom(other matrix, source twin.NodeID) {
	for _, d := range other.demands {
		if d.from == source {
			m.demands = append(m.demands, d)
		}
	}
}

func compareTime(m matrix, when time.Time) int { return m.time.Compare(when) }
