package main

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/twinroute/twinroute/config"
)

func repositoryFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var metricName = regexp.MustCompile(`twinroute_[a-z_]+`)

// checkMetricsInUse holds the dashboard, the alerts and the manual to the page of a controller that has done everything.
func checkMetricsInUse(t *testing.T, page string) {
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	var alerts struct {
		Groups []struct {
			Name  string
			Rules []struct {
				Alert, Expr, For    string
				Labels, Annotations map[string]string
			}
		}
	}
	rules := yaml.NewDecoder(strings.NewReader(repositoryFile(t, "deploy/alerts.yaml")))
	rules.KnownFields(true)
	if err := errors.Join(json.Unmarshal([]byte(repositoryFile(t, "deploy/dashboard.json")), &dashboard), rules.Decode(&alerts)); err != nil {
		t.Fatal(err)
	}
	var queries []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, rule := range alerts.Groups[0].Rules {
		queries = append(queries, rule.Expr)
	}
	matcher := regexp.MustCompile(`(\w+)=~?"([^"$]+)"`)
	for _, query := range queries {
		if !metricName.MatchString(query) || strings.Count(query, "(") != strings.Count(query, ")") {
			t.Errorf("not a query of ours: %s", query)
		}
		for _, match := range matcher.FindAllStringSubmatch(query, -1) {
			for value := range strings.SplitSeq(match[2], "|") {
				if !strings.Contains(page, match[1]+`="`+value+`"`) {
					t.Errorf("no series has %s=%q, in %s", match[1], value, query)
				}
			}
		}
	}
	served, manual := metricName.FindAllString(page, -1), metricName.FindAllString(repositoryFile(t, "docs/operations.md"), -1)
	for _, name := range append(metricName.FindAllString(strings.Join(queries, " "), -1), manual...) {
		if !slices.Contains(served, name) {
			t.Errorf("%s is not served", name)
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (twinroute_\w+)`).FindAllStringSubmatch(page, -1) {
		if !slices.Contains(manual, match[1]) {
			t.Errorf("%s is not in the manual", match[1])
		}
	}
}

func checkCommandLine(t *testing.T, args []string) {
	t.Helper()
	cmd, rest, err := newRootCommand().Find(args)
	if err == nil {
		err = errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()))
	}
	if err != nil || !cmd.Runnable() {
		t.Errorf("twinroute %q: %v", args, err)
	}
}

// loadDeployed gives a config a stand-in for each file of secrets.
func loadDeployed(t *testing.T, text string) *config.Config {
	t.Helper()
	text = regexp.MustCompile(`((?:password|token)_file): [^\s,}]+`).ReplaceAllString(text, "$1: "+saved(t, "secret", "secret\n"))
	c, err := config.Load(saved(t, "twinroute.yaml", text), nil)
	if err != nil {
		t.Fatal(err)
	}
	if c.Mode != config.DryRun {
		t.Error("an example must start in a dry run, not in", c.Mode)
	}
	return c
}

func TestTheUnitAndTheImageUseCommandsAndKeysThatExist(t *testing.T) {
	commands := regexp.MustCompile(`(?m)^Exec\w+=\S+/twinroute (.*)`).FindAllStringSubmatch(repositoryFile(t, "deploy/twinroute.service"), -1)
	if len(commands) != 2 {
		t.Fatal("want a start and a reload, got", commands)
	}
	for _, command := range commands {
		checkCommandLine(t, strings.Fields(command[1]))
	}
	loadDeployed(t, repositoryFile(t, "deploy/twinroute.yaml"))

	image := repositoryFile(t, "deploy/Dockerfile")
	_, command, _ := strings.Cut(image, "\nCMD ")
	var args []string
	if err := json.Unmarshal([]byte(command), &args); err != nil {
		t.Fatal(err)
	}
	checkCommandLine(t, args)
	expectText(t, repositoryFile(t, "go.mod"), "\ngo "+regexp.MustCompile(`golang:(\S+)`).FindStringSubmatch(image)[1])
	for _, variable := range regexp.MustCompile(`ENV (TWINROUTE_\w+)=(\S+)`).FindAllStringSubmatch(image, -1) {
		t.Setenv(variable[1], variable[2])
	}
	expectText(t, image, "VOLUME "+strings.TrimSuffix(loadDeployed(t, "version: 1\ndevices: [{node: A, address: 'a.example.net:1'}]").Store.Path, "/twinroute.db")+"\n")
}

func TestTheManifestsUseCommandsAndKeysThatExist(t *testing.T) {
	type container struct {
		Args  []string
		Ports []struct {
			ContainerPort string `yaml:"containerPort"`
		}
		Readiness struct{ Exec struct{ Command []string } } `yaml:"readinessProbe"`
	}
	type manifest struct {
		Kind string
		Data map[string]string
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	byKind := make(map[string]manifest)
	for decoder := yaml.NewDecoder(strings.NewReader(repositoryFile(t, "deploy/kubernetes/twinroute.yaml"))); ; {
		var m manifest
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		byKind[m.Kind] = m
	}
	if kinds := slices.Sorted(maps.Keys(byKind)); !slices.Equal(kinds, []string{"ConfigMap", "Deployment", "PodDisruptionBudget", "Service"}) {
		t.Fatal(kinds)
	}
	c, controller := loadDeployed(t, byKind["ConfigMap"].Data["twinroute.yaml"]), byKind["Deployment"].Spec.Template.Spec.Containers[0]
	checkCommandLine(t, controller.Args)
	checkCommandLine(t, controller.Readiness.Exec.Command[1:])
	if c.API.Listen != ":"+controller.Ports[0].ContainerPort || c.API.Token == "" || len(c.Store.Etcd.Endpoints) == 0 {
		t.Errorf("%+v, %+v", c.API, c.Store)
	}
}

func TestTheOperationsManualUsesKeysThatExist(t *testing.T) {
	manual, reference := repositoryFile(t, "docs/operations.md"), repositoryFile(t, "docs/configuration.md")
	keys := regexp.MustCompile("`((?:api|store|guards|verify|approval|log|gnmi|routes|policy|telemetry)\\.[a-z_.]+)[`:]").FindAllStringSubmatch(manual, -1)
	if len(keys) == 0 {
		t.Fatal("the manual has no keys")
	}
	for _, key := range keys {
		if !strings.Contains(reference, "| `"+key[1]+"`") {
			t.Errorf("no key %s", key[1])
		}
	}
}
