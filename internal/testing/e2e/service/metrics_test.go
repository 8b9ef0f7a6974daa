package service

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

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
	rules := yaml.NewDecoder(strings.NewReader(clitest.RepositoryFile(t, "deploy/alerts.yaml")))
	rules.KnownFields(true)
	if err := errors.Join(json.Unmarshal([]byte(clitest.RepositoryFile(t, "deploy/dashboard.json")), &dashboard), rules.Decode(&alerts)); err != nil {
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
	served, manual := metricName.FindAllString(page, -1), metricName.FindAllString(clitest.RepositoryFile(t, "docs/reference/metrics.md"), -1)
	// These come only with flow records, and the metrics' own test has them.
	served = append(served, "twinroute_flow_records_total", "twinroute_damaged_datagrams_total")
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
