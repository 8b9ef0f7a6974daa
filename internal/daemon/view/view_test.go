package view

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newBoard() *Board {
	return NewBoard(func() (whatif.Asker, error) { return whatif.Asker{Predictor: predictor.NewFormula()}, nil })
}

func cycleOf(s *twin.Snapshot) *controller.Cycle {
	return &controller.Cycle{Observation: &telemetry.Observation{Snapshot: s, Links: make([]telemetry.LinkRates, len(s.Links))}}
}

// split has A send a quarter of its traffic for D by way of C.
func split(s *twin.Snapshot) *twin.Plan {
	hops := []twin.NextHop{{Link: labtest.Link(s, "A-B"), Weight: 3}, {Link: labtest.Link(s, "A-C"), Weight: 1}}
	return &twin.Plan{Routes: []twin.RouteChange{{Node: labtest.A, To: labtest.D, After: hops}}, After: twin.Summary{PeakUtilization: 0.9}}
}

func TestAPlanShowsOnlyOnceItIsApplied(t *testing.T) {
	board, cycle := newBoard(), cycleOf(labtest.Square())
	cycle.Plan = split(cycle.Observation.Snapshot)
	for _, want := range []struct {
		applied bool
		peak    float64
		shares  []float64
	}{{false, 1.2, []float64{1}}, {true, 0.9, []float64{0.75, 0.25}}} {
		cycle.Applied = want.applied
		board.Show(cycle, nil)
		frame := must(board.Latest())
		var shares []float64
		for _, path := range must(frame.Pair("A", "D")).Flows[0].Paths {
			shares = append(shares, path.Share)
		}
		if peak := must(frame.Twin()).Predicted.PeakUtilization; math.Abs(peak-want.peak) > 1e-9 || !slices.Equal(shares, want.shares) {
			t.Errorf("peak %v and shares %v, want %+v", peak, shares, want)
		}
	}
	flows := must(must(board.Latest()).Link("C-D", 10)).Flows
	if len(flows) != 2 || flows[0].From != "A" || flows[0].OnLink != 3e8 || flows[1].OnLink != 1e8 {
		t.Errorf("on C-D: %+v", flows)
	}
}

func TestTheFlowsOnALinkAddUpToItsLoad(t *testing.T) {
	for i := range 20 {
		s := synth.Backbone(1, i, 5, 14)
		if i%4 == 0 {
			s = synth.Constellation(1, i, 16, 30)
		}
		loads := s.Loads()
		for id := range twin.LinkID(len(s.Links)) {
			var sum float64
			for flow, share := range sharesOn(s, id) {
				sum += share * float64(s.Flows[flow].Rate)
			}
			if load := float64(loads.Link(id)); math.Abs(sum-load) > 1e-9*load {
				t.Fatalf("network %d, link %s: flows sum to %g, and its load is %g", i, s.Links[id].Name, sum, load)
			}
		}
	}
}

func TestAPathsShareIsItsOwnWhereOthersAreLeftOut(t *testing.T) {
	// Five pairs of parallel links in a row make 32 equal paths.
	s := labtest.Square()
	model, flow := s.Links[0], s.Flows[0]
	s.Nodes, s.Links, flow.To = slices.Repeat(s.Nodes[:1], 6), nil, 5
	for i := range twin.NodeID(10) {
		model.From, model.To = i/2, i/2+1
		s.Links = append(s.Links, model)
	}
	paths, links := ways(s, flow)
	if len(paths) != pathsShown || len(links) != 10 || links[9].Share != 0.5 {
		t.Fatalf("%d paths over %v", len(paths), links)
	}
	for _, path := range paths {
		if path.Share != 1.0/32 {
			t.Errorf("%+v", path)
		}
	}
}

func TestAPromiseIsSetAgainstTheNextMeasurementAlone(t *testing.T) {
	board, cycle := newBoard(), cycleOf(labtest.Square())
	cycle.Plan, cycle.Measured = split(cycle.Observation.Snapshot), new(controller.Measured)
	const cycles = trendLength + 5
	for cycle.Number = 1; cycle.Number <= cycles; cycle.Number++ {
		cycle.Applied = cycle.Number == 100
		board.Show(cycle, nil)
	}
	points := board.Trend().Points
	if len(points) != trendLength || points[len(points)-1].Cycle != cycles {
		t.Fatalf("%d points", len(points))
	}
	for _, point := range points {
		if (point.Promised != nil) != (point.Cycle == 101) {
			t.Errorf("cycle %d was promised %+v", point.Cycle, point.Promised)
		}
	}
	board.Forget()
	if _, err := board.Latest(); !errors.Is(err, ErrNoTwin) || len(board.Trend().Points) > 0 {
		t.Errorf("after Forget: %v", err)
	}
}

func TestANodeWithNoPositionGoesBesideANeighbour(t *testing.T) {
	s := labtest.Square()
	for i, at := range []twin.Position{{Latitude: 50}, {Latitude: 50, Longitude: 30}, {Latitude: 20}} {
		s.Nodes[i].Position = &at
	}
	chart := newBoard().chart(s)
	b, d := chart.Nodes[labtest.B], chart.Nodes[labtest.D]
	if !chart.Geographic || b.Guessed || !d.Guessed || math.Abs(math.Hypot(b.X-d.X, b.Y-d.Y)-2) > 1e-9 {
		t.Errorf("%+v", chart)
	}
}

func TestALayoutKeepsNodesApartAndNeighboursNear(t *testing.T) {
	const side = 6
	shapes := map[string][][2]twin.NodeID{"no links": nil, "a loop on one node": {{0, 0}}}
	for i := range twin.NodeID(side * side) {
		shapes["ring"] = append(shapes["ring"], [2]twin.NodeID{i, (i + 1) % (side * side)})
		shapes["star"] = append(shapes["star"], [2]twin.NodeID{0, i})
		if i%side > 0 {
			shapes["rows"] = append(shapes["rows"], [2]twin.NodeID{i - 1, i})
		}
	}
	for name, cables := range shapes {
		places := layOut(side*side, cables)
		apart := func(a, b twin.NodeID) float64 { return r2.Norm(r2.Sub(places[a], places[b])) }
		for a := range twin.NodeID(len(places)) {
			for b := range a {
				if !(apart(a, b) > 0.2) {
					t.Errorf("%s: nodes %d and %d are %g apart", name, a, b, apart(a, b))
				}
			}
		}
		for _, cable := range cables {
			if apart(cable[0], cable[1]) > 2 {
				t.Errorf("%s: %v is %g long", name, cable, apart(cable[0], cable[1]))
			}
		}
	}
}
