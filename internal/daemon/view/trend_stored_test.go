package view

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/store"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/testing/labtest"
)

// runKept shows a new board a cycle every 10 s, from a number on, while its trend is kept.
func runKept(t *testing.T, kept journal.Store, first, cycles int) []Point {
	board, cycle := newBoard(), cycleOf(labtest.Square())
	cycle.Plan, cycle.Measured = split(cycle.Observation.Snapshot), new(controller.Measured)
	ctx, stop := context.WithCancel(t.Context())
	go board.KeepTrend(ctx, kept, func() bool { return true }, slog.New(slog.DiscardHandler))
	for cycle.Number = first; cycle.Number < first+cycles; cycle.Number++ {
		board.Show(cycle, nil)
		time.Sleep(10 * time.Second)
	}
	synctest.Wait()
	stop()
	time.Sleep(2 * saveWait)
	return board.Trend().Points
}

func expectCycles(t *testing.T, points []Point, first, last int) {
	t.Helper()
	if len(points) != last-first+1 {
		t.Fatalf("%d points, want those of cycles %d to %d", len(points), first, last)
	}
	for i, point := range points {
		if point.Cycle != first+i {
			t.Fatalf("point %d is of cycle %d", i, point.Cycle)
		}
	}
}

func TestTheTrendOutlastsRestartsAndStaysBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := must(store.OpenFile(filepath.Join(t.TempDir(), "journal.db")))
		defer file.Close()
		runKept(t, file, 1, 4)
		points := runKept(t, file, 5, 4)
		expectCycles(t, points, 1, 8)
		for _, point := range points {
			if point.First != (point.Cycle == 1 || point.Cycle == 5) {
				t.Errorf("%+v", point)
			}
		}

		memory := new(journal.Memory)
		if err := memory.Write(t.Context(), journal.Entry{Key: trendPrefix + "0000000000000007", Value: []byte("[{")}); err != nil {
			t.Fatal(err)
		}
		runKept(t, memory, 1, 2000)
		expectCycles(t, runKept(t, memory, 2001, 1), 2002-trendLength, 2001)
		if keys := must(memory.Keys(t.Context(), "")); len(keys) > trendLength/3+3 {
			t.Errorf("the store has %d keys", len(keys))
		}
	})
}

// tardy lands each write, but answers only every third in time.
type tardy struct {
	journal.Memory
	writes int
}

func (s *tardy) Write(ctx context.Context, entries ...journal.Entry) error {
	s.writes++
	if s.writes%3 > 0 {
		time.Sleep(saveWait + time.Second)
	}
	return s.Memory.Write(ctx, entries...)
}

func TestAStoreThatAnswersLateGetsNoPointTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := new(tardy)
		runKept(t, slow, 1, 50)
		expectCycles(t, runKept(t, &slow.Memory, 51, 1), 1, 51)
	})
}
