// Package simd holds the float32 arithmetic of the neural networks and of the search for paths. Each
// kernel has AVX-512 and AVX2 versions, chosen at start, and a plain Go twin
// that defines it. The exported functions check shapes, since assembly cannot.
package simd

//go:generate go run -C gen . -out ../kernel_amd64.s -stubs ../kernel_amd64.go -pkg simd

// Width is the number of floats in a state. The kernels are unrolled for it.
const Width = 32

// Level is an instruction set.
type Level uint8

// The instruction sets, slowest first.
const (
	Plain Level = iota
	AVX2
	AVX512
)

func (l Level) String() string { return [...]string{"plain Go", "AVX2", "AVX-512"}[l] }

// level is the instruction set in use. Only tests change it.
var level = bestLevel()

// InUse returns the instruction set that the kernels run on.
func InUse() Level { return level }

func (l Level) lanes() int { return [...]int{1, 8, 16}[l] }

func need(ok bool, what string) {
	if !ok {
		panic("simd: " + what)
	}
}
