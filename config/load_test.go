package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

// good returns a valid config, and moves to an empty folder.
func good(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("testdata/two-routers.yaml")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	return string(text)
}

func load(t *testing.T, text string, flags *pflag.FlagSet) (*Config, error) {
	t.Helper()
	if err := os.WriteFile("c.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("c.yaml", flags)
}

func mustLoad(t *testing.T, text string, flags *pflag.FlagSet) *Config {
	t.Helper()
	c, err := load(t, text, flags)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEachFaultGetsOneClearMessage(t *testing.T) {
	text := good(t)
	for _, c := range []struct{ old, new, want string }{
		{"interval", "intervall", `c.yaml:3: unknown key "intervall" (did you mean "interval"?)`},
		{"max_changes", "max_chnages", `c.yaml:8: policy: unknown key "max_chnages" (did you mean "max_changes"?)`},
		{"next_hops: [192.0.2.0]", "next_hop: [192.0.2.0]", `c.yaml:18: devices[1].ports[0]: unknown key "next_hop" (did you mean "next_hops"?)`},
		{"version: 1\n", "", `c.yaml:1: "version" is missing`},
		{"version: 1", "version: 2\nnovelty: 1", `c.yaml:1: version: this twinroute reads version 1, not 2`},
		{"interval: 1m", "onos: {url: 'http://onos:rocks@localhost:8181'}", `c.yaml:3: onos.url: the login goes in onos.username and onos.password, not in the URL`},
		{"interval: 1m", "onos: {url: 'localhost:8181'}", `c.yaml:3: onos.url: want a URL such as http://localhost:8181, not "localhost:8181"`},
		{"interval: 1m", "onos: {steer: true}", `c.yaml:3: onos.steer: onos.url is missing`},
		{"next_hops: [192.0.2.0]", "peer: A", `c.yaml:18: devices[1].ports[0].peer: want NODE:INTERFACE, not "A"`},
		{"next_hops: [192.0.2.0]", "metric: 3", `c.yaml:18: devices[1].ports[0].metric: this is for discovery; here the network file describes the links`},
		{"interval: 1m", "interval: 60", `c.yaml:3: interval: want a duration of at least 1ms with its unit, such as 30s, not "60"`},
		{"interval: 1m", "interval: -1m", `c.yaml:3: interval: want a duration of at least 1ms with its unit, such as 30s, not "-1m"`},
		{"interval: 1m", "interval: [1m]", `c.yaml:3: interval: want a single value, not a list`},
		{"interval: 1m", "interval: 1m\ninterval: 2m", `c.yaml:4: key "interval" is given twice`},
		{"interval: 1m", "nodes: [A, B]\nlinks: []", "c.yaml: " + errNetworkFile.Error()},
		{"interval: 1m", "mode: manual", `c.yaml:3: mode: want dry-run or approve or auto, not "manual"`},
		{"interval: 1m", "telemetry: {sample_interval: 20s}", `c.yaml:3: telemetry.stale_after: 30s must be at least twice telemetry.sample_interval, which is 20s`},
		{"max_changes: 4", "max_changes: -4", `c.yaml:8: policy.max_changes: want a whole number from 0 to 2147483647, not "-4"`},
		{"max_changes: 4", "max_changes: .nan", `c.yaml:8: policy.max_changes: want a whole number from 0 to 2147483647, not ".nan"`},
		{"max_changes: 4", "min_gain: NaN", `c.yaml:8: policy.min_gain: want a number from 0 to 100, not "NaN"`},
		{"max_changes: 4", "max_delay_spread: 5", `c.yaml:8: policy.max_delay_spread: want 0, or a duration of at most 277h46m40s with its unit, such as 5ms, not "5"`},
		{"max_changes: 4", "drain: A-B", `c.yaml:8: policy.drain: want a list, not "A-B"`},
		{"hunter2", "hünter2", `c.yaml:6: gnmi.password: gNMI carries only printable ASCII here`},
		{"username: admin", "timeout: 1s", `c.yaml:6: gnmi.password: gnmi.username is missing`},
		{"interval: 1m", "store:\n  etcd:\n    leese: 5s", `c.yaml:5: store.etcd: unknown key "leese" (did you mean "lease"?)`},
		{"interval: 1m", "store: {etcd: {lease: 2500ms}}", `c.yaml:3: store.etcd.lease: want whole seconds from 3s to 1h, not "2500ms"`},
		{"interval: 1m", "store: {etcd: {endpoints: [etcd1]}}", `c.yaml:3: store.etcd.endpoints: want a URL such as https://etcd1:2379, not "etcd1"`},
		{"interval: 1m", "store: {etcd: {endpoints: ['https://u:hunter2@a:1']}}", `c.yaml:3: store.etcd.endpoints: the login goes in store.etcd.username and store.etcd.password, not in the URL`},
		{"interval: 1m", "store: {etcd: {endpoints: ['http://a:1', 'https://b:1']}}", `c.yaml:3: store.etcd.endpoints: either all or none of them must start with http://`},
		{"interval: 1m", "store: {etcd: {endpoints: ['http://a:1'], ca_file: ca.pem}}", `c.yaml:3: store.etcd.endpoints: http:// turns TLS off, yet a certificate is given; use https://`},
		{"interval: 1m", "api: {key_file: k.pem}", `c.yaml:3: api.key_file: api.cert_file is missing`},
		{"interval: 1m", "api: {listen: 9340}", `c.yaml:3: api.listen: want off, or an address such as 127.0.0.1:9340, not "9340"`},
		{"interval: 1m", "api: {listen: 'off', gnmi_listen: '127.0.0.1:9341'}", `c.yaml:3: api.gnmi_listen: forecasts are served only beside the API, and api.listen is off`},
		{"interval: 1m", "api: {token: hunter 2}", `c.yaml:3: api.token: want printable ASCII with no spaces`},
		{"interval: 1m", "api: {token:hunter2}", `c.yaml:3: api: unknown key "token..."; a colon and a space must follow the key`},
		{"interval: 1m", "api: {token_file: absent}", `c.yaml:3: api.token_file: absent: no such file or directory`},
		{"interval: 1m", "guards: {time_zone: Mars}", `c.yaml:3: guards.time_zone: want a zone such as UTC, Local or Europe/London, not "Mars"`},
		{"interval: 1m", "groups: {core: {adress: x}}", `c.yaml:3: groups.core: unknown key "adress"; the choices are ` + strings.Join(groupKeys, ", ")},
		{"hunter2", "*hunter2", `c.yaml: not valid YAML: an alias has no anchor; put quotes around text that starts with *`},
		{"hunter2", "hunter2\n  password_file: p", `c.yaml:7: gnmi.password_file: gnmi.password is set too; give only one of them`},
		{"devices:\n  - node: A", "groups: {core: {split: even}}\ndevices:\n  - node: A\n    group: cor", `c.yaml:12: devices[0].group: no group "cor" (did you mean "core"?)`},
		{"node: B", "node: B\n    cert_file: c.pem", `c.yaml:15: devices[1]: give both cert_file and key_file, or neither`},
		{"node: B", "node: B\n    password_env: hunter2", `c.yaml:16: devices[1].password_env: the environment has no variable of this name, or it is empty`},
		{"node: B", "node: A", `c.yaml:15: devices[1].node: "A" is listed twice`},
		{":57402", ":57401", `c.yaml:16: devices[1].address: "127.0.0.1:57401" is listed twice`},
		{":57402", "", `c.yaml:16: devices[1].address: want host:port, such as router1:57400 or [2001:db8::1]:57400, not "127.0.0.1"`},
		{"127.0.0.1:57402", "admin:hunter2@127.0.0.1:57402", `c.yaml:16: devices[1].address: want host:port; the login goes in gnmi.username and gnmi.password`},
		{"10.1.0.0/24", "10.1.0.1/24", `c.yaml:12: devices[0].prefixes[0]: 10.1.0.1/24 has bits set past its length (did you mean 10.1.0.0/24?)`},
		{"[192.0.2.0]", "[192.0.2]", `c.yaml:18: devices[1].ports[0].next_hops[0]: want an IP address, not "192.0.2"`},
	} {
		if _, err := load(t, strings.Replace(text, c.old, c.new, 1), nil); err == nil || err.Error() != c.want {
			t.Errorf("got  %v\nwant %s", err, c.want)
		}
	}
}

func TestACutOffFileNeverPanicsAndErrorsNameIt(t *testing.T) {
	text := good(t)
	for end := range len(text) {
		_, err := load(t, text[:end], nil)
		if err == nil && end < strings.Index(text, "57401") {
			t.Errorf("no error for %q", text[:end])
		} else if err != nil && (!strings.HasPrefix(err.Error(), "c.yaml") || strings.Contains(err.Error(), "\n")) {
			t.Errorf("cut at %d: %v", end, err)
		}
	}
}

func TestABOMAndCRLFReadTheSame(t *testing.T) {
	text := good(t)
	if plain, windows := mustLoad(t, text, nil), mustLoad(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"), nil); !reflect.DeepEqual(plain, windows) {
		t.Errorf("%+v\n%+v", plain, windows)
	}
}

func TestAFlagBeatsTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	text := good(t)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Int("max-changes", 0, "")
	expect := func(want int) {
		t.Helper()
		if got := mustLoad(t, text, flags).Policy.MaxChanges; got != want {
			t.Errorf("max_changes is %d, want %d", got, want)
		}
	}
	expect(4)
	t.Setenv("TWINROUTE_POLICY_MAX_CHANGES", "5")
	expect(5)
	if err := flags.Set("max-changes", "6"); err != nil {
		t.Fatal(err)
	}
	expect(6)

	t.Setenv("TWINROUTE_DEVICES", `[{"node": "Z", "address": "127.0.0.1:1"}]`)
	t.Setenv("TWINROUTE_GNMI_TIMEOUT", "3s")
	if c := mustLoad(t, text, nil); len(c.Devices) != 1 || c.Devices[0].Node != "Z" || c.GNMI.Timeout != 3*time.Second {
		t.Errorf("%+v", c)
	}
	t.Setenv("TWINROUTE_MODE", "autp")
	if _, err := load(t, text, nil); err == nil || err.Error() != `TWINROUTE_MODE: want dry-run or approve or auto, not "autp" (did you mean "auto"?)` {
		t.Error(err)
	}
}

func TestAListComesWholeFromOneLayer(t *testing.T) {
	text := strings.Replace(good(t), "max_changes: 4", `drain: ["New York, 1", B-A]`, 1)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringArray("drain", nil, "")
	expect := func(source string, want ...string) {
		t.Helper()
		if c := mustLoad(t, text, flags); !slices.Equal(c.Policy.Drain, want) || c.Source("policy.drain") != source {
			t.Errorf("%q from %s, want %q from %s", c.Policy.Drain, c.Source("policy.drain"), want, source)
		}
	}
	expect("c.yaml:8: policy.drain", "New York, 1", "B-A")
	for list, want := range map[string][]string{"New York, B-A": {"New York", "B-A"}, `["a,b"]`: {"a,b"}, "[]": nil} {
		t.Setenv("TWINROUTE_POLICY_DRAIN", list)
		expect("TWINROUTE_POLICY_DRAIN", want...)
	}
	t.Setenv("TWINROUTE_POLICY_DRAIN", "[A-B")
	if _, err := load(t, text, flags); err == nil || !strings.HasPrefix(err.Error(), "TWINROUTE_POLICY_DRAIN: want names") {
		t.Error(err)
	}
	if err := flags.Set("drain", "x, y"); err != nil {
		t.Fatal(err)
	}
	expect("--drain", "x, y")
}

func TestDefaultsAreSafeAndPathsAreRelativeToTheFile(t *testing.T) {
	c, err := Load("testdata/two-routers.yaml", nil)
	if err != nil || c.Mode != DryRun || c.GNMI.Plaintext || c.Queues.TakeOver || !strings.HasPrefix(c.Network, "testdata") {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestThePasswordIsNeverPrinted(t *testing.T) {
	c := mustLoad(t, good(t), nil)
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s %q", c, c, c, c.GNMI.Password, c.GNMI.Password)
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "config", c, "password", c.GNMI.Password)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "config", c, "password", c.GNMI.Password)
	if err := json.NewEncoder(&out).Encode(c); err != nil || strings.Contains(out.String(), "hunter2") || c.GNMI.Password != "hunter2" {
		t.Error(out.String(), err)
	}
}

func TestADecimalCommaReadsAsAPoint(t *testing.T) {
	c := mustLoad(t, strings.NewReplacer("interval: 1m", "interval: 2,5s", "max_changes: 4", "min_gain: 0,02").Replace(good(t)), nil)
	if c.Interval != 2500*time.Millisecond || c.Policy.MinGain != 0.02 {
		t.Errorf("%v and %v", c.Interval, c.Policy.MinGain)
	}
}

func TestTextThatLooksLikeANumberAndAGroupsLetterCaseAreKept(t *testing.T) {
	t.Setenv("TWINROUTE_GNMI", "a variable named like a section hides none of its keys")
	t.Chdir(t.TempDir())
	c := mustLoad(t, `version: 1
GNMI: {Username: no, password: 0123}
groups: {Core.1: {split: even}, core.1: {split: none}}
devices: [{node: 1.10, address: "a:1", group: Core.1}]`, nil)
	if c.GNMI.Username != "no" || c.GNMI.Password != "0123" || c.Devices[0].Node != "1.10" || c.Devices[0].Split != "even" {
		t.Errorf("%+v", c)
	}
}
