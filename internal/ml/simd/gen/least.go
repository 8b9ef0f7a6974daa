package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// leastSum emits the position of the least a[i] + b[i], or -1 unless that is under toBeat.
// The first pass finds the value, and the second, which is often spared, finds where it is.
func (s isa) leastSum() {
	TEXT("leastSum"+s.name, NOSPLIT, "func(a, b *float32, blocks int, toBeat float32) int")
	Pragma("noescape")
	a, b, toBeat := argument("a"), argument("b"), Load(Param("toBeat"), XMM())
	sumAt := func(position Register, offset int) VecVirtual {
		of := func(base Register) Mem { return Mem{Base: base, Index: position, Scale: 4, Disp: 4 * offset} }
		return s.apply(VADDPS, s.load(of(a)), of(b))
	}
	position := GP64()
	XORQ(position, position)
	least := [2]VecVirtual{s.broadcast(toBeat), s.broadcast(toBeat)}
	repeat("block", argument("blocks"), func() {
		s.eachVector(func(offset int) {
			half := least[offset/s.lanes%2]
			// In this order, a sum that is NaN is passed over.
			VMINPS(half, sumAt(position, offset), half)
		})
		ADDQ(U8(width), position)
	})
	lowest := s.leastLane(s.apply(VMINPS, least[0], least[1]))
	MOVQ(I32(-1), position)
	VUCOMISS(toBeat, lowest)
	JCC(LabelRef("done"))
	JPS(LabelRef("done"))

	wanted, lanes := s.broadcast(lowest), GP64()
	MOVQ(I32(-s.lanes), position)
	Label("search")
	ADDQ(U8(s.lanes), position)
	const equal = 0
	if s.lanes == 16 {
		mask := K()
		VCMPPS(U8(equal), sumAt(position, 0), wanted, mask)
		KMOVW(mask, lanes.As32())
	} else {
		mask := YMM()
		VCMPPS(U8(equal), sumAt(position, 0), wanted, mask)
		VMOVMSKPS(mask, lanes.As32())
	}
	BSFL(lanes.As32(), lanes.As32())
	JZ(LabelRef("search"))
	ADDQ(lanes, position)
	Label("done")
	Store(position, ReturnIndex(0))
	end()
}

// leastLane returns four lanes that each hold the least of a vector's.
func (s isa) leastLane(v VecVirtual) VecVirtual {
	if s.lanes == 16 {
		high := YMM()
		VEXTRACTF64X4(U8(1), v, high)
		VMINPS(high, v.AsY(), v.AsY())
	}
	four := XMM()
	VEXTRACTF128(U8(1), v.AsY(), four)
	VMINPS(v.AsX(), four, four)
	for _, swap := range []U8{0b01001110, 0b10110001} {
		other := XMM()
		VPERMILPS(swap, four, other)
		VMINPS(other, four, four)
	}
	return four
}
