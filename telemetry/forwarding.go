package telemetry

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// forwarding is how the network forwards at one moment, as far as the devices in its fleet show.
type forwarding struct {
	fleet *fleet.Fleet
	state *fleet.State
	// snapshot has no traffic.
	snapshot *twin.Snapshot
	// unread lists the nodes whose devices it does without, and held the routes of ours that they last showed.
	unread []twin.NodeID
	held   []twin.Route
	// heldDetours are the detours that they last showed.
	heldDetours []twin.Detour
	// outdated lists the nodes whose detours are not what they would be given now.
	outdated []twin.NodeID
	// gaps are the routes of BGP's that some devices lack.
	gaps []fleet.Gap
	// unsafe says that our routes or detours need repair.
	unsafe      bool
	hiddenSince time.Time
	warnings    []string
	// err, if it is set, is all that there is.
	err error
}

// newForwarding takes what still holds from the state before, unless that is nil.
func newForwarding(f *fleet.Fleet, reports []fleet.Report, hidden *memory, before *fleet.State) *forwarding {
	state, err := f.State(reports)
	if err != nil {
		return &forwarding{err: err}
	}
	s := &forwarding{fleet: f, state: state}
	var recalled int
	s.hiddenSince, recalled = hidden.recall(f, reports, state.Links)
	if recalled > 0 {
		s.warnf("twinroute's routes hide parts of the baseline; the oldest was last seen at %s", s.hiddenSince.UTC().Format(time.RFC3339))
	}
	if before != nil {
		state.Inherit(before)
	}
	s.snapshot = &twin.Snapshot{Nodes: f.Network.Nodes, Classes: f.Network.Classes, Links: s.state.Links}
	s.gaps = s.state.Gaps()
	s.state.Prepare()
	s.addDetours(reports)
	s.addRoutes()
	s.warnOfGaps()
	s.warnOfAssumptions(reports)
	s.warnOfStrays()
	s.unsafe = len(s.snapshot.Routes)+len(s.snapshot.Detours) > 0 && twin.Repair(s.snapshot) != nil
	return s
}

// addUnread allows for unread devices that still hold what they last showed, as the snapshot does for their having lost it.
// If only the first case needs repair, the snapshot shows that one.
func (s *forwarding) addUnread(unread []twin.NodeID, held []twin.Route) {
	s.unread = slices.Compact(slices.Sorted(slices.Values(unread)))
	s.held = held
	if s.unsafe || len(held) == 0 {
		return
	}
	holding := fleet.Assuming(s.snapshot, held)
	if twin.Repair(holding) != nil {
		s.snapshot, s.unsafe = holding, true
	} else if err := twin.Check(holding); err != nil {
		s.warnf("if an unreachable device still holds twinroute's routes, then %v; only removing them there ends that", err)
	}
}

func (s *forwarding) warnf(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

// addRoutes lets a node's first prefix stand for all of them, or else one for which our routes or detours need repair.
func (s *forwarding) addRoutes() {
	snapshot, inferred := s.snapshot, false
	for to := range twin.NodeID(len(snapshot.Nodes)) {
		prefixes := s.fleet.Prefixes(to)
		if len(prefixes) == 0 {
			stated := slices.DeleteFunc(slices.Clone(s.fleet.Network.Baseline), func(r twin.Route) bool { return r.To != to })
			snapshot.Baseline = append(snapshot.Baseline, stated...)
			continue
		}
		shown := s.state.Towards(to, prefixes[0])
		for _, prefix := range prefixes[1:] {
			view := s.state.Towards(to, prefix)
			routesDiffer := len(twin.DiffRoutes(shown.Routes, view.Routes)) > 0
			if routesDiffer {
				s.warnf("the routes to %s and %s, both of %q, differ; only one prefix's are modelled", prefixes[0], prefix, snapshot.Nodes[to].Name)
			}
			// DiffRoutes would overlook a node that has no route.
			if (routesDiffer || !reflect.DeepEqual(shown.Baseline, view.Baseline)) && s.needsRepair(view, to) {
				shown = view
			}
		}
		if harmed := s.harmedByGap(shown, to); harmed != nil {
			shown = harmed
		}
		snapshot.Routes, snapshot.Baseline = append(snapshot.Routes, shown.Routes...), append(snapshot.Baseline, shown.Baseline...)
		inferred = inferred || s.state.Baseline(to, prefixes[0]).Inferred > 0
	}
	if inferred {
		s.warnf("twinroute's routes hide parts of the baseline that have not been seen since the start, or since it last moved; the metrics stand in for them")
	}
}

func (s *forwarding) warnOfAssumptions(reports []fleet.Report) {
	read := make([]bool, len(s.snapshot.Nodes))
	for i, m := range s.fleet.Members {
		read[m.ID] = reports[i].Table != nil
	}
	var assumed, silent []string
	for id, node := range s.snapshot.Nodes {
		if !read[id] {
			assumed = append(assumed, node.Name)
		}
	}
	for i := range s.snapshot.Links {
		if link := &s.snapshot.Links[i]; link.Silent {
			silent = append(silent, link.Name)
		}
	}
	if len(assumed) > 0 {
		s.warnf("no forwarding table is read from %s; the network file's baseline is assumed there", suggest.Some("node", assumed))
	}
	if len(silent) > 0 {
		s.warnf("no routing adjacency on %s, which counts as down though its carrier is up", suggest.Some("link", silent))
	}
}

// warnOfStrays is for routes that outlive their prefix. No plan or repair looks at them.
func (s *forwarding) warnOfStrays() {
	var strays []string
	for _, prefix := range s.state.OurPrefixes() {
		if to, ok := s.fleet.Owner(prefix); !ok || !slices.Contains(s.fleet.Prefixes(to), prefix) {
			strays = append(strays, prefix.String())
		}
	}
	if len(strays) > 0 {
		s.warnf("twinroute still has routes to %s, which is no longer steered or watched for loops; withdraw takes them back", suggest.Some("prefix", strays))
	}
}
