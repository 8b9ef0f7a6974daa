package manual

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

const troubleshooting = "docs/guides/troubleshooting.md"

var (
	firstCell = regexp.MustCompile("(?m)^\\| (`.*?) \\|")
	codeSpan  = regexp.MustCompile("`([^`]+)`")
	// betweenPhrases matches what joins the parts of a message, and what is filled into them.
	betweenPhrases = regexp.MustCompile(strings.Join([]string{
		`"(?:[^"\\]|\\.)*"`,         // a quoted name, or a device's own words
		`%[-+#.\d\[\]]*[a-zA-Z%]`,   // a verb of a format
		`[^\s%]*(?:\d|\w[./]\w)\S*`, // a number, an address, a file or a key
		`[:;,()?…]`,
	}, "|"))
)

// phrases returns the fixed words of a message or of a format, so that the two can be compared.
func phrases(text string) (all []string) {
	for _, part := range betweenPhrases.Split(text, -1) {
		if words := strings.Fields(part); len(words) > 0 {
			all = append(all, strings.Join(words, " "))
		}
	}
	return all
}

// phrasebook has the phrases of the program's strings, and the names of gRPC's codes.
type phrasebook map[string]bool

func readPhrasebook(t *testing.T) phrasebook {
	book := make(phrasebook)
	for code := codes.OK; code <= codes.Unauthenticated; code++ {
		book[code.String()] = true
	}
	repository := os.DirFS(clitest.Path("."))
	err := fs.WalkDir(repository, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path == ".git" || path == "internal/testing"):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(repository, path)
		book.add(source)
		return err
	})
	clitest.Succeed(t, err)
	return book
}

func (book phrasebook) add(source []byte) {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for {
		switch _, kind, literal := tokens.Scan(); kind {
		case token.EOF:
			return
		case token.STRING:
			text, _ := strconv.Unquote(literal)
			for _, phrase := range phrases(text) {
				book[phrase] = true
			}
		}
	}
}

// has reports whether some words are phrases of the book in a row, as when one string is filled into another.
// Only so many of those may be single words, since nearly every word is a string somewhere.
func (book phrasebook) has(words []string, singles int) bool {
	for length := 1; length <= len(words); length++ {
		singlesLeft := singles
		if length == 1 {
			singlesLeft--
		}
		if singlesLeft >= 0 && book[strings.Join(words[:length], " ")] && book.has(words[length:], singlesLeft) {
			return true
		}
	}
	return len(words) == 0
}

// missing returns the first phrase of a message that the program does not have, or "".
func (book phrasebook) missing(message string) string {
	for _, phrase := range phrases(message) {
		if !book.has(strings.Fields(phrase), 2) {
			return phrase
		}
	}
	return ""
}

// quotedMessages are the page's text blocks, and the code in the first column of its tables, other than commands.
func quotedMessages(page string) (messages []string) {
	for _, block := range clitest.FencedBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == "text" {
			messages = append(messages, strings.TrimSpace(block[2]))
		}
	}
	for _, cell := range firstCell.FindAllStringSubmatch(page, -1) {
		for _, code := range codeSpan.FindAllStringSubmatch(cell[1], -1) {
			if !strings.HasPrefix(code[1], "twinroute ") {
				messages = append(messages, code[1])
			}
		}
	}
	return messages
}

func TestTroubleshootingQuotesMessagesThatExist(t *testing.T) {
	book := readPhrasebook(t)
	for reworded, want := range map[string]string{
		`device "LON" rejected a Set`:                        "rejected a Set",
		`it cannot be done now: no plan is in effect`:        "no plan is in effect",
		`5 of 5 devices are silent, and a plan needs 3 of 5`: "devices are silent",
	} {
		if got := book.missing(reworded); got != want {
			t.Fatalf("%s: missing %q, want %q", reworded, got, want)
		}
	}
	messages := quotedMessages(clitest.RepositoryFile(t, troubleshooting))
	if len(messages) == 0 {
		t.Fatal("the page quotes no message")
	}
	for _, message := range messages {
		if phrase := book.missing(message); phrase != "" {
			t.Errorf("%s quotes %q, but the program has no %q", troubleshooting, message, phrase)
		}
	}
}
