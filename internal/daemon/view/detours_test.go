package view

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/twin"
)

func frameOf(s *twin.Snapshot) *Frame {
	board := newBoard()
	board.Show(cycleOf(s), nil)
	return must(board.Latest())
}

// detouredSquare sends a quarter of A's 1.2 Gbit/s for D by way of C, and all of its 0.1 Gbit/s of voice.
func detouredSquare() *twin.Snapshot {
	s := labtest.Square()
	s.Classes = append(s.Classes, twin.Class{Name: "voice", DSCP: []uint8{46}})
	s.Flows = append(s.Flows, twin.Flow{From: labtest.A, To: labtest.D, Class: 1, Rate: 1e8, PacketBytes: 200})
	byC := twin.DetourPath{Link: labtest.Link(s, "A-C"), Weight: 1}
	return s.WithDetours([]twin.Detour{
		{Node: labtest.A, To: labtest.D, Class: 1, Paths: []twin.DetourPath{byC}},
		{Node: labtest.A, To: labtest.D, Class: twin.AllClasses, Paths: []twin.DetourPath{{Link: twin.NoLink, Weight: 3}, byC}},
	})
}

func TestDetoursAreListedWithWhatTheyMove(t *testing.T) {
	const all, voice = " moves 3e+08 of 1.2e+09 from [A B D] to [A C D]", "voice moves 1e+08 of 1e+08 from [A B D] to [A C D]"
	frame := frameOf(detouredSquare())
	for _, c := range []struct {
		filter DetourFilter
		count  int
		want   []string
	}{
		{DetourFilter{Limit: 9}, 2, []string{all, voice}},
		{DetourFilter{Limit: 1}, 2, []string{all}},
		{DetourFilter{Limit: 9, Class: "default"}, 1, []string{all}},
		{DetourFilter{Limit: 9, Link: "C-D", Node: "A"}, 2, []string{all, voice}},
		{DetourFilter{Limit: 9, Link: "B-D"}, 0, nil},
		{DetourFilter{Limit: 9, Node: "C"}, 0, nil},
	} {
		list := must(frame.Detours(c.filter))
		var got []string
		for _, d := range list.Detours {
			before, after := d.Traffic.Before[0].Nodes, d.Traffic.After[len(d.Traffic.After)-1].Nodes
			moved, rate := float64(d.Traffic.Moved), float64(d.Traffic.Rate)
			got = append(got, fmt.Sprintf("%s moves %g of %g from %v to %v", d.Class, moved, rate, before, after))
		}
		if list.Count != c.count || !slices.Equal(got, c.want) {
			t.Errorf("%+v: %d, %q", c.filter, list.Count, got)
		}
	}
	if _, err := frame.Detours(DetourFilter{Class: "video"}); !errors.Is(err, ErrUnknown) {
		t.Errorf("an unknown class: %v", err)
	}
}

func TestALinksFlowsFollowTheirDetours(t *testing.T) {
	frame := frameOf(detouredSquare())
	if on := must(frame.Link("C-D", 2)); on.FlowCount != 3 || len(on.Flows) != 2 || on.Flows[0].OnLink != 3e8 {
		t.Errorf("on C-D: %d, %+v", on.FlowCount, on.Flows)
	}
	if on := must(frame.Link("A-B", 2)); on.FlowCount != 1 || on.Flows[0].OnLink != 9e8 {
		t.Errorf("on A-B: %d, %+v", on.FlowCount, on.Flows)
	}
	if usual := must(frame.Pair("A", "D")).Flows[1].Usual; len(usual) != 1 || !slices.Equal(usual[0].Links, []string{"A-B", "B-D"}) {
		t.Errorf("without its detour, voice takes %+v", usual)
	}
}
