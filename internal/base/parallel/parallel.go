// Package parallel shares numbered jobs among the cores.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Do does the jobs numbered below count, until the context ends. Each goroutine makes a worker, which may keep memory between jobs.
func Do(ctx context.Context, count int, newWorker func() func(job int)) error {
	var taken atomic.Int64
	run := func() {
		work := newWorker()
		for ctx.Err() == nil {
			job := int(taken.Add(1)) - 1
			if job >= count {
				return
			}
			work(job)
		}
	}
	var workers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(run)
	}
	if count > 0 {
		run()
	}
	workers.Wait()
	return ctx.Err()
}

// Each does all the jobs numbered below count.
func Each(count int, work func(job int)) {
	_ = Do(context.Background(), count, func() func(int) { return work }) // That context never ends.
}
