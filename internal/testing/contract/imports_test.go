package contract

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/twinroute/twinroute"
	root   = "../../.."
)

// folders is a list of them, with spaces between. Each stands for all that is in it, but "." only for the root package.
type folders string

func (f folders) have(pkg string) bool {
	return slices.ContainsFunc(strings.Fields(string(f)), func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

const (
	foundation folders = "twin internal/format internal/gnmi"
	stages     folders = "telemetry predictor policy southbound"
	farSide    folders = "internal/agent internal/lab"
	simulator  folders = "internal/analysis/packetsim"
)

// layers has the top folders, the lowest first. None imports from a layer above its own. CONTRIBUTING.md says why.
var layers = []folders{
	"internal/base",
	foundation,
	"internal/analysis internal/device internal/journal internal/ml internal/satellite",
	stages,
	"controller internal/calibration",
	"config internal/discovery internal/importer internal/training",
	"internal/daemon",
	". examples",
	farSide,
	"cmd internal/cli",
	"internal/testing",
}

// A rule keeps some folders, by any chain of imports, to certain others or away from them.
type rule struct {
	why          string
	from, except folders
	only, never  folders
}

var rules = []rule{
	{why: "the stages meet only in the controller", from: "telemetry", never: "predictor policy southbound"},
	{why: "the stages meet only in the controller", from: "predictor", never: "telemetry policy southbound"},
	{why: "the stages meet only in the controller", from: "policy", never: "telemetry predictor southbound"},
	{why: "the stages meet only in the controller", from: "southbound", never: "telemetry predictor policy"},
	{why: "a config is plain data", from: "config", only: "config internal/base " + foundation},
	{
		why:  "the two ends of the wire must not share a mistake",
		from: farSide, except: "internal/lab/demo", only: farSide + " internal/base " + foundation + " " + simulator,
	},
	{why: "the two ends of the wire must not share a mistake", from: "controller " + stages, never: "internal/gnmi/server"},
	{why: "the simulator marks the predictor's work", from: "controller " + stages, never: simulator},
	{why: "the simulator marks the predictor's work", from: simulator, only: simulator + " internal/base " + foundation},
}

func (r rule) forbids(from, to string) bool {
	return r.from.have(from) && !r.except.have(from) && (r.never.have(to) || r.only != "" && !r.only.have(to))
}

// graph gives each package's imports of the module's own, all by folder.
type graph map[string][]string

// readGraph takes the files of every system, and leaves out the imports of tests.
func readGraph(t *testing.T) graph {
	t.Helper()
	g := make(graph)
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && outsideModule(name):
			return fs.SkipDir
		case path.Ext(name) == ".go":
			return g.addFile(name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func outsideModule(folder string) bool {
	_, err := os.Stat(filepath.Join(root, folder, "go.mod"))
	return err == nil || path.Base(folder) == "testdata" || path.Base(folder)[0] == '.'
}

func (g graph) addFile(name string) error {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ImportsOnly)
	if err != nil {
		return err
	}
	imports := g[path.Dir(name)]
	for _, spec := range file.Imports {
		rest, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`)+"/", module+"/")
		if ours && !strings.HasSuffix(name, "_test.go") && !slices.Contains(imports, path.Clean(rest)) {
			imports = append(imports, path.Clean(rest))
		}
	}
	g[path.Dir(name)] = imports
	return nil
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer folders) bool { return layer.have(pkg) })
}

func isInternal(pkg string) bool { return strings.Contains("/"+pkg+"/", "/internal/") }

func (g graph) faults() (faults []string) {
	for _, from := range slices.Sorted(maps.Keys(g)) {
		if layerOf(from) < 0 {
			faults = append(faults, from+" is in no layer; move it, or add its top folder here and in CONTRIBUTING.md")
			continue
		}
		for _, to := range g[from] {
			if layerOf(to) > layerOf(from) {
				faults = append(faults, fmt.Sprintf("%s imports %s, which is in a layer above it", from, to))
			}
			if folders("examples").have(from) && isInternal(to) {
				faults = append(faults, fmt.Sprintf("%s imports %s, which its readers cannot", from, to))
			}
		}
		faults = append(faults, g.brokenRules(from)...)
	}
	return faults
}

// brokenRules gives the shortest chain to each package that one may not reach.
func (g graph) brokenRules(from string) (faults []string) {
	chains := map[string]string{from: from}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		for _, to := range g[queue[0]] {
			if chains[to] != "" {
				continue
			}
			chains[to] = chains[queue[0]] + " -> " + to
			if i := slices.IndexFunc(rules, func(r rule) bool { return r.forbids(from, to) }); i >= 0 {
				faults = append(faults, chains[to]+", but "+rules[i].why)
			} else {
				queue = append(queue, to)
			}
		}
	}
	return faults
}

func TestImportsKeepTheirDirections(t *testing.T) {
	g := readGraph(t)
	if !slices.Contains(g["controller"], "twin") {
		t.Fatalf("the imports were not read: %v", g)
	}
	for _, fault := range g.faults() {
		t.Error(fault)
	}
}

// A rule would pass for ever once its folder was renamed.
func TestTheRulesNameFoldersThatExist(t *testing.T) {
	for _, r := range rules {
		for folder := range strings.FieldsSeq(fmt.Sprintln(r.from, r.except, r.only, r.never)) {
			if _, err := os.Stat(filepath.Join(root, folder)); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestWrongImportsAreFound(t *testing.T) {
	for want, g := range map[string]graph{
		"internal/novel is in no layer":                         {"internal/novel": nil},
		"policy -> predictor, but":                              {"policy": {"predictor"}},
		"internal/journal imports controller, which":            {"internal/journal": {"controller"}},
		"internal/daemon imports internal/lab/demo, which":      {"internal/daemon": {"internal/lab/demo"}},
		"internal/gnmi/server imports internal/device/dialect,": {"internal/gnmi/server": {"internal/device/dialect"}},
		"internal/cli/run imports internal/testing/labtest,":    {"internal/cli/run": {"internal/testing/labtest"}},
		"internal/agent/frr -> internal/device/dialect, but":    {"internal/agent/frr": {"internal/device/dialect"}},
		"internal/lab/netns -> internal/lab/demo -> controller": {
			"internal/lab/netns": {"internal/lab/demo"}, "internal/lab/demo": {"controller"},
		},
		"examples/embed imports internal/daemon, which its readers": {"examples/embed": {"internal/daemon"}},
	} {
		if faults := g.faults(); len(faults) != 1 || !strings.HasPrefix(faults[0], want) {
			t.Errorf("got %q, want %q", faults, want)
		}
	}
}

// This asks the go command, and so also sees what other modules bring in.
func TestTheLibraryLinksNoLabAgentOrNetlink(t *testing.T) {
	t.Setenv("GOOS", "linux")
	unwanted := func(packages ...string) []string {
		linked := strings.Fields(goCommand(t, root, append([]string{"list", "-deps"}, packages...)...))
		return slices.DeleteFunc(linked, func(pkg string) bool {
			return !farSide.have(strings.TrimPrefix(pkg, module+"/")) && !strings.Contains(pkg, "netlink")
		})
	}
	if linked := unwanted(libraryPackages(t)...); len(linked) > 0 {
		t.Errorf("the library links %q", linked)
	}
	if len(unwanted("./cmd/twinroute")) == 0 {
		t.Error("the check finds nothing in the command either, which has the labs")
	}
}
