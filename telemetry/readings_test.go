package telemetry

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

func TestReadingsHoldWhatAMapWould(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	var before readings
	var plainBefore map[counterID]datatree.Counter
	for range 200 {
		var now readings
		plain := make(map[counterID]datatree.Counter)
		for range dice.IntN(40) {
			id := counterID{counterKind(dice.IntN(3)), strconv.Itoa(dice.IntN(4)), strconv.Itoa(dice.IntN(2))}
			plain[id] = datatree.Counter{Reports: 1, Value: dice.Uint64()}
			now.addIfPresent(id, plain[id])
		}
		now = now.sorted()
		aligned := before.alignedWith(now)
		if len(now) != len(plain) || len(aligned) != len(plain) {
			t.Fatalf("%d readings and %d aligned with them, want %d", len(now), len(aligned), len(plain))
		}
		for i, r := range now {
			if now.of(r.id) != plain[r.id] || aligned[i] != (reading{r.id, plainBefore[r.id]}) {
				t.Fatalf("%v is %+v and was %+v, want %+v and %+v", r.id, now.of(r.id), aligned[i], plain[r.id], plainBefore[r.id])
			}
		}
		before, plainBefore = now, plain
	}
}
