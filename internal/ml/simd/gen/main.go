// Command gen writes the kernels' assembly. Each kernel is described once and
// emitted for both vector widths. It is a module of its own so that users of
// twinroute do not download avo.
package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// width is the number of floats in a state; it must equal simd.Width.
const width = 32

// isa is an instruction set.
type isa struct {
	name  string
	lanes int
	// tileRows is how many rows of a product are held in registers at once.
	tileRows int
	vector   func() VecVirtual
}

func main() {
	ConstraintExpr("amd64,!purego")
	for _, set := range []isa{{"AVX2", 8, 6, YMM}, {"AVX512", 16, 8, ZMM}} {
		set.product()
		set.peak()
		set.gates()
		set.gatesBackward()
		set.squareplus()
		set.squareplusBackward()
		set.exponential()
		set.weigh()
		set.mix("mixValues", width, tokenFloats)
		set.mix("mixProjected", 3*width, 3*width)
		set.attendBackward()
		set.addRows()
		set.rowDots()
		set.leastSum()
	}
	Generate()
}

// function begins a kernel.
func (s isa) function(name, parameters string) {
	TEXT(name+s.name, NOSPLIT, "func("+parameters+")")
	Pragma("noescape")
}

func end() {
	VZEROUPPER()
	RET()
}

func argument(name string) Register { return Load(Param(name), GP64()) }

func at(base Register, floats int) Mem { return Mem{Base: base, Disp: 4 * floats} }

// repeat emits a loop that counts down a register, which must start above zero.
func repeat(label string, count Register, body func()) {
	Label(label)
	body()
	DECQ(count)
	JNZ(LabelRef(label))
}

// eachVector visits the offsets, in floats, of the vectors of one state.
func (s isa) eachVector(body func(offset int)) {
	for offset := 0; offset < width; offset += s.lanes {
		body(offset)
	}
}

func advance(floats int, pointers ...Register) {
	for _, p := range pointers {
		ADDQ(U32(4*floats), p)
	}
}

func (s isa) load(from Op) VecVirtual {
	v := s.vector()
	VMOVUPS(from, v)
	return v
}

func (s isa) broadcast(from Op) VecVirtual {
	v := s.vector()
	VBROADCASTSS(from, v)
	return v
}

// apply returns a new vector that holds "a op b".
func (s isa) apply(op func(...Op), a, b Op) VecVirtual {
	v := s.vector()
	op(b, a, v)
	return v
}

var constants = map[float32]Mem{}

// constant returns a table that holds a value in every lane.
func constant(value float32) Mem {
	if _, ok := constants[value]; !ok {
		name := strings.NewReplacer(".", "p", "-", "m", "+", "").Replace(fmt.Sprint("all", value))
		constants[value] = GLOBL(name, RODATA|NOPTR)
		for lane := range 16 {
			DATA(4*lane, F32(value))
		}
	}
	return constants[value]
}
