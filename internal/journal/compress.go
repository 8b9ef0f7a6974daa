package journal

import (
	"bytes"
	"compress/gzip"
	"io"
)

// compact gzips a large value. A decision about a constellation has thousands of changes, every few seconds.
func compact(text []byte) []byte {
	const large = 1 << 20
	if len(text) < large {
		return text
	}
	return gzipped(text)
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
