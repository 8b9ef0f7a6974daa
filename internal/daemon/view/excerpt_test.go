package view

import (
	"testing"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/twin"
)

func TestAnExcerptHasTheLargestChangesAndCountsAll(t *testing.T) {
	d := &controller.Decision{Changes: []controller.Change{{Kind: "queues"}}, Undo: make([]journal.Edit, 300)}
	for moved := range 500 {
		d.Changes = append(d.Changes, controller.Change{Traffic: &journal.Traffic{Moved: twin.BitsPerSecond(moved)}})
	}
	e := ExcerptOf(d)
	kept := e.Decision.Changes
	if e.ChangeCount != 501 || e.UndoCount != 300 || len(kept) != 200 || len(e.Decision.Undo) != 200 {
		t.Fatalf("%d of %d changes, and %d of %d to undo", len(kept), e.ChangeCount, len(e.Decision.Undo), e.UndoCount)
	}
	if first, last := kept[0].Traffic.Moved, kept[199].Traffic.Moved; first != 499 || last != 300 {
		t.Errorf("the changes move from %v to %v", first, last)
	}
	if len(d.Changes) != 501 || d.Changes[0].Kind != "queues" {
		t.Error("the decision itself was changed")
	}
}
