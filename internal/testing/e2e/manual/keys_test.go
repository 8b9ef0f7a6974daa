package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/agent"
	"github.com/twinroute/twinroute/internal/testing/clitest"
)

var (
	// dottedName matches `a.b`, `a[].b` and `a.b: value`.
	dottedName = regexp.MustCompile("`([a-z_]+(?:(?:\\[\\])?\\.[a-z_]+)+)[`:]")
	fileName   = regexp.MustCompile(`\.(go|md|txt|csv|json|yaml|yml|toml|py|sh|pem|db|html|js)$`)
)

// loaders read the controller's config and the agent's.
var loaders = []func(path string) error{
	func(path string) error { _, err := config.Load(path, nil); return err },
	func(path string) error { _, err := agent.LoadConfig(path); return err },
}

// isKey asks the loaders about a config that has this key alone.
func isKey(t *testing.T, key string) bool {
	text := "null"
	parts := strings.Split(key, ".")
	for _, part := range slices.Backward(parts) {
		name, isList := strings.CutSuffix(part, "[]")
		if part == "devices[]" && strings.HasPrefix(text, `{"ports"`) {
			// Only a whole device has its ports read.
			text = `{"node": "A", "address": "a:1", ` + text[1:]
		}
		if isList {
			text = "[" + text + "]"
		}
		text = fmt.Sprintf("{%q: %s}", name, text)
	}
	path := clitest.Saved(t, "config.json", `{"version": 1, `+text[1:])
	return slices.ContainsFunc(loaders, func(load func(string) error) bool {
		err := load(path)
		return err == nil || !strings.Contains(err.Error(), "unknown key")
	})
}

// A dotted name is taken for a key if a config has a section of its first part.
func TestTheConfigKeysThatPagesNameExist(t *testing.T) {
	for key, want := range map[string]bool{
		"store.etcd.lease": true, "devices[].ports[].link": true, "probes.interval": true,
		"store.etcd.lese": false, "devices[].ports[].lnk": false, "probes.intervall": false,
	} {
		if isKey(t, key) != want {
			t.Fatalf("is %s a key? want %v", key, want)
		}
	}
	for _, page := range pages(t) {
		for _, match := range dottedName.FindAllStringSubmatch(prose(t, page), -1) {
			name := match[1]
			section, _, _ := strings.Cut(name, ".")
			if !fileName.MatchString(name) && isKey(t, strings.TrimSuffix(section, "[]")) && !isKey(t, name) {
				t.Errorf("%s: no config has the key %s", page, name)
			}
		}
	}
}
