package tomography

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

// wantRates fails unless the flows have the wanted rates, to 3% of a line's capacity, and there are no others.
func wantRates(t *testing.T, got []twin.Flow, want ...twin.Flow) {
	t.Helper()
	gaps := make(map[Pair]twin.BitsPerSecond)
	for i := range got {
		gaps[pairOf(&got[i])] += got[i].Rate
	}
	for i := range want {
		gaps[pairOf(&want[i])] -= want[i].Rate
	}
	for pair, gap := range gaps {
		if !(math.Abs(float64(gap)) < 3e6) {
			t.Errorf("%+v is off by %.1f Mbit/s", pair, gap/1e6)
		}
	}
}

func oneClass(s *twin.Snapshot) *twin.Snapshot {
	s.Classes = s.Classes[:1]
	return s
}

func TestExplainsTheCountersAndBeatsGravity(t *testing.T) {
	type errors struct{ networks, links, edges, gravity float64 }
	var dense, sparse errors
	for index := range 100 {
		s, random := backbone(index, 0.8), rand.New(rand.NewPCG(1, uint64(index)))
		links, edges := estimate(s, count(s, false, 0.005, random)), estimate(s, count(s, true, 0.005, random))
		if worst := max(loadError(s, links), loadError(s, edges)); worst > 0.03 {
			t.Errorf("network %d: a link's utilisation is off by %.3f", index, worst)
		}
		e := &dense
		if len(s.Flows) <= 2*len(s.Nodes) {
			e = &sparse
		}
		*e = errors{e.networks + 1, e.links + misplaced(s.Flows, links), e.edges + misplaced(s.Flows, edges), e.gravity + misplaced(s.Flows, gravity(s))}
	}
	for name, e := range map[string]errors{"traffic between all": dense, "a few flows": sparse} {
		t.Logf("%s, %g networks: misplaced %.2f from links, %.2f with edges, %.2f by gravity", name, e.networks, e.links/e.networks, e.edges/e.networks, e.gravity/e.networks)
		if e.edges > 0.9*e.gravity {
			t.Errorf("%s: the link counters add too little to gravity", name)
		}
	}
	// Gravity has the edge counters, which links alone must do without.
	if dense.links > 1.5*dense.gravity {
		t.Error("links alone are too far behind gravity")
	}
}

func TestLearnsFromChangesOfRoute(t *testing.T) {
	var fresh, learned float64
	for index := range 12 {
		s, random := backbone(index, 0.2), rand.New(rand.NewPCG(2, uint64(index)))
		var e Estimator
		for range 10 {
			moved := withOtherMetrics(s, random)
			e.Estimate(withFlows(moved), nil, nil, count(loadedTo(moved, 0.5), false, 0, nil))
		}
		c := count(s, false, 0, nil)
		fresh += misplaced(s.Flows, estimate(s, c))
		learned += misplaced(s.Flows, e.Estimate(withFlows(s), nil, nil, c))
	}
	if t.Logf("memory leaves %.2f of the error", learned/fresh); learned > 0.75*fresh {
		t.Fail()
	}
}

func TestFollowsAFlowThatStartsAndStops(t *testing.T) {
	var e Estimator
	for _, flows := range [][]twin.Flow{{flow(0, 1, 0, 10e6)}, {flow(0, 1, 0, 10e6), flow(2, 1, 0, 80e6)}, nil, {flow(1, 2, 0, 50e6)}} {
		s := oneClass(line(3, flows...))
		for range 20 {
			wantRates(t, e.Estimate(withFlows(s), nil, nil, count(s, false, 0, nil)), flows...)
		}
	}
}

func TestEstimatesOnlyWhatIsNotMeasured(t *testing.T) {
	var alone, helped float64
	for index := range 30 {
		s := backbone(index, 0.8)
		measured := func(p Pair) bool { return p.From%2 == 0 }
		known := slices.DeleteFunc(slices.Clone(s.Flows), func(f twin.Flow) bool { return !measured(pairOf(&f)) })
		c, given := count(s, false, 0, nil), withFlows(s, known)
		rest := new(Estimator).Estimate(given, measured, nil, c)
		if !reflect.DeepEqual(given, withFlows(s, known)) {
			t.Fatalf("network %d: the snapshot was changed", index)
		}
		if slices.ContainsFunc(rest, func(f twin.Flow) bool { return measured(pairOf(&f)) || !f.Estimated }) {
			t.Errorf("network %d: a flow is measured, or not marked", index)
		}
		all := slices.Concat(known, rest)
		if worst := loadError(s, all); worst > 0.03 {
			t.Errorf("network %d: a link's utilisation is off by %.3f", index, worst)
		}
		alone += misplaced(s.Flows, estimate(s, c))
		helped += misplaced(s.Flows, all)
	}
	if helped > 0.6*alone {
		t.Errorf("measuring half the sources leaves %.2f of the error", helped/alone)
	}
}

func TestClassesComeFromQueues(t *testing.T) {
	s := line(3, flow(0, 1, 0, 60e6), flow(1, 2, 1, 20e6), flow(1, 0, 0, 10e6), flow(1, 0, 1, 40e6))
	for l := range s.Links {
		s.Links[l].Scheduler = twin.WFQ
		s.Links[l].Queues = []twin.Queue{{Classes: []twin.ClassID{1}, Weight: 1}, {Classes: []twin.ClassID{0}, Weight: 1}}
	}
	wantRates(t, estimate(s, count(s, false, 0, nil)), s.Flows...)
}

func TestAddsBackWhatWasDropped(t *testing.T) {
	s := oneClass(line(3, flow(0, 2, 0, 150e6)))
	idle := Link{Sent: rate(0), Dropped: rate(0)}
	edges := []Node{{rate(150e6), rate(0)}, {rate(0), rate(0)}, {rate(0), rate(100e6)}}
	for name, first := range map[string]Link{
		"counted":      {Sent: rate(100e6), Dropped: rate(50e6)},
		"not counted":  {Sent: rate(100e6)},
		"only a queue": {Queues: []twin.BitsPerSecond{150e6}},
		"no counter":   {},
	} {
		t.Run(name, func(t *testing.T) {
			got := estimate(s, Counters{Links: []Link{first, idle, {Sent: rate(100e6), Dropped: rate(0)}, idle}, Nodes: edges})
			if len(got) != 1 || got[0].To != 2 || math.Abs(float64(got[0].Rate)/150e6-1) > 0.03 {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAnUncountedLinkIsNotIdle(t *testing.T) {
	var carried, wrong float64
	for index := range 30 {
		s := backbone(index, 0.8)
		c, loads := count(s, true, 0, nil), s.Loads()
		_, busiest := loads.Peak(s)
		c.Links[busiest] = Link{}
		carried += 0.8
		wrong += math.Abs(float64(withFlows(s, estimate(s, c)).Loads().Link(busiest)/s.Links[busiest].Capacity) - 0.8)
	}
	if wrong > 0.05*carried {
		t.Errorf("the load of an uncounted link is off by %.3f of itself", wrong/carried)
	}
}

func TestEdgeTrafficThatStaysAtItsNodeIsLeftOut(t *testing.T) {
	s := oneClass(line(2, flow(0, 1, 0, 30e6)))
	c := count(s, true, 0, nil)
	c.Nodes[0] = Node{rate(30e6 + 500e6), rate(500e6)}
	wantRates(t, estimate(s, c), s.Flows...)
}

func TestHintsLendAllButTheirRates(t *testing.T) {
	seen, unseen := flow(0, 2, 0, 5e6), flow(1, 0, 0, 7e6)
	seen.Arrivals, seen.PacketBytes, seen.Paths = twin.CBR, 200, []twin.Path{{Share: 1, Links: []twin.LinkID{0, 2}}}
	s := oneClass(line(3, flow(0, 2, 0, 60e6)))
	c := count(s, false, 0, nil)
	c.Links[1] = Link{}
	got := new(Estimator).Estimate(withFlows(s), nil, []twin.Flow{seen, unseen}, c)
	wantRates(t, got, s.Flows[0], unseen)
	for _, f := range got {
		if f.Estimated == (f.From == unseen.From && f.To == unseen.To) || f.From == 0 && f.To == 2 && (f.Arrivals != twin.CBR || f.PacketBytes != 200 || len(f.Paths) != 1) {
			t.Errorf("got %+v", f)
		}
	}
}

func TestPacketSizesComeFromTheLinks(t *testing.T) {
	s := oneClass(line(2, flow(0, 1, 0, 30e6), flow(1, 0, 0, 30e6)))
	c := count(s, false, 0, nil)
	c.Links[0].PacketBytes = 300
	if got := estimate(s, c); len(got) != 2 || got[0].PacketBytes != 300 || got[1].PacketBytes != twin.DefaultPacketBytes {
		t.Errorf("got %+v", got)
	}
}

// One estimator sees them all, so that nothing absurd may stay in its memory either.
func TestAnyCountersGiveValidFlows(t *testing.T) {
	var e Estimator
	for index := range 150 {
		s, random := backbone(index, 0.8), rand.New(rand.NewPCG(3, uint64(index)))
		c, share := count(s, index%2 == 0, 0.3, random), random.Float64()
		spoil := func(r **twin.BitsPerSecond) {
			if random.Float64() < share {
				odd := []*twin.BitsPerSecond{nil, rate(0), rate(-1), rate(1e-300), rate(1), rate(1e17), rate(1e300), rate(math.NaN()), rate(math.Inf(1))}
				*r = odd[random.IntN(len(odd))]
			}
		}
		for l := range c.Links {
			link := &c.Links[l]
			spoil(&link.Sent)
			spoil(&link.Dropped)
			first := &link.Queues[0]
			if spoil(&first); first == nil {
				link.Queues = link.Queues[1:]
			} else {
				link.Queues[0], link.PacketBytes = *first, twin.Bytes(*first)
			}
		}
		for node := range c.Nodes {
			spoil(&c.Nodes[node].Entering)
			spoil(&c.Nodes[node].Leaving)
		}
		c.Links = c.Links[:len(c.Links)-index%3]
		s = s.WithLinkDown(twin.LinkID(random.IntN(len(s.Links))))
		var hints []twin.Flow
		if index%4 == 0 {
			hints = s.Flows
		}
		estimated := withFlows(s, e.Estimate(withFlows(s), nil, hints, c))
		if err := estimated.Validate(); err != nil {
			t.Fatalf("network %d: %v", index, err)
		}
		for _, d := range Disagreements(estimated, c, 0.1) {
			if !(d.Expected >= 0 && d.Counted >= 0) {
				t.Fatalf("network %d: %+v", index, d)
			}
		}

		s = backbone(index, 0.8)
		if worst := loadError(s, e.Estimate(withFlows(s), nil, nil, count(s, false, 0, nil))); worst > 0.05 {
			t.Errorf("network %d: with sound counters again, a link's utilisation is off by %.3f", index, worst)
		}
	}
}

func TestNothingCountedGivesNothing(t *testing.T) {
	for _, s := range []*twin.Snapshot{{}, line(1), line(4)} {
		if got := append(estimate(s, Counters{}), estimate(s, count(s, true, 0, nil))...); len(got) > 0 {
			t.Errorf("%d nodes: got %+v", len(s.Nodes), got)
		}
	}
}

// randomDetours catch some of the flows, each with a path of every kind.
func randomDetours(s *twin.Snapshot, random *rand.Rand) (detours []twin.Detour) {
	taken := make(map[twin.DetourKey]bool)
	for i := 0; i < len(s.Flows); i += 4 {
		flow := &s.Flows[i]
		link := twin.LinkID(slices.IndexFunc(s.Links, func(l twin.Link) bool { return l.From == flow.From }))
		via := []twin.NodeID{twin.NodeID(random.IntN(len(s.Nodes)))}
		detour := twin.Detour{Node: flow.From, To: flow.To, Class: []twin.ClassID{flow.Class, twin.AllClasses}[random.IntN(2)]}
		detour.Paths = []twin.DetourPath{
			{Link: twin.NoLink, Weight: 1}, {Link: link, Weight: 2}, {Link: twin.NoLink, Via: via, Weight: 3}, {Link: link, Via: via, Weight: 4},
		}
		if !taken[detour.Key()] {
			taken[detour.Key()] = true
			detours = append(detours, detour)
		}
	}
	return detours
}

// The solver relies on both: forward gives the twin's loads, and backward is its transpose.
func TestRoutingIsTheTwinsAndHasATranspose(t *testing.T) {
	for index := range 30 {
		s, random := backbone(index, 0.8), rand.New(rand.NewPCG(4, uint64(index)))
		var paths twin.PathSet
		s.Forwarding().Paths(&paths, s.Loads(), 1)
		for p := 0; p < paths.Len(); p += 3 {
			id, path := paths.At(p)
			s.Flows[id].Paths = []twin.Path{{Share: 1, Links: slices.Clone(path.Links)}}
		}
		s = withOtherMetrics(s, random).WithLinkDown(0)
		s.Detours = randomDetours(s, random)
		whole, _ := gridFor(s, nil, new(Counters))
		r := newRouting(s, Counters{Sums: []Sum{{Pairs: []Pair{pairOf(&s.Flows[0]), pairOf(&s.Flows[len(s.Flows)-1])}}}}, whole)
		rates, pins := r.matrix(s.Flows)
		tally, loads := r.newTally(), s.Loads()
		r.forward(tally, rates, pins)
		for l := range s.Links {
			if got, want := r.linkTotal(tally, l), float64(loads.Link(twin.LinkID(l))); math.Abs(got-want) > 1e-5*float64(s.Links[l].Capacity) {
				t.Fatalf("network %d: link %d has %g, and %g in the twin", index, l, got, want)
			}
		}

		prices, cells := r.newTally(), make([]float64, r.cells())
		for _, values := range [][]float64{prices, r.survival} {
			for i := range values {
				values[i] = random.Float64()
			}
		}
		clear(tally)
		r.forward(tally, rates, pins)
		r.backward(cells, prices, pins)
		if byPlace, byCell := dot(tally, prices), dot(rates, cells); math.Abs(byPlace/byCell-1) > 1e-9 {
			t.Fatalf("network %d: %g by place, %g by cell", index, byPlace, byCell)
		}
	}
}

func TestAMatrixTooLargeToEstimateWholeStillExplainsTheLinks(t *testing.T) {
	t.Parallel()
	const nodes, classes = 520, 4
	s := &twin.Snapshot{Nodes: make([]twin.Node, nodes), Classes: make([]twin.Class, classes)}
	random := rand.New(rand.NewPCG(1, 1))
	for from := range twin.NodeID(nodes) {
		for _, ahead := range []twin.NodeID{1, 23, nodes - 23, nodes - 1} {
			s.Links = append(s.Links, twin.Link{From: from, To: (from + ahead) % nodes, Capacity: 1e9, Metric: 1, Queues: make([]twin.Queue, 1)})
		}
		for range 10 {
			to := (from + 1 + twin.NodeID(random.IntN(nodes-1))) % nodes
			s.Flows = append(s.Flows, twin.Flow{From: from, To: to, Rate: 1e7, PacketBytes: 1000})
		}
	}
	counters, loads := Counters{}, s.Loads()
	for l := range twin.LinkID(len(s.Links)) {
		counters.Links = append(counters.Links, Link{Sent: new(loads.Link(l)), Dropped: new(twin.BitsPerSecond)})
	}
	var e Estimator
	flows := e.Estimate(withFlows(s), nil, nil, counters)
	if !e.Sampled || len(flows) > 2*sampledCells {
		t.Errorf("sampled: %v, with %d flows", e.Sampled, len(flows))
	}
	if found := Disagreements(withFlows(s, flows), counters, 0.15); len(found) > 0 {
		t.Errorf("%d links disagree, first %+v", len(found), found[0])
	}
}
