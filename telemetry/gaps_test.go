package telemetry

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

const (
	ingress twin.NodeID = iota
	transit
	egress
)

var (
	egress4, egress6 = netip.MustParsePrefix("10.0.0.3/32"), netip.MustParsePrefix("fd00::3/128")
	customer         = netip.MustParsePrefix("192.0.2.0/24")
)

// triangle returns three routers that have all routes. Only A's detour to C leads through B.
func triangle(t *testing.T) (*fleet.Fleet, []fleet.Report) {
	network, err := twin.Decode("triangle.yaml", []byte(`version: 1
nodes: [{name: A}, {name: B}, {name: C, prefixes: [10.0.0.3/32, "fd00::3/128"]}]
links:
  - {name: A-B, from: A, to: B, capacity_bps: 1e9}
  - {name: A-C, from: A, to: C, capacity_bps: 1e9}
  - {name: B-C, from: B, to: C, capacity_bps: 1e9}
flows: [{from: A, to: C, rate_bps: 1e8}, {from: B, to: C, rate_bps: 1e8}]
`))
	if err != nil {
		t.Fatal(err)
	}
	devices, reports := make([]Device, 3), make([]fleet.Report, 3)
	for i, node := range network.Nodes {
		devices[i] = Device{Node: node.Name, RouteTag: 1, RoutePreference: 1, Edges: []string{"edge"}, Offer: dialect.Offer{Detours: true}}
		reports[i] = fleet.Report{Table: make(dialect.Table), Sample: &dialect.TableSample{
			Routes:   map[netip.Prefix]dialect.SampledRoute{customer: {Rarity: 2, SteadyNextHop: egress4.Addr()}},
			NextHops: map[netip.Addr]bool{egress4.Addr(): true},
		}}
		reports[i].Up = make(map[string]bool)
	}
	for i, link := range network.Links {
		hops := []netip.Addr{netip.AddrFrom4([4]byte{10, 1, byte(i), 1}), netip.AddrFrom16([16]byte{0xfd, 1, byte(i), 1})}
		devices[link.From].Ports = append(devices[link.From].Ports, Port{Link: link.Name, Interface: link.Name, NextHops: hops})
		reports[link.From].Up[link.Name] = true
		for family, prefix := range network.Nodes[link.To].Prefixes {
			reports[link.From].Table.(dialect.Table)[prefix] = &dialect.Entry{NextHops: []dialect.NextHop{{Address: hops[family], Weight: 1}}}
		}
	}
	f, err := fleet.Bind(network, devices)
	if err != nil {
		t.Fatal(err)
	}
	paths := []twin.DetourPath{{Link: twin.NoLink, Weight: 1}, {Link: 0, Weight: 1}}
	rules, err := f.DetourRules(f.Members[ingress], []twin.Detour{{Node: ingress, To: egress, Class: twin.AllClasses, Paths: paths}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	reports[ingress].Detours = dialect.Detours{Rules: rules, Ports: []string{"edge"}}
	return f, reports
}

func TestADetourLeavesARouterThatLacksAnyOfItsPrefixes(t *testing.T) {
	otherEgress := netip.MustParseAddr("10.9.9.9")
	for name, c := range map[string]struct {
		spoil func(a, b *fleet.Report)
		lost  bool
	}{
		"nothing":           {func(_, _ *fleet.Report) {}, false},
		"the first prefix":  {func(_, b *fleet.Report) { delete(b.Table.(dialect.Table), egress4) }, true},
		"the IPv6 prefix":   {func(_, b *fleet.Report) { delete(b.Table.(dialect.Table), egress6) }, true},
		"a prefix of BGP's": {func(_, b *fleet.Report) { delete(b.Sample.Routes, customer) }, true},
		"a small egress beside a large table": {func(a, b *fleet.Report) {
			a.Sample.Routes, a.Sample.LeastRarity = nil, 10
			b.Sample = &dialect.TableSample{LeastRarity: 10}
		}, true},
		"a prefix that is too common for its sample": {func(_, b *fleet.Report) { b.Sample.Routes, b.Sample.LeastRarity = nil, 3 }, false},
		"a prefix that was only just announced": {func(a, b *fleet.Report) {
			a.Sample.Routes[customer] = dialect.SampledRoute{Rarity: 2}
			delete(b.Sample.Routes, customer)
		}, false},
		"the egress of a prefix that it sends elsewhere": {func(_, b *fleet.Report) {
			b.Sample.Routes[customer] = dialect.SampledRoute{Rarity: 2, SteadyNextHop: otherEgress}
			b.Sample.NextHops = map[netip.Addr]bool{otherEgress: true}
		}, false},
		"a sample": {func(_, b *fleet.Report) { b.Sample = nil }, false},
	} {
		t.Run(name, func(t *testing.T) {
			f, reports := triangle(t)
			c.spoil(&reports[ingress], &reports[transit])
			now := newForwarding(f, reports, new(memory), nil)
			if now.err != nil || len(now.snapshot.Detours) != 1 || now.unsafe != c.lost {
				t.Fatalf("%+v", now)
			}
			if repair := twin.Repair(now.snapshot); c.lost && (len(repair.Detours[0].After) != 1 || !repair.Detours[0].After[0].IsBaseline()) {
				t.Errorf("%+v", repair)
			}
		})
	}
}

func TestNoPlanLeadsThroughARouterThatLacksARouteOfBGPs(t *testing.T) {
	f, reports := triangle(t)
	detours := f.DetoursOf(f.Members[ingress], reports[ingress].Detours)
	reports[ingress].Detours = dialect.Detours{}
	delete(reports[transit].Sample.Routes, customer)
	now := newForwarding(f, reports, new(memory), nil)
	o := now.observation()
	o.Snapshot.Flows = f.Network.Flows
	o.closeGaps(now.gaps)
	if err := twin.Check(o.Snapshot.WithDetours(detours)); err == nil || !strings.Contains(err.Error(), `black-holed at "B"`) {
		t.Errorf("the detour is allowed: %v", err)
	}
	if flows := o.Snapshot.Flows; len(flows[0].Paths) != 0 || len(flows[1].Paths) != 1 || len(o.Snapshot.Stranded()) > 0 {
		t.Errorf("only B's own flow should be pinned: %+v", flows)
	}
	if !slices.Contains(o.Warnings, `BGP's route to 192.0.2.0/24 is missing on device "B", so traffic to "C" is not steered that way`) {
		t.Errorf("%q", o.Warnings)
	}
}
