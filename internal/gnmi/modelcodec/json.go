package modelcodec

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/openconfig/ygot/ygot"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// Marshal returns a struct as RFC 7951 has it, with modules in its names. It is not ok unless the struct is valid.
func Marshal(value ygot.GoStruct) (text []byte, ok bool) {
	if !isStruct(value) {
		return nil, false
	}
	var w writer
	ok = w.object(reflect.ValueOf(value).Elem(), "")
	return w.text, ok
}

type writer struct{ text []byte }

// object declines an empty struct.
func (w *writer) object(value reflect.Value, module string) bool {
	written, ok := w.members(layoutOf(value.Type()), value, module)
	return written && ok
}

func (w *writer) members(parent *member, value reflect.Value, module string) (written, ok bool) {
	separator := byte('{')
	for _, m := range parent.members {
		if m.kind != plain && value.Field(m.field).IsZero() {
			continue
		}
		start := len(w.text)
		w.text = append(w.text, separator, '"')
		if m.module != module {
			w.text = append(append(w.text, m.module...), ':')
		}
		w.text = append(append(w.text, m.name...), '"', ':')
		filled := true
		if m.kind == plain {
			filled, ok = w.members(m, value, m.module)
		} else {
			ok = !m.declined && w.field(m, value.Field(m.field))
		}
		switch {
		case !ok || filled && m.declined:
			return false, false
		case filled:
			separator = ','
		default:
			w.text = w.text[:start]
		}
	}
	w.text = append(w.text, '}')
	return separator == ',', true
}

func (w *writer) field(m *member, field reflect.Value) (ok bool) {
	switch m.kind {
	case leaf:
		w.text, ok = appendLeaf(w.text, m.schema.Type, field)
		return ok
	case container:
		return w.object(field.Elem(), m.module)
	}
	separator := byte('[')
	for _, e := range sortedEntries(field) {
		if e.value.IsNil() {
			return false
		}
		w.text, separator = append(w.text, separator), ','
		if key, keyed := keyOf(m, e.value.Elem()); !keyed || keyText(key) != e.key || !w.object(e.value.Elem(), m.module) {
			return false
		}
	}
	w.text = append(w.text, ']')
	return field.Len() > 0
}

// unmarshal fills an empty struct, if the JSON is valid for it.
func unmarshal(text []byte, into reflect.Value) bool {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil || decoder.InputOffset() != int64(len(text)) {
		return false
	}
	return fill(layoutOf(into.Type()), decoded, into)
}

func fill(parent *member, decoded any, into reflect.Value) bool {
	object, _ := decoded.(map[string]any)
	for name, value := range object {
		m := parent.find(datatree.Unqualified(name))
		if m == nil || m.declined {
			return false
		}
		if _, twice := object[m.name]; twice && name != m.name || name != m.name && name[:len(name)-len(m.name)-1] != m.module {
			return false
		}
		if m.kind == plain && !fill(m, value, into) || m.kind != plain && !fillField(m, value, into.Field(m.field)) {
			return false
		}
	}
	return len(object) > 0
}

func fillField(m *member, decoded any, field reflect.Value) bool {
	switch m.kind {
	case leaf:
		value, ok := leafFrom(decoded, m.schema.Type, field)
		if ok && !field.IsZero() {
			// A key is stated twice.
			return field.Kind() == reflect.Pointer && field.Elem().Equal(value.Elem())
		} else if ok {
			field.Set(value)
		}
		return ok
	case container:
		field.Set(reflect.New(field.Type().Elem()))
		return fill(layoutOf(field.Type().Elem()), decoded, field.Elem())
	}
	items, _ := decoded.([]any)
	field.Set(reflect.MakeMapWithSize(field.Type(), len(items)))
	for _, item := range items {
		entry := reflect.New(field.Type().Elem().Elem())
		object, _ := item.(map[string]any)
		if object[m.schema.Key] == nil || !fill(layoutOf(entry.Type().Elem()), item, entry.Elem()) {
			return false
		}
		key, keyed := keyOf(m, entry.Elem())
		if !keyed || key.Type() != field.Type().Key() {
			return false
		}
		field.SetMapIndex(key, entry)
	}
	return len(items) > 0 && field.Len() == len(items)
}
