package main

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// rule says what becomes of the commands that match it, as the shell has expanded them.
type rule struct {
	command string
	// notRun is the reason. The test that it names, if any, must exist.
	notRun string
	// shorter is appended.
	shorter string
	// serves is what a command that goes on until Ctrl-C prints once it is ready.
	serves string
	// patient tries again until it succeeds, as a reader would who was ahead of the controller.
	patient bool
}

// rules are tried in order. Without one, only twinroute and plainTools are run, and anything else fails the test.
var rules = []rule{
	{command: `^go (test|vet|generate) `, notRun: "it is the tests, or a benchmark"},
	{command: `^goreleaser `, notRun: "it builds the whole product four times over"},
	{command: `^(sha256sum|tar|sudo install) `, notRun: "it needs a release's archive"},
	{command: `^(sudo (containerlab|\./shape\.sh)|\./traffic\.sh)`, notRun: "it needs containerlab"},
	{command: `^twinroute (check|run) --clab `, notRun: "it needs containerlab; see TestTheLoopClosesOnMixedDialectsFromAClabFile"},
	{command: `^sudo python3 network\.py|localhost:8181`, notRun: "it needs ONOS; see TestAnONOSURLIsEnoughToWatchImportAndCheck"},
	{command: `^sudo twinroute agent `, notRun: "it would steer this machine; agents run in TestKernelRoutesWinOverOSPFAndGiveWayToIt"},
	{command: `^twinroute (demo|lab) .*--kernel`, notRun: "real packets need a quiet machine; see TestKernelLabsPageCanBeFollowed"},
	{command: `^nsenter `, notRun: "its process is an example"},
	{command: `^go run \./examples/`, notRun: "see TestTheEmbedExampleRelievesALabAndCleansUp and TestThePolicyExampleRelievesALabAndObeysAnOperator"},

	{command: `^twinroute run .*--once`},
	{command: `^twinroute run .*--history`, serves: "Cycle 3"},
	{command: `^twinroute run `, serves: "Cycle 1"},
	{command: `^twinroute lab `, serves: "serving until interrupted"},
	{command: `^twinroute demo .*--listen`, serves: "http://"},
	{command: `^twinroute (approve|reject) |gnmi_cli `, patient: true},

	{command: `^twinroute demo .*(--scenario leo|--cycles 40)`, shorter: "--cycles 2"},
	{command: `^twinroute dataset .*--history`},
	{command: `^twinroute dataset .*--constellations`, shorter: "--samples 1 --packets-per-flow 20 --min-nodes 16 --max-nodes 20"},
	{command: `^twinroute dataset `, shorter: "--samples 2 --packets-per-flow 100 --max-nodes 6"},
	{command: `^twinroute train predictor `, shorter: "--epochs 1"},
	{command: `^twinroute train policy `, shorter: "--rounds 1 --steps 5 --validation-networks 1"},
}

// pageRules come first on their page.
var pageRules = map[string][]rule{
	"containerlab.md": {{command: `--config twinroute\.yaml`, notRun: "it needs containerlab"}},
	"onos.md":         {{command: `--config twinroute\.yaml`, notRun: "it needs ONOS; see TestTheONOSExampleIsRelievedAndWithdrawn"}},
	"kernel-lab.md":   {{command: `--config lab\.yaml`, notRun: "it needs the kernel lab; see TestKernelLabsPageCanBeFollowed"}},
}

var plainTools = []string{"awk", "cat", "cp", "mkdir", "head", "grep"}

func ruleFor(first []rule, words []string) rule {
	all, command := slices.Concat(first, rules), strings.Join(words, " ")
	if at := slices.IndexFunc(all, func(r rule) bool { return regexp.MustCompile(r.command).MatchString(command) }); at >= 0 {
		return all[at]
	}
	return rule{}
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	commandLine = regexp.MustCompile(`(?m)^(?:sudo )?twinroute [a-z]`)
	transcribed = regexp.MustCompile(`(?m)^\$ (.*)`)
)

// TestTheManualsCommandsWork runs each page's sh blocks in order, each from the top of a scratch folder that has a copy
// of examples/. If there is a testdata/manual/PAGE.txtar, its files and its script stand in for what is the reader's own.
func TestTheManualsCommandsWork(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md")
	if len(pages) == 0 {
		t.Fatal("no pages")
	}
	for _, path := range append(pages, "../../README.md") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			followPage(t, strings.TrimPrefix(path, "../../"), pageRules[filepath.Base(path)])
		})
	}
}

func followPage(t *testing.T, path string, own []rule) {
	var reader *manualReader
	for _, block := range fencedBlock.FindAllStringSubmatch(repositoryFile(t, path), -1) {
		if language, text := block[1], block[2]; language == "sh" {
			if reader == nil {
				reader = newManualReader(t, filepath.Base(path), own)
			}
			reader.follow(text)
		} else if commandLine.MatchString(text) {
			t.Errorf("mark this block as sh, so that it is run:\n%s", text)
		} else if typed := transcribed.FindStringSubmatch(text); typed != nil {
			for _, words := range twinrouteCalls(t, parseShell(t, path, typed[1])) {
				checkCommandLine(t, words)
			}
		}
	}
}

func TestTheTestsThatStandInForTheManualExist(t *testing.T) {
	here, _ := filepath.Glob("../../cmd/twinroute/*_test.go")
	top, _ := filepath.Glob("../../*_test.go")
	var tests strings.Builder
	for _, path := range append(here, top...) {
		tests.WriteString(repositoryFile(t, strings.TrimPrefix(path, "../../")))
	}
	for _, r := range slices.Concat(append(slices.Collect(maps.Values(pageRules)), rules)...) {
		for _, name := range regexp.MustCompile(`Test\w+`).FindAllString(r.notRun, -1) {
			if !strings.Contains(tests.String(), "func "+name+"(") {
				t.Errorf("no %s", name)
			}
		}
	}
}
