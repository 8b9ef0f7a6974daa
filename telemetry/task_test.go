package telemetry

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestATaskRunsAgainAfterEachPauseUntilItIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Collector{life: func() (context.Context, context.CancelFunc) { return context.WithCancel(t.Context()) }}
		start := time.Now()
		var runs []time.Duration
		repeating := c.repeat(func(context.Context) time.Duration {
			runs = append(runs, time.Since(start))
			return time.Minute
		})
		time.Sleep(150 * time.Second)
		repeating.stop()
		if waited := time.Since(start); waited != 150*time.Second {
			t.Errorf("it stopped after %v", waited)
		}
		time.Sleep(time.Hour)
		if want := []time.Duration{0, time.Minute, 2 * time.Minute}; !slices.Equal(runs, want) {
			t.Errorf("it ran at %v, want %v", runs, want)
		}
	})
}
