package controller_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/testing/labtest"
)

func TestAStalledDiskDoesNotHoldUpARepair(t *testing.T) {
	s := labtest.Square()
	p := newPlant(t, s, controller.Auto)
	p.cycle()
	stalled := make(chan struct{})
	wake := sync.OnceFunc(func() { close(stalled) })
	defer wake()
	defer time.AfterFunc(20*time.Second, wake).Stop()
	p.disk.fail(func([]controller.Entry) error {
		<-stalled
		return nil
	})
	p.rig.Install(labtest.Tag, s.Nodes[labtest.D].Prefixes[0], "B-A")
	p.rig.Step()
	cycle, _ := p.Step(t.Context())
	select {
	case <-stalled:
		t.Fatal("the repair waited for the disk")
	default:
	}
	if !cycle.Applied || !cycle.Plan.Repair {
		t.Fatalf("%+v", cycle)
	}
	wake()
	p.want()
	p.cycle()
	if d := sure(p.Journal().Decision(t.Context(), 2)); d.Kind != controller.KindRepair || d.Outcome != controller.Applied {
		t.Errorf("once the disk is back: %+v", d)
	}
}

func TestASnapshotThatTheStoreRefusesStopsNothing(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	p.disk.fail(func(entries []controller.Entry) error {
		if slices.ContainsFunc(entries, func(e controller.Entry) bool { return strings.HasPrefix(e.Key, "snapshots/") }) {
			return errors.New("larger than the limit")
		}
		return nil
	})
	d := p.cycle().Decision
	p.expect(1, "plan applied")
	if !slices.Contains(d.Warnings, "its snapshot was not stored: larger than the limit") {
		t.Errorf("warnings: %q", d.Warnings)
	}
}

func TestADamagedEntryStopsNeitherPruningNorTheHistory(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.DryRun)
	p.set(func(s *controller.Settings) { s.Retention = 24 * time.Hour })
	for range 3 {
		sure(p.Resume(t.Context()))
	}
	_ = p.disk.Write(t.Context(), controller.Entry{Key: fmt.Sprintf("decisions/%020d", 1), Value: []byte("{")})
	p.clock = p.clock.Add(25 * time.Hour)
	listed, err := p.Journal().Decisions(t.Context(), 0)
	p.cycle()
	p.expect(0, "plan proposed")
	if err != nil || len(listed) != 3 || listed[0].Outcome != "damaged" {
		t.Errorf("%v: %v", listed, err)
	}
}

func TestARepeatedProposalWritesNextToNothing(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.DryRun)
	p.cycle()
	written := 0
	p.disk.fail(func(entries []controller.Entry) error {
		for _, entry := range entries {
			written += len(entry.Key) + len(entry.Value)
		}
		return nil
	})
	p.cycle()
	p.expect(0, "plan proposed x2")
	if written > 100 {
		t.Errorf("%d bytes were written", written)
	}
}

func TestTheOldestDecisionsGoPastTheSizeButNoneInForce(t *testing.T) {
	p := newPlant(t, labtest.Square(), controller.Auto)
	p.cycle()
	for range 3 {
		sure(p.Pause(t.Context()))
		sure(p.Resume(t.Context()))
	}
	// What an earlier process stored counts too.
	p.restart()
	var most int64
	for _, key := range []string{"decisions/%020d", "snapshots/%020d"} {
		for _, id := range []int{1, 6, 7} {
			most += int64(len(sure(p.disk.Get(t.Context(), fmt.Sprintf(key, id)))))
		}
	}
	p.set(func(s *controller.Settings) { s.MaxStoredBytes = most + 20 })
	p.cycle()
	p.expect(1, "plan applied, pause applied, resume applied")
	p.set(func(s *controller.Settings) { s.MaxStoredBytes = 1 })
	sure(p.Resume(t.Context()))
	p.cycle()
	p.expect(1, "plan applied, resume applied")
}
