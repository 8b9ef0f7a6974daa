package manual

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

var (
	localLink = regexp.MustCompile(`(?:\]\(|src=")([^)":#]*)(?:#([^)]*))?[)"]`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^a-z0-9 -]`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	prose := func(page string) string {
		return clitest.FencedBlock.ReplaceAllString(clitest.RepositoryFile(t, page), "")
	}
	for _, page := range pages(t) {
		if page != "README.md" && !strings.Contains(prose("README.md"), "]("+page+") |") {
			t.Errorf("the README's table lacks %s", page)
		}
		for _, link := range localLink.FindAllStringSubmatch(prose(page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			if _, err := os.Stat("../../../../" + target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !hasHeading(prose(target), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

func hasHeading(text, anchor string) bool {
	for _, title := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestTheOperationsManualUsesKeysThatExist(t *testing.T) {
	manual, reference := clitest.RepositoryFile(t, "docs/guides/operations.md"), clitest.RepositoryFile(t, "docs/reference/configuration.md")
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
