package predictor

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/twin"
)

// TestMain fixes the seed of the property tests; -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// anyNetwork draws a network. In half of them, equal metrics and no pinned paths make ECMP tie wherever it can.
func anyNetwork(t *rapid.T) *twin.Snapshot {
	s := drawn(rapid.IntRange(0, 1<<20).Draw(t, "network"))
	if rapid.Bool().Draw(t, "ties") {
		for l := range s.Links {
			s.Links[l].Metric = 1
		}
		for i := range s.Flows {
			s.Flows[i].Paths = nil
		}
	}
	return s
}

// forEachModel checks a property of the architecture, which must hold for any parameters.
func forEachModel(t *testing.T, property func(*rapid.T, *Predictor)) {
	random := randomModel(taughtSet(t, mapped(sequence(0, 40), drawn)...), true)
	for name, m := range map[string]*Model{"shipped": must(Shipped()), "random": random} {
		t.Run(name, func(t *testing.T) {
			p := New(m)
			rapid.Check(t, func(t *rapid.T) { property(t, p) })
		})
	}
}

// roundingError is what float32 sums in another order can do to a forecast.
const roundingError = 1e-3

// toleranceFor allows 1% where a flow has more paths than are listed, since ties may then choose others.
func toleranceFor(s *twin.Snapshot) float64 {
	var listed, more twin.PathSet
	s.Forwarding().Paths(&listed, s.Loads(), maxPathsOfFlow)
	if s.Forwarding().Paths(&more, s.Loads(), maxPathsOfFlow+1); more.Len() > listed.Len() {
		return 0.01
	}
	return roundingError
}

func requireAlike(t *rapid.T, flow int, got, want twin.FlowForecast, tolerance float64) {
	if got.Delivered != want.Delivered || !near(got.Delay, want.Delay, tolerance) || !near(got.Jitter, want.Jitter, tolerance) ||
		!near(got.Loss+lossFloor, want.Loss+lossFloor, tolerance) {
		t.Fatalf("flow %d has %+v, and had %+v", flow, got, want)
	}
}

// reordered renames everything and moves it to the given places.
func reordered(s *twin.Snapshot, nodes, links, flows []int) *twin.Snapshot {
	c := cloned(s)
	for i, node := range s.Nodes {
		node.Name = fmt.Sprint("node", nodes[i])
		c.Nodes[nodes[i]] = node
	}
	for i, link := range s.Links {
		link.Name, link.From, link.To = fmt.Sprint("link", links[i]), twin.NodeID(nodes[link.From]), twin.NodeID(nodes[link.To])
		c.Links[links[i]] = link
	}
	for i, flow := range s.Flows {
		flow.From, flow.To, flow.Paths = twin.NodeID(nodes[flow.From]), twin.NodeID(nodes[flow.To]), nil
		for _, path := range s.Flows[i].Paths {
			moved := twin.Path{Share: path.Share}
			for _, l := range path.Links {
				moved.Links = append(moved.Links, twin.LinkID(links[l]))
			}
			flow.Paths = append(flow.Paths, moved)
		}
		c.Flows[flows[i]] = flow
	}
	return c
}

func TestNamesAndOrderChangeNothing(t *testing.T) {
	forEachModel(t, func(t *rapid.T, p *Predictor) {
		s := anyNetwork(t)
		places := func(what string, n int) []int { return rapid.Permutation(sequence(0, n)).Draw(t, what) }
		flows := places("flows", len(s.Flows))
		other := reordered(s, places("nodes", len(s.Nodes)), places("links", len(s.Links)), flows)
		before, after, tolerance := must(p.Predict(s)), must(p.Predict(other)), toleranceFor(s)
		for i, want := range before.Flows {
			requireAlike(t, i, after.Flows[flows[i]], want, tolerance)
		}
	})
}

// spedUp runs a network's clock faster.
func spedUp(s *twin.Snapshot, factor float64) *twin.Snapshot {
	c, rate, time := cloned(s), twin.BitsPerSecond(factor), twin.Seconds(1/factor)
	for l := range c.Links {
		c.Links[l].Capacity *= rate
		c.Links[l].Delay *= time
	}
	for i := range c.Flows {
		flow := &c.Flows[i]
		flow.Rate, flow.On, flow.Off, flow.Period = flow.Rate*rate, flow.On*time, flow.Off*time, flow.Period*time
	}
	return c
}

func TestAThousandfoldSpeedDividesDelayByAThousand(t *testing.T) {
	forEachModel(t, func(t *rapid.T, p *Predictor) {
		s := anyNetwork(t)
		slow, fast := must(p.Predict(s)), must(p.Predict(spedUp(s, 1000)))
		for i, got := range fast.Flows {
			got.Delay, got.Jitter = 1000*got.Delay, 1000*got.Jitter
			requireAlike(t, i, got, slow.Flows[i], roundingError)
		}
	})
}

func TestCuttingAPoissonFlowInTwoChangesNothing(t *testing.T) {
	forEachModel(t, func(t *rapid.T, p *Predictor) {
		s := anyNetwork(t)
		cut := rapid.IntRange(0, len(s.Flows)-1).Draw(t, "flow")
		f := &s.Flows[cut]
		f.Arrivals, f.On, f.Off, f.Correlation, f.Variation, f.Period = twin.Poisson, 0, 0, 0, 0, 0
		before := must(p.Predict(s))
		part := *f
		part.Rate *= twin.BitsPerSecond(rapid.Float64Range(0.01, 0.99).Draw(t, "share"))
		f.Rate -= part.Rate
		s.Flows = append(s.Flows, part)
		after := must(p.Predict(s))
		for i, want := range append(before.Flows, before.Flows[cut]) {
			requireAlike(t, i, after.Flows[i], want, roundingError)
		}
	})
}

// unsound names the first figure of a forecast that is negative or not finite, or is a loss above 1.
func unsound(f *twin.Forecast) string {
	bad := func(delay, jitter twin.Seconds, loss float64) bool {
		return !(min(float64(delay), float64(jitter), loss) >= 0 && float64(delay+jitter) <= math.MaxFloat64 && loss <= 1)
	}
	for i, flow := range f.Flows {
		if bad(flow.Delay, flow.Jitter, flow.Loss) {
			return fmt.Sprintf("flow %d has %#v", i, flow)
		}
	}
	for l, link := range f.Links {
		if slices.ContainsFunc(link.Queues, func(q twin.QueueForecast) bool { return bad(q.Delay, q.Jitter, q.Loss) }) {
			return fmt.Sprintf("link %d has %#v", l, link)
		}
	}
	if bad(f.MeanDelay, 0, f.Loss) {
		return fmt.Sprintf("the summary is %#v", f.Summary)
	}
	return ""
}

func everyLink(change func(*twin.Link)) func(*twin.Snapshot) {
	return func(s *twin.Snapshot) {
		for l := range s.Links {
			change(&s.Links[l])
		}
	}
}

func everyQueue(packets int, bytes twin.Bytes) func(*twin.Snapshot) {
	return everyLink(func(link *twin.Link) {
		for q := range link.Queues {
			link.Queues[q].SizePackets, link.Queues[q].SizeBytes = packets, bytes
		}
	})
}

func everyRate(factor twin.BitsPerSecond) func(*twin.Snapshot) {
	return func(s *twin.Snapshot) {
		for i := range s.Flows {
			s.Flows[i].Rate *= factor
		}
	}
}

func unpin(s *twin.Snapshot) {
	for i := range s.Flows {
		s.Flows[i].Paths = nil
	}
}

// mishaps take a drawn network to an extreme. Links 0 and 1 are the two ways of one edge.
var mishaps = map[string]func(*twin.Snapshot){
	"no flows":         func(s *twin.Snapshot) { s.Flows = nil },
	"no links":         func(s *twin.Snapshot) { s.Links = nil; unpin(s) },
	"zero rates":       everyRate(0),
	"a trickle":        everyRate(1e-12),
	"100x overload":    everyRate(100),
	"one silent flow":  func(s *twin.Snapshot) { s.Flows[0].Rate = 0 },
	"one packet":       everyQueue(1, 0),
	"under one packet": everyQueue(0, 1),
	"huge buffers":     everyQueue(1<<30, 0),
	"huge in bytes":    everyQueue(0, 1e18),
	"a link down":      func(s *twin.Snapshot) { s.Links[0].Down = true },
	"all links down":   everyLink(func(link *twin.Link) { link.Down = true }),
	"a self-loop": func(s *twin.Snapshot) {
		loop := s.Links[0]
		loop.Name, loop.From, loop.To = "loop", s.Flows[0].From, s.Flows[0].From
		s.Links = append(s.Links, loop)
		for i := range s.Flows[0].Paths {
			s.Flows[0].Paths[i].Links = slices.Insert(s.Flows[0].Paths[i].Links, 0, twin.LinkID(len(s.Links)-1), twin.LinkID(len(s.Links)-1))
		}
	},
	"a stranded flow": func(s *twin.Snapshot) {
		s.Nodes = append(s.Nodes, twin.Node{Name: "island"})
		s.Flows = append(s.Flows, twin.Flow{To: twin.NodeID(len(s.Nodes) - 1), Rate: 1e6, PacketBytes: 100})
	},
	"looping routes": func(s *twin.Snapshot) {
		unpin(s)
		for to := range twin.NodeID(len(s.Nodes)) {
			for l := twin.LinkID(0); l < 2 && to != s.Links[0].From && to != s.Links[0].To; l++ {
				s.Routes = append(s.Routes, twin.Route{Node: s.Links[l].From, To: to, NextHops: []twin.NextHop{{Link: l, Weight: 1}}})
			}
		}
	},
}

func TestExtremesGiveSoundForecasts(t *testing.T) {
	predictors := map[string]*Predictor{"shipped": New(must(Shipped())), "formula": NewFormula(), "M/M/1/K": NewMM1K()}
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) {
			for index := range 16 {
				s := drawn(index)
				if index%2 == 1 {
					everyRate(100)(s)
				}
				mishap(s)
				for kind, p := range predictors {
					if fault := unsound(must(p.Predict(s))); fault != "" {
						t.Errorf("network %d by %s: %s", index, kind, fault)
					}
				}
			}
		})
	}
}

// Every quantity here ranges over all that a valid snapshot may hold.
func TestAnyValidQuantitiesGiveSoundForecasts(t *testing.T) {
	forEachModel(t, func(t *rapid.T, p *Predictor) {
		quantity := func(what string) float64 { return math.Pow(10, float64(rapid.IntRange(-14, 17).Draw(t, what))) }
		s := anyNetwork(t)
		for range rapid.IntRange(1, 6).Draw(t, "changes") {
			link, flow := &s.Links[rapid.IntRange(0, 3).Draw(t, "link")], &s.Flows[rapid.IntRange(0, len(s.Flows)-1).Draw(t, "flow")]
			link.Capacity = twin.BitsPerSecond(quantity("capacity"))
			queue := &link.Queues[0]
			queue.SizePackets, queue.SizeBytes, queue.Weight = 0, twin.Bytes(quantity("buffer")), quantity("weight")
			queue.Occupancy = new(twin.Bytes(quantity("occupancy")))
			*flow = twin.Flow{From: link.From, To: link.To, Rate: twin.BitsPerSecond(quantity("rate")), PacketBytes: twin.Bytes(quantity("size"))}
			switch flow.Arrivals = twin.Arrivals(rapid.IntRange(0, int(twin.Modulated)).Draw(t, "arrivals")); flow.Arrivals {
			case twin.OnOff:
				flow.On, flow.Off = twin.Seconds(quantity("on")), twin.Seconds(quantity("off"))
			case twin.Autocorrelated:
				flow.Correlation = rapid.Float64Range(0, 0.999999).Draw(t, "correlation")
			case twin.Modulated:
				flow.Variation, flow.Period = quantity("variation"), twin.Seconds(quantity("period"))
			}
		}
		if fault := unsound(must(p.EstimatePresent(s))); fault != "" {
			t.Fatal(fault)
		}
	})
}
