package kernel

// Attention is scaled dot-product attention of each row over three tokens.
type Attention struct {
	tokens  Matrix
	triples [][3]int32
	scale   float32
}

// ShareCols is the width of a matrix of attention shares: three, padded to a vector.
const ShareCols = 4

// NewAttention takes tokens whose rows are a key and then a value, and the
// triples of them that a row may choose. A scale of zero averages the values.
func NewAttention(tokens Matrix, triples [][3]int32, scale float32) Attention {
	need(tokens.is(tokens.Rows, 2*Width), "a token is not a key and a value")
	for i := range triples {
		need(allBelow(triples[i][:], tokens.Rows), "a token is out of range")
	}
	return Attention{tokens, triples, scale}
}

// Forward sets shares[i] to the softmax of queries[i] against the keys of
// triple choices[i], and out[i] to that mix of its values.
func (a *Attention) Forward(out, shares, queries Matrix, choices []int32) {
	rows := a.check(out, shares, queries, choices)
	switch {
	case rows == 0:
	case level == AVX512:
		attendAVX512(&out.Data[0], &shares.Data[0], &queries.Data[0], &a.tokens.Data[0], &choices[0], &a.triples[0][0], rows, a.scale)
	case level == AVX2:
		attendAVX2(&out.Data[0], &shares.Data[0], &queries.Data[0], &a.tokens.Data[0], &choices[0], &a.triples[0][0], rows, a.scale)
	default:
		clear(out.Data)
		clear(shares.Data)
		for i, choice := range choices {
			share := shares.Row(i)
			for j, token := range a.triples[choice] {
				share[j] = exp(a.scale * dot(queries.Row(i), a.tokens.Row(int(token))))
			}
			total := share[0] + share[1] + share[2]
			for j, token := range a.triples[choice] {
				share[j] /= total
				addScaled(out.Row(i), share[j], a.tokens.Row(int(token))[Width:])
			}
		}
	}
}

// Backward adds to the gradients of the queries and the tokens.
func (a *Attention) Backward(dQueries, dTokens, dOut, shares, queries Matrix, choices []int32) {
	rows := a.check(dOut, shares, queries, choices)
	need(dQueries.is(rows, Width) && dTokens.is(a.tokens.Rows, 2*Width), "shapes of an attention's gradients differ")
	switch {
	case rows == 0:
	case level == AVX512:
		attendBackwardAVX512(&dQueries.Data[0], &dTokens.Data[0], &dOut.Data[0], &shares.Data[0], &queries.Data[0],
			&a.tokens.Data[0], &choices[0], &a.triples[0][0], rows, a.scale)
	case level == AVX2:
		attendBackwardAVX2(&dQueries.Data[0], &dTokens.Data[0], &dOut.Data[0], &shares.Data[0], &queries.Data[0],
			&a.tokens.Data[0], &choices[0], &a.triples[0][0], rows, a.scale)
	default:
		for i, choice := range choices {
			share := shares.Row(i)
			var dShare [3]float32
			for j, token := range a.triples[choice] {
				dShare[j] = dot(dOut.Row(i), a.tokens.Row(int(token))[Width:])
			}
			mean := dot(dShare[:], share)
			for j, token := range a.triples[choice] {
				dScore, dToken := a.scale*share[j]*(dShare[j]-mean), dTokens.Row(int(token))
				addScaled(dQueries.Row(i), dScore, a.tokens.Row(int(token)))
				addScaled(dToken[:Width], dScore, queries.Row(i))
				addScaled(dToken[Width:], share[j], dOut.Row(i))
			}
		}
	}
}

func (a *Attention) check(out, shares, queries Matrix, choices []int32) int {
	rows := len(choices)
	need(out.is(rows, Width) && shares.is(rows, ShareCols) && queries.is(rows, Width), "shapes of an attention differ")
	need(allBelow(choices, len(a.triples)), "a triple is out of range")
	return rows
}
