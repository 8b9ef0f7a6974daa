package view

import (
	"cmp"
	"slices"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/twin"
)

// excerptLength bounds the changes that a page gets. All of a constellation's plan is tens of megabytes.
const excerptLength = 200

// Excerpt is a decision with only some of its changes, and of its rollback's.
type Excerpt struct {
	Decision *controller.Decision `json:"decision"`
	// ChangeCount and UndoCount include those that are left out.
	ChangeCount int `json:"change_count"`
	UndoCount   int `json:"undo_count"`
}

// ExcerptOf leaves the decision as it is.
func ExcerptOf(d *controller.Decision) *Excerpt {
	short := *d
	short.Changes, short.Undo = largestOf(d.Changes), d.Undo[:min(excerptLength, len(d.Undo))]
	return &Excerpt{Decision: &short, ChangeCount: len(d.Changes), UndoCount: len(d.Undo)}
}

// Shorten keeps only as many of the answer's changes as an excerpt has.
func (a *Answer) Shorten() { a.Changes = largestOf(a.Changes) }

// largestOf returns a short list as it is. Of a long one it keeps the changes that move most traffic, the largest first.
func largestOf(changes []controller.Change) []controller.Change {
	if len(changes) <= excerptLength {
		return changes
	}
	moved := func(change controller.Change) twin.BitsPerSecond {
		if change.Traffic == nil {
			return 0
		}
		return change.Traffic.Moved
	}
	sorted := slices.SortedStableFunc(slices.Values(changes), func(a, b controller.Change) int { return cmp.Compare(moved(b), moved(a)) })
	return sorted[:excerptLength]
}
