package view

import (
	"cmp"
	"slices"

	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/twin"
)

// DetourFilter chooses among the installed detours, by names. An empty field lets all pass.
type DetourFilter struct {
	// Class also passes the detours that are for all classes.
	Class string
	// Node passes those that it holds, and Link those that steer traffic over it.
	Node, Link string
	Limit      int
}

// Detours are those that pass a filter. The ones that steer most traffic come first.
type Detours struct {
	// Count includes those that are past the limit.
	Count   int      `json:"count"`
	Detours []Detour `json:"detours"`
}

// Detour is an installed detour. Its traffic's paths before are those that it would take with no detour.
type Detour struct {
	journal.Detour
	Traffic *journal.Traffic `json:"traffic"`
}

// Detours describes some of the installed detours. It follows only their paths, since a constellation has thousands more.
func (f *Frame) Detours(filter DetourFilter) (*Detours, error) {
	s := f.snapshot()
	forwarding := s.Forwarding()
	passes, err := filter.test(s, forwarding)
	if err != nil {
		return nil, err
	}
	steered := make(map[*twin.Detour]twin.BitsPerSecond)
	for i := range s.Flows {
		if d := forwarding.DetourOf(&s.Flows[i]); d != nil {
			steered[d] += s.Flows[i].Rate * twin.BitsPerSecond(steeredShare(d))
		}
	}
	var chosen []*twin.Detour
	for i := range s.Detours {
		if passes(&s.Detours[i]) {
			chosen = append(chosen, &s.Detours[i])
		}
	}
	slices.SortStableFunc(chosen, func(a, b *twin.Detour) int { return cmp.Compare(steered[b], steered[a]) })
	return &Detours{Count: len(chosen), Detours: describeDetours(s, chosen[:min(filter.Limit, len(chosen))])}, nil
}

func (filter DetourFilter) test(s *twin.Snapshot, forwarding *twin.Forwarding) (func(*twin.Detour) bool, error) {
	class, err := classNamed(s, filter.Class)
	if filter.Class != "" && err != nil {
		return nil, err
	}
	node, err := nodeNamed(s, filter.Node)
	if filter.Node != "" && err != nil {
		return nil, err
	}
	link, err := linkNamed(s, filter.Link)
	if filter.Link != "" && err != nil {
		return nil, err
	}
	return func(d *twin.Detour) bool {
		return (filter.Class == "" || d.Class == class || d.Class == twin.AllClasses) &&
			(filter.Node == "" || d.Node == node) &&
			(filter.Link == "" || steersOver(forwarding, d, link))
	}, nil
}

func steeredShare(d *twin.Detour) float64 {
	steering := slices.DeleteFunc(slices.Clone(d.Paths), twin.DetourPath.IsBaseline)
	return float64(twin.PathsWeight(steering)) / float64(twin.PathsWeight(d.Paths))
}

func steersOver(forwarding *twin.Forwarding, d *twin.Detour, link twin.LinkID) bool {
	return slices.ContainsFunc(d.Paths, func(path twin.DetourPath) bool {
		way, alive := forwarding.WayOf(d, path)
		return alive && !path.IsBaseline() && shareOn(forwarding, []twin.Way{way}, link) > 0
	})
}

// describeDetours tells of them as of a plan that adds them. The plan also adds the other detours between
// the same nodes, since a detour for all classes catches only what those leave.
func describeDetours(s *twin.Snapshot, chosen []*twin.Detour) []Detour {
	described := make([]Detour, len(chosen))
	position := make(map[journal.Place]int)
	pairs := make(map[[2]twin.NodeID]bool)
	for i, d := range chosen {
		position[journal.PlaceOf(s, d.Key())] = i
		pairs[[2]twin.NodeID{d.Node, d.To}] = true
	}
	others := slices.DeleteFunc(slices.Clone(s.Detours), func(d twin.Detour) bool { return pairs[[2]twin.NodeID{d.Node, d.To}] })
	for _, change := range journal.Changes(s.WithDetours(others), &twin.Plan{Detours: twin.DiffDetours(others, s.Detours)}) {
		if i, wanted := position[journal.Place{Node: change.Node, Destination: change.To, Detour: true, Class: change.Class}]; wanted {
			paths := journal.SettingOf(change.Detour.After).Paths
			described[i] = Detour{journal.Detour{Node: change.Node, To: change.To, Class: change.Class, Paths: paths}, change.Traffic}
		}
	}
	return described
}
