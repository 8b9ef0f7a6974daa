//go:build !amd64 || purego

package simd

func bestLevel() Level { return Plain }

// The vector kernels are never called at the plain level; these only let the callers compile.

func productAVX2(*float32, *float32, *float32, *float32, int, int, int, int, int, int, int) {}
func peakAVX2(int)                                                                          {}
func gatesAVX2(*float32, *float32, *float32, *float32, int)                                 {}
func gatesBackwardAVX2(*float32, *float32, *float32, *float32, *float32, int)               {}
func squareplusAVX2(*float32, int)                                                          {}
func squareplusBackwardAVX2(*float32, *float32, *float32, int)                              {}
func expAVX2(*float32, int)                                                                 {}
func weighAVX2(*float32, *float32, *float32, *int32, *int32, int, float32)                  {}
func mixValuesAVX2(*float32, *float32, *float32, *int32, *int32, int)                       {}
func mixProjectedAVX2(*float32, *float32, *float32, *int32, *int32, int)                    {}
func attendBackwardAVX2(*float32, *float32, *float32, *float32, *float32, *float32, *int32, *int32, int, float32) {
}
func addRowsAVX2(*float32, *float32, *int32, *int32, *float32, int, int, int)                 {}
func leastSumAVX2(*float32, *float32, int, float32) int                                       { return -1 }
func rowDotsAVX2(*float32, *float32, *float32, int, float32)                                  {}
func productAVX512(*float32, *float32, *float32, *float32, int, int, int, int, int, int, int) {}
func peakAVX512(int)                                                                          {}
func gatesAVX512(*float32, *float32, *float32, *float32, int)                                 {}
func gatesBackwardAVX512(*float32, *float32, *float32, *float32, *float32, int)               {}
func squareplusAVX512(*float32, int)                                                          {}
func squareplusBackwardAVX512(*float32, *float32, *float32, int)                              {}
func expAVX512(*float32, int)                                                                 {}
func weighAVX512(*float32, *float32, *float32, *int32, *int32, int, float32)                  {}
func mixValuesAVX512(*float32, *float32, *float32, *int32, *int32, int)                       {}
func mixProjectedAVX512(*float32, *float32, *float32, *int32, *int32, int)                    {}
func attendBackwardAVX512(*float32, *float32, *float32, *float32, *float32, *float32, *int32, *int32, int, float32) {
}
func addRowsAVX512(*float32, *float32, *int32, *int32, *float32, int, int, int) {}
func leastSumAVX512(*float32, *float32, int, float32) int                       { return -1 }
func rowDotsAVX512(*float32, *float32, *float32, int, float32)                  {}
