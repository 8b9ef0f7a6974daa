// Package trend remembers a network's traffic, and says what is to come: the rates to expect, and scenarios around them.
// It learns each flow's level and trend, how it bursts, and its daily cycle. Nothing in it is set for one network.
package trend

import (
	"maps"
	"slices"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// Memory holds what has been learned. Its zero value has seen nothing. It is not safe for concurrent use.
type Memory struct {
	// index finds a flow by the numbers of its names. Positions mean nothing across snapshots.
	index    map[key]*flow
	numbers  map[string]int32
	glitches int
	memory
}

// memory is the part that is stored.
type memory struct {
	Version int      `json:"version"`
	Names   []string `json:"names"`
	Flows   []*flow  `json:"flows"`
	// First and Last are the times of the observations, and Cycles their number.
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Cycles int       `json:"cycles"`
	// Step is a fading mean of the time between them.
	Step time.Duration `json:"step_ns"`
	// Depth is how many cycles the flows' surprises cover.
	Depth int `json:"depth"`
	habits
	Day day `json:"day"`
}

type key struct {
	From  int32 `json:"from"`
	To    int32 `json:"to"`
	Class int32 `json:"class"`
}

type flow struct {
	key
	level
	// Surprises has how far the latest rates were from those expected, as shares of the network's traffic. The newest is last.
	Surprises []float32 `json:"surprises"`
	// Profile is nil for the small flows of a large network.
	Profile *profile `json:"profile,omitempty"`
	// Idle counts the cycles since it last sent anything.
	Idle int `json:"idle"`

	// rate is the latest.
	rate float64
	// doubts counts the observations in a row whose rate was not believed.
	doubts int
}

const (
	// The scenarios of one snapshot hold at most so many rates, but there are never fewer than leastDepth.
	mostRates             = 1 << 18
	leastDepth, mostDepth = 4, 128
	// After a gap this long, and this many usual steps, the flows' levels say nothing.
	longGap, longGapSteps = 30 * time.Minute, 4
)

// Observe learns from a snapshot's flows. Without a time, it learns no daily cycle.
func (m *Memory) Observe(s *twin.Snapshot) {
	for _, f := range m.Flows {
		f.rate = 0
	}
	flows := m.flowsOf(s, true)
	for i, f := range flows {
		f.rate += float64(s.Flows[i].Rate)
	}
	believed := m.doubtRates(s, flows)
	if m.clockWasSet(s.Time) {
		m.forgetDays(s.Time)
	}
	afterGap := m.keepTime(s.Time)
	m.learnLevels(afterGap)
	if !s.Time.IsZero() && believed {
		m.Day.observe(s.Time, m.Flows)
	}
	m.forgetIdle()
}

// Clone returns a memory that shares nothing with this one.
func (m *Memory) Clone() *Memory {
	c := &Memory{memory: m.memory, glitches: m.glitches, numbers: maps.Clone(m.numbers), index: make(map[key]*flow, len(m.Flows))}
	c.Names, c.Day.Growth.Days, c.Flows = slices.Clone(m.Names), slices.Clone(m.Day.Growth.Days), make([]*flow, len(m.Flows))
	for i, f := range m.Flows {
		own := *f
		own.Surprises = slices.Clone(f.Surprises)
		if f.Profile != nil {
			own.Profile = new(*f.Profile)
		}
		c.Flows[i], c.index[f.key] = &own, &own
	}
	return c
}

// flowsOf returns what is remembered of each of a snapshot's flows. One that is new is added, or else nil.
func (m *Memory) flowsOf(s *twin.Snapshot, add bool) []*flow {
	nodes, classes := make([]int32, len(s.Nodes)), make([]int32, len(s.Classes))
	for i := range s.Nodes {
		nodes[i] = m.numberOf(s.Nodes[i].Name)
	}
	for i := range s.Classes {
		classes[i] = m.numberOf(s.Classes[i].Name)
	}
	flows := make([]*flow, len(s.Flows))
	for i := range s.Flows {
		k := key{nodes[s.Flows[i].From], nodes[s.Flows[i].To], classes[s.Flows[i].Class]}
		flows[i] = m.index[k]
		if flows[i] == nil && add {
			flows[i] = &flow{key: k}
			m.index[k], m.Flows = flows[i], append(m.Flows, flows[i])
		}
	}
	return flows
}

func (m *Memory) numberOf(name string) int32 {
	if m.numbers == nil {
		m.numbers, m.index = make(map[string]int32), make(map[key]*flow)
	}
	number, known := m.numbers[name]
	if !known {
		number = int32(len(m.Names))
		m.numbers[name], m.Names = number, append(m.Names, name)
	}
	return number
}

func (m *Memory) keepTime(now time.Time) (afterGap bool) {
	const stepMemory = 8
	m.Cycles++
	if m.First.IsZero() {
		m.First, m.Last = now, now
		return false
	}
	step := now.Sub(m.Last).Abs()
	m.Last = now
	afterGap = m.Step > 0 && step > max(longGap, longGapSteps*m.Step)
	if afterGap {
		// One outage says little of the time between cycles.
		step = longGapSteps * m.Step
	}
	m.Step += (step - m.Step) / time.Duration(min(m.Cycles-1, stepMemory))
	return afterGap
}

func (m *Memory) learnLevels(afterGap bool) {
	total := m.expectedTotal()
	// What is expected of a silent network fades toward nothing, and a share of that would overflow.
	records := total >= 1 && !afterGap
	if records {
		m.Depth = min(m.Depth+1, max(leastDepth, min(mostRates/len(m.Flows), mostDepth)))
	}
	m.fade()
	for _, f := range m.Flows {
		if records && f.Cycles > 0 {
			kept := f.Surprises[max(0, len(f.Surprises)+1-m.Depth):]
			f.Surprises = append(append(f.Surprises[:0], kept...), float32((f.rate-f.Expected)/total))
		}
		if afterGap {
			f.jumpTo(f.rate)
		} else {
			f.follow(f.rate, &m.habits)
		}
	}
	prior := relative(m.Misses)
	for _, f := range m.Flows {
		f.expect(prior, m.lasting())
	}
}

func (m *Memory) expectedTotal() (total float64) {
	for _, f := range m.Flows {
		total += f.Expected
	}
	return total
}

// forgetIdle drops the flows that have long sent nothing. One with a daily profile may come back after a weekend.
func (m *Memory) forgetIdle() {
	const week = 7 * 24 * time.Hour
	kept := m.Flows[:0]
	for _, f := range m.Flows {
		f.Idle++
		if f.rate > 0 {
			f.Idle = 0
		}
		if f.Idle <= mostDepth || f.Profile != nil && time.Duration(f.Idle)*m.Step < week {
			kept = append(kept, f)
		} else {
			delete(m.index, f.key)
		}
	}
	clear(m.Flows[len(kept):])
	m.Flows = kept
}
