package manual

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

const tutorial = "docs/tutorial.md"

var routerRules = []clitest.Rule{
	{Command: `^(sudo )?(ip|nft|modprobe|sysctl) `, NotRun: "it needs a router; see TestWaypointsCarryRealPackets"},
}

// pageRules come first on their page.
var pageRules = map[string][]clitest.Rule{
	tutorial:                      {{Command: `^go install `, NotRun: "the guide to installing runs it"}},
	"docs/guides/agent.md":        routerRules,
	"docs/reference/agent.md":     routerRules,
	"docs/guides/containerlab.md": {{Command: `--config twinroute\.yaml`, NotRun: "it needs containerlab"}},
	"docs/guides/onos.md": {
		{Command: `--config twinroute\.yaml`, NotRun: "it needs ONOS; see TestTheONOSExampleIsRelievedAndWithdrawn"},
	},
	"docs/guides/kernel-lab.md": {{Command: `--config lab\.yaml`, NotRun: "it needs the kernel lab; see TestKernelLabsPageCanBeFollowed"}},
}

// pages lists the manual, by paths from the top of the repository.
func pages(t *testing.T) []string {
	all := []string{"README.md"}
	for _, pattern := range []string{"CONTRIBUTING.md", "docs/*.md", "docs/*/*.md"} {
		all = append(all, clitest.Must(fs.Glob(os.DirFS(clitest.Path(".")), pattern))(t)...)
	}
	if len(all) == 1 {
		t.Fatal("no pages")
	}
	return all
}

// TestTheManualsCommandsWork runs each page's sh blocks in order, each from the top of a scratch folder that has a copy
// of examples/. If there is a testdata/PAGE.txtar, its files and its script stand in for what is the reader's own.
func TestTheManualsCommandsWork(t *testing.T) {
	t.Parallel()
	for _, path := range pages(t) {
		t.Run(strings.TrimPrefix(path, "docs/"), func(t *testing.T) {
			t.Parallel()
			compared := clitest.FollowPage(t, path, pageRules[path])
			if path != tutorial {
				return
			}
			shown := 0
			for _, block := range clitest.FencedBlock.FindAllStringSubmatch(clitest.RepositoryFile(t, path), -1) {
				if block[1] != "sh" {
					shown++
				}
			}
			if compared == 0 || compared != shown {
				t.Errorf("the tutorial shows %d outputs, and %d were compared with the commands' own", shown, compared)
			}
		})
	}
}

func TestTheTestsThatStandInForTheManualExist(t *testing.T) {
	var paths []string
	for _, folder := range []string{".", "internal/cli/*", "internal/testing/e2e/*"} {
		found, _ := filepath.Glob("../../../../" + folder + "/*_test.go")
		paths = append(paths, found...)
	}
	var tests strings.Builder
	for _, path := range paths {
		tests.WriteString(clitest.RepositoryFile(t, strings.TrimPrefix(path, "../../../../")))
	}
	for _, r := range slices.Concat(append(slices.Collect(maps.Values(pageRules)), clitest.Rules)...) {
		for _, name := range regexp.MustCompile(`Test\w+`).FindAllString(r.NotRun, -1) {
			if !strings.Contains(tests.String(), "func "+name+"(") {
				t.Errorf("no %s", name)
			}
		}
	}
}
