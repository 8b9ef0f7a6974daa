package telemetry

import (
	"context"
	"sync"
)

// tablesAtOnce is how many devices send their whole tables at a time. If thousands did, each would be too slow to be believed.
const tablesAtOnce = 32

// turns lets a few streams at a time make their first pass. The nil one lets all.
type turns chan struct{}

// take waits for a turn, or for the context to end. The turn may be ended more than once.
func (t turns) take(ctx context.Context) (end func()) {
	if t == nil {
		return func() {}
	}
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t })
	case <-ctx.Done():
		return func() {}
	}
}
