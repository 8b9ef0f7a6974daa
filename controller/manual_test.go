package controller

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheManualDrawsTheLegalChangesOfOutcome(t *testing.T) {
	page, err := os.ReadFile("../docs/design/safety.md")
	if err != nil {
		t.Fatal(err)
	}
	_, drawing, _ := strings.Cut(string(page), "```mermaid")
	drawing, _, _ = strings.Cut(drawing, "```")
	drawing = strings.NewReplacer("[*]", "", "_", "-").Replace(drawing)

	// The page gives these short cuts in words.
	told := map[Outcome][]Outcome{"": {Applied, Failed, Expired}, Waiting: {Applied, Failed}}
	for _, arrow := range regexp.MustCompile(`([a-z-]*) --> ([a-z-]+)`).FindAllStringSubmatch(drawing, -1) {
		from, to := Outcome(arrow[1]), Outcome(arrow[2])
		if !slices.Contains(nextOutcomes[from], to) {
			t.Errorf("the page draws %q to %q, which is not legal", from, to)
		}
		told[from] = append(told[from], to)
	}
	for from, legal := range nextOutcomes {
		for _, to := range legal {
			if !slices.Contains(told[from], to) {
				t.Errorf("the page lacks %q to %q", from, to)
			}
		}
	}
}
