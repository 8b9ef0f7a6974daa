package twin_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/twin"
)

// pathsOf returns each flow's paths.
func pathsOf(s *twin.Snapshot, limit int) [][]twin.Path {
	var set twin.PathSet
	s.Forwarding().Paths(&set, s.Loads(), limit)
	paths := make([][]twin.Path, len(s.Flows))
	for i := range set.Len() {
		flow, path := set.At(i)
		paths[flow] = append(paths[flow], path)
	}
	return paths
}

func TestPathsAreTheWidestAndStandInForTheRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawNetwork(t)
		limit := rapid.SampledFrom([]int{1, 2, 3, 100000}).Draw(t, "limit")
		for i, got := range pathsOf(s, limit) {
			all, reach := newReference(s, s.Flows[i].To).paths(s.Flows[i].From)
			slices.SortStableFunc(all, func(a, b twin.Path) int { return cmp.Compare(b.Share, a.Share) })
			if len(got) != min(limit, len(all)) {
				t.Fatalf("flow %d has %d paths of %d with a limit of %d", i, len(got), len(all), limit)
			}
			listed := 0.0
			for _, path := range all[:len(got)] {
				listed += path.Share
			}
			for rank, path := range got {
				same := func(p twin.Path) bool { return slices.Equal(p.Links, path.Links) }
				j := slices.IndexFunc(all, same)
				if j < 0 || slices.IndexFunc(got, same) != rank || !near(all[j].Share, all[rank].Share) || !near(path.Share, all[j].Share/listed*reach) {
					t.Fatalf("flow %d has paths %v, want the widest of %v", i, got, all)
				}
			}
		}
	})
}

func TestPathsAreBoundedOnAGrid(t *testing.T) {
	// There are 35 billion shortest paths from corner to corner.
	const side, limit = 20, 8
	s := grid(side)
	addFlow(s, 0, side*side-1, 100)
	paths, sum := pathsOf(s, limit)[0], 0.0
	for _, path := range paths {
		if sum += path.Share; len(path.Links) != 2*(side-1) {
			t.Errorf("a path has %d links, want %d", len(path.Links), 2*(side-1))
		}
	}
	if len(paths) != limit || !near(sum, 1) {
		t.Errorf("%d paths carry %v of the flow, want %d to carry all", len(paths), sum, limit)
	}
}

// shuffled returns a network with no routes, with its nodes and links in another order.
func shuffled(s *twin.Snapshot, random *rand.Rand) *twin.Snapshot {
	other, moved := *s, random.Perm(len(s.Nodes))
	other.Nodes, other.Links, other.Flows = slices.Clone(s.Nodes), slices.Clone(s.Links), slices.Clone(s.Flows)
	for i, node := range s.Nodes {
		other.Nodes[moved[i]] = node
	}
	for i, link := range s.Links {
		other.Links[i].From, other.Links[i].To = twin.NodeID(moved[link.From]), twin.NodeID(moved[link.To])
	}
	for i, flow := range s.Flows {
		other.Flows[i].From, other.Flows[i].To = twin.NodeID(moved[flow.From]), twin.NodeID(moved[flow.To])
	}
	random.Shuffle(len(other.Links), func(i, j int) { other.Links[i], other.Links[j] = other.Links[j], other.Links[i] })
	return &other
}

func TestRelabellingSelectsTheSamePaths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		s := grid(5)
		for from := range s.Nodes {
			for to := range s.Nodes {
				if from != to {
					addFlow(s, from, to, 20*random.Float64())
				}
			}
		}
		other := shuffled(s, random)
		want, got := pathsOf(s, 3), pathsOf(other, 3)
		for flow := range want {
			if !slices.EqualFunc(want[flow], got[flow], func(a, b twin.Path) bool {
				return near(a.Share, b.Share) && slices.EqualFunc(a.Links, b.Links, func(k, l twin.LinkID) bool { return s.Links[k].Name == other.Links[l].Name })
			}) {
				t.Fatalf("flow %d takes other paths once the network is relabelled", flow)
			}
		}
	}
}
