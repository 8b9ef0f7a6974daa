package modelcodec

import (
	"reflect"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/gnmi/openconfig"
)

// Edit applies a Set that only deletes and replaces whole list entries, all with valid values. Its paths must be whole.
// The result shares with the configuration all that the Set leaves alone, so neither may be altered.
func Edit(config *openconfig.Device, edits *gnmi.SetRequest) (_ *openconfig.Device, ok bool) {
	if len(edits.GetUpdate()) > 0 || len(edits.GetPrefix().GetElem()) > 0 {
		return nil, false
	}
	result := new(*config)
	e, root := editor{own: make(map[uintptr]bool)}, reflect.ValueOf(result).Elem()
	for _, path := range edits.GetDelete() {
		if !e.edit(root, path.GetElem(), nil) {
			return nil, false
		}
	}
	for _, update := range edits.GetReplace() {
		text := update.GetVal().GetJsonIetfVal()
		if len(text) == 0 || !e.edit(root, update.GetPath().GetElem(), text) {
			return nil, false
		}
	}
	return result, true
}

// editor copies each struct and map on the way to a change, once.
type editor struct {
	// own has the addresses of the copies, and kept holds them so that no address is used again.
	own  map[uintptr]bool
	kept []any
}

// edit replaces the entry at a path below a struct, or with no text deletes it.
func (e *editor) edit(value reflect.Value, path []*gnmi.PathElem, text []byte) bool {
	m := layoutOf(value.Type())
	var elem *gnmi.PathElem
	for m.kind == plain {
		if len(path) == 0 || len(elem.GetKey()) > 0 {
			return false
		}
		elem, path = path[0], path[1:]
		if m = m.find(elem.GetName()); m == nil || m.declined {
			return false
		}
	}
	field := value.Field(m.field)
	if m.kind == container && len(elem.GetKey()) == 0 {
		field.Set(e.copied(field))
		ok := e.edit(field.Elem(), path, text)
		if field.Elem().IsZero() {
			field.SetZero()
		}
		return ok
	}
	if m.kind != list || field.Type().Key().Kind() != reflect.String || len(elem.GetKey()) != 1 {
		return false
	}
	name := elem.GetKey()[m.schema.Key]
	return name != "" && name != "*" && e.editEntry(m, field, reflect.ValueOf(name), path, text)
}

func (e *editor) editEntry(m *member, entries, key reflect.Value, rest []*gnmi.PathElem, text []byte) bool {
	entries.Set(e.copied(entries))
	switch entry := entries.MapIndex(key); {
	case len(rest) > 0 && !entry.IsValid():
		return false
	case len(rest) > 0:
		entry = e.copied(entry)
		entries.SetMapIndex(key, entry)
		return e.edit(entry.Elem(), rest, text)
	case text == nil:
		entries.SetMapIndex(key, reflect.Value{})
		if entries.Len() == 0 {
			entries.SetZero()
		}
		return true
	}
	entry := reflect.New(entries.Type().Elem().Elem())
	if !unmarshal(text, entry.Elem()) {
		return false
	}
	entries.SetMapIndex(key, entry)
	stated, keyed := keyOf(m, entry.Elem())
	return keyed && stated.Equal(key)
}

// copied returns a map, or a pointer to a struct, that may be altered. The original may be nil.
func (e *editor) copied(original reflect.Value) (own reflect.Value) {
	switch {
	case e.own[original.Pointer()]:
		return original
	case original.Kind() == reflect.Map:
		own = reflect.MakeMapWithSize(original.Type(), original.Len())
		for key, value := range original.Seq2() {
			own.SetMapIndex(key, value)
		}
	default:
		own = reflect.New(original.Type().Elem())
		if !original.IsNil() {
			own.Elem().Set(original.Elem())
		}
	}
	e.own[own.Pointer()] = true
	e.kept = append(e.kept, own.Interface())
	return own
}
