package simd

import (
	"math"
	"math/rand/v2"
	"testing"
)

type maker struct{ *rand.Rand }

func (m maker) matrix(rows, cols int) Matrix {
	matrix := NewMatrix(rows, cols)
	for i := range matrix.Data {
		matrix.Data[i] = float32(m.NormFloat64())
	}
	return matrix
}

func (m maker) rows(count, below int) []int32 {
	rows := make([]int32, count)
	for i := range rows {
		rows[i] = m.Int32N(int32(below))
	}
	return rows
}

// cases run a kernel on random input of some height and return all that it wrote.
var cases = map[string]func(m maker, rows int) []Matrix{
	"products": func(m maker, rows int) []Matrix {
		depth, cols := 1+m.IntN(50), Width*(1+m.IntN(3))
		a, b, c := m.matrix(rows, depth), m.matrix(depth, cols), m.matrix(rows, cols)
		biased, plain, sums := m.matrix(rows, cols), m.matrix(rows, cols), m.matrix(1, cols)
		MulBias(biased, a, b, sums.Data)
		Mul(plain, a, b)
		MulAdd(c, a, b)
		TransposeMulAdd(b, a, m.matrix(rows, cols))
		AddColumnSums(sums.Data, m.matrix(rows, cols))
		return []Matrix{biased, plain, c, b, sums}
	},
	"rows": func(m maker, rows int) []Matrix {
		dots, pooled := m.matrix(rows, 1), m.matrix(5, 2*Width)
		RowDots(dots.Data, m.matrix(rows, Width), m.matrix(1, Width).Data, 0.3)
		AddRows(pooled, m.rows(rows, 5), m.matrix(7, 2*Width), m.rows(rows, 7), m.matrix(rows, 1).Data)
		return []Matrix{dots, pooled}
	},
	"least sums": func(m maker, rows int) []Matrix {
		a, b, found := m.matrix(rows, Width), m.matrix(rows, Width), m.matrix(4, 1)
		for i := 0; i < len(a.Data); i += 7 {
			a.Data[i] = float32(math.NaN())
		}
		for i, toBeat := range []float32{100, -3.5, -100, float32(math.NaN())} {
			found.Data[i] = float32(LeastSum(a.Data, b.Data, toBeat))
		}
		return []Matrix{found}
	},
	"activations": func(m maker, rows int) []Matrix {
		y, dx, e := m.matrix(rows, 3), m.matrix(rows, 3), m.matrix(rows, 3)
		Squareplus(y.Data)
		SquareplusBackward(dx.Data, m.matrix(rows, 3).Data, y.Data)
		for i := range e.Data {
			e.Data[i] *= 20
		}
		Exp(e.Data)
		return []Matrix{y, dx, e}
	},
	"gates": func(m maker, rows int) []Matrix {
		next, previous, dPrevious := m.matrix(rows, Width), m.matrix(rows, Width), m.matrix(rows, Width)
		x, h := m.matrix(rows, 3*Width), m.matrix(rows, 3*Width)
		Gates(next, previous, x, h)
		GatesBackward(dPrevious, m.matrix(rows, Width), previous, x, h)
		return []Matrix{next, dPrevious, x, h}
	},
	"attention": func(m maker, rows int) []Matrix {
		a := NewAttention(m.matrix(6, 2*Width), [][3]int32{{0, 3, 5}, {1, 3, 5}, {2, 4, 5}}, 0.3)
		out, shares, queries, choices := m.matrix(rows, Width), m.matrix(rows, ShareCols), m.matrix(rows, Width), m.rows(rows, 3)
		dQueries, dTokens := m.matrix(rows, Width), m.matrix(6, 2*Width)
		a.Forward(out, shares, queries, choices)
		a.Backward(dQueries, dTokens, m.matrix(rows, Width), shares, queries, choices)
		var projected Matrix
		wide := m.matrix(rows, 3*Width)
		a.Project(&projected, m.matrix(Width, 3*Width), m.matrix(1, 3*Width).Data)
		a.ForwardProjected(wide, m.matrix(rows, ShareCols), queries, projected, choices)
		return []Matrix{out, shares, dQueries, dTokens, wide}
	},
}

func TestVectorKernelsMatchTheirPlainTwins(t *testing.T) {
	best := level
	if best == Plain {
		t.Skip("this processor has no vector kernels")
	}
	defer func() { level = best }()
	for name, kernel := range cases {
		for _, rows := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 14, 16, 23, 64, 131} {
			at := func(l Level) []Matrix {
				level = l
				return kernel(maker{rand.New(rand.NewPCG(1, uint64(rows)))}, rows)
			}
			want := at(Plain)
			for l := AVX2; l <= best; l++ {
				for output, got := range at(l) {
					for i, w := range want[output].Data {
						if diff := math.Abs(float64(got.Data[i] - w)); !(diff <= 1e-4*(1+math.Abs(float64(w)))) {
							t.Fatalf("%s on %v, %d rows: output %d has %g at %d, want %g", name, l, rows, output, got.Data[i], i, w)
						}
					}
				}
			}
		}
	}
}

func TestProductOfKnownMatrices(t *testing.T) {
	c := NewMatrix(2, 1)
	MulBias(c, Matrix{[]float32{1, 2, 3, 4}, 2, 2}, Matrix{[]float32{5, 6}, 2, 1}, []float32{100})
	if c.Data[0] != 117 || c.Data[1] != 139 {
		t.Errorf("got %v", c.Data)
	}
}

func TestTanhIsClose(t *testing.T) {
	for x := -12.0; x <= 12; x += 0.01 {
		if got := float64(tanh(float32(x))); math.Abs(got-math.Tanh(x)) > 1e-4 || math.Abs(got) > 1 {
			t.Fatalf("tanh(%g) = %g", x, got)
		}
	}
}

func TestRowsOutOfRangePanicBeforeAssemblyRuns(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	AddRows(NewMatrix(2, Width), []int32{2}, NewMatrix(1, Width), []int32{0}, []float32{1})
}

func BenchmarkProduct(b *testing.B) {
	best := level
	defer func() { level = best }()
	m := maker{rand.New(rand.NewPCG(1, 1))}
	c, x, w := m.matrix(64, 3*Width), m.matrix(64, Width), m.matrix(Width, 3*Width)
	for level = Plain; level <= best; level++ {
		b.Run(level.String(), func(b *testing.B) {
			for b.Loop() {
				Mul(c, x, w)
			}
			b.ReportMetric(float64(2*len(c.Data)*Width*b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
		})
	}
}
