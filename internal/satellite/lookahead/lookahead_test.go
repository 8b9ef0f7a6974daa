package lookahead_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/internal/satellite/lookahead"
	"github.com/twinroute/twinroute/twin"
)

var (
	noon    = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	options = lookahead.Options{Now: noon, Interval: 15 * time.Second, Guard: 5 * time.Second, Convergence: time.Second, RoutesOnly: true, AllowUnsafe: true}
)

func after(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

func connect(s *twin.Snapshot, a, b twin.NodeID, metric uint32, windows ...twin.Window) {
	for _, ends := range [][2]twin.NodeID{{a, b}, {b, a}} {
		s.Links = append(s.Links, twin.Link{
			Name: fmt.Sprintf("%s-%s", s.Nodes[ends[0]].Name, s.Nodes[ends[1]].Name), From: ends[0], To: ends[1],
			Capacity: 1e9, Metric: metric, Queues: []twin.Queue{{SizePackets: 64, Weight: 1}}, Windows: windows,
		})
	}
}

// reroutes is a planner that sends each destination's traffic by shortest paths on metrics of its own, at some nodes.
type reroutes struct{ t *rapid.T }

func (d reroutes) Plan(_ context.Context, s *twin.Snapshot) (*twin.Plan, error) {
	if err := twin.Check(s); err != nil {
		return nil, err
	}
	other := s.WithRoutes(nil)
	other.Links = slices.Clone(s.Links)
	for i := range other.Links {
		other.Links[i].Metric = rapid.Uint32Range(1, 4).Draw(d.t, "price")
	}
	forwarding, routes := other.Forwarding(), s.Routes
	for to := range twin.NodeID(len(s.Nodes)) {
		for _, node := range forwarding.Order(to) {
			if hops := forwarding.NextHops(node, to); len(hops) > 0 && s.Nodes[node].Split != twin.SplitNone && rapid.Bool().Draw(d.t, "steer") {
				tried := (&twin.Plan{Routes: []twin.RouteChange{{Node: node, To: to, After: slices.Clone(hops)}}}).Apply(s.WithRoutes(routes))
				if twin.Check(tried) == nil {
					routes = tried.Routes
				}
			}
		}
	}
	return &twin.Plan{Routes: twin.DiffRoutes(s.Routes, routes)}, nil
}

func TestNoTopologyLoopsAndNoEndingLinkIsUsed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &twin.Snapshot{Classes: []twin.Class{{Name: "all"}}}
		nodes, allManaged := twin.NodeID(rapid.IntRange(3, 7).Draw(t, "nodes")), rapid.Bool().Draw(t, "all managed")
		for node := range nodes {
			s.Nodes = append(s.Nodes, twin.Node{Name: fmt.Sprint(node)})
			if !allManaged {
				s.Nodes[node].Split = twin.Split(rapid.IntRange(0, 2).Draw(t, "split"))
			}
		}
		for a := range nodes {
			for b := range a {
				metric, start := rapid.Uint32Range(1, 3).Draw(t, "metric"), rapid.IntRange(-30, 50).Draw(t, "start")
				// A chain that lasts keeps the network in one piece.
				if b == a-1 {
					connect(s, a, b, 3*metric)
				} else if rapid.Bool().Draw(t, "passes") {
					connect(s, a, b, metric, twin.Window{Start: after(start), End: after(start + rapid.IntRange(1, 60).Draw(t, "length"))})
				}
				s.Flows = append(s.Flows, twin.Flow{From: a, To: b, Rate: twin.BitsPerSecond(rapid.IntRange(0, 1).Draw(t, "rate")), PacketBytes: 1})
			}
		}
		for second := 0; second < 60; second += 15 {
			o := options
			o.Now, s = after(second), s.At(after(second))
			var planner lookahead.Planner
			if rapid.IntRange(0, 3).Draw(t, "trusted") > 0 {
				planner = reroutes{t}
			}
			plan, err := lookahead.Plan(t.Context(), planner, s, o)
			if err != nil {
				t.Fatal(err)
			}
			if s = plan.Apply(s); s.Validate() != nil {
				t.Fatal(s.Validate())
			}
			loads := s.Loads()
			for later := second; later <= second+20; later++ {
				then := s.At(after(later))
				if err := twin.Check(then); err != nil {
					t.Fatalf("at %d s: %v", later, err)
				}
				for id := range twin.LinkID(len(s.Links)) {
					if now, was := then.Loads().Link(id), loads.Link(id); allManaged && (now-was > 1e-9 || was-now > 1e-9) {
						t.Fatalf("at %d s, link %s carries %v, and at first %v", later, s.Links[id].Name, now, was)
					}
					reported := slices.ContainsFunc(plan.Drains, func(d twin.Drain) bool { return d.Link == id && d.After > 0 })
					if then.Links[id].Down && loads.Link(id) > 0 && !reported {
						t.Fatalf("at %d s, link %s has ended with traffic on it, and the plan does not say so", later, s.Links[id].Name)
					}
				}
			}
		}
	})
}

// Gateways 0 to 2 pass under a ring of satellites that has some passing links of its own.
func TestGatewaysAloneKeepTrafficOffEndingLinks(t *testing.T) {
	const gateways, satellites = 3, 6
	held := 0
	rapid.Check(t, func(t *rapid.T) {
		s := &twin.Snapshot{Classes: []twin.Class{{Name: "all"}}}
		for node := range gateways + satellites {
			s.Nodes = append(s.Nodes, twin.Node{Name: fmt.Sprint(node), Kind: twin.Satellite})
			if node < gateways {
				s.Nodes[node].Kind, s.Nodes[node].MaxWaypoints = twin.Gateway, 8
			}
		}
		for a := range twin.NodeID(gateways + satellites) {
			// A link that lasts is never longer than a way round it, as with metrics that are distances.
			connect(s, a, gateways+(a+4)%satellites, 3)
			for b := range a {
				start := rapid.IntRange(-30, 50).Draw(t, "start")
				if a < gateways {
					s.Flows = append(s.Flows, twin.Flow{From: a, To: b, Rate: 1, PacketBytes: 1}, twin.Flow{From: b, To: a, Rate: 1, PacketBytes: 1})
				} else if !adjacent(s, a, b) && b != gateways+(a+4)%satellites && rapid.Bool().Draw(t, "passes") {
					window := twin.Window{Start: after(start), End: after(start + rapid.IntRange(1, 60).Draw(t, "length"))}
					connect(s, a, b, rapid.Uint32Range(2, 3).Draw(t, "metric"), window)
				}
			}
		}
		for second := 0; second < 60; second += 15 {
			o := lookahead.Options{Now: after(second), Interval: 15 * time.Second, Guard: 5 * time.Second}
			s = s.At(o.Now)
			plan, err := lookahead.Plan(t.Context(), nil, s, o)
			if err != nil {
				t.Fatal(err)
			}
			s, held = plan.Apply(s), held+len(plan.Detours)
			if err := s.Validate(); err != nil || len(s.Routes) > 0 || slices.ContainsFunc(s.Detours, func(d twin.Detour) bool { return d.Node >= gateways }) {
				t.Fatalf("%v, with routes %v and detours %v", err, s.Routes, s.Detours)
			}
			for later := second; later < second+20; later++ {
				loads, next := s.At(after(later)).Loads(), s.At(after(later+1))
				for id := range twin.LinkID(len(s.Links)) {
					if next.Links[id].Down && loads.Link(id) > 0 || loads.Unrouted > 0 {
						t.Fatalf("at %d s, link %s ends with %v on it, and %v is unrouted", later+1, s.Links[id].Name, loads.Link(id), loads.Unrouted)
					}
				}
			}
		}
	})
	if held == 0 {
		t.Error("no network needed a detour")
	}
}

func adjacent(s *twin.Snapshot, a, b twin.NodeID) bool {
	return slices.ContainsFunc(s.Links, func(l twin.Link) bool { return l.From == a && l.To == b })
}

// bentPipe has two gateways that meet at satellite S. West's link to it ends in 10 s, and its next pass starts 4 s later.
func bentPipe() *twin.Snapshot {
	s := &twin.Snapshot{
		Nodes:   []twin.Node{{Name: "West", Kind: twin.Gateway}, {Name: "East", Kind: twin.Gateway}, {Name: "S", Kind: twin.Satellite}, {Name: "T", Kind: twin.Satellite}},
		Classes: []twin.Class{{Name: "all"}},
		Flows:   []twin.Flow{{From: 0, To: 1, Rate: 8e6, PacketBytes: 1000}, {From: 1, To: 0, Rate: 16e6, PacketBytes: 1000}},
	}
	connect(s, 0, 2, 1, twin.Window{End: after(10)})
	connect(s, 0, 3, 1, twin.Window{Start: after(14)})
	connect(s, 1, 2, 1)
	connect(s, 2, 3, 1)
	return s.At(noon)
}

func TestWhatCannotBeDrainedIsReported(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*twin.Snapshot) *twin.Snapshot
		now    int
		want   string
	}{
		"one antenna": {func(s *twin.Snapshot) *twin.Snapshot { return s }, 0,
			`link "West-S" ends at 2026-03-02T12:00:10Z with 8 Mbit/s on it, since there is no other way; expect to lose 5 MB in 5s`},
		"an unmanaged satellite": {func(s *twin.Snapshot) *twin.Snapshot {
			s.Nodes[2].Split, s.Links[2].Windows, s.Links[3].Windows, s.Links[2].Down, s.Links[3].Down = twin.SplitNone, nil, nil, false, false
			return s
		}, 0, `link "S-West" ends at 2026-03-02T12:00:10Z with 16 Mbit/s on it, since "S" is unmanaged; expect to lose 2 MB in 1s`},
		"between passes": {func(s *twin.Snapshot) *twin.Snapshot { return s.At(after(12)) }, 12,
			`gateway "West" sees no satellite; its next pass is at 2026-03-02T12:00:14Z`},
		"a pass that does not come": {func(s *twin.Snapshot) *twin.Snapshot { return s.At(after(30)).WithLinkDown(2, 3) }, 30,
			`the timetable has link "West-T" and 1 more, which is down`},
		"a pass that outlasts its window": {func(s *twin.Snapshot) *twin.Snapshot {
			s = s.At(after(30))
			s.Links[0].Down, s.Links[1].Down = false, false
			return s
		}, 30, `the timetable lacks link "West-S" and 1 more, which is up`},
		"a clock that is out": {func(s *twin.Snapshot) *twin.Snapshot { return s }, -9, "the devices' clocks are 9s from the controller's"},
	} {
		s, o := c.change(bentPipe()), options
		o.Now = after(c.now)
		plan, err := lookahead.Plan(t.Context(), nil, s, o)
		if err != nil || !slices.ContainsFunc(plan.Warnings, func(w string) bool { return strings.HasPrefix(w, c.want) }) {
			t.Errorf("%s: %v, %q", name, err, plan.Warnings)
		}
		planned := plan.Apply(s).Loads()
		if planned.Unrouted != s.Loads().Unrouted || strings.Contains(name, "outlasts") && planned.Link(0)+planned.Link(1) > 0 {
			t.Errorf("%s: the plan leaves %v unrouted, and %v on the link", name, planned.Unrouted, planned.Link(0))
		}
	}
}

func TestALinkEndsWithItsOwnReverse(t *testing.T) {
	s := &twin.Snapshot{Nodes: []twin.Node{{Name: "a"}, {Name: "b"}}, Classes: []twin.Class{{Name: "all"}}}
	connect(s, 0, 1, 1)
	connect(s, 0, 1, 1)
	s.Links[2].Windows = []twin.Window{{Start: after(-60), End: after(10)}}
	s.Flows = []twin.Flow{{From: 1, To: 0, Rate: 1e6, PacketBytes: 1000}}
	plan, err := lookahead.Plan(t.Context(), nil, s, options)
	if err != nil {
		t.Fatal(err)
	}
	if want := []twin.Drain{{Link: 3, End: after(10), Before: 5e5}}; !slices.Equal(plan.Drains, want) {
		t.Errorf("the drains are %+v, want %+v", plan.Drains, want)
	}
}

// Links that end are a short cut past each node of the shortest way, which would take five waypoints. A long way round takes two.
func TestALongWayRoundIsTakenWhereWaypointsAreShort(t *testing.T) {
	s := &twin.Snapshot{
		Nodes:   []twin.Node{{Name: "West", Kind: twin.Gateway, MaxWaypoints: 2}, {Name: "East", Kind: twin.Gateway}},
		Classes: []twin.Class{{Name: "all"}},
		Flows:   []twin.Flow{{From: 0, To: 1, Rate: 8e6, PacketBytes: 1000}},
	}
	for i := range 12 {
		s.Nodes = append(s.Nodes, twin.Node{Name: fmt.Sprint("S", i), Kind: twin.Satellite})
	}
	short, long, ending := []twin.NodeID{0, 2, 3, 4, 5, 6, 7, 1}, []twin.NodeID{0, 8, 9, 10, 11, 12, 13, 1}, twin.Window{End: after(10)}
	for i := range len(short) - 1 {
		connect(s, short[i], short[i+1], 10)
		connect(s, long[i], long[i+1], 100)
		if i > 0 {
			connect(s, short[i-1], short[i+1], 5, ending)
		}
	}
	connect(s, long[2], long[4], 5, ending)
	s = s.At(noon)
	plan, err := lookahead.Plan(t.Context(), nil, s, lookahead.Options{Now: noon, Interval: 15 * time.Second})
	if err != nil || len(plan.Drains) == 0 || slices.ContainsFunc(plan.Drains, func(d twin.Drain) bool { return d.After > 0 }) {
		t.Fatalf("%v: %+v", err, plan)
	}
	if err := plan.Apply(s).Validate(); err != nil {
		t.Error(err)
	}
}
