package modelcodec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/openconfig/goyang/pkg/yang"
	"github.com/openconfig/ygot/ygot"
	"github.com/openconfig/ygot/ytypes"

	"github.com/twinroute/twinroute/internal/gnmi/openconfig"
)

func keyText(key reflect.Value) string {
	switch {
	case key.Kind() == reflect.String:
		return key.String()
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10)
	}
	return fmt.Sprint(key.Interface())
}

var unsignedKinds = map[yang.TypeKind]reflect.Kind{
	yang.Yuint8: reflect.Uint8, yang.Yuint16: reflect.Uint16, yang.Yuint32: reflect.Uint32, yang.Yuint64: reflect.Uint64,
}

// allows reports whether a value that is no pointer is valid for a type, or for some part of a union.
func allows(t *yang.YangType, value reflect.Value) bool {
	switch t.Kind {
	case yang.Yunion:
		return slices.ContainsFunc(t.Type, func(part *yang.YangType) bool { return allows(part, value) })
	case yang.Ybool:
		return value.Kind() == reflect.Bool
	case yang.Ystring:
		return value.Kind() == reflect.String && ytypes.ValidateStringRestrictions(t, value.String()) == nil
	}
	return value.CanUint() && value.Kind() == unsignedKinds[t.Kind] && ytypes.ValidateUintRestrictions(t, value.Uint()) == nil
}

// enumNames has the values of a field's type, and is nil unless that is an enumeration or an identity.
func enumNames(field reflect.Value) map[int64]ygot.EnumDefinition {
	if field.Kind() != reflect.Int64 {
		return nil
	}
	return openconfig.ΛEnum[field.Type().Name()]
}

func qualified(name ygot.EnumDefinition) string {
	if name.DefiningModule == "" {
		return name.Name
	}
	return name.DefiningModule + ":" + name.Name
}

// appendLeaf writes a field that is set as JSON.
func appendLeaf(text []byte, t *yang.YangType, field reflect.Value) (_ []byte, ok bool) {
	if names := enumNames(field); names != nil {
		name, known := names[field.Int()]
		return strconv.AppendQuote(text, qualified(name)), known
	}
	switch field.Kind() {
	case reflect.Pointer, reflect.Interface:
		return appendScalar(text, t, field.Elem())
	case reflect.Slice:
		text, ok = append(text, '['), field.Len() > 0 && distinctNumbers(field)
		for i := 0; ok && i < field.Len(); i++ {
			text, ok = appendScalar(text, t, field.Index(i))
			text = append(text, ',')
		}
		return append(text[:len(text)-1], ']'), ok
	}
	return text, false
}

func distinctNumbers(values reflect.Value) bool {
	numbers, ok := values.Interface().([]uint8)
	return ok && len(slices.Compact(slices.Sorted(slices.Values(numbers)))) == len(numbers)
}

func appendScalar(text []byte, t *yang.YangType, value reflect.Value) ([]byte, bool) {
	if !allows(t, value) {
		return text, false
	}
	switch value.Kind() {
	case reflect.Bool:
		return strconv.AppendBool(text, value.Bool()), true
	case reflect.String:
		escaped := func(c rune) bool { return c < ' ' || c > '~' || strings.ContainsRune(`"\<>&`, c) }
		return append(append(append(text, '"'), value.String()...), '"'), !strings.ContainsFunc(value.String(), escaped)
	case reflect.Uint64:
		return append(strconv.AppendUint(append(text, '"'), value.Uint(), 10), '"'), true
	}
	return strconv.AppendUint(text, value.Uint(), 10), true
}

// leafFrom returns the value of a field that some decoded JSON stands for.
func leafFrom(decoded any, t *yang.YangType, field reflect.Value) (value reflect.Value, ok bool) {
	for number, name := range enumNames(field) {
		if decoded == name.Name || decoded == qualified(name) {
			return reflect.ValueOf(number).Convert(field.Type()), true
		}
	}
	switch field.Kind() {
	case reflect.Pointer:
		value = reflect.New(field.Type().Elem())
		return value, setScalar(value.Elem(), decoded) && allows(t, value.Elem())
	case reflect.Interface:
		return unionFrom(decoded, t, field.Type())
	case reflect.Slice:
		items, _ := decoded.([]any)
		value = reflect.MakeSlice(field.Type(), len(items), len(items))
		for i, item := range items {
			if !setScalar(value.Index(i), item) || !allows(t, value.Index(i)) {
				return value, false
			}
		}
		return value, len(items) > 0 && distinctNumbers(value)
	}
	return value, false
}

// unionFrom takes only text that starts with a digit, which no name of an enumeration does, and only if it can be read in one way.
func unionFrom(decoded any, t *yang.YangType, union reflect.Type) (value reflect.Value, ok bool) {
	if text, isText := decoded.(string); isText && (text == "" || text[0] < '0' || text[0] > '9') {
		return value, false
	}
	readings := 0
	for _, part := range [...]reflect.Type{
		reflect.TypeFor[openconfig.UnionString](), reflect.TypeFor[openconfig.UnionUint8](), reflect.TypeFor[openconfig.UnionUint16](),
		reflect.TypeFor[openconfig.UnionUint32](), reflect.TypeFor[openconfig.UnionUint64](),
	} {
		if candidate := reflect.New(part).Elem(); setScalar(candidate, decoded) && allows(t, candidate) {
			value = candidate
			readings++
		}
	}
	return value, readings == 1 && value.Type().AssignableTo(union)
}

func setScalar(value reflect.Value, decoded any) bool {
	setNumber := func(digits string) bool {
		number, err := strconv.ParseUint(digits, 10, value.Type().Bits())
		value.SetUint(number)
		return err == nil
	}
	switch decoded := decoded.(type) {
	case bool:
		if value.Kind() == reflect.Bool {
			value.SetBool(decoded)
			return true
		}
	case string:
		if value.Kind() == reflect.String {
			value.SetString(decoded)
			return true
		}
		return value.Kind() == reflect.Uint64 && setNumber(decoded)
	case json.Number:
		return value.CanUint() && value.Kind() != reflect.Uint64 && setNumber(string(decoded))
	}
	return false
}
