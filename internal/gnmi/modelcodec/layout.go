// Package modelcodec reads, writes and checks OpenConfig's generated structs far faster than ygot, by working out
// each type's layout once. It takes only the plain cases. It declines all else, valid or not, and leaves that to ygot.
package modelcodec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/goyang/pkg/yang"
	"github.com/openconfig/ygot/util"
	"github.com/openconfig/ygot/ygot"

	"github.com/twinroute/twinroute/internal/gnmi/openconfig"
)

type kind uint8

const (
	// plain is a container that has no struct of its own, such as config.
	plain kind = iota
	leaf
	container
	list
)

// member is a node of the model, within one struct. The struct itself is a plain member.
type member struct {
	kind         kind
	name, module string
	elem         *gnmi.PathElem
	// members are a plain one's, by name.
	members []*member
	// field is the place in the struct of any other.
	field int
	// schema is nil where the model has a choice on the way. A leaf's is that of its type.
	schema *yang.Entry
	// declined says that the member is state, or has rules that only ygot checks.
	declined bool
}

var layouts sync.Map

// layoutOf takes a struct's type.
func layoutOf(t reflect.Type) *member {
	if known, ok := layouts.Load(t); ok {
		return known.(*member)
	}
	root := &member{schema: openconfig.SchemaTree[t.Name()]}
	for field := range t.Fields() {
		modules := strings.Split(field.Tag.Get("module"), "|")
		paths := strings.Split(field.Tag.Get("path"), "|")
		for i, path := range paths {
			root.add(strings.Split(path, "/"), strings.Split(modules[i], "/"), field)
		}
	}
	layouts.Store(t, root)
	return root
}

func (m *member) add(names, modules []string, field reflect.StructField) {
	child := m.find(names[0])
	if child == nil {
		child = &member{name: names[0], module: modules[0], elem: &gnmi.PathElem{Name: names[0]}}
		if m.schema != nil {
			child.schema = m.schema.Dir[child.name]
		}
		child.declined = child.schema == nil || child.schema.ReadOnly() || hasBounds(child.schema)
		m.members = append(m.members, child)
		slices.SortFunc(m.members, func(a, b *member) int { return cmp.Compare(a.name, b.name) })
	}
	if len(names) > 1 {
		child.add(names[1:], modules[1:], field)
		return
	}
	child.field = field.Index[0]
	switch t := field.Type; {
	case t.Kind() == reflect.Map:
		child.kind = list
	case t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct:
		child.kind = container
	default:
		child.kind = leaf
		if !child.declined {
			resolved, err := util.ResolveIfLeafRef(child.schema)
			child.schema, child.declined = resolved, err != nil
		}
	}
}

func hasBounds(schema *yang.Entry) bool {
	bounds := schema.ListAttr
	return bounds != nil && (bounds.MinElements > 0 || bounds.MaxElements > 0 && bounds.MaxElements < 1<<32)
}

func (m *member) find(name string) *member {
	for _, child := range m.members {
		if child.name == name {
			return child
		}
	}
	return nil
}

// keyOf returns the key that a list entry has in its own leaves, if there is just one and it is set.
func keyOf(list *member, entry reflect.Value) (reflect.Value, bool) {
	key := layoutOf(entry.Type()).find(list.schema.Key)
	if key == nil || key.kind != leaf || entry.Field(key.field).Kind() != reflect.Pointer || entry.Field(key.field).IsNil() {
		return reflect.Value{}, false
	}
	return entry.Field(key.field).Elem(), true
}

// entry is one of a list's, with its key as text.
type entry struct {
	key   string
	value reflect.Value
}

// sortedEntries lists them as ygot does. The values are pointers.
func sortedEntries(entries reflect.Value) []entry {
	sorted := make([]entry, 0, entries.Len())
	for key, value := range entries.Seq2() {
		sorted = append(sorted, entry{keyText(key), value})
	}
	slices.SortFunc(sorted, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	return sorted
}

// isStruct is false for a nil pointer.
func isStruct(value ygot.GoStruct) bool {
	v := reflect.ValueOf(value)
	return v.Kind() == reflect.Pointer && !v.IsNil()
}
