package daemon

import (
	"os"
	"runtime/debug"
)

// TightenHeap has the whole process collect garbage sooner than Go would, unless GOGC or GOMEMLIMIT is set. Most of
// a controller's heap is the devices' tables, which last, and Go would let garbage grow to as much again.
func TightenHeap(devices int) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const usualPercent, largePercent, large = 60, 25, 1000
	if devices > large {
		debug.SetGCPercent(largePercent)
	} else {
		debug.SetGCPercent(usualPercent)
	}
}
