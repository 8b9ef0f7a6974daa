package daemon

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// TightenHeap has the whole process collect garbage sooner than Go would, unless GOGC or GOMEMLIMIT is set. Most of
// a controller's heap is the devices' tables, which last, and Go would let garbage grow to as much again.
func TightenHeap() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		followLiveMemory()
	}
}

// followLiveMemory keeps the process under 2 GiB for as long as what is live leaves the collector some room.
// Past that, trying would only take the processor. It runs again after each collection.
func followLiveMemory() {
	const limit, leastRoom, mostGarbage, usualPercent = 1900 << 20, 120 << 20, 300 << 20, 60
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	if live := samples[0].Value.Uint64() + samples[1].Value.Uint64(); live+leastRoom < limit {
		// Garbage leaves holes among the tables, which count against the limit ever after.
		debug.SetGCPercent(int(min(usualPercent, 100*mostGarbage/max(1, live))))
		debug.SetMemoryLimit(limit)
	} else {
		debug.SetGCPercent(usualPercent)
		debug.SetMemoryLimit(math.MaxInt64)
	}
	// An object with a pointer is not batched with others, so the next collection frees it.
	runtime.AddCleanup(new(*int), func(struct{}) { followLiveMemory() }, struct{}{})
}
