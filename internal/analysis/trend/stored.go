package trend

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	version = 1
	// mostStoredBytes is several times what the most flows take, unpacked.
	mostStoredBytes = 64 << 20
	// No count or sum that is learned comes near these.
	mostCount, mostSum = math.MaxInt32, 1e30
)

// Encode returns the memory as gzipped JSON. Of a large network it keeps the flows that have a profile; the rest are soon learned again.
func (m *Memory) Encode() ([]byte, error) {
	stored := m.memory
	stored.Version = version
	if len(m.Flows) > mostProfiles {
		stored.Flows = slices.DeleteFunc(slices.Clone(m.Flows), func(f *flow) bool { return f.Profile == nil })
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	err := errors.Join(json.NewEncoder(packer).Encode(&stored), packer.Close())
	return packed.Bytes(), err
}

// Decode reads what Encode wrote.
func Decode(packed []byte) (*Memory, error) {
	stored, err := unpack(packed)
	if stored.Version > version {
		return nil, fmt.Errorf("the traffic's history is of version %d, and this twinroute reads up to version %d", stored.Version, version)
	}
	if err == nil && !stored.sound() {
		err = errors.New("it has figures that cannot be")
	}
	if err != nil {
		return nil, fmt.Errorf("the traffic's history is damaged: %w", err)
	}
	m := &Memory{memory: stored, index: make(map[key]*flow), numbers: make(map[string]int32)}
	for number, name := range m.Names {
		m.numbers[name] = int32(number)
	}
	for _, f := range m.Flows {
		m.index[f.key] = f
	}
	if len(m.numbers) < len(m.Names) || len(m.index) < len(m.Flows) {
		return nil, errors.New("the traffic's history is damaged: it has a name or a flow twice")
	}
	return m, nil
}

// unpack reads to the end, where gzip has its checksum.
func unpack(packed []byte) (stored memory, _ error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return stored, err
	}
	text, err := io.ReadAll(io.LimitReader(unpacker, mostStoredBytes))
	if err != nil {
		return stored, err
	}
	err = json.Unmarshal(text, &stored)
	return stored, err
}

// sound reports whether the counts and sums are such as learning leaves, so that nothing divides by zero or overflows.
func (m *memory) sound() bool {
	d := &m.Day
	counted := within(0, mostCount, m.Cycles, d.Count) && within(0, mostCount, d.Seen[:]...) && within(0, mostDepth, m.Depth)
	timed := m.Step >= 0 && (m.Cycles > 0 || m.First.IsZero())
	summed := sizes(m.Surges, m.Lasted, d.Sum) && sizes(m.Misses[:]...) && sizes(d.Usual[:]...) && d.Faith.sound()
	badDay := func(t dayTotal) bool { return !sizes(t.Sum) || !within(1, mostCount, t.Slots) }
	badFlow := func(f *flow) bool { return f == nil || !f.sound(len(m.Names)) }
	return m.Version == version && counted && timed && summed &&
		!slices.ContainsFunc(d.Growth.Days, badDay) && !slices.ContainsFunc(m.Flows, badFlow)
}

func (f *flow) sound(names int) bool {
	named := within(0, int32(names)-1, f.From, f.To, f.Class) && f.From != f.To
	counted := within(0, mostCount, f.Cycles, f.Idle) && len(f.Surprises) <= mostDepth
	summed := sizes(f.Stride, f.Highest, f.Expected, math.Abs(f.Slope), math.Abs(f.Surge)) && sizes(f.Guesses[:]...) && sizes(f.Misses[:]...)
	p := f.Profile
	return named && counted && summed && (p == nil || sizes(p.Sum) && within(0, mostSum, p.Usual[:]...) && p.Faith.sound())
}

func (f faith) sound() bool { return sizes(f.Said, math.Abs(f.CameTrue)) }

func sizes(values ...float64) bool { return within(0, mostSum, values...) }

func within[T cmp.Ordered](least, most T, values ...T) bool {
	return !slices.ContainsFunc(values, func(value T) bool { return value < least || value > most })
}
