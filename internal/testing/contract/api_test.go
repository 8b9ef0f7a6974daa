package contract

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/doc"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// promisedFile has a line for each name that docs/guides/library.md, the examples and the Example functions show.
const promisedFile = "testdata/api.txt"

// libraryFolders lists the packages that another module can import.
func libraryFolders(t *testing.T) []string {
	t.Helper()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(readGraph(t))), func(folder string) bool {
		return isInternal(folder) || strings.HasPrefix(folder, "cmd/") || strings.HasPrefix(folder, "examples/")
	})
}

func libraryPackages(t *testing.T) (paths []string) {
	t.Helper()
	for _, folder := range libraryFolders(t) {
		paths = append(paths, path.Join(module, folder))
	}
	return paths
}

// compiled returns an importer of some packages and of all that they import.
func compiled(t *testing.T, packages ...string) types.Importer {
	t.Helper()
	files := make(map[string]string)
	listed := goCommand(t, root, append([]string{"list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, packages...)...)
	for line := range strings.Lines(listed) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[name] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) { return os.Open(files[name]) })
}

// api is what some packages export.
type api struct {
	// objects is by a name such as twin.Plan.
	objects map[string]types.Object
	// aliases are the names that internal types go by outside.
	aliases map[*types.TypeName]string
}

func newAPI(packages ...*types.Package) *api {
	a := &api{objects: make(map[string]types.Object), aliases: make(map[*types.TypeName]string)}
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			a.objects[p.Name()+"."+name] = p.Scope().Lookup(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.objects)) {
		alias, isType := a.objects[name].(*types.TypeName)
		if !isType || !alias.Exported() {
			continue
		}
		named, isNamed := types.Unalias(alias.Type()).(*types.Named)
		if isNamed && named.Obj().Pkg() != nil && isInternal(named.Obj().Pkg().Path()) && a.aliases[named.Obj()] == "" {
			a.aliases[named.Obj()] = name
		}
	}
	return a
}

// describe says what a name is, as the file of promises does. A field or a method may be a promoted one.
func (a *api) describe(name string) string {
	parts := strings.Split(name, ".")
	object := a.objects[parts[0]+"."+parts[1]]
	if object != nil && len(parts) > 2 {
		object, _, _ = types.LookupFieldOrMethod(object.Type(), true, nil, parts[2])
	}
	switch object := object.(type) {
	case *types.Const:
		return "const " + a.spell(object.Type())
	case *types.Var:
		return a.spell(object.Type())
	case *types.Func:
		if object.Signature().Recv() != nil {
			return "method " + a.spell(object.Type())
		}
		return a.spell(object.Type())
	case *types.TypeName:
		// A struct may gain fields. An interface is spelt whole, since a further method would break those who implement it.
		if _, isStruct := object.Type().Underlying().(*types.Struct); isStruct {
			return "struct"
		}
		return a.spell(object.Type().Underlying())
	}
	return "gone"
}

// broken lists the promises that are not kept.
func (a *api) broken(promises string) (broken []string) {
	for line := range strings.Lines(promises) {
		name, promised, _ := strings.Cut(strings.TrimSpace(line), " ")
		if now := a.describe(name); now != promised {
			broken = append(broken, fmt.Sprintf("%s was %s, and is %s", name, promised, now))
		}
	}
	return broken
}

// spell writes a type without the names of parameters, which may change.
func (a *api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return cmp.Or(a.aliases[t.Obj()], types.TypeString(t, (*types.Package).Name))
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Signature:
		parameters, results := a.spellEach(t.Params()), a.spellEach(t.Results())
		if t.Variadic() {
			last := len(parameters) - 1
			parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
		}
		return strings.TrimSuffix("func("+strings.Join(parameters, ", ")+") ("+strings.Join(results, ", ")+")", " ()")
	case *types.Interface:
		var methods []string
		for m := range t.Methods() {
			methods = append(methods, m.Name()+" "+a.spell(m.Type()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	default:
		return types.TypeString(t, (*types.Package).Name)
	}
}

func (a *api) spellEach(list *types.Tuple) (spelt []string) {
	for v := range list.Variables() {
		spelt = append(spelt, a.spell(v.Type()))
	}
	return spelt
}

func TestTheAPIKeepsItsPromises(t *testing.T) {
	paths := libraryPackages(t)
	reader := compiled(t, paths...)
	var packages []*types.Package
	for _, name := range paths {
		packages = append(packages, must(reader.Import(name)))
	}
	for _, promise := range newAPI(packages...).broken(string(must(os.ReadFile(promisedFile)))) {
		t.Error(promise)
	}
}

func TestOnlyALossOrAChangeBreaksAPromise(t *testing.T) {
	const promises = "p.T struct\np.T.A int\np.T.M method func(string) (error)\n"
	const method = "; func (*T) M(renamed string) error { return nil }"
	for source, want := range map[string]string{
		"func New() {}; type T struct{ A, B int }" + method:       "",
		"type U struct{ A int }; type T struct{ *U }" + method:    "",
		"type T struct{ A uint }" + method:                        "p.T.A was int, and is uint",
		"type T struct{ a int }" + method:                         "p.T.A was int, and is gone",
		"type T struct{ A int }; func (T) M() error { panic(0) }": "p.T.M was method func(string) (error), and is method func() (error)",
	} {
		positions := token.NewFileSet()
		file := must(parser.ParseFile(positions, "", "package p; "+source, 0))
		p := must(new(types.Config).Check("p", positions, []*ast.File{file}, nil))
		expect(t, source, strings.Join(newAPI(p).broken(promises), "; "), want)
	}
}

func TestEachExportedPackageHasAnExampleThatRuns(t *testing.T) {
	for _, folder := range libraryFolders(t) {
		var files []*ast.File
		for _, name := range must(filepath.Glob(filepath.Join(root, folder, "*_test.go"))) {
			files = append(files, must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)))
		}
		if !slices.ContainsFunc(doc.Examples(files...), func(e *doc.Example) bool { return e.Output != "" }) {
			t.Errorf("%s has no Example with an output", path.Join(module, folder))
		}
	}
}
