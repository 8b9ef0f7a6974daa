package trend

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	version = 1
	// mostStoredBytes is several times what the most flows take, unpacked.
	mostStoredBytes = 64 << 20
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
	text, err := gzip.NewReader(bytes.NewReader(packed))
	var stored memory
	if err == nil {
		err = json.NewDecoder(io.LimitReader(text, mostStoredBytes)).Decode(&stored)
	}
	switch {
	case stored.Version > version:
		return nil, fmt.Errorf("the traffic's history is of version %d, and this twinroute reads up to version %d", stored.Version, version)
	case err != nil:
		return nil, fmt.Errorf("the traffic's history is damaged: %w", err)
	case stored.Depth < 0 || stored.Depth > mostDepth || stored.Cycles < 0 || slices.Contains(stored.Flows, nil):
		return nil, errors.New("the traffic's history is damaged")
	}
	m := &Memory{memory: stored, index: make(map[key]*flow), numbers: make(map[string]int32)}
	for number, name := range m.Names {
		m.numbers[name] = int32(number)
	}
	for _, f := range m.Flows {
		m.index[f.key] = f
	}
	return m, nil
}
