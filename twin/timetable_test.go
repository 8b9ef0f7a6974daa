package twin_test

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twinroute/twinroute/twin"
)

const timetabled = `version: 1
time: 2026-03-02T09:00:00Z
nodes: [{name: A}, {name: B}]
links:
  - {name: pass, from: A, to: B, capacity_bps: 1, delay_s: 9, windows: [{start: 2026-03-02T09:01:00Z, end: 2026-03-02T09:03:00Z, delays_s: [4, 2, 6]}]}
  - {name: late, from: A, to: B, capacity_bps: 1, up: true, windows: [{end: 2026-03-02T08:00:00Z}, {start: 2026-03-02T09:03:00Z}]}
`

func TestLinksFollowTheirWindows(t *testing.T) {
	s, err := twin.Decode("t.yaml", []byte(timetabled))
	if err != nil {
		t.Fatal(err)
	}
	if !s.Links[0].Down || s.Links[1].Down {
		t.Errorf("as read: %+v", s.Links)
	}
	for after, want := range map[time.Duration]struct {
		down  [2]bool
		delay twin.Seconds
	}{0: {[2]bool{true, true}, 9}, 60: {[2]bool{false, true}, 4}, 90: {[2]bool{false, true}, 3}, 165: {[2]bool{false, true}, 5}, 180: {[2]bool{true, false}, 9}} {
		links := s.At(s.Time.Add(after * time.Second)).Links
		if [2]bool{links[0].Down, links[1].Down} != want.down || math.Abs(float64(links[0].Delay-want.delay)) > 1e-9 {
			t.Errorf("after %d s: %+v", after, links)
		}
	}
	if got := s.Handovers(s.Time, s.Time.Add(3*time.Minute)); len(got) != 2 || got[0].Minute() != 1 || got[1].Minute() != 3 {
		t.Errorf("handovers: %v", got)
	}
	for _, name := range []string{"t.yaml", "t.json"} {
		text, _ := twin.Encode(name, s)
		if again, err := twin.Decode(name, text); err != nil || !reflect.DeepEqual(again, s) {
			t.Errorf("%v from %s", err, text)
		}
	}
}

func TestBadWindowsAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"end: 2026-03-02T09:03", "end: 2026-03-02T09:01", "t.yaml:5: links[0].windows[0].end: must be after the start"},
		{"T08:00", "T09:03", "t.yaml:6: links[1].windows[1].start: must be after the end of the window before"},
		{"[4, 2, 6]", "[4, -2]", "t.yaml:5: links[0].windows[0].delays_s[1]: must"},
		{"start: 2026-03-02T09:01:00Z, ", "", "t.yaml:5: links[0].windows[0].delays_s: several delays need a start and an end"},
	} {
		if _, err := twin.Decode("t.yaml", []byte(strings.Replace(timetabled, c[0], c[1], 1))); err == nil || !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}
