package reference

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"strings"
	"testing"
)

// Key is one key of a config file. Default and Help are Markdown.
type Key struct {
	Name, Default, Help string
}

// Table returns a table of keys. A key with no help fails the test.
func Table(t *testing.T, keys []Key) string {
	t.Helper()
	table := Header("Key", "Default", "Meaning")
	for _, key := range keys {
		if key.Help == "" {
			t.Errorf("the key %s has no help", key.Name)
		}
		table += Row("`"+key.Name+"`", cmp.Or(key.Default, "none"), key.Help)
	}
	return table
}

// KeysOf lists the keys of a struct in a Go file: its fields that have a json tag. A field's comment is its help,
// and may end with "Default: ...". A field that holds other structs of that file is followed by their keys.
func KeysOf(t *testing.T, path, name string) []Key {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	all := make(structs)
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.TypeSpec); ok {
			all[spec.Name.Name], _ = spec.Type.(*ast.StructType)
		}
	}
	if all[name] == nil {
		t.Fatalf("%s has no struct %s", path, name)
	}
	return all.keys(all[name], "")
}

// structs are those of one file, by name.
type structs map[string]*ast.StructType

func (s structs) keys(of *ast.StructType, prefix string) (keys []Key) {
	for _, field := range of.Fields.List {
		if field.Tag == nil {
			continue
		}
		key := keyOf(field, prefix)
		inner, separator := s.heldBy(field.Type)
		if inner == nil || key.Help != "" {
			keys = append(keys, key)
		}
		if inner != nil {
			keys = append(keys, s.keys(inner, key.Name+separator)...)
		}
	}
	return keys
}

// heldBy returns the struct that a type is, or is a list of, and what stands before the names of its keys.
func (s structs) heldBy(kind ast.Expr) (inner *ast.StructType, separator string) {
	switch kind := kind.(type) {
	case *ast.Ident:
		return s[kind.Name], "."
	case *ast.ArrayType:
		inner, separator = s.heldBy(kind.Elt)
		return inner, "[]" + separator
	}
	return nil, ""
}

func keyOf(field *ast.Field, prefix string) Key {
	tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
	name, _, _ := strings.Cut(tag.Get("json"), ",")
	comment := strings.Join(strings.Fields(field.Doc.Text()), " ")
	help, otherwise, _ := strings.Cut(comment, " Default: ")
	if tag.Get("need") == "true" {
		otherwise = "required"
	}
	return Key{Name: prefix + name, Default: strings.TrimSuffix(otherwise, "."), Help: help}
}
