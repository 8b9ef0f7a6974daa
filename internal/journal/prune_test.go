package journal

import (
	"slices"
	"testing"
	"time"
)

func TestPruningGetsOnWhenOneDecisionTakesAllItsTime(t *testing.T) {
	j := Journal{new(Memory)}
	for id := range DecisionID(4) {
		_ = j.Store.Write(t.Context(), Entry{decisionKey(id + 1), []byte(`{"time": "2026-03-02T09:00:00Z"}`)})
	}
	more, err := j.PruneBefore(t.Context(), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), func(id DecisionID) bool { return id == 1 }, 0)
	if left, _ := j.ids(t.Context()); err != nil || !more || !slices.Equal(left, []DecisionID{1, 3, 4}) {
		t.Errorf("%v are left: %v, %v", left, more, err)
	}
}

func TestASizedStoreStaysWithinItsLimitAcrossRestarts(t *testing.T) {
	disk := new(Memory)
	var sized *Sized
	for id := DecisionID(1); id <= 200; id++ {
		if id%70 == 1 {
			sized = NewSized(disk)
		}
		_ = sized.Write(t.Context(), Entry{decisionKey(id), make([]byte, 5)}, Entry{snapshotKey(id), make([]byte, 90)})
		_ = sized.Write(t.Context(), Entry{decisionKey(id), make([]byte, 10)})
		if err := sized.Trim(t.Context(), 400, func(id DecisionID) bool { return id == 2 }, time.Hour); err != nil {
			t.Fatal(err)
		}
		left, _ := Journal{disk}.ids(t.Context())
		if id > 4 && (!slices.Equal(left, []DecisionID{2, id - 2, id - 1, id}) || len(disk.values) != 8) {
			t.Fatalf("after %d, %v are left in %d keys", id, left, len(disk.values))
		}
	}
}
