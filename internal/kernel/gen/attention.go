package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// quad does arithmetic on one row's three scores.
var quad = isa{lanes: 4, vector: XMM}

// tokenShift turns a token's row into its offset: a key and a value are 256 bytes.
const tokenShift = 8

// tokenOffsets returns the byte offsets of the three tokens of the row's choice.
func tokenOffsets(choices Register) (offsets [3]Register) {
	triple := GP64()
	MOVLQSX(at(choices, 0), triple)
	LEAQ(Mem{Base: triple, Index: triple, Scale: 2}, triple)
	triples := argument("triples")
	for j := range offsets {
		offsets[j] = GP64()
		MOVLQSX(Mem{Base: triples, Index: triple, Scale: 4, Disp: 4 * j}, offsets[j])
		SHLQ(U8(tokenShift), offsets[j])
	}
	return offsets
}

func tokenRows(choices, tokens Register) [3]Register {
	rows := tokenOffsets(choices)
	for _, row := range rows {
		ADDQ(tokens, row)
	}
	return rows
}

// threeDots returns a state's dot product with part of each token; the fourth lane repeats the third.
func (s isa) threeDots(state Register, tokens [3]Register, part int) VecVirtual {
	a, b, c := s.partialDot(state, tokens[0], part), s.partialDot(state, tokens[1], part), s.partialDot(state, tokens[2], part)
	VHADDPS(b, a, a)
	VHADDPS(c, c, c)
	VHADDPS(c, a, a)
	return a
}

// attend makes three passes, scores, softmax and mixing, so that the long chains of many rows overlap.
func (s isa) attend() {
	s.function("attend", "out, shares, queries, tokens *float32, choices, triples *int32, rows int, scale float32")
	tokens := argument("tokens")
	shares, queries, choices := argument("shares"), argument("queries"), argument("choices")
	scale := XMM()
	VBROADCASTSS(Load(Param("scale"), XMM()), scale)
	repeat("score", argument("rows"), func() {
		VMOVUPS(quad.apply(VMULPS, s.threeDots(queries, tokenRows(choices, tokens), 0), scale), at(shares, 0))
		advance(4, shares)
		advance(width, queries)
		advance(1, choices)
	})

	shares = argument("shares")
	repeat("softmax", argument("rows"), func() {
		weights := quad.exp(quad.load(at(shares, 0)))
		VINSERTPS(U8(0b1000), weights, weights, weights) // zero the fourth lane
		total := quad.load(weights)
		sumLanes(total)
		VMOVUPS(quad.apply(VDIVPS, weights, total), at(shares, 0))
		advance(4, shares)
	})

	out := argument("out")
	shares, choices = argument("shares"), argument("choices")
	repeat("mix", argument("rows"), func() {
		rows := tokenRows(choices, tokens)
		share := [3]VecVirtual{s.broadcast(at(shares, 0)), s.broadcast(at(shares, 1)), s.broadcast(at(shares, 2))}
		s.eachVector(func(o int) {
			sum := s.apply(VMULPS, share[0], at(rows[0], width+o))
			VFMADD231PS(at(rows[1], width+o), share[1], sum)
			VFMADD231PS(at(rows[2], width+o), share[2], sum)
			VMOVUPS(sum, at(out, o))
		})
		advance(4, shares)
		advance(width, out)
		advance(1, choices)
	})
	end()
}

func (s isa) attendBackward() {
	s.function("attendBackward", "dQueries, dTokens, dOut, shares, queries, tokens *float32, choices, triples *int32, rows int, scale float32")
	dQueries, dOut, shares, queries := argument("dQueries"), argument("dOut"), argument("shares"), argument("queries")
	tokens, choices := argument("tokens"), argument("choices")
	toGradient := argument("dTokens")
	SUBQ(tokens, toGradient)
	scale := XMM()
	VBROADCASTSS(Load(Param("scale"), XMM()), scale)
	repeat("row", argument("rows"), func() {
		rows := tokenRows(choices, tokens)
		share, dShare := quad.load(at(shares, 0)), s.threeDots(dOut, rows, width)
		mean := quad.apply(VMULPS, share, dShare)
		sumLanes(mean)
		dScores := quad.apply(VMULPS, quad.apply(VMULPS, share, scale), quad.apply(VSUBPS, dShare, mean))
		for j, row := range rows {
			lane := XMM()
			VPERMILPS(U8(j), dScores, lane)
			dScore, weight := s.broadcast(lane), s.broadcast(at(shares, j))
			s.eachVector(func(o int) {
				s.accumulate(at(dQueries, o), dScore, at(row, o))
				s.accumulate(Mem{Base: row, Index: toGradient, Scale: 1, Disp: 4 * o}, dScore, at(queries, o))
				s.accumulate(Mem{Base: row, Index: toGradient, Scale: 1, Disp: 4 * (width + o)}, weight, at(dOut, o))
			})
		}
		advance(4, shares)
		advance(width, dQueries, dOut, queries)
		advance(1, choices)
	})
	end()
}
