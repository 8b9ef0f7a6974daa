package daemon

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	usualPercent = 60
	// memoryLimit keeps the process under 2 GiB, which has room for about mostDevices.
	memoryLimit, mostDevices = 1900 << 20, 2200
)

// TightenHeap has the whole process collect garbage sooner than Go would, unless GOGC or GOMEMLIMIT is set. Most of
// a controller's heap is the devices' tables, which last, and Go would let garbage grow to as much again.
func TightenHeap(devices int) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(usualPercent)
	if devices <= mostDevices {
		debug.SetMemoryLimit(memoryLimit)
		followLiveMemory(0)
	}
}

// followLiveMemory runs after each collection. It gives the limit up for good once several
// in a row have been cramped, since keeping to it would then take most of the processor.
func followLiveMemory(cramped int) {
	const mostGarbage, leastRoom, patience = 300 << 20, 50 << 20, 6
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/goal:bytes"}}
	metrics.Read(samples)
	live, goal := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	cramped++
	if live < memoryLimit/4 || goal > live+leastRoom {
		cramped = 0
	}
	if cramped == patience {
		debug.SetGCPercent(usualPercent)
		debug.SetMemoryLimit(math.MaxInt64)
		return
	}
	// Garbage leaves holes among the tables, which count against the limit ever after.
	debug.SetGCPercent(int(min(usualPercent, 100*mostGarbage/max(1, live))))
	// An object with a pointer is not batched with others, so the next collection frees it.
	runtime.AddCleanup(new(*int), followLiveMemory, cramped)
}
