package view

import (
	"fmt"
	"testing"

	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/twin"
)

// star has 250 leaves that each send to the hub. Leaf n is n ms away, and the link of the last is down.
func star() *twin.Snapshot {
	s := labtest.Square()
	link, flow := s.Links[0], s.Flows[1]
	s.Nodes, s.Links, s.Flows = []twin.Node{{Name: "hub"}}, nil, nil
	for leaf := twin.NodeID(1); leaf <= 250; leaf++ {
		link.Name, link.From, link.To, link.Delay, link.Down = fmt.Sprint(leaf), leaf, 0, twin.Seconds(leaf)/1000, leaf == 250
		flow.From, flow.To = leaf, 0
		s.Nodes, s.Links, s.Flows = append(s.Nodes, twin.Node{Name: fmt.Sprint("Leaf", leaf)}), append(s.Links, link), append(s.Flows, flow)
	}
	return s
}

func TestACellOfALargeMatrixHasItsWorstFlow(t *testing.T) {
	frame := frameOf(star())
	m := must(frame.Matrices("default", FlowFilter{}))
	if m.PerRow != 3 || m.PerColumn != 1 || len(m.Delay.Values) != 84 {
		t.Fatalf("%d cells of %d by %d", len(m.Delay.Values), m.PerRow, m.PerColumn)
	}
	if first := *m.Delay.Values[0]; m.Sources[m.Delay.From[0]] != "Leaf3" || first < 0.003 || first > 0.0031 {
		t.Errorf("the first cell has %v, of source %d", first, m.Delay.From[0])
	}
	if m.Delay.Values[83] != nil || *m.Loss.Values[83] != 1 {
		t.Error("something arrives from the leaf that is cut off")
	}
	if few := must(frame.Matrices("default", FlowFilter{From: "LEAF24"})); len(few.Sources) != 11 || few.PerRow != 1 {
		t.Errorf("filtered: %q", few.Sources)
	}
}

func TestOneClassCannotHideAnotherThatIsOffTarget(t *testing.T) {
	s := star()
	s.Classes = []twin.Class{{Name: "bulk", MaxDelay: 0.1}, {Name: "voice", DSCP: []uint8{46}, MaxDelay: 0.0015}}
	s.Flows[0].Class, s.Flows[1].Class = 1, 1
	frame := frameOf(s)
	worst := must(frame.Worst(FlowFilter{}, 3))
	if got := fmt.Sprintln(worst.Count, worst.Flows[0].From, worst.Flows[1].From, worst.Flows[2].From); got != "250 Leaf250 Leaf2 Leaf249\n" {
		t.Error(got)
	}
	if outline := must(frame.Outline()); outline.Classes[0].OffTarget != 151 || outline.Classes[1].OffTarget != 1 || len(outline.Flows) > 0 {
		t.Errorf("%+v, with %d flows", outline.Classes, len(outline.Flows))
	}
}
