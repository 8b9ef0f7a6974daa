package column

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestValuesOfAnySpreadComeBack(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	lists := [][]int64{{math.MinInt64, math.MaxInt64, 0, -1}, {7}, {0, 255}, {0, 256}}
	for spread := range 65 {
		least, values := int64(dice.Uint64()), make([]int64, 1+dice.IntN(50))
		for i := range values {
			values[i] = least + int64(dice.Uint64()>>(64-spread))
		}
		lists = append(lists, values)
	}
	for _, values := range lists {
		c := Of(values)
		for i, want := range values {
			if got := c.At(i); got != want {
				t.Fatalf("value %d of %v is %d", i, values, got)
			}
		}
	}
}
