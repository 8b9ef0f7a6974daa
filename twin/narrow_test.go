package twin_test

import (
	"reflect"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

func TestANarrowedNetworkCarriesTheSameAndItsPlanWidens(t *testing.T) {
	s := decode(t, `version: 1
nodes: [{name: A}, {name: B}, {name: C}]
links:
  - {name: spare, from: A, to: B, capacity_bps: 10, up: false}
  - {name: spare back, from: B, to: A, capacity_bps: 10, up: false}
  - {name: named, from: A, to: B, capacity_bps: 10, up: false}
  - {name: named back, from: B, to: A, capacity_bps: 10, up: false}
  - {name: A-C, from: A, to: C, capacity_bps: 10}
  - {name: C-B, from: C, to: B, capacity_bps: 10}
flows: [{from: A, to: B, rate_bps: 3}, {from: A, to: C, rate_bps: 2, paths: [{links: [A-C]}]}]
routes: [{node: A, to: C, next_hops: [{link: A-C}]}]
detours: [{node: A, to: B, paths: [{link: named}, {link: A-C}, {}]}]
`)
	narrow := s.Narrow(func(l *twin.Link) bool { return l.Down })
	if err := narrow.Validate(); err != nil || len(narrow.Links) != 4 || narrow.Links[1].Name != "named back" {
		t.Fatalf("%v, with links %v", err, narrow.Links)
	}
	if loads := narrow.Loads(); loads.Link(2) != 5 || loads.Link(3) != 3 {
		t.Errorf("A-C carries %v and C-B %v", loads.Link(2), loads.Link(3))
	}
	plan, want := twin.Diff(narrow.Snapshot, narrow.WithoutSteering()), twin.Diff(s, s.WithoutSteering())
	plan.Detours[0].Why.Relieves, want.Detours[0].Why.Relieves = &twin.Relief{Link: 3}, &twin.Relief{Link: 5}
	plan.Drains, want.Drains = []twin.Drain{{Link: 2}}, []twin.Drain{{Link: 4}}
	if got := narrow.Widen(plan); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
