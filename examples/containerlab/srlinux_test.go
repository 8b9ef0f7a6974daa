package containerlab

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/openconfig/goyang/pkg/yang"
)

// Every word of the startup configs must be a node of Nokia's models, a key, or a value of its leaf's type.
// Their patterns and must rules are not checked.
func TestSRLinuxConfigsFollowTheModels(t *testing.T) {
	const dir = "../../../shared/yang/srlinux"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("Nokia's models are not part of the repository:", err)
	}
	modules := yang.NewModules()
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			modules.AddPath(path)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"srl_nokia-interfaces", "srl_nokia-network-instance", "srl_nokia-ospf"} {
		if err := modules.Read(name); err != nil {
			t.Fatal(err)
		}
	}
	if errs := modules.Process(); len(errs) > 0 {
		t.Fatal(errs)
	}
	root := &yang.Entry{Dir: map[string]*yang.Entry{
		"interface":        yang.ToEntry(modules.Modules["srl_nokia-interfaces"]).Dir["interface"],
		"network-instance": yang.ToEntry(modules.Modules["srl_nokia-network-instance"]).Dir["network-instance"],
	}}
	for _, router := range []string{"r1", "r2", "r3"} {
		for line := range strings.Lines(string(must(os.ReadFile("srlinux/" + router + ".cli"))(t))) {
			if err := follow(root, strings.Fields(strings.TrimPrefix(line, "set /"))); err != nil {
				t.Errorf("%s: %s%v", router, line, err)
			}
		}
	}
	for _, wrong := range []string{
		"interface ethernet-1/1 admin-stat enable", "interface ethernet-1/1 admin-state up", "interface ethernet-1/1 oper-state up",
		"network-instance default protocols ospf instance main version v2", "network-instance default protocols ospf instance main max-ecmp-paths 999",
	} {
		if follow(root, strings.Fields(wrong)) == nil {
			t.Errorf("%q passes", wrong)
		}
	}
}

func follow(at *yang.Entry, words []string) error {
	if len(words) == 0 {
		return nil
	}
	next, keys := at.Dir[words[0]], 0
	if next != nil {
		keys = len(strings.Fields(next.Key))
	}
	switch {
	case next == nil || next.ReadOnly():
		return fmt.Errorf("%q cannot be set", words[0])
	case len(words) <= keys, next.IsLeaf() && len(words) != 2:
		return fmt.Errorf("%q has the wrong number of values", words[0])
	case next.IsLeaf() && !allows(next.Type, words[1]):
		return fmt.Errorf("%q is no value of %q", words[1], words[0])
	case next.IsLeaf():
		return nil
	default:
		return follow(next, words[1+keys:])
	}
}

func allows(t *yang.YangType, value string) bool {
	switch {
	case t.Kind == yang.Yenum:
		return t.Enum.IsDefined(value)
	case t.Kind == yang.Yidentityref:
		return t.IdentityBase.IsDefined(value)
	case t.Kind == yang.Ybool:
		return value == "true" || value == "false"
	case t.Kind == yang.Yunion:
		return slices.ContainsFunc(t.Type, func(member *yang.YangType) bool { return allows(member, value) })
	case len(t.Range) > 0:
		n, err := yang.ParseInt(value)
		return err == nil && t.Range.Contains(yang.YangRange{{Min: n, Max: n}})
	default:
		return true
	}
}
