package controller

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// request is work that waits for its turn in Run.
type request struct {
	work func() result
	done chan result
}

// result is what came of a turn.
type result struct {
	// cycle is nil if the turn had none.
	cycle *Cycle
	err   error
	// refusal is for the operator alone, whose order something more urgent has displaced.
	refusal error
	// repeat, if set, is for the operator too, whose order had been given before.
	repeat *repeat
	// again asks for a cycle at once.
	again bool
}

func (c *Controller) prepareTurns() {
	c.turn = make(chan struct{}, 1)
	c.requests = make(chan request)
	c.state = newState()
}

// inTurn has Run do some work between its cycles. If Run is not running, the caller does it.
func (c *Controller) inTurn(ctx context.Context, work func() result) result {
	c.setUp.Do(c.prepareTurns)
	r := request{work: work, done: make(chan result, 1)}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
		return work()
	case c.requests <- r:
		return <-r.done
	case <-ctx.Done():
		return result{err: ctx.Err()}
	}
}

// Step runs one cycle. It returns the record even with an error.
func (c *Controller) Step(ctx context.Context) (*Cycle, error) {
	r := c.inTurn(ctx, func() result { return c.cycle(ctx, new(turn)) })
	return cmp.Or(r.cycle, new(Cycle)), r.err
}

// Run starts a cycle at every interval, and at once when a link goes up or down or a repair has been applied, since that
// leaves routes safe but not good. It goes on after a cycle that fails, until the context ends or report returns an error.
// No cycle starts during a report, but orders are taken, so report may give one.
// Unless it is a dry run, it renews the devices' leases until its last rollout has ended.
func (c *Controller) Run(ctx context.Context, interval time.Duration, report func(*Cycle, error) error) error {
	c.setUp.Do(c.prepareTurns)
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil
	}
	defer c.saveTrafficAtStop(ctx)
	endLearning := c.calibrator.whileRunning()
	defer endLearning()
	defer c.keepLeases(false)

	every := cmp.Or(c.settings.Interval, interval)
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	reports := reporter{report: report}
	// next is set while a cycle is due.
	next := new(turn)
	for {
		c.keepLeases(true)
		if configured := cmp.Or(c.settings.Interval, interval); configured != every {
			every = configured
			ticker.Reset(every)
		}
		idle := reports.idle()
		if idle && ctx.Err() != nil {
			return nil
		}
		var r result
		select {
		case err := <-reports.ended:
			if err != nil {
				return err
			}
			reports.next()
		case request := <-c.requests:
			r = request.work()
			request.done <- r
		case <-onlyIf(idle && next != nil, always):
			r = c.cycle(ctx, next)
			next = nil
		case <-onlyIf(idle && next == nil, ticker.C):
			next = new(turn)
		case <-onlyIf(idle && next == nil, c.Telemetry.Changed()):
			next = new(turn)
		case <-onlyIf(idle, ctx.Done()):
		}
		if r.again {
			next = &turn{hurried: r.cycle != nil}
		}
		if r.worthReporting(ctx) {
			reports.add(r)
		}
	}
}

// worthReporting leaves out the orders that came to nothing, and the cycle that the end of the run cut short.
func (r result) worthReporting(ctx context.Context) bool {
	if r.cycle == nil || r.cycle.Number == 0 {
		return false
	}
	return r.cycle.Rollout != nil || ctx.Err() == nil && !errors.Is(r.err, ErrNotNow)
}

// onlyIf turns a case of a select off.
func onlyIf[T any](on bool, c <-chan T) <-chan T {
	if on {
		return c
	}
	return nil
}

var always = func() <-chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

// reporter shows cycles to a program in order. It does so on another goroutine, so that a slow reader never holds up a brake.
type reporter struct {
	report func(*Cycle, error) error
	queue  []result
	// ended delivers the answer to the report under way. It is nil if there is none.
	ended chan error
}

func (r *reporter) idle() bool { return r.ended == nil }

func (r *reporter) add(done result) {
	r.queue = append(r.queue, done)
	if r.idle() {
		r.next()
	}
}

func (r *reporter) next() {
	r.ended = nil
	if len(r.queue) == 0 {
		return
	}
	first, ended := r.queue[0], make(chan error, 1)
	r.queue = r.queue[1:]
	r.ended = ended
	go func() { ended <- r.report(first.cycle, first.err) }()
}
