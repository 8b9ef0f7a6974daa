package simd

// LeastSum returns the first position at which a[i] + b[i] is least, or -1 unless that sum is under toBeat.
// The length must be a multiple of Width. NaN is under nothing.
func LeastSum(a, b []float32, toBeat float32) int {
	need(len(a) == len(b) && len(a)%Width == 0, "lengths of a least sum differ")
	switch {
	case len(a) == 0:
		return -1
	case level == AVX512:
		return leastSumAVX512(&a[0], &b[0], len(a)/Width, toBeat)
	case level == AVX2:
		return leastSumAVX2(&a[0], &b[0], len(a)/Width, toBeat)
	}
	best := -1
	for i, x := range a {
		if sum := x + b[i]; sum < toBeat {
			best, toBeat = i, sum
		}
	}
	return best
}
