package config

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/format/document"
)

var (
	groupKeys  = document.Keys[groupEntry]()
	deviceKeys = document.Keys[deviceEntry]()
	portKeys   = document.Keys[portEntry]()
)

var quoted = regexp.MustCompile("`([^`]*)`")

// referenceRows returns the cells of each key's row. In a row of several keys, ".b" after "a.x" stands for "a.b".
func referenceRows(t *testing.T) map[string][]string {
	_, table, _ := strings.Cut(string(must(os.ReadFile("../docs/reference/configuration.md"))), "\n## Keys\n")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := make(map[string][]string)
	for line := range strings.Lines(table) {
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		cells, parent := strings.Split(line, " | "), ""
		for _, match := range quoted.FindAllStringSubmatch(cells[0], -1) {
			key := match[1]
			if strings.HasPrefix(key, ".") {
				key = parent + key
			}
			if rows[key] != nil {
				t.Errorf("%s has two rows", key)
			}
			rows[key], parent = cells, key[:max(strings.LastIndex(key, "."), 0)]
		}
	}
	return rows
}

func TestTheReferenceHasEveryKeyAndNoOther(t *testing.T) {
	rows, keys := referenceRows(t), append(keysOf(new(Config).settings()), "version", "groups")
	for _, key := range deviceKeys {
		if key != "ports" {
			keys = append(keys, "devices[]."+key)
		}
	}
	for _, key := range portKeys {
		keys = append(keys, "devices[].ports[]."+key)
	}
	for _, key := range keys {
		if rows[key] == nil {
			t.Fatalf("%s has no row", key)
		}
	}
	for key := range rows {
		if !slices.Contains(keys, key) {
			t.Errorf("%s has a row, but is no key", key)
		}
	}
	var shared []string
	for _, match := range quoted.FindAllStringSubmatch(rows["groups"][2], -1) {
		shared = append(shared, match[1])
	}
	if !slices.Equal(shared, groupKeys) {
		t.Errorf("a group has %q, and the page says %q", groupKeys, shared)
	}
}

func TestTheReferenceGivesTheRealDefaults(t *testing.T) {
	rows := referenceRows(t)
	for _, s := range new(Config).settings() {
		if rows[s.key] == nil {
			continue
		}
		// A default in words stands for an empty one.
		cell, stated := rows[s.key][1], ""
		if match := quoted.FindStringSubmatch(cell); match != nil && match[0] == cell {
			stated = match[1]
		}
		if stated != s.otherwise {
			t.Errorf("the default of %s is %q, and the page says %s", s.key, s.otherwise, cell)
		}
	}
}

func TestTheReferencesExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```(yaml|toml)\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../docs/reference/configuration.md"))), -1)
	if len(examples) < 2 {
		t.Fatal("the examples were not found")
	}
	t.Chdir(t.TempDir())
	t.Setenv("CORE_PASSWORD", "hunter2")
	for _, example := range examples {
		write(t, "c."+example[1], example[2])
		if _, err := Load("c."+example[1], nil); err != nil {
			t.Error(err)
		}
	}
}
