package twin_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/twin"
)

func drawDetoured(t *rapid.T) *twin.Snapshot {
	s := drawNetwork(t)
	node := rapid.Int32Range(0, int32(len(s.Nodes)-1))
	for i := range s.Nodes {
		s.Nodes[i].MaxWaypoints = 2
	}
	for _, flow := range s.Flows {
		d := twin.Detour{Node: flow.From, To: flow.To, Class: twin.ClassID(rapid.IntRange(-1, 1).Draw(t, "class"))}
		links := []twin.LinkID{twin.NoLink}
		for id, link := range s.Links {
			if link.From == d.Node && link.To != d.Node {
				links = append(links, twin.LinkID(id))
			}
		}
		for range rapid.IntRange(0, 3).Draw(t, "paths") {
			path := twin.DetourPath{Link: rapid.SampledFrom(links).Draw(t, "link"), Weight: rapid.Int32Range(1, 8).Draw(t, "weight")}
			for range rapid.IntRange(0, 2).Draw(t, "waypoints") {
				path.Via = append(path.Via, twin.NodeID(node.Draw(t, "waypoint")))
			}
			if !slices.ContainsFunc(d.Paths, path.SameWay) {
				d.Paths = append(d.Paths, path)
			}
		}
		taken := slices.ContainsFunc(s.Detours, func(other twin.Detour) bool { return other.Key() == d.Key() })
		if len(d.Paths) > 0 && !taken {
			s.Detours = append(s.Detours, d)
		}
	}
	if err := s.Validate(); err != nil {
		t.Fatal(err)
	}
	return s
}

// walkPath visits every way that one of a detour's paths goes.
func walkPath(s *twin.Snapshot, flow twin.Flow, path twin.DetourPath, visit func(twin.Path, bool)) {
	at, sofar := flow.From, twin.Path{Share: 1}
	if path.Link != twin.NoLink {
		at, sofar.Links = s.Links[path.Link].To, []twin.LinkID{path.Link}
	}
	if len(path.Via) > 0 {
		s = s.WithRoutes(nil)
	}
	var onward func(at twin.NodeID, stops []twin.NodeID, sofar twin.Path)
	onward = func(at twin.NodeID, stops []twin.NodeID, sofar twin.Path) {
		newReference(s, stops[0]).walk(at, sofar, func(longer twin.Path, arrives bool) {
			if arrives && len(stops) > 1 {
				onward(stops[0], stops[1:], longer)
			} else {
				visit(longer, arrives)
			}
		})
	}
	onward(at, append(slices.Clone(path.Via), flow.To), sofar)
}

// livePaths reads the network file's rules for detours in the plainest way.
func livePaths(s *twin.Snapshot, flow twin.Flow) (live []twin.DetourPath) {
	var paths []twin.DetourPath
	for _, d := range s.Detours {
		if d.Node == flow.From && d.To == flow.To && (d.Class == flow.Class || d.Class == twin.AllClasses && paths == nil) {
			paths = d.Paths
		}
	}
	for _, path := range paths {
		alive := len(path.Via) == 0
		walkPath(s, flow, path, func(_ twin.Path, arrives bool) { alive = alive || arrives })
		if alive && (path.Link == twin.NoLink || !s.Links[path.Link].Down) {
			live = append(live, path)
		}
	}
	if live == nil {
		return []twin.DetourPath{{Link: twin.NoLink, Weight: 1}}
	}
	return live
}

func TestDetoursLoadTheLinksThatAWalkOfEveryPathDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawDetoured(t)
		want, lost := make([]twin.BitsPerSecond, len(s.Links)), twin.BitsPerSecond(0)
		for _, flow := range s.Flows {
			live := livePaths(s, flow)
			for _, path := range live {
				walkPath(s, flow, path, func(walked twin.Path, arrives bool) {
					rate := flow.Rate * twin.BitsPerSecond(walked.Share*float64(path.Weight)/float64(twin.PathsWeight(live)))
					for _, link := range walked.Links {
						want[link] += rate
					}
					if !arrives {
						lost += rate
					}
				})
			}
		}
		loads := s.Loads()
		for link := range twin.LinkID(len(s.Links)) {
			if !near(loads.Link(link), want[link]) {
				t.Fatalf("link %d carries %v, want %v", link, loads.Link(link), want[link])
			}
		}
		if !near(loads.Unrouted, lost) {
			t.Fatalf("%v is unrouted, want %v", loads.Unrouted, lost)
		}
	})
}

func TestTheListedPathsOfDetoursCarryTheirLoads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawDetoured(t)
		loads := s.Loads()
		if loads.Unrouted > 0 {
			return
		}
		var paths twin.PathSet
		s.Forwarding().Paths(&paths, loads, 1000)
		carried := make([]twin.BitsPerSecond, len(s.Links))
		for i := range paths.Len() {
			flow, path := paths.At(i)
			at := s.Flows[flow].From
			for _, link := range path.Links {
				if s.Links[link].From != at {
					t.Fatalf("path %v is not a chain", path.Links)
				}
				at = s.Links[link].To
				carried[link] += s.Flows[flow].Rate * twin.BitsPerSecond(path.Share)
			}
		}
		for link := range twin.LinkID(len(s.Links)) {
			if !near(carried[link], loads.Link(link)) {
				t.Fatalf("the paths put %v on link %d, which carries %v", carried[link], link, loads.Link(link))
			}
		}
	})
}

func TestDetoursSurviveTheNetworkFileAndADiff(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawDetoured(t)
		s.Routes, s.Baseline = nil, nil
		if twin.Check(s) != nil {
			return
		}
		text, err := twin.Encode("net.json", s)
		if err != nil {
			t.Fatal(err)
		}
		read, err := twin.Decode("net.json", text)
		if err != nil || !reflect.DeepEqual(read.Detours, s.Detours) {
			t.Fatalf("%v after reading back\n%s", err, text)
		}
		plan := twin.Plan{Detours: twin.DiffDetours(nil, s.Detours)}
		if left := twin.DiffDetours(plan.Apply(s.WithDetours(nil)).Detours, s.Detours); len(left) > 0 {
			t.Fatalf("a plan of all detours leaves %v to do", left)
		}
	})
}

func TestBadDetoursAreRefusedByPlace(t *testing.T) {
	const network = `
version: 1
nodes: [{name: A}, {name: B, detours: false}, {name: C}]
links:
  - {name: ab, from: A, to: B, capacity_bps: 1e9}
  - {name: bc, from: B, to: C, capacity_bps: 1e9}
detours:
`
	for entry, want := range map[string]string{
		`{node: A, to: C, paths: [{via: [B]}]}`:             `detours[0].paths[0].via`,
		`{node: A, to: C, paths: [{link: bc}]}`:             `detours[0].paths[0].link`,
		`{node: B, to: C, paths: [{link: bc}]}`:             `holds only routes`,
		`{node: A, to: C, paths: []}`:                       `at least one path`,
		`{node: A, to: C, paths: [{link: ab}, {link: ab}]}`: `listed twice`,
	} {
		_, err := twin.Decode("net.yaml", []byte(network+"  - "+entry))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}

func TestLoadsWithLossMatchAWalkOfEveryPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawDetoured(t)
		through := rapid.SliceOfN(rapid.Float64Range(0, 1), 2*len(s.Links), 2*len(s.Links)).Draw(t, "through")
		want := make([]twin.BitsPerSecond, len(s.Links))
		for _, flow := range s.Flows {
			live := livePaths(s, flow)
			for _, path := range live {
				walkPath(s, flow, path, func(walked twin.Path, _ bool) {
					rate := flow.Rate * twin.BitsPerSecond(walked.Share*float64(path.Weight)/float64(twin.PathsWeight(live)))
					for _, link := range walked.Links {
						want[link] += rate
						rate *= twin.BitsPerSecond(through[2*int(link)+int(flow.Class)])
					}
				})
			}
		}
		var loads twin.Loads
		s.Forwarding().LoadWithLoss(&loads, through)
		for link := range twin.LinkID(len(s.Links)) {
			if !near(loads.Link(link), want[link]) {
				t.Fatalf("link %d carries %v, want %v", link, loads.Link(link), want[link])
			}
		}
	})
}
