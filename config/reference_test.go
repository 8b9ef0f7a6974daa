package config

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/format/document"
	"github.com/twinroute/twinroute/internal/testing/reference"
)

const referencePage = "../docs/reference/configuration.md"

var (
	groupKeys  = document.Keys[groupEntry]()
	deviceKeys = document.Keys[deviceEntry]()
	portKeys   = document.Keys[portEntry]()
)

func TestTheReferenceIsCurrent(t *testing.T) {
	const general = "General"
	titles := []string{general}
	sections := map[string][]reference.Key{general: {
		{Name: "version", Default: "required", Help: fmt.Sprintf("The version of the file's format, which is %d.", Version)},
		{Name: "devices", Help: "A list of devices, each with the keys [below](#a-device)."},
		{Name: "groups", Help: "[Groups](#groups) of devices, by name."},
	}}
	for _, s := range new(Config).settings() {
		title, _, dotted := strings.Cut(s.key, ".")
		if !dotted {
			title = general
		}
		if sections[title] == nil {
			titles = append(titles, title)
		}
		sections[title] = append(sections[title], s.referenceKeys()...)
	}
	var text strings.Builder
	add := func(title string, keys []reference.Key) {
		fmt.Fprintf(&text, "### %s\n\n%s\n", title, reference.Table(t, keys))
	}
	for _, title := range titles {
		add(title, sections[title])
	}
	add("A device", reference.KeysOf(t, "devices.go", "deviceEntry"))
	add("A device or a group", reference.KeysOf(t, "access.go", "groupEntry"))
	add("A port", reference.KeysOf(t, "devices.go", "portEntry"))
	// The loader also takes the keys of embedded structs, which KeysOf does not follow.
	for _, key := range slices.Concat(deviceKeys, portKeys) {
		if !strings.Contains(text.String(), "\n| `"+key+"` |") {
			t.Errorf("the key %s is in no table", key)
		}
	}
	reference.Check(t, referencePage, text.String())
}

// referenceKeys are a setting's row, and that of its file if it is a secret.
func (s setting) referenceKeys() []reference.Key {
	key := reference.Key{Name: s.key, Default: s.unset, Help: s.help}
	if s.otherwise != "" {
		key.Default = "`" + s.otherwise + "`"
	}
	// The flag alone must not pass for help.
	if s.flag != "" && s.help != "" {
		key.Help += " Flag: `--" + s.flag + "`."
	}
	if !s.secret {
		return []reference.Key{key}
	}
	return []reference.Key{key, {Name: s.fileTwin().key, Help: "A file that holds that [secret](#secrets)."}}
}

func TestTheReferencesExamplesLoad(t *testing.T) {
	page := string(must(os.ReadFile(referencePage)))
	examples := regexp.MustCompile("(?s)```(yaml|toml)\n(.*?)```").FindAllStringSubmatch(page, -1)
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
