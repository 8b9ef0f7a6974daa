package daemon

import (
	"os"
	"runtime/debug"
)

// TightenHeap has the whole process collect garbage sooner than Go would, unless GOGC or GOMEMLIMIT is set. Most of
// a controller's heap is the devices' tables, which last, and Go would let garbage grow to as much again.
func TightenHeap() {
	const percent = 60
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(percent)
	}
}
