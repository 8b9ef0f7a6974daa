package clitest

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// leftOut, alone on a line of shown output, stands for any number of lines.
const leftOut = "..."

const (
	// roundingError is how far a computed figure may differ on another processor, beside its last digit.
	roundingError = 0.002
	// counterNoise is how far a figure may differ that comes from a lab's counters.
	counterNoise = 0.05
)

var (
	// changing matches what is new in each run: a time, a port, a token, the name of a lab's store, or the reader's login.
	changing = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?|` +
		`127\.0\.0\.1:\d+|token=[\w-]+|\blab-\w+\.db|\S+ \(local\)`)
	// figure matches a quantity and its unit. A count or an id has no unit, and must be exact.
	figure = regexp.MustCompile(`(\d+(?:\.\d+)?)(%| [mµn]?s\b| [kMGT]?bit/s| points)`)
	// counted matches the lines whose figures come from counters.
	counted = regexp.MustCompile(`^(Cycle \d+:|measured )`)
)

// CompareOutput says where the output that a page shows differs from what was printed.
// It allows for blank lines, the width of columns, and what changes from run to run.
func CompareOutput(shown, printed string) error {
	want, got := linesOf(shown), linesOf(printed)
	if !slices.ContainsFunc(want, func(line string) bool { return line != leftOut }) {
		return fmt.Errorf("the page shows none of this output:\n%s", printed)
	}
	// next has each place in got at which the page's next line may stand.
	next := []int{0}
	for _, line := range want {
		var after []int
		if line == leftOut {
			for at := next[0]; at <= len(got); at++ {
				after = append(after, at)
			}
		}
		for _, at := range next {
			if line != leftOut && at < len(got) && sameLine(line, got[at]) {
				after = append(after, at+1)
			}
		}
		if after == nil {
			return fmt.Errorf("the page shows %q, which is not at its place in:\n%s", line, printed)
		}
		next = after
	}
	if end := slices.Max(next); end < len(got) {
		return fmt.Errorf("the page ends before %q, with no line of %q, in:\n%s", got[end], leftOut, printed)
	}
	return nil
}

func linesOf(text string) (lines []string) {
	for line := range strings.Lines(changing.ReplaceAllString(text, "*")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func sameLine(shown, printed string) bool {
	if figure.ReplaceAllString(shown, "#$2") != figure.ReplaceAllString(printed, "#$2") {
		return false
	}
	share := roundingError
	if counted.MatchString(shown) {
		share = counterNoise
	}
	return slices.EqualFunc(figure.FindAllStringSubmatch(shown, -1), figure.FindAllStringSubmatch(printed, -1), func(a, b []string) bool {
		return isClose(a[1], b[1], share)
	})
}

// isClose allows a share of the figure, and one in the last place of the number that has more digits.
func isClose(shown, printed string, share float64) bool {
	a, _ := strconv.ParseFloat(shown, 64)
	b, _ := strconv.ParseFloat(printed, 64)
	lastPlace := math.Pow10(-max(decimals(shown), decimals(printed)))
	if lastPlace == 1 && a < 100 {
		// Figures have three digits, so 68% is 68.0% without its zero.
		lastPlace = 0.1
	}
	return math.Abs(a-b) <= share*a+1.01*lastPlace
}

func decimals(number string) int {
	_, fraction, _ := strings.Cut(number, ".")
	return len(fraction)
}

// screen is what a reader sees of a block's commands. Those of a pipeline write to it together.
type screen struct {
	lock sync.Mutex
	text []byte
}

func (s *screen) Write(p []byte) (int, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.text = append(s.text, p...)
	return len(p), nil
}

func (s *screen) String() string {
	s.lock.Lock()
	defer s.lock.Unlock()
	return string(s.text)
}

func (s *screen) reset(text string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.text = []byte(text)
}
