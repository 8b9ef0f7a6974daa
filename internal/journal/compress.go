package journal

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// compact gzips a large value. A decision about a constellation has thousands of changes, every few seconds.
func compact(text []byte) []byte {
	const large = 1 << 20
	if len(text) < large {
		return text
	}
	return gzipped(text)
}

// packedChanges is the start of a decision's JSON, gzipped. A decision's changes are replaced, never altered.
type packedChanges struct {
	of    []Change
	start []byte
}

// encodeDecision is compact for a decision. Two gzipped texts read as one, so many changes are packed only once.
func (b *batch) encodeDecision(d Decision) []byte {
	const many = 1000
	if len(d.Changes) < many {
		return compact(encode(b, &d))
	}
	if last := b.changes; len(last.of) != len(d.Changes) || &last.of[0] != &d.Changes[0] {
		text, err := json.Marshal(d.Changes)
		if err != nil {
			b.err = errors.Join(b.err, err)
			return nil
		}
		*last = packedChanges{d.Changes, gzipped(slices.Concat([]byte(`{"changes":`), text, []byte(",")))}
	}
	d.Changes = nil
	return slices.Concat(b.changes.start, gzipped(bytes.TrimPrefix(encode(b, &d), []byte("{"))))
}

func gzipped(text []byte) []byte {
	var packed bytes.Buffer
	// The level is valid, and writing to memory does not fail.
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = packer.Write(text)
	_ = packer.Close()
	return packed.Bytes()
}

// expanded undoes compact. No JSON starts as gzip does.
func expanded(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
