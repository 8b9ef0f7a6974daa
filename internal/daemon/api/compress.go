package api

import (
	"compress/gzip"
	"net/http"
	"strings"
)

// compressed packs an answer for a client that takes gzip. A large twin shrinks to a tenth, which a phone needs.
func compressed(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Accept-Encoding")
		if !takesGzip(r) {
			handle(w, r)
			return
		}
		packing := &packer{ResponseWriter: w}
		handle(packing, r)
		if packing.gzip != nil {
			_ = packing.gzip.Close()
		}
	}
}

// takesGzip goes by a plain mention. One with a weight may be a refusal, and a plain answer is always right.
func takesGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if strings.TrimSpace(coding) == "gzip" {
			return true
		}
	}
	return false
}

// packer packs the body of a success, whose handler must call WriteHeader.
type packer struct {
	http.ResponseWriter
	gzip *gzip.Writer
}

func (p *packer) WriteHeader(status int) {
	if status == http.StatusOK {
		p.Header().Set("Content-Encoding", "gzip")
		p.gzip, _ = gzip.NewWriterLevel(p.ResponseWriter, gzip.BestSpeed)
	}
	p.ResponseWriter.WriteHeader(status)
}

func (p *packer) Write(data []byte) (int, error) {
	if p.gzip == nil {
		return p.ResponseWriter.Write(data)
	}
	return p.gzip.Write(data)
}
