package trend

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twinroute/twinroute/twin"
)

const (
	step   = 15 * time.Minute
	oneDay = 24 * time.Hour
	// mega is the unit of the tests' rates.
	mega = 1e6
	// absent is the rate of a flow that a snapshot does not list.
	absent = -1
)

// monday is when every series begins.
var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// star returns a network whose ith flow goes from the hub to node i+1.
func star(at time.Time, rates ...float64) *twin.Snapshot {
	s := &twin.Snapshot{Time: at, Nodes: []twin.Node{{Name: "hub"}}, Classes: []twin.Class{{Name: "all"}}}
	for i, rate := range rates {
		name, to := string(rune('A'+i)), twin.NodeID(i+1)
		s.Nodes = append(s.Nodes, twin.Node{Name: name})
		s.Links = append(s.Links, twin.Link{Name: name, To: to, Capacity: 1e9, Metric: 1, Queues: []twin.Queue{{SizePackets: 8, Weight: 1}}})
		if rate != absent {
			s.Flows = append(s.Flows, twin.Flow{To: to, Rate: twin.BitsPerSecond(rate * mega), PacketBytes: 1000})
		}
	}
	return s
}

// series shows a memory one snapshot after another, and checks all that the memory returns.
type series struct {
	*testing.T
	*Memory
	random *rand.Rand
	// next is the time of the next snapshot.
	next time.Time
	last *twin.Snapshot
}

func newSeries(t *testing.T) *series {
	return &series{T: t, Memory: new(Memory), random: rand.New(rand.NewPCG(1, 1)), next: monday}
}

func (s *series) see(rates ...float64) {
	s.last = star(s.next, rates...)
	s.Observe(s.last)
	s.next = s.next.Add(step)
}

// until shows the rates of each time up to one, counted from the start.
func (s *series) until(end time.Duration, rates func(since time.Duration) []float64) {
	for s.next.Sub(monday) < end {
		s.see(rates(s.next.Sub(monday))...)
	}
}

func (s *series) noisy(rate, share float64) float64 { return rate * (1 + share*s.random.NormFloat64()) }

func (s *series) valid(result *twin.Snapshot) *twin.Snapshot {
	s.Helper()
	if err := result.Validate(); err != nil {
		s.Fatal(err)
	}
	return result
}

func (s *series) coming() *twin.Snapshot { return s.valid(s.Coming(s.last)) }

func (s *series) expected(flow int) float64 { return rateOf(s.valid(s.Expected(s.last)), flow) }

func (s *series) at(since time.Duration) *twin.Snapshot {
	s.Helper()
	later, err := s.At(s.last, monday.Add(since))
	if err != nil {
		s.Fatal(err)
	}
	return s.valid(later)
}

// rateIn is in a scenario, or for -1 the one that is expected.
func rateIn(s *twin.Snapshot, flow, scenario int) (rate float64) {
	for _, f := range s.Flows {
		switch {
		case int(f.To) != flow+1:
		case scenario < 0:
			rate += float64(f.Rate) / mega
		default:
			rate += float64(f.Rate) / mega * f.FactorIn(scenario)
		}
	}
	return rate
}

func rateOf(s *twin.Snapshot, flow int) float64 { return rateIn(s, flow, -1) }

// chance is the weight of the scenarios in which a flow passes a rate.
func chance(s *twin.Snapshot, flow int, rate float64) (weight float64) {
	for k, scenario := range s.Scenarios {
		if rateIn(s, flow, k) > rate {
			weight += scenario.Weight
		}
	}
	return weight
}

// wave is a daily cycle between 0.5 and 1.5.
func wave(since time.Duration) float64 { return 1 + 0.5*math.Sin(2*math.Pi*since.Hours()/24) }

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*want }
