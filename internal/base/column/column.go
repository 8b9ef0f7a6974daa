// Package column keeps integers that lie close together in few bytes each.
package column

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Ints is a list that never changes. It has each value's distance from the least, in as many bytes as the greatest needs.
type Ints struct {
	least int64
	width int
	// bytes ends with padding, so that a whole word can be read at any value.
	bytes []byte
}

const wordBytes = 8

// Of copies some values.
func Of(values []int64) Ints {
	if len(values) == 0 {
		return Ints{}
	}
	c := Ints{least: slices.Min(values)}
	c.width = (bits.Len64(uint64(slices.Max(values)-c.least)) + 7) / 8
	c.bytes = make([]byte, c.width*len(values)+wordBytes)
	for i, value := range values {
		binary.LittleEndian.PutUint64(c.bytes[i*c.width:], uint64(value-c.least))
	}
	return c
}

// At returns a value. The caller knows how many there are.
func (c *Ints) At(i int) int64 {
	mask := uint64(1)<<(8*c.width) - 1
	return c.least + int64(binary.LittleEndian.Uint64(c.bytes[i*c.width:])&mask)
}
