package twin_test

import (
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/twinroute/twinroute/twin"
)

const everyKey = `version: 1
time: 2026-03-02T09:00:00.5Z
nodes:
  - {name: A, kind: gateway, prefixes: [10.0.1.0/24, "2001:db8::/32"], split: even, detours: false, mask_deg: 8.2}
  - {name: B, kind: satellite, class_detours: false, routes: false, hairpin: false, max_waypoints: 2, lat: 51.5, lon: -0.1, altitude_m: 550000, orbit: {epoch: "2026-03-01T00:00:00.123456789Z", inclination_deg: 53, ascending_node_deg: 120, perigee_deg: 90, mean_anomaly_deg: 270, eccentricity: 0.0001, revolutions_per_day: 15.06, drag_per_earth_radius: -0.00002}}
classes:
  - {name: voice, dscp: [46], max_delay_s: 0.05, max_loss: 0.001}
  - {name: bulk}
links:
  - {name: A-B, from: A, to: B, capacity_bps: 1000000000, members: 4, risks: [duct-7], delay_s: 0.002, processing_s: 0.00001, burst_bytes: 3000, metric: 10, scheduler: drr, round_bytes: 9000, fixed_weights: true, queues: [{name: ef, classes: [voice], size_packets: 32, strict: true}, {classes: [bulk], size_bytes: 64000, weight: 70, codel_target_s: 0.005, occupancy_bytes: 0, loss: 0.25}]}
  - {name: B-A, from: B, to: A, capacity_bps: 1000000000, up: false, silent: true, windows: [{start: "2026-03-02T09:00:00Z", end: "2026-03-02T09:01:00Z", delays_s: [1, 2]}]}
scenarios:
  - {weight: 1}
  - {weight: 0.5, lead_s: 1800}
flows:
  - {from: A, to: B, class: voice, rate_bps: 1000, exits: [A], rate_deviation_bps: 10, factors: [0.9, 1.1], estimated: true, packet_bytes: 200, arrivals: onoff, on_s: 1, off_s: 2, sizes: fixed}
  - {from: A, to: B, class: bulk, rate_bps: 2000, arrivals: autocorrelated, correlation: 0.5, sizes: listed, size_list: [{bytes: 100, share: 0.25}, {bytes: 500, share: 0.75}]}
  - {from: A, to: B, class: bulk, rate_bps: 3000, arrivals: modulated, variation: 0.3, period_s: 4, sizes: imix, paths: [{share: 1, links: [A-B]}]}
baseline:
  - {node: B, to: A}
routes:
  - {node: A, to: B, next_hops: [{link: A-B, weight: 1}]}
detours:
  - {node: B, to: A, paths: [{weight: 3}, {link: B-A, via: [A], weight: 1}]}
`

func everyField() *twin.Snapshot {
	return &twin.Snapshot{
		Time: time.Date(2026, 3, 2, 9, 0, 0, 5e8, time.UTC),
		Nodes: []twin.Node{
			{Name: "A", Kind: twin.Gateway, MaskDegrees: 8.2, Split: twin.SplitEven, NoDetours: true, Prefixes: []netip.Prefix{netip.MustParsePrefix("10.0.1.0/24"), netip.MustParsePrefix("2001:db8::/32")}},
			{Name: "B", Kind: twin.Satellite, NoClassDetours: true, NoRoutes: true, NoHairpin: true, MaxWaypoints: 2, Position: &twin.Position{Latitude: 51.5, Longitude: -0.1, AltitudeMeters: 550e3}, Orbit: &twin.Orbit{
				Epoch: time.Date(2026, 3, 1, 0, 0, 0, 123456789, time.UTC), InclinationDegrees: 53, AscendingNodeDegrees: 120, PerigeeDegrees: 90,
				MeanAnomalyDegrees: 270, Eccentricity: 0.0001, RevolutionsPerDay: 15.06, DragPerEarthRadius: -2e-5,
			}},
		},
		Classes: []twin.Class{{Name: "voice", DSCP: []uint8{46}, MaxDelay: 0.05, MaxLoss: 0.001}, {Name: "bulk"}},
		Links: []twin.Link{
			{Name: "A-B", To: 1, Capacity: 1e9, Members: 4, Risks: []string{"duct-7"}, Delay: 0.002, Processing: 1e-5, BurstBytes: 3000, Metric: 10, Scheduler: twin.DRR, RoundBytes: 9000, FixedWeights: true, Queues: []twin.Queue{
				{Name: "ef", Classes: []twin.ClassID{0}, SizePackets: 32, Weight: 1, Strict: true},
				{Classes: []twin.ClassID{1}, SizeBytes: 64000, Weight: 70, CoDelTarget: 0.005, Occupancy: new(twin.Bytes), Loss: new(0.25)},
			}},
			{Name: "B-A", From: 1, Capacity: 1e9, Metric: 1, Down: true, Silent: true, Queues: []twin.Queue{{SizePackets: 64, Weight: 1}}, Windows: []twin.Window{
				{Start: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), End: time.Date(2026, 3, 2, 9, 1, 0, 0, time.UTC), Delays: []twin.Seconds{1, 2}},
			}},
		},
		Scenarios: []twin.Scenario{{Weight: 1}, {Weight: 0.5, Lead: 1800}},
		Flows: []twin.Flow{
			{To: 1, Rate: 1000, Exits: []twin.NodeID{0}, Estimated: true, RateDeviation: 10, Factors: []float32{0.9, 1.1}, PacketBytes: 200, Arrivals: twin.OnOff, On: 1, Off: 2, Sizes: twin.Fixed},
			{To: 1, Class: 1, Rate: 2000, PacketBytes: 400, Arrivals: twin.Autocorrelated, Correlation: 0.5,
				Sizes: twin.Listed, SizeList: []twin.SizeShare{{Bytes: 100, Share: 0.25}, {Bytes: 500, Share: 0.75}}},
			{To: 1, Class: 1, Rate: 3000, PacketBytes: twin.IMIXPacketBytes, Arrivals: twin.Modulated, Variation: 0.3, Period: 4,
				Sizes: twin.IMIX, Paths: []twin.Path{{Share: 1, Links: []twin.LinkID{0}}}},
		},
		Baseline: []twin.Route{{Node: 1}},
		Routes:   []twin.Route{{To: 1, NextHops: []twin.NextHop{{Weight: 1}}}},
		Detours: []twin.Detour{{Node: 1, Class: twin.AllClasses, Paths: []twin.DetourPath{
			{Link: twin.NoLink, Weight: 3}, {Link: 1, Via: []twin.NodeID{0}, Weight: 1},
		}}},
	}
}

func TestEveryKeyReadsAndWrites(t *testing.T) {
	if got := decode(t, everyKey); !reflect.DeepEqual(got, everyField()) {
		t.Errorf("got  %+v\nwant %+v", got, everyField())
	}
	text, err := twin.Encode("net.yaml", everyField())
	if want := strings.Replace(strings.Replace(everyKey, "2026-03-02T09:00:00.5Z", `"2026-03-02T09:00:00.5Z"`, 1),
		`prefixes: [10.0.1.0/24, "2001:db8::/32"], split: even, detours: false`, `split: even, detours: false, prefixes: ["10.0.1.0/24", "2001:db8::/32"]`, 1); err != nil || string(text) != want {
		t.Errorf("got %v\n%s\nwant\n%s", err, text, want)
	}
	for _, name := range []string{"net.json", "net.yml", "net.json.gz", "net.YAML.gz", "net"} {
		path := filepath.Join(t.TempDir(), name)
		if err := twin.WriteFile(path, everyField()); err != nil {
			t.Fatal(err)
		}
		if got, err := twin.ReadFile(path); err != nil || !reflect.DeepEqual(got, everyField()) {
			t.Errorf("%s reads back as %+v, %v", name, got, err)
		}
	}
}

// exclusiveFields rule out others that the fixture has, and so have a test of their own.
var exclusiveFields = []string{"Flow.Connections", "Flow.TransferBytes", "Flow.CongestionControl", "Node.LAN"}

func TestTCPAndLANsReadAndWrite(t *testing.T) {
	s := everyField()
	s.Nodes = append(s.Nodes, twin.Node{Name: "C", Split: twin.SplitNone, LAN: true})
	s.Flows = []twin.Flow{{To: 1, PacketBytes: 1000, Connections: 4}, {To: 1, PacketBytes: 1000, TransferBytes: 5e4, CongestionControl: twin.Reno}}
	text, err := twin.Encode("net.yaml", s)
	if err != nil || !reflect.DeepEqual(decode(t, string(text)), s) {
		t.Errorf("%v after writing\n%s", err, text)
	}
}

// A field that is added to Snapshot fails here until the file, and so the test above, has it too.
func TestTheFixtureSetsEveryField(t *testing.T) {
	set := make(map[string]bool)
	var visit func(v reflect.Value)
	visit = func(v reflect.Value) {
		switch v = reflect.Indirect(v); {
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				visit(v.Index(i))
			}
		case v.Kind() == reflect.Struct && strings.HasSuffix(v.Type().PkgPath(), "/twin"):
			for field, value := range v.Fields() {
				name := v.Type().Name() + "." + field.Name
				set[name] = set[name] || !value.IsZero()
				visit(value)
			}
		}
	}
	visit(reflect.ValueOf(everyField()))
	for name, isSet := range set {
		// The only next hop is link 0, and all flows start at node 0, where the detour ends.
		if !isSet && name != "NextHop.Link" && name != "Flow.From" && name != "Detour.To" && !slices.Contains(exclusiveFields, name) {
			t.Errorf("the fixture leaves %s zero", name)
		}
	}
}

func TestAnyNetworkRoundTrips(t *testing.T) {
	awkward := rapid.OneOf(rapid.StringN(1, 8, -1), rapid.SampledFrom([]string{"no", "Null", "~", "1e3", "010", "<<", "a: b", "x #y", " x", "\u2028", "\r"}))
	rapid.Check(t, func(t *rapid.T) {
		s := drawNetwork(t)
		if twin.Check(s) != nil {
			s.Routes, s.Baseline = nil, nil
		}
		for i, name := range rapid.SliceOfNDistinct(awkward, len(s.Nodes), len(s.Nodes), rapid.ID).Draw(t, "names") {
			s.Nodes[i].Name = name
		}
		s.Links[0].Delay = twin.Seconds(rapid.Float64Range(0, 1e18).Draw(t, "delay"))
		for _, name := range []string{"net.json", "net.yaml"} {
			text, err := twin.Encode(name, s)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := twin.Decode(name, text); err != nil || !reflect.DeepEqual(got, s) {
				t.Fatalf("%s reads back as %+v, %v", text, got, err)
			}
		}
	})
}

func TestEverySchedulerRoundTrips(t *testing.T) {
	s := everyField()
	for scheduler := range twin.LeastServed + 1 {
		s.Links[1].Scheduler = scheduler
		text, err := twin.Encode("net.yaml", s)
		if err != nil {
			t.Fatal(err)
		}
		if got := decode(t, string(text)).Links[1].Scheduler; got != scheduler {
			t.Errorf("%v reads back as %v", scheduler, got)
		}
	}
}

func TestDefaults(t *testing.T) {
	want := newNetwork(2)
	addLink(want, 0, 1, 1)
	addFlow(want, 0, 1, 0.5)
	for name, text := range map[string]string{
		"JSON": `{"flows": [{"from": "n0", "to": "n1", "rate_bps": 0.5, "class": null}], "version": 1,
			"links": [{"name": "l0", "from": "n0", "to": "n1", "capacity_bps": 1e3}], "nodes": [{"name": "n0"}, {"name": "n\u0031"}]}`,
		"as people type it": "\ufeff---\r\n# a comment\r\nVersion: '1'\r\nNODES: [{Name: n0, kind: Switch}, {name: n1}]\r\nroutes:\r\n" +
			"links: [{name: l0, from: n0, to: n1, capacity_bps: 1_000, up: yes, queues: [{}]}]\r\nflows:\r\n- from: n0\r\n  to: n1\r\n  rate_bps: 0,5\r\n---\r\n",
		"merged": "version: 1\nnodes: [{name: &a n0}, {name: n1}]\nlinks: [{name: l0, <<: [&ends {from: *a, to: n1}, {to: n0, capacity_bps: 1}], capacity_bps: 1000}]\n" +
			"flows: [{<<: *ends, rate_bps: .5}]",
	} {
		if got := decode(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{"version: 1", "version: 3\nnovel: 1", `1: version: the file is of version 3, and this twinroute reads up to version 2; upgrade twinroute`},
		{"version: 1\n", "", `1: "version" is missing; add "version": 2`},
		{"flows:", "flow:", `15: unknown key "flow" (did you mean "flows"?)`},
		{"2026-03-02T09:00:00.5Z", "02/03/2026", `2: time: "02/03/2026" can be read in two ways, day first or month first; write it as 2024-02-01`},
		{"name: B,", "name: A,", `5: nodes[1].name: there is already a node named "A"`},
		{"satellite", "satelite", `5: nodes[1].kind: unknown value "satelite" (did you mean "satellite"?)`},
		{"lat: 51.5", "lat: 151.5", `5: nodes[1].lat: must be from -90 to 90, not 151.5`},
		{"mask_deg: 8.2", "mask_deg: -1", `4: nodes[0].mask_deg: must be from 0 to 90, not -1`},
		{"kind: gateway, ", "", `4: nodes[0].mask_deg: only a gateway has a mask; add "kind": "gateway" to the node`},
		{"kind: satellite, ", "", `5: nodes[1].orbit: only a satellite has an orbit; add "kind": "satellite" to the node`},
		{"inclination_deg: 53", "inclination_deg: 530", `5: nodes[1].orbit.inclination_deg: must be from 0 to 180, not 530`},
		{"revolutions_per_day: 15.06, ", "", `5: nodes[1].orbit: "revolutions_per_day" is missing`},
		{"2026-03-01T", "1926-03-01T", `5: nodes[1].orbit.epoch: the year must be from 1957 to 2200, not 1926`},
		{"lat: 51.5, ", "", `5: nodes[1]: give both "lat" and "lon", or neither`},
		{"10.0.1.0/24", "10.0.1.7/24", `4: nodes[0].prefixes[0]: 10.0.1.7/24 has bits set past its length (did you mean 10.0.1.0/24?)`},
		{"10.0.1.0/24", "10.0.1/24", `4: nodes[0].prefixes[0]: want a prefix such as 10.0.1.0/24, not "10.0.1/24"`},
		{"{name: bulk}", "{name: bulk, dscp: [46]}", `8: classes[1].dscp[0]: DSCP 46 already belongs to class "voice"`},
		{"{name: bulk}", "bulk", `8: classes[1]: want an object with keys such as "name", not "bulk"`},
		{"[46]", "46", `7: classes[0].dscp: want a list, not "46"`},
		{"[46]", "[64]", `7: classes[0].dscp[0]: want a whole number from 0 to 63, not 64`},
		{"from: B, to: A, capacity_bps", "from: B, to: A, capacity", `11: links[1]: unknown key "capacity" (did you mean "capacity_bps"?)`},
		{"1000000000, up", "-5, up", `11: links[1].capacity_bps: must be more than 0, not -5`},
		{"1000000000, up", "10G, up", `11: links[1].capacity_bps: want a finite number such as 2.5e9, with no unit or separators, not "10G"`},
		{"1000000000, up", "'1,000', up", `11: links[1].capacity_bps: want a finite number such as 2.5e9, with no unit or separators, not "1,000"`},
		{"0.002", ".nan", `10: links[0].delay_s: want a finite number such as 2.5e9, with no unit or separators, not ".nan"`},
		{"up: false", "up: false, UP: true", `11: links[1]: key "UP" is given twice`},
		{"scheduler: drr, ", "", `10: links[0].queues: 2 queues need a scheduler to choose among them; add "scheduler": "sp", "wfq" or "drr" to the link`},
		{"size_packets: 32", "size_packets: 32, size_bytes: 9", `10: links[0].queues[0].size_bytes: give "size_packets" or "size_bytes", not both`},
		{"classes: [bulk]", "classes: [voice]", `10: links[0].queues[1].classes[0]: class "voice" already has a queue on this link`},
		{"weight: 70", "weight: 0", `10: links[0].queues[1].weight: must be more than 0, not 0`},
		{"loss: 0.25}", "loss: 0.25}, {strict: true}", `10: links[0].queues[2].strict: strict queues must come before the weighted ones`},
		{"class: voice", "class: vocie", `16: flows[0].class: no class "vocie" (did you mean "voice"?)`},
		{"to: B, class: voice", "to: A, class: voice", `16: flows[0].to: the flow is from "A" to itself`},
		{"rate_bps: 1000, ", "", `16: flows[0]: "rate_bps" is missing`},
		{"rate_bps: 1000,", "rate_bps: -1,", `16: flows[0].rate_bps: must not be negative, but is -1`},
		{"rate_bps: 1000,", "rate_bps: 1e300,", `16: flows[0].rate_bps: must be from 0 to 1e+18, not 1e+300`},
		{"on_s: 1, ", "", `16: flows[0].on_s: "onoff" arrivals need a value above 0 here`},
		{"arrivals: onoff, ", "", `16: flows[0].on_s: this has a meaning only with "arrivals": "onoff"`},
		{"correlation: 0.5", "correlation: 1", `17: flows[1].correlation: must be less than 1, not 1`},
		{"share: 0.25", "share: 0.2", `17: flows[1].size_list: the shares must sum to 1, not 0.95`},
		{"sizes: listed", "packet_bytes: 300", `17: flows[1].packet_bytes: 300 is not the mean of "size_list", which is 400; leave it out`},
		{"sizes: fixed", "sizes: listed", `16: flows[0].sizes: "listed" sizes need a "size_list"`},
		{"links: [A-B]", "links: [B-A]", `18: flows[2].paths[0].links[0]: link "B-A" leaves "B", not "A"`},
		{"links: [A-B]", "links: [A-B, B-A]", `18: flows[2].paths[0].links: the path ends at "A", not at "B"`},
		{"{node: B, to: A}", "{node: B, to: A}\n  - {node: B, to: A}", `21: baseline[1]: there is already an entry for "B" to "A"`},
		{"link: A-B, weight: 1", "link: A-B, weight: 2", `22: routes[0].next_hops[0].weight: must be 1, not 2, since "A" has "split": "even"`},
		{"link: A-B, weight: 1", "link: A-B}, {link: A-B", `22: routes[0].next_hops[1].link: link "A-B" is listed twice`},
		{"node: A, to: B, next_hops: [{link: A-B, weight: 1", "node: B, to: A, next_hops: [{link: B-A, weight: 65", `22: routes[0].next_hops: the weights sum to 65, and a node holds at most 64`},
		{"[{link: A-B, weight: 1}]", "[]", `22: routes[0].next_hops: a route needs at least one next hop`},
		{"split: even", "split: none", `22: routes[0].node: "A" is unmanaged ("split": "none") and holds no routes; say how it forwards under "baseline"`},
		{"[A], weight: 1}]}\n", "[A], wei", `24: not valid YAML: did not find expected ',' or '}'; is a bracket or a quote left open, or the file cut off?`},
		{"{name: bulk}", "{name: bulk", `8: not valid YAML: did not find expected ',' or '}'; is a bracket or a quote left open, or the file cut off?`},
		{"  - {name: A,", "\t- {name: A,", `4: not valid YAML: found character that cannot start any token; indent with spaces, not tabs`},
		{"\nroutes:", "\n---\nroutes:", `21: a second YAML document starts here; a file holds one`},
	} {
		_, err := twin.Decode("net.yaml", []byte(strings.Replace(everyKey, c[0], c[1], 1)))
		if want := "net.yaml:" + c[2]; err == nil || err.Error() != want {
			t.Errorf("with %q:\n got %v\nwant %s", c[1], err, want)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	bomb, merges := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n", "a0: &a0 {x: 1}\n"
	for i := range 12 {
		nine := strings.Repeat(fmt.Sprintf("*a%d, ", i), 9)
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, nine)
		merges += fmt.Sprintf("a%d: &a%d {<<: [%s]}\n", i+1, i+1, nine)
	}
	for _, c := range [][3]string{
		{"a.json", " \n", "a.json: the file is empty"},
		{"a.yaml", "# soon\n", "a.yaml: the file is empty but for comments"},
		{"a.json", "{\n\"version\": 1,\n\"nodes\": [{\"na", "a.json:3: the file is cut off"},
		{"a.json", "{\"version\": 1,\n\"nodes\": [{\"lat\": NaN}]}", "a.json:2: nodes[0].lat: NaN and Infinity are not allowed"},
		{"a.json", "{\"version\": 1,\n\"nodes\": [],\n}", "a.json:2: JSON allows no comma after the last entry"},
		{"a.json", "// about\n{}", "a.json:1: JSON has no comments"},
		{"a.json", "{}\n\n{}", "a.json:3: there is more text after the end"},
		{"a.json", `{"version": 1, "version": 1}`, `a.json:1: key "version" is given twice`},
		{"a.json", `{"version": 1, "nodes": []}`, "a.json:1: nodes: there must be at least one"},
		{"a.json", `{"version": 1, "nodes": [null]}`, "a.json:1: nodes[0]: the entry is empty"},
		{"a.json", `{"version": 1, "nodes": [{"name": ""}]}`, "a.json:1: nodes[0].name: the name is empty"},
		{"a.json", "[1]", "a.json:1: this is not a network file"},
		{"a.csv", "time,src,dst,bps\n", "a.csv:1: this is not a network file"},
		{"a.json", `{"nodes": ` + strings.Repeat("[", 100), "a.json:1: lists and objects are nested deeper than the limit of 32"},
		{"a.yaml", "nodes: &a [*a]", "nested deeper than the limit"},
		{"a.yaml", "nodes: &a {<<: *a}", "nested deeper than the limit"},
		{"a.yaml", bomb, "aliases expand to more than the limit"},
		{"a.yaml", merges, "aliases expand to more than the limit"},
	} {
		if _, err := twin.Decode(c[0], []byte(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.60q:\n got %v\nwant %s", c[1], err, c[2])
		}
	}
}

func TestALoopIsAnErrorUnlessAFailureMadeIt(t *testing.T) {
	const network = `version: 1
nodes: [{name: A}, {name: B}, {name: C}]
links:
  - {name: A-B, from: A, to: B, capacity_bps: 1}
  - {name: B-A, from: B, to: A, capacity_bps: 1}
  - {name: A-C, from: A, to: C, capacity_bps: 1}
  - {name: B-C, from: B, to: C, capacity_bps: 1, up: %v}
routes:
  - {node: A, to: C, next_hops: [{link: A-B}]}
`
	if err := twin.Check(decode(t, fmt.Sprintf(network, false))); err == nil {
		t.Error("the failure of B-C makes no loop")
	}
	for _, up := range []bool{true, false} {
		_, err := twin.Decode("net.yaml", fmt.Appendf(nil, network+"  - {node: B, to: C, next_hops: [{link: B-A}]}", up))
		if want := `net.yaml:9: routes[0]: traffic to "C" loops: "A" -> "B" -> "A"`; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnInvalidSnapshotIsNotWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "net.json")
	for want, spoil := range map[string]func(*twin.Snapshot){
		"links[1].to: there is no node number 2":        func(s *twin.Snapshot) { s.Links[1].To = 2 },
		"links[1].metric: must be more than 0":          func(s *twin.Snapshot) { s.Links[1].Metric = 0 },
		"links[1].queues: there must be at least one":   func(s *twin.Snapshot) { s.Links[1].Queues = nil },
		"links[1].name: there is already a link":        func(s *twin.Snapshot) { s.Links[1].Name = "A-B" },
		"classes: there must be at least one":           func(s *twin.Snapshot) { s.Classes = nil },
		"flows[2].from: there is no node number -1":     func(s *twin.Snapshot) { s.Flows[2].From = -1 },
		"flows[0].rate_bps: must be from 0":             func(s *twin.Snapshot) { s.Flows[0].Rate = twin.BitsPerSecond(math.NaN()) },
		"flows[0].sizes: there is no size distribution": func(s *twin.Snapshot) { s.Flows[0].Sizes = 9 },
		"routes[0].next_hops[0].link: there is no link": func(s *twin.Snapshot) { s.Routes[0].NextHops[0].Link = 7 },
		`nodes[0].name: "\xff" is not valid UTF-8`:      func(s *twin.Snapshot) { s.Nodes[0].Name = "\xff" },
		"nodes: 20001 are more than the limit of 20000": func(s *twin.Snapshot) { s.Nodes = newNetwork(20001).Nodes },
	} {
		s := everyField()
		spoil(s)
		if err := twin.WriteFile(path, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("a file was written")
	}
}

func FuzzDecode(f *testing.F) {
	asJSON, err := twin.Encode("net.json", everyField())
	if err != nil {
		f.Fatal(err)
	}
	f.Add(asJSON)
	f.Add([]byte(everyKey))
	f.Add([]byte("version: 1\nnodes: [&a {name: A}, {<<: *a, name: B}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := twin.Decode("net", data)
		if err != nil {
			return
		}
		s.Stranded()
		for _, name := range []string{"net.json", "net.yaml"} {
			text, err := twin.Encode(name, s)
			if err != nil {
				t.Fatal(err)
			}
			if again, err := twin.Decode(name, text); err != nil || !reflect.DeepEqual(again, s) {
				t.Fatalf("%s reads back as %+v, %v", text, again, err)
			}
		}
	})
}

// BenchmarkFile uses a full traffic matrix on 754 nodes: 567,762 flows.
func BenchmarkFile(b *testing.B) {
	s := newNetwork(754)
	for from := range s.Nodes {
		addLink(s, from, (from+1)%len(s.Nodes), 1)
		for to := range s.Nodes {
			if from != to {
				addFlow(s, from, to, 1e6/float64(1+from+to))
			}
		}
	}
	for _, name := range []string{"net.json", "net.yaml"} {
		text, err := twin.Encode(name, s)
		b.Run("encode/"+name, func(b *testing.B) {
			for b.Loop() {
				_, err = twin.Encode(name, s)
			}
		})
		b.Run("decode/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, err = twin.Decode(name, text)
			}
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}
