package fleet_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/twin"
)

func TestInheritedBaselinesFromCompactTablesAreThoseReadAfresh(t *testing.T) {
	rig := labtest.StartInMemory(labtest.Square(), simulated.Options{})
	defer rig.Close()
	f, err := fleet.Bind(rig.Topology(), rig.Devices)
	if err != nil {
		t.Fatal(err)
	}
	dice := rand.New(rand.NewPCG(1, 1))
	plain, compact := make([]fleet.Report, len(f.Members)), make([]fleet.Report, len(f.Members))
	for i, m := range f.Members {
		plain[i] = fleet.Report{Table: make(dialect.Table), Forwarding: dialect.Forwarding{Up: make(map[string]bool)}}
		for _, port := range m.Ports {
			plain[i].Up[port.Interface] = true
		}
		compact[i] = plain[i]
		compact[i].Table = f.Covering().Compact(nil)
	}
	var before *fleet.State
	for step := range 500 {
		i := dice.IntN(len(f.Members))
		port, prefix := f.Members[i].Ports[dice.IntN(2)], f.Prefixes(twin.NodeID(dice.IntN(len(f.Members))))[0]
		route := dialect.Route{Prefix: prefix, NextHops: []dialect.NextHop{{Address: port.NextHops[0], Weight: 1}}}
		table := plain[i].Table.(dialect.Table)
		switch dice.IntN(12) {
		case 0:
			plain[i].Up[port.Interface] = dice.IntN(4) > 0
		case 1, 2:
			plain[i].Ours = []dialect.Route{route}
		case 3:
			plain[i].Foreign = []dialect.Route{route}[:dice.IntN(2)]
		case 4:
			delete(table, prefix)
		default:
			table[prefix] = &dialect.Entry{NextHops: route.NextHops, Static: dice.IntN(3) == 0}
		}
		compact = append([]fleet.Report(nil), compact...)
		compact[i] = plain[i]
		compact[i].Table = f.Covering().Compact(table)
		want, _ := f.State(plain)
		got, _ := f.State(compact)
		if before != nil {
			got.Inherit(before)
		}
		got.Prepare()
		for to := range twin.NodeID(len(f.Members)) {
			if a, b := got.Baseline(to, f.Prefixes(to)[0]), want.Baseline(to, f.Prefixes(to)[0]); !reflect.DeepEqual(a, b) {
				t.Fatalf("step %d: %+v, want %+v", step, a, b)
			}
		}
		before = got
	}
}
