package telemetry

import (
	"context"
	"sync"
	"time"
)

// task is work in the background that can be stopped.
type task struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (c *Collector) start(run func(context.Context)) *task {
	ctx, cancel := c.life()
	t := &task{cancel: cancel}
	t.running.Go(func() { run(ctx) })
	return t
}

// never is the pause of a task that has ended.
const never time.Duration = 0

// repeat is start for a function that says when to run it again. No goroutine waits meanwhile, since
// most devices refuse several topics, and the stacks would add up.
func (c *Collector) repeat(run func(context.Context) (again time.Duration)) *task {
	ctx, cancel := c.life()
	t := &task{cancel: cancel}
	t.running.Add(1)
	go t.round(ctx, run)
	return t
}

func (t *task) round(ctx context.Context, run func(context.Context) time.Duration) {
	pause := run(ctx)
	if pause == never {
		t.running.Done()
		return
	}
	paused, release := context.WithTimeout(ctx, pause)
	context.AfterFunc(paused, func() {
		release()
		if ctx.Err() != nil {
			t.running.Done()
			return
		}
		t.round(ctx, run)
	})
}

func (t *task) stop() {
	if t != nil {
		t.cancel()
		t.running.Wait()
	}
}
