package datatree

import (
	"errors"
	"fmt"
)

// Rules tune how a tree takes in notifications. The zero value suits OpenConfig.
type Rules struct {
	// Keys names the keys of lists, by the list's name, for JSON whose entries have other leaves beside
	// their keys. Where two lists share a name, any of the named leaves that is present is a key.
	Keys map[string][]string
	// Keep, if set, is asked about each new entry of the lists named in Filtered.
	// An entry that it refuses is dropped with all under it.
	Filtered []string
	Keep     func(list string, key func(name string) string) bool
	// Packed names lists whose entries are many and seldom change. They take far less memory, and longer to read and update.
	Packed []string
	// Common names those of them whose keys are the same in many trees. They take less memory still.
	Common []string
	// MaxNodes bounds the tree; 0 means DefaultMaxNodes. A node counts once more for every 128 bytes of text.
	MaxNodes int
}

// DefaultMaxNodes holds some 20,000 routes with their next hops, or the counters of 10,000 ports.
const DefaultMaxNodes = 500_000

const (
	maxDepth      = 64
	maxNameBytes  = 256
	maxKeys       = 16
	maxLeafBytes  = 64 << 10
	maxValueBytes = 64 << 20
	maxValueItems = 4 << 20
	bytesPerNode  = 128
)

// ErrFull is the cause of an update that was skipped because the tree has reached Rules.MaxNodes.
var ErrFull = errors.New("the device has sent more data than is kept for one device")

var (
	errDeep      = fmt.Errorf("it is nested more than %d deep", maxDepth)
	errName      = fmt.Errorf("a name is empty, holds a NUL or is longer than %d bytes", maxNameBytes)
	errKeys      = fmt.Errorf("a list entry has more than %d keys", maxKeys)
	errLeaf      = fmt.Errorf("a leaf or a key holds a NUL or is longer than %d KiB", maxLeafBytes>>10)
	errLarge     = fmt.Errorf("the value is larger than %d MiB or has more than %d parts", maxValueBytes>>20, maxValueItems)
	errNumber    = errors.New("the number is not finite, or has more than 18 decimal places")
	errOpaque    = errors.New("the value is a protobuf message of the vendor's own")
	errNoPath    = errors.New("a leaf's value has no path")
	errNested    = errors.New("a leaf-list holds a leaf-list")
	errWildcards = errors.New(`the path has "..." more than once`)
)

// SkippedError is the only kind of error that Apply returns. It is not fatal: each
// update or delete that it counts was left out whole, and all the others were made.
type SkippedError struct {
	Count int
	// Path and Cause describe one of them, and one that found the tree full if there is any.
	Path  string
	Cause error
}

func (e *SkippedError) Error() string {
	text := fmt.Sprintf("skipped %s: %v", e.Path, e.Cause)
	if e.Count > 1 {
		text += fmt.Sprintf(" (and %d more)", e.Count-1)
	}
	return text
}

func (e *SkippedError) Unwrap() error { return e.Cause }
