package manual

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

var (
	localLink = regexp.MustCompile(`(?:\]\(|src=")([^)":#]*)(?:#([^)]*))?[)"]`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^a-z0-9_ -]`)
)

const index = "docs/README.md"

// prose is a page without its blocks of code.
func prose(t *testing.T, page string) string {
	return clitest.FencedBlock.ReplaceAllString(clitest.RepositoryFile(t, page), "")
}

func TestTheIndexListsEveryPage(t *testing.T) {
	var listed []string
	for _, link := range localLink.FindAllStringSubmatch(prose(t, index), -1) {
		listed = append(listed, path.Join(path.Dir(index), link[1]))
	}
	for _, page := range append(pages(t), "CHANGELOG.md") {
		if page != "README.md" && page != index && !slices.Contains(listed, page) {
			t.Errorf("%s lacks %s", index, page)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, page := range append(pages(t), "CHANGELOG.md") {
		for _, link := range localLink.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			if _, err := os.Stat(clitest.Path(target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !hasHeading(prose(t, target), anchor) {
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
