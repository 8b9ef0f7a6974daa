package browser

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

func TestTheReportNeedsNothingElseAndKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	const markup = `</title></svg><img src=x onerror=alert(1)>`
	names := strings.NewReplacer("IAD-CHI", "'"+markup+"IAD-CHI'", "ohio-duct", "'"+markup+"'", "voice", "'"+markup+"'",
		"name: SEA,", "name: '<b>SEA',", ": SEA,", ": '<b>SEA',", ": SEA\n", ": '<b>SEA'\n")
	network := clitest.Saved(t, "network.yaml", names.Replace(clitest.RepositoryFile(t, "examples/backbone.yaml")))
	folder := t.TempDir()
	clitest.Binary(t, "report", network, "--max-plans", "4", "--title", markup, "-o", filepath.Join(folder, "report.html"))
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	defer server.Close()

	b := openBrowser(t, server.URL+"/report.html")
	b.shows("h1", "^"+strings.NewReplacer("(", `\(`, ")", `\)`).Replace(markup)+"$")
	b.shows("#failures", `link ATL-IAD\s+1\d\d%\s+</title>.*risk </title>`)
	b.shows("#upgrades", `add 1 member.*Capacity added`)
	b.shows("#flows", `NYC to LAX, </title>`)
	b.until(`document.querySelectorAll('img, b, script').length === 0 && performance.getEntriesByType('resource').length === 0`)
	b.until(`document.querySelectorAll('svg .links path').length === 2 * 15`)
	b.until(`document.querySelector('svg .names').textContent.includes('<b>SEA')`)
	// The style sheet is in force: an overloaded link is red.
	b.until(`getComputedStyle(document.querySelector('svg path.full')).stroke === 'rgb(194, 47, 0)'`)
	b.look("report")
}
