package clitest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Rule says what becomes of the commands that match it, as the shell has expanded them.
type Rule struct {
	Command string
	// NotRun is the reason. The test that it names, if any, must exist.
	NotRun string
	// Shorter is appended.
	Shorter string
	// Serves is what a command that goes on until Ctrl-C prints once it is ready.
	Serves string
	// patient tries again until it succeeds, as a reader would who was ahead of the controller.
	patient bool
	// watches marks a command that changes nothing. As a block's last, it is run again until it prints what the page shows.
	watches bool
}

// Rules are tried in order. Without one, only twinroute and plainTools are run, and anything else fails the test.
var Rules = []Rule{
	{Command: `^go (test|vet|generate) `, NotRun: "it is the tests, or a benchmark"},
	{Command: `^goreleaser `, NotRun: "it builds the whole product four times over"},
	{Command: `^(sha256sum|tar|sudo install) `, NotRun: "it needs a release's archive"},
	{Command: `^(sudo (containerlab|\./shape\.sh)|\./traffic\.sh)`, NotRun: "it needs containerlab"},
	{Command: `^examples/containerlab/`, NotRun: "it needs containerlab; see TestContainerlabsLabIsRelievedFollowedAndWithdrawn"},
	{Command: `^(docker|sudo (debootstrap|tar)) `, NotRun: "it needs Docker"},
	{Command: `^twinroute (check|run) --clab `, NotRun: "it needs containerlab; see TestTheLoopClosesOnMixedDialectsFromAClabFile"},
	{Command: `^sudo python3 network\.py|localhost:8181`, NotRun: "it needs ONOS; see TestAnONOSURLIsEnoughToWatchImportAndCheck"},
	{Command: `^sudo twinroute agent\b`, NotRun: "it would steer this machine; agents run in TestKernelRoutesWinOverOSPFAndGiveWayToIt"},
	{Command: `^twinroute (demo|lab) .*--kernel`, NotRun: "real packets need a quiet machine; see TestKernelLabsPageCanBeFollowed"},
	{Command: ` big(-lab)?\.json`, NotRun: "it takes minutes and gigabytes; see BenchmarkConstellation"},
	{Command: `^twinroute train policy --from (first|a)\.model`, NotRun: "it starts from the first release's model"},
	{Command: `^nsenter `, NotRun: "its process is an example"},
	{Command: `^go run \./examples/`, NotRun: "see TestTheEmbedExampleRelievesALabAndCleansUp and TestThePolicyExampleRelievesALabAndObeysAnOperator"},

	{Command: `^twinroute run .*--once`},
	{Command: `^twinroute run .*--history`, Serves: "Cycle 3"},
	{Command: `^twinroute run `, Serves: "Cycle 1"},
	{Command: `^twinroute lab `, Serves: "serving until interrupted"},
	{Command: `^twinroute demo .*--listen`, Serves: "http://"},
	{Command: `^twinroute (approve|reject) |gnmi_cli `, patient: true},
	{Command: `^twinroute (status|history)\b`, watches: true},

	{Command: `^twinroute demo .*(--scenario leo|--cycles 40)`, Shorter: "--cycles 2"},
	{Command: `^twinroute dataset .*--history`},
	{Command: `^twinroute dataset .*--constellations`, Shorter: "--samples 1 --packets-per-flow 20 --min-nodes 16 --max-nodes 20"},
	{Command: `^twinroute dataset `, Shorter: "--samples 2 --packets-per-flow 100 --max-nodes 6"},
	{Command: `^twinroute train predictor `, Shorter: "--epochs 1"},
	{Command: `^twinroute train policy `, Shorter: "--rounds 1 --steps 5 --validation-networks 1"},
}

var plainTools = []string{"awk", "cat", "cp", "mkdir", "head", "tail", "grep"}

func ruleFor(first []Rule, words []string) Rule {
	all, command := slices.Concat(first, Rules), strings.Join(words, " ")
	if at := slices.IndexFunc(all, func(r Rule) bool { return regexp.MustCompile(r.Command).MatchString(command) }); at >= 0 {
		return all[at]
	}
	return Rule{}
}

var (
	// FencedBlock matches a block of code in Markdown, with its language and its text.
	FencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	commandLine = regexp.MustCompile(`(?m)^(?:sudo )?twinroute [a-z]`)
	transcribed = regexp.MustCompile(`(?m)^\$ (.*)`)
)

// FollowPage runs a page's sh blocks in order. Its own rules come before the others.
// An output block must show what the sh block before it prints. FollowPage returns how many of those it has compared.
func FollowPage(t *testing.T, path string, own []Rule) (compared int) {
	var reader *manualReader
	blocks := FencedBlock.FindAllStringSubmatch(RepositoryFile(t, path), -1)
	for i, block := range blocks {
		language, text := block[1], block[2]
		switch typed := transcribed.FindStringSubmatch(text); {
		case language == "sh":
			if reader == nil {
				reader = newManualReader(t, filepath.Base(path), own)
			}
			var shown string
			if i+1 < len(blocks) && blocks[i+1][1] == "output" {
				shown = blocks[i+1][2]
			}
			if reader.follow(text, shown) {
				compared++
			}
		case language == "output":
			if i == 0 || blocks[i-1][1] != "sh" {
				t.Errorf("this output follows no sh block:\n%s", text)
			}
		case commandLine.MatchString(text):
			t.Errorf("mark this block as sh, so that it is run:\n%s", text)
		case typed != nil:
			for _, words := range TwinrouteCalls(t, ParseShell(t, path, typed[1])) {
				CheckCommandLine(t, words)
			}
		}
	}
	return compared
}
