package modelcodec

import (
	"fmt"
	"reflect"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// Leaf is a value that is set.
type Leaf struct {
	Name  string
	Value *gnmi.TypedValue
}

// Walk visits each container of a struct that has leaves, always in the same order. Unlike the rest of
// the package it takes any struct. The slices that it shows are used again, and their elements are not.
func Walk(value ygot.GoStruct, visit func(path datatree.Path, leaves []Leaf)) error {
	w := walker{visit: visit}
	root := reflect.ValueOf(value).Elem()
	return w.walk(layoutOf(root.Type()), root, make(datatree.Path, 0, 32))
}

type walker struct {
	visit  func(datatree.Path, []Leaf)
	leaves []Leaf
}

func (w *walker) walk(parent *member, value reflect.Value, path datatree.Path) error {
	w.leaves = w.leaves[:0]
	for _, m := range parent.members {
		if m.kind != leaf || value.Field(m.field).IsZero() {
			continue
		}
		typed, err := typedValue(value.Field(m.field))
		if err != nil {
			return fmt.Errorf("%s: %w", path.To(m.name), err)
		}
		w.leaves = append(w.leaves, Leaf{m.name, typed})
	}
	if len(w.leaves) > 0 {
		w.visit(path, w.leaves)
	}
	for _, m := range parent.members {
		var err error
		switch {
		case m.kind == plain:
			err = w.walk(m, value, append(path, m.elem))
		case m.kind == leaf || value.Field(m.field).IsNil():
		case m.kind == container:
			child := value.Field(m.field).Elem()
			err = w.walk(layoutOf(child.Type()), child, append(path, m.elem))
		default:
			err = w.walkList(m, value.Field(m.field), path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) walkList(m *member, entries reflect.Value, path datatree.Path) error {
	simple := m.schema != nil && (entries.Type().Key().Kind() == reflect.String || reflect.Zero(entries.Type().Key()).CanUint())
	for _, e := range sortedEntries(entries) {
		elem := &gnmi.PathElem{Name: m.name}
		var err error
		if simple {
			elem.Key = map[string]string{m.schema.Key: e.key}
		} else if elem.Key, err = ygot.PathKeyFromStruct(e.value); err != nil {
			return fmt.Errorf("%s: %w", path.To(m.name), err)
		}
		if err := w.walk(layoutOf(e.value.Type().Elem()), e.value.Elem(), append(path, elem)); err != nil {
			return err
		}
	}
	return nil
}

func typedValue(field reflect.Value) (*gnmi.TypedValue, error) {
	if field.Kind() == reflect.Pointer || field.Kind() == reflect.Interface {
		switch value := field.Elem(); {
		case value.Kind() == reflect.String:
			return &gnmi.TypedValue{Value: &gnmi.TypedValue_StringVal{StringVal: value.String()}}, nil
		case value.CanUint():
			return &gnmi.TypedValue{Value: &gnmi.TypedValue_UintVal{UintVal: value.Uint()}}, nil
		}
	}
	return ygot.EncodeTypedValue(field.Interface(), gnmi.Encoding_JSON)
}
