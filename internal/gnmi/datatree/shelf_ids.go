package datatree

import (
	"unique"

	"github.com/twinroute/twinroute/internal/base/column"
)

// idList has a shelf's ids: shared with other trees, or else end to end in one text.
type idList struct {
	count  int
	shared []unique.Handle[string]
	text   string
	// bounds has where each starts in text, and then where the last ends.
	bounds column.Ints
}

func (l *idList) at(i int) string {
	if l.shared != nil {
		return l.shared[i].Value()
	}
	return l.text[l.bounds.At(i):l.bounds.At(i+1)]
}

type idWriter struct {
	shared []unique.Handle[string]
	text   []byte
	bounds []int64
}

func newIDWriter(count int, shared bool) *idWriter {
	if shared {
		return &idWriter{shared: make([]unique.Handle[string], 0, count)}
	}
	return &idWriter{bounds: make([]int64, 1, 1+count)}
}

func (w *idWriter) add(id string) {
	if w.shared != nil {
		w.shared = append(w.shared, unique.Make(id))
		return
	}
	w.text = append(w.text, id...)
	w.bounds = append(w.bounds, int64(len(w.text)))
}

// copy is add, without looking up an id that is shared already.
func (w *idWriter) copy(from *idList, i int) {
	if w.shared != nil && from.shared != nil {
		w.shared = append(w.shared, from.shared[i])
		return
	}
	w.add(from.at(i))
}

func (w *idWriter) list() idList {
	if w.shared != nil {
		return idList{count: len(w.shared), shared: w.shared}
	}
	return idList{count: len(w.bounds) - 1, text: string(w.text), bounds: column.Of(w.bounds)}
}
