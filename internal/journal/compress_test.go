package journal

import (
	"fmt"
	"reflect"
	"testing"
)

func TestALargeDecisionIsStoredSmallAndReadsBack(t *testing.T) {
	d, store := &Decision{Version: Version, ID: 1, Kind: KindPlan, Outcome: Applying}, new(Memory)
	var w Writer
	for _, step := range []string{"first", "applied", "other changes"} {
		if step != "applied" {
			d.Changes = make([]Change, 1500)
			for i := range d.Changes {
				d.Changes[i] = Change{Kind: RouteKind, Node: fmt.Sprint(step, i), Action: "add", To: "B"}
			}
		}
		d.Reason = step
		w.Add(d, nil)
		if err := w.Flush(t.Context(), store, NewState()); err != nil {
			t.Fatal(err)
		}
		got, err := Journal{Store: store}.stored(t.Context(), d.ID)
		if err != nil || !reflect.DeepEqual(got, d) {
			t.Fatalf("%s: it does not read back: %v", step, err)
		}
		if stored, _ := store.Get(t.Context(), decisionKey(d.ID)); len(stored) > 10*len(d.Changes) {
			t.Errorf("%s: it takes %d bytes", step, len(stored))
		}
	}
}
