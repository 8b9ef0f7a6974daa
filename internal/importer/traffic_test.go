package importer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twinroute/twinroute/twin"
)

func markedNetwork(t testing.TB) *twin.Snapshot {
	t.Helper()
	s, err := twin.Decode("net.yaml", []byte(`version: 2
nodes: [{name: A}, {name: B}, {name: C}]
classes: [{name: voice, dscp: [46]}, {name: video, dscp: [34, 36]}, {name: bulk}]`))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func flowsOf(s *twin.Snapshot) string {
	var flows []string
	for _, f := range s.Flows {
		flows = append(flows, fmt.Sprintf("%s>%s %s %g", s.Nodes[f.From].Name, s.Nodes[f.To].Name, s.Classes[f.Class].Name, float64(f.Rate)))
	}
	return strings.Join(flows, "; ")
}

// wantNotes checks that there is a note with each text, or with none that starts with "!".
func wantNotes(t *testing.T, notes []string, want ...string) {
	t.Helper()
	all := strings.Join(notes, "\n")
	for _, text := range want {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(all, text) == absent {
			t.Errorf("a note with %q: %v, in\n%s", text, absent, all)
		}
	}
}

func TestTrafficAsCollectorsSaveIt(t *testing.T) {
	for _, c := range []struct {
		text, want string
		notes      []string
	}{
		{"Ingress PE,Egress PE,CoS,Busy hour (Mbps)\nA,B,voice,8.2\nA,B,bulk,1200.5\n", "A>B voice 8.2e+06; A>B bulk 1.2005e+09",
			[]string{`t: column "Busy hour (Mbps)" is read, in its own unit, in place of "bps"`}},
		{"Source Node;Target;Rate [Gbit/s];Traffic class\nB;C;2,5;video\n", "B>C video 2.5e+09", nil},
		{"src,dst,bytes/s\nA,C,125\n", "A>C bulk 1000", nil},
		{"src,dst,bps,peak_mbps,empty,owner\nA,B,7,9,,us\n", "A>B bulk 7", []string{`t: columns "peak_mbps" and "owner" are not read`}},
		{",src,dst,bps\n0,A,B,7\n", "A>B bulk 7", []string{`column "number 1" is not read`}},
		{"src,dst,dscp,bps\nA,B,EF,1\nA,B,34,2\nA,B,af42,4\nA,B,0,8\nA,B,CS1 (8),16\nA,B,,32\n", "A>B voice 1; A>B video 6; A>B bulk 56",
			[]string{`DSCP "8" is in none of the network's classes, and counted as "bulk"`}},
		{"src,dst,class,dscp,bps\nA,B,bulk,46,1\nA,B,,46,2\n", "A>B bulk 1; A>B voice 2", []string{`DSCP "46" is in another class`}},
		{",A,B,C\nA,0,1,2\nC,3,,-\nB,4,0,5\n", "A>B bulk 1; A>C bulk 2; C>A bulk 3; B>A bulk 4; B>C bulk 5", []string{"in bit/s"}},
		{"from / to (Gbps);C;A\nA;0,5;\n", "A>C bulk 5e+08", []string{"units of 1 Gbit/s", "it is 1 by 2"}},
		{",A,B,C,Total,Remarks\nA,0,1,,1,new\nB,2,0,,2,\nC,,,,0,\n", "A>B bulk 1; B>A bulk 2",
			[]string{"in bit/s", `"Total" and "Remarks" are not read`}},
		{"March, in kbit/s\n\n\tA\tB\nA\t\t3\nB\t4\t\n", "A>B bulk 3000; B>A bulk 4000", []string{"units of 1 kbit/s"}},
	} {
		traffic, err := parseTraffic("t", []byte(c.text), markedNetwork(t))
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
			continue
		}
		if got := flowsOf(traffic.Snapshot(0, 1)); got != c.want || len(traffic.Assumed) != len(c.notes) {
			t.Errorf("%q\n got %s, %q\nwant %s", c.text, got, traffic.Assumed, c.want)
		}
		wantNotes(t, traffic.Assumed, c.notes...)
	}
	for text, want := range map[string]string{
		"src,dst,Mean (Mbps),Peak (Mbps)\n": `t:1: columns "Mean (Mbps)" and "Peak (Mbps)" both give bps`,
		"src,dst,rate\nA,B,1\n": `t:1: the header has no column "bps"; write it as ` +
			`time,src,dst,bps,class,dscp, or give the unit`,
		"src,dst,dscp,bps\nA,B,184,1\n":            "t:2: dscp: want a number from 0 to 63",
		"src,dst,dscp,bps\nA,B,0,1\nA,B,0,1\n":     `t:3: dst: "A" to "B" is given twice`,
		"src,dst,dscp,bps\nA,B,0,1e18\nA,B,1,1e18": `t: the traffic from "A" to "B" is more than`,
		",A,B,CC\nA,0,1,2\n":                       `t:2: column CC: no node "CC" (did you mean "C"?)`,
		"A,B,C\nA,0,1,2\n":                         "t:1: the first column: in a square matrix it names the sources",
		",a,b\nA,0,1\n":                            `t:2: column a: no node "a" (did you mean "A"?)`,
		",A,B\nA,0,1\nA,0,2\n":                     `t:3: the first column: "A" has two rows`,
		",A,B\nA,0,1\nB,2\n":                       "t:3: the row has only 2 of the header's 3 cells",
		",A,B\nA,0,lots\n":                         "t:2: column B: want a finite number",
	} {
		_, err := parseTraffic("t", []byte(text), markedNetwork(t))
		wantError(t, err, want)
	}
}

func TestOneMatrixOfASeries(t *testing.T) {
	// Quarters of an hour. A spike at the start and one at the end each beat the busy hour, from 10:00, but only briefly.
	text := "time,src,dst,bps\n"
	for i, rate := range []int{90, 1, 1, 1, 40, 60, 50, 30, 1, 99} {
		text += fmt.Sprintf("%s,A,B,%d\n", stamp(planStart.Add(time.Duration(i)*15*time.Minute)), rate)
	}
	text += "2026-03-02T10:15:00Z,B,C,5\n2026-03-02T10:15:00Z,B,C,3\n"
	traffic, err := parseTraffic("t", []byte(text), markedNetwork(t))
	if err != nil {
		t.Fatal(err)
	}
	for choice, want := range map[string]string{
		"busy-hour":            "A>B bulk 45; B>C bulk 2: the busy hour starts at 2026-03-02T10:00:00Z, and the traffic is the mean of its 4",
		"p100":                 "A>B bulk 99; B>C bulk 8: each flow is at its own percentile 100 of 10",
		"P90":                  "A>B bulk 90; B>C bulk 0",
		"p50":                  "A>B bulk 30; B>C bulk 0",
		"2026-03-02 10:00":     "A>B bulk 40: the traffic is that of 2026-03-02T10:00:00Z",
		"2026-03-02T10:44:00Z": "A>B bulk 50: the traffic is that of 2026-03-02T10:30:00Z",
		"2026-03-02T08:59:00Z": "no matrix is of 2026-03-02T08:59:00Z; the file holds 10 traffic matrices, from 2026-03-02T09:00:00Z to",
		"2026-03-02T11:30:00Z": "A>B bulk 99: the traffic is forecast for 2026-03-02T11:30:00Z",
		"2026-03-02T13:00:00Z": "no forecast: the traffic from 2026-03-02T09:00:00Z to 2026-03-02T11:15:00Z says nothing of 13:00",
		"95":                   "want busy-hour, a percentile",
		"p0":                   "want busy-hour, a percentile",
	} {
		var s *twin.Snapshot
		var taken string
		choose, err := ParseChoice(choice)
		if err == nil {
			s, taken, err = choose(traffic)
		}
		got := fmt.Sprint(err)
		if err == nil {
			got = flowsOf(s) + ": " + taken
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", choice, got, want)
		}
	}
}

func FuzzTraffic(f *testing.F) {
	f.Add("Time,Ingress,Egress,DSCP,Peak (Gbps)\n2026-03-02 09:00,A,B,EF,1.5\n2026-03-02 09:05,A,B,AF41,2\n")
	f.Add("Mbit/s;A;B\nA;-;1,5\nB;2;\n")
	s := markedNetwork(f)
	f.Fuzz(func(t *testing.T, text string) {
		traffic, err := parseTraffic("t", []byte(text), s)
		if err != nil {
			return
		}
		for _, choice := range []string{"busy-hour", "p95"} {
			choose, _ := ParseChoice(choice)
			one, _, err := choose(traffic)
			if err != nil || one.Validate() != nil {
				t.Errorf("%s: %v, %+v", choice, err, one)
			}
		}
	})
}
