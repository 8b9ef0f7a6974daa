// Package reference keeps the generated parts of docs/reference equal to the code. Tests make the text, since
// they can see a package's unexported tables. They fail if a page is stale, and rewrite it under -update.
package reference

import (
	"flag"
	"os"
	"strings"
	"testing"
)

// Command rewrites every generated part, from the top of the repository.
const Command = "go test ./config ./internal/cli -run TestTheReferenceIsCurrent -update"

const (
	begin = "<!-- Generated from the code. To rewrite it: " + Command + " -->\n"
	end   = "<!-- End of the generated text. -->\n"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs/reference")

// Check compares the generated part of a page with the text that it should have.
func Check(t *testing.T, path, want string) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), begin)
	got, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("%s needs these two lines:\n%s%s", path, begin, end)
	}
	want = "\n" + strings.TrimSpace(want) + "\n\n"
	switch {
	case got == want:
	case *update:
		if err := os.WriteFile(path, []byte(before+begin+want+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s is stale; run\n\t%s\n%s", path, Command, firstDifference(got, want))
	}
}

func firstDifference(got, want string) string {
	for {
		gotLine, gotRest, _ := strings.Cut(got, "\n")
		wantLine, wantRest, _ := strings.Cut(want, "\n")
		if gotLine != wantLine || gotRest == "" || wantRest == "" {
			return "the page has: " + gotLine + "\nthe code has: " + wantLine
		}
		got, want = gotRest, wantRest
	}
}

// Row returns one line of a table.
func Row(cells ...string) string {
	var row strings.Builder
	for _, cell := range cells {
		row.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return row.String() + "|\n"
}

// Header returns the first two lines of a table.
func Header(titles ...string) string {
	return Row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}
