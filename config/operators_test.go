package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const aToken = "0123456789abcdef"

func loadOperators(t *testing.T, name, text string) ([]Operator, error) {
	t.Helper()
	folder := t.TempDir()
	for name, text := range map[string]string{
		"c.yaml":       "version: 1\nclab: lab.yml\napi: {token: shared-" + aToken + ", operators_file: keys/" + name + "}\n",
		"keys/" + name: text, "keys/noc.token": "file-" + aToken + "\r\n",
	} {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		write(t, path, text)
	}
	c, err := Load(filepath.Join(folder, "c.yaml"), nil)
	if err != nil {
		t.Fatal(err)
	}
	if printed := string(must(c.YAML())); strings.Contains(printed, aToken) || !strings.Contains(printed, name) {
		t.Error(printed)
	}
	return c.API.ReadOperators()
}

func TestOperatorsHaveTokensFromTheirFileAnotherOrTheEnvironment(t *testing.T) {
	t.Setenv("GRAFANA_TOKEN", "env-"+aToken)
	want := []Operator{
		{"on-call", aToken, false}, {"noc", "file-" + aToken, false}, {"grafana", "env-" + aToken, true},
		{SharedOperator, "shared-" + aToken, false},
	}
	for name, text := range map[string]string{
		"o.yaml": "operators:\n- {name: on-call, token: " + aToken + "}\n- {name: noc, token_file: noc.token}\n" +
			"- {name: grafana, token_env: GRAFANA_TOKEN, read_only: true}\n",
		"o.toml": `operators = [{name = "on-call", token = "` + aToken + `"}, {name = "noc", token_file = "noc.token"},` +
			`{name = "grafana", token_env = "GRAFANA_TOKEN", read_only = true}]`,
	} {
		if got, err := loadOperators(t, name, text); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s: %v, %+v", name, err, got)
		}
	}
}

func TestAFaultAmongTheOperatorsIsNamedAndShowsNoToken(t *testing.T) {
	for entries, want := range map[string]string{
		"{name: noc}": "exactly one of",
		"{name: noc, token: TOKEN, token_env: X}": "exactly one of",
		"{token: TOKEN}":                                     `"name" is missing`,
		"{name: noc, token: short}":                          "at least 16 characters",
		"{name: noc, token: “TOKEN”}":                        "",
		"{name: noc, token: TOKEN TOKEN}":                    "printable ASCII",
		"{name: noc, token_env: NO_TOKEN}":                   "no variable",
		"{name: noc, token_file: TOKEN}":                     "names no file",
		"{name: noc, token_env: TOKEN}":                      "no variable",
		"{name: noc, token: *TOKEN}":                         "put quotes around",
		"{name: noc, token: !TOKEN }":                        "",
		"{name: noc, token: &TOKEN }":                        "",
		"{name: noc, token: @TOKEN}":                         "",
		"{name: noc, token: [TOKEN]}":                        "",
		"{name: noc, token:TOKEN}":                           "unknown key",
		"{name: noc, read_only: TOKEN}":                      "true or false",
		"{TOKEN: a, TOKEN: b}":                               "",
		"{name: noc, token: TOKEN, readonly: true}":          `did you mean "read_only"`,
		"{name: noc, token: TOKEN, read_only: maybe}":        "true or false",
		"{name: noc, token TOKEN}":                           "unknown key",
		"{name: noc, TOKEN}":                                 "unknown key",
		"TOKEN":                                              "want an object",
		"{name: root (local), token: TOKEN}":                 "a name has",
		"{name: local, token: TOKEN}":                        "controller's own",
		"{name: noc, token: shared-TOKEN}":                   "also api.token",
		"{name: a, token: TOKEN}, {name: a, token: x-TOKEN}": "given twice",
		"{name: a, token: TOKEN}, {name: b, token: TOKEN}":   `"a" has the same token`,
	} {
		_, err := loadOperators(t, "o.yaml", "operators: ["+strings.ReplaceAll(entries, "TOKEN", aToken)+"]")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), aToken) {
			t.Errorf("%s: want %q, got %v", entries, want, err)
		}
	}
}

func TestAFaultInOperatorsInTOMLShowsNoToken(t *testing.T) {
	for _, line := range []string{"token = TOKEN", "token = x-TOKEN", `token = "TOKEN`, "token TOKEN", "TOKEN", "TOKEN = 1\nTOKEN = 2"} {
		_, err := loadOperators(t, "o.toml", "[[operators]]\nname = 'noc'\n"+strings.ReplaceAll(line, "TOKEN", aToken)+"\n")
		if err == nil || strings.Contains(err.Error(), aToken[2:]) {
			t.Errorf("%s: %v", line, err)
		}
	}
}
