package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestADottedKeyIsShownNested(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	for line, want := range map[string]string{
		"api.operators_file: x":   "api: {operators_file: ...}",
		"store.etcd.prefix: x":    "store: {etcd: {prefix: ...}}",
		"store: {etcd.prefix: x}": `write "etcd: {prefix: ...}"`,
		"nothing.listen: x":       "the choices are",
	} {
		write(t, path, "version: 1\n"+line+"\n")
		if _, err := Load(path, nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "c.yaml:2") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestTheKeysOfTheFileThatAreOverriddenAreListed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	write(t, path, "version: 1\nclab: lab.yml\nmode: auto\napi: {token_file: absent}\n")
	t.Setenv("TWINROUTE_MODE", "approve")
	t.Setenv("TWINROUTE_API_TOKEN", "x")
	t.Setenv("TWINROUTE_INTERVAL", "1m")
	want := []string{"mode (by TWINROUTE_MODE)", "api.token_file (by TWINROUTE_API_TOKEN)"}
	if got := must(Load(path, nil)).Overridden(); !slices.Equal(got, want) {
		t.Errorf("want %q, got %q", want, got)
	}
}
