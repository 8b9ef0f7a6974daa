package view

import (
	"fmt"
	"testing"
	"time"

	"github.com/twinroute/twinroute/twin"
)

func TestEachLinkHasItsPhaseAndItsSuccessor(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(1.8e9+second), 0) }
	s := &twin.Snapshot{Nodes: []twin.Node{{Name: "site", Kind: twin.Gateway}}}
	add := func(name string, from, to twin.NodeID, times ...int) {
		link := twin.Link{Name: name, From: from, To: to}
		for i := 0; i < len(times); i += 2 {
			link.Windows = append(link.Windows, twin.Window{Start: at(times[i]), End: at(times[i+1])})
		}
		s.Links, s.Nodes = append(s.Links, link), append(s.Nodes, twin.Node{Kind: twin.Satellite})
	}
	// One antenna follows a, b and c, with 5 s between. The other has y before it lets x go.
	add("a", 0, 1, 0, 100)
	add("b", 0, 2, 105, 200)
	add("c", 0, 3, 205, 300)
	add("x", 0, 4, 0, 203)
	add("y", 0, 5, 190, 400)
	add("down from a", 1, 0, 0, 100)
	// The two directions of a generated link share their windows.
	s.Links[5].Windows = s.Links[0].Windows
	add("polar", 1, 2, 0, 150, 250, 400)
	for _, c := range []struct {
		second int
		link   string
		down   bool
		want   string
	}{
		{50, "a", false, "open, then b at 105"},
		{50, "a", true, "open, then b at 105"},
		{97, "a", true, "ended, then b at 105"},
		{120, "a", true, "ended, then b at 105"},
		{50, "b", true, "due, then c at 205"},
		{107, "b", true, "starting, then c at 205"},
		{107, "b", false, "open, then c at 205"},
		{130, "b", true, "open, then c at 205"},
		{50, "x", false, "open, then y at 190"},
		{250, "c", false, "open"},
		{50, "down from a", false, "open"},
		{200, "polar", true, "ended, then polar at 250"},
	} {
		now := s.At(at(c.second))
		id, _ := now.LinkNamed(c.link)
		now.Links[id].Down = c.down
		pass := passesOf(now)[id]
		got := string(pass.Phase)
		if next := pass.Successor; next != nil {
			got += fmt.Sprintf(", then %s at %.0f", next.Name, next.Start.Sub(at(0)).Seconds())
		}
		if got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
