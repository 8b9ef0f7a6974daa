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
	const growthPercent = 60
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(growthPercent)
	if os.Getenv("GOMEMLIMIT") == "" {
		followLiveMemory()
	}
}

// followLiveMemory keeps the process under 2 GiB for as long as what is live leaves the collector some room.
// Past that, a limit would only take the processor. It runs again after each collection.
func followLiveMemory() {
	const limit, leastRoom = 1850 << 20, 200 << 20
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	if samples[0].Value.Uint64()+samples[1].Value.Uint64()+leastRoom < limit {
		debug.SetMemoryLimit(limit)
	} else {
		debug.SetMemoryLimit(math.MaxInt64)
	}
	// An object with a pointer is not batched with others, so the next collection frees it.
	runtime.AddCleanup(new(*int), func(struct{}) { followLiveMemory() }, struct{}{})
}
