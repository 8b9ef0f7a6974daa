package importer

import (
	"fmt"
	"testing"
	"time"
)

func TestASeriesAsCollectorsSaveIt(t *testing.T) {
	for name, c := range map[string]struct {
		// rowsOfB returns the times of the rows from B in the ith poll, counted from its start.
		rowsOfB    func(i int) []time.Duration
		want, note string
	}{
		"stamped in turn": {
			func(int) []time.Duration { return []time.Duration{3 * time.Second} }, "A>B bulk 100; B>C bulk 50", "40 times make 20 matrices",
		},
		"a router that stops reporting": {
			func(i int) []time.Duration { return make([]time.Duration, 1-i/18) }, "A>B bulk 100; B>C bulk 50", "sent as usual (in 2 of 20)",
		},
		"a flow that has ended": {
			func(i int) []time.Duration { return make([]time.Duration, 1-min(i/5, 1)) }, "A>B bulk 100", "!sent as usual",
		},
		"copies": {
			func(int) []time.Duration { return make([]time.Duration, 2) }, "A>B bulk 100; B>C bulk 100", `added up (20, the first "B" to "C"`,
		},
	} {
		text := "time,src,dst,bps\n"
		for i := range 20 {
			poll := planStart.Add(time.Duration(i) * 5 * time.Minute)
			text += fmt.Sprintf("%s,A,B,100\n", stamp(poll))
			for _, after := range c.rowsOfB(i) {
				text += fmt.Sprintf("%s,B,C,50\n", stamp(poll.Add(after)))
			}
		}
		traffic, err := parseTraffic("t", []byte(text), markedNetwork(t))
		if err != nil {
			t.Fatal(err)
		}
		s, assumed, err := traffic.forecast(time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		if got := flowsOf(s); got != c.want {
			t.Errorf("%s: %s", name, got)
		}
		wantNotes(t, append(traffic.Assumed, assumed), c.note)
	}
}
